"""Byte-level BPE: any text, in any script, becomes ids and comes back unchanged."""

from collections.abc import Iterable
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from w2v.errors import W2VError


def learn(texts: Iterable[str], vocab_size: int) -> Tokenizer:
    tokenizer = _byte_level(models.BPE())
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size,
        min_frequency=2,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def read(folder: Path) -> Tokenizer:
    """Open tokenizer.json, or else the vocab.json and merges.txt of older GPT-2 checkpoints."""
    whole, vocab, merges = folder / "tokenizer.json", folder / "vocab.json", folder / "merges.txt"
    try:
        if vocab.exists() and not whole.exists():
            return _byte_level(models.BPE.from_file(str(vocab), str(merges)))
        tokenizer = Tokenizer.from_file(str(whole))
    except Exception as error:  # tokenizers raises nothing narrower
        raise W2VError(f"Cannot read the tokenizer in {folder}: {error}. Copy or download the folder again.") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "<|endoftext|>" in a user's text is only text
    return tokenizer


def encode(tokenizer: Tokenizer, texts: list[str]) -> list[list[int]]:
    # Half a surrogate pair, which JSON and the command line can both deliver, has no bytes.
    texts = [text.encode(errors="replace").decode() for text in texts]
    return [encoding.ids for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]


def _byte_level(model: models.BPE) -> Tokenizer:
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer

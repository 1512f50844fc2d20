"""This module learns and reads BPE tokenizers. With byte-level BPE, any text becomes ids and comes back unchanged.

The published GPT-1 has an older kind of BPE, over lower-cased words whose last token ends in </w>.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

from w2v.errors import W2VError

WORD_END, UNKNOWN = "</w>", "<unk>"
_ASCII_PUNCTUATION = dict.fromkeys("‘’´", "'") | dict.fromkeys("“”„", '"') | dict.fromkeys("–—―", "-") | {"…": "..."}


def learn(texts: Iterable[str], vocab_size: int) -> Tokenizer:
    """Learn a byte-level vocabulary of at most `vocab_size` tokens."""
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
    """Open tokenizer.json, or else the vocab.json and merges.txt of older checkpoints."""
    single_file, vocab, merges = folder / "tokenizer.json", folder / "vocab.json", folder / "merges.txt"
    try:
        if vocab.exists() and not single_file.exists():
            tokens, pairs = models.BPE.read_file(str(vocab), str(merges))
            if f"a{WORD_END}" in tokens:
                return _with_ascii_punctuation(_word_level(tokens, pairs))
            return _byte_level(models.BPE(tokens, pairs))
        tokenizer = Tokenizer.from_file(str(single_file))
    except Exception as error:  # tokenizers raises nothing narrower
        raise W2VError(f"Cannot read the tokenizer in {folder}: {error}. Copy or download the folder again.") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "<|endoftext|>" in a user's text is only text
    return _with_ascii_punctuation(tokenizer) if tokenizer.model.end_of_word_suffix else tokenizer


def encode(tokenizer: Tokenizer, texts: list[str]) -> list[list[int]]:
    """Return the ids of each text, with no special tokens added."""
    # JSON and the command line can both deliver half a surrogate pair, which UTF-8 cannot encode.
    texts = [text.encode(errors="replace").decode() for text in texts]
    return [encoding.ids for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]


def token_bytes(tokenizer: Tokenizer) -> list[bytes]:
    """List the bytes that each id of a byte-level vocabulary stands for."""
    # A byte that prints in Latin-1 is written as itself, and the others as the characters from 256 on.
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    plain = [ord(letter) for letter in alphabet if ord(letter) < 256]
    byte_of = dict(zip(alphabet, plain + sorted({*range(256)} - {*plain}), strict=True))
    vocabulary = tokenizer.get_vocab()
    return [bytes(byte_of[letter] for letter in token) for token in sorted(vocabulary, key=vocabulary.__getitem__)]


def continue_text(tokenizer: Tokenizer, prompt: str, ids: list[int]) -> str:
    """Return the prompt as it was typed, followed by the text of `ids`."""
    text = tokenizer.decode(ids)
    if not tokenizer.model.end_of_word_suffix or not text:
        return prompt + text
    # GPT-1's tokenizer puts a space after every word and punctuation mark, so remove those that prose lacks.
    if prompt[-1:].strip():
        text = " " + text
    text = re.sub(r" (?=[.,;:!?)]|n't\b|'(s|t|d|m|re|ve|ll)\b|\n)|(?<=[(\n]) ", "", text)
    return prompt + text


def start_ids(tokenizer: Tokenizer) -> list[int]:
    """Return ids to start a text with, for a model with no token for that: a line break, or else a full stop."""
    line_break = tokenizer.token_to_id(f"\n{WORD_END}")
    return [line_break] if line_break is not None else next(filter(None, encode(tokenizer, ["\n", "."])), [0])


def _with_ascii_punctuation(tokenizer: Tokenizer) -> Tokenizer:
    """Replace the curly quotes and dashes that the vocabulary lacks by their ASCII forms.

    GPT-1's training text was cleaned in this way, but its published tokenizer omits the step.
    """
    normalize = tokenizer.normalizer.normalize_str if tokenizer.normalizer is not None else str
    lost = [mark for mark in _ASCII_PUNCTUATION if tokenizer.token_to_id(normalize(mark).strip() + WORD_END) is None]
    if steps := [normalizers.Replace(mark, _ASCII_PUNCTUATION[mark]) for mark in lost]:
        tokenizer.normalizer = normalizers.Sequence(
            steps if tokenizer.normalizer is None else [*steps, tokenizer.normalizer]
        )
    return tokenizer


def _word_level(tokens: dict[str, int], pairs: list[tuple[str, str]]) -> Tokenizer:
    """Build GPT-1's kind of tokenizer, which splits lower-cased words."""
    tokenizer = Tokenizer(models.BPE(tokens, pairs, unk_token=UNKNOWN, end_of_word_suffix=WORD_END))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.BPEDecoder(WORD_END)
    return tokenizer


def _byte_level(model: models.BPE) -> Tokenizer:
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer

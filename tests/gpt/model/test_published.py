"""The decoder against the classes of transformers, and the reading of their checkpoints."""

import json
import shutil

import pytest

pytest.importorskip("torch")
pytest.importorskip("tokenizers")
pytest.importorskip("transformers")

import huggingface_hub
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from w2v import W2VError, W2VWarning, gpt
from w2v.gpt.model import bpe
from w2v.gpt.model.decoder import PackedBatch
from w2v.gpt.model.folder import read_pretrained

SHAPE = {"vocab_size": 257, "n_positions": 16, "n_embd": 12, "n_layer": 2, "n_head": 3}
IDS = torch.tensor([[3, 1, 4, 1, 5, 9, 2, 6], [2, 7, 1, 8, 2, 8, 1, 8]])


def randomised(model):
    torch.manual_seed(0)
    for weights in model.parameters():
        torch.nn.init.normal_(weights, std=0.4)
    return model.eval()


def decoder_in(path):
    return read_pretrained(path, path.name)[0]


def logits(decoder):
    return decoder.logits(decoder(PackedBatch.of_rows(IDS))).view(*IDS.shape, -1)


@pytest.fixture(scope="module")
def gpt2():
    return randomised(transformers.GPT2LMHeadModel(transformers.GPT2Config(**SHAPE, bos_token_id=0, eos_token_id=256)))


@pytest.fixture
def checkpoint(gpt2, tmp_path):
    gpt2.save_pretrained(tmp_path / "gpt2")
    tokenizer = bpe.learn([], 256)
    tokenizer.add_special_tokens(["<|endoftext|>"])
    tokenizer.save(str(tmp_path / "gpt2" / "tokenizer.json"))
    return tmp_path / "gpt2"


@pytest.fixture
def gpt1(tmp_path):
    """A model of the paper's type, and its folder, with the tokenizer as the two files that it first came in."""
    model = randomised(transformers.OpenAIGPTLMHeadModel(transformers.OpenAIGPTConfig(**SHAPE, afn="gelu")))
    model.save_pretrained(path := tmp_path / "gpt1")
    tokens = ["<unk>", *(c + end for c in "abcdt'.\"-" for end in ("", "</w>")), "ab", "abc</w>"]
    (path / "vocab.json").write_text(json.dumps({token: number for number, token in enumerate(tokens)}))
    (path / "merges.txt").write_text("#version: 0.2\na b\nab c</w>\n")
    return model, path


def test_logits_equal_those_of_gpt1(gpt1):
    assert_close(logits(decoder_in(gpt1[1])), gpt1[0](IDS).logits)


def test_gpt1_has_its_own_tokenizer_which_loses_no_curly_quote(gpt1):
    ours, theirs = bpe.read(gpt1[1]), transformers.AutoTokenizer.from_pretrained(gpt1[1])
    (ids,) = bpe.encode(ours, ["ABC, ab’t “d”."])
    assert ids == theirs.encode('ABC, ab\'t "d".') and ids.count(0) == 1
    assert bpe.continue_text(ours, "Ab", bpe.encode(ours, ["abc d."])[0]) == "Ab abc d."


def test_gpt1_generates_and_is_fine_tuned(gpt1, tmp_path):
    model = gpt.load(gpt1[1])
    assert model.generate("Abc", tokens=9, seed=1).startswith("Abc ") and model.generate(tokens=9, seed=1)
    rows = [{"text": "abc", "label": "x"}, {"text": "d 東", "label": "y"}]
    with pytest.warns(W2VWarning, match="no token for"):
        tuned = gpt.finetune(rows, tmp_path / "out", task="classify", base=gpt1[1], epochs=1)
    assert gpt.load(tmp_path / "out").predict(rows[:1]) == tuned.predict(rows[:1])


def test_the_inner_width_and_the_end_token_are_the_checkpoints_own(checkpoint):
    model = randomised(transformers.GPT2LMHeadModel(transformers.GPT2Config(**SHAPE, n_inner=7)))
    model.save_pretrained(checkpoint)
    assert_close(logits(decoder_in(checkpoint)), model(IDS).logits)
    assert gpt.load(checkpoint).generate("a", tokens=3, temperature=0) != "a"
    model.config.eos_token_id = int(model(torch.tensor(bpe.encode(bpe.read(checkpoint), ["a"]))).logits[0, -1].argmax())
    model.save_pretrained(checkpoint)
    assert gpt.load(checkpoint).generate("a", tokens=3, temperature=0) == "a"


@pytest.fixture
def like_gpt2(random_decoder):
    """Its logits are all near -100."""
    decoder = random_decoder(norm_first=True)
    with torch.no_grad():
        decoder.norm.weight[0], decoder.norm.bias[0], decoder.w_e[:, 0] = 0, 100, -1
    return decoder


def test_new_tokens_take_next_to_none_of_the_probability(like_gpt2):
    before = logits(like_gpt2).logsumexp(dim=2)
    like_gpt2.add_tokens(3)
    assert (logits(like_gpt2).logsumexp(dim=2) - before).max() < 0.1
    assert len(like_gpt2.w_e[-3:].unique(dim=0)) == 3


def test_logits_are_taken_in_float32(like_gpt2):
    h = like_gpt2(PackedBatch.of_rows(IDS))
    with torch.autocast("cpu", torch.bfloat16):
        mixed = like_gpt2.logits(h)
    assert_close(mixed, like_gpt2.logits(h))


def test_logits_equal_those_of_gpt2(gpt2, checkpoint):
    assert_close(logits(decoder_in(checkpoint)), gpt2(IDS).logits)


def test_the_first_gpt2_files_are_read_too(gpt2, checkpoint):
    """No prefix on the names, a stored mask, and the tokenizer as two files."""
    weights = load_file(checkpoint / "model.safetensors")
    weights = {name.removeprefix("transformer."): value.clone() for name, value in weights.items()}
    save_file(weights | {"h.0.attn.bias": torch.ones(1, 1, 16, 16)}, checkpoint / "model.safetensors")
    before = gpt.load(checkpoint).generate("ab", tokens=5, seed=1)
    bpe.read(checkpoint).model.save(str(checkpoint))
    (checkpoint / "tokenizer.json").unlink()
    assert_close(logits(decoder_in(checkpoint)), gpt2(IDS).logits)
    assert gpt.load(checkpoint).generate("ab", tokens=5, seed=1) == before


def test_greedy_text_equals_that_of_gpt2(gpt2, checkpoint):
    tokenizer = bpe.read(checkpoint)
    ids = gpt2.generate(torch.tensor(bpe.encode(tokenizer, ["abc"])), max_new_tokens=8, pad_token_id=0)
    assert gpt.load(checkpoint).generate("abc", tokens=8, temperature=0) == tokenizer.decode(ids[0].tolist())


def test_a_special_tokens_name_is_only_text(checkpoint):
    assert 256 not in bpe.encode(bpe.read(checkpoint), ["a <|endoftext|>"])[0]


def test_a_checkpoint_is_fine_tuned_by_name_and_then_not_needed(checkpoint, tmp_path, monkeypatch):
    asked = {}
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda name, file: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda name, file: checkpoint / file)
    monkeypatch.setattr(
        huggingface_hub, "snapshot_download", lambda name, **options: asked.update(options) or checkpoint
    )
    rows = [{"text": "a", "label": "x"}, {"text": "b", "label": "y"}]
    model = gpt.finetune(rows, tmp_path / "out", task="classify", base="someone/gpt2", epochs=1)
    shutil.rmtree(checkpoint)
    assert gpt.load(tmp_path / "out").predict(rows) == model.predict(rows)
    assert all(pattern.endswith((".json", ".txt", ".safetensors")) for pattern in asked["allow_patterns"])


def test_a_failed_download_is_one_message(monkeypatch):
    def offline(*args):
        raise ConnectionError("no route\nand a long story")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", offline)
    with pytest.raises(W2VError, match=r"someone/gpt2 is not a folder.*no route\. Check"):
        gpt.load("someone/gpt2")


def test_pickled_weights_are_refused(checkpoint):
    (checkpoint / "model.safetensors").rename(checkpoint / "pytorch_model.bin")
    with pytest.raises(W2VError, match=r"no model\.safetensors"):
        gpt.load(checkpoint)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "bert"}, "model_type is 'bert'"),
        ({"activation_function": "relu"}, "relu"),
        ({"n_layer": 3}, "fit"),
    ],
)
def test_other_architectures_are_refused(checkpoint, change, message):
    config = checkpoint / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(W2VError, match=message):
        gpt.load(checkpoint)

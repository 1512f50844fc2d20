import random

import pytest

from w2v import W2VWarning
from w2v.gpt.settings import SIZES, DecoderConfig, ModelSize

ANIMALS = ["cat", "dog", "fox", "hen"]
SOUNDS = ["purrs", "barks", "yelps", "clucks"]
MICRO = ModelSize(DecoderConfig(320, 24, width=32, layers=2, heads=2), batch_size=8, lr=5e-3, dropout=0.1, steps=150)


@pytest.fixture(scope="module", autouse=True)
def micro():
    """Shrink the default size, and keep to one thread: these networks are too small to share out."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(SIZES, "tiny", MICRO)
        patch.setenv("TOKENIZERS_PARALLELISM", "false")
        try:
            import torch
        except ImportError:
            yield
        else:
            threads = torch.get_num_threads()
            torch.set_num_threads(1)
            yield
            torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Each animal makes its own sound, and there is nothing else to learn."""
    pairs = random.Random(0).choices(list(zip(ANIMALS, SOUNDS, strict=True)), k=600)
    path = tmp_path_factory.mktemp("corpus") / "animals.txt"
    path.write_text("".join(f"the {animal} {sound}\n" for animal, sound in pairs))
    return path


@pytest.fixture(scope="session")
def varied(corpus):
    """The corpus in one line, where few passages come twice."""
    path = corpus.with_name("varied.txt")
    path.write_text(corpus.read_text().replace("\n", ". "))
    return path


@pytest.fixture(scope="session")
def base(corpus, tmp_path_factory):
    """The folder of a model pre-trained on the corpus."""
    pytest.importorskip("torch")
    pytest.importorskip("tokenizers")
    from w2v import gpt

    folder = tmp_path_factory.mktemp("base") / "lm"
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(SIZES, "tiny", MICRO)
        with pytest.warns(W2VWarning, match="no perplexity"):  # it has only four different lines
            gpt.pretrain(corpus, folder, warm_start=False, device="cpu", threads=1)
    return folder


@pytest.fixture
def random_decoder():
    """Makes decoders whose every weight, bias and gain matters."""
    torch = pytest.importorskip("torch")
    from w2v.gpt.model.decoder import Decoder

    def make(norm_first=False):
        torch.manual_seed(0)
        decoder = Decoder(DecoderConfig(50, 16, width=12, layers=2, heads=3, norm_first=norm_first))
        for weights in decoder.parameters():
            torch.nn.init.normal_(weights, std=0.4)
        return decoder.eval()

    return make


@pytest.fixture
def noise():
    """Makes lines of random letters. A model that has not seen a line cannot do better than to guess each."""

    def make(lines, width, letters="abcdefgh"):
        draw = random.Random(1)
        return ["".join(draw.choices(letters, k=width)) + "\n" for _ in range(lines)]

    return make

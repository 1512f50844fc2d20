"""This module declares the decoder's sizes and the options. `--help` reads it, so it must not import PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass

from w2v.support.options import Options, option, required, switch

TASKS = ("classify", "entail", "similarity", "choice")
MIN_VOCAB, MAX_VOCAB = 256, 1 << 16  # every byte is a token, and ids take two bytes
MIN_LENGTH = 6  # three special tokens, and room for one each of context, question and answer
MAX_SEED = 2**63 - 1


@dataclass(frozen=True)
class DecoderConfig:
    """A config gives the shape of a decoder. Its field names are part of the saved format."""

    vocab_size: int
    positions: int
    width: int
    layers: int
    heads: int
    norm_first: bool = False  # GPT-2: normalise before each sublayer, and once more at the end
    epsilon: float = 1e-5
    inner: int | None = None  # the feed-forward layer's width, if not four times the decoder's
    ends: Sequence[int] = ()  # the tokens that end a text, where a published model names them


@dataclass(frozen=True)
class ModelSize:
    """A size pairs a decoder's shape with the pre-training defaults that suit it."""

    config: DecoderConfig
    batch_size: int
    lr: float
    dropout: float
    steps: int  # the most steps that a run takes when the user sets no limit


SIZES = {
    "tiny": ModelSize(
        DecoderConfig(vocab_size=4096, positions=128, width=128, layers=2, heads=4),
        batch_size=8,
        lr=1.5e-3,
        dropout=0.0,
        steps=4000,
    ),
    "small": ModelSize(
        DecoderConfig(vocab_size=16384, positions=256, width=384, layers=6, heads=6),
        batch_size=32,
        lr=6e-4,
        dropout=0.1,
        steps=50_000,
    ),
    "gpt1": ModelSize(
        DecoderConfig(vocab_size=40478, positions=512, width=768, layers=12, heads=12),
        batch_size=64,
        lr=2.5e-4,
        dropout=0.1,
        steps=1_000_000,
    ),
}


@dataclass(frozen=True, kw_only=True)
class Running(Options):
    """These options apply to both pre-training and fine-tuning."""

    seed: int = option(1, "N", "Fixes the first weights, the order of the data, and dropout.", most=MAX_SEED)
    threads: int | None = option(None, "N", "CPU threads. By default, one for each core.", least=1)


@dataclass(frozen=True, kw_only=True)
class Pretraining(Options):
    """These options say what model to pre-train, and for how long."""

    size: str = option(
        "tiny", "NAME", "tiny for minutes on a CPU; small or gpt1 (the paper's) for a GPU.", choices=SIZES
    )
    minutes: float | None = option(None, "N", "Train for this long, once the text is read.", positive=True, most=1e9)
    epochs: int | None = option(None, "N", "Train for this many passes over the text.", least=1)
    steps: int | None = option(None, "N", "Train for this many batches; 0 saves random weights.")
    vocab_size: int | None = option(
        None, "N", "BPE tokens. By default, set by --size.", least=MIN_VOCAB, most=MAX_VOCAB
    )
    batch_size: int | None = option(None, "N", "Sequences a step. By default, set by --size.", least=1)
    lr: float | None = option(None, "RATE", "The peak rate. By default, set by --size.", positive=True, most=1e38)
    warm_start: bool = switch("Start the embeddings from word2vec vectors.", default=True)
    resume: bool = switch("Go on from DIR.checkpoint, or else train the model in DIR further.")
    checkpoint_every: float = option(300, "SECONDS", "Time between checkpoints.")


@dataclass(frozen=True, kw_only=True)
class Finetuning(Options):
    """These options say what task to learn, and for how long."""

    task: str = required("KIND", "classify, entail, similarity or choice.", choices=TASKS)
    epochs: int = option(3, "N", "Passes over TRAIN.", least=1)
    lr: float | None = option(
        None, "RATE", "By default 6.25e-5 at width 768, and more for a narrower model.", positive=True, most=1e38
    )
    batch_size: int = option(32, "N", "Rows a step.", least=1)
    lm_weight: float = option(0.5, "W", "The weight of the language-model loss; 0 is faster.", most=1e38)
    max_length: int | None = option(
        None, "N", "Cut longer rows to this many tokens. By default, all that fit.", least=MIN_LENGTH
    )


@dataclass(frozen=True, kw_only=True)
class Sampling(Options):
    """These options say how text is sampled."""

    tokens: int = option(100, "N", "How many tokens to add.", flags=("-n", "--tokens"))
    temperature: float = option(0.8, "T", "Higher is more varied; 0 always takes the likeliest token.", most=1e38)
    top_k: int = option(40, "N", "Draw from this many likeliest tokens; 0 draws from all.")
    seed: int | None = option(None, "N", "Makes the sample repeatable.", most=MAX_SEED)

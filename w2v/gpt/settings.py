"""Sizes, tasks and options. Free of heavy imports, because `--help` reads it."""

from dataclasses import dataclass
from typing import get_args

from w2v.gpt.model.config import Config
from w2v.support.options import GptTask, Options, option, required, switch


@dataclass(frozen=True)
class Size:
    """A decoder to pre-train, and the settings that suit it."""

    config: Config
    batch_size: int
    lr: float
    dropout: float
    steps: int  # the most that a run without limits of its own takes


SIZES = {
    "tiny": Size(Config(4096, 128, width=128, layers=2, heads=4), batch_size=8, lr=1.5e-3, dropout=0.0, steps=4000),
    "small": Size(Config(16384, 256, width=384, layers=6, heads=6), batch_size=32, lr=6e-4, dropout=0.1, steps=50_000),
    "gpt1": Size(
        Config(40478, 512, width=768, layers=12, heads=12), batch_size=64, lr=2.5e-4, dropout=0.1, steps=10**6
    ),
}

TASKS = get_args(GptTask)
MIN_VOCAB, MAX_VOCAB = 256, 1 << 16  # every byte is a token, and ids take two bytes
MIN_LENGTH = 6  # three special tokens, and room for one each of context, question and answer
MAX_SEED = 2**63 - 1


@dataclass(frozen=True, kw_only=True)
class Running(Options):
    """What both stages of training take."""

    seed: int = option(1, "N", "Fixes the first weights, the order of the data, and dropout.", most=MAX_SEED)
    threads: int | None = option(None, "N", "CPU threads. By default, one for each core.", least=1)


@dataclass(frozen=True, kw_only=True)
class Pretraining(Options):
    """What to learn, and for how long."""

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
    """What to learn, and for how long."""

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
    """How text is drawn."""

    tokens: int = option(100, "N", "How many tokens to add.", flags=("-n", "--tokens"))
    temperature: float = option(0.8, "T", "Higher is more varied; 0 always takes the likeliest token.", most=1e38)
    top_k: int = option(40, "N", "Draw from this many likeliest tokens; 0 draws from all.")
    seed: int | None = option(None, "N", "Makes the sample repeatable.", most=MAX_SEED)


# Of the parameters that belong to no group.
HELP = {
    "sources": "Files or folders of text.",
    "output": "The folder to save the model in.",
    "train": "The rows to learn from: a path, or dictionaries.",
    "rows": "A path, or dictionaries.",
    "base": "A pre-trained model, or a GPT-1 or GPT-2's folder or Hub name.",
    "model": "A model's folder, or a GPT-1 or GPT-2's name on the Hub.",
    "dev": "Keep the epoch that scores best here.",
    "text": "The text's column, or two for a pair, or for context and question.",
    "choices": "The answers' columns, in order.",
    "label": "The column of labels or scores.",
    "device": "cpu, cuda, cuda:N or mps; auto prefers a GPU.",
    "prompt": "The text to continue.",
}

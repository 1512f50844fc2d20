import gzip
import io
import os
import re
import subprocess
import sys
import tarfile
import tracemalloc
import zipfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import w2v
from w2v.cli.app import main
from w2v.model.model import Model
from w2v.text.tokenizer import Tokenizer

ROOT = Path(__file__).parent.parent
ANALOGIES = ["man king woman queen", "boy girl father mother", "france paris japan tokyo", "dog puppy cat kitten"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--may-skip", metavar="REGEX", help="fail a test that skips for any other reason")


def pytest_runtest_setup(item):
    if item.get_closest_marker("posix") and os.name != "posix":
        pytest.skip("needs POSIX")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _unless_skipped_unexpectedly((yield), item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    return _unless_skipped_unexpectedly((yield), collector.config)


def _unless_skipped_unexpectedly(report, config):
    allowed = config.getoption("--may-skip")
    if report.skipped and allowed is not None and not re.search(allowed, report.longrepr[2]):
        report.outcome, report.longrepr = "failed", f"Not expected: {report.longrepr[2]}"
    return report


@pytest.fixture
def memory_within():
    """A block whose allocations, NumPy's among them, must peak under so many bytes."""

    @contextmanager
    def within(limit):
        tracemalloc.start()
        try:
            yield
            assert tracemalloc.get_traced_memory()[1] < limit
        finally:
            tracemalloc.stop()

    return within


@pytest.fixture(scope="session")
def shared():
    """Real corpora, evaluation sets and other tools' files. They are not part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def sample():
    return ROOT / "data" / "sample.txt"


@pytest.fixture
def cli(tmp_path):
    """Run w2v as a real process."""

    def run(*args, input=None, cwd=None, env=None):
        inherited = {key: value for key, value in os.environ.items() if key != "W2V_MODEL"}
        return subprocess.run(
            [sys.executable, "-m", "w2v", *map(str, args)],
            input=input or "",
            cwd=cwd or tmp_path,
            env=inherited | (env or {}),
            capture_output=True,
            encoding="utf-8",
        )

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def solves_analogies():
    """Whether vectors trained on the sample corpus have found its structure."""
    questions = [line.split() for line in ANALOGIES]
    return lambda vectors: [vectors.analogy(*q[:3])[0][0] for q in questions] == [q[3] for q in questions]


@pytest.fixture
def model():
    """Make a model of these words as training would, with random vectors unless a matrix is given."""

    def make(words, matrix=None, *, tokenizer="words", phrases=(), counts=None, **parts):
        matrix = np.random.default_rng(1).standard_normal((len(words), 8)) if matrix is None else matrix
        counts = np.arange(len(words), 0, -1) * 5 if counts is None else np.array(counts)
        saved = Tokenizer(tokenizer).saved()
        return w2v.Vectors._of(
            Model(words, np.array(matrix, np.float32), counts, phrases=phrases, tokenizer=saved, **parts)
        )

    return make


@pytest.fixture
def topics():
    """Five tight groups of twenty words: a0 to a19, b0 to b19, and so on."""
    rng = np.random.default_rng(1)
    matrix = np.tile(np.eye(5, 16), (20, 1)) + 0.08 * rng.standard_normal((100, 16))
    return w2v.Vectors([f"{letter}{n}" for n in range(20) for letter in "abcde"], matrix * rng.uniform(1, 9, (100, 1)))


@pytest.fixture(scope="session")
def language():
    """Noisy vectors of 60 stems with 6 endings, less some that are held out; and every word's true direction."""
    random = np.random.default_rng(1)
    stems = ["".join(random.choice(list("bcdfghjklmnpяñ"), 6)) for _ in range(60)]
    meanings, endings = random.normal(size=(60, 24)), 0.5 * random.normal(size=(6, 24))
    truth = {
        stem + ending: meaning + role
        for ending, role in zip(["a", "esta", "ito", "umo", "oria", "yz"], endings, strict=True)
        for stem, meaning in zip(stems, meanings, strict=True)
    }
    words = [word for n, word in enumerate(truth) if n < 60 or n % 7]
    counts = 3000 // np.arange(1, len(words) + 1)
    matrix = (
        np.array([truth[word] for word in words]) + random.normal(size=(len(words), 24)) * np.sqrt(20 / counts)[:, None]
    )
    record = Model(words, matrix.astype(np.float32), counts, tokenizer=Tokenizer().saved())
    unseen = [word for word in truth if word not in words]
    return SimpleNamespace(vectors=w2v.Vectors._of(record), truth=truth, unseen=unseen)


@pytest.fixture(scope="session")
def packed():
    """The bytes of a tar or zip archive of these files."""

    def pack(files, kind="tar"):
        out, files = (
            io.BytesIO(),
            {name: own if isinstance(own, bytes) else own.encode() for name, own in files.items()},
        )
        with zipfile.ZipFile(out, "w") if kind == "zip" else tarfile.open(fileobj=out, mode="w") as archive:
            for name, content in files.items():
                if kind == "zip":
                    archive.writestr(name, content)
                else:
                    info = tarfile.TarInfo(name)
                    info.size = len(content)
                    archive.addfile(info, io.BytesIO(content))
        return gzip.compress(out.getvalue()) if kind == "tar.gz" else out.getvalue()

    return pack


@pytest.fixture
def as_gensim():
    def convert(vectors):
        theirs = pytest.importorskip("gensim.models").KeyedVectors(vectors.dim)
        theirs.add_vectors(vectors.words, vectors.matrix)
        return theirs

    return convert


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run w2v in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("W2V_MODEL", raising=False)

    def run(*args, input=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(input.encode()), "utf-8"))
        status = main(list(map(str, args)))
        return subprocess.CompletedProcess(args, status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def topical():
    """240 texts, each on one of four topics, which have words of their own. And each text's topic."""
    random = np.random.default_rng(1)
    vocabularies = {
        "sea": "wave tide sail harbour anchor gull salt reef",
        "farm": "barn plough wheat cattle tractor hay meadow goat",
        "music": "violin chord melody drum choir tempo flute opera",
        "law": "judge verdict appeal jury statute witness trial oath",
    }
    topics = [name for name in vocabularies for _ in range(60)]
    words = (random.permutation([*random.choice(vocabularies[name].split(), 4), "the", "of", "a"]) for name in topics)
    return SimpleNamespace(texts=[" ".join(some) for some in words], topics=topics)

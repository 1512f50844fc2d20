"""gensim's own tests of its embeddings, from the installed package, run against w2v.compat.

    python benchmarks/gensim_tests.py [--baseline] [PYTEST_ARGUMENT...]

Only the names in `gensim.models` that w2v.compat has are swapped; the tests' helpers stay gensim's. A test that passes
without once calling w2v.compat is counted apart. --baseline swaps nothing.
"""

import os
import sys
import tempfile
import types
from collections import Counter
from pathlib import Path

import gensim.models
import gensim.test.utils
import pytest

from w2v import compat

FILES = ["test_keyedvectors.py", "test_word2vec.py", "test_doc2vec.py", "test_fasttext.py"]


def swap():
    """A module is replaced by a copy, so that gensim's own functions still find gensim's own classes."""
    for name in ("word2vec", "keyedvectors", "doc2vec", "fasttext"):
        module = getattr(gensim.models, name)
        copy = types.ModuleType(module.__name__)
        vars(copy).update(
            vars(module), **{name: getattr(compat, name) for name in compat.__all__ if name in vars(module)}
        )
        sys.modules[module.__name__] = copy
        setattr(gensim.models, name, copy)
    for name in ("Word2Vec", "KeyedVectors", "Doc2Vec", "FastText"):
        setattr(gensim.models, name, getattr(compat, name))


class Tally:
    def __init__(self):
        self.outcomes, self.used = {}, False

    def watch(self, frame, *_):
        if frame.f_globals.get("__name__", "").startswith("w2v.compat"):
            self.used = True
            sys.setprofile(None)

    def pytest_runtest_setup(self):
        self.used = False

    def pytest_runtest_logreport(self, report):
        sys.setprofile(self.watch if report.when == "setup" else None)
        if report.when == "call" or report.skipped:
            self.outcomes[report.nodeid] = "passed without w2v" if report.passed and not self.used else report.outcome


if __name__ == "__main__":
    others = [argument for argument in sys.argv[1:] if argument != "--baseline"]
    if "--baseline" not in sys.argv:
        swap()
    paths, tally = [Path(gensim.__file__).parent / "test" / name for name in FILES], Tally()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        options = ["-q", "--tb=line", "-c", os.devnull, "-p", "no:cacheprovider", "--disable-warnings"]
        options += ["-k", "not (test_fasttext.py and TestWord2VecModel)"]  # which that file imports, and so repeats
        pytest.main([*map(str, paths), *options, *others], plugins=[tally])
    counts = Counter(tally.outcomes.values())
    print(f"Of {counts.total()} tests:", ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))

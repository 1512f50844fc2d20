"""The parts of gensim that are not w2v's job. Importing one says so, and what to use instead."""

import sys
from collections.abc import Callable
from typing import Any, NoReturn

_KEEP = "Keep importing it from gensim, which can be installed beside w2v."
_TOPICS = "To group documents by theme, use w2v.docs. For topic models, keep importing from gensim."
_SEARCH = "To search documents, use w2v.docs. For dictionaries and bags of words, keep importing from gensim."
_WIKI = "For WikiCorpus, run WikiExtractor, and give its output to w2v.train with markup='wikiextractor'."
_DOWNLOAD = "Download the vectors yourself, and open them with KeyedVectors.load_word2vec_format or w2v.load."
# The names are in lower case, so that one stands for both a class and its module.
_NAMES = {
    _TOPICS: "ldamodel ldamulticore ldaseqmodel lsimodel hdpmodel nmf atmodel authortopicmodel ensemblelda rpmodel "
    "coherencemodel",
    _SEARCH: "similarities tfidfmodel bm25model okapibm25model",
    f"{_SEARCH} {_WIKI}": "corpora wikicorpus",
    _DOWNLOAD: "downloader",
    _KEEP: "matutils interfaces test topic_coherence poincare translation_matrix translationmatrix logentropymodel "
    "normmodel porter porterstemmer preprocess_string preprocess_documents stem_text strip_punctuation strip_tags "
    "strip_numeric strip_short strip_non_alphanum strip_multiple_whitespaces browncorpus",
}
ADVICE = {name: advice for advice, names in _NAMES.items() for name in names.split()}


class _LeftOut(ImportError):
    def __init__(self, name: str) -> None:
        super().__init__(f"w2v.compat has no {name}: it has only gensim's embeddings. {ADVICE[name.lower()]}")


def missing_names(module: str) -> Callable[[str], NoReturn]:
    """A module's `__getattr__`."""

    def refuse(name: str) -> NoReturn:
        if name.lower() in ADVICE:
            raise _LeftOut(name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}. If gensim has it, import it from there.")

    return refuse


class _Finder:
    """It is asked last, and so only about modules that do not exist."""

    @staticmethod
    def find_spec(name: str, *_: Any) -> None:
        if name.startswith("w2v.compat.") and (last := name.rpartition(".")[2]).lower() in ADVICE:
            raise _LeftOut(last)


sys.meta_path.append(_Finder)  # type: ignore[arg-type]

"""What each parameter of the public functions means. Docstrings and flags both take their text from here.

A parameter that belongs to a group of options has its text there instead.
"""

import inspect
import re
import textwrap
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any, TypeVar

from w2v.errors import KeywordError
from w2v.options import Options

T = TypeVar("T", bound=Callable[..., Any])

# By name, or where one function means something else by it, by function.name.
HELP = {
    # Asking
    "words": "One or more words, or lists of them.",
    "word": "A word. An integer stands for its decimal string.",
    "a": "The first word.",
    "b": "The second word.",
    "c": "The third word.",
    "minus": "Words to subtract.",
    "plus": "The words of the positive end.",
    "axis.minus": "The words of the negative end.",
    "top": "How many words to show.",
    "among": "Rank only these words.",
    "exclude": "Never answer with these words.",
    "weights": "A weight for each word that is added.",
    "skip_unknown": "Answer from the words that the model has.",
    "method": "Rank by 3CosAdd (add) or by 3CosMul (mul).",
    "similar.words": "One or more words, which are added up, or one array of numbers.",
    "queries": "Words or lists of words, or a matrix with a query in each row.",
    "similar_batch.exclude": "Words for all the queries, or a list of them for each.",
    "similar_batch.weights": "A list of weights for each query.",
    "lines": 'Each is a word, or a sum such as "king - man + woman".',
    "matrix": "A row of numbers for each word.",
    "__init__.words": "The words, commonest first.",
    "other": "The other vectors.",
    "compare.word": "Show only this word.",
    "compare_corpora.word": "Show only this word.",
    "compare_corpora.a": "A corpus, as for train.",
    "compare_corpora.b": "The other corpus.",
    "resplits": "How many random re-splits to train on.",
    "compare_corpora.output": "Save B, rotated onto A.",
    "compare_corpora.options": "Those of train for reading, tokenizing and learning.",
    "cluster.k": "How many clusters to make.",
    "cluster.seed": "Another seed gives other clusters.",
    "restrict": "Use only so many of the commonest words, in questions and answers. 0 is all.",
    "case_sensitive": "Tell Paris from paris.",
    "log": "Events or lists of items, as for train.",
    "evaluate_next_item.top": "How many items to offer.",
    "plot.top": "Neighbours for each word.",
    "plot.path": "A .png or .svg file.",
    "plot_loss.path": "A .png or .svg file.",
    "save_map.path": "The page to write.",
    "save_map.size": "How many of the commonest words to show.",
    "title": "The page's heading.",
    # Texts
    "text": "One string.",
    "texts": "Any iterable of strings, such as a column of a data frame.",
    "weighting": "mean; sif, which plays down common words; or idf, for an index.",
    "tokenizer": "For other tools' vectors, which have none of their own.",
    "field": "The column of texts in a table, or a list of them.",
    "source": "Paths of files or folders, a pandas, Polars or Arrow table, or lists of tokens.",
    "reading": "Options of train for reading files, such as field, markup and encoding.",
    "options": "Options of train for reading and tokenizing.",
    # Files and training
    "path": "The file.",
    "limit": "Read only so many words, from the commonest on.",
    "load.format": "Read this format, whatever the file looks like.",
    "save.format": "The format to write. By default, the extension chooses it.",
    "load.vocab": "Take the words' counts from the C tool's vocabulary file.",
    "save.vocab": "Write the words' counts to this file, as the C tool does.",
    "encoding": "That of the text files, or if there are none, of another tool's vectors. By default, it is detected.",
    "mmap": "Whether to map the file. By default, one of over 500 MB is, but not on Windows.",
    "normalize": "Scale each vector to length 1.",
    "slim": "Drop what only further training needs, and an index's documents.",
    "bits": "Keep 16, 8 or 4 bits of each number, in a slim w2v model.",
    "save.limit": "Keep only so many words and pairs, the most useful ones.",
    "output": "Where to save it.",
    "force": "Replace an existing file, even if it is of another kind.",
    "progress": "Draw a progress bar.",
    "subwords": "Fit character n-grams too, so that unseen words have vectors.",
    "keep_vectors": "Leave the known words' vectors as they are.",
    "min_count": "Leave out words seen fewer times.",
    "threads": "By default, one for each usable core.",
    # Documents and labels
    "id": "A document's id.",
    "index.id": "The column of ids, or with texts, a list of them. By default, each one's path or number.",
    "add.id": "As for index.",
    "index.options": "start_from, dim, seed, threads, and the options of train for reading and tokenizing.",
    "train.options": "start_from, dim, seed, threads, and the options of w2v.train for reading and tokenizing.",
    "query": "What to search for.",
    "by": "words is BM25, which matches exactly. meaning compares vectors, and both joins the two.",
    "search.top": "How many documents to show.",
    "like.top": "How many documents to show.",
    "themes.k": "How many themes. By default, the cube root of the number of documents, up to 20.",
    "themes.top": "How many words name each theme.",
    "central": "How many documents to show of each.",
    "themes.seed": "Another seed may give other themes.",
    "evaluate.queries": "A table of ids and texts.",
    "qrels": "A table of queries, documents and grades, or TREC's file.",
    "label": "The column of labels, or with texts, a list of them.",
    "label_separator": "What parts several labels in one cell, such as ','.",
    "predictions.top": "The most labels for each text.",
    "predict_file.top": "The most labels for each text.",
    "threshold": "Leave out labels that are less likely.",
    "explain": "Show the words that decided.",
}
_MISTAKEN_FOR_TOP = ("topn", "top_n", "n", "k")


def documented(*groups: type[Options], **texts: str) -> Callable[[T], T]:
    """Add a line for each parameter to the docstring of a function, or of each public method of a class."""
    texts = {field.name: field.metadata["help"] for group in groups for field in fields(group)} | texts

    def document(thing: Any) -> Any:
        if not inspect.isclass(thing):
            return _documented(thing, texts)
        for name, member in list(vars(thing).items()):
            if inspect.isfunction(member) and (name[0] != "_" or (name == "__init__" and member.__doc__)):
                setattr(thing, name, _documented(member, texts))
        return thing

    return document


def _documented(function: Any, texts: dict[str, str]) -> Any:
    names, lines = [name for name in inspect.signature(function).parameters if name != "self"], []
    for name in names:
        text = HELP.get(f"{function.__name__}.{name}") or texts.get(name) or HELP[name]
        lines.append(
            textwrap.fill(f"{name}: {_in_python(text)}", 112, initial_indent=" " * 4, subsequent_indent=" " * 8)
        )
    if lines:
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Args:", *lines])
    return _naming_top(function, names) if "top" in names else function


def _in_python(text: str) -> str:
    text = re.sub(r"-{2}([a-z][a-z-]*)", lambda flag: flag[1].replace("-", "_").replace("from", "start_from"), text)
    return re.sub(r"\s+\[default: (.*)\]", r" The default is \1.", text)


def _naming_top(function: Any, names: list[str]) -> Any:
    mistakes = set(_MISTAKEN_FOR_TOP).difference(names)

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        if used := mistakes.intersection(keywords):
            raise KeywordError(f"{function.__name__} has no {min(used)}=. For the number of answers, pass top=.")
        return function(*args, **keywords)

    return call

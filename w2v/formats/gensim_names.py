"""gensim's names beside w2v's: for its files, for `w2v.compat`, and for those who try them on w2v's own interface."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import ParamSpec, TypeVar

from w2v.errors import KeywordError

P = ParamSpec("P")
T = TypeVar("T")

# gensim's names for the settings that it shares with w2v.
SETTINGS = {
    "dim": "vector_size",
    "window": "window",
    "negatives": "negative",
    "sample": "sample",
    "noise_power": "ns_exponent",
    "min_count": "min_count",
    "max_vocab": "max_final_vocab",
    "epochs": "epochs",
    "lr": "alpha",
    "seed": "seed",
    "threads": "workers",
}
MOST_WINDOW = 10_000  # gensim cuts its sentences at so many words, so a wider window means the whole of each
OPTIONS = SETTINGS | {"limit": "limit"}  # those that a message may advise in w2v.compat

# What to use in w2v.train and on Vectors. A key may have several names, and an empty value means w2v.compat alone.
KEYWORDS = {
    **{SETTINGS[ours]: f"{ours}=" for ours in ("dim", "negatives", "noise_power", "lr", "max_vocab")},
    "sentences corpus_iterable corpus_file": "the first argument, source",
    "size": "dim=",
    "sg": 'algorithm="skipgram"',
    "hs": 'objective="hierarchical"',
    "start_alpha": "lr=",
    "iter": "epochs=",
    "max_vocab_size": "max_vocab=",
    "min_n max_n bucket": "subwords=True",
    "update": "start_from=",
    "compute_loss": 'the result\'s info()["losses"]',
    "min_alpha callbacks cbow_mean shrink_windows trim_rule sorted_vocab batch_words hashfxn null_word": "",
}
MEMBERS = {
    "wv": "the Vectors object itself",
    "most_similar similar_by_word similar_by_key similar_by_vector": "similar",
    "most_similar_cosmul": 'analogy(a, b, c, method="mul")',
    "most_similar_to_given": "similar(word, among=words)",
    "doesnt_match": "odd",
    "distance": "1 - similarity(a, b)",
    "get_vector word_vec": "vectors[word]",
    "get_mean_vector": "embed",
    "vectors syn0": "matrix",
    "vector_size": "dim",
    "index_to_key index2word": "words",
    "key_to_index get_index vocab": "index(word)",
    "has_index_for": "word in vectors",
    "get_vecattr": "counts",
    "evaluate_word_analogies evaluate_word_pairs": "evaluate",
    "save_word2vec_format": 'save(path, format="text") or "binary"',
    "load load_word2vec_format": "w2v.load",
    "train build_vocab": "w2v.train(source, start_from=vectors)",
    "get_latest_training_loss": 'info()["losses"]',
    "n_similarity distances add_vector add_vectors get_normed_vectors predict_output_word init_sims": "",
}

# What became of the names of gensim 3.
OLD_ARGUMENTS = {
    "size": "vector_size",
    "iter": "epochs",
    "sentences": "corpus_iterable",
    "common_terms": "connector_words",
    "use_norm": "norm",
    "steps": "epochs",
    "documents": "corpus_iterable",
    "entities": "keys",
}
OLD_VECTORS_MEMBERS = {
    "vocab": "key_to_index, with get_vecattr(key, 'count')",
    "index2word": "index_to_key",
    "index2entity": "index_to_key",
    "syn0": "vectors",
    "syn0norm": "get_normed_vectors()",
    "vectors_norm": "get_normed_vectors()",
    "add": "add_vectors",
    "accuracy": "evaluate_word_analogies",
    "wv": "the KeyedVectors itself",
}
OLD_MODEL_MEMBERS = {
    "iter": "epochs",
    "vocab": "model.wv.key_to_index",
    "vocabulary": "the model itself",
    "trainables": "the model itself",
    "delete_temporary_training_data": "done by keeping only model.wv",
}


def advice(name: str, table: Mapping[str, str]) -> str:
    """The end of a message, or nothing if the name is not gensim's."""
    for theirs, ours in table.items():
        if name in theirs.split():
            either = f"{ours}, or " if ours else ""
            return f". That is gensim's name: use {either}w2v.compat, which has gensim's interface."
    return ""


def refusing_gensim_keywords(function: Callable[P, T]) -> Callable[P, T]:
    @wraps(function)
    def call(*args: P.args, **keywords: P.kwargs) -> T:
        for name in keywords:
            if ending := advice(name, KEYWORDS):
                raise KeywordError(f"w2v.train has no {name}={ending}")
        return function(*args, **keywords)

    return call

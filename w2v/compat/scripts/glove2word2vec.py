"""This module stands in for `gensim.scripts.glove2word2vec`."""

from typing import Any

from w2v.compat.keyed_vectors import KeyedVectors


def glove2word2vec(glove_input_file: Any, word2vec_output_file: Any) -> tuple[int, int]:
    """Write GloVe's vectors in the C tool's text format. Returns their numbers of words and of dimensions."""
    vectors = KeyedVectors.load_word2vec_format(glove_input_file, no_header=True)
    vectors.save_word2vec_format(word2vec_output_file)
    return len(vectors), vectors.vector_size

import pytest

import w2v


def test_a_keyword_of_gensims_names_ours(sample):
    with pytest.raises(TypeError, match=r"vector_size=.*use dim="):
        w2v.train(sample, vector_size=5)
    with pytest.raises(w2v.W2VError, match="source"):
        w2v.train(sentences=[["a"]])


def test_a_member_of_gensims_names_ours(topics):
    with pytest.raises(AttributeError, match=r"use similar, or w2v\.compat"):
        topics.most_similar("a1")
    with pytest.raises(AttributeError, match=r"'nothing'$"):
        _ = topics.nothing

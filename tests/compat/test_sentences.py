import gzip

from hypothesis import given
from hypothesis import strategies as st

from w2v import compat


@given(st.text("aÉéñ_ 1-’İß日\u0301²", max_size=40), st.booleans())
def test_simple_preprocess_is_gensims(gensim, text, deacc):
    for doc in (text, text.encode() + b"\xff"):
        assert compat.simple_preprocess(doc, deacc, 2, 6) == gensim.utils.simple_preprocess(doc, deacc, 2, 6)


def test_files_are_cut_into_sentences(write):
    path = write("folder/b.gz", gzip.compress("\ufeffa b c\r\n\nd é\nf\n".encode()))
    write("folder/a", "z")
    assert list(compat.LineSentence(path, 2, limit=3)) == [["a", "b"], ["c"], ["d", "é"]]
    assert list(compat.Text8Corpus(path, 4)) == [["a", "b", "c", "d"], ["é", "f"]]
    assert list(compat.PathLineSentences(path.parent))[:2] == [["z"], ["a", "b", "c"]]

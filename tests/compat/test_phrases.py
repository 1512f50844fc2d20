from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2v.compat import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phrases, Word2Vec

TEXTS = st.lists(st.lists(st.sampled_from(["a", "of", "x", "y", "z", "x_y"]), max_size=9), min_size=1, max_size=30)
LINES = [["bank", "of", "japan", str(n), "new", "york"] for n in range(50)]


@given(
    TEXTS, st.sampled_from([{"threshold": 0.1}, {"threshold": -0.1, "scoring": "npmi"}]), st.booleans(), st.booleans()
)
def test_it_finds_what_gensim_finds(gensim, texts, options, connect, prune):
    options = options | {"min_count": 1, "connector_words": ENGLISH_CONNECTOR_WORDS if connect else frozenset()}
    ours, theirs = (
        kind(texts, max_vocab_size=12 if prune else 999, **options) for kind in (Phrases, gensim.models.Phrases)
    )
    assert ours.vocab == theirs.vocab and ours.export_phrases() == pytest.approx(theirs.export_phrases())
    assert ours.find_phrases(texts) == pytest.approx(theirs.find_phrases(texts))
    for a, b in ((ours, theirs), (ours.freeze(), theirs.freeze())):
        assert [a[line] for line in texts] == [b[line] for line in texts]


def test_the_connector_words_are_gensims(gensim):
    assert ENGLISH_CONNECTOR_WORDS == gensim.models.phrases.ENGLISH_CONNECTOR_WORDS


def test_a_corpus_is_joined_as_often_as_it_is_read():
    phrases = Phrases(LINES, threshold=1, connector_words=ENGLISH_CONNECTOR_WORDS)
    joined = phrases[LINES]
    assert len(joined) == 50 and joined[3] == ["bank_of_japan", "3", "new_york"] == list(joined)[3]
    assert list(phrases[iter(LINES)]) == list(joined)
    assert set(Word2Vec(joined, sample=0).wv.index_to_key) == {"bank_of_japan", "new_york"}


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("by_gensim", [False, True])
def test_saved_phrases_open(request, tmp_path, frozen, by_gensim):
    kind = request.getfixturevalue("gensim").models.Phrases if by_gensim else Phrases
    phrases = kind(LINES, threshold=0.5, scoring="npmi", delimiter="+", connector_words=ENGLISH_CONNECTOR_WORDS)
    (phrases.freeze() if frozen else phrases).save(str(tmp_path / "p"))
    back = Phrases.load(tmp_path / "p")
    assert type(back) is (FrozenPhrases if frozen else Phrases)
    assert back.find_phrases(LINES) == phrases.find_phrases(LINES) != {}


def test_those_of_gensim_3_open(gensim):
    folder = Path(gensim.test.utils.datapath(""))
    for path in [*folder.glob("phrases-*.pkl"), *folder.glob("phraser-*.pkl"), *folder.glob("phrase*-3.6.0.model")]:
        theirs = (gensim.models.phrases.FrozenPhrases if "phraser" in path.name else gensim.models.Phrases).load(
            str(path)
        )
        line = ["graph", "minors", "survey", "human", "interface", "system", "response", "time"]
        assert Phrases.load(path)[line] == theirs[line], path


def test_phrases_of_format_version_1_open():
    assert Phrases.load(Path(__file__).with_name("version-1.phrases"))[["new", "york", "x"]] == ["new_york", "x"]

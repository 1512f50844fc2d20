import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2v
from w2v import W2VError, W2VWarning
from w2v.analysis.evaluate import read_testset
from w2v.cli.app import main

PAIRS = [("love", "sex", 6.5), ("Tiger", "cat", 7.0), ("book", "paper", 0.25)]
QUESTIONS = [["a", "b", "c", "d"], ["e", "f", "g", "h"]]


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "set").write_bytes(text.encode(encoding))
        return tmp_path / "set"

    return write


@pytest.fixture
def cased():
    """Sixty words, twenty of them also capitalised, with a vector close to the other spelling's."""
    rng = np.random.default_rng(1)
    matrix = rng.standard_normal((60, 4))
    words = [f"w{n}" for n in range(60)] + [f"W{n}" for n in range(20)]
    matrix = np.concatenate([matrix, matrix[:20] + 0.2 * rng.standard_normal((20, 4))])
    order = rng.permutation(80)
    return w2v.Vectors([words[at] for at in order], matrix[order])


@pytest.mark.parametrize("restrict", [300_000, 50])
@pytest.mark.parametrize("case_sensitive", [False, True])
def test_scores_equal_gensims(cased, as_gensim, file, restrict, case_sensitive):
    rng, theirs = np.random.default_rng(2), as_gensim(cased)
    ours_options = {"restrict": restrict, "case_sensitive": case_sensitive}
    their_options = {"restrict_vocab": restrict, "case_insensitive": not case_sensitive}

    lines = []
    for section in ("one", "two"):
        lines.append(f": {section}")
        for _ in range(300):
            a, b, c = rng.choice(cased.words, 3)
            lines.append(f"{a} {b} {c} {rng.choice([*dict(cased.analogy(a, b, c, top=2)), 'unknown'])}")
    path = file("\n".join(lines))
    ours, (accuracy, sections) = (
        cased.evaluate(path, **ours_options),
        theirs.evaluate_word_analogies(path, **their_options),
    )
    assert 0.1 < ours["accuracy"] == pytest.approx(accuracy)
    for section, expected in zip([*ours["sections"], ours], sections, strict=True):
        right, wrong = len(expected["correct"]), len(expected["incorrect"])
        assert (section["correct"], section["answered"]) == (right, right + wrong)

    pairs = [rng.choice(62, 2, replace=False) for _ in range(200)]
    pairs = {tuple(sorted(pair)) for pair in pairs}
    path = file("".join(f"{rng.choice(['w', 'W'])}{a}\tw{b}\t{rng.integers(5)}\n" for a, b in pairs))
    ours = cased.evaluate(path, **ours_options)
    pearson, spearman, unknown = theirs.evaluate_word_pairs(path, **their_options)
    assert (ours["pearson"], ours["spearman"]) == pytest.approx((pearson[0], spearman[0]), abs=1e-6)
    assert 100 * (1 - ours["answered"] / ours["total"]) == pytest.approx(unknown)


def test_a_score_comes_with_its_coverage_and_its_rules(model, file):
    vectors = model(["man", "king", "woman", "queen"], [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1]])
    result = vectors.evaluate(file(": s\nMan King Woman Queen\n: t\nw x y z\n"))
    assert [result[key] for key in ("accuracy", "answered", "total", "words", "case_sensitive")] == [1, 1, 2, 4, False]
    assert [section["accuracy"] for section in result["sections"]] == [1, None]


@pytest.mark.parametrize(("text", "score"), [(": s\nw x y z\n", "accuracy"), ("w x 1\ny z 2\n", "spearman")])
def test_no_coverage_means_no_score(topics, file, text, score):
    with pytest.warns(W2VWarning, match="no score"):
        assert topics.evaluate(file(text))[score] is None


@pytest.fixture
def noise():
    return w2v.Vectors([f"v{n}" for n in range(400)], np.random.default_rng(3).standard_normal((400, 8)))


def test_random_analogies_score_near_chance(noise, file):
    rng = np.random.default_rng(4)
    lines = [" ".join(rng.choice(noise.words, 4, replace=False)) for _ in range(300)]
    result = noise.evaluate(file("\n".join([": s", *lines])))
    assert result["accuracy"] < 0.02 and result["answered"] == 300


def test_an_answer_that_is_one_of_the_questions_words_is_a_miss(noise, file):
    result = noise.evaluate(file(": s\n" + "".join(f"v{n} v{n} v0 v0\nv{n} v0 v{n} V0\n" for n in range(1, 51))))
    assert (result["accuracy"], result["answered"]) == (0, 100)


def test_random_pairs_score_near_chance(noise, file):
    rng = np.random.default_rng(5)
    result = noise.evaluate(file("".join(f"v{n} v{n + 1} {rng.integers(3)}\n" for n in range(399))))  # with many ties
    assert abs(result["spearman"]) < 0.15 and abs(result["pearson"]) < 0.15 and result["answered"] == 399


def test_limit_and_restrict_keep_the_commonest_words_wherever_their_rows_are(model, file, tmp_path):
    model(["old", "rare", "new", "mid"], counts=[200, 9, 114, 50]).save(tmp_path / "m.w2v")
    assert w2v.load(tmp_path / "m.w2v", limit=2).words == ["old", "new"]
    assert (
        w2v.load(tmp_path / "m.w2v").evaluate(file("old new 1\nnew mid 2\nold rare 3\n"), restrict=3)["answered"] == 2
    )


def test_cosines_that_differ_only_by_rounding_get_no_correlation(file):
    vectors = w2v.Vectors([f"v{n}" for n in range(30)], np.outer(np.arange(1, 31), [0.3, 0.7, 0.11]))
    assert vectors.evaluate(file("".join(f"v0 v{n} {n / 2}\n" for n in range(1, 30))))["spearman"] is None


@pytest.mark.filterwarnings("ignore:.*no score")
@pytest.mark.parametrize("text", [": s\nv1 v2 v3 v4\nv1 v2 v3\nv5 v6 v7 v8\n", "v1 v2 1\nv1 v3 n/a\nv1 v4 2\n"])
def test_a_line_that_was_skipped_lowers_the_coverage(noise, file, text):
    with pytest.warns(W2VWarning, match="skipped 1 line"):
        result = noise.evaluate(file(text))
    assert (result["answered"], result["total"]) == (2, 3)


def test_the_command_shows_what_luck_can_reach_and_what_was_answered(noise, file, tmp_path, capsys):
    noise.save(tmp_path / "m.w2v")
    path = file("".join(f"v0 v{n} {n / 2}\n" for n in range(383, 403)))
    assert main(["eval", str(path), "-m", str(tmp_path / "m.w2v")]) == 0
    assert capsys.readouterr().out.split()[-3:] == ["0.490", "17/20", "85.0%"]


def test_pairs_answered_from_segments_are_counted_apart(model, file):
    vectors = model(["a", "b", "c", "a_b"], [[1, 0], [1, 1], [0, 1], [2, 1]])
    result = vectors.evaluate(file("a\tb\t5\na\tc\t1\na b\ta\t9\nb c\tc\t0\nb z\tc\t3\n"))
    assert [result[key] for key in ("answered", "segmented", "total")] == [3, 1, 5]
    assert result["spearman"] == pytest.approx(1)
    cosines = [0.5**0.5, 0, 0.8**0.5, 0.8**0.5]
    assert result["with_segments"]["pearson"] == pytest.approx(np.corrcoef(cosines, [5, 1, 9, 0])[0, 1], abs=1e-6)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{a}\t{b}\t{score}"),
        ("# a comment\n# Word 1\tWord 2\tHuman (mean)\n", "{a}\t{b}\t{score}"),
        ("Word 1,Word 2,Human (mean)\n", "{a},{b},{score}"),
        ("Word 1,Word 2,Human (mean),1,2\n", "{a},{b},{score},9,8"),
        ("", "{a} {b}   {score}"),
        ("word1\tword2\tPOS\tSimLex999\tconc(w1)\n", "{a}\t{b}\tN\t{score}\t3.3"),
        (",word1,word2,similarity\n", "0,{a},{b},{score}"),
        ("score,left,right\n", "{score},{a},{b}"),
        ("My ratings;;\n;;\nfirst;second;rating\n", "{a};{b};{comma}"),
        ("", '"{a}","{b}","{score}"\r'),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_word_pairs_are_read_as_published(file, header, row, encoding, recwarn):
    rows = (row.format(a=a, b=b, score=score, comma=str(score).replace(".", ",")) for a, b, score in PAIRS)
    assert read_testset(file(header + "\n".join(rows), encoding)).pairs == PAIRS
    assert not recwarn


@pytest.mark.parametrize(
    ("text", "section"),
    [
        ("\ufeff: s\na b c d\ne f g h\n", "s"),
        (": s,,,\r\na,b,c,d\r\n,,,\r\ne,f,g,h\r\n", "s"),
        ("a\tb\tc\td\ne\tf\tg\th", "questions"),
        ("word1,word2,word3,target\na,b,c,d\ne,f,g,h", "questions"),
    ],
)
def test_analogies_are_read_as_published(file, text, section):
    assert read_testset(file(text)).sections == {section: QUESTIONS}


def test_ids_are_words(file):
    assert read_testset(file(": s\n1 2 3 4\n")).sections == {"s": [["1", "2", "3", "4"]]}
    assert read_testset(file("007 12 0.5\n")).pairs == [("007", "12", 0.5)]


@pytest.mark.parametrize(
    "text", ["a b 1\nc d\ne f 2\ng h 3\n", "word1,word2,score\na,b,n/a\nc,d,１．５\ne,f,2\n", ": s\na b c\ne f g h\n"]
)
def test_a_broken_line_is_skipped_with_a_warning(file, text):
    with pytest.warns(W2VWarning, match="skipped 1 line.*line 2"):
        read_testset(file(text))


@pytest.mark.parametrize("text", ["", ": s\n", "It was a dark and stormy night.\nThe end.\n"])
def test_other_text_is_refused(file, text):
    with pytest.raises(W2VError, match="not an evaluation file"):
        read_testset(file(text))


@pytest.mark.parametrize(
    ("name", "size"),
    [("questions-words.txt", 19_544), ("wordsim353.tsv", 353), ("simlex999.txt", 999), ("ja-jwsd-verb.tsv", 1464)],
)
def test_the_published_sets_are_read_whole(shared, name, size):
    content, *_ = read_testset(shared / "eval" / name)
    assert (sum(map(len, content.values())) if isinstance(content, dict) else len(content)) == size


WORD = st.text("abcé東'_-", min_size=1, max_size=4)


@given(st.lists(st.tuples(WORD, WORD, st.floats(-99, 99, width=16)), min_size=1), st.sampled_from("\t ,;"))
def test_pairs_survive_a_round_trip(file, pairs, delimiter):
    assert read_testset(file("\n".join(delimiter.join(map(str, pair)) for pair in pairs))).pairs == pairs


@pytest.mark.filterwarnings("error", "ignore::w2v.W2VWarning")
@given(st.lists(st.sampled_from(["a1 b1 ", "c1", "1.5", "1e99", "nan", ": s", *' \t,;"#\n\n\n\0']), max_size=30))
def test_a_damaged_set_gives_a_result_or_an_error_of_ours(topics, file, pieces):
    with contextlib.suppress(W2VError):
        result = topics.evaluate(file("".join(pieces)))
        assert result["answered"] <= result["total"]


@pytest.mark.parametrize(
    ("header", "row", "section"),
    [
        (",type,word1,word2,word3,target\n", "{n},eats,{},{},{},{}", "eats"),
        ("id,a,b,c,d\n", "{n},{},{},{},{}", "questions"),
        ('"word1","word2","word3","word4"\n', '"{n}",{},{},{},{}', "questions"),
        ("", "{n}\t{}\t{}\t{}\t{}", "questions"),
        ("", "eats {} {} {} {}", "eats"),
        ("target,word2,word1,word3,difficulty\n", "{3},{1},{0},{2},0.5", "questions"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_analogies_in_a_table_are_no_pairs(file, header, row, section):
    found = read_testset(file(header + "\n".join(row.format(*own, n=n) for n, own in enumerate(QUESTIONS))))
    assert found.sections == {section: QUESTIONS} and len(found.columns) == 4


@pytest.mark.parametrize("text", [",word1,word2\n0,a,b\n", "1,a,b\n2,c,d\n5,e,f", "word1,word2,id\na,b,4\nc,d,2"])
def test_an_index_is_never_a_score(file, text):
    with pytest.raises(W2VError, match="counts the rows"):
        read_testset(file(text))


def test_the_score_is_named_where_there_is_a_choice(file, topics):
    assert topics.evaluate(file("word1,word2,rater,mean\na1,a2,1,2\n"))["columns"] == ["word1", "word2", "mean"]
    assert read_testset(file('[{"word1": "a", "word2": "b", "score": 2}]')).pairs == [("a", "b", 2)]
    with pytest.warns(W2VWarning, match="Using column 3"):
        read_testset(file("a b 1.5 2.5\n"))


def test_a_part_of_speech_is_dropped_unless_the_model_has_it_too(file, topics, model):
    path = file("a1-n a2-n 50\na1-n b1-v 3\n")
    with pytest.warns(W2VWarning, match="part of speech.*a1-n"):
        assert topics.evaluate(path)["answered"] == 2
    assert model(["a1-n", "a2-n", "b1-v", "a1"]).evaluate(path)["answered"] == 2

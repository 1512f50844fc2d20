import json
import logging
import random
import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2v
from w2v import W2VError
from w2v.docs import searching
from w2v.docs.passages import passages_of, stretches_of

QUICK = {"dim": 16, "threads": 1}
NOTES = {
    "refund": "A refund is paid to the card that you used.",
    "universe": "Far away, the universe holds many other worlds, and nobody has ever seen the end of it.",
    "university": "The university is a university among universities.",
    "code": "The login page shows ERR-4012 when a token has expired, and then you must sign in once more.",
    "other code": "ERR-4013 on port 4012, and ERR-4012-B. ERR 4012.",
    "cpp": "We write the engine in C++ and keep a guide to its style for all who join the team.",
    "csharp": "C# style guide for C# and more C#.",
    "name": "José Núñez keeps the keys.",
    "phrase": "The state of the\nart is moving.",
    "apart": "The art of the state is art.",
    "it": "IT support is on the second floor.",
    "support": "Support the support team.",
}


@pytest.fixture(scope="module")
def index(topical, few_steps):
    ids = [*map(str, range(len(topical.texts))), *NOTES]
    kept = {"topic": [*topical.topics, *["Notes "] * len(NOTES)], "year": [2020.0 + n % 3 for n in range(len(ids))]}
    return w2v.docs.index(texts=[*topical.texts, *NOTES.values()], id=ids, keep=kept, language="en", **QUICK)


def found(index, query, **options):
    return [hit.id for hit in index.search(query, **options)]


@pytest.mark.parametrize("by", ["both", "words"])
@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("refunds", "refund"),
        ("universe", "universe"),
        ("universities", "university"),
        ("err-4012", "code"),
        ("what is ERR-4012?", "code"),
        ("C++", "cpp"),
        ("c++ style guide", "cpp"),
        ("C#", "csharp"),
        ("nunez", "name"),
        ("NUÑEZ", "name"),
        ("refnud card", "refund"),
        ("where is IT support", "it"),
    ],
)
def test_forms_codes_accents_and_typos(index, query, first, by):
    hits = index.search(query, by=by)
    assert hits[0].id == first and [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_notices_name_the_stemmer_a_typo_and_a_query_that_matches_nothing(index, caplog):
    with caplog.at_level(logging.INFO, "w2v"):
        german = w2v.docs.index(texts=["Die Häuser sind alt.", "Der Hund ist nicht im Garten."], **QUICK)
        assert found(german, "Haus", by="words") == ["1"] and "German stemmer" in caplog.text
        assert found(index, "violim") and "'violim', so 'violin'" in caplog.text
        assert found(index, "qqqq") == found(index, "?") == found(index, "-violin") == []
        assert "No document matches 'qqqq'" in caplog.text
    assert german.vectors.info()["settings"]["stemmer"] == "german"


@pytest.mark.parametrize(("language", "ids"), [("english", ["1"]), ("fi", []), ("und", [])])
def test_a_language_overrides_the_stemmer(language, ids):
    index = w2v.docs.index(texts=["walking far", "sitting near"], language=language, **QUICK)
    assert found(index, "walked", by="words") == ids


def test_real_words_are_shown_and_never_stems(index):
    written = {word for text in map(index.text, index.ids) for word in index.vectors.tokenize(text)}
    assert {*index.vectors.words, *(word for theme in index.themes(5) for word in theme["words"])} <= written
    assert index.vectors.resolve("refunded") == ["refund"]


@pytest.mark.parametrize("by", searching.WAYS)
def test_a_phrase_must_match_and_a_word_with_a_dash_must_not(index, by):
    assert found(index, '"state of the art"', by=by) == found(index, "“State of the art” moving", by=by) == ["phrase"]
    assert found(index, '"art state"', by=by) == []
    for query, gone in [("art -moved", "phrase"), ('art -"the state is"', "apart"), ("guide -C#", "csharp")]:
        assert gone in found(index, query.split(" -")[0], by=by) and gone not in found(index, query, by=by)
    assert "cpp" in found(index, "guide -C#", by=by)


def test_eval_reads_its_queries_as_plain_words(index, write):
    scores = index.evaluate(write("q.tsv", "id\ttext\nq\tkeys -Núñez"), write("j.txt", "q 0 name 1"))
    assert scores["by"]["both"]["mrr"] == 1


def test_filters_come_before_ranking(index):
    hits = index.search("violin", top=70, where={"topic": "LAW"})
    assert len(hits) == 60 and {hit.fields["topic"] for hit in hits} == {"law"}
    hits = index.search("violin", top=999, where={"Topic": ["s*a", "notes"], "year": 2021})
    assert {tuple(hit.fields.values()) for hit in hits} == {("sea", "2021"), ("Notes ", "2021")}
    assert set(found(index, "violin", where={"id": "*code"})) == {"code", "other code"}
    assert {hit.fields["topic"] for hit in index.like("0", where={"topic": "law"})} == {"law"}
    assert found(index, "violin", where={"topic": "none"}) == []
    with pytest.raises(W2VError, match=r"no column 'team'\. It has: topic, year, id"):
        index.search("violin", where={"team": "a"})


def test_feedback_brings_the_first_hits_topic_forward(index, monkeypatch):
    def share_of_the_sea():
        return sum(hit.fields["topic"] == "sea" for hit in index.search("tide wave judge", 40))

    with_feedback = share_of_the_sea()
    monkeypatch.setattr(searching, "FEEDBACK", 0)
    assert with_feedback > share_of_the_sea()


@pytest.mark.parametrize("size", [40, 4000])
def test_a_heading_is_found_at_any_length_with_its_line_and_a_name_is_text(topical, write, tmp_path, size):
    draw = random.Random(1)
    lines = [f"{draw.choice(topical.texts)}." for _ in range(size)]
    lines.insert(size // 2, "## Parental leave")
    write("kb/handbook.md", "\n\n\n" + "\n\n".join(lines))
    write("kb/TravelCosts_2024.txt", topical.texts[0])
    for n in range(60):
        write(f"kb/{n}.txt", f"{' '.join(draw.sample(topical.texts, 6))} {'leave' if n % 2 else 'parental'}")
    index = w2v.docs.index(tmp_path / "kb", **QUICK)
    hit = index.search("parental leave")[0]
    assert hit.id.endswith("handbook.md") and hit.passage.startswith("## Parental leave") and hit.line == size + 4
    assert found(index, '"travel costs"') == [f"{tmp_path.as_posix()}/kb/TravelCosts_2024.txt"]


def test_a_hit_in_a_pdf_has_its_page(write):
    pytest.importorskip("pypdfium2", reason="needs the pdf extra")
    pdf = runpy.run_path(str(Path(__file__).parents[1] / "corpus" / "test_reader.py"))["pdf"]
    path = write("a.pdf", pdf([], ["The otter swims."] * 3, ["The heron wades."] * 3, ["The end."]))
    hit = w2v.docs.index(path, **QUICK).search("heron")[0]
    assert (hit.page, hit.line) == (3, None) and hit.passage.startswith("The heron")


def test_japanese_is_searched_by_its_words_and_phrases():
    pytest.importorskip("fugashi", reason="needs the ja extra")
    texts = ["川でカワウソが泳いでいます。", "東京の天気は晴れです。", "天気の東京とは何ですか。ERR-4012が出ます。"]
    index = w2v.docs.index(texts=texts, tokenizer="ja", **QUICK)
    assert [found(index, query)[0] for query in ("カワウソ", "ERR-4012")] == ["1", "3"]
    assert found(index, '"東京の天気"') == ["2"] and found(index, "天気 -晴れ", by="words") == ["3"]


@given(st.lists(st.sampled_from(["a", "é", " ", "\n", ". ", "\n\n", "# ", "。", "long " * 90, "x" * 700])).map("".join))
def test_stretches_are_the_whole_text_and_a_passage_starts_where_it_says(text):
    assert "".join(stretches_of(text)) == text and max(map(len, stretches_of(text))) <= 3000
    for start, passage in passages_of(text, by_line=True):
        assert " ".join(text[start:].split()).startswith(passage) and len(passage) <= 161


def test_duplicates_are_equal_or_nearly_equal_texts(topical):
    long = " ".join(topical.texts[:3])
    texts = [*topical.texts[3:], long, long.upper() + "!", long + " zebra", " ".join(long.split()[::-1]), "?", "!", "?"]
    index = w2v.docs.index(texts=texts, id=[*range(len(texts) - 7), *"abcdefg"], **QUICK)
    assert index.duplicates() == [["a", "b", "c"], ["e", "g"]]
    assert index.duplicates(1) == [["a", "b"], ["e", "g"]]


def test_the_commands_show_kept_columns_as_text(run, write, tmp_path):
    write("a.csv", "k,t,who\n=a,otters swim,=1+1\nb,otters swim,\x1b[31m\nc,herons wade,x\n")
    assert run("docs", "index", "a.csv", "--field", "t", "--id", "k", "--keep", "who", "--dim", 8).returncode == 0
    assert r"\x1b[31m" in run("docs", "search", "otter", "--where", "who=*31m", "--where", "who=x").stdout
    rows = run("docs", "search", "--batch", "-", "-n", 1, input="otter").stdout.splitlines()
    assert [row.split("\t")[-1] for row in rows] == ["who", "'=1+1"]
    assert json.loads(run("docs", "search", "heron", "--json").stdout)["hits"][0]["fields"] == {"who": "x"}
    assert json.loads(run("docs", "duplicates", "--json").stdout) == {"groups": [["=a", "b"]]}
    assert run("docs", "themes", "-k", 2, "-o", "themes.csv").returncode == 0
    lines = [line.split(",")[:2] for line in (tmp_path / "themes.csv").read_text().splitlines()]
    assert lines == [["id", "theme"], ["'=a", "1"], ["b", "1"], ["c", "2"]]
    assert "would be lost" in run("docs", "themes", "-o", "a.csv").stderr
    assert "COLUMN=VALUE" in run("docs", "search", "otter", "--where", "who").stderr


def test_stop_words_name_no_theme_and_count_as_known(write):
    texts = ["the tide is on the reef", "a goat was in a barn"] * 10
    index = w2v.docs.index(texts=texts, dim=8, threads=1)
    assert sorted(word for theme in index.themes(2) for word in theme["words"]) == ["barn", "goat", "reef", "tide"]
    assert index.vectors.embed_file(write("a.txt", "the tide of zebras\n"))[1]["known_tokens"] == 3


def test_a_document_without_a_vector_is_the_least_central_of_its_theme():
    index = w2v.docs.index(Path(__file__).parents[2] / "data/tickets.csv", field="text", dim=32, threads=1)
    index.add(texts=["zebra"])
    for k in (1, 2, 3):
        assert all("401" not in theme["ids"][: theme["size"] // 2] for theme in index.themes(k))


def test_a_form_that_is_too_far_to_be_a_typo_is_found_by_its_stem():
    index = w2v.docs.index(texts=["we refund the parcels", "the goats were walking"], dim=8, threads=1)
    assert [hit.id for hit in index.search("refunding", by="words")] == ["1"]

import json
import math

import numpy as np
import pytest

import w2v
from w2v import W2VError

QUICK = {"dim": 16, "threads": 1}
# The query "a" finds x and then y, whose grade is 2. It misses z, whose grade is 1.
BY_HAND = {"ndcg": 2 / math.log2(3) / (2 + 1 / math.log2(3)), "recall": 0.5, "recall_100": 0.5, "mrr": 0.5}


@pytest.fixture(scope="module")
def index():
    texts = {"x": "a a", "y": "a b b b", "z": "c d", "17": "e f", "18": "e f g", "doc 1": "h", "doc 2": "h"}
    return w2v.docs.index(texts=texts.values(), id=list(texts), **QUICK)


@pytest.fixture
def evaluate(index, write):
    return lambda queries, qrels, name="j.txt": index.evaluate(write("q.csv", queries), write(name, qrels))


@pytest.mark.parametrize(
    ("name", "qrels"),
    [
        ("a.tsv", "query\tdoc\tgrade\n1\ty\t2\n1\tz\t1\n1\tx\t0"),
        ("trec.txt", "1 0 y 2\n1 0 z 1\n1 0 x 0"),
        ("titled.csv", "Judgements\n\nscore;corpus-id;query-id\n2;y;1\n1;z;1\n"),
        ("header.txt", "qid iter docid judgment\n1 0 y 2\n1 0 z 1\n1 0 x 0"),
        ("other-name.tsv", "qid\tQ0\tdocid\tverdict\n1\t0\ty\t2\n1\t0\tz\t1\n1\t0\tx\t0"),
        ("pandas.csv", ",qid,docid,verdict\n0,1.0,y,2.0\n1,1.0,z,1.0\n2,1.0,x,0.0"),
        ("mixed-in-lines.txt", "1 0\ty 2\n1 0\tz 1\n1 0\tx 0"),
        ("mixed-by-lines.tsv", "1 0 y 2\n1\t0\tz\t1\n1\t0\tx\t0\n1\t0\t17\t0"),
        ("negative.txt", "1 0 y 2\n1 0 z 1\n1 0 x -2"),
        ("judged-again.txt", "1 0 x 1\n1 0 y 2\n1 0 z 1\n1 0 x 0"),
        ("a.jsonl", '{"qid": 1, "docid": "y", "rel": 2}\n{"qid": 1, "docid": "z", "rel": 1}'),
    ],
)
def test_the_measures_worked_by_hand_in_any_layout(evaluate, name, qrels):
    scores = evaluate("id,text\n1,a\n2,unjudged\n", qrels, name)
    assert scores["queries"] == 1 and scores["by"]["words"] == pytest.approx(BY_HAND)


def test_ids_may_hold_spaces_and_a_tie_goes_to_the_later_id_as_in_trec_eval(evaluate):
    assert evaluate("id,text\n1,h\n", "1\tdoc 2\t1\n")["by"]["words"]["mrr"] == 1
    assert evaluate("id,text\n1,h\n", "1\tdoc 1\t1\n")["by"]["words"]["mrr"] == 0.5


def test_ids_match_in_any_spelling(evaluate):
    scores = evaluate("id,text\n1.0,g\n2,g\n", "1 0 18.0 1\n1 0 18 1\n2.0 0 18 1")
    assert scores["queries"] == 2 and set(scores["by"]["words"].values()) == {1}


def test_row_numbers_are_not_taken_for_the_ids_of_the_queries(evaluate):
    assert evaluate(",id,text\n0,1,d\n1,2,g\n", "1 0 z 1")["by"]["words"]["mrr"] == 1


def test_what_cannot_be_answered_counts_as_zero_and_is_shown(index, write, run):
    queries = write("q.csv", "id,text\n1,d\n2,qqq\n3,a\n4,\n5,g\n")
    qrels = write("j.txt", "1 0 z 1\n1 0 gone 1\n2 0 y 1\n3 0 x 0\n4 0 x 1\n5 0 gone 1\n6 0 x 1")
    index.save(queries.with_name("docs.w2v"))
    scores = json.loads(run("docs", "eval", queries, qrels, "--json").stdout)
    words = scores.pop("by")["words"]
    assert (words["mrr"], words["recall"]) == pytest.approx((1 / 5, 0.5 / 5))
    lists = {"unanswered": ["2", "4"], "without_relevant": ["3"], "unasked": ["6"], "missing_documents": ["gone"]}
    assert scores == {"queries": 5, **lists}
    notes = run("docs", "eval", queries, qrels).stderr
    assert all(f"{len(ids)}, such as {ids[0]!r}" in notes for ids in lists.values())


def test_a_query_does_not_find_itself_but_finds_another_document_of_its_id(evaluate):
    itself = evaluate("id,text\n17.0,e  f\n", "17 0 18 1")["by"]
    assert [measures["mrr"] for measures in itself.values()] == [1, 1, 1]
    assert evaluate("id,text\n17,f e\n", "17 0 17 1")["by"]["words"]["mrr"] == 1
    assert evaluate("id,text\n1,e f\n", "1 0 18 1")["by"]["words"]["mrr"] == 0.5


@pytest.mark.parametrize(
    ("queries", "qrels", "cause"),
    [
        ("id,text\n1,a\n", "1 0 y 2\n1 0 z\n", "j.txt: '1 0 z' does not have 4 fields"),
        ("id,text\n1,a\n", "1 0 y 2\n1 0 z high\n", "j.txt: the grade"),
        ("id,text\n1,a\n", "query,doc,year,stars\n1,y,1999,0\n", "j.txt: cannot find the grades.*'stars'"),
        ("id,text\n1,a\n", "query,doc,grade\n", "j.txt has no judgements"),
        ("id,text\n1,a\n", "", "j.txt is empty"),
        ("id,text\n1,a\n", "9 0 y 1", "q.csv has none of the queries that .*j.txt judges, such as '9'"),
        ("id,text\n1,a\n", "1 0 gone 1", "none of the documents .* such as 'gone'"),
        ("id,text\n1,a\n1.0,b\n", "1 0 y 1", "two queries with the id '1.0'"),
    ],
)
def test_files_that_cannot_be_scored_name_the_cause(evaluate, queries, qrels, cause):
    with pytest.raises(W2VError, match=cause):
        evaluate(queries, qrels)


def test_random_judgements_score_near_chance(topical, write):
    index, random = w2v.docs.index(texts=topical.texts, **QUICK), np.random.default_rng(1)
    queries = write("q.csv", "id,text\n" + "".join(f"q{n},{text}\n" for n, text in enumerate(topical.texts)))
    qrels = "".join(f"q{n} 0 {id} 1\n" for n in range(240) for id in random.choice(index.ids, 5, replace=False))
    discounts = 1 / np.log2(np.arange(2, 12))
    chance = {"ndcg": 5 / 240 * discounts.sum() / discounts[:5].sum(), "recall": 10 / 240, "recall_100": 100 / 240}
    chance["mrr"] = sum(5 / 240 * (1 - 5 / 240) ** rank / (rank + 1) for rank in range(10))
    for measures in index.evaluate(queries, write("j.txt", qrels))["by"].values():
        assert measures["recall_100"] < chance["recall_100"] + 0.035  # by words, fewer than 100 may match
        assert measures | {"recall_100": 0} == pytest.approx(chance | {"recall_100": 0}, abs=0.035)

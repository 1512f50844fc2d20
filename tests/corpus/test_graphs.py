import re
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

import w2v
from w2v import W2VError, W2VWarning
from w2v.corpus.edges import read_graph
from w2v.corpus.options import Reading, Walking
from w2v.corpus.sources import sources_of
from w2v.corpus.walks import walks

CLEAN = "1 2\n2 3\n3 1\n3 4\n"
WEIGHTED = "1 2 1\n2 3 2.5\n3 1 1\n3 4 1\n"


def graph_of(source, directed=False, **reading):
    graph, nodes = read_graph(sources_of(source, None, Reading(**reading)), Reading(**reading), directed=directed)
    return graph, nodes.tokens(np.arange(nodes.size))


def plain(graph, names):
    return [part.tolist() for part in graph], names


def walks_in(path, seed=1, **options):
    graph, names = graph_of(path, options.get("directed", False))
    ids = np.concatenate(list(walks(graph, Walking(edges=True, **options), seed)))
    return "".join([*names, " "][at] for at in ids).split()


@pytest.mark.parametrize(
    ("name", "content", "same_as"),
    [
        ("a.txt", "# Nodes: 4\n% more\n1\t2\r\n\n2\t3\r\n3\t1\n3\t4\n", CLEAN),
        ("a.edges", "1 2\n1  2\n2 1\n2 2\n2 3\n3 1\n3 4\n", CLEAN),
        ("a.csv", "1,2\n2,3\n,\n3,1.0\n3,4\n", CLEAN),
        ("a.csv", "\ufeffMy graph\nId;Target;Source\n7;2;1\n8;3;2\n9;1;3\n10;4;3\n", CLEAN),
        ("a.tsv", "citing\tcited\n1\t2\n2\t3\n3\t1\n3\t4\n", CLEAN),
        ("a.txt", "1 2 {}\n2 3 {'weight': 2.5}\n3 1 {}\n3 4 {}\n", WEIGHTED),
        ("a.csv", "from;to;weight\n1;2;1\n2;3;1,5\n2;3;1\n3;1;1\n3;4;1\n", WEIGHTED),
        (
            "a.jsonl",
            re.sub(r"(.+) (.+) (.+)", r'{"a": \1, "b": \2, "w": \3}', WEIGHTED),
            WEIGHTED,
        ),
    ],
)
def test_a_graph_is_the_same_however_it_is_saved(write, name, content, same_as):
    assert plain(*graph_of(write(name, content))) == plain(*graph_of(write("clean", same_as)))


def test_hashtags_are_nodes_and_no_comments(write):
    assert graph_of(write("a.csv", "# a comment\n#ml,#ai\n#ai,robots\n"))[1] == ["#ml", "#ai", "robots"]


def test_nodes_that_look_alike_stay_apart_with_a_warning(write):
    with pytest.warns(W2VWarning, match="nodes"):
        assert graph_of(write("a.csv", "ann,bo\nBo,cy\n"))[1] == ["ann", "bo", "Bo", "cy"]


def test_pairs_in_memory_and_named_columns(write):
    expected = plain(*graph_of(write("clean", CLEAN)))
    assert plain(*graph_of([(1, 2), (2, 3), (3, 1), (3, 4)])) == expected
    assert plain(*graph_of(write("a.csv", "x,b,a\n0,2,1\n0,3,2\n0,1,3\n0,4,3\n"), field=["a", "b"])) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1 2\n3\n", "line 2: an edge needs two nodes"),
        ("1 2 1\n2 3 -1\n", "line 2: a weight must be a number of 0 or more"),
        ("a likes b\nb likes c\n", "line 1: a weight must be"),
        ("source,weight\na,1\nb,2\n", "an edge needs two nodes"),
        ('a,"b\nc",1\n', "line 1: a quote is not closed"),
        ("# nothing\n1 1\n", "No edge joins"),
    ],
)
def test_a_bad_edge_is_named(write, content, cause):
    with pytest.raises(W2VError, match=cause):
        w2v.train(write("a.txt", content), edges=True)


def test_steps_follow_the_weights_and_stop_at_a_dead_end(write):
    found = walks_in(write("a", "a b 3\na c 1\nb a 1\n"), directed=True, walks=2000, walk_length=3)
    counts = Counter(found)
    assert set(counts) == {"aba", "ac", "bab", "bac", "c"} and counts["c"] == 2000
    assert counts["aba"] / 2000 == pytest.approx(0.75, abs=0.03)


def test_p_and_q_weigh_a_step_back_and_a_step_out(write):
    found = walks_in(write("a", CLEAN), walks=8000, walk_length=3, return_p=0.5, inout_q=0.25)
    counts = Counter(walk[2] for walk in found if walk.startswith("13"))
    assert [counts[node] / counts.total() for node in "124"] == pytest.approx([2 / 7, 1 / 7, 4 / 7], abs=0.025)


def test_walks_are_seeded(write):
    path = write("a", CLEAN)
    assert walks_in(path) == walks_in(path) != walks_in(path, seed=2)


def test_every_node_gets_a_vector_near_its_own_group(write):
    pairs = [pair for group in "AB" for pair in combinations([f"{group} {n}" for n in range(8)], 2)]
    path = write("a.tsv", "".join(f"{a}\t{b}\n" for a, b in [*pairs, ("A 0", "B 0"), ("alone", "alone")]))
    with pytest.warns(W2VWarning, match="1 node with no edge"):
        vectors = w2v.train(path, edges=True, dim=16, threads=1)
    assert len(vectors) == 17 and {node[0] for node, _ in vectors.similar("B 3", top=6)} == {"B"}


def test_an_edge_list_without_the_flag_stops(run, write):
    lines = [f"{n} {n * 7 % 30}\n" for n in range(30)]
    write("a.txt", "".join(lines))
    write("a.csv", "source,target\n" + "".join(lines).replace(" ", ","))
    for name in ("a.txt", "a.csv"):
        done = run("train", name)
        assert done.returncode == 1 and "--edges" in done.stderr
    assert "--edges" in run("train", "a.txt", "--walks", 3).stderr
    assert run("train", "a.txt", "--markup", "none", "--min-count", 1).returncode == 0

import csv
import io
import json
import shlex

import pytest

pytestmark = pytest.mark.usefixtures("royal")


def first_words(done):
    return [line.split()[0] for line in done.stdout.splitlines()]


def test_similar_shows_cosines_and_counts(run):
    assert run("similar", "king", "-n2").stdout == "word   cosine  count\nman     0.707  1,400\nqueen   0.500  1,100\n"


@pytest.mark.parametrize("args", ["king woman --minus man", "king - man + woman", "'king - man + woman'"])
def test_a_sum_is_printed_with_its_answers(run, args):
    assert run("similar", *shlex.split(args), "-n", 1).stdout.splitlines()[::2] == [
        "king + woman - man",
        "queen   0.959  1,100",
    ]


@pytest.mark.parametrize("method", ["add", "mul"])
def test_analogy_prints_its_reading(run, method):
    done = run("analogy", "man", "king", "woman", "--method", method, "-n", 1)
    assert done.stdout.startswith("man : king :: woman : ?\n")
    assert first_words(done)[2:] == ["queen"]


def test_similarity_odd_and_vector(run):
    assert run("similarity", "king", "queen").stdout == "0.5000\n"
    assert first_words(run("vector", "king", "man")) == ["king", "man"]
    assert run("vector", "new york").stdout == "new york\t-1.0\t-1.0\t0.5\n"
    assert run("odd", "man", "king", "-5", "queen").stdout.splitlines()[0] == "-5"


@pytest.mark.parametrize("word", ["-5", "-lrb-", "-ness", "-man"])
def test_a_word_may_start_with_a_dash(run, word):
    assert json.loads(run("similar", word, "--json").stdout)["read_as"] == {word: [word]}
    assert json.loads(run("similar", "--json", "king", "--minus", word).stdout)["query"] == f"king - {word}"
    assert run("similarity", "--", word, word).stdout == "1.0000\n"


def test_how_a_word_was_read_goes_to_stderr(run):
    assert run("similar", "New York").stderr == "Reading 'New York' as 'new_york'.\n"
    assert "the mean of its segments: 'king', 'man'" in run("similar", "king man").stderr


def test_an_unknown_word_gets_near_spellings_and_status_1(run):
    done = run("similar", "quen", "--json")
    assert (done.returncode, done.stdout) == (1, "")
    first, second = done.stderr.splitlines()
    assert first == "error: 'quen' is not in the model. Did you mean 'queen'?"
    assert "--subwords" in second


def test_words_come_out_as_written_and_columns_stay_aligned(run):
    lines = run("similar", "king", "-n", 99).stdout.splitlines()
    assert {"[bold]x[/bold]", r"\x1b[31mred", "東京"} < {line.split()[0] for line in lines}
    assert len({len(line.replace("東京", "wide")) for line in lines}) == 1
    assert "\x1b[31mred" in [entry["word"] for entry in json.loads(run("similar", "-5", "--json").stdout)["neighbours"]]


def test_among_and_limit_narrow_the_answers(run, tmp_path):
    (tmp_path / "list").write_bytes("\ufeffWoman\r\n\r\nqueen \r\n".encode())
    assert first_words(run("similar", "king", "--among", "list"))[1:] == ["queen", "woman"]
    assert first_words(run("similar", "king", "--limit", 3))[1:] == ["man", "woman"]


def test_a_batch_answers_what_it_can_and_then_names_the_rest(run):
    done = run("similar", "--batch", "-", "-n", 1, input="king\nquen\n\nking - man + woman\n")
    assert done.stdout.splitlines() == [
        "query\trank\tword\tcosine\tcount",
        "king\t1\tman\t0.707107\t1400",
        "king - man + woman\t1\tqueen\t0.958569\t1100",
    ]
    assert done.returncode == 1
    assert "'quen' is not in the model" in done.stderr


def test_words_stay_text_in_a_spreadsheet(run):
    rows = csv.DictReader(io.StringIO(run("similar", "--batch", "-", "-n", 99, input="king").stdout), delimiter="\t")
    assert {"'=1+1", '"quoted"', "-5", "-lrb-", r"\x1b[31mred"} < {row["word"] for row in rows}


def test_vectors_can_come_from_standard_input(run):
    assert run("similar", "a", "-m", "-", input="a 1 0\nb 1 1\n").stdout == "word  cosine\nb      0.707\n"


def test_the_rank_and_the_least_count_reach_every_kind_of_question(run, model, tmp_path):
    """`odd` is nearest to all, and rare. The common words are nearly as near."""
    words = [*"abcdefghijklmnop", "odd"]
    matrix = [[1, *(0.3 * (other == word) for other in words[:-1])] for word in words]
    model(words, matrix, counts=[500] * 16 + [5], rank="reliable").save("model.w2v")
    for line in ["similar a", "similar --batch -", "analogy a b c", "analogy a b c --method mul", "shell"]:
        flags = ["", "--rank cosine", "--rank cosine --min-seen 6"]
        shown = ["odd" in run(*f"{line} {own}".split(), input="a").stdout for own in flags]
        assert shown == [False, True, False], line
    assert run("shell", input="a\n:rank cosine\na\n:min-seen 6\na").stdout.count("odd") == 1
    assert "Choose from: reliable, cosine" in run("similar", "a", "--rank", "best").stderr


def test_an_unseen_word_is_composed_aloud(run):
    assert run("subwords", "model.w2v", "-o", "sub.w2v").returncode == 0
    done = run("similar", "queens", "-m", "sub.w2v", "--json")
    assert "'queens' is not in the model. Using a vector composed from its subwords." in done.stderr
    assert (json.loads(done.stdout)["neighbours"][0]["word"], json.loads(done.stdout)["composed"]) == (
        "queen",
        ["queens"],
    )
    assert "also an input" in run("subwords", "model.w2v", "-o", "model.w2v").stderr
    assert "have subwords already" in run("subwords", "sub.w2v", "-o", "again.w2v").stderr

"""Old spellings keep working, and no flag is ignored in silence."""

import pytest


@pytest.fixture(autouse=True)
def files(royal, write):
    write("pairs.txt", "king queen 9\nking man 5\nman woman 7\n")
    write("log.txt", "[1, 2]\n['man', 'king']\n")
    write("copy.w2v", royal.read_bytes())
    write("bare.txt", "a 1.0 0.5\nb 0.5 1.0\n")


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("eval pairs.txt", "-k 3"),
        ("eval --next-item log.txt --lists", "--restrict 3"),
        ("compare model.w2v copy.w2v", "--resplits 9"),
        ("compare model.w2v copy.w2v", "--threads 1"),
        ("compare model.w2v copy.w2v", "--force"),
        ("compare model.w2v copy.w2v --word king", "--top 3"),
        ("vocab model.w2v", "--phrases"),
        ("vocab bare.txt", "--min-count 3"),
        ("axis king --plus woman --minus man", "--min-seen 5"),
        ("similar --all", "--skip-unknown"),
        ("embed log.txt --lists --force", "--tokenizer words"),
        ("convert model.w2v out.txt --force", "--slim"),
        ("plot --loss", "--top 3"),
        ("train log.txt --lists --min-count 1 --epochs 1 --sample 0 -o new.w2v -q", "--unit paragraph"),
        ("train pairs.txt --min-count 1 --epochs 1 --sample 0 --engine reference -o new.w2v -q", "--threads 2"),
    ],
)
def test_a_flag_that_has_no_effect_gets_a_warning(run, command, unused):
    if command.startswith("plot"):
        pytest.importorskip("matplotlib", reason="needs the plot extra")
    plain, flagged = run(*command.split()), run(*command.split(), *unused.split())
    assert plain.returncode == flagged.returncode == 0 and plain.stdout == flagged.stdout
    name = unused.split()[0].replace("-k", "--top")
    assert "no effect" not in plain.stderr and f"warning: {name} has no effect" in flagged.stderr


def test_the_old_spellings_give_the_same_answers_and_are_hidden(run, sample):
    flags = [sample, sample, "--epochs", 1, "--dim", 8, "--resplits", 2, "--threads", 1, "--json"]
    for new, old, args in [
        ("eval-next-item", ["eval", "--next-item"], ["log.txt", "--lists", "-k", 2, "--json"]),
        ("compare-corpora", ["compare", "--corpora"], flags),
    ]:
        done = run(new, *args)
        assert done.returncode == 0 and done.stdout == run(*old, *args).stdout
        shown = run(old[0], "--help").stdout
        assert old[1] not in shown and "--group-by" not in shown and "--encoding" in shown


def test_an_old_spelling_still_advises_its_hidden_flags(run):
    assert "Pass --group-by too" in run("eval", "--next-item", "log.txt", "--order-by", "time").stderr

"""Each flag has an effect, and one that another flag switches off gets a warning."""

from dataclasses import dataclass

import pytest
import typer

from w2v.cli.flags import with_flags
from w2v.support.options import Options, option, switch


@pytest.fixture(autouse=True)
def files(royal, write):
    write("pairs.txt", "king queen 9\nking man 5\nman woman 7\n")
    write("log.txt", "[1, 2]\n['man', 'king']\n")
    write("copy.w2v", royal.read_bytes())
    write("bare.txt", "a 1.0 0.5\nb 0.5 1.0\n")


@pytest.mark.parametrize(
    ("command", "unused"),
    [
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
    name = unused.split()[0]
    assert "no effect" not in plain.stderr and f"warning: {name} has no effect" in flagged.stderr


@pytest.mark.parametrize(
    "line",
    [
        "eval pairs.txt --lists",
        "eval-next-item log.txt --lists --hold-out",
        "compare model.w2v copy.w2v --epochs 1",
        "embed log.txt --group-by user",
        "docs index log.txt --lists --hold-out",
        "classify train log.txt --gap 30m",
    ],
)
def test_a_command_refuses_a_flag_that_means_nothing_for_it(run, line):
    done = run(*line.split())
    assert done.returncode == 2 and "No such option" in done.stderr


@pytest.mark.parametrize("command", ["compare model.w2v copy.w2v", "vocab model.w2v", "eval pairs.txt"])
def test_an_unknown_encoding_is_refused(run, command):
    assert "Unknown encoding 'bogus'" in run(*command.split(), "--encoding", "bogus").stderr


def test_a_new_option_of_a_group_becomes_a_flag_and_arrives_as_a_keyword():
    @dataclass(frozen=True, kw_only=True)
    class Cooking(Options):
        oven_heat: int | None = option(None, "N", "Degrees.")
        herb: tuple[str, ...] | None = option(None, "NAME", "May be repeated.")
        salt: bool = switch("Add salt.", default=True)
        sugar: bool = switch("Add sugar.")

    app, received = typer.Typer(), {}

    @app.command()
    @with_flags(Cooking, without=["sugar"])
    def cook(dish: str, **options):
        received.update(options, dish=dish)

    app(["soup", "--oven-heat", "90", "--herb", "dill", "--herb", "mint", "--no-salt"], standalone_mode=False)
    assert received == {"dish": "soup", "oven_heat": 90, "herb": ["dill", "mint"], "salt": False}


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("analogy man king woman", "--method mul"),
        ("analogy man king woman", "--exclude-from words.txt"),
        ("analogy man king woman", "--exclude queen"),
        ("analogy man king woman", "--among words.txt"),
        ("analogy man king woman", "--min-seen 1000"),
        ("similar king", "--exclude-from words.txt"),
        ("similar king", "--among words.txt"),
        ("similar king", "--limit 4"),
        ("similar king woman", "--weights 3,1"),
        ("similar --batch words.txt", "--minus man"),
        ("similar --batch words.txt", "--top 1"),
        ("similar --all", "--min-seen 1000"),
        ("axis --plus woman --minus man", "--among words.txt"),
        ("axis --plus woman --minus man", "--top 1"),
        ("cluster -k 6", "--seed 4"),
        ("cluster -k 2", "--top 1"),
        ("vocab pairs.txt --min-count 1", "--limit 2"),
        ("vocab model.w2v", "--min-count 1000"),
        ("eval-next-item log.txt --lists", "--top 1"),
        ("compare model.w2v copy.w2v", "--top 1"),
        ("embed pairs.txt -o out", "--weighting sif"),
        ("subwords model.w2v -o out", "--keep-vectors"),
    ],
)
def test_a_flag_changes_what_its_command_prints_or_writes(run, write, tmp_path, command, flags):
    def result(*more):
        out = tmp_path / "out.npy"
        done = run(*command.replace("-o out", f"-o {out.name} --force").split(), *more)
        assert done.returncode == 0 and "no effect" not in done.stderr, done.stderr
        return out.read_bytes() if out.exists() else done.stdout

    write("words.txt", "queen\nnew_york\n")
    assert result() == result() != result(*flags.split())


@pytest.mark.parametrize("setting", [":top 1", ":min-seen 1300"])
def test_a_setting_changes_the_shells_answers(run, setting):
    assert run("shell", input=f"{setting}\nking\n").stdout not in ("", run("shell", input="king\n").stdout)

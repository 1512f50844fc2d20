"""The first five minutes: help, other tools' habits, and what training ends with."""

import re
import shlex

import pytest
import typer

from w2v.cli.app import COMMANDS, build_app

ROOT = typer.main.get_command(build_app())
GROUPS = {name: one.commands for name, one in ROOT.commands.items() if hasattr(one, "commands")}
NAMES = [*COMMANDS, *(f"{group} {name}" for group, commands in GROUPS.items() for name in commands)]


@pytest.mark.parametrize("group", ["", *GROUPS])
def test_every_command_is_listed_whole_on_one_line_of_80_columns(run, monkeypatch, group):
    monkeypatch.setenv("COLUMNS", "80")
    shown = run(*group.split(), "--help").stdout
    for name, command in (GROUPS[group] if group else ROOT.commands).items():
        assert re.search(rf"(?m)^  {name} +{re.escape(command.help.splitlines()[0])}$", shown)
    assert max(map(len, shown.splitlines())) <= 80 and (group or "Ask them:" in shown)


@pytest.mark.parametrize("name", NAMES)
def test_every_command_has_an_example(run, name):
    assert re.search(rf"(?m)^ +w2v {name} ", run(*name.split(), "--help").stdout)


def test_the_flags_of_train_are_grouped_with_the_usual_ones_first(run):
    sections = re.split(r"(?m)^(\S.*):$", run("train", "--help").stdout)[1:]
    flags = {
        title: re.findall(r"(?m)^  (?:-\w, )?(--[a-z-]+)", text)
        for title, text in zip(*[iter(sections)] * 2, strict=True)
    }
    assert flags["Options"][:3] == ["--output", "--preset", "--dim"] and max(map(len, flags.values())) < 16
    assert "--encoding" in flags["How files become sequences of text"]


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        ("train a.txt --size 50", "it is --dim."),
        ("train a.txt -minCount 2", "it is --min-count."),
        ("train a.txt --vector_size=50", "it is --dim."),
        ("train a.txt -output v", "it is --output."),
        ("train -input a.txt", "no flag before them"),
        ("train a.txt -binary 1", "w2v convert MODEL OUT.bin"),
        ("classify train a.txt -thread 2", "it is --threads."),
        ("similar king --topn 5", "it is --top."),
        ("similar king other.w2v", "-m other.w2v"),
        ("analogy a b c v.bin", "-m v.bin"),
    ],
)
def test_another_tools_habit_is_answered_with_ours(run, write, args, advice):
    write("v.bin", "")
    result = run(*args.split())
    assert result.returncode == 2 and advice in " ".join(result.stderr.split())


def test_a_word_or_a_value_may_look_like_such_a_habit(run, model, tmp_path):
    model(["-size", "a.w2v", "x.bin"]).save(tmp_path / "model.w2v")
    assert not any(
        run("similar", *args).returncode for args in (["-size"], ["--", "a.w2v"], ["x.bin", "--minus", "-size"])
    )


def test_training_ends_with_what_comes_next(run, sample):
    said = run("train", sample, "-o", "my model.w2v", "--epochs", 2).stderr
    assert re.search(r"Saved my model.w2v \([\d.]+ [kM]B\) in [\d.]+ s", said) and "Settings" not in said
    assert len(re.findall(r"(?m)^  \w+: (?:\w+, ){4}\w+$", said)) == 3
    assert not run(*shlex.split(said.rpartition("Next, try: w2v")[2])).returncode
    assert "Settings: --preset default" in run("train", sample, "--epochs", 1, "--verbose").stderr

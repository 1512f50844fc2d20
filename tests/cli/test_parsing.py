"""The help is easy to read, and a mistyped command line gets advice."""

import re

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


def test_the_flags_of_train_are_grouped_by_subject(run):
    sections = re.split(r"(?m)^(\S.*):$", run("train", "--help").stdout)[1:]
    flags = {
        title: re.findall(r"(?m)^  (?:-\w, )?(--[a-z-]+)", text)
        for title, text in zip(*[iter(sections)] * 2, strict=True)
    }
    assert [(title, names[0]) for title, names in flags.items() if names] == [
        ("Options", "--output"),
        ("Learning", "--preset"),
        ("Splitting text into words", "--tokenizer"),
        ("Reading files", "--format"),
        ("Walking on a graph", "--edges"),
        ("Continuing and resuming", "--from"),
        ("Hardware", "--engine"),
    ]


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        ("train a.txt --min_count 2", "--min-count"),
        ("similar king --topn 5", "--top"),
        ("similar king other.w2v", "-m other.w2v"),
        ("analogy a b c v.bin", "-m v.bin"),
    ],
)
def test_a_misspelled_or_missing_flag_is_answered_with_the_right_one(run, write, args, advice):
    write("v.bin", "")
    result = run(*args.split())
    assert result.returncode == 2 and advice in result.stderr.replace("--topn", "")


def test_a_word_or_a_value_may_look_like_a_flag_or_a_model(run, model, tmp_path):
    model(["-size", "a.w2v", "x.bin"]).save(tmp_path / "model.w2v")
    assert not any(
        run("similar", *args).returncode for args in (["-size"], ["--", "a.w2v"], ["x.bin", "--minus", "-size"])
    )

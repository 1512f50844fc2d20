"""Advice is a promise: what a message suggests exists, and works when it is followed."""

import ast
import json
import re
import shlex
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import pytest
import typer

import w2v
from w2v.cli.app import build_app

WORDS = ["heron", "otter", "river", "swims", "fishes", "beside", "under", "willow"]
STAMPS = [
    "[%d/%m/%Y, %H:%M:%S] {who}: ",
    "\u200e[%d.%m.%y, %I:%M:%S\u202f%p] {who}: ",
    "%m/%d/%y, %I:%M %p - {who}: ",
    "%Y-%m-%dT%H:%M:%S.%fZ ",
    "%Y-%m-%d %H:%M:%S,123 ",
    "%b %d %H:%M:%S {who}: ",
    "[%H:%M] ",
    "%d-%b-%Y ",
    "10.0.0.1 - - [%d/%b/%Y:%H:%M:%S +0100] ",
    "%a, %d %b %Y %H:%M ",
]


def each(form, head="", foot=""):
    return lambda lines, _: head + "".join(form.format(line, n=n) + "\n" for n, line in enumerate(lines)) + foot


def as_json(record):
    return lambda lines, _: "".join(json.dumps(record(line)) + "\n" for line in lines)


def stamped(stamp):
    def write(lines, random):
        times = (datetime(2024, 1, 1) + timedelta(minutes=random.randrange(10**6)) for _ in lines)
        starts = (
            re.sub("%.", lambda code, time=time: time.strftime(code[0]), stamp).format(
                who=random.choice(["Ann Lee", "bo7"])
            )
            for time in times
        )
        return "".join(f"{start}{line}\n" for start, line in zip(starts, lines, strict=True))

    return write


KINDS = {
    **{f"stamp{number}.txt": (stamped(stamp), []) for number, stamp in enumerate(STAMPS)},
    "mail.mbox": (each("From a Mon Jan 1 10:00:00 2024\nFrom: a@example.org\nTo: b\nMIME-Version: 1.0\n\n{}\n"), []),
    "page.html": (each("<p class='x'>{}</p>", "<!DOCTYPE html>"), []),
    "book.xml": (each("<p n='{n}'>{}</p>", "<?xml version='1.0'?><r>", "</r>"), []),
    "feed.xml": (
        each("<item>&lt;p class='x'&gt;{}&amp;nbsp;&lt;/p&gt;</item>", "<?xml version='1.0'?><r>", "</r>"),
        [],
    ),
    "wiki_00": (each('<doc id="{n}" url="u" title="t">\n{}\n</doc>'), []),
    "film.srt": (each("{n}\n00:00:01,000 --> 00:00:02,000\n{}\n"), []),
    "labelled.txt": (each("__label__x{n} {}"), []),
    "forum.txt": (each("[quote=ann]{}[/quote]"), []),
    "paper.txt": (lambda lines, _: "\n".join(line[:3] + "-\n" + line[3:] for line in lines), []),
    "table.csv": (each("{n},{}", "id,text\n"), []),
    "export.txt": (as_json(lambda line: {"id": 1, "text": line}), []),
    "objects.json": (as_json(lambda line: {"text": [{"kind": "x", "said": line}]}), ["--field", "text"]),
    "latin.txt": (lambda lines, _: "\n".join(lines).encode() + " «»".encode() + b"\xff", []),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", KINDS)
def test_following_the_advice_leads_to_the_words_alone(run, write, name, seed):
    random, (make, flags) = Random(f"{name}{seed}"), KINDS[name]
    lines = [" ".join(random.choices(WORDS, k=random.randint(4, 9))) for _ in range(random.randint(5, 60))]
    path = write(name, make(lines, random))
    for _ in range(4):
        result = run("vocab", path, "--min-count", 1, "--json", *flags)
        advised = re.findall(r"(--(?!encoding)[a-z-]+ (?:'[^']*'|[\w.]*\w))", result.stderr)
        if not advised:
            break
        flag, value = shlex.split(advised[0].replace("NAME", "text"))
        flags = [flag, value] if flag == "--field" else [*flags, flag, value]
    assert result.returncode == 0 and ("warning" not in result.stderr or "replaced 1" in result.stderr)
    expected = " ".join(lines).split()
    assert {row["word"]: row["count"] for row in json.loads(result.stdout)["words"]} == {
        word: expected.count(word) for word in expected
    }


def test_every_command_that_a_message_names_exists_with_the_flags_after_it():
    root, named = typer.main.get_command(build_app()), 0
    trees = (ast.parse(path.read_text("utf-8")) for path in Path(w2v.__file__).parent.rglob("*.py"))
    texts = [str(node.value) for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    pattern = r"(?:^|(?i:use|run:?|with|to|from|by) )w2v (?:(gpt|docs|classify) )?([a-z-]+)\b([^.,\n]*)"
    for group, name, rest in (found for text in texts for found in re.findall(pattern, text)):
        if name not in ("model", "has", "reads", "always"):
            command = (root.commands[group] if group else root).commands[name]
            flags = re.findall(r" (--?[a-z][a-z-]*)", rest)
            assert set(flags) <= {flag for param in command.params for flag in param.opts}
            named += 1
    assert named > 15


@pytest.mark.parametrize(
    ("command", "args"),
    [
        ("train", "log.csv"),
        ("train", "log.csv --field item --min-count 1"),
        ("train", "broken.txt"),
        ("train", "few.txt --freeze"),
        ("vocab", "log.csv --field item --order-by time"),
        ("similar", "king --rank best"),
        ("similar", "king --among broken.txt"),
        ("eval", "broken.txt"),
        ("eval-next-item", "log.csv"),
        ("compare-corpora", "few.txt few.txt"),
        ("convert", "model.w2v few.txt"),
        ("convert", "model.w2v out.txt --bits 8"),
        ("embed", "log.csv"),
        ("embed", "broken.txt"),
        ("embed", "log.csv --no-header"),
        ("docs index", "log.csv"),
        ("docs index", "few.txt --id name"),
        ("docs index", "few.txt --lists --tokenizer words"),
        ("classify train", "log.csv --field item"),
        ("classify train", "broken.txt"),
    ],
)
def test_an_error_advises_only_flags_that_its_command_has(run, write, royal, command, args):
    write("log.csv", "user,item,time\n" + "".join(f"u{n % 3},i{n % 5},{n}\n" for n in range(40)))
    write("broken.txt", "à é ".encode() + b"\xff\n")
    write("few.txt", "one two three\nfour five six\n")
    done = run(*command.split(), *args.split())
    advised = set(re.findall(r"--[a-z][a-z-]*", done.stderr))
    offered = set(re.findall(r"(?m)^  (?:-\w, )*(--[a-z-]+)", run(*command.split(), "--help").stdout))
    assert done.returncode == 1 and advised and advised <= offered, done.stderr

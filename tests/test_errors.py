import ast
import logging
import re
import shlex
from pathlib import Path

import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st

import w2v
from w2v.cli.app import build_app
from w2v.cli.output import in_flags
from w2v.compat import KeyedVectors, Word2Vec
from w2v.errors import W2VError, inform, keyword

MESSAGE = '`top=` is 0. Pass `errors="replace"` or `lists=True`, use `start_from=MODEL`, or run `w2v.docs.index`.'


def test_the_command_line_spells_options_as_flags():
    assert in_flags(MESSAGE) == "--top is 0. Pass --errors replace or --lists, use --from MODEL, or run w2v docs index."


@given(st.text("a `\\'\"\t|é", min_size=1))
def test_any_value_in_advice_can_be_typed_into_a_shell_or_into_python(value):
    advice = keyword("strip", value)
    assert shlex.split(in_flags(advice)) == ["--strip", value]
    assert ast.literal_eval(advice[1:-1].removeprefix("strip=")) == value


def test_users_text_that_looks_like_a_flag_stays_as_it_is(cli, tmp_path):
    vectors = w2v.Vectors(["a", "b"], [[1, 0], [0, 1]])
    vectors.save(tmp_path / "model.w2v")
    with pytest.raises(
        KeyError, match=r"'--top' is not in the model(?s:.*)subwords=True`, or use `Vectors.with_subwords"
    ):
        vectors.similar("--top")
    assert (
        "'top=' is not in the model" in (err := cli("similar", "top=").stderr)
        and "with --subwords, or use w2v subwords" in err
    )


def test_a_line_of_the_log_is_spelled_for_python(caplog):
    with caplog.at_level(logging.INFO, "w2v"):
        inform(f"100% of {keyword('max_vocab', 5)}")
    assert caplog.messages == ["100% of `max_vocab=5`"]


def test_each_front_end_advises_its_own_options_for_the_same_file(cli, write, tmp_path):
    w2v.Vectors(["a", "b"], [[1, 0], [0, 1]]).save(tmp_path / "model.w2v")
    bad = write("bad.txt", "à é ".encode() + b"\xff\n")
    assert "pass --errors replace" in cli("train", bad).stderr
    assert "--encoding" in (err := cli("eval", bad).stderr) and "errors" not in err
    with pytest.raises(W2VError, match=r'pass `errors="replace"'):
        w2v.train(bad)
    vectors = w2v.load(tmp_path / "model.w2v")
    for call in (vectors.evaluate, lambda path: Word2Vec(corpus_file=path)):
        with pytest.raises(W2VError, match="line 1") as caught:
            call(bad)
        assert "errors" not in str(caught.value).replace(str(bad), "")


def test_compat_reads_gensims_names(write):
    with pytest.raises(ValueError, match="vector_size=` must be"):
        Word2Vec(vector_size=0)
    with pytest.raises(ValueError, match="no_header=True"):
        KeyedVectors.load_word2vec_format(write("glove.txt", "1 2\n3 4\n5 6\n"))


def test_every_option_that_a_message_names_exists():
    def names(command):
        yield from (param.name for param in command.params)
        for child in getattr(command, "commands", {}).values():
            yield from names(child)

    trees = (ast.parse(path.read_text("utf-8")) for path in Path(w2v.__file__).parent.rglob("*.py"))
    texts = [str(node.value) for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    named = {name for text in texts for name in re.findall(r"`(\w+)=[^`]*`", text)}
    assert len(named) > 30 and named - {"name", "mmap", "texts", "no_header", "source", "progress"} <= set(
        names(typer.main.get_command(build_app()))
    )

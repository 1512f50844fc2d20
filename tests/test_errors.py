import ast
import logging
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import pytest
import typer

import w2v
from w2v.cli.app import build_app
from w2v.compat import KeyedVectors, Word2Vec
from w2v.errors import Face, W2VError, by_face, inform, mention, template_of

TEMPLATE = f"{mention('top')} is 0. Pass {mention('errors', 'replace')}. Or pass {mention('lists', True)}."


def test_python_reads_keywords_and_other_processes_keep_the_template():
    error = ForkingPickler.loads(ForkingPickler.dumps(W2VError(TEMPLATE)))
    assert error.args == (str(error),) == ('top= is 0. Pass errors="replace". Or pass lists=True.',)
    assert template_of(error) == TEMPLATE


def test_advice_is_left_out_where_it_cannot_be_followed_but_the_cause_never_is():
    assert Face({"lists"}).render(TEMPLATE) == "top= is 0. Or pass lists=True."
    assert Face(()).render(f"No. Train with {mention('runs', 5, elsewhere=True)}.") == "No. Train with runs=5."
    assert Face().render(f"No. {by_face(command='Run it.')}") == "No."


def test_users_text_that_looks_like_a_flag_stays_as_it_is(cli, tmp_path):
    vectors = w2v.Vectors(["a", "b"], [[1, 0], [0, 1]])
    vectors.save(tmp_path / "model.w2v")
    with pytest.raises(KeyError, match=r"'--top' is not in the model(?s:.*)subwords=True, or call with_subwords"):
        vectors.similar("--top")
    assert "'top=' is not in the model" in (err := cli("similar", "top=").stderr) and "with --subwords, or run" in err


def test_a_line_of_the_log_is_spelled_for_python(caplog):
    with caplog.at_level(logging.INFO, "w2v"):
        inform(f"100% of {mention('max_vocab', 5)}")
    assert caplog.messages == ["100% of max_vocab=5"]


def test_each_face_advises_its_own_options_for_the_same_file(cli, write, tmp_path):
    w2v.Vectors(["a", "b"], [[1, 0], [0, 1]]).save(tmp_path / "model.w2v")
    bad = write("bad.txt", "à é ".encode() + b"\xff\n")
    assert "pass --errors replace" in cli("train", bad).stderr
    assert "--encoding" in (err := cli("eval", bad).stderr) and "errors" not in err
    with pytest.raises(W2VError, match=r'pass errors="replace"'):
        w2v.train(bad)
    vectors = w2v.load(tmp_path / "model.w2v")
    for call in (vectors.evaluate, lambda path: Word2Vec(corpus_file=path)):
        with pytest.raises(W2VError, match="line 1") as caught:
            call(bad)
        assert "errors" not in str(caught.value).replace(str(bad), "")


def test_compat_reads_gensims_names(write):
    with pytest.raises(ValueError, match="vector_size= must be"):
        Word2Vec(vector_size=0)
    with pytest.raises(ValueError, match="pass no_header=True"):
        KeyedVectors.load_word2vec_format(write("glove.txt", "1 2\n3 4\n5 6\n"))


def test_every_option_that_a_message_names_exists():
    def names(command):
        yield from (param.name for param in command.params)
        for child in getattr(command, "commands", {}).values():
            yield from names(child)

    trees = (ast.parse(path.read_text("utf-8")) for path in Path(w2v.__file__).parent.rglob("*.py"))
    calls = [
        node for tree in trees for node in ast.walk(tree) if getattr(getattr(node, "func", 0), "id", "") == "mention"
    ]
    named = {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}
    assert len(named) > 30 and named - {""} <= set(names(typer.main.get_command(build_app())))

"""Users depend on these names and flags. Removing one needs an upgrade step in the changelog.

Pinned beside their own tests: the members of Vectors (test_vectors.py), JSON keys (cli/test_json.py),
and all of w2v.gpt (gpt/test_commands.py).
"""

import importlib
import inspect
import logging
import pickle
import subprocess
import sys

import pytest
import typer

import w2v
from w2v.cli.app import build_app

ROWS = """--include --exclude-files --format --field --no-header --lists --list-separator --markup --encoding --errors
    --unit --strip"""
READING = f"{ROWS} --group-by --order-by --gap"
EVENTS = """--include --exclude-files --format --field --no-header --lists --list-separator --encoding --errors
    --group-by --order-by"""
TOKENIZING = "--tokenizer --language --keep-case --base-forms --phrases --phrase-threshold --phrase-list"
LEARNING = """--preset --algorithm --objective --dim --window --negatives --sample --noise-power --min-count --max-vocab
    --epochs --lr --vectors --seed --runs --context --weight-decay --tied"""
START = "--from --dim --seed --threads"
FLAGS = {
    "train": f"""{READING} {TOKENIZING} {LEARNING} --edges --directed --walks --walk-length --return-p
        --inout-q --output -o --subwords --from --freeze --keep-order --resume
        --hold-out --checkpoint-every --engine --threads --workers --address --force --quiet -q --verbose -v --json""",
    "similar": """--rank --min-seen --minus --top -n --among --batch --all --exclude --exclude-from --weights
        --skip-unknown --encoding --model -m --limit --json""",
    "axis": "--plus --minus --rank --min-seen --top -n --among --encoding --model -m --limit --json",
    "analogy": """--rank --min-seen --method --top -n --among --exclude --exclude-from --encoding --model -m --limit
        --json""",
    "similarity": "--model -m --limit --encoding --json",
    "odd": "--model -m --limit --encoding --json",
    "vector": "--model -m --limit --encoding --json",
    "shell": "--rank --min-seen --top -n --model -m --limit --encoding --json",
    "eval": "--restrict --case-sensitive --model -m --limit --encoding --json",
    "eval-next-item": f"{READING} --top -n -k --rank --min-seen --model -m --limit --json",
    "compare-corpora": f"""{READING} {TOKENIZING} {LEARNING} --resplits --threads --rank --min-seen --word --top -n
        --output -o --force --json""",
    "info": "--model -m --limit --encoding --json",
    "vocab": f"{READING} {TOKENIZING} --hold-out --model -m --limit --top -n --min-count --threads --json",
    "convert": """--to --from --min-count --normalize --slim --bits --read-vocab --save-vocab --limit --encoding --force
        --json""",
    "subwords": "--output -o --keep-vectors --limit --encoding --force --json",
    "embed": f"{ROWS} --output -o --weighting --tokenizer --force --model -m --limit --json",
    "cluster": "-k --clusters --top -n --seed --model -m --limit --encoding --json",
    "compare": "--rank --min-seen --word --top -n --output -o --force --limit --encoding --json",
    "plot": "--rank --min-seen --output -o --top -n --loss --force --model -m --limit --encoding",
    "map": "--rank --min-seen --output -o --size --title --force --model -m --limit --encoding",
    "docs index": f"""{ROWS} {TOKENIZING} {START} --group-by --order-by --output -o --model -m --id --add --force
        --keep --update --quiet -q --json""",
    "docs search": "--top -n --by --where --batch --model -m --encoding --json",
    "docs like": "--top -n --where --model -m --json",
    "docs remove": "--model -m",
    "docs duplicates": "--similarity --model -m --json",
    "docs themes": "-k --themes --top -n --central --seed --output -o --force --model -m --json",
    "docs eval": "--model -m --encoding --json",
    "classify train": f"""{ROWS} {TOKENIZING} {START} --output -o --label --label-separator --balanced --force
        --quiet -q --json""",
    "classify check": f"""{ROWS} {TOKENIZING} {START} --output -o --label --label-separator --top -n --force
        --quiet -q --json""",
    "classify predict": f"""{ROWS} --text -k --top -n --threshold --fallback --explain --output -o --force
        --model -m --json""",
    "recommend train": f"{EVENTS} --gap --dim --seed --threads --in-order --output -o --force --quiet -q --json",
    "recommend predict": f"""{EVENTS} --history --top -n --repeats --exclude-from --among --output -o --force
        --model -m --json""",
    "classify eval": f"{ROWS} --label --label-separator --model -m --json",
}
COMMANDS = typer.main.get_command(build_app()).commands


def test_the_names():
    assert w2v.__all__ == ["Vectors", "W2VError", "W2VWarning", "compare_corpora", "count_words", "load", "train"]
    assert all(getattr(w2v, name).__doc__ for name in w2v.__all__)


def test_the_commands_and_their_flags():
    jobs = ["docs", "classify", "recommend"]
    inner = {f"{group} {name}": one for group in jobs for name, one in COMMANDS[group].commands.items()}
    flags = {name: {o for p in one.params for o in p.opts if o[0] == "-"} for name, one in (COMMANDS | inner).items()}
    groups = dict.fromkeys([*jobs, "gpt"], "")
    assert flags == {name: set(text.split()) for name, text in (FLAGS | groups).items()}


def test_the_names_of_the_jobs():
    def members(kind):
        return " ".join(name for name in dir(kind) if name[0] != "_")

    assert (w2v.docs.__all__, w2v.classify.__all__) == (
        ["Hit", "Index", "index", "load"],
        ["Classifier", "TextClassifier", "check", "load", "train"],
    )
    assert (
        members(w2v.docs.Index)
        == "add duplicates embed evaluate ids like remove save search text themes update vectors"
    )
    assert (
        members(w2v.classify.Classifier) == "evaluate label_file labels predict predict_file predict_labels "
        "predictions probabilities report save separator"
    )
    assert w2v.recommend.__all__ == ["Recommender", "load", "train"]
    assert members(w2v.recommend.Recommender) == "evaluate items predict predict_file repeats report save write_offers"


def test_each_flag_of_train_is_a_keyword_with_the_same_default():
    source, *options = inspect.signature(w2v.train).parameters.values()
    assert source.name == "source" and all(option.kind is option.KEYWORD_ONLY for option in options)
    flags = {
        p.name: p.default for p in COMMANDS["train"].params if p.name not in ("sources", "quiet", "verbose", "json")
    }
    assert {option.name: option.default for option in options} == flags | {
        "output": None,
        "progress": False,
        "texts": None,
    }
    renamed = {p.name: p.opts[0] for p in COMMANDS["train"].params if p.opts[0].strip("-").replace("-", "_") != p.name}
    assert renamed == {"start_from": "--from"}


@pytest.mark.parametrize(
    "name",
    """compat.word2vec.Word2Vec compat.fasttext.FastText compat.keyed_vectors.KeyedVectors compat.phrases.Phrases
    compat.doc2vec.Doc2Vec huffman.Tree tree.Tree formats.subwords.Subwords""".split(),  # noqa: SIM905
)
def test_what_a_users_pickle_names_is_still_found_there(name):
    module, _, attribute = f"w2v.{name}".rpartition(".")
    assert getattr(importlib.import_module(module), attribute).__name__ == attribute


def test_the_saved_settings(sample):
    names = "algorithm dim window negatives sample noise_power min_count epochs lr vectors seed preset engine threads"
    settings = w2v.train(sample, epochs=1).info()["settings"]
    assert set(settings) == {*names.split(), "objective", "context", "weight_decay", "tied"}
    assert (settings["algorithm"], settings["dim"]) == ("cbow", 100)


@pytest.mark.parametrize(
    "args", ["--help", "train --help", "gpt pretrain --help", "similar a", "similar catz -m sub.w2v", "vocab"]
)
def test_help_and_queries_import_no_compiler_and_no_extra(args, tmp_path):
    w2v.Vectors(["a", "b"], [[1, 0], [1, 1]]).save(tmp_path / "model.w2v")
    w2v.Vectors(["cat", "cats"], [[1, 0], [1, 1]]).with_subwords().save(tmp_path / "sub.w2v")
    heavy = {"llvmlite", "torch", "ray", "cupy", "fugashi", "matplotlib", "sklearn", "pyarrow"}
    code = f"import sys; from w2v.cli.app import main; sys.exit(main(sys.argv[1:]) or {heavy} & set(sys.modules) or 0)"
    done = subprocess.run([sys.executable, "-c", code, *args.split()], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_what_holds_a_model_is_pickled_as_its_file_and_names_nothing_private(tmp_path):
    texts = ["the tide is in", "the sun is out"] * 10
    vectors = w2v.Vectors(["a", "b"], [[1, 0], [1, 1]])
    index, classifier = w2v.docs.index(texts=texts, dim=4), w2v.classify.train(texts=texts, label=["sea", "sky"] * 10)
    questions = [(vectors, "similar", "a"), (index, "search", "tide"), (classifier, "predict", texts)]
    for thing, method, argument in questions:
        answer, data = getattr(thing, method)(argument), pickle.dumps(thing)
        assert getattr(pickle.loads(data), method)(argument) == answer  # noqa: S301
        assert b"__metadata__" in data and b"numpy" not in data


def test_a_job_inside_another_leaves_the_log_to_it_and_the_loggers_level_alone(caplog, monkeypatch):
    with caplog.at_level(logging.INFO, "w2v"), monkeypatch.context() as patch:
        patch.setattr(logging.getLogger("w2v"), "setLevel", lambda _: pytest.fail("the level was changed"))
        w2v.docs.index(texts=["the tide is in", "the sun is out"], dim=4)
    assert caplog.messages and not any("epoch" in line or "Settings" in line for line in caplog.messages)

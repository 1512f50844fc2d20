import inspect
import json
import subprocess
import sys

import pytest
import typer

from w2v import gpt
from w2v.cli.app import main
from w2v.cli.gpt import app

COMMANDS = typer.main.get_command(app).commands
READ = "--text --choice --encoding --device --json"
FLAGS = {
    "pretrain": "-o --output --size --minutes --epochs --steps --vocab-size --batch-size --lr --warm-start --seed "
    "--resume --checkpoint-every --format --field --encoding --errors --unit --group-by --order-by --device "
    "--no-header --lists --list-separator --include --exclude-files --markup --strip --gap --hold-out "
    "--threads -q --quiet --json",
    "generate": "-m --model -n --tokens --temperature --top-k --seed --device --json",
    "finetune": f"--task --from -o --output --dev --label --epochs --lr --batch-size --lm-weight --max-length --seed "
    f"--threads -q --quiet {READ}",
    "predict": f"-m --model {READ}",
    "eval": f"-m --model --label {READ}",
}


@pytest.fixture
def w2v(base, tmp_path, monkeypatch, capsys):
    """Runs a command in this process, which has PyTorch loaded already, and gives its stdout or its error."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "base").symlink_to(base)
    (tmp_path / "train.csv").write_text("said,kind\n" + "the cat purrs,a pet\nthe fox yelps,wild\x1b[2J\n" * 60)

    def run(line, *more, status=0):
        assert main(["gpt", *line.split(), *map(str, more)]) == status
        out, err = capsys.readouterr()
        assert "\x1b" not in out + err
        return err if status else out

    return run


def test_a_task_from_start_to_finish(w2v, tmp_path):
    report = w2v("finetune train.csv --task classify --from base -o m --label kind --lm-weight 0 --batch-size 4 --json")
    assert set(json.loads(report)) == {"task", "rows", "cut", "settings", "epochs", "best_epoch", "dev"}

    (tmp_path / "new.tsv").write_text("said\nthe fox yelps\nthe cat purrs\n")
    lines = [line.split("\t") for line in w2v("predict new.tsv -m m").splitlines()]
    assert [label for label, _ in lines] == [r"wild\x1b[2J", "a pet"]
    assert json.loads(w2v("predict new.tsv -m m --json"))[1] == {
        "prediction": "a pet",
        "probability": pytest.approx(float(lines[1][1]), abs=1e-4),
    }

    (tmp_path / "test.csv").write_text("said,kind\nThe Cat purrs,a pet\nhen cat purrs,A Pet\nthe dog barks,tame\n")
    lines = w2v("eval test.csv -m m").splitlines()
    assert lines[1].split() == ["accuracy", "0.500", "0.500"]
    assert lines[-2:] == [
        "Left out as copies of training rows: 1 more.",
        "Counted as wrong, for a label that training lacked: 1.",
    ]
    counts = {"rows", "cut", "copies", "unknown_labels", "shared_text", "chose_epoch"}
    result = json.loads(w2v("eval test.csv -m m --json"))
    assert set(result) == {*counts, "scores", "baseline", "baseline_prediction", "new_texts"}
    assert "training rows too" in w2v("eval train.csv -m m", status=1)

    assert "no label column" in w2v("eval new.tsv -m m", status=1)
    assert "fine-tuned" in w2v("generate -m m", status=1)
    assert "already fine-tuned" in w2v("finetune train.csv --task classify --from m -o n --label kind", status=1)


def test_a_score_is_printed_alone(w2v, tmp_path):
    (tmp_path / "pairs.tsv").write_text("text_a\ttext_b\tscore\ncat\tdog\t100\ncat\then\t150\nfox\tfox\t200\n")
    assert w2v("finetune pairs.tsv --task similarity --from base -o m --epochs 1") == ""
    assert [100 < float(line) < 200 for line in w2v("predict pairs.tsv -m m").splitlines()] == [True] * 3
    (tmp_path / "test.tsv").write_text("text_a\ttext_b\tscore\ncat\tfox\t100\nowl\tbee\t150\n")
    printed = w2v("eval test.tsv -m m")
    assert "always predicts 150" in printed and "the 1 with no shared text" in printed


def test_pretrain_and_generate(w2v, corpus):
    report = json.loads(w2v("pretrain -o deep/lm --steps 2 --no-warm-start --json", corpus))
    assert set(report) == {"settings", "parameters", "tokens", "steps", "epochs", "perplexity", "history"} | {
        "kept_step",
        "held_out",
    }
    assert w2v("generate -m deep/lm -n 200 --top-k 0", "\x1b[2J").startswith(r"\x1b[2J")
    assert json.loads(w2v("generate -m base -n 1 --temperature 0 --json", "the cat")) == {"text": "the cat purrs"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict train.csv -m base", "no task yet"),
        ("generate -m gpt2", "openai-community/openai-gpt"),
        ("generate -m train.csv", "not a folder"),
        ("finetune train.csv --task sort --from base -o m", "classify, entail, similarity, choice"),
        ("finetune missing.csv --task classify --from base -o m", "missing.csv"),
    ],
)
def test_mistakes_get_one_line(w2v, line, message):
    [said] = w2v(line, status=1).splitlines()
    assert message in said


def test_a_missing_extra_names_its_install_command(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(vars(sys.modules["w2v.gpt"]), "load", raising=False)  # an earlier test may have imported it
    assert main(["gpt", "generate", "-m", "lm"]) == 1
    assert 'pip install ".[gpt]"' in capsys.readouterr().err


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from w2v.cli.app import main; main(['gpt', 'finetune', '--help']);"
        "sys.exit(' '.join({'torch', 'numpy', 'tokenizers', 'huggingface_hub'} & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "--lm-weight" in result.stdout


def test_the_flags_are_these():
    found = {name: {flag for param in command.params for flag in param.opts} for name, command in COMMANDS.items()}
    assert {name: {flag for flag in flags if flag[0] == "-"} for name, flags in found.items()} == {
        name: set(flags.split()) for name, flags in FLAGS.items()
    }


def test_the_python_names_are_these_with_the_commands_options_and_defaults(base):
    assert gpt.__all__ == ["LanguageModel", "TaskModel", "finetune", "load", "pretrain"]
    assert [name for name in dir(gpt.load(base)) if name[0] != "_"] == ["generate", "report"]
    assert [name for name in dir(gpt.TaskModel) if name[0] != "_"] == ["evaluate", "predict"]
    for name, function in [
        ("pretrain", gpt.pretrain),
        ("finetune", gpt.finetune),
        ("generate", gpt.LanguageModel.generate),
    ]:
        flags = {param.name: param.default for param in COMMANDS[name].params}
        for option in inspect.signature(function).parameters.values():
            if option.kind is option.KEYWORD_ONLY and option.default is not option.empty and option.name != "progress":
                assert flags[option.name] == (None if option.default == () else option.default)

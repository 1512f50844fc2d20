import json
import shutil
from pathlib import Path

import psutil
import pytest

pytest.importorskip("torch")
pytest.importorskip("tokenizers")

from w2v import W2VError, gpt
from w2v.gpt.model import folder
from w2v.support.locks import claimed

# Written when the format was new, and never to be written again: users have folders like these.
VERSION_1 = Path(__file__).parent / "version1"
ROWS = [{"text": "the cat purrs", "label": "pet"}, {"text": "the fox yelps", "label": "wild"}]


@pytest.fixture
def saved(tmp_path):
    return Path(shutil.copytree(VERSION_1 / "pretrained", tmp_path / "lm"))


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


def edit_record(path, change):
    record = json.loads((path / folder.RECORD).read_text())
    change(record)
    (path / folder.RECORD).write_text(json.dumps(record))


def test_version_1_models_still_work():
    assert gpt.load(VERSION_1 / "pretrained").generate("the hen", tokens=1, temperature=0) == "the hen clucks"
    assert [prediction.value for prediction in gpt.load(VERSION_1 / "finetuned").predict(ROWS)] == ["pet", "wild"]


def test_a_version_1_checkpoint_still_resumes(corpus, tmp_path):
    before = gpt.load(shutil.copytree(VERSION_1 / "unfinished", tmp_path / "lm.checkpoint")).report
    after = gpt.pretrain(corpus, tmp_path / "lm", resume=True, **before["settings"]).report
    assert (before["steps"], after["steps"]) == (10, 20)


def test_a_folder_holds_only_json_and_safetensors_with_one_mode(base):
    assert sorted(contents(base)) == ["model.safetensors", "tokenizer.json", "w2v-gpt.json"]
    assert len({path.stat().st_mode for path in base.iterdir()}) == 1


def test_unknown_keys_are_ignored_but_a_newer_version_is_refused(saved):
    edit_record(saved, lambda record: record["config"].update(colour="red"))
    assert isinstance(gpt.load(saved), gpt.LanguageModel)
    edit_record(saved, lambda record: record.update(version=2))
    with pytest.raises(W2VError, match="format version 2"):
        gpt.load(saved)


@pytest.mark.parametrize("name", [folder.RECORD, folder.WEIGHTS, folder.TOKENIZER])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-20])])
def test_a_damaged_folder_gets_one_message(saved, name, damage):
    damage(saved / name)
    with pytest.raises(W2VError, match="lm"):
        gpt.load(saved)


def test_nothing_but_a_model_of_the_same_kind_is_replaced(saved, tmp_path, monkeypatch):
    def refused(output, message):
        with pytest.raises(W2VError, match=message):
            gpt.finetune("not even read.tsv", output, task="classify", base=saved)

    refused(saved, "holds a pre-trained model")
    refused(saved / folder.RECORD, "is a file")
    refused(saved / folder.RECORD / "below", "Cannot write")
    (saved / "notes.txt").touch()
    refused(saved, "notes.txt")
    (saved / folder.RECORD).unlink()
    (saved / "notes.txt").unlink()
    refused(saved, "model.safetensors")
    monkeypatch.chdir(tmp_path)
    refused(".", "in use")


@pytest.mark.parametrize("failing", ["w2v.gpt.model.folder.save_file", "pathlib.Path.rename"])
def test_a_failed_save_leaves_the_old_model(saved, corpus, tmp_path, monkeypatch, failing):
    before, rename = contents(saved), Path.rename

    def fail(first, second):
        if isinstance(first, Path) and not (first.name == "lm" and first != saved):
            return rename(first, second)
        raise OSError("No space left on device")

    monkeypatch.setattr(failing, fail)
    with pytest.raises(W2VError, match="No space left"):
        gpt.pretrain(corpus, saved, steps=0, warm_start=False)
    assert contents(saved) == before
    assert list(tmp_path.iterdir()) == [saved]


def test_files_that_arrive_during_training_survive_the_save(saved):
    record, tokenizer = folder.read_record(saved), gpt.load(saved)._tokenizer
    (saved / "notes.txt").write_text("mine")
    folder.write(saved, record, tokenizer, {})
    assert (saved / "notes.txt").read_text() == "mine"


def test_a_loaded_model_does_not_hold_its_files(saved):
    model = gpt.load(saved)
    assert model.report and not any(str(saved) in region.path for region in psutil.Process().memory_maps())


def test_a_second_run_with_the_same_output_is_refused(corpus, saved, tmp_path):
    with claimed(tmp_path / "out"):
        with pytest.raises(W2VError, match="Another run"):
            gpt.pretrain(corpus, tmp_path / "out", steps=0)
        with pytest.raises(W2VError, match="Another run"):
            gpt.finetune(ROWS, tmp_path / "out", task="classify", base=saved)

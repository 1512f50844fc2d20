import shutil
import subprocess

import numpy as np
import pytest

import w2v

pytestmark = pytest.mark.skipif(not shutil.which("fasttext"), reason="needs fastText on the PATH")
ASKED = ["the tide and a gull", "bärn 東京 hay", "__label__sea opera  jury", "tidal"]


def fasttext(*arguments, input=""):
    return subprocess.run(
        ["fasttext", *map(str, arguments)], input=input.encode(), capture_output=True, check=True
    ).stdout


@pytest.mark.parametrize(
    ("training", "quantizing"),
    [
        ("-loss softmax -wordNgrams 3", None),
        ("-loss hs -minn 1 -maxn 4", None),
        ("-loss ns -neg 2", None),
        ("-loss ova -wordNgrams 2", "-dsub 4"),
        ("-loss hs -wordNgrams 2 -minn 2 -maxn 3", "-qnorm -qout -cutoff 300"),
    ],
)
@pytest.mark.filterwarnings("ignore::w2v.W2VWarning")
def test_its_labels_and_probabilities_are_fasttexts_own(topical, write, tmp_path, training, quantizing):
    many = 270 if "qout" in (quantizing or "") else 1  # it needs 256 rows to quantise
    rows = enumerate(zip(topical.texts * 3, topical.topics * 3, strict=True))
    source = write(
        "a.txt", "".join(f"__label__{topic}{n % many} {text}\n" for n, (text, topic) in rows if n % 7 or n > 200)
    )
    common = ["-input", source, "-output", tmp_path / "m", "-dim", 10, "-bucket", 500, "-thread", 1]
    fasttext("supervised", *common, "-epoch", 20, "-lr", 0.5, *training.split())
    if quantizing:
        fasttext("quantize", *common, *quantizing.split())
    path = tmp_path / ("m.ftz" if quantizing else "m.bin")
    ours = w2v.classify.load(path)
    lines = fasttext("predict-prob", path, "-", 3, input="\n".join(ASKED) + "\n").decode().splitlines()
    for line, found in zip(lines, ours.probabilities(ASKED), strict=True):
        labels, chances = line.replace("__label__", "").split()[::2], np.array(line.split()[1::2], float)
        np.testing.assert_allclose([found[ours.labels.index(label)] for label in labels], chances, atol=1e-4)
        assert found.max() == pytest.approx(chances[0], abs=1e-4)
    assert next(ours.predictions(["the of violin"], explain=True))["words"][0] == "violin"
    for size in (100, path.stat().st_size - 9):
        with pytest.raises(w2v.W2VError, match="cut short"):
            w2v.classify.load(write("cut", path.read_bytes()[:size]))


def trained(write, topical, *flags, prefix="__label__", labels="{0}{1}"):
    rows = zip(topical.texts, topical.topics, strict=True)
    source = write("a.txt", "".join(f"{labels.format(prefix, topic)} {text}\n" for text, topic in rows))
    common = ["-input", source, "-output", source.with_name("m"), "-dim", 10, "-bucket", 500, "-thread", 1]
    fasttext("supervised", *common, "-epoch", 20, "-lr", 0.5, "-label", prefix, *flags)
    return source.with_name("m.bin")


def test_of_equal_labels_the_last_wins(topical, write):
    path = trained(write, topical, "-loss", "ova", labels="{0}{1} {0}{1}2 {0}{1}3")
    ours, texts = w2v.classify.load(path), topical.texts[::5]
    found = np.sort(ours.probabilities(texts))
    assert (found[:, -1] == found[:, -2]).mean() > 0.5
    theirs = fasttext("predict", path, "-", input="\n".join(texts) + "\n").decode().replace("__label__", "").split()
    assert ours.predict(texts) == [one["labels"][0]["label"] for one in ours.predictions(texts, top=2)] == theirs
    assert ours.evaluate(texts=texts, label=theirs)["accuracy"] == 1


def test_a_text_with_no_known_word_gets_the_scores_of_the_lines_end(topical, write):
    path = trained(write, topical)
    with pytest.warns(w2v.W2VWarning, match="2 of 2 texts.*</s>"):
        found = list(w2v.classify.load(path).predictions(["zzz", None]))
    label, chance = fasttext("predict-prob", path, "-", input="\n").decode().removeprefix("__label__").split()
    expected = {"label": label, "probability": pytest.approx(float(chance), abs=1e-4)}
    assert [one["labels"] for one in found] == [[expected]] * 2


def test_labels_with_another_prefix_are_labels(topical, write):
    path = trained(write, topical, "-wordNgrams", 2, "-minn", 2, "-maxn", 3, prefix="#", labels="{0}{1} __label__w")
    asked = write("b.txt", "#sea the tide\n#farm a #law goat\n#law __label__w opera\n#music __label__x flute\n")
    ours = w2v.classify.load(path)
    lines = fasttext("predict-prob", path, asked).decode().splitlines()
    for (label, chance), found in zip(map(str.split, lines), ours.predict_file(asked), strict=True):
        assert found["labels"] == [{"label": label, "probability": pytest.approx(float(chance), abs=1e-4)}]
    _, rows, _, precision, *_ = fasttext("test", path, asked).split()
    scores = ours.evaluate(asked)
    assert (scores["rows"], scores["accuracy"]) == (int(rows), float(precision)) == (4, 0.75)


def test_the_scores_of_several_labels_are_fasttexts_own(topical, write):
    path = trained(write, topical, "-loss", "ova", labels="{0}{1} {0}{1}2")
    rows = [("sea", 0), ("law __label__law2 __label__sea", 200), ("sea", 100), ("music __label__music2", 150)]
    asked = write("b.txt", "".join(f"__label__{labels} {topical.texts[at]}\n" for labels, at in rows))
    precision, recall = map(float, fasttext("test", path, asked, -1, 0.5).split()[3::2])
    f1 = 2 * precision * recall / (precision + recall)
    assert w2v.classify.load(path).evaluate(asked)["micro_f1"] == pytest.approx(f1, abs=1e-3)


def test_starting_from_its_classifier_may_not_lose_labels(topical, write):
    with pytest.raises(w2v.W2VError, match="lack 2 of the 4 labels"):
        w2v.classify.train(texts=topical.texts[:120], label=topical.topics[:120], start_from=trained(write, topical))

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

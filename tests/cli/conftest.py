import numpy as np
import pytest

from w2v.formats.native import write_model
from w2v.model.model import Model
from w2v.text.tokenizer import Tokenizer

ROYAL = {"man": [1, 0, 0], "woman": [0, 1, 0], "king": [1, 0, 1], "queen": [0, 1, 1], "new_york": [-1, -1, 0.5]}
ODD = ["-5", "-lrb-", "-ness", "-man", "[bold]x[/bold]", "\x1b[31mred", "=1+1", '"quoted"', "東京"]


@pytest.fixture
def royal(tmp_path):
    """model.w2v: man, woman, king, queen, new_york, and far from those, words that are awkward to type or print."""
    words = [*ROYAL, *ODD]
    matrix = np.array([*ROYAL.values(), *([-1, -1, -1 - at] for at in range(len(ODD)))], np.float32)
    record = Model(
        words,
        matrix,
        counts=np.arange(len(words), 0, -1) * 100,
        losses=np.array([2.0, 1.5]),
        phrases=[("new", "york")],
        settings={"window": 5, "sample": 1e-4},
        tokenizer=Tokenizer().saved(),
    )
    write_model(tmp_path / "model.w2v", record)
    return tmp_path / "model.w2v"

import itertools
import random
import textwrap

import pytest

pytest.importorskip("torch")
pytest.importorskip("tokenizers")

import torch

from w2v.gpt.model import bpe
from w2v.gpt.pretraining import data


def windows_of(content, **options):
    with data.SpooledText([content]) as text:
        tokenizer = bpe.learn(text.sample(), 300)
        return data.Windows(text, tokenizer, 24, **options), tokenizer


@pytest.mark.parametrize(
    ("width", "disguise"),
    [
        (10, lambda lines: "".join(f" {line.upper()}" for line in reversed(lines))),
        (70, lambda lines: textwrap.fill("".join(lines).replace("\n", ""), 33)),
        (70, lambda lines: " ".join(lines).replace("\n", "").replace("é", "e\u0301")),
    ],
)
def test_a_copy_is_found_in_other_case_or_spacing(noise, monkeypatch, width, disguise):
    monkeypatch.setattr(data, "SEARCH_TOKENS", 1000)
    lines = noise(4000 // width, width, "abcdéжя")
    assert windows_of("".join(lines))[0].copied == 0
    assert windows_of("".join(lines) + disguise(lines), set_aside=False)[0].scored.mean() < 0.1


def test_no_scored_line_is_in_a_training_window(
    noise,
):
    lines = noise(300, 8, "abcdefghжя") * 2 + ["see you\n"] * 300
    random.Random(3).shuffle(lines)
    windows, tokenizer = windows_of("".join(lines))

    def whole_lines(rows):
        return {line for row in rows for line in tokenizer.decode(row.tolist()).split("\n")} & {*map(str.strip, lines)}

    held = windows.rows(windows.held_out)[:, 1:]
    scored = whole_lines(row[mask] for row, mask in zip(held, torch.from_numpy(windows.scored), strict=True))
    assert len(scored) > 5
    assert not scored & whole_lines(windows.rows(windows.training))


def test_windows_cover_the_text_and_held_out_ones_are_never_trained_on(corpus, monkeypatch):
    monkeypatch.setattr(data, "CHUNK_CHARACTERS", 50)
    with data.SpooledText(corpus.read_text().splitlines(keepends=True)) as text:
        tokenizer = bpe.learn(text.sample(), 300)
        cut = data.Windows(text, tokenizer, 24)
    [ids] = bpe.encode(tokenizer, [corpus.read_text()])
    expected = [ids[start : start + 25] for start in range(0, len(ids) - 24, 24)]
    epoch = torch.cat(list(itertools.islice(cut.batches(8, seed=1, first=0), cut.steps_per_epoch(8))))
    assert sorted(epoch.tolist() + cut.rows(cut.held_out).tolist()) == sorted(expected)

import pytest

pytest.importorskip("torch")

import torch
from torch.testing import assert_close

from w2v.gpt.model.decoder import Decoder, PackedBatch, micro_batches
from w2v.gpt.settings import SIZES

both_kinds = pytest.mark.parametrize("norm_first", [False, True], ids=["gpt1", "gpt2"])


def states(decoder, *sequences):
    batch = PackedBatch.pack(sequences)
    h = decoder(batch)
    return [h[row[: len(sequence)]] for row, sequence in zip(batch.grid, sequences, strict=True)]


@both_kinds
def test_no_position_sees_a_later_one(random_decoder, norm_first):
    decoder = random_decoder(norm_first)
    [one], [other] = states(decoder, [1, 2, 3, 4, 5]), states(decoder, [1, 2, 3, 9, 5])
    assert_close(one[:3], other[:3])
    assert not torch.allclose(one[4], other[4], atol=1e-4)


@both_kinds
def test_padding_and_shared_beginnings_change_nothing(random_decoder, norm_first):
    decoder = random_decoder(norm_first)
    sequences = [[7], [1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 9], [1, 2], [2, 2, 3], [1, 2, 9]]
    for sequence, together in zip(sequences, states(decoder, *sequences), strict=True):
        assert_close(together, decoder(PackedBatch.of_rows(torch.tensor([sequence]))))


def test_a_shared_beginning_is_listed_once():
    batch = PackedBatch.pack([[5, 6, 7], [5, 6, 8, 7], [6]])
    assert batch.tokens.tolist() == [5, 6, 7, 8, 7, 6]
    assert batch.positions.tolist() == [0, 1, 2, 2, 3, 0]
    assert batch.ends().tolist() == [2, 4, 5]
    assert [part.tolist() for part in batch.transitions()] == [[0, 1, 1, 3], [6, 7, 8, 7], [2, 1, 1, 1]]


@both_kinds
def test_asking_for_some_states_gives_the_same_ones(random_decoder, norm_first):
    decoder, batch = random_decoder(norm_first), PackedBatch.pack([[1, 2, 3], [4, 5]])
    assert_close(decoder(batch, batch.ends()), decoder(batch)[batch.ends()])


@both_kinds
def test_token_by_token_equals_all_at_once(random_decoder, norm_first):
    decoder, ids, caches = random_decoder(norm_first), torch.tensor([[1, 2, 3, 4, 5]]), [[], []]
    parts = [decoder(PackedBatch.of_rows(ids[:, a:b], start=a), None, caches) for a, b in [(0, 3), (3, 4), (4, 5)]]
    assert_close(torch.cat(parts), decoder(PackedBatch.of_rows(ids)))


def test_the_papers_size_has_the_papers_weights():
    with torch.device("meta"):
        decoder = Decoder(SIZES["gpt1"].config)
    assert sum(weights.numel() for weights in decoder.parameters()) == 116_534_784


def test_micro_batches_hold_every_index_once_within_the_limit():
    assert list(micro_batches([5, 1, 30, 2, 5, 4], limit=12)) == [[1, 3, 5], [0, 4], [2]]

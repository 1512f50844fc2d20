import pytest

pytest.importorskip("torch")
pytest.importorskip("tokenizers")

import torch
from torch.nn import functional as F
from torch.testing import assert_close

from w2v.gpt.finetuning.head import TaskNetwork
from w2v.gpt.finetuning.transformations import Transformation
from w2v.gpt.model import decoder as decoder_module
from w2v.gpt.model.packing import Batch


@pytest.fixture
def network(random_decoder):
    def make(task, outputs=1):
        made = TaskNetwork(random_decoder(), task, outputs)
        torch.nn.init.normal_(made.w_y.weight)
        return made.eval()

    return make


def inputs(task, *examples):
    return [Transformation(task, 47, 16).sequences(texts) for texts in examples]


def alone(network, sequence):
    return network.decoder(Batch.of_rows(torch.tensor([sequence])))


def test_similarity_adds_the_two_states_and_is_symmetric(network):
    model, examples = network("similarity"), inputs("similarity", [[1, 2, 3], [4]], [[4], [1, 2, 3]], [[4], [5]])
    forward, backward, other = model(examples)
    assert_close(forward, backward)
    assert_close(forward, model.w_y(sum(alone(model, sequence)[-1] for sequence in examples[0])))
    assert not torch.allclose(forward, other)


def test_permuting_the_choices_permutes_the_scores(network):
    model, answers, order = network("choice"), [[3], [4, 5], [3, 6, 7]], [2, 0, 1]
    [scores] = model(inputs("choice", [[1], [2], *answers]))
    [permuted] = model(inputs("choice", [[1], [2], *(answers[k] for k in order)]))
    assert_close(permuted, scores[order])
    assert len(scores.unique()) == 3


def test_an_answer_that_is_not_there_gets_no_probability(network):
    logits = network("choice")(inputs("choice", [[], [1], [2], [3], [4]], [[], [1], [2], [3]]))
    assert logits.softmax(dim=1)[1, 2] == 0


CASES = [
    ("classify", 3, [[[1, 2, 3]], [[1, 4]]], [2.0, 0.0]),
    ("entail", 3, [[[1, 2], [3]], [[4], [5, 6, 7]]], [1.0, 0.0]),
    ("similarity", 1, [[[1, 2], [3]], [[4], [4]]], [0.25, 1.0]),
    ("choice", 1, [[[1], [2], [3], [4, 5]], [[], [2], [6], [7], [8]]], [1.0, 2.0]),
]


@pytest.mark.parametrize("weight", [0.0, 0.5, 2.0])
@pytest.mark.parametrize(("task", "outputs", "texts", "targets"), CASES)
def test_l3_is_l2_plus_lambda_l1_whole_or_in_pieces(network, task, outputs, texts, targets, weight):
    model, batch, targets = network(task, outputs), inputs(task, *texts), torch.tensor(targets)
    if task == "similarity":
        l2 = F.binary_cross_entropy(model(batch)[:, 0].sigmoid(), targets)
    else:
        l2 = F.cross_entropy(model(batch), targets.long())
    sequences = [sequence for example in batch for sequence in example]
    l1 = F.cross_entropy(
        torch.cat([alone(model, sequence)[:-1] for sequence in sequences]) @ model.decoder.w_e.T,
        torch.tensor([token for sequence in sequences for token in sequence[1:]]),
    )
    whole = model.loss(batch, targets, weight, batch)
    assert_close(whole, l2 + weight * l1)
    assert_close(sum(model.loss([batch[i]], targets[[i]], weight, batch) for i in range(2)), whole)
    weights = list(model.parameters())
    assert_close(torch.autograd.grad(whole, weights), torch.autograd.grad(l2 + weight * l1, weights))


def test_new_tokens_start_at_the_mean_and_leave_the_old_ones_alone(random_decoder):
    decoder = random_decoder()
    before = decoder.w_e.detach().clone()
    decoder.add_tokens(3)
    assert decoder.config.vocab_size == 53
    assert torch.equal(decoder.w_e[:50], before)
    assert 0 < (decoder.w_e[50:] - before.mean(dim=0)).abs().max() < decoder_module.INIT_STD / 4

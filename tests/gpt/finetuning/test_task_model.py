import pytest

pytest.importorskip("torch")
pytest.importorskip("tokenizers")

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F
from torch.testing import assert_close

from w2v.gpt.finetuning.task_model import TaskNetwork, Transformation
from w2v.gpt.model import bpe
from w2v.gpt.model import decoder as decoder_module
from w2v.gpt.model.decoder import PackedBatch
from w2v.gpt.settings import MIN_LENGTH

S, D, E = 900, 901, 902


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
    return network.decoder(PackedBatch.of_rows(torch.tensor([sequence])))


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


@pytest.mark.parametrize(
    ("task", "texts", "sequences"),
    [
        ("classify", [[1, 2]], [[S, 1, 2, E]]),
        ("entail", [[1, 2], [3]], [[S, 1, 2, D, 3, E]]),
        ("similarity", [[1, 2], [3]], [[S, 1, 2, D, 3, E], [S, 3, D, 1, 2, E]]),
        ("choice", [[1], [2], [3], [4, 5]], [[S, 1, 2, D, 3, E], [S, 1, 2, D, 4, 5, E]]),
        ("choice", [[], [2], [3], [4]], [[S, 2, D, 3, E], [S, 2, D, 4, E]]),
    ],
)
def test_each_transformation_gives_the_papers_sequences(task, texts, sequences):
    assert Transformation(task, S, 99).sequences(texts) == sequences


def test_the_longest_text_is_cut_first():
    truncate = Transformation("entail", S, 9).truncate
    assert truncate([[1] * 20, [2, 3]]) == [[1] * 4, [2, 3]]
    assert truncate([[1] * 20, [2] * 9]) == [[1] * 3, [2] * 3]
    assert truncate([[1] * 4, [2] * 2]) == [[1] * 4, [2] * 2]


@given(
    st.sampled_from([("classify", 1), ("entail", 2), ("similarity", 2), ("choice", 5)]),
    st.lists(st.integers(1, 30), min_size=5, max_size=5),
    st.integers(MIN_LENGTH, 40),
)
def test_special_tokens_and_some_of_every_text_survive_cutting(kind, lengths, limit):
    task, count = kind
    transformation = Transformation(task, S, limit)
    fitted = transformation.truncate([[number] * length for number, length in enumerate(lengths[:count])])
    assert all(fitted)
    for sequence in transformation.sequences(fitted):
        assert len(sequence) <= limit
        assert (sequence[0], sequence.count(D), sequence[-1]) == (S, task != "classify", E)


def test_text_cannot_spell_a_special_token_and_cut_rows_are_listed():
    sequences, cut = Transformation("classify", S, 20).encode(bpe.learn([], 256), [["$ <e> ⟨e⟩"], ["long " * 9]])
    assert max(sequences[0][0][1:-1]) < 256
    assert cut == [1]


def test_any_script_survives_the_tokenizer():
    tokenizer, text = bpe.learn(["plain english, plain words"], 300), "Plain 羅生門\tnaïve 🙂\n"
    assert tokenizer.decode(bpe.encode(tokenizer, [text])[0]) == text

import pytest

pytest.importorskip("tokenizers")

from hypothesis import given
from hypothesis import strategies as st

from w2v.gpt.finetuning.transformations import Transformation
from w2v.gpt.model import bpe
from w2v.gpt.settings import MIN_LENGTH

S, D, E = 900, 901, 902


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
    fit = Transformation("entail", S, 9).fit
    assert fit([[1] * 20, [2, 3]]) == [[1] * 4, [2, 3]]
    assert fit([[1] * 20, [2] * 9]) == [[1] * 3, [2] * 3]
    assert fit([[1] * 4, [2] * 2]) == [[1] * 4, [2] * 2]


@given(
    st.sampled_from([("classify", 1), ("entail", 2), ("similarity", 2), ("choice", 5)]),
    st.lists(st.integers(1, 30), min_size=5, max_size=5),
    st.integers(MIN_LENGTH, 40),
)
def test_special_tokens_and_some_of_every_text_survive_cutting(kind, lengths, limit):
    task, count = kind
    transformation = Transformation(task, S, limit)
    fitted = transformation.fit([[number] * length for number, length in enumerate(lengths[:count])])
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

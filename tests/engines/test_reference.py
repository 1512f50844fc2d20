import pytest


@pytest.mark.parametrize("frozen", [False, True])
def test_an_ordered_context_with_rates_and_decay_equals_the_layers(assert_ordered_as_the_layers, frozen):
    assert_ordered_as_the_layers("reference", dim=12, window=5, frozen=frozen)

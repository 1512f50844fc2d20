import pytest

torch = pytest.importorskip("torch")

from w2v.gpt.model.optimizer import MAX_NORM, Optimizer  # noqa: E402


def test_a_long_gradient_is_clipped():
    layer = torch.nn.Linear(4, 1, bias=False)
    optimizer = Optimizer(layer, torch.device("cpu"))
    optimizer.backward(1000 * layer.weight.sum())
    optimizer.step(0.1)
    assert optimizer.state()["0.exp_avg"].norm().item() == pytest.approx(
        0.1 * MAX_NORM
    )  # a tenth of the first gradient

import pytest

pytest.importorskip("torch")

import torch

from w2v import W2VError
from w2v.gpt.model import devices
from w2v.gpt.model.devices import MAX_NORM, Optimizer

CPU = torch.device("cpu")


def test_running_out_of_memory_is_one_message_on_any_device():
    with pytest.raises(W2VError, match="GPU ran out"), devices.mixed_precision(CPU):
        raise RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")
    with pytest.raises(W2VError, match="Memory ran out"), devices.seeded_run(CPU, seed=1, threads=1):
        torch.empty(1 << 60, dtype=torch.uint8)
    with pytest.raises(RuntimeError, match="other"), devices.mixed_precision(CPU):
        raise RuntimeError("other")


def test_cudnn_attention_is_off_in_16_bits(monkeypatch):
    monkeypatch.setattr(devices, "half_type", lambda device: torch.bfloat16)
    with devices.mixed_precision(CPU):
        assert not torch.backends.cuda.cudnn_sdp_enabled() and torch.backends.cuda.flash_sdp_enabled()


@pytest.mark.parametrize(("width", "native", "mixed"), [(768, True, True), (768, False, False), (128, True, False)])
def test_a_cpu_tunes_in_bfloat16_only_where_that_is_faster(monkeypatch, width, native, mixed):
    monkeypatch.setattr(devices, "cpu_has_bfloat16", lambda: native)
    with devices.mixed_precision(CPU, tuning_width=width):
        assert torch.is_autocast_enabled("cpu") == mixed


def test_a_long_gradient_is_clipped():
    layer = torch.nn.Linear(4, 1, bias=False)
    optimizer = Optimizer(layer, torch.device("cpu"))
    optimizer.backward(1000 * layer.weight.sum())
    optimizer.step(0.1)
    first_moment = optimizer.state()["0.exp_avg"]  # a tenth of the first gradient
    assert first_moment.norm().item() == pytest.approx(0.1 * MAX_NORM)

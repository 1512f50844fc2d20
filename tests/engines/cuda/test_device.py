"""What is said about a card or a driver that cannot run the kernel. CuPy is a stand-in."""

import sys
from types import SimpleNamespace

import pytest

import w2v


class CorpusWasRead(Exception):
    pass


def train(monkeypatch, *, card="90", driver=13000, built_for=13000, cards=1, has_compiler=True):
    def count():
        if driver // 1000 < built_for // 1000:
            raise RuntimeError("cudaErrorInsufficientDriver")
        return cards

    def compiler():
        if not has_compiler:
            raise RuntimeError("No such file: libnvrtc.so")
        return built_for // 1000, 0

    def corpus():
        yield ["a", "b"]  # the first is looked at, to tell what kind of source this is
        raise CorpusWasRead

    cuda = SimpleNamespace(
        Device=lambda: SimpleNamespace(compute_capability=card),
        runtime=SimpleNamespace(getDeviceCount=count, driverGetVersion=lambda: driver),
        driver=SimpleNamespace(get_build_version=lambda: built_for),
        nvrtc=SimpleNamespace(getVersion=compiler),
    )
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=cuda))
    w2v.train(corpus(), engine="cuda")


@pytest.mark.parametrize(
    ("machine", "said"),
    [
        ({"card": "70"}, r"capability 7\.0, and CUDA 13 needs 7\.5.*uninstall cupy-cuda13x.*\[cuda12\]"),
        ({"driver": 12080}, r"driver is for CUDA 12.*uninstall cupy-cuda13x.*\[cuda12\]"),
        ({"card": "52"}, r"capability 5\.2, and w2v needs 6\.0(?!.*cuda12)"),
        ({"card": "52", "built_for": 12090}, r"capability 5\.2, and w2v needs 6\.0"),
        ({"driver": 11080, "built_for": 12090}, "driver is for CUDA 11.*Update the driver"),
        ({"driver": 0}, "no driver is installed"),
        ({"cards": 0}, "none is visible"),
        ({"has_compiler": False, "built_for": 12090}, r"NVRTC.*\[cuda12\]"),
    ],
)
def test_a_machine_that_cannot_train_is_told_the_fix_before_the_corpus_is_read(monkeypatch, machine, said):
    with pytest.raises(w2v.W2VError, match=said):
        train(monkeypatch, **machine)


@pytest.mark.parametrize(
    "machine", [{"card": "75", "built_for": 13050}, {"card": "120"}, {"card": "60", "built_for": 12090}]
)
def test_a_machine_that_can_train_goes_on_to_the_corpus(monkeypatch, machine):
    with pytest.raises(CorpusWasRead):
        train(monkeypatch, **machine)


def test_a_missing_extra_names_the_one_for_each_card_and_driver(sample, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(w2v.W2VError, match=r"pip install .\.\[cuda13\].*cuda12.*card below.*7\.5.*driver older"):
        w2v.train(sample, engine="cuda")

import pytest

from w2v.docs import contrast


@pytest.fixture(autouse=True, scope="module")
def few_steps():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(contrast, "STEPS", 20)
        yield

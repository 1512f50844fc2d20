"""Hooks into a training run."""

from typing import Any


class CallbackAny2Vec:
    """Subclass this, and pass instances as `callbacks`. No thread trains while one of its methods runs."""

    def on_train_begin(self, model: Any) -> None:
        """Before the first epoch."""

    def on_epoch_begin(self, model: Any) -> None:
        """Before each epoch. Changes to the model's vectors and rates count from here on."""

    def on_epoch_end(self, model: Any) -> None:
        """After each epoch. The model can be asked and saved."""

    def on_train_end(self, model: Any) -> None:
        """After the last epoch."""

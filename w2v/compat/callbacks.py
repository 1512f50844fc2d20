"""This module has the hooks into a training run."""

from typing import Any


class CallbackAny2Vec:
    """Subclass this, and pass instances as `callbacks`. No thread trains while one of its methods runs."""

    def on_train_begin(self, model: Any) -> None:
        """This is called before the first epoch."""

    def on_epoch_begin(self, model: Any) -> None:
        """This is called before each epoch. Changes to the model's vectors and rates count from here on."""

    def on_epoch_end(self, model: Any) -> None:
        """This is called after each epoch. The model can be asked and saved."""

    def on_train_end(self, model: Any) -> None:
        """This is called after the last epoch."""

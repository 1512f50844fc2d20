"""Between a Word2Vec and a record: as `saving.py` does for its vectors, with its attributes and output weights."""

from dataclasses import replace

import numpy as np

from w2v.compat.model import Model, padded
from w2v.compat.saving import fill, record_of
from w2v.errors import warn
from w2v.formats.gensim_terms import NAMES, settings_of
from w2v.formats.record import Record
from w2v.huffman import Tree


def model_record(model: Model, *, copy: bool) -> Record:
    model._grow()
    record, tree = record_of(model.wv, copy=copy), model._tree if model.hs else None
    public = {
        name: own.item() if isinstance(own, np.generic) else own for name, own in vars(model).items() if name[0] != "_"
    }
    attributes = {name: own for name, own in public.items() if isinstance(own, int | float | str | None)}
    if lost := sorted(
        public.keys()
        - attributes.keys()
        - {"wv", "syn1", "syn1neg"}
        - ({"raw_vocab"} if not model.raw_vocab else set())
    ):
        warn(f"The model's {', '.join(lost)} will not be kept: of your own attributes, only numbers and strings are.")
    kind = next(own.__name__ for own in type(model).__mro__ if own.__module__.startswith("w2v.compat"))
    return replace(
        record,
        counts=model.wv.expandos["count"].astype(np.int64),
        w_out=model.syn1neg.astype(np.float32, copy=copy) if model.negative else None,
        w_tree=model.syn1[: len(tree.inner)].astype(np.float32, copy=copy) if tree else None,
        tree=tree,
        settings=settings_of(attributes, record.dim),
        extras=record.extras | {"class": kind, "attributes": attributes},
    )


def fill_model(model: Model, record: Record, *, mapped: bool) -> None:
    """Into a model that has the default settings, and no words."""
    own = {theirs: record.settings[ours] for ours, theirs in NAMES.items() if ours in record.settings}
    own |= {"sg": int(record.settings.get("algorithm") == "skipgram"), "hs": int(record.tree is not None)}
    own |= {"corpus_total_words": None, "train_count": 1} | (
        {"negative": 0} if record.w_out is None and record.tree else {}
    )
    own |= dict(record.extras.get("attributes", {})) | {"vector_size": record.dim, "layer1_size": record.dim}
    taken = {"wv", "syn1", "syn1neg", "raw_vocab", *dir(type(model))}
    vars(model).update({name: value for name, value in own.items() if name not in taken and name[:1] != "_"})
    fill(model.wv, record, record.vectors if record.w_in is None else record.w_in, mapped=mapped)
    if record.w_out is not None:
        model.syn1neg = record.w_out if mapped else np.array(record.w_out)
    if record.tree and record.w_tree is not None:
        record.tree.check()
        model._tree = Tree(*map(np.array, record.tree))
        model.syn1 = padded(record.w_tree, max(len(record.w_tree), len(record.words)), record.dim)
        model._spell_paths(record.tree)

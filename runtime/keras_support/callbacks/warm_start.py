"""Starting a new model's weights from another model's checkpoint."""

import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from .._core import step, variables
from .._core.checkpoint_files import assign_stored, open_checkpoint, read_stored
from .._core.stored_shards import check_shards
from .._core.weights import weight_name


def _words(path: str) -> list[bytes]:
    with tf.io.gfile.GFile(path, "rb") as file:
        return list(file.read().splitlines())


@dataclasses.dataclass
class VocabularyChange:
    """Moves a matrix's rows, or its columns, to where their words are in a new vocabulary file.

    New words and the buckets for unknown ones start from `backup_initializer`, or at zero.
    """

    new_vocab: str
    new_vocab_size: int
    num_oov_buckets: int
    old_vocab: str
    old_vocab_size: int = -1
    backup_initializer: Any = None
    axis: int = 0

    def apply(self, stored: Any) -> Any:
        old = _words(self.old_vocab)
        old = old if self.axis or self.old_vocab_size < 0 else old[: self.old_vocab_size]
        places = {word: index for index, word in enumerate(old)}
        rows = [places.get(word, -1) for word in _words(self.new_vocab)[: self.new_vocab_size]]
        chosen = np.array(rows + [-1] * self.num_oov_buckets)
        moved = np.moveaxis(stored, self.axis, 0)[chosen]
        new = moved[chosen < 0]
        fresh = self.backup_initializer and self.backup_initializer(new.shape, new.dtype.name)
        moved[chosen < 0] = 0 if fresh is None else fresh
        return np.moveaxis(moved, 0, self.axis)


@dataclasses.dataclass
class WarmStart:
    """Which weights start from `path` when the model directory has no checkpoint yet.

    One pattern chooses among the trainable weights, and a list of them among all variables.
    """

    path: str
    patterns: str | Sequence[str] | None = ".*"
    old_names: Mapping[str, str] | None = None
    vocabularies: Mapping[str, VocabularyChange] | None = None

    @functools.cached_property
    def reader(self) -> Any:
        return open_checkpoint(self.path)

    def key_for(self, name: str, trainable: bool) -> str | None:
        """The variable's name in the checkpoint, if it starts from there."""
        if isinstance(self.patterns, str):
            chosen = trainable and re.match(self.patterns, f"{name}:0") is not None
        else:
            chosen = any(re.match(pattern, f"{name}:0") for pattern in self.patterns or [])
        # With no pattern, just the variables that have a vocabulary start warm.
        chosen |= self.patterns is None and name in (self.vocabularies or {})
        return (self.old_names or {}).get(name, name) if chosen else None

    def value_for(self, name: str, trainable: bool) -> Any:
        if (key := self.key_for(name, trainable)) is None:
            return None
        stored, change = (
            read_stored(self.reader, key, self.path),
            (self.vocabularies or {}).get(name),
        )
        return stored if change is None else change.apply(stored)


def init_from_checkpoint(path: str, assignment_map: Mapping[str, Any]) -> None:
    """Start weights from `path`, unless they were restored or trained.

    The map goes from a name there to a variable or name here, or from "scope/" to "scope/".
    """
    this = step.current()
    store = this.model.store
    keys: dict[str, str] = {}
    for there, here in assignment_map.items():
        name = here if isinstance(here, str) else weight_name(tf.nest.flatten(here)[0])
        if name in store.saved:
            keys[name] = there
            continue
        if not there.endswith("/"):
            raise ValueError(f"The model has no variable {name} to start from {there} in {path}.")
        old, new = there.lstrip("/"), name.rpartition("/")[0]
        for known in [*store.declared, *this.variables]:
            if known in store.saved and (not new or known.startswith(f"{new}/")):
                keys[known] = old + known[len(new) :].lstrip("/")
        # TF1 saw only the variables of scopes here, and the step only if it was named.
        keys = {name: key for name, key in keys.items() if name not in this.unshared}

    def load() -> None:
        reader = open_checkpoint(path)
        for name in pending:
            store.saved[name].started_from = path, keys[name]  # For the lookups that follow.
            check_shards(store.saved[name], path, keys[name])
            assign_stored(store.saved[name], read_stored(reader, keys[name], path))

    pending = [name for name in keys if name in store.untouched]
    if pending:
        variables.outside_step(load)

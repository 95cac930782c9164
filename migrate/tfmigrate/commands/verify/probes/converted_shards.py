"""Has a worker decode its own rows of the compared batches, as it would in training.

The program's input is read only once, since a generator may not give the same twice.
"""

from __future__ import annotations

from typing import Any, Iterator

import numpy as np

from .converted_inputs import as_table
from .converted_steps import Follower
from .patching import tf
from .recording import TRAIN


class TrainingInput:
    """Yields whole batches. `shards` has this worker's rows beside each, or is `dataset`."""

    def __init__(self, follower: Follower, dataset: Any, shards: Any, strategy: Any) -> None:
        self._follower, self._dataset, self.element_spec = follower, dataset, dataset.element_spec
        self._strategy, self._pairs = strategy, None if shards is dataset else shards
        self._latest: tuple[Any, Any] = (None, None)
        self.share_spec = None if self._pairs is None else self._pairs.element_spec[0]

    def __iter__(self) -> Iterator[Any]:
        if self._pairs is None:
            yield from self._dataset
            return
        for share, whole in self._pairs:
            self._latest = share, whole
            yield whole

    def fed(self, replayed: Any) -> Any:
        """What the step gets, in order to run on the batch `replayed`."""
        share, whole = self._latest
        if self._pairs is None or replayed is None:
            return replayed
        wrong = _unequal(share.rows, self._rows(whole, int(share.total)), widths=False)
        self._follower.writer.log(
            "decoded", step=self._follower.keys.steps_trained + 1, wrong=wrong
        )
        if wrong or _unequal(whole, replayed, widths=True):
            total = next(x.shape[0] for x in tf.nest.flatten(replayed) if x is not None)
            return type(share)(self._rows(replayed, total), tf.constant(total))
        return share

    def _rows(self, batch: Any, total: int) -> Any:
        """A worker that is left without rows gets the first."""
        per_replica = -(-total // self._strategy.num_replicas_in_sync)
        most = per_replica * len(self._strategy.extended.worker_devices)
        start = self._follower.job.worker * most
        start, size = (start, min(most, total - start)) if start < total else (0, 1)

        def cut(x: Any) -> Any:
            if not isinstance(x, tf.SparseTensor):
                return None if x is None else x[start : start + size]
            rest = x.dense_shape.numpy()[1:].tolist()
            return tf.sparse.slice(x, [start] + [0] * len(rest), [size, *rest])

        return tf.nest.map_structure(cut, batch)


def _unequal(first: Any, second: Any, widths: bool) -> list[str]:
    """A share's sparse tensors get their `widths` in the step."""
    tables = [as_table(x, TRAIN) for x in (first, second)]
    names = [name for name in tables[0] if widths or not name.endswith(":dense_shape")]
    return [x for x in names if not _alike(*(table[x] for table in tables))]


def _alike(first: Any, second: Any) -> bool:
    if first.shape != second.shape or first.dtype.kind != "f":
        return bool(np.array_equal(first, second))
    # A kernel's last digit may depend on an element's place in its vector.
    return bool(np.allclose(first, second, 8 * np.finfo(first.dtype).eps, 0, equal_nan=True))

"""Runs the ways in which workers share out decoding and evaluation, on the compared batches.

The program's input is read only once, since a generator may not give the same twice.
"""

from __future__ import annotations

import dataclasses
import itertools
import sys
import types
from typing import Any, Iterator

import numpy as np

from .converted_inputs import as_table, dataset_of
from .converted_steps import Follower
from .patching import Function, package_of, wrap
from .recording import TRAIN


def _support(module: Any, name: str) -> Any:
    return sys.modules[f"{package_of(module)}.{name}"]


class TrainingInput:
    """Yields whole batches. Beside each it decodes this worker's rows, as training would."""

    def __init__(self, follower: Follower, training: Any, dataset: Any, strategy: Any) -> None:
        """`training` is that module of keras_support."""
        cluster = _support(training, "_core.cluster")
        self._follower, self._dataset, self.element_spec = follower, dataset, dataset.element_spec
        self._index, self._workers = cluster.worker_index(strategy), cluster.worker_count(strategy)
        self._replicas = strategy.num_replicas_in_sync
        self._pairs = _pairs(training, dataset, strategy) if self._workers > 1 else None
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
            tf = sys.modules["tensorflow"]
            total = next(x.shape[0] for x in tf.nest.flatten(replayed) if x is not None)
            return type(share)(self._rows(replayed, total), tf.constant(total))
        return share

    def _rows(self, batch: Any, total: int) -> Any:
        """A worker that is left without rows gets the first."""
        tf = sys.modules["tensorflow"]
        most = -(-total // self._replicas) * (self._replicas // self._workers)
        start = self._index * most
        start, size = (start, min(most, total - start)) if start < total else (0, 1)

        def cut(x: Any) -> Any:
            if not isinstance(x, tf.SparseTensor):
                return None if x is None else x[start : start + size]
            rest = x.dense_shape.numpy()[1:].tolist()
            return tf.sparse.slice(x, [start] + [0] * len(rest), [size, *rest])

        return tf.nest.map_structure(cut, batch)


def _pairs(training: Any, dataset: Any, strategy: Any) -> Any:
    """Each share with its whole batch. None if every worker decodes everything."""
    tf, undecoded = (
        sys.modules["tensorflow"],
        _support(training, "_distribute.deferred_maps").undecoded(dataset),
    )

    def beside_whole(decode: Function) -> Any:
        def both(*parts: Any) -> Any:
            raw = parts if type(undecoded.raw.element_spec) is tuple else parts[0]
            return decode(*parts), undecoded.decoded(raw).get_single_element()

        return undecoded.raw.map(tf.autograph.experimental.do_not_convert(both))

    raw = types.SimpleNamespace(element_spec=undecoded.raw.element_spec, map=beside_whole)
    stand_in = types.SimpleNamespace(
        element_spec=dataset.element_spec,
        options=dataset.options,
        keras_support_undecoded=dataclasses.replace(undecoded, raw=raw),
    )
    pairs = training.own_rows(stand_in, strategy)
    return None if pairs is stand_in else pairs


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


class EvaluationInput:
    """An evaluation's or a prediction's own batches."""

    def __init__(self, dataset: Any) -> None:
        self.dataset, self.element_spec = dataset, dataset.element_spec
        self.decode: Function | None = None  # If the dataset has been put back to its raw form.

    def __iter__(self) -> Iterator[Any]:
        decode = self.decode
        return (decode(*x) if decode else x for x in self.dataset)


def patch_evaluation(follower: Follower, module: Any) -> None:
    """Each batch is compared first. The metrics then come from a second pass, which is shared."""
    tf = sys.modules["tensorflow"]

    @wrap(module.SharedEvaluation, "own_batches")
    def _(original: Function, shared: Any, batches: Any, limit: int | None) -> Iterator[Any]:
        own: EvaluationInput = batches.own
        if shared._sums is None or not isinstance(own.dataset, tf.data.Dataset):
            yield from original(shared, batches, limit)
            return
        undecoded, compared = (
            _support(module, "_distribute.deferred_maps").undecoded(own.dataset),
            [],
        )
        own.dataset = undecoded.raw.map(tf.autograph.experimental.do_not_convert(lambda *x: (x,)))
        own.decode = module._decoder(undecoded)
        for batch in itertools.islice(batches, limit):
            compared.append(batch)
            yield batch
        for variable, start in zip(shared._sums, shared._starts):
            variable.assign(start)
        shared._losses.clear()
        follower.writer.log("shared evaluation")
        yield from original(shared, dataset_of(lambda: compared, own.element_spec), limit)

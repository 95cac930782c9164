"""Deals the batches of an evaluation to the workers in turn, and adds up their metrics."""

import hashlib
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from .._core import cluster
from .._core.step import Step
from . import deferred_maps
from .additive_metrics import summed_variables


class SharedEvaluation:
    """Serves a loop that runs each batch that it is given, and appends its loss to `losses`.

    Every worker runs the last batch, after the sums, so that all read their metrics as if alone.
    Where sharing could change a result, each worker is given all batches.
    """

    def __init__(self, model: Any, step: Step | None, losses: list[Any]) -> None:
        self._model, self._strategy, self._losses = model, model.strategy, losses
        self._sums = (
            None if step is None else summed_variables(model, step.graph, step.logs["loss"])
        )
        self._starts = [variable.numpy() for variable in self._sums or []]

    @property
    def adds_up(self) -> bool:
        return self._sums is not None

    def all_batches(self, dataset: tf.data.Dataset) -> Iterator[Any]:
        """Those of all workers, decoded as each would decode its own."""
        undecoded = deferred_maps.undecoded(dataset)
        marked, decode = undecoded.raw.map(_with_fingerprints), _decoder(undecoded)
        return (decode(raw) for _, raw in marked)

    def restart(self) -> None:
        """Forget the batches that have run."""
        for variable, start in zip(self._sums or [], self._starts, strict=True):
            variable.assign(start)
        self._losses.clear()

    def own_batches(self, dataset: Any, limit: int | None) -> Iterator[Any]:
        if not self.adds_up:
            cluster.all_offer(self._strategy, "nothing")
            yield from itertools.islice(dataset, limit)
            return
        undecoded = deferred_maps.undecoded(dataset)
        decode = _decoder(undecoded)
        marked = undecoded.raw.take(-1 if limit is None else limit).map(_with_fingerprints)
        elements = ((marks.numpy().tobytes(), raw) for marks, raw in marked)
        first = list(itertools.islice(elements, 1))
        task = f"evaluation {self._model.global_step} {[marks.hex() for marks, _ in first]}"
        if not (cluster.all_offer(self._strategy, task) and first):
            yield from (decode(raw) for _, raw in itertools.chain(first, elements))
            return
        workers, own = cluster.worker_count(self._strategy), cluster.worker_index(self._strategy)
        seen, latest = hashlib.sha256(), first[0][1]
        for index, (marks, raw) in enumerate(elements):
            seen.update(marks)
            if index % workers == own:
                yield decode(latest)
            latest = raw
        if self._add_up(seen.hexdigest()):
            yield decode(latest)
        else:
            yield from itertools.islice(dataset, limit)

    def _add_up(self, data_digest: str) -> bool:
        """Take in the others' sums and losses, or start afresh if their data was not the same."""
        pairs = list(zip(self._sums or [], self._starts, strict=True))
        own = {
            "data": data_digest,
            "losses": [float(loss) for loss in self._losses],
            "gains": [(variable.numpy() - start).tolist() for variable, start in pairs],
        }
        parts = cluster.exchange(self._strategy, own)
        parts = parts if all(part["data"] == data_digest for part in parts) else []
        for index, (variable, start) in enumerate(pairs):
            gained = np.sum([part["gains"][index] for part in parts], axis=0)
            variable.assign(np.asarray(start + gained, start.dtype))
        dtype = np.asarray(self._losses).dtype if self._losses else np.float32
        rounds = itertools.zip_longest(*(part["losses"] for part in parts))
        self._losses[:] = np.array([x for each in rounds for x in each if x is not None], dtype)
        return bool(parts)


@tf.autograph.experimental.do_not_convert
def _with_fingerprints(*parts: Any) -> Any:
    flat = tf.nest.flatten(parts, expand_composites=True)
    tensors = [x for x in flat if isinstance(x, tf.Tensor)]
    return tf.concat([tf.fingerprint(tf.reshape(x, [1, -1])) for x in tensors], 0), parts


def _decoder(undecoded: deferred_maps.Undecoded) -> Any:
    """Turns an element, as `map` passes it, into the batch."""
    spec = undecoded.raw.element_spec

    def element(parts: tuple[Any, ...]) -> Any:
        return parts if type(spec) is tuple else parts[0]

    if not undecoded.stages:
        return element

    @tf.function(autograph=False, input_signature=[(*spec,) if type(spec) is tuple else (spec,)])
    def decode(parts: tuple[Any, ...]) -> Any:
        return undecoded.decoded(element(parts)).get_single_element()

    return decode

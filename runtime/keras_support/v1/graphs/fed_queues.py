"""Queues that a `FedModel`'s steps put elements into and take them from, on any thread."""

import functools
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from ..._distribute.augmentation import Freedom
from ..._private import trace_internals
from . import feeds, pruning
from .feeders import Feeders
from .queue_contents import Contents, Element, stacked
from .trace import Compute, Put, current_trace


class FIFOQueue:
    """Its methods give inputs and updates of the model, as those of `tf.queue.FIFOQueue` give ops.

    Every worker fills its own with the same examples. Where several threads race to do so, all
    workers train on the chief's batches, unless the examples `may_be_sharded`: then they stop.

    Methods: enqueue, enqueue_many, dequeue, dequeue_many, dequeue_up_to, size, close, is_closed
    """

    _pads = False

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        *,
        may_be_sharded: bool = False,
    ) -> None:
        self.dtypes = [tf.as_dtype(each) for each in _listed(dtypes)]
        self.shapes = None if shapes is None else _shapes(shapes, len(self.dtypes), self._pads)
        self.names = None if names is None else _listed(names)
        self._trace = current_trace()
        self._feeders = Feeders.of(self._trace)
        self._feeders.may_be_sharded |= may_be_sharded
        room = int(capacity) if capacity >= 0 else 2**31
        self.contents = Contents(self._feeders, room, *self._shuffling())
        self.filled_from: list[Sequence[tf.Tensor]] = []  # What each runner's update puts.
        self._wanted_at_once = 0
        self._size: tf.Tensor | None = None

    def _shuffling(self) -> tuple[int, random.Random | None]:
        return 0, None

    def enqueue(self, vals: Any, name: str | None = None) -> tf.Operation:
        """An update that adds one element. Its step waits until there is room."""
        return self._put(vals, many=False)

    def enqueue_many(self, vals: Any, name: str | None = None) -> tf.Operation:
        """An update that adds each row as an element."""
        return self._put(vals, many=True)

    def dequeue(self, name: str | None = None) -> Any:
        """One element for each step. That raises `OutOfRangeError` once it is closed and empty."""
        return self._take(None)

    def dequeue_many(self, n: Any, name: str | None = None) -> Any:
        """A batch of `n` elements for each step."""
        return self._take(n)

    def dequeue_up_to(self, n: Any, name: str | None = None) -> Any:
        """The last batch of a closed queue may be smaller."""
        return self._take(n, fewer=True)

    def size(self, name: str | None = None) -> tf.Tensor:
        self._refuse_branch()
        waits = bool(tf.no_op().control_inputs)
        if self._size is not None and not waits:  # A loop may ask anew for each of its steps.
            return self._size
        with tf.control_dependencies([self._trace.action(lambda _: self.contents.top_up())]):
            size = _asked(lambda: np.int32(self.contents.size()), tf.int32)
        self._size = self._size if waits else size
        return size

    def is_closed(self, name: str | None = None) -> tf.Tensor:
        return _asked(lambda: np.bool_(self.contents.is_closed), tf.bool)

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> tf.Operation:
        """An update after which adding an element raises `CancelledError`."""
        self._refuse_branch()
        op = tf.no_op()
        self._trace.puts[op] = Put(self, lambda *_: self.contents.close(cancel_pending_enqueues))
        return op

    def _refuse_branch(self) -> None:
        if not self._trace.is_at_top_level:
            raise ValueError(
                "A queue cannot be used inside a branch, a loop or a function of the model. Use it "
                "outside, and choose among the steps in Python."
            )

    def _put(self, values: Any, many: bool) -> tf.Operation:
        self._refuse_branch()
        if isinstance(values, Mapping):
            if sorted(values) != sorted(self.names or ()):
                raise ValueError(f"The queue has the names {self.names}, not {sorted(values)}.")
            values = [values[name] for name in self.names or ()]
        # As in TF1, what a list holds beyond the queue's tensors is ignored.
        tensors = list(map(tf.convert_to_tensor, _listed(values), self.dtypes))
        if len(tensors) < len(self.dtypes):
            raise ValueError(f"The queue takes {len(self.dtypes)} tensors, not {len(tensors)}.")
        for tensor, shape in zip(tensors, self.shapes or (), strict=False):
            (tensor.shape[1:] if many else tensor.shape).assert_is_compatible_with(shape)
        op: tf.Operation = tf.identity_n(tensors)[0].op
        self._trace.puts[op] = Put(self, functools.partial(self._add, many))
        return op

    def _add(self, many: bool, values: Sequence[tf.Tensor], waits: bool) -> None:
        arrays = [np.array(x.numpy(), x.dtype.as_numpy_dtype) for x in values]
        if many and len({x.shape[:1] for x in arrays} - {()}) != 1:
            sizes = [x.shape for x in arrays]
            _refuse(f"The tensors for a queue must have equally many rows. Their shapes: {sizes}.")
        for place, (array, shape) in enumerate(zip(arrays, self.shapes or (), strict=False)):
            if not shape.is_compatible_with(given := array.shape[many:]):
                _refuse(f"Tensor {place} of a queue has shape {shape}, but was given {given}.")
        rows = range(len(arrays[0])) if many else ()
        elements: list[Element] = [[x[row, ...] for x in arrays] for row in rows]
        self.contents.put(elements if many else [arrays], waits)

    def _take(self, count: Any, fewer: bool = False) -> Any:
        self._refuse_branch()
        shapes = self.shapes or [tf.TensorShape(None)] * len(self.dtypes)
        known = 1 if count is None else tf.get_static_value(tf.convert_to_tensor(count))
        if count is not None:
            if self.shapes is None:
                raise ValueError("A queue needs `shapes` to give several elements at once.")
            rows = None if fewer or known is None else int(known)
            shapes = [tf.TensorShape([rows]).concatenate(shape) for shape in shapes]
            count = count if known is None else int(known)
        self._wanted_at_once += int(known or 0)
        self.contents.make_room(self._wanted_at_once)
        tensors = [feeds.stand_in(x) for x in map(tf.TensorSpec, shapes, self.dtypes)]
        taker = _Taker(self, tensors, count, fewer)
        self._trace.sources.update({tensor.op: taker for tensor in tensors})
        if self.names is not None:
            return dict(zip(self.names, tensors, strict=True))
        return tensors[0] if len(tensors) == 1 else list(tensors)

    def batch_of(self, elements: Sequence[Element]) -> list[Any]:
        forms = enumerate(zip(self.dtypes, self.shapes or (), strict=True))
        return [stacked([each[place] for each in elements], *form) for place, form in forms]

    def freedoms(self) -> list[Freedom]:
        """A runner passes on what a dataset has drawn, which each worker does for itself."""
        sources, found = self._trace.sources, [Freedom.NONE] * len(self.dtypes)
        for tensors in self.filled_from:
            for place, tensor in enumerate(tensors):
                for op in pruning.needed_ops(self._trace, [tensor], ()):
                    if (source := sources.get(op)) is not None:
                        at = [each.op for each in source.tensors].index(op)
                        found[place] = max(found[place], source.freedoms()[at])
        return found


class PaddingFIFOQueue(FIFOQueue):
    """Its `shapes` may leave sizes open. A batch is padded with zeros to its longest element."""

    _pads = True


class RandomShuffleQueue(FIFOQueue):
    """Gives its elements in any order, and keeps `min_after_dequeue` until it is closed."""

    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        seed: int | None = None,
        *,
        may_be_sharded: bool = False,
    ) -> None:
        self._spare, self._seed = int(min_after_dequeue), seed
        super().__init__(capacity, dtypes, shapes, names, may_be_sharded=may_be_sharded)

    def _shuffling(self) -> tuple[int, random.Random | None]:
        seeds = self._seed, self._trace.graph.seed, self._feeders.seed
        seed = next(each for each in seeds if each is not None)
        place = len(self._feeders.queues) if self._seed is None else 0
        return self._spare, random.Random(f"{seed} {place}")


class _Taker:
    """Each `dequeue` takes elements of its own."""

    def __init__(self, queue: FIFOQueue, tensors: list[tf.Tensor], count: Any, fewer: bool) -> None:
        self.queue, self.tensors, self._count, self._fewer = queue, tensors, count, fewer
        self._freedoms: list[Freedom] | None = None

    def read(self, compute: Compute) -> list[tf.Tensor]:
        queue, count = self.queue, self._count
        count = int(compute([count])[0]) if tf.is_tensor(count) else count
        taken = queue.contents.take(1 if count is None else count, self._fewer)
        batch = None if taken is None else [*taken[0]] if count is None else queue.batch_of(taken)
        batch = queue.contents.feeders.agreed(batch, queue.dtypes, self.freedoms)
        if batch is None:
            message = "The queue is closed, and has too few elements left."
            raise tf.errors.OutOfRangeError(None, None, message)
        for tensor, value in zip(self.tensors, batch, strict=True):
            if not tensor.shape.is_compatible_with(value.shape):
                _refuse(f"A queue gave a value of shape {value.shape}, and not {tensor.shape}.")
        return list(map(trace_internals.eager_tensor, batch, queue.dtypes))

    def freedoms(self) -> list[Freedom]:
        self._freedoms = self._freedoms or self.queue.freedoms()
        return self._freedoms


class QueueRunner:
    """Keeps a queue filled with no threads: a step that lacks elements makes the updates in turn.

    The queue is closed once each of them has met the end of its own input.

    Methods: create_threads
    """

    def __init__(self, queue: FIFOQueue, enqueue_ops: Iterable[Any]) -> None:
        self.queue, self.enqueue_ops = queue, list(enqueue_ops)
        self._is_started = False

    def create_threads(
        self, sess: Any = None, coord: Any = None, daemon: bool = False, start: bool = False
    ) -> list[Any]:
        """Have the queue filled from now on. There are no threads to join."""
        trace, updates = self.queue._trace, [] if self._is_started else self.enqueue_ops
        self._is_started = True
        for update in updates:
            take_step = functools.partial(trace.graph.model.take_step, update, None)
            self.queue.contents.fillers.append(take_step)
            if (put := trace.puts.get(update)) and put.queue is self.queue:
                self.queue.filled_from.append(update.inputs)
        return []


def add_queue_runner(runner: QueueRunner) -> None:
    """Have the runner's queue filled whenever a step needs its elements."""
    runner.create_threads()


def _asked(answer: Any, dtype: tf.DType) -> tf.Tensor:
    return tf.ensure_shape(tf.numpy_function(answer, [], dtype), [])


def _refuse(message: str) -> None:
    raise tf.errors.InvalidArgumentError(None, None, message)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _shapes(given: Any, count: int, may_be_open: bool) -> list[tf.TensorShape]:
    is_one = isinstance(given, tf.TensorShape) or all(
        each is None or isinstance(each, int | np.integer) for each in given
    )
    shapes = [tf.TensorShape(each) for each in ([given] if is_one else given)]
    if len(shapes) != count:
        raise ValueError(f"A queue of {count} tensors was given {len(shapes)} shapes.")
    if not all(x.is_fully_defined() or (may_be_open and x.rank is not None) for x in shapes):
        raise ValueError(f"A queue needs full shapes, or their ranks if it pads, not {shapes}.")
    return shapes

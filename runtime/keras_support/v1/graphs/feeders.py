"""The threads that fill a model's queues: how they wait, how they end, and what workers agree on.

A feeder's steps are this worker's alone. Workers meet only where the model's own thread takes
elements out.
"""

import atexit
import contextlib
import contextvars
import secrets
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from ..._core import cluster, meetings
from ..._distribute import checksums
from ..._distribute.augmentation import Freedom
from ..._private import trace_internals
from .trace import Trace

Batch = list[Any] | None  # An array for each tensor, or None at the end of a queue.

_POLL_SECS, _LAST_STEP_SECS, _SECOND_FEEDER_SECS = 0.2, 2, 10
_HAS_ASKED = "keras_support_asked_to_stop"

_filling = contextvars.ContextVar("filling", default=False)


class Feeders:
    """All of a model's queues are guarded by `changed`."""

    def __init__(self, trace: Trace) -> None:
        self.strategy = trace.graph.model.strategy
        self.in_cluster = cluster.worker_count(self.strategy) > 1
        # Asking for one later, from another thread, would put the workers' seeds out of step.
        self.seed = (cluster.shared_seed() if self.in_cluster else secrets.randbits(30)) + 1
        self.changed = threading.Condition()
        self.queues: list[Any] = []  # The `Contents` of each.
        self.threads: set[threading.Thread] = set()  # Those that have used a queue.
        self.may_be_sharded = self.depends_on_timing = self._follows_chief = False
        self._leader = threading.current_thread()
        self._waiting: set[threading.Thread] = set()
        self._dismissed: weakref.WeakSet[threading.Thread] = weakref.WeakSet()
        self._is_exiting = False
        self._patience = _SECOND_FEEDER_SECS
        atexit.register(_park_daemons, weakref.ref(self))

    @staticmethod
    def of(trace: Trace) -> "Feeders":
        feeders: Feeders = trace.feeders or Feeders(trace)
        trace.feeders = feeders
        return feeders

    @property
    def on_other_thread(self) -> bool:
        return threading.current_thread() not in (self._leader, threading.main_thread())

    @property
    def is_feeding(self) -> bool:
        """Whether the caller works for a queue, so that no other worker can be waited for."""
        return _filling.get() or self.on_other_thread

    @property
    def is_filling(self) -> bool:
        return _filling.get()

    @contextlib.contextmanager
    def filling(self) -> Iterator[None]:
        """For a runner's updates, which the thread that wants their elements makes."""
        token = _filling.set(True)
        try:
            with meetings.keeping(meetings.Company.UNATTENDED):
                yield
        finally:
            _filling.reset(token)

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        """Hold `changed`. Raises in a thread that the model has no more use for."""
        thread = threading.current_thread()
        if self.on_other_thread and thread not in self.threads:
            self.threads.add(thread)
            self.changed.notify_all()
        self._waiting.add(thread)
        try:
            while self._is_exiting and thread.daemon:
                self.changed.wait()
            while thread in self._dismissed or not is_ready():
                if thread in self._dismissed:
                    raise tf.errors.CancelledError(None, None, "The model's queues were closed.")
                if not self.changed.wait(_POLL_SECS) and self._only_waiters_are_left():
                    self._dismissed.update(each for each in self._waiting if not each.daemon)
            while self._is_exiting and thread.daemon:
                self.changed.wait()
        finally:
            self._waiting.discard(thread)

    @property
    def stops_runners(self) -> bool:
        """A runner that waited for a feeder was cancelled when that asked everything to stop."""
        return self.is_filling and any(hasattr(each, _HAS_ASKED) for each in self.threads)

    def _only_waiters_are_left(self) -> bool:
        """The program has ended, and they would keep its process alive for ever."""
        alive = (each for each in threading.enumerate() if each.is_alive())
        return not threading.main_thread().is_alive() and all(
            each in self._waiting for each in alive if not each.daemon or each in self.threads
        )

    def dismiss(self) -> None:
        """End the threads that are running now, and leave each queue as it was made."""
        with self.changed:
            staying = threading.current_thread(), threading.main_thread(), self._leader
            self._dismissed.update(each for each in threading.enumerate() if each not in staying)
            self.threads.clear()
            for queue in self.queues:
                queue.reset()
            self.changed.notify_all()

    def fewest(self, count: int) -> int:
        """How many elements every worker has."""
        return int(min(cluster.exchange(self.strategy, count)))

    def agreed(
        self, own: Batch, types: list[tf.DType], freedoms: Callable[[], list[Freedom]]
    ) -> Batch:
        """The chief's batch, if threads that race have given the workers different ones.

        Any other difference is left for the training step to find, which names its cause.
        """
        if not self.in_cluster or self.is_feeding:
            return own
        if self._follows_chief:
            return self._of_chief(own)
        tensors = map(trace_internals.eager_tensor, own or [], types)
        named = {str(place): tensor for place, tensor in enumerate(tensors)}
        sums = checksums.of_tensors(named, freedoms() if named else [])
        first, *others = found = cluster.exchange(self.strategy, None if own is None else sums)
        if all(_match(first, each) for each in others):
            return own
        if not self.may_be_sharded and any(cluster.exchange(self.strategy, self._have_raced())):
            tf.get_logger().warning(
                "Threads fill a queue in another order on each worker, so the chief now sends its "
                "batches to the others. With one thread, none need be sent."
            )
            self._follows_chief = True
            return self._of_chief(own)
        if None in found:
            raise RuntimeError(
                f"A queue has ended on worker {found.index(None)}, and not on all workers. Each "
                "takes its rows of one global batch, so all must enqueue the same examples."
            )
        return own

    def _of_chief(self, own: Batch) -> Batch:
        sent = meetings.packed(own) if cluster.worker_index(self.strategy) == 0 else None
        chosen: Batch = meetings.unpacked(cluster.exchange(self.strategy, sent)[0])
        return chosen

    def _have_raced(self) -> bool:
        """A second thread may have drawn numbers, and not have reached its queue yet."""
        with self.changed:
            patience, self._patience = self._patience * bool(self.threads), 0
            return self.changed.wait_for(
                lambda: self.depends_on_timing or len(self.threads) > 1, patience
            )


def _match(first: dict[str, Any] | None, second: dict[str, Any] | None) -> bool:
    if first is None or second is None:
        return first is second
    pairs = zip(first.values(), second.values(), strict=False)
    return all(checksums.Checksum(*x).matches(checksums.Checksum(*y)) for x, y in pairs)


def _park_daemons(reference: "weakref.ref[Feeders]") -> None:
    """Python aborts if it ends while one of them is inside TensorFlow."""
    if (feeders := reference()) is None:
        return
    with feeders.changed:
        feeders._is_exiting = True
        for _ in range(int(_LAST_STEP_SECS / _POLL_SECS)):
            if any(x.is_alive() and x not in feeders._waiting for x in feeders.threads):
                feeders.changed.wait(_POLL_SECS)


class Coordinator(tf.train.Coordinator):
    """For feeders, which ask to stop at another moment on each worker.

    `should_stop` gives the main threads of all workers one answer: whether any has been asked.
    """

    def request_stop(self, ex: Any = None) -> None:
        super().request_stop(ex)
        setattr(threading.current_thread(), _HAS_ASKED, True)

    def should_stop(self) -> bool:
        asked = bool(super().should_stop())
        if meetings.company() is not meetings.Company.PRESENT:
            return asked
        if any(meetings.Meeting("a question to the coordinator", asked).values.values()):
            self.request_stop()
            return True
        return False

"""The elements that a queue holds, as NumPy values."""

import collections
import random
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from .feeders import Feeders

Element = Sequence[Any]  # One value for each tensor.
Filler = Callable[[], Any]  # Adds elements, or raises `OutOfRangeError` if it has no more.

_MOST_FILLS_FOR_SIZE = 1000


class Contents:
    """Threads put elements in. `fillers` do so in turn, and only when some are missing."""

    def __init__(self, feeders: Feeders, room: int, spare: int, chance: random.Random | None):
        """With `chance` they come out in any order, and `spare` stay until it is closed."""
        self.feeders, self.room, self._spare, self._chance = feeders, room, spare, chance
        self.fillers: list[Filler] = []
        self._fill_lock = threading.RLock()
        self._elements: list[Element] = []
        self._added = self._taken = self._cancellations = 0
        self.reset()
        feeders.queues.append(self)

    def reset(self) -> None:
        self._elements.clear()
        self._taken, self.is_closed = self._added, False
        self._turns: collections.deque[Filler] = collections.deque()
        self._started = 0  # How many of `fillers` have had their turns.

    def make_room(self, count: int) -> None:
        """A step takes its batch at once, so a feeder must be able to put all of it."""
        self.room = max(self.room, count + self._spare)

    def put(self, elements: list[Element], waits: bool = True) -> None:
        """Those that have no room yet are in line already, so others cannot come between them."""
        feeders = self.feeders
        with feeders.changed:
            feeders.wait_until(lambda: True)
            if self.is_closed:
                raise tf.errors.CancelledError(None, None, "The queue is closed.")
            self._elements += elements
            self._added = last = self._added + len(elements)
            feeders.changed.notify_all()
            if waits and not feeders.is_filling:
                before = self._cancellations
                feeders.wait_until(
                    lambda: last - self._taken <= self.room or self._cancellations > before
                )
                if self._cancellations > before and last > self._added:
                    raise tf.errors.CancelledError(None, None, "The enqueue was cancelled.")

    def close(self, cancels: bool = False) -> None:
        with self.feeders.changed:
            self.is_closed = True
            if cancels:
                self._added -= len(self._elements[self.room :])
                del self._elements[self.room :]
                self._cancellations += 1
            self.feeders.changed.notify_all()

    def size(self) -> int:
        return min(len(self._elements), self.room)

    def top_up(self) -> None:
        """A program may wait for its runners. One that it supplies itself could block, though."""
        if all(each.fillers for each in self.feeders.queues):
            self._fill(self.room, _MOST_FILLS_FOR_SIZE)

    def take(self, count: int, fewer: bool = False) -> list[Element] | None:
        """None if it is closed and lacks them. With `fewer`, the rest will then do."""
        feeders, needed = self.feeders, count + self._spare
        self._fill(needed)
        with feeders.changed:
            self.make_room(count)
            feeders.changed.notify_all()
            feeders.wait_until(
                lambda: self.is_closed or len(self._elements) >= needed or feeders.stops_runners
            )
            if self._chance is None or feeders.is_feeding:
                return self._remove(count, fewer, self.size())
            among = self.size()
        among = feeders.fewest(among)  # Feeders go on meanwhile.
        with feeders.changed:
            return self._remove(count, fewer, among)

    def _remove(self, count: int, fewer: bool, among: int) -> list[Element] | None:
        elements = self._elements
        if len(elements) < (min(count, 1) if fewer else count):
            return None
        count = min(count, len(elements))
        if self._chance is None:
            taken, elements[:count] = elements[:count], []
        else:
            feeders = self.feeders
            feeders.depends_on_timing |= feeders.is_feeding and bool(feeders.threads)
            among = max(min(among, len(elements)), count)
            taken = [elements.pop(self._chance.randrange(among - x)) for x in range(count)]
        self._taken += count
        self.feeders.changed.notify_all()
        return taken

    def _fill(self, wanted: int, most: float = np.inf) -> None:
        with self._fill_lock, self.feeders.filling():
            self._turns += self.fillers[self._started :]
            self._started = len(self.fillers)
            while self._turns and len(self._elements) < wanted and not self.is_closed and most:
                most -= 1
                try:
                    self._turns[0]()
                    self._turns.rotate(-1)
                except tf.errors.OutOfRangeError:
                    self._turns.popleft()
                    if not self._turns:
                        self.close()


def stacked(values: Sequence[Any], dtype: tf.DType, shape: tf.TensorShape) -> Any:
    """The values as rows of one array, padded where `shape` leaves a size open."""
    sizes = np.max([x.shape for x in values], axis=0) if values else [x or 0 for x in shape]
    padding = b"" if dtype == tf.string else 0
    batch: Any = np.full([len(values), *map(int, sizes)], padding, dtype.as_numpy_dtype)
    for row, value in enumerate(values):
        batch[(row, *map(slice, value.shape), ...)] = value
    return batch

"""Stand-ins for the loops of `fit`, `evaluate` and `predict`, which run the original's batches."""

from __future__ import annotations

import contextlib
import itertools
import sys
from typing import Any, Iterator

from . import tensors
from .converted_inputs import Feed, dataset_of
from .converted_shards import TrainingInput
from .converted_steps import DatasetRun, Follower, as_numpy, own_logs
from .patching import Function
from .recording import EVAL, TRAIN, Entry


class FollowedTraining:
    """Runs one step at a time. What it does not define is the program's own `Training`'s."""

    def __init__(
        self, follower: Follower, model: Any, dataset: Any, original: Function, shards: Function
    ) -> None:
        self._input = TrainingInput(follower, dataset, shards(), model.strategy)
        self._run = DatasetRun(follower, model, TRAIN, self._input)
        self._feed = Feed(self._input.share_spec or self._run.spec)
        self._logs: Entry = {}
        self._original = original(self._feed.dataset)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def rewind(self) -> None:
        self._run.rewind()
        self._original.rewind()

    def run(self, count: int, last_step: int, summarizes: bool) -> int:
        original = self._original
        self._feed.batch = self._input.fed(self._run.next_batch())
        if self._feed.batch is None:
            original.exhausted = True
            original.model.stop_training |= self._run.over
            return 0
        try:
            ran: int = original.run(1, last_step, summarizes)
        except FloatingPointError:  # The step that made the loss NaN is the one to show.
            self._run.record(as_numpy(original.logs()), {})
            raise

        def retake() -> tuple[Entry, Entry]:
            with contextlib.suppress(FloatingPointError):
                original.run(1, sys.maxsize, summarizes)
            return as_numpy(original.logs()), {}

        logs = original.logs()
        self._logs = own_logs(logs)
        self._run.record(as_numpy(logs), {}, retake)
        return ran

    def logs(self) -> Entry:
        return dict(self._logs)  # A late step may have run since.


class FollowedInference:
    def __init__(self, follower: Follower, model: Any, mode: str, original: Any) -> None:
        self._follower, self._mode, self._original = follower, mode, original
        self._run = DatasetRun(follower, model, mode, original.dataset)

    def compiled(self, one_step: Function) -> Function:
        compiled = self._original.compiled(one_step)

        def step(batch: Any) -> Any:
            self._run.start()
            if self._mode == EVAL:
                logs, metrics = compiled(batch)
                self._run.record(as_numpy(logs), {})
                return own_logs(logs), metrics
            outputs, logs = compiled(batch)
            self._run.record(as_numpy(logs), as_numpy(tensors.flatten(outputs, "outputs")))
            return outputs, own_logs(logs)

        return step

    def batches(self, limit: int | None, shared: Any = None) -> Iterator[Any]:
        """Each batch is compared first. The metrics then come from a second, shared pass."""
        taken = (self._run.next_batch() for _ in itertools.count())
        replayed = itertools.islice(itertools.takewhile(lambda x: x is not None, taken), limit)
        if shared is None or not shared.adds_up:
            yield from replayed if shared is None else shared.own_batches(replayed, None)
            return
        dataset, compared = self._original.dataset, []
        self._run.rewind(shared.all_batches(dataset))
        for batch in replayed:
            compared.append(batch)
            yield batch
        shared.restart()
        self._follower.writer.log("shared evaluation")
        yield from shared.own_batches(dataset_of(lambda: compared, dataset.element_spec), limit)

    def end(self, scores: Entry) -> None:
        self._run.end(metrics=as_numpy(tensors.flatten(scores, "metrics")))
        self._run.release()

"""A model with its training and its evaluation, for a program that chooses what to run by name."""

import dataclasses
from typing import Any

from .._core.meetings import alone, wait_for_workers
from .._core.task import current_task
from ..callbacks.training_callbacks import Evaluation

_SCHEDULES = ("train", "evaluate", "train_and_evaluate", "continuous_train_and_eval", "test")


@dataclasses.dataclass
class Experiment:
    """`training` has `dataset(model)`, `max_steps` and `callbacks`."""

    model: Any
    training: Any
    evaluation: Evaluation
    steps_per_round: int | None = None

    def run(self, schedule: str | None = None) -> Any:
        if schedule and schedule not in _SCHEDULES:
            raise ValueError(f"The schedule {schedule!r} is none of {', '.join(_SCHEDULES)}.")
        return getattr(self, schedule or "train_and_evaluate")()

    def _fit(self, steps: int | None, *more: Any) -> None:
        callbacks = [*self.training.callbacks, *more]
        self.model.fit(
            self.training.dataset(self.model), steps_per_epoch=steps, callbacks=callbacks
        )

    def train(self) -> Any:
        self._fit(self.model.steps_until(self.training.max_steps))
        return self.model

    def evaluate(self, name: str = "one_pass") -> Any:
        return self.evaluation.score(self.model, name=name)

    def train_and_evaluate(self) -> tuple[Any, list[Any]]:
        """The last scores, and what was exported."""
        self._fit(self.model.steps_until(self.training.max_steps), self.evaluation)
        return self.evaluation.scores, self.evaluation.exports

    def continuous_train_and_eval(self) -> tuple[Any, list[Any]]:
        """Train in rounds, each from the start of the input, and evaluate after each."""
        last = self.training.max_steps
        steps = self.steps_per_round or (1000 if last is None else max(last // 10, 1))
        while True:
            result = self._round(steps)
            if last is not None and self.model.global_step >= last:
                return result

    def test(self) -> Any:
        """Train, evaluate and export, for one step."""
        self.evaluation.steps = 1
        return self._round(1)[0]

    def _round(self, steps: int) -> tuple[Any, list[Any]]:
        self._fit(steps)
        scores = self.evaluate()
        exporters = self.evaluation.exporters if current_task().is_chief else []
        exports = [alone(each.export)(self.model, scores, True) for each in exporters]
        wait_for_workers()
        return scores, exports

"""Summaries of a whole evaluation."""

from typing import Any

from . import events
from .loop_callbacks import FinalValues


class FinalSummaries(FinalValues):
    """Writes `summary_op`, or else all of the model's summaries, when the loop ends."""

    def __init__(
        self,
        log_dir: Any = None,
        summary_writer: events.EventWriter | None = None,
        summary_op: Any = None,
        feed_dict: Any = None,
    ) -> None:
        super().__init__(summary_op, feed_dict)
        self._writer = summary_writer or events.EventWriter(log_dir)

    def on_train_begin(self, logs: Any = None) -> None:
        if self._results is None:
            with self.model.tracing():
                self._results = events.all_summaries()

    def on_train_end(self, logs: Any = None) -> None:
        if self._results is not None:
            super().on_train_end(logs)
            now = None if self.model.existing_counter is None else self.model.global_step
            self._writer.add_summary(self.final_ops_values, now)
        self._writer.flush()

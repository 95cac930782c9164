"""What `Evaluation` exports after it has evaluated, into the folder export/NAME of the model."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from ..callbacks.evaluations import read_events
from .serving import ServingInputFunction, export_model

Scores = Mapping[str, Any]


class Exporter:
    """A subclass has a `name`, and a `write` method that returns what it wrote, or None."""

    name: str

    def export(self, model: Any, scores: Scores, final: bool) -> Any:
        folder = os.path.join(model.checkpoint.directory, "export", self.name)
        return self.write(model, folder, model.checkpoint.loaded, scores, final)

    def write(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: str | None,
        eval_result: Scores,
        is_the_final_export: bool,
    ) -> Any:
        raise NotImplementedError


class LatestExporter(Exporter):
    """Exports after every evaluation, and keeps the newest few."""

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: ServingInputFunction,
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        if exports_to_keep is not None and exports_to_keep <= 0:
            raise ValueError(f"exports_to_keep is positive or None, not {exports_to_keep}.")
        self.name, self._exports_to_keep = name, exports_to_keep
        self._settings = serving_input_receiver_fn, assets_extra, as_text

    def _is_due(self, model: Any, scores: Scores, final: bool) -> bool:
        return True

    def write(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: str | None,
        eval_result: Scores,
        is_the_final_export: bool,
    ) -> bytes | None:
        if not self._is_due(estimator, eval_result, is_the_final_export):
            return None
        path = export_model(estimator, export_path, *self._settings, checkpoint_path)
        self._garbage_collect_exports(export_path)
        return path

    def _garbage_collect_exports(self, export_path: str) -> None:
        if self._exports_to_keep is not None:
            names = (name.rstrip("/") for name in tf.io.gfile.listdir(export_path))
            exports = sorted(name for name in names if len(name) == 10 and name.isdigit())
            for name in exports[: -self._exports_to_keep]:
                tf.io.gfile.rmtree(os.path.join(export_path, name))


class FinalExporter(LatestExporter):
    """Exports once, when training is over."""

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: ServingInputFunction,
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, None)

    def _is_due(self, model: Any, scores: Scores, final: bool) -> bool:
        return final


def _has_lower_loss(best_eval_result: Scores, current_eval_result: Scores) -> bool:
    return bool(current_eval_result["loss"] < best_eval_result["loss"])


class BestExporter(LatestExporter):
    """Exports a model that beats all before it, those of earlier runs included."""

    def __init__(
        self,
        name: str = "best_exporter",
        serving_input_receiver_fn: ServingInputFunction | None = None,
        event_file_pattern: str | None = "eval/*.tfevents.*",
        compare_fn: Callable[[Scores, Scores], bool] = _has_lower_loss,
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        if serving_input_receiver_fn is None:
            raise ValueError("BestExporter needs a serving_input_receiver_fn.")
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep)
        self._pattern, self._is_better = event_file_pattern, compare_fn
        self._best: Scores | None = None

    def _beats_best(self, scores: Scores) -> bool:
        names = {"best_eval_result": self._best, "current_eval_result": scores}
        if self._best is not None and not self._is_better(**names):  # type: ignore[call-arg]
            return False
        self._best = scores
        return True

    def _is_due(self, model: Any, scores: Scores, final: bool) -> bool:
        if self._best is None and self._pattern:
            history = read_events(os.path.join(model.checkpoint.directory, self._pattern))
            history.pop(int(scores["global_step"]), None)
            for earlier in history.values():
                self._beats_best(earlier)
        return self._beats_best(scores)

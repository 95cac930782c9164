"""Models whose forward pass, loss and update are one piece of code that returns a dict."""

import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .._core import step
from .._engine.callback_list import add_callbacks
from .._engine.model import ScopedModel
from .settings import settings_of


class OutputsModel(ScopedModel):
    """`call(features, labels, mode)` makes the update itself when training, and returns a dict.

    It holds "predictions", "loss" and "metrics", as far as the mode needs them. It may hold lists
    of "training_callbacks", "chief_callbacks", "evaluation_callbacks" and "prediction_callbacks",
    one callback for "setup" in every mode, and "signatures" for export.
    """

    def _forward(self, *args: Any, **kwargs: Any) -> Any:
        outputs, mode = super()._forward(*args, **kwargs), step.current().mode
        kind = {"train": "training", "eval": "evaluation", "infer": "prediction"}[mode]
        add_callbacks([outputs.get("setup"), *(outputs.get(f"{kind}_callbacks") or [])])
        if mode == step.Mode.TRAIN:
            add_callbacks(outputs.get("chief_callbacks"), chief_only=True)
            step.current().fetched.append(outputs.get("train_op"))
        return outputs

    def compute_loss(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None, training: bool = True
    ) -> tf.Tensor:
        return y_pred["loss"]

    def minimize(self, loss: tf.Tensor, outputs: Any) -> None:
        """`call` has made the update."""

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        return y_pred.get("metrics")

    def _scored(self, outputs: Any, by_name: bool) -> Any:
        if outputs.get("predictions") is None:
            raise ValueError(
                "The metrics that `compile` was given need predictions. Have the model return "
                '"predictions" beside the loss when it trains and evaluates.'
            )
        return outputs["predictions"]

    def predict_step(self, data: Any) -> Any:
        outputs = super().predict_step(data)
        if outputs.get("signatures"):
            from ..export.serving import declare_signatures

            declare_signatures(outputs["signatures"])
        return outputs["predictions"]


def signatures_of(outputs: dict[str, Any]) -> Any:
    """The "signatures" of such a dict, to read or to add to. Prediction always has a default."""
    if step.current().mode == step.Mode.PREDICT:
        from ..export.serving import DEFAULT_SIGNATURE, PredictOutput

        given = dict(outputs.get("signatures") or {})
        if len(given) < 2:
            only = next(iter(given.values())) if given else PredictOutput(outputs["predictions"])
            outputs["signatures"] = given | {DEFAULT_SIGNATURE: only}
    return outputs.get("signatures")


class FunctionModel(OutputsModel):
    """An `OutputsModel` around a function, for one that is chosen or built at run time."""

    def __init__(self, function: Callable[..., dict[str, Any]], params: Any = None) -> None:
        super().__init__(params)
        self.function = function

    def call(self, features: Any, labels: Any = None, mode: str = step.Mode.PREDICT) -> Any:
        fixed = getattr(self.function, "keywords", ())
        wanted = [name for name in inspect.signature(self.function).parameters if name not in fixed]
        offered = {"labels": labels, "mode": mode, "params": self.params}
        offered["config"] = settings_of(self) if "config" in wanted else None
        return self.function(features=features, **{k: v for k, v in offered.items() if k in wanted})

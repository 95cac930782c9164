"""A learning rate that the program works out from the step."""

import json
from collections.abc import Callable
from typing import Any

import keras

from .._core import step
from .._engine import configs


class Schedule(keras.optimizers.schedules.LearningRateSchedule):
    """The rate `function(step, *settings)`.

    In a model's update it is that of the step at which the update began, wherever that is counted.
    A `CustomOptimizer` may keep it in an attribute, which in a step reads as the rate.

    Example:
        def warming_up(global_step, peak, steps):
            return peak * tf.minimum(tf.cast(global_step + 1, tf.float32) / steps, 1.0)

        optimizer = optimizers.Adam(optimizers.Schedule(warming_up, 0.1, 100))
    """

    def __init__(self, function: Callable[..., Any], *settings: Any) -> None:
        self.function, self.settings = function, settings
        if step.running_step() is not None:  # The update makes its own optimizer.
            self.begin_update()

    def begin_update(self) -> None:
        rate = self.function(step.get_global_step(), *self.settings)
        step.collection("rates").append((self, rate))

    def __call__(self, count: Any) -> Any:
        this = step.running_step()
        known = step.collection("rates") if this and count is this.model.step_counter else []
        rates = [rate for owner, rate in known if owner is self]
        return rates[0] if rates else self.function(count, *self.settings)

    def get_config(self) -> dict[str, Any]:
        return {"parts": json.dumps(configs.encoded([self.function, *self.settings]))}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Schedule":
        remedy = "Load it with compile=False, and compile it as the program does."
        return cls(*configs.decoded(json.loads(config["parts"]), "its learning rate", remedy))

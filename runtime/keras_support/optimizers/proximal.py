"""The optimizers that apply L1 and L2 penalties themselves."""

from typing import Any

import tensorflow as tf

from .._core.update_kernels import run_kernel, run_op
from .optimizers import Optimizer


def _strengths(optimizer: Optimizer, weight: tf.Variable) -> dict[str, tf.Tensor]:
    return {x: optimizer._setting(f"{x}_regularization_strength", weight) for x in ("l1", "l2")}


def apply_ftrl(
    optimizer: Optimizer, gradient: Any, weight: tf.Variable, rate: Any, **slots: tf.Variable
) -> None:
    """`slots` are the kernel's: accum and linear."""
    given = _strengths(optimizer, weight) | {name: slot.handle for name, slot in slots.items()}
    if optimizer.settings["beta"] is not None:
        given["l2"] += optimizer._setting("beta", weight) / (2 * rate)
    if optimizer.settings["l2_shrinkage_regularization_strength"] > 0:
        given["l2_shrinkage"] = optimizer._setting("l2_shrinkage_regularization_strength", weight)
    kernel = "FtrlV2" if "l2_shrinkage" in given else "Ftrl"
    power = optimizer._setting("learning_rate_power", weight)
    run_kernel(kernel, gradient, weight, lr=rate, lr_power=power, **given)


class Ftrl(Optimizer):
    """Leaves the rows that it has not seen as they were; the stock one sets them to zero."""

    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: Any = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        accum_name: str | None = None,
        linear_name: str | None = None,
        l2_shrinkage_regularization_strength: float = 0.0,
        beta: float | None = None,
    ) -> None:
        super().__init__(
            learning_rate,
            name,
            learning_rate_power=learning_rate_power,
            initial_accumulator_value=initial_accumulator_value,
            l1_regularization_strength=l1_regularization_strength,
            l2_regularization_strength=l2_regularization_strength,
            accum_name=accum_name or name,
            linear_name=linear_name or name,
            l2_shrinkage_regularization_strength=l2_shrinkage_regularization_strength,
            beta=beta or None,
        )

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        start = self.settings["initial_accumulator_value"]
        accum = self._slot(variable, "accum", self.settings["accum_name"], start)
        linear = self._slot(variable, "linear", self.settings["linear_name"])
        apply_ftrl(self, gradient, variable, learning_rate, accum=accum, linear=linear)


class ProximalSGD(Optimizer):
    """Gradient descent that shrinks the weights after each step."""

    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        super().__init__(
            learning_rate,
            name,
            l1_regularization_strength=l1_regularization_strength,
            l2_regularization_strength=l2_regularization_strength,
        )

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        settings = {"alpha": learning_rate, **_strengths(self, variable)}
        if isinstance(gradient, tf.IndexedSlices):
            run_kernel("ProximalGradientDescent", gradient, variable, **settings)
        else:
            settings |= {"var": variable.handle, "delta": gradient}
            run_op("ResourceApplyProximalGradientDescent", variable, **settings)


class ProximalAdagrad(Optimizer):
    """Adagrad that shrinks the weights after each step."""

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        super().__init__(
            learning_rate,
            name,
            initial_accumulator_value=initial_accumulator_value,
            l1_regularization_strength=l1_regularization_strength,
            l2_regularization_strength=l2_regularization_strength,
        )

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        squares = self._handle(variable, "accumulator", self.settings["initial_accumulator_value"])
        settings = {"lr": learning_rate, **_strengths(self, variable)}
        run_kernel("ProximalAdagrad", gradient, variable, accum=squares, **settings)


class AdagradDA(Optimizer):
    """Adagrad by dual averaging, for sparse linear models."""

    def __init__(
        self,
        learning_rate: Any,
        global_step: Any,
        initial_gradient_squared_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "AdagradDA",
    ) -> None:
        super().__init__(
            learning_rate,
            name,
            global_step=global_step,
            initial_gradient_squared_accumulator_value=initial_gradient_squared_accumulator_value,
            l1_regularization_strength=l1_regularization_strength,
            l2_regularization_strength=l2_regularization_strength,
        )

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        start = self.settings["initial_gradient_squared_accumulator_value"]
        run_kernel(
            "AdagradDA",
            gradient,
            variable,
            gradient_accumulator=self._handle(variable, "gradient_accumulator"),
            gradient_squared_accumulator=self._handle(
                variable, "gradient_squared_accumulator", start
            ),
            lr=learning_rate,
            global_step=tf.cast(self.settings["global_step"], tf.int64) + 1,
            **_strengths(self, variable),
        )

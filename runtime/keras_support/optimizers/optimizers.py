"""Keras optimizers with TF1's arithmetic, parameters and slot names.

The stock ones differ in their epsilons and first values, and move the rows that a sparse
gradient leaves out. These sum repeated rows first and leave the others alone; only Adam moves all.
"""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from .._core import hooks, placement, step
from .._core.update_kernels import descend, run_kernel
from .._private import internals
from .base_optimizer import Pairs
from .eager_updates import EagerMinimizer


class Optimizer(EagerMinimizer, keras.optimizers.Optimizer):
    """The rate is a number, a tensor, a function, or a schedule of the model's global step."""

    def __init__(self, learning_rate: Any, name: str, **settings: Any) -> None:
        if tf.is_tensor(learning_rate):
            rate: Any = lambda: learning_rate  # noqa: E731
        else:
            rate = learning_rate if callable(learning_rate) else float(learning_rate)
        super().__init__(rate, name=name.replace("/", ">"))
        self.slot_suffix, self.settings = name, settings
        self._counter: Any = None

    def __deepcopy__(self, memo: Any) -> "Optimizer":
        return self  # All that changes is the model's.

    @property
    def iterations(self) -> Any:
        """The global step of the model that this trains."""
        this = step.running_step()
        if this is not None:
            self._counter = this.model.step_counter
        return super().iterations if self._counter is None else self._counter

    @keras.optimizers.Optimizer.learning_rate.getter
    def learning_rate(self) -> Any:
        rate = internals.schedule_of(self)
        if isinstance(rate, keras.optimizers.schedules.LearningRateSchedule):
            rate = rate(self.iterations)
        return tf.convert_to_tensor(rate() if callable(rate) else rate)

    def get_name(self) -> str:
        return self.slot_suffix

    def get_config(self) -> dict[str, Any]:
        rate = super().get_config()["learning_rate"]
        return {"learning_rate": rate, "name": self.slot_suffix, **self.settings}

    def apply(self, grads: Sequence[Any], trainable_variables: Sequence[Any]) -> None:
        """Keras's way in, which counts a step."""
        self.apply_gradients(zip(grads, trainable_variables, strict=True), self.iterations)

    def _update_all(self, pairs: Pairs) -> None:
        rate = self.learning_rate
        hooks.observer.optimizer(self, rate)
        for gradient, weight in pairs:
            with placement.beside(weight):
                self.update_step(gradient, weight, tf.cast(rate, weight.dtype))

    def _handle(self, weight: tf.Variable, key: str, start: float = 0.0) -> tf.Tensor:
        return self._slot(weight, key, self.slot_suffix, start).handle

    def _setting(self, name: str, weight: tf.Variable) -> tf.Tensor:
        value = self.settings[name]
        return tf.cast(value() if callable(value) else value, weight.dtype)


class SGD(Optimizer):
    """Plain gradient descent."""

    def __init__(
        self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent"
    ) -> None:
        super().__init__(learning_rate, name)

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        descend(gradient, variable, learning_rate)


class Momentum(Optimizer):
    """Applies the current rate to the whole velocity."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, name, momentum=momentum, use_nesterov=use_nesterov)

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        run_kernel(
            "Momentum",
            gradient,
            variable,
            accum=self._handle(variable, "momentum"),
            lr=learning_rate,
            momentum=self._setting("momentum", variable),
            use_nesterov=bool(self.settings["use_nesterov"]),
        )


class Adagrad(Optimizer):
    """Has no epsilon."""

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        super().__init__(learning_rate, name, initial_accumulator_value=initial_accumulator_value)

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        squares = self._handle(variable, "accumulator", self.settings["initial_accumulator_value"])
        run_kernel("Adagrad", gradient, variable, accum=squares, lr=learning_rate)


class Adam(Optimizer):
    """Keeps its age in the powers of its betas, which need not follow the global step."""

    nesterov = False
    betas: tuple[str, ...] = ("beta1", "beta2")  # Those whose powers are kept.

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(learning_rate, name, beta1=beta1, beta2=beta2, epsilon=epsilon)

    def _power(self, beta: str) -> tf.Variable:
        return self._scalar(f"{beta}_power", self.settings[beta], tf.float32)

    def _power_for(self, beta: str, gradient: Any, weight: tf.Variable) -> tf.Tensor:
        """Two applications in one step are of one age, unless the second waits for the first."""
        power, this = tf.convert_to_tensor(self._power(beta)), step.running_step()
        if this is not None and this.trace is not None:
            this.trace.read_along(power, getattr(gradient, "values", gradient))
        return tf.cast(power, weight.dtype)

    def _update_all(self, pairs: Pairs) -> None:
        powers = {beta: self._power(beta) for beta in self.betas}
        super()._update_all(pairs)
        for beta, power in powers.items():
            power.assign(power * self._setting(beta, power))

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        run_kernel(
            "Adam",
            tf.convert_to_tensor(gradient),  # Every row moves, so a dense gradient costs no more.
            variable,
            m=self._handle(variable, "m"),
            v=self._handle(variable, "v"),
            beta1_power=self._power_for("beta1", gradient, variable),
            beta2_power=self._power_for("beta2", gradient, variable),
            lr=learning_rate,
            use_nesterov=self.nesterov,
            **{name: self._setting(name, variable) for name in ("beta1", "beta2", "epsilon")},
        )

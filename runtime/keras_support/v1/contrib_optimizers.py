"""The optimizers that were in TF1's contrib, with their arithmetic and slot names."""

from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from .._core import step
from .._core.indexed_slices import sum_duplicates
from .._core.update_kernels import run_op
from .._core.weights import weight_name
from .._distribute import updates
from ..optimizers.base_optimizer import Minimizer, Pairs
from ..optimizers.optimizers import Adam, Momentum, Optimizer, run_kernel
from .moving_averages import ExponentialMovingAverage


def set_rows(variable: tf.Variable, indices: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    run_op(
        "ResourceScatterUpdate", variable, resource=variable.handle, indices=indices, updates=rows
    )
    return rows


def subtract_rows(variable: tf.Variable, indices: tf.Tensor, rows: tf.Tensor) -> None:
    run_op("ResourceScatterSub", variable, resource=variable.handle, indices=indices, updates=rows)


class _RowwiseAdam(Adam):
    """Moves only the rows that a sparse gradient names."""

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        if not isinstance(gradient, tf.IndexedSlices):
            return super().update_step(gradient, variable, learning_rate)
        rows = sum_duplicates(gradient)
        m, v = (self._slot(variable, key, self.slot_suffix) for key in "mv")
        power1, power2 = (self._power_for(x, gradient, variable) for x in ("beta1", "beta2"))
        mean = self._average(m, rows.indices, rows.values, self._setting("beta1", variable))
        square = self._average(v, rows.indices, rows.values**2, self._setting("beta2", variable))
        if self.nesterov:
            beta1 = self._setting("beta1", variable)
            mean = beta1 * mean + (1 - beta1) * rows.values
        rate = learning_rate * tf.sqrt(1 - power2) / (1 - power1)
        change = rate * mean / (tf.sqrt(square) + self._setting("epsilon", variable))
        subtract_rows(variable, rows.indices, change)

    def _average(self, slot: tf.Variable, indices: Any, values: Any, beta: Any) -> tf.Tensor:
        return set_rows(slot, indices, beta * tf.gather(slot, indices) + (1 - beta) * values)


class LazyAdam(_RowwiseAdam):
    """Leaves the moments of the other rows alone, too."""


class Nadam(_RowwiseAdam):
    """Adam with Nesterov momentum. The moments of all rows decay."""

    nesterov = True

    def _average(self, slot: tf.Variable, indices: Any, values: Any, beta: Any) -> tf.Tensor:
        slot.assign(slot * beta)
        return set_rows(slot, indices, tf.gather(slot, indices) + (1 - beta) * values)


def adamax_update(gradient: Any, weight: tf.Variable, m: Any, v: Any, **settings: Any) -> None:
    """`settings` are the kernel's: lr, beta1, beta2, beta1_power and epsilon."""
    if not isinstance(gradient, tf.IndexedSlices):
        return run_kernel("AdaMax", gradient, weight, m=m.handle, v=v.handle, **settings)
    rows, beta1 = sum_duplicates(gradient), settings["beta1"]
    at, values = rows.indices, rows.values
    mean = set_rows(m, at, beta1 * tf.gather(m, at) + (1 - beta1) * values)
    peak = set_rows(v, at, tf.maximum(settings["beta2"] * tf.gather(v, at), tf.abs(values)))
    rate = settings["lr"] / (1 - settings["beta1_power"])
    subtract_rows(weight, at, rate * mean / (peak + settings["epsilon"]))


class AdaMax(Adam):
    """Adam with a decaying maximum in the place of its second moment."""

    betas = ("beta1",)

    def __init__(self, *args: Any, name: str = "AdaMax", **kwargs: Any) -> None:
        super().__init__(*args, name=name, **kwargs)  # type: ignore[misc]

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        adamax_update(
            gradient,
            variable,
            *(self._slot(variable, key, self.slot_suffix) for key in "mv"),
            lr=learning_rate,
            beta1_power=self._power_for("beta1", gradient, variable),
            **{name: self._setting(name, variable) for name in ("beta1", "beta2", "epsilon")},
        )


class _WeightDecay(Optimizer):
    """Shrinks a weight, or the rows given, before its update. The rate plays no part in that."""

    default_name = ""
    _decayed: frozenset[str] = frozenset()  # Empty for all.

    def __init__(self, weight_decay: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"name": self.default_name} | kwargs)
        self.settings["weight_decay"] = weight_decay

    def minimize(self, *args: Any, decay_var_list: Any = None, **kwargs: Any) -> Any:
        """As in TF1, `decay_var_list` takes effect only in `apply_gradients`."""
        return super().minimize(*args, **kwargs)

    def apply_gradients(self, *args: Any, decay_var_list: Any = None, **kwargs: Any) -> Any:
        self._decayed = _names(decay_var_list)
        return super().apply_gradients(*args, **kwargs)

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        if not self._decayed or weight_name(variable) in self._decayed:
            decay = self._setting("weight_decay", variable)
            if isinstance(gradient, tf.IndexedSlices):
                rows, _ = tf.unique(gradient.indices)
                subtract_rows(variable, rows, decay * tf.gather(variable, rows))
            else:
                variable.assign_sub(decay * variable)
        super().update_step(gradient, variable, learning_rate)


def _names(weights: Iterable[Any] | None) -> frozenset[str]:
    return frozenset(weight_name(updates.tf_variable(weight)) for weight in weights or ())


class AdamW(_WeightDecay, Adam):
    """Adam, after each weight has shrunk by the share `weight_decay`."""

    default_name = "AdamW"


class MomentumW(_WeightDecay, Momentum):
    """Momentum, after each weight has shrunk by the share `weight_decay`."""

    default_name = "MomentumW"


class LARS(Momentum):
    """Scales each dense gradient by the ratio of its weight's norm to its own."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: float = 0.9,
        weight_decay: float = 0.0001,
        eeta: float = 0.001,
        epsilon: float = 0.0,
        name: str = "LARSOptimizer",
        skip_list: Sequence[str] | None = None,
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, momentum, name=name, use_nesterov=use_nesterov)
        self.settings.update({"weight_decay": weight_decay, "eeta": eeta, "epsilon": epsilon})
        self.settings["skip_list"] = skip_list

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        if isinstance(gradient, tf.IndexedSlices):
            return super().update_step(gradient, variable, learning_rate)
        settings = self.settings
        if not any(part in f"{weight_name(variable)}:0" for part in settings["skip_list"] or ()):
            size, pull, decay = tf.norm(variable), tf.norm(gradient), settings["weight_decay"]
            trust = settings["eeta"] * size / (pull + decay * size + settings["epsilon"])
            learning_rate *= tf.where((size > 0) & (pull > 0), trust, 1)
            gradient += decay * variable
        super().update_step(gradient * learning_rate, variable, tf.ones_like(learning_rate))


class AveragingOptimizer(Minimizer):
    """Runs `opt`, and then moves an average of each weight that it trained."""

    def __init__(
        self,
        opt: Minimizer,
        average_decay: Any = 0.9999,
        num_updates: Any = None,
        sequential_update: bool = True,
    ) -> None:
        self.optimizer, self.averages = opt, ExponentialMovingAverage(average_decay, num_updates)

    @step.effect
    def apply_gradients(
        self, grads_and_vars: Iterable[Any], global_step: Any = None, name: str | None = None
    ) -> Any:
        pairs: Pairs = [pair for pair in grads_and_vars if pair[0] is not None]
        self.optimizer.apply_gradients(pairs, global_step)
        return self.averages.apply([weight for _, weight in pairs])

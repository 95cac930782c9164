"""The optimizers of Keras 2, whose state and settings were variables named after the optimizer."""

from collections.abc import Iterable
from typing import Any

import keras
import tensorflow as tf

from .._core import step
from .._core.indexed_slices import sum_duplicates
from .._distribute import gradients, updates
from .._private import internals
from ..optimizers.base_optimizer import Pairs, op_variable
from ..optimizers.optimizers import Optimizer, descend, run_kernel
from ..optimizers.proximal import apply_ftrl
from .contrib_optimizers import adamax_update, set_rows, subtract_rows


class _Keras2(Optimizer):
    """Counts its steps in `iterations`, which a model function sets to the global step."""

    of_keras_2 = True  # These were no `tf.train.Optimizer`s.
    default_rate = 0.001
    defaults: tuple[tuple[str, Any], ...] = ()  # The other parameters, in order.
    saved: tuple[str, ...] = ()  # Those that Keras 2 kept in variables.
    _given_counter: Any = None
    _saved_rate: Any = None  # The variable that the steps read, once there is one.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        ordered: dict[str, Any] = {"learning_rate": self.default_rate, **dict(self.defaults)}
        ordered.setdefault("name", type(self).__name__)
        common: dict[str, Any] = {
            "decay": 0.0,
            "clipvalue": None,
            "clipnorm": None,
            "global_clipnorm": None,
        }
        if "lr" in kwargs:
            kwargs["learning_rate"] = kwargs.pop("lr")
        if unknown := kwargs.keys() - ordered.keys() - common.keys():
            raise TypeError(f"{type(self).__name__} takes no {', '.join(sorted(unknown))}.")
        super().__init__(**ordered | common | dict(zip(ordered, args, strict=False)) | kwargs)

    @property
    def iterations(self) -> Any:
        if self._given_counter is not None or step.running_step() is None:
            return super().iterations if self._given_counter is None else self._given_counter
        return self._scalar("iter", 0, tf.int64)

    def __setattr__(self, name: str, value: Any) -> None:
        # With a setter, Keras would first read the old value, which makes its variable.
        super().__setattr__("_given_counter" if name == "iterations" else name, value)
        if name == "learning_rate" and self._saved_rate is not None:
            self._saved_rate.assign(value)

    @Optimizer.learning_rate.getter
    def learning_rate(self) -> Any:
        is_asked = self._saved_rate is not None and step.running_step() is None
        return self._saved_rate.read_value() if is_asked else super().learning_rate

    def get_gradients(self, loss: tf.Tensor, params: Any) -> list[Any]:
        return gradients.gradients(loss, tf.nest.flatten(params))

    def get_updates(self, loss: tf.Tensor, params: Any) -> list[Any]:
        return [self.minimize(loss, params)]

    def minimize(self, loss: Any, var_list: Any, global_step: Any = None, **_: Any) -> Any:  # type: ignore[override]
        if not step.current().training:
            return tf.no_op()
        if global_step is not None:
            self._given_counter = global_step
        weights = tf.nest.flatten(var_list() if callable(var_list) else var_list)
        found = self.get_gradients(loss() if callable(loss) else loss, weights)
        return self.apply_gradients(zip(found, weights, strict=True))

    def apply_gradients(self, grads_and_vars: Iterable[Any], *_: Any, **__: Any) -> Any:
        counter = self.iterations if step.current().training else None
        return super().apply_gradients(grads_and_vars, counter)

    def _slot_name(self, primary: str, suffix: str) -> str:
        return f"{step.current().op_prefix}{self._scope()}/{primary}/{suffix}"

    def _scope(self) -> str:
        state, this = self._state(), step.current()
        state.scope = state.scope or this.unique("op", this.op_prefix, self.slot_suffix)
        return state.scope

    def _scalar(self, name: str, start: Any, dtype: Any = None) -> tf.Variable:
        scalars = self._state().scalars
        if name not in scalars:
            scalars[name] = op_variable(f"{self._scope()}/{name}", start, dtype)
        return scalars[name]

    def _value(self, name: str, value: Any) -> Any:
        """A plain number starts a variable, so a checkpoint's value wins, as it did in Keras 2."""
        if tf.is_tensor(value) or callable(value):
            return value() if callable(value) else value
        return self._scalar(name, float(value), tf.float32).read_value()

    def _setting(self, name: str, weight: tf.Variable) -> tf.Tensor:
        value = self.settings[name]
        return tf.cast(self._value(name, value) if name in self.saved else value, weight.dtype)

    def _part(self, weight: tf.Variable, key: str, start: float = 0.0) -> tf.Variable:
        return self._slot(weight, key, key, start)

    def _power(self, beta: str, weight: tf.Variable) -> tf.Tensor:
        return self._setting(beta, weight) ** tf.cast(self.iterations + 1, weight.dtype)

    def _clipped(self, found: list[Any]) -> list[Any]:
        value, norm, overall = map(self.settings.get, ("clipvalue", "clipnorm", "global_clipnorm"))
        if value is not None:
            found = [tf.clip_by_value(gradient, -value, value) for gradient in found]
        if norm is not None:
            found = [tf.clip_by_norm(gradient, norm) for gradient in found]
        return found if overall is None else list(tf.clip_by_global_norm(found, overall)[0])

    def _update_all(self, pairs: Pairs) -> None:
        given, rate = internals.schedule_of(self), self.learning_rate
        if isinstance(given, keras.Variable):
            rate = self._scalar("learning_rate", given.value.read_value, tf.float32)
            self._saved_rate = rate
        decay = self._value("decay", self.settings["decay"])
        if self.settings["decay"]:
            rate = rate / (1 + decay * tf.cast(self.iterations, tf.float32))
        clipped = self._clipped([gradient for gradient, _ in pairs])
        for gradient, (_, weight) in zip(clipped, pairs, strict=True):
            for name in self.saved:
                self._setting(name, weight)
            self.update_step(gradient, updates.tf_variable(weight), tf.cast(rate, weight.dtype))


class SGD(_Keras2):
    """Its velocity holds the rate, so a new rate does not scale what has built up."""

    default_rate, defaults, saved = 0.01, (("momentum", 0.0), ("nesterov", False)), ("momentum",)

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        if not tf.is_tensor(self.settings["momentum"]) and not self.settings["momentum"]:
            return descend(gradient, variable, learning_rate)
        run_kernel(
            "KerasMomentum",
            gradient,
            variable,
            accum=self._part(variable, "momentum").handle,
            lr=learning_rate,
            momentum=self._setting("momentum", variable),
            use_nesterov=self.settings["nesterov"],
        )


class Adagrad(_Keras2):
    """Adds `epsilon` to the root of the summed squares."""

    defaults = (("initial_accumulator_value", 0.1), ("epsilon", 1e-7))

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        squares = self._part(variable, "accumulator", self.settings["initial_accumulator_value"])
        settings = {"lr": learning_rate, "epsilon": self._setting("epsilon", variable)}
        run_kernel("AdagradV2", gradient, variable, accum=squares.handle, **settings)


class Adam(_Keras2):
    """Takes its age from `iterations`. A sparse gradient moves every row."""

    defaults = (("beta_1", 0.9), ("beta_2", 0.999), ("epsilon", 1e-7), ("amsgrad", False))
    saved = ("beta_1", "beta_2")

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        slots = ("m", "v", "vhat") if self.settings["amsgrad"] else ("m", "v")
        run_kernel(
            "AdamWithAmsgrad" if self.settings["amsgrad"] else "Adam",
            tf.convert_to_tensor(gradient),
            variable,
            lr=learning_rate,
            beta2_power=self._power("beta_2", variable),
            **_moment_settings(self, variable),
            **{key: self._part(variable, key).handle for key in slots},
        )


def _moment_settings(optimizer: _Keras2, weight: tf.Variable) -> dict[str, tf.Tensor]:
    names = ("beta_1", "beta_2", "epsilon")
    settings = {name.replace("_", ""): optimizer._setting(name, weight) for name in names}
    return settings | {"beta1_power": optimizer._power("beta_1", weight)}


class Adamax(_Keras2):
    """Adam with a decaying maximum in the place of its second moment."""

    defaults, saved = Adam.defaults[:3], Adam.saved

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        m, v = (self._part(variable, key) for key in "mv")
        adamax_update(
            gradient, variable, m, v, lr=learning_rate, **_moment_settings(self, variable)
        )


class Adadelta(_Keras2):
    """Scales each step by the ratio of the recent updates to the recent gradients."""

    defaults, saved = (("rho", 0.95), ("epsilon", 1e-7)), ("rho",)

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        run_kernel(
            "Adadelta",
            gradient,
            variable,
            accum=self._part(variable, "accum_grad").handle,
            accum_update=self._part(variable, "accum_var").handle,
            lr=learning_rate,
            **{name: self._setting(name, variable) for name in ("rho", "epsilon")},
        )


class RMSprop(_Keras2):
    """Its mean square starts at zero."""

    defaults = (("rho", 0.9), ("momentum", 0.0), ("epsilon", 1e-7), ("centered", False))
    saved = ("rho", "momentum")

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        settings = {name: self._setting(name, variable) for name in ("rho", "momentum", "epsilon")}
        slots = {"ms": self._part(variable, "rms")}
        if self.settings["centered"]:
            slots["mg"] = self._part(variable, "mg")
        if tf.is_tensor(self.settings["momentum"]) or self.settings["momentum"]:
            slots["mom"] = self._part(variable, "momentum")
            kernel = "CenteredRMSProp" if "mg" in slots else "RMSProp"
            settings |= {key: slot.handle for key, slot in slots.items()}
            return run_kernel(kernel, gradient, variable, lr=learning_rate, **settings)
        # Without momentum, epsilon stands outside the root, and the averages of all rows decay.
        rho, sparse = settings["rho"], isinstance(gradient, tf.IndexedSlices)
        rows = sum_duplicates(gradient) if sparse else None
        values = gradient if rows is None else rows.values

        def average(slot: tf.Variable, new: tf.Tensor) -> tf.Tensor:
            if rows is None:
                slot.assign(rho * slot + (1 - rho) * new)
                return slot.read_value()
            slot.assign(rho * slot)
            return set_rows(slot, rows.indices, tf.gather(slot, rows.indices) + (1 - rho) * new)

        spread = average(slots["ms"], tf.square(values))
        if "mg" in slots:
            spread -= tf.square(average(slots["mg"], values))
        change = learning_rate * values / (tf.sqrt(spread) + settings["epsilon"])
        if rows is None:
            variable.assign_sub(change)
        else:
            subtract_rows(variable, rows.indices, change)


class Ftrl(_Keras2):
    """Follow the regularized leader, on the rows that a gradient names."""

    defaults = (
        ("learning_rate_power", -0.5),
        ("initial_accumulator_value", 0.1),
        ("l1_regularization_strength", 0.0),
        ("l2_regularization_strength", 0.0),
        ("name", "Ftrl"),
        ("l2_shrinkage_regularization_strength", 0.0),
        ("beta", 0.0),
    )
    saved = (
        "learning_rate_power",
        "l1_regularization_strength",
        "l2_regularization_strength",
        "beta",
    )

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        accum = self._part(variable, "accumulator", self.settings["initial_accumulator_value"])
        linear = self._part(variable, "linear")
        apply_ftrl(self, gradient, variable, learning_rate, accum=accum, linear=linear)

"""Moving averages of weights and tensors, saved under TF1's names."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from .._core import step, variables
from .._core.op_names import op_name
from .._core.weights import all_weights, trainable_weights, weight_name
from .._distribute import replicas, updates
from ..optimizers.base_optimizer import slot_name
from .scope_state import current_scope

_AVERAGED = "moving_average_variables"


@step.effect
def assign_moving_average(
    variable: Any, value: Any, decay: Any, zero_debias: bool = True, name: str | None = None
) -> tf.Tensor:
    """Move `variable` towards `value`. `zero_debias` corrects for its having started at zero."""
    variable = updates.tf_variable(variable)
    value, rate = tf.convert_to_tensor(value), tf.cast(1.0 - decay, variable.dtype)
    value = replicas.average(value) if replicas.is_local(value) else value
    if not zero_debias:
        return updates.assign_sub(variable, (variable - value) * rate)

    def zeros(name: str, shape: Any) -> tf.Variable:
        this, scope, primary = step.current(), current_scope().prefix, weight_name(variable)
        own, former = (
            this.unique("debias", f"{scope}{primary}/", name),
            this.model.store.named_after_ops,
        )
        name = f"{scope}{primary}/{own}"
        if primary in former:
            former[name] = f"{scope}{former[primary]}/{own}"
        return variables.get_variable(name, lambda: tf.zeros(shape, variable.dtype))

    biased, count = zeros("biased", variable.shape), zeros("local_step", [])
    average = updates.assign_sub(biased, (biased - value) * rate)
    return updates.assign(variable, average / (1 - (1 - rate) ** updates.assign_add(count, 1)))


@dataclasses.dataclass(eq=False)
class ExponentialMovingAverage:
    """Keeps a shadow of each weight or tensor that it is applied to."""

    decay: Any
    num_updates: Any = None
    zero_debias: bool = False
    name: str = "ExponentialMovingAverage"

    @step.effect
    def apply(self, var_list: Iterable[Any] | None = None) -> Any:
        """Move the shadows of `var_list`, or of all trainable weights. Only training does."""
        decay = tf.cast(self.decay, tf.float32)
        if self.num_updates is not None:
            count = tf.cast(self.num_updates, tf.float32)
            decay = tf.minimum(decay, (1 + count) / (10 + count))
        for given in trainable_weights() if var_list is None else var_list:
            value = given if isinstance(given, tf.Tensor) else updates.tf_variable(given)
            shadow = self.average(value)
            shadow = self._new_shadow(value) if shadow is None else shadow
            debias = self.zero_debias and not isinstance(value, tf.Variable)
            assign_moving_average(shadow, value, decay, debias)
        return tf.no_op()

    def average(self, var: Any) -> tf.Variable | None:
        """The shadow of `var`, once `apply` has seen it."""
        var = var if isinstance(var, tf.Tensor) else updates.tf_variable(var)
        return self._shadows().get(id(var), (None, None))[1]

    def average_name(self, var: Any) -> str:
        shadow = self.average(var)
        if shadow is not None:
            return weight_name(shadow)
        return f"{step.current().op_prefix}{weight_name(updates.tf_variable(var))}/{self.name}"

    def variables_to_restore(self, moving_avg_variables: Any = None) -> dict[str, tf.Variable]:
        """For each variable, the name to read it from so that weights get their averages."""
        if moving_avg_variables is None:
            moving_avg_variables = [*trainable_weights(), *step.collection(_AVERAGED)]
        averaged = {self.average_name(x): updates.tf_variable(x) for x in moving_avg_variables}
        taken = set(map(weight_name, averaged.values()))
        return {weight_name(x): x for x in all_weights() if weight_name(x) not in taken} | averaged

    def _shadows(self) -> dict[int, tuple[Any, tf.Variable]]:
        """They are found anew in each step, which this object may outlast."""
        known = step.collection("shadows")
        if not any(owner is self for owner, _ in known):
            known.append((self, {}))
        found: dict[int, Any] = next(shadows for owner, shadows in known if owner is self)
        return found

    def _new_shadow(self, value: Any) -> tf.Variable:
        if isinstance(value, tf.Variable):
            step.collection(_AVERAGED).append(value)
            shadow = variables.get_variable(
                slot_name(weight_name(value), self.name), value.read_value
            )
            fed = getattr(step.current().trace, "fed_first_values", {})
            if id(value) in fed:
                fed[id(shadow)] = fed[id(value)]
        else:
            name = _shadow_name(value, self.name)
            shadow = variables.get_variable(name, lambda: tf.zeros(value.shape, value.dtype))
        self._shadows()[id(value)] = value, shadow
        return shadow


def _shadow_name(value: tf.Tensor, suffix: str) -> str:
    """TF1 used the name of the op. The first trace settles it, since replicas number theirs on."""
    this, value = step.current(), getattr(value, "stands_for", value)
    moment = tf.is_symbolic_tensor(value) and value.op.type == "Squeeze"
    kind = "moments/Squeeze" if moment else "averaged"
    place = this.op_prefix + this.unique("averaged", this.op_prefix, kind)
    former, store = slot_name(place, suffix), this.model.store
    names: list[str] = [name for name, each in store.named_after_ops.items() if each == former]
    if names:
        return names[0]
    has_own = tf.is_symbolic_tensor(value) and (this.trace or not moment)
    own = op_name(value.op) if has_own else place
    name = former if own == place else slot_name(own, suffix)
    while name in store.saved:
        name = slot_name(own, suffix)
    store.named_after_ops[name] = former
    return name

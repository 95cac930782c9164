"""The weights, penalties and tables of the model that is running, under their TF1 names."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import keras
import tensorflow as tf

from .._private import internals
from . import step, variables

T = TypeVar("T")
REGULARIZATION_LOSSES = "regularization_losses"
OPTIONAL = "keras_support/"  # Starts the names of state that a checkpoint need not have.


@dataclasses.dataclass(frozen=True, eq=False)
class Penalty:
    """A regularization loss, which is not computed unless the model asks for it."""

    name: str
    regularizer: Callable[[Any], Any]
    weight: Any

    def compute(self) -> Any:
        stock = keras.regularizers.L1 | keras.regularizers.L2 | keras.regularizers.L1L2
        if isinstance(self.regularizer, stock):
            factors = [getattr(self.regularizer, name, 0) for name in ("l1", "l2")]
            if not any(map(tf.get_static_value, factors)):
                return tf.zeros([], self.weight.dtype)  # A real term would densify the gradient.
        return self.regularizer(self.weight)


def in_scope(name: str, scope: Any) -> bool:
    """TF1's filter: `scope` is a pattern for the start of the name."""
    return not scope or re.match(getattr(scope, "name", scope), name) is not None


def _keras_weights() -> list[keras.Variable]:
    """Those of the layers that TF1 did not make through a scope."""
    layers = [*step.current().model.own_layers(), *step.collection("kept_layers")]
    return [weight for layer in layers for weight in layer.weights]


def all_weights(scope: str | None = None) -> list[tf.Variable]:
    """The saved variables whose TF1 names start with the pattern `scope`, oldest first."""
    this = step.current()
    store = this.model.store
    for weight in _keras_weights():
        if weight.constraint is not None:
            internals.set_constraint(weight.value, weight.constraint)
    return [
        variable
        for name, variable in store.saved.items()
        if (name in this.variables or name in store.declared) and in_scope(f"{name}:0", scope)
    ]


def trainable_weights(scope: str | None = None) -> list[tf.Variable]:
    """Those of `all_weights` that training changes."""
    model = step.current().model
    owned = set(map(id, model.owned.weights))  # TF1 trained those of `keep_layer` even if frozen.
    kept = [x for x in model.weights if not x.trainable and id(x) not in owned]
    kept += [x for layer in model.own_layers() for x in layer.non_trainable_weights]
    frozen = {id(weight.value) for weight in [*kept, *model.owned.frozen_weights()]}
    added = set(step.collection("trainable_variables"))
    return [
        weight
        for weight in (all_weights(scope) if model.trainable or step.current().trace else [])
        if weight in added or (weight.trainable and id(weight) not in frozen)
    ]


def weight_name(weight: Any) -> str:
    """A weight's TF1 name, without the ":0" that its `name` ends in."""
    variable = weight.value if isinstance(weight, keras.Variable) else weight
    return re.sub(r":\d+$", "", variable.name)


def by_name(var_list: Any) -> dict[str, tf.Variable]:
    """What a saver is given: a dict by the names in the checkpoint, or a list."""
    named = var_list if isinstance(var_list, Mapping) else {weight_name(x): x for x in var_list}
    return {name: x.value if isinstance(x, keras.Variable) else x for name, x in named.items()}


def regularization_losses(scope: str | None = None) -> list[tf.Tensor]:
    """The penalties on the weights made so far. Those of `keep_layer` are in its `losses`."""
    terms = list(step.collection(REGULARIZATION_LOSSES))
    for layer in step.current().model.own_layers():
        regularized = [weight for weight in layer.weights if weight.regularizer is not None]
        terms += [Penalty(weight_name(w), w.regularizer, w.value) for w in regularized]
    wanted = [term for term in terms if not scope or in_scope(term.name, scope)]
    losses = [term.compute() if isinstance(term, Penalty) else term for term in wanted]
    return [loss for loss in losses if loss is not None]


def regularization_loss(scope: str | None = None) -> tf.Tensor:
    """The sum of `regularization_losses`, or zero."""
    losses = regularization_losses(scope)
    return tf.add_n(losses) if losses else tf.constant(0.0)


def get_table(make: Callable[[], T]) -> T:
    """What `make` returns, such as a lookup table: made once, outside the step."""
    this = step.running_step()
    if this is None:  # A helper that an input function shares with the model.
        return variables.outside_step(make)
    key = this.unique("table", "", f"{this.mode}:{make.__code__.co_firstlineno}")
    if key not in this.model.tables:
        this.model.tables[key] = variables.outside_step(make)
    table: T = this.model.tables[key]
    return table

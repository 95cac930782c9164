"""What every optimizer shares: gradients of the global batch, and state under TF1's names."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from .._core import op_names, step, variables
from .._core.weights import trainable_weights, weight_name
from .._distribute import gradients, updates

Pairs = list[tuple[Any, tf.Variable]]


@dataclasses.dataclass
class _State:
    """The variables that one optimizer has found in one step."""

    owner: Any
    scope: str = ""  # Only for those that name their variables after themselves.
    slots: dict[str, dict[str, tf.Variable]] = dataclasses.field(default_factory=dict)
    scalars: dict[str, tf.Variable] = dataclasses.field(default_factory=dict)


def slot_name(primary: str, suffix: str) -> str:
    """What TF1 called a variable that it made beside the one named `primary`."""
    scope = step.current().scope
    prefix = scope.prefix if scope else ""
    name = prefix + step.current().unique("scope", prefix, f"{primary}/{suffix}")
    if not any(weight_name(weight) == primary for weight, _ in step.collection("partitioned")):
        return name
    # TF1 cut the part's name off the front without allowing for the scope, so "t_0/" and the
    # like are left in its checkpoints.
    part = f"{primary}/part_0/"
    return f"{primary}/{(prefix + part)[len(part) :]}{name[len(prefix + primary) + 1 :]}"


def op_variable(name: str, value: Any, dtype: Any = None) -> tf.Variable:
    """A saved variable that is named as TF1 named ops: after name scopes and branches."""
    this = step.current()
    if this.at_top_level:
        name = this.op_prefix + this.unique("op", this.op_prefix, name)
    else:
        name = _name_in_branch(name)
    this.model.store.named_after_ops[name] = name
    return variables.get_variable(name, value, dtype=dtype)


def _name_in_branch(name: str) -> str:
    """A checkpoint settles the number of the branch, or else the first trace does."""
    this = step.current()
    model, scope = this.model, this.op_prefix
    place = f"{scope}cond/" + this.unique("in any branch", scope, name)
    prefix = scope + op_names.branch_prefix()
    numbered = prefix + this.unique("op", prefix, name)
    if place not in model.store.aliases:
        source, resumes = model.store.source, model.checkpoint and model.checkpoint.loaded
        wanted = place if resumes else numbered
        model.store.aliases[place] = source.name_for(wanted) if source else wanted
    return str(model.store.aliases[place])


class Minimizer:
    """Computes and applies gradients. Outside training, it changes nothing.

    The model owns the state, so one object may serve many runs, or each step may make its own.
    """

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)

    def minimize(
        self,
        loss: Any,
        global_step: Any = None,
        var_list: Any = None,
        gate_gradients: Any = None,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: Any = None,
        name: str | None = None,
        grad_loss: Any = None,
    ) -> Any:
        """Make one update, and count it in `global_step` if that is given."""
        if not step.current().training:
            return tf.no_op()
        pairs = self.compute_gradients(loss, var_list=var_list, grad_loss=grad_loss)
        return self.apply_gradients(pairs, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: Any = None,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: Any = None,
        grad_loss: Any = None,
    ) -> Pairs:
        """A (gradient, weight) pair for each of `var_list`, or else for each trainable weight."""
        loss = loss() if callable(loss) else loss
        chosen = trainable_weights() if var_list is None else tf.nest.flatten(var_list)
        weights = [updates.tf_variable(weight) for weight in chosen]
        if not weights:
            raise ValueError("There are no weights to train. Check var_list and its scope.")
        return list(zip(gradients.loss_gradients(loss, weights, grad_loss), weights, strict=True))

    @step.effect
    def apply_gradients(
        self, grads_and_vars: Iterable[Any], global_step: Any = None, name: str | None = None
    ) -> Any:
        """Update each weight that has a gradient, and add one to `global_step` if it is given."""
        if not step.current().training:
            return tf.no_op()
        pairs = [pair for pair in grads_and_vars if pair[0] is not None]
        if not pairs:
            raise ValueError("No weight has a gradient, so there is nothing to train.")
        weights = [updates.tf_variable(weight) for _, weight in pairs]
        found = gradients.combined([_gradient(gradient) for gradient, _ in pairs])
        self._update_all(list(zip(found, weights, strict=True)))
        _constrain(weights)
        if global_step is not None:
            updates.assign_add(global_step, 1)
        done, this = tf.no_op(), step.current()
        if this.trace is not None:  # Programs look for it by this name in a meta graph.
            name = name or getattr(self, "slot_suffix", type(self).__name__)
            unique = this.op_prefix + this.unique("update", this.op_prefix, name)
            step.collection("named_updates").append((unique, done))
        return done

    def _update_all(self, pairs: Pairs) -> None:
        raise NotImplementedError

    def get_slot(self, var: Any, name: str) -> tf.Variable | None:
        return self._state().slots.get(name, {}).get(weight_name(updates.tf_variable(var)))

    def get_slot_names(self) -> list[str]:
        return sorted(self._state().slots)

    def state_variables(self) -> list[tf.Variable]:
        """The slots and other state that this step has used so far, by name."""
        state = self._state()
        slots = [slot for named in state.slots.values() for slot in named.values()]
        return sorted([*state.scalars.values(), *slots], key=weight_name)

    def _slot(self, weight: tf.Variable, key: str, suffix: str, start: Any = 0.0) -> tf.Variable:
        """The slot `key` of `weight`. `start` is a number, or a function that gives the value."""
        named, name = self._state().slots.setdefault(key, {}), weight_name(weight)

        def filled() -> tf.Tensor:
            return tf.fill(weight.shape, tf.constant(start, weight.dtype))

        if name not in named:
            value = start if callable(start) else filled
            named[name] = variables.get_variable(self._slot_name(name, suffix), value)
        return named[name]

    def _slot_name(self, primary: str, suffix: str) -> str:
        return slot_name(primary, suffix)

    def _scalar(self, name: str, start: Any, dtype: Any = None) -> tf.Variable:
        """State that belongs to no weight, such as the powers of Adam's betas."""
        scalars = self._state().scalars
        if name not in scalars:
            scalars[name] = op_variable(name, start, dtype)
        return scalars[name]

    def _state(self) -> _State:
        states: list[_State] = step.collection("optimizer_states")
        if not any(state.owner is self for state in states):
            states.append(_State(self))
        return next(state for state in states if state.owner is self)


def _gradient(value: Any) -> Any:
    return value if isinstance(value, tf.IndexedSlices) else tf.convert_to_tensor(value)


def _constrain(weights: Sequence[tf.Variable]) -> None:
    # A layer's constraint is on its Keras variable, which the tf.Variable knows nothing of.
    of_layers = {id(x.value): x.constraint for x in step.current().model.weights if x.constraint}
    for weight in weights:
        constraint = weight.constraint or of_layers.get(id(weight))
        if constraint is not None:
            weight.assign(constraint(weight))

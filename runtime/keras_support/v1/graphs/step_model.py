"""A model whose steps compute their results from their arguments."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

from ...optimizers.base_optimizer import Minimizer
from ..variable_sharing import new_weight
from .fed_model import FedModel
from .running import graph_behind
from .steps import computed, hearing_wishes, run_updates


@dataclasses.dataclass
class _Traced:
    """What a method made of these arguments, which are kept so that their ids stay theirs."""

    arguments: list[Any]
    results: Any
    updates: list[Any]


class _Methods:
    """What Keras must not wrap."""

    def __init__(self) -> None:
        self.traced: dict[Any, dict[tuple[int, ...], _Traced]] = {}  # By method and arguments.
        self.depth = 0  # How many are being traced.


class StepModel(FedModel):
    """For a loop of your own: `call` and each `compiled_step` take and return NumPy values.

    Each parameter of these methods stands for the input that is the attribute of its name, with
    or without an underscore at one end, and is not fed if it is None. They are traced once, in the
    order in which they are written, when the constructor ends, so all variables exist from then
    on. One may call another, and then shares its results, random draws and updates. An optimizer
    that is an attribute updates in the step that tells it to; other updates go to `run_updates`.

    Args:
        numbering: As for `FedModel`, whose methods it has.

    Methods: add_variable, trace_steps

    Example:
        class Line(StepModel):
            def __init__(self):
                super().__init__()
                self.x = model_input(tf.float32, [None])
                self.slope = get_weight("slope", [])
                self.optimizer = optimizers.SGD(0.1)

            def call(self, x):
                return self.slope * x

            @compiled_step
            def train(self, x):
                loss = tf.reduce_mean((self(x) - 1) ** 2)
                self.optimizer.minimize(loss)
                return loss

        with multi_worker_strategy().scope():
            line = Line()
        loss = line.train([1.0, 2.0])
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        for name, member in list(vars(cls).items()):
            if name == "call" or hasattr(member, "step_code"):
                setattr(cls, name, _from_arguments(getattr(member, "step_code", member)))
        super().__init_subclass__(**kwargs)

    @functools.cached_property
    def _methods(self) -> _Methods:
        return _Methods()

    def _constructed(self) -> None:
        self.trace_steps()

    def add_variable(self, initial_value: Any, name: str | None = None, **options: Any) -> Any:
        """For the constructor: a weight with this first value, named as a `tf.Variable` was."""
        return new_weight(initial_value, name, **options)

    def trace_steps(self) -> None:
        """Trace them now, for a constructor that goes on to save, restore or initialize."""
        for name in dict.fromkeys(x for kind in type(self).__mro__[::-1] for x in vars(kind)):
            if code := getattr(inspect.getattr_static(self, name), "traced_code", None):
                self._trace(code, self._inputs_of(code))

    def _forward_pass(self) -> tuple[dict[str, Any], Any]:
        if (code := getattr(type(self).call, "traced_code", None)) is None:
            return super()._forward_pass()
        inputs = self._inputs_of(code)
        return inputs, self._trace(code, inputs).results

    def _inputs_of(self, code: Callable[..., Any]) -> dict[str, Any]:
        found, known = {}, vars(self.parts)
        for name in list(_signature(code).parameters)[1:]:
            spelled = [x for x in (name, f"{name}_", f"_{name}") if x in known]
            if not spelled:
                raise TypeError(
                    f"{code.__qualname__} takes {name}, but the model has no such input. Set "
                    f"`self.{name} = model_input(...)` in its constructor."
                )
            found[name] = known[spelled[0]]
        return found

    def _trace(self, code: Callable[..., Any], arguments: dict[str, Any]) -> _Traced:
        known = self._methods.traced.setdefault(code, {})
        key = tuple(map(id, arguments.values()))
        if key in known:
            return known[key]
        variables, effects = len(self.store.saved), self.trace.effects
        first = len(effects)
        self._methods.depth += 1
        try:
            with self.tracing(), hearing_wishes() as wishes:
                results = code(self, **arguments)
        finally:
            self._methods.depth -= 1
        if known and len(self.store.saved) > variables:
            raise ValueError(
                f"{code.__qualname__} was called with other tensors, and made new variables such "
                f"as {list(self.store.saved)[-1]}. Make its weights and layers in the constructor."
            )
        own = [id(each) for each in vars(self.parts).values() if isinstance(each, Minimizer)]
        updates = [*(x for maker, x in effects[first:] if id(maker) in own), *wishes.updates]
        updates = list({id(each): each for each in updates}.values())
        known[key] = _Traced(list(arguments.values()), results, updates)
        return known[key]

    def _call_step(self, code: Callable[..., Any], given: dict[str, Any]) -> Any:
        inputs = self._inputs_of(code)
        if self._methods.depth or any(map(graph_behind, given.values())):
            found = self._trace(code, inputs | given)
            if self._methods.depth:
                run_updates(*found.updates)
            return found.results
        found = self._trace(code, inputs)
        feed = {inputs[name]: value for name, value in given.items()}
        return computed(self, found.results, found.updates, feed)


_signature = functools.cache(inspect.signature)


def _from_arguments(code: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(code)
    def method(self: StepModel, *args: Any, **kwargs: Any) -> Any:
        _, *given = _signature(code).bind(self, *args, **kwargs).arguments.items()
        return self._call_step(code, {name: x for name, x in given if x is not None})

    method.traced_code = code  # type: ignore[attr-defined]
    return method

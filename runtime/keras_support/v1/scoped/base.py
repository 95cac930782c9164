"""The base of layers that open the variable scope of their name."""

import contextlib
import dataclasses
import inspect
import itertools
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self, cast

import keras
import tensorflow as tf

from ..._core import step, variables
from ..._core.weights import weight_name
from ..._private import internals
from ..scope_state import Scope, current_scope, for_this_step, open_attributes
from ..scopes import AUTO_REUSE, name_scope, repeated_scope, scope_counts, variable_scope
from ..variable_sharing import get_weight, new_weight

_UNSET: Any = object()


@dataclasses.dataclass
class _Use:
    """What a step knows of a layer."""

    layer: "Layer"  # While it lives, no other gets its id.
    scope: str = ""  # The one around its first call.
    counts: dict[str, int] | None = None  # How far layers had been numbered by then.
    sizes: Any = _UNSET  # Those that `build` has been given.


class Layer(keras.Layer):
    """A layer whose `name` is the variable scope of all that it makes. With none, it opens none.

    So its weights have TF1's names, and inherit the defaults of the scopes around it. A second
    call in one step shares them. `build` runs in each step, where `add_weight` finds its weights
    again; the layers that it makes are kept for as long as it is given the same sizes.
    As in TF1, `training` is not handed down, and `call` takes any arguments.

    Args:
        name: The scope. If it is None, the class's `default_name` is taken, and numbered.
        reuse: Whether to share the weights that have these names already. Also for a call.
        defaults: `initializer`, `regularizer`, `constraint` and `partitioner`, for all inside.

    Methods: add_weight, add_variable

    Example:
        class Gate(scoped.Layer):
            def build(self, input_shape):
                self.shift = self.add_weight("shift", [input_shape[-1]])
                self.dense = scoped.Dense(input_shape[-1])

            def call(self, x):
                return x * tf.sigmoid(self.dense(x) + self.shift)

        gate = Gate(name="gate")  # Its weights are gate/shift, gate/dense/kernel and bias.
    """

    default_name: ClassVar[str | None] = None
    #: If False, the name is only a name scope: that of ops, and of the weights of `add_variable`.
    shares_by_name: ClassVar[bool] = True
    names_its_weights = True

    name: str
    built: bool

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self: Self = super().__new__(cls)
        self._arguments = args, kwargs
        return self

    def __init__(
        self,
        name: str | Scope | None = None,
        *,
        reuse: bool | str | None = None,
        trainable: bool = True,
        **defaults: Any,
    ) -> None:
        # Never Keras's automatic name, which would use up a number of the model's stock layers.
        shown = getattr(name, "name", name) or self.default_name or type(self).__name__
        super().__init__(name=str(shown).replace("/", ">"), trainable=trainable)
        self._scope, self._reuse, self._defaults = name, reuse, defaults
        self._sizes: Any = _UNSET
        self._held: dict[str, keras.Variable] = {}

    def __setattr__(self, name: str, value: Any) -> None:
        # Keras would put a copy in the place of each list and dict.
        object.__setattr__(self, name, value)
        if "_held" in vars(self) and step.running_step() is None and _layers_in(value):
            self._list_members()

    def add_weight(
        self,
        name: str | None = None,
        shape: Any = None,
        dtype: Any = None,
        initializer: Any = None,
        **options: Any,
    ) -> Any:
        """For `build`: the `tf.Variable` of this name in the scope, as from `get_weight`."""
        if name is None:
            name = step.current().unique("weight", current_scope().prefix, "weight")
        return get_weight(name, shape, dtype, initializer, **options)

    def add_variable(self, initial_value: Any, name: str | None = None, **options: Any) -> Any:
        """For `build`: a weight with this first value, which is named as a `tf.Variable` was."""
        return new_weight(initial_value, name, **options)

    def get_config(self) -> dict[str, Any]:
        args, kwargs = self._arguments
        given = inspect.signature(type(self).__init__).bind(self, *args, **kwargs).arguments
        config = dict(itertools.islice(given.items(), 1, None))
        more: dict[str, Any] = config.pop("kwargs", {}) | config.pop("defaults", {})
        return config | more

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        given = keras.saving.deserialize_keras_object(config)
        return cls(*given.pop("args", ()), **given)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        this = step.running_step()
        if this is None:
            return self._run_in_scope(_Use(self), args, kwargs)
        use = for_this_step("uses").setdefault(id(self), _Use(self))
        with self._keeping_weights(this), self._sharing(this, use):
            return self._run_in_scope(use, args, kwargs)

    def _run_in_scope(self, use: _Use, args: Any, kwargs: dict[str, Any]) -> Any:
        with contextlib.ExitStack() as stack:
            if not self.shares_by_name:
                stack.enter_context(name_scope(cast(str | None, self._scope), self.default_name))
            elif self._scope is not None or self.default_name is not None:
                own = "reuse" not in inspect.signature(self.call).parameters
                reuse = kwargs.pop("reuse", self._reuse) if own else self._reuse
                scope = variable_scope(
                    self._scope, self.default_name, reuse=reuse, **self._defaults
                )
                stack.enter_context(scope)
            if type(self).build is not keras.Layer.build:
                self._build_for(use, self._shapes(args, kwargs))
            self.built = True
            return self._receiver().call(*args, **kwargs)

    def _receiver(self) -> Self:
        return self

    def _shapes(self, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
        """As in Keras, `x_shape` is that of the argument `x`, and another name means the first."""
        bound = inspect.signature(self.call).bind(*args, **kwargs)
        bound.apply_defaults()
        given, first = bound.arguments, next(iter(bound.arguments.values()), None)
        wanted = list(inspect.signature(type(self).build).parameters)[1:]
        return {x: _shape_of(given.get(x.removesuffix("_shape"), first)) for x in wanted}

    def _build_for(self, use: _Use, shapes: dict[str, Any]) -> None:
        sizes = [repr(x[1:] if isinstance(x, tf.TensorShape) else x) for x in shapes.values()]
        if sizes == use.sizes:
            return
        kept = {name: x for name, x in vars(self).items() if name[0] != "_" and _layers_in(x)}
        type(self).build(self, **shapes)
        if sizes == self._sizes:
            self.__dict__.update(kept)
        use.sizes = self._sizes = sizes

    @contextlib.contextmanager
    def _sharing(self, this: step.Step, use: _Use) -> Iterator[None]:
        """Have a later call in a step come to the names that the first one did."""
        around = current_scope()
        if use.counts is None:
            use.scope, use.counts = around.name, scope_counts(this)
            yield
            return
        if around.name != use.scope:
            raise ValueError(
                f"The layer {self.name} is called in the scope {use.scope!r} and then in "
                f"{around.name!r}, so its weights would have two names. Call it in one scope to "
                "share them, or make a second layer."
            )
        for inner in internals.nested_layers(self)[1:]:
            for_this_step("twins").pop(id(inner), None)
            for_this_step("uses").get(id(inner), _Use(self)).counts = None
        with repeated_scope(use.counts, around.reuse or AUTO_REUSE):
            yield

    @contextlib.contextmanager
    def _keeping_weights(self, this: step.Step) -> Iterator[None]:
        """Take the weights that are made inside, unless this layer is no part of the model."""
        opened, start, before = open_attributes(), len(this.variables), self.weights
        is_kept = bool(opened) or any(self is each for each in this.model.own_layers())
        opened += [self] if is_kept else []
        try:
            yield
        finally:
            del opened[-1:]
        store = this.model.store
        made = [x for x in itertools.islice(this.variables, start, None) if x in store.saved]
        members = self._list_members()
        inner = {weight_name(w) for layer in members for w in layer.weights}
        # A stock layer makes its weights in one step only.
        for weight in (
            w for x in members if not hasattr(x, "names_its_weights") for w in x.weights
        ):
            this.variables.setdefault(weight_name(weight), weight.value)
        if is_kept:
            own = [*map(weight_name, before), *made]
            wrappers = {x: _wrapper(store, x) for x in own if x not in inner}
            self._held = {name: x for name, x in wrappers.items() if x is not None}
            self._list_members()

    def _list_members(self) -> list[keras.Layer]:
        public = (value for name, value in vars(self).items() if name[0] != "_")
        layers = [layer for value in public for layer in _layers_in(value)]
        internals.set_members(self, layers, list(self._held.values()))
        return layers


class Network(Layer):
    """A `Layer` whose `call` leaves its results in attributes, and returns `self`.

    Each call works on a shallow copy, so one call's results are not lost to the next.
    """

    def _receiver(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin


class FunctionLayer(Layer):
    """Applies a function that makes weights. A call may pass it further options."""

    function: ClassVar[Callable[..., Any]]
    naming: ClassVar[str] = "name"  # What the function calls its name.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        keras.saving.register_keras_serializable(cls.__module__)(cls)

    def __init__(self, *args: Any, name: str | Scope | None = None, **kwargs: Any) -> None:
        super().__init__()
        self.name = str(getattr(name, "name", name) or self.name).replace("/", ">")
        self._args = args
        self._options: dict[str, Any] = kwargs | ({} if name is None else {self.naming: name})

    def call(self, inputs: Any, **options: Any) -> Any:
        return type(self).function(inputs, *self._args, **self._options | options)

    def __getattr__(self, name: str) -> Any:
        """Its weights are attributes too, such as `kernel`."""
        for full_name, weight in vars(self).get("_held", {}).items():
            if full_name.rpartition("/")[2] == name:
                return weight
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")


def _wrapper(store: variables.VariableStore, name: str) -> keras.Variable | None:
    """Keras's object for a variable: one for all layers, so that a model lists it once."""
    variable = store.saved.get(name)
    if name not in store.wrappers and variable is not None and variable.dtype != tf.string:
        with variables.named(name):
            store.wrappers[name] = keras.Variable(
                "zeros",
                variable.shape,
                variable.dtype.name,
                variable.trainable,
                name=name.replace("/", ">"),
            )
    return store.wrappers.get(name)


def _layers_in(value: Any) -> list[keras.Layer]:
    if isinstance(value, keras.Layer):
        return [value]
    items = value.values() if type(value) is dict else value if type(value) is list else ()
    return [each for each in items if isinstance(each, keras.Layer)]


def _shape_of(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_shape_of, value))
    shape = getattr(value, "shape", None)
    return None if shape is None else tf.TensorShape(shape)

"""A model's variables under their TF1 names: made once, in the same order on every worker."""

import contextlib
import contextvars
import dataclasses
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

import tensorflow as tf

from .._private import internals
from . import cluster, hooks, initial_values, placement, step
from .draws import Draws, StockDraws

T = TypeVar("T")

# What Keras keeps for itself, which no TF1 checkpoint has.
_KERAS_STATE = ("iteration", "learning_rate", "seed_generator_state")


def outside_step(function: Callable[[], T]) -> T:
    """Run `function` eagerly, free of the trace, the replica and every scope around the call."""
    with ThreadPoolExecutor(1) as thread:  # TensorFlow keeps all of these for each thread.
        return thread.submit(function).result()


def chiefs_value(strategy: tf.distribute.Strategy, own: tf.Tensor) -> tf.Tensor:
    """The chief's `own`, on the host. All workers must call this."""

    def broadcast() -> tf.Tensor:  # Making a variable does so.
        with placement.on_host():
            shared = placement.mirrored(strategy, own, pinned=True, trainable=False)
            return strategy.experimental_local_results(shared)[0].read_value()

    return own if cluster.worker_count(strategy) == 1 else outside_step(broadcast)


class Source(Protocol):
    """Where new variables find their first values."""

    def name_for(self, name: str) -> str: ...

    def value_for(self, name: str, trainable: bool) -> Any: ...

    def unclaimed(self) -> dict[str, Any]: ...


@dataclasses.dataclass(frozen=True)
class _Request:
    name: str
    local: bool


_request: contextvars.ContextVar[_Request | None] = contextvars.ContextVar("request", default=None)


@contextlib.contextmanager
def named(name: str, local: bool = False) -> Iterator[None]:
    """Give the variable that is made inside this TF1 name, or get the one that has it.

    A local variable belongs to this worker, is never saved, and restarts with each run.
    """
    token = _request.set(_Request(name, local))
    try:
        yield
    finally:
        _request.reset(token)


def get_variable(name: str, value: Any, *, local: bool = False, **options: Any) -> tf.Variable:
    """The running model's untrained variable `name`; `value` or its result starts a new one."""
    with named(name, local):
        return tf.Variable(value, trainable=False, **options)


class VariableStore:
    """Stands between all code that makes a variable for one model and the strategy."""

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self.strategy = strategy
        self.saved: dict[str, tf.Variable] = {}  # In order of creation.
        self.local: dict[str, tf.Variable] = {}
        self.declared: dict[str, tf.Variable] = {}  # Those of the model's own attributes.
        self.wrappers: dict[str, Any] = {}  # Keras's objects for those that scoped layers list.
        self.untouched: set[str] = set()  # Neither restored nor trained, so open to a warm start.
        self.outdated: set[str] = set()  # Restarted from a value that the model may compute anew.
        self.first_values: dict[str, Callable[[], Any]] = {}
        self.source: Source | None = None
        self._restarts: list[Callable[[], Any]] = []
        self.named_after_ops: dict[str, str] = {}  # Each with its name in release 0.1.0.
        self.aliases: dict[str, str] = {}  # Where the checkpoint knows a variable by another name.

    def restart_local(self) -> None:
        for restart in self._restarts:
            restart()

    def rewind_seeds(self, names: Iterable[str]) -> None:
        for value in map(self.first_values.get, names):
            if isinstance(value, Draws):
                value.rewind()

    def draw_again(self, name: str) -> None:
        """Give a saved variable its next first value, on this worker."""
        variable = self.saved[name]
        with placement.beside(variable):
            value = tf.convert_to_tensor(self.first_values[name](), dtype_hint=variable.dtype)
            variable.assign(tf.cast(value, variable.dtype))

    def take_from_chief(self, name: str) -> None:
        """Give a saved variable the chief's value. All workers must call this."""
        if cluster.worker_count(self.strategy) > 1:
            cluster.agree(self.strategy, f"initializes {name}")
            with placement.beside(self.saved[name]):
                own = self.strategy.experimental_local_results(self.saved[name])[0].read_value()
                self.saved[name].assign(chiefs_value(self.strategy, own))

    def creating(self, model: Any) -> contextlib.AbstractContextManager[None]:
        """Inside this, making a variable that has a known name returns the known one."""

        def create(_: Any, **options: Any) -> tf.Variable:
            request, this = _request.get(), step.running_step()
            if request is None:
                return self._for_keras(model, this, options)
            return self._get(request.name, request.local, this, options)

        scope: contextlib.AbstractContextManager[None] = tf.variable_creator_scope(create)
        return scope

    def _for_keras(self, model: Any, this: step.Step | None, options: dict[str, Any]) -> Any:
        """A variable that a Keras object makes, named after the layers that it is in."""
        own_name = options.get("name") or "Variable"
        if options.get("synchronization") == tf.VariableSynchronization.ON_READ:
            return self._metric_state(own_name, this, options)
        if own_name in _KERAS_STATE:
            return self._keras_state(options)
        parts = [*internals.layer_path(), own_name]
        if parts[0] == getattr(model, "name", None) and len(parts) > 1:
            del parts[0]
        # The layers of `get_layer`, and the model's attributes, carry their whole TF1 name.
        scoped = [i for i, part in enumerate(parts) if this and _unescaped(part) in this.layers]
        stock = (x for x in model.own_layers() if not hasattr(x, "names_its_weights"))
        if this is None or (not scoped and any(x.name == parts[0] for x in stock)):
            name = _unescaped("/".join(parts))
            while name in self.declared:
                name = _next_name(name)
            self.declared[name] = self._get(name, False, this, options)
            return self.declared[name]
        if scoped:
            name = _unescaped("/".join(parts[scoped[-1] :]))
            return self._get(f"{name}_1" if name in this.unshared else name, False, this, options)
        name = this.op_prefix + _unescaped("/".join(parts))
        while name in this.variables or name in this.unshared or name in self.declared:
            name = _next_name(name)
        this.unshared.add(name)
        if name not in self.aliases:
            self.aliases[name] = self.source.name_for(name) if self.source else name
        return self._get(self.aliases[name], False, this, options)

    def _metric_state(self, name: str, this: step.Step | None, options: dict[str, Any]) -> Any:
        if this is None:
            return outside_step(lambda: _plain(options, _first_value(options)))
        unique = this.unique("metric", "", f"{this.mode}/{name}/{options.get('shape')}")
        return self._get(unique, True, None, options)

    def _keras_state(self, options: dict[str, Any]) -> tf.Variable:
        value = _first_value(options)

        def make() -> tf.Variable:
            variable = _plain(options, value)
            if options["name"] == "seed_generator_state":  # Workers must not draw alike.
                variable[1].assign(cluster.worker_index(self.strategy) << 20)
            return variable

        return outside_step(make)

    def _get(
        self, name: str, local: bool, this: step.Step | None, options: dict[str, Any]
    ) -> tf.Variable:
        known = self.local if local else self.saved
        if name not in known:
            value, pinned = _first_value(options), self._is_pinned(name)

            def make() -> tf.Variable:
                with placement.on_host(pinned):
                    if local:
                        return self._make_local(name, value, options)
                    return self._make_saved(name, value, options, pinned)

            known[name] = internals.behave_as_in_graph(outside_step(make))
            if not local:
                self.first_values[name] = value
                hooks.observer.initialized(known[name], value if name in self.untouched else None)
        variable, shape = known[name], options.get("shape")
        if shape is not None and not variable.shape.is_compatible_with(shape):
            raise ValueError(f"{name} has shape {variable.shape}, but is now asked for as {shape}.")
        if this is not None:
            is_first = this.training and not local and name not in this.variables
            if is_first and options.get("trainable") and not variable.trainable:
                internals.set_trainable(variable)  # As with `trainable=training`, after `predict`.
                if name in self.wrappers:
                    self.wrappers[name].trainable = True
            this.variables[name] = variable
        return variable

    def _is_pinned(self, name: str) -> bool:
        """A slot or an average is named after its weight, and lives where that does."""
        parts = name.split("/")
        spans = itertools.combinations(range(len(parts)), 2)
        weights = self.saved.keys() & {"/".join(parts[start:end]) for start, end in spans}
        if weights:
            return placement.is_host(self.saved[max(sorted(weights), key=len)].device)
        return placement.is_pinned()

    def _make_local(self, name: str, value: Callable[[], Any], options: dict[str, Any]) -> Any:
        variable = _plain(options | {"name": re.sub(r"[^\w./-]", "_", name)}, value)
        self._restarts.append(lambda: variable.assign(tf.cast(value(), variable.dtype)))
        return variable

    def _make_saved(
        self, name: str, value: Callable[[], Any], options: dict[str, Any], pinned: bool
    ) -> Any:
        trainable = options.get("trainable") is not False
        stored = self.source.value_for(name, trainable) if self.source else None
        first = tf.convert_to_tensor(value() if stored is None else stored, options.get("dtype"))
        shape = options.get("shape")
        if stored is not None and shape is not None and not first.shape.is_compatible_with(shape):
            raise ValueError(
                f"The checkpoint holds {name} with shape {first.shape}, but the model needs "
                f"{shape}. Use another model directory, or the settings that it was trained with."
            )
        # Making a variable broadcasts it, so the comparison cannot wait until all exist.
        cluster.agree(self.strategy, f"creates {name} with shape {first.shape}")
        if stored is None:
            self.untouched.add(name)
        kept = {"trainable": trainable, "constraint": options.get("constraint")}
        return internals.renamed(placement.mirrored(self.strategy, first, pinned, **kept), name)


def _unescaped(name: str) -> str:
    """Keras forbids "/" in a name, so ">" stands for it."""
    return name.replace(">", "/")


def _next_name(name: str) -> str:
    """TF1 numbered the layer, if there is one, and not its weight."""
    head, slash, tail = name.rpartition("/") if "/" in name else (name, "", "")
    stem, number = re.fullmatch(r"(.*?)(?:_(\d+))?", head).groups()  # type: ignore[union-attr]
    return f"{stem}_{int(number or 0) + 1}{slash}{tail}"


def _plain(options: dict[str, Any], value: Callable[[], Any]) -> tf.Variable:
    kept = {key: options.get(key) for key in ("name", "dtype", "shape")}
    return tf.Variable(value(), trainable=False, **kept)


def _first_value(options: dict[str, Any]) -> Callable[[], Any]:
    value = options["initial_value"]
    if initial_values.is_stock(initializer := internals.initializer_behind(value)):
        dtype = tf.as_dtype(options["dtype"]).name
        return StockDraws(initializer, options["shape"], dtype)
    return value if callable(value) else constant_function(value)


def constant_function(value: Any) -> Callable[[], Any]:
    """A function that gives `value` outside the trace that may have made it."""
    if not tf.is_symbolic_tensor(value):
        return lambda: value
    hooks.observer.detaching(value)
    static = tf.get_static_value(value)  # Needs no trace, and ignores control dependencies.
    if static is not None:
        return lambda: tf.constant(static, value.dtype)
    compute = internals.detached([value])
    if compute is None:
        raise ValueError(
            f"A variable's first value, {value.name}, depends on the input, which is not read "
            "until all variables exist. Give it a constant shape and value."
        )
    ready = [compute]

    def start() -> Callable[[], Any]:
        """The seeded random ops of a new function begin their series anew."""
        function: Any = ready.pop() if ready else internals.detached([value])
        return lambda: function()[0]

    return Draws(start)

"""A model for programs with a loop of their own, which feed it NumPy values step by step."""

import collections
import contextlib
import difflib
import functools
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import tensorflow as tf

from ..._core import step, variables
from ..._distribute import updates
from ..._engine.model import ScopedModel
from ..._private import internals, trace_internals
from ..scopes import current_scope
from . import feeds, serving
from .initializing import weights_initializer
from .numbering import GraphSeeds, Numbering
from .running import Feed, Runner
from .trace import Trace, current_trace


class _Untracked:
    """What Keras must not wrap."""

    def __init__(self, model: "FedModel") -> None:
        self.trace = Trace()
        self.step = step.Step(model, step.Mode.TRAIN, graph=self.trace.graph, trace=self.trace)
        self.parts = types.SimpleNamespace()
        self.runner = Runner(model, self.step, self.trace)
        self.counter_name = "global_step"
        self.changed = False  # Whether any variable may have left its first value.
        self.initialized: set[str] = set()  # Those whose initializers the program has run.
        self.seed: Any = None  # TensorFlow's, when the trace last took it over.
        self.monitor: Any = None


def _open_for_tracing(constructor: Callable[..., None]) -> Callable[..., None]:
    """The tracing that the constructor of its base begins lasts until this one ends."""

    @functools.wraps(constructor)
    def wrapper(self: "FedModel", *args: Any, **kwargs: Any) -> None:
        with contextlib.ExitStack() as stack:
            waiting = self.__dict__.setdefault("_constructors", [])
            waiting.append(stack)
            stack.callback(waiting.pop)
            constructor(self, *args, **kwargs)

    return wrapper


def _then_tracing(constructor: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(constructor)
    def wrapper(self: "FedModel", *args: Any, **kwargs: Any) -> None:
        constructor(self, *args, **kwargs)
        if waiting := vars(self).get("_constructors"):
            waiting[-1].enter_context(self.tracing())
        else:
            self._constructed()

    return wrapper


class FedModel(ScopedModel):
    """Its constructor runs once, on symbolic inputs, as that of a functional Keras model does.

    Each `compiled_step` then computes some of the results, and needs only the inputs behind them.
    Make it inside `strategy.scope()`, and feed all workers the same global batches.

    Args:
        numbering: Models that share one give their unnamed variables different names.

    Methods: tracing, find, initialize, reset_metrics, rewind_inputs, close_queues

    Example:
        class Line(FedModel):
            def __init__(self):
                super().__init__()
                self.x = model_input(tf.float32, [None])
                self.loss = tf.reduce_mean((get_weight("slope", []) * self.x - 1) ** 2)
                self.update = optimizers.SGD(0.1).minimize(self.loss)

            @compiled_step
            def train(self, x):
                take_inputs({self.x: x})
                run_updates(self.update)
                return self.loss

        with multi_worker_strategy().scope():
            line = Line()
        loss = line.train([1.0, 2.0])
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        if is_own := "__init__" in vars(cls):
            cls.__init__ = _open_for_tracing(cls.__init__)  # type: ignore[method-assign]
        super().__init_subclass__(**kwargs)
        if is_own:
            cls.__init__ = _then_tracing(cls.__init__)  # type: ignore[method-assign]

    @_then_tracing
    def __init__(self, numbering: Numbering | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # The program has a global step only if it asks for one.
        del self.store.saved["global_step"], self.store.declared["global_step"]
        self._own = _Untracked(self)
        self.trace.graph.model = self
        if numbering is not None:
            self.trace.numbering = numbering.joined_by(self._own.step)
        self._state.seeds = GraphSeeds(self.trace.numbering.salt)
        self._state.replace_argument(numbering, None)  # A model that is loaded is on its own.
        self.stop_training, self.built = False, True

    def _constructed(self) -> None:
        """Called when the outermost constructor has ended."""

    def __setattr__(self, name: str, value: Any) -> None:
        """Keras would copy a list or a dict, and name a layer's weights after the attribute."""
        own = vars(self).get("_own")
        is_plain = isinstance(value, list | tuple | dict | set | FedModel)
        if own and (is_plain or name in vars(own.parts) or step.running_step() is own.step):
            self.__dict__[name] = vars(own.parts)[name] = value
        else:
            super().__setattr__(name, value)

    @property
    def trace(self) -> Trace:
        return self._own.trace

    @property
    def parts(self) -> Any:
        """The program's own attributes, which `call` and a feed find by name."""
        return self._own.parts

    @property
    def global_step(self) -> Any:
        """The program's own attribute of this name, or else the number of training steps."""
        if "global_step" in vars(self.parts):
            return self.parts.global_step
        return super().global_step

    @global_step.setter
    def global_step(self, value: Any) -> None:
        self.parts.global_step = value

    @property
    def loss(self) -> Any:
        """Free for the program's use, as there is no `fit`."""
        return vars(self).get("loss")

    @loss.setter
    def loss(self, value: Any) -> None:
        self.__dict__["loss"] = value

    @property
    def listed_variables(self) -> dict[str, tf.Variable]:
        """Those that are saved and initialized unless the program names others."""
        unlisted = self.trace.unlisted
        return {name: x for name, x in self.store.saved.items() if id(x) not in unlisted}

    @property
    def existing_counter(self) -> tf.Variable | None:
        """The global step, if the program has made one."""
        return self.store.saved.get(self._own.counter_name)

    def count_steps_in(self, variable: tf.Variable) -> None:
        """Have `variable` be the global step, whatever its name."""
        self._own.counter_name = variable.name.removesuffix(":0")

    @property
    def step_counter(self) -> tf.Variable:
        if self.existing_counter is None:
            with self.tracing():
                self._own.counter_name = f"{current_scope().prefix}global_step"
                variables.get_variable(self._own.counter_name, 0, dtype=tf.int64)
        return self.existing_counter

    @contextlib.contextmanager
    def tracing(self) -> Iterator["FedModel"]:
        """Make what is defined inside part of the model. Nothing is computed."""
        this, graph = self._own.step, self.trace.graph
        if step.running_step() is this:
            yield self
            return
        with contextlib.ExitStack() as stack:
            stack.enter_context(trace_internals.outside_functions())
            if (seed := internals.global_seed()) not in (None, self._own.seed):
                graph.seed, self._own.seed = seed + self.trace.numbering.salt, seed
            if not tf.distribute.has_strategy():
                stack.enter_context(self.strategy.scope())
            stack.enter_context(trace_internals.extending(graph))
            stack.enter_context(self._running(this))
            stack.enter_context(tf.variable_creator_scope(self._remembering))
            yield self

    def scope(self) -> contextlib.AbstractContextManager[Any]:
        """The strategy's scope, for code that may also be called from inside `tracing()`."""
        inside = step.running_step() is not None
        return contextlib.nullcontext() if inside else self.strategy.scope()

    def find(self, names: Any) -> Any:
        """The input, variable or tensor "name:0", or the op "name"; or a nest of them."""
        return tf.nest.map_structure(lambda x: self._named(x) if isinstance(x, str) else x, names)

    def _named(self, name: str) -> Any:
        tensors = collections.ChainMap(self.trace.inputs, self.trace.imported)
        if name in tensors:
            return tensors[name]
        if name.endswith(":0") and name[:-2] in self.store.saved:
            return self.store.saved[name[:-2]]
        try:
            return self.trace.graph.as_graph_element(name)
        except KeyError:
            known = [*tensors, *(f"{op.name}:0" for op in self.trace.graph.get_operations())]
            near = difflib.get_close_matches(name, known)
            raise KeyError(f"The model has nothing named {name!r}. Nearest: {near}.") from None

    def _remembering(self, create: Callable[..., tf.Variable], **options: Any) -> tf.Variable:
        variable = create(**options)
        copies = self.strategy.experimental_local_results(variable)
        self.trace.remember(variable, options["initial_value"], copies)
        return variable

    def initialize(self, chosen: Sequence[tf.Variable] | None = None, feed: Feed = None) -> None:
        """Give the saved variables, or the `chosen` ones, first values: a new draw each time.

        `feed` is for those whose first values are computed from inputs.
        """
        if not self.trace.fed_first_values:
            return self.draw_first_values(chosen)
        with self.tracing():
            update = weights_initializer(chosen)
        for_real(lambda: self._own.runner.values_of([update], feed, [update]))

    def draw_first_values(self, chosen: Sequence[tf.Variable] | None) -> None:
        names = {id(variable): name for name, variable in self.store.saved.items()}
        given = self.listed_variables.values() if chosen is None else chosen
        plain = list(map(updates.tf_variable, given))
        for variable in (each for each in plain if id(each) not in names):
            for_real(functools.partial(self._restart_local, variable))
        wanted = set(map(id, plain))
        for key, name in names.items():  # Oldest first, since one may start from another.
            if key in wanted:
                for_real(functools.partial(self._initialize, name))

    def rewind_seeds(self) -> None:
        """Have seeded initializers start their series again, as they did in each new session."""
        self.store.rewind_seeds(self._own.initialized)

    def reset_metrics(self) -> None:
        """Restart the streaming metrics, and all else that is not saved."""
        for_real(self.store.restart_local)

    def rewind_inputs(self) -> None:
        """Read the datasets that need no initializer from their start, as a new session did."""
        for batches in self.trace.restarts.values():
            batches.rewind()

    def close_queues(self) -> None:
        """Empty the model's queues. The threads that feed them get `CancelledError` from now on."""
        if self.trace.feeders is not None:
            self.trace.feeders.dismiss()

    def note_change(self) -> None:
        """Tell the model that its variables were set from outside."""
        self._own.changed = True

    def _weights_were_set(self) -> None:
        self.note_change()

    def _endpoint(self, input_signature: Any, inputs: Any = None, outputs: Any = None) -> Any:
        """For `export`. `inputs` and `outputs` name attributes."""
        if input_signature is not None:
            raise ValueError("The inputs have their shapes already. Name them with `inputs`.")
        return serving.endpoint(self, inputs, outputs)

    def _forward_pass(self) -> tuple[dict[str, Any], Any]:
        raise ValueError('Name the attributes to serve, as in export(path, outputs=["logits"]).')

    def observe(self, monitor: Any) -> None:
        """Have `monitor`, unless it is None, take part in each step."""
        self._own.monitor = monitor

    def stop_monitoring(self) -> None:
        """End what `Monitor.start` began: tell the callbacks, and save."""
        if self._own.monitor is not None:
            self._own.monitor.finish()

    def value_of(self, value: Any) -> Any:
        """A number as it is, or the current value of a variable or of a tensor made from them."""
        if not isinstance(value, tf.Tensor | tf.Variable | keras.Variable):
            return value
        if not tf.is_symbolic_tensor(value):
            return for_real(lambda: feeds.as_numpy(value))
        return for_real(lambda: feeds.as_numpy(self._own.runner.compute({}, [value])[value.name]))

    def _initialize(self, name: str) -> None:
        is_first = name not in self._own.initialized
        self._own.initialized.add(name)
        if is_first and not self._own.changed:
            return  # It was made with that value.
        if is_first:
            self.store.rewind_seeds([name])
        self._own.changed = True
        variables.outside_step(functools.partial(self.store.draw_again, name))
        variables.outside_step(functools.partial(self.store.take_from_chief, name))

    def _restart_local(self, variable: tf.Variable) -> None:
        first = self.trace.variables[id(variable.handle)].first_value
        value = first() if callable(first) else variables.constant_function(first)()
        variable.assign(tf.cast(value, variable.dtype))

    def call(self, inputs: Feed, outputs: Sequence[str] = ()) -> dict[str, Any]:
        """The parts that are named in `outputs`, computed from `inputs`."""
        found: dict[str, Any] = self.take_step({x: getattr(self.parts, x) for x in outputs}, inputs)
        return found

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.call(*args, **kwargs)

    def take_step(self, fetches: Any, feed: Feed) -> Any:
        monitor = self._own.monitor
        if monitor is None or self.trace.is_feeding:
            return self._own.runner.values_of(fetches, feed, fetches)
        self._own.monitor = None  # The steps that callbacks take are not watched.
        try:
            wanted, more_feed = monitor.before_step(fetches)
            this = self._own.step
            logged = {name: x for name, x in this.logs.items() if name not in this.summaries}
            both = [fetches, logged | wanted]
            values, logs = self._own.runner.values_of(both, {**(feed or {}), **more_feed}, fetches)
            monitor.after_step(logs)
        finally:
            self._own.monitor = monitor
        return values

    def _input(self, key: Any) -> Any:
        if not isinstance(key, str):
            return key
        return vars(self.parts)[key] if key in vars(self.parts) else self._named(key)


def for_real(function: Callable[[], Any]) -> Any:
    """Run `function` for real, even where it is asked for in the middle of a trace."""
    return function() if tf.executing_eagerly() else variables.outside_step(function)


def traced(method: Callable[..., Any]) -> Callable[..., None]:
    """Run a method inside its model's `tracing()`. A dict that it returns is added to `parts`."""

    @functools.wraps(method)
    def wrapper(self: FedModel, *args: Any, **kwargs: Any) -> None:
        with self.tracing():
            vars(self.parts).update(method(self, *args, **kwargs) or {})

    return wrapper


def traced_model() -> FedModel:
    """The model whose `tracing()` this is called in."""
    model: FedModel = current_trace().graph.model
    return model

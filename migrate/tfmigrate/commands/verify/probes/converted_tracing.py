"""Adds gradients, rates and outputs to the logs of a step, while the model's code is traced."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Mapping, ValuesView
from typing import Any, Iterator

import numpy as np

from . import graphs, tensors
from .converted_steps import LOG_PREFIX, Follower, Traced
from .converted_variables import Origin
from .patching import Function, after_import, package_of, user_line, wrap
from .randomness import in_input_pipeline
from .recording import PREDICT, TRAIN, Entry

_OPTIMIZERS = "tfmigrate_optimizers"
_SWITCH = "tfmigrate_fixed_noise"


class Tracer:
    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self._package = ""
        self._optimizer_line = ""
        follower.noise.shares_seeds = self._in_fed_model
        after_import("keras_support.v1.graphs.copying", self._patch_copying)

    def _in_fed_model(self) -> bool:
        this = self.support("_core.step").running_step() if self._package else None
        return this is not None and this.trace is not None

    def _patch_copying(self, module: Any) -> None:
        @wrap(module.Copier, "clone")
        def _(original: Function, copier: Any, op: Any, inputs: Any) -> Any:
            """What fills a queue draws as usual in the original, since no step runs it."""
            if op.type == "SelectV2" and _SWITCH in op.inputs[0].name and in_input_pipeline():
                inputs = [sys.modules["tensorflow"].constant(False), *inputs[1:]]
            return original(copier, op, inputs)

    def support(self, name: str) -> Any:
        return importlib.import_module(f"{self._package}.{name}")

    def _line(self, frames: Any = None) -> str:
        return user_line(self._follower.job.project, frames)

    def _step(self) -> Any:
        """The running step, if a tensor made here can leave it."""
        this = self.support("_core.step").running_step()
        if this is None or this.trace is not None:  # A fed model's steps ask for what they need.
            return None
        return this if self.support("_private.internals").current_graph() is this.graph else None

    def switch(self) -> Any:
        if not self._package or self.support("_core.step").running_step() is None:
            return None
        return sys.modules["tensorflow"].constant(True, name=_SWITCH)

    def patch_variables(self, module: Any) -> None:
        self._package = package_of(module)
        origins = self._follower.origins

        @wrap(module, "constant_function")
        def _first_value(original: Function, value: Any) -> Any:
            """Random numbers that turn out to start a variable must be drawn as usual."""
            tf = sys.modules["tensorflow"]
            for op in graphs.ancestors(
                [value] if tf.is_symbolic_tensor(value) else [], awaited=False
            ):
                if op.type == "SelectV2" and _SWITCH in op.inputs[0].name:
                    with op.graph.as_default():
                        op._update_input(0, tf.constant(False))
            return original(value)

        @wrap(module.VariableStore, "_get")
        def _(
            original: Function, store: Any, name: str, local: bool, this: Any, options: Any
        ) -> Any:
            new = not local and name not in store.saved
            variable = original(store, name, local, this, options)
            if new:
                origins[id(variable)] = origin = Origin(self._line())
                if name in store.untouched and variable.dtype.is_floating:
                    origin.draws = self._draws(module._first_value(options), variable.shape)
            return variable

    def _draws(self, make: Function, shape: Any) -> Any:
        if not tensors.needs_redrawing(shape.num_elements()):
            return None
        # An initializer may draw from NumPy, whose sequence the program's data may come from too.
        noise, state = self._follower.noise, np.random.get_state()
        noise.redrawing = True
        try:
            outside_step = self.support("_core.variables").outside_step
            return outside_step(lambda: tensors.redraw(lambda: {"": np.asarray(make())})[""])
        finally:
            noise.redrawing = False
            np.random.set_state(state)

    def patch_sharing(self, module: Any) -> None:
        @wrap(module, "weight_from_value")
        def _(original: Function, name: str, value: Any, *args: Any, **kwargs: Any) -> Any:
            """Such a weight's value is computed once, so its distribution is not seen later."""
            store = self.support("_core.step").current().model.store
            new, variable = name not in store.saved, original(name, value, *args, **kwargs)
            origin = self._follower.origins.get(id(variable))
            if new and origin is not None and origin.draws is not None:
                compute = self.support("_core.variables").constant_function(value)
                origin.draws = self._draws(compute, variable.shape)
            return variable

    def patch_gradients(self, module: Any) -> None:
        @wrap(module, "gradients")
        def _(original: Function, ys: Any, xs: Any, *args: Any, **kwargs: Any) -> Any:
            found, this = original(ys, xs, *args, **kwargs), self._step()
            if this is not None and this.mode == TRAIN:
                # Under a strategy's own arithmetic, they are summed only when they are applied.
                late = this.model.replica_math == "mirrored"
                whole = self.support("_distribute.replicas").all_sum(found) if late else found
                xs = sys.modules["tensorflow"].nest.flatten(
                    list(xs) if isinstance(xs, ValuesView) else xs
                )
                this.logs.update(gradient_logs(this.model, xs, whole, len(this.logs)))
            return found

    def patch_keras_optimizer(self, module: Any) -> None:
        @wrap(module.BaseOptimizer, "__init__")
        def _init(original: Function, *args: Any, **kwargs: Any) -> None:
            self._optimizer_line = self._line() or self._optimizer_line
            original(*args, **kwargs)

        wrap(module.BaseOptimizer, "apply")(self._apply)

    def patch_optimizers(self, module: Any) -> None:
        wrap(module.Optimizer, "_update_all")(self._apply)

    def patch_custom_optimizer(self, module: Any) -> None:
        @wrap(module.CustomOptimizer, "__init__")
        def _(original: Function, optimizer: Any, *args: Any, **kwargs: Any) -> None:
            self._optimizer_line = self._line()
            original(optimizer, *args, **kwargs)
            if self._step() is not None:
                self.support("_core.step").collection(_OPTIMIZERS).append(optimizer)

    def _apply(self, original: Function, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        this = self._step() if self._package else None
        if this is not None:
            rate = sys.modules["tensorflow"].convert_to_tensor(optimizer.learning_rate)
            this.logs[f"{LOG_PREFIX}rate:{len(this.logs)}"] = rate
        return original(optimizer, *args, **kwargs)

    def patch_model(self, module: Any) -> None:
        @wrap(module.DistributedModel, "stepping")
        @contextlib.contextmanager
        def _stepping(original: Function, *args: Any, **kwargs: Any) -> Iterator[Any]:
            outermost = self.support("_core.step").running_step() is None
            with original(*args, **kwargs) as this:
                yield this
                if outermost:
                    self._finish(this)

        @wrap(module.DistributedModel, "_outputs")
        def _outputs(original: Function, *args: Any, **kwargs: Any) -> Any:
            outputs, this = original(*args, **kwargs), self._step()
            if this and this.mode != PREDICT and this.replicas == 1:
                named = isinstance(outputs, Mapping) and "predictions" in outputs
                predictions = outputs["predictions"] if named else outputs
                doubtful = self._after_effects(this)
                for name, value in tensors.flatten(predictions, "outputs").items():
                    is_tensor = isinstance(value, sys.modules["tensorflow"].Tensor)
                    if is_tensor and not (doubtful and getattr(value, "op", None) in doubtful):
                        this.logs[f"{LOG_PREFIX}output:{name}"] = value
            return outputs

    def _after_effects(self, this: Any) -> set[Any]:
        """The ops that wait for a Python function or a check, which logging them would run."""
        unfetched = self.support("_core.unfetched_ops")
        found: set[Any] = set()
        for op in this.graph.get_operations() if this.graph else ():
            sources = [*(x.op for x in op.inputs), *op.control_inputs]
            if not found.isdisjoint(sources) or unfetched._has_effect(op):
                found.add(op)
        return found

    def describe(self, this: Any, mode: str, loss: Any) -> None:
        """Note what the step `this` has used, for the run that is about to start."""
        with self.support("_core.step").running(this):
            weights = self.support("_core.weights")
            trainable = {weights.weight_name(weight) for weight in weights.trainable_weights()}
        used, lines = [*this.model.store.declared, *this.variables], {}
        if loss is not None:
            newest, called_at = (
                sorted(graphs.ancestors([loss]), key=lambda op: -op._id),
                self._line(),
            )
            made_at = (self._line(op.traceback) for op in newest)
            lines["loss"] = next((x for x in made_at if x and x != called_at), "")
        self._follower.traced[mode] = Traced(
            used, trainable, {"optimizer": self._optimizer_line, **lines}, this.graph
        )

    def _finish(self, this: Any) -> None:
        loss = None if this.graph is None else this.logs.get("loss")
        self.describe(this, this.mode, loss)
        for optimizer in this.collected.get(_OPTIMIZERS, []):
            rate = vars(optimizer).get("learning_rate")  # Where hand-written ones tend to keep it.
            if getattr(rate, "graph", False) is this.graph:
                this.logs[f"{LOG_PREFIX}rate:{len(this.logs)}"] = rate
        if this.graph is not None and this.replicas == 1:
            if loss is None:
                self._log_layers(this, set(this.graph.get_operations()) - self._after_effects(this))
            else:
                self._log_layers(this, graphs.ancestors([loss]))

    def _log_layers(self, this: Any, forward: set[Any]) -> None:
        captured = {id(outer): inner for outer, inner in this.graph.captures}
        for name, variable in this.model.store.saved.items():
            own = this.model.strategy.experimental_local_results(variable)[0]
            handle = captured.get(id(own.handle))
            size = None if handle is None else graphs.layer_size(handle, forward)
            if size is not None:
                this.logs[f"{LOG_PREFIX}layer:{name}"] = size


def gradient_logs(model: Any, xs: list[Any], found: list[Any], number: int) -> Entry:
    """The gradients by the model's variables. `number` tells this differentiation from others."""
    tf, keras = sys.modules["tensorflow"], sys.modules["keras"]
    names, logs = {id(variable): name for name, variable in model.store.saved.items()}, {}
    for x, gradient in zip(xs, found):
        name = names.get(id(x.value if isinstance(x, keras.Variable) else x))
        if name is not None and gradient is not None:
            sparse = isinstance(gradient, tf.IndexedSlices)
            logs[f"{LOG_PREFIX}gradient:{name}#{number}"] = gradient.values if sparse else gradient
            if sparse:
                logs[f"{LOG_PREFIX}indices:{name}#{number}"] = gradient.indices
    return logs

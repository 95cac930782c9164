"""Adds gradients, rates and outputs to the logs of a step, while the model's code is traced."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from . import graphs, tensors
from .converted_steps import LOG_PREFIX, Follower, Traced
from .converted_variables import Origin
from .patching import Function, tf, user_line, wrap
from .randomness import in_input_pipeline
from .recording import PREDICT, TRAIN, Entry

_OPTIMIZERS = "tfmigrate_optimizers"
_SWITCH = "tfmigrate_fixed_noise"


class Tracer:
    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self.support: Any = None  # The program's keras_support and its hooks, once imported.
        self.hooks: Any = None
        self._optimizer_line = ""

    def _line(self, frames: Any = None) -> str:
        return user_line(self._follower.job.project, frames)

    def _running(self) -> Any:
        return self.hooks and self.hooks.running_step()

    def _step(self) -> Any:
        """The running step, if a tensor made here can leave it."""
        this = self._running()
        # A fed model's steps ask for what they need.
        return this if this and this.trace is None and this.at_top_level else None

    def in_fed_model(self) -> bool:
        return bool(self._running() and self._running().trace)

    def switch(self) -> Any:
        return tf.constant(True, name=_SWITCH) if self._running() else None

    def copying(self, op: Any, inputs: list[Any]) -> list[Any]:
        """What fills a queue draws as usual in the original, since no step runs it."""
        if _is_switched(op) and (in_input_pipeline() or _in_feeding_step()):
            return [tf.constant(False), *inputs[1:]]
        return inputs

    def detaching(self, tensor: Any) -> None:
        """Random numbers that turn out to start a variable must be drawn as usual."""
        for op in filter(_is_switched, graphs.ancestors([tensor], awaited=False)):
            with op.graph.as_default():
                op._update_input(0, tf.constant(False))

    def initialized(self, variable: Any, draw: Function | None) -> None:
        origin = self._follower.origins[id(variable)] = Origin(self._line())
        wanted = variable.dtype.is_floating and tensors.needs_redrawing(
            variable.shape.num_elements()
        )
        if draw is not None and wanted:
            origin.draws = self._draws(draw)

    def _draws(self, draw: Function) -> Any:
        # An initializer may draw from NumPy, whose sequence the program's data may come from too.
        noise, state = self._follower.noise, np.random.get_state()
        noise.redrawing = True
        try:
            with ThreadPoolExecutor(1) as thread:  # It is free of the trace and the replica.
                return thread.submit(tensors.redraw, lambda: {"": np.asarray(draw())}).result()[""]
        finally:
            noise.redrawing = False
            np.random.set_state(state)

    def gradients(self, xs: list[Any], of_whole_batch: Function) -> None:
        this = self._step()
        if this is not None and this.mode == TRAIN:
            this.logs.update(gradient_logs(this.model, xs, of_whole_batch(), len(this.logs)))

    def patch_keras(self, keras: Any) -> None:
        @wrap(keras.optimizers.Optimizer, "__init__")
        def _init(original: Function, *args: Any, **kwargs: Any) -> None:
            self._optimizer_line = self._line() or self._optimizer_line
            original(*args, **kwargs)

        @wrap(keras.optimizers.Optimizer, "apply")
        def _apply(original: Function, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
            if self._step() is not None:
                self.optimizer(optimizer, optimizer.learning_rate)
            return original(optimizer, *args, **kwargs)

    def optimizer(self, optimizer: Any, rate: Any = None) -> None:
        this = self._step()
        if rate is None:
            self._optimizer_line = self._line()
            if this is not None:
                this.collected.setdefault(_OPTIMIZERS, []).append(optimizer)
        elif this is not None:
            rate = tf.convert_to_tensor(rate)
            this.logs[f"{LOG_PREFIX}rate:{len(this.logs)}"] = rate

    def outputs(self, outputs: Any) -> None:
        this = self._step()
        if this and this.mode != PREDICT and this.replicas == 1:
            named = isinstance(outputs, Mapping) and "predictions" in outputs
            predictions = outputs["predictions"] if named else outputs
            # Logging them would run the Python function or the check that they wait for.
            doubtful = self.hooks.after_effects(this.graph) if this.graph else ()
            for name, value in tensors.flatten(predictions, "outputs").items():
                is_tensor = isinstance(value, tf.Tensor)
                if is_tensor and not (doubtful and getattr(value, "op", None) in doubtful):
                    this.logs[f"{LOG_PREFIX}output:{name}"] = value

    def describe(self, this: Any, mode: str, loss: Any) -> None:
        """Note what the step `this` has used, for the run that is about to start."""
        with self.hooks.running(this):
            trainable = set(map(self.support.weight_name, self.support.trainable_weights()))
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

    def step_traced(self, this: Any) -> None:
        loss = None if this.graph is None else this.logs.get("loss")
        self.describe(this, this.mode, loss)
        compiled = [this.model.optimizer] if this.mode == TRAIN and this.trace is None else []
        for optimizer in filter(None, [*this.collected.get(_OPTIMIZERS, []), *compiled]):
            # Where hand-written ones tend to keep it.
            rate = optimizer.learning_rate if "learning_rate" in vars(optimizer) else None
            if getattr(rate, "graph", False) is this.graph:
                this.logs[f"{LOG_PREFIX}rate:{len(this.logs)}"] = rate
        if this.graph is not None and this.replicas == 1:
            if loss is None:
                ops = set(this.graph.get_operations())
                self._log_layers(this, ops.difference(self.hooks.after_effects(this.graph)))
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


def _in_feeding_step() -> bool:
    return bool(getattr(tf.compat.v1.get_default_graph(), "name", "") == "feeding_step")


def _is_switched(op: Any) -> bool:
    return bool(op.type == "SelectV2" and _SWITCH in op.inputs[0].name)


def gradient_logs(model: Any, xs: list[Any], found: list[Any], number: int) -> Entry:
    """The gradients by the model's variables. `number` tells this differentiation from others."""
    names, logs = {id(variable): name for name, variable in model.store.saved.items()}, {}
    for x, gradient in zip(xs, found):
        name = names.get(id(x))
        if name is not None and gradient is not None:
            sparse = isinstance(gradient, tf.IndexedSlices)
            logs[f"{LOG_PREFIX}gradient:{name}#{number}"] = gradient.values if sparse else gradient
            if sparse:
                logs[f"{LOG_PREFIX}indices:{name}#{number}"] = gradient.indices
    return logs

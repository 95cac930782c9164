"""Bases for a program's own callbacks that watch steps or checkpoints."""

import contextlib
import functools
import inspect
import itertools
import operator
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import keras
import tensorflow as tf

from .._core import step
from .._distribute import updates
from .fed_values import set_fed
from .training_callbacks import logged


def with_weights(method: Callable[..., Any]) -> Callable[..., Any]:
    """Let a callback's method find the model's variables and change them, as model code does."""

    @functools.wraps(method)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        if step.running_step() is not None:
            return method(self, *args, **kwargs)
        # What changes outside training was never saved, so the next run restores again.
        if self.model.checkpoint and (self._scoring or method.__name__ == "on_train_end"):
            self.model.checkpoint.borrow({})
        with self.model.stepping(step.Mode.TRAIN) as this, this.tape.stop_recording():
            this.variables.update(self.model.store.saved)
            this.collected.update(
                {name: [*x] for name, x in self.model.lasting_collections.items()}
            )
            return method(self, *args, **kwargs)

    return wrapper


def record_in(key: str, value: Any) -> Any:
    """`record`, for one of any number of values that a callback fetches as `Recorded(key)`."""
    count = step.collection(f"{key}:recorded")
    count.append(None)
    return step.record(f"{key}[{len(count) - 1}]", value)


class Recorded:
    """For `fetches`: the list of what a step gives `record_in` under `key`, or a part of it."""

    def __init__(self, key: str, indices: tuple[Any, ...] = ()) -> None:
        self.key, self.indices = key, indices

    def __getitem__(self, index: Any) -> "Recorded":
        return Recorded(self.key, (*self.indices, index))

    __iter__ = None  # How many there are is known only after a step.

    def among(self, logs: Mapping[str, Any]) -> Any:
        names = (f"{self.key}[{index}]" for index in itertools.count())
        values = [logs[name] for name in itertools.takewhile(logs.__contains__, names)]
        return functools.reduce(operator.getitem, self.indices, values)


class StepCallback(keras.callbacks.Callback):
    """A callback whose `on_train_*` methods serve evaluation and prediction too.

    It may read variables, names that the model's code gave to `record`, and, if that code made
    it, the tensors that it holds.
    """

    _requested: Any = None
    _log_names: Mapping[int, str] = {}
    _scoring = False
    _fed: tuple[tf.Variable, ...] = ()

    def fetches(self) -> Any:
        """Called before each step. Return what `fetched` should give after it, nested at will."""

    def on_built(self, logs: Any = None) -> None:
        """Called just ahead of `on_ready`."""

    def on_ready(self, logs: Any = None) -> None:
        """Called before the first step, when all variables exist."""

    def fetched(self, logs: Mapping[str, Any]) -> Any:
        return self.read(self._requested, logs)

    def read(self, values: Any, logs: Mapping[str, Any] | None = None) -> Any:
        """The NumPy values of variables, and of names and tensors in the step that gave `logs`."""

        def value_of(value: Any) -> Any:
            if isinstance(value, Recorded):
                return value.among(logs or {})
            if value is None or isinstance(value, str):
                return value and logged(self.model, logs or {}, value)
            if not tf.is_symbolic_tensor(value):
                return updates.tf_variable(value).numpy()
            if self._log_names.get(id(value)) not in (logs or {}):
                raise ValueError(
                    f"{type(self).__name__} can read {value.name} only after a step, and only if "
                    "it has held that tensor since the model's code made the callback."
                )
            return (logs or {})[self._log_names[id(value)]]

        return tf.nest.map_structure(value_of, values)

    def feed(self, target: Any, value: Any) -> None:
        """In `fetches`: give a `fed_value`, or the one of that name, its value for this step."""
        self._fed += (set_fed(self.model, target, value),)

    def stop(self) -> None:
        """End the run after this step, on all workers."""
        self.model.stop_training = self.model.stop_evaluating = True

    def record_tensors(self) -> None:
        """Called when the model's code adds this callback."""
        names = {}
        for value in tf.nest.flatten([vars(self), list(self._closed_over())]):
            if tf.is_symbolic_tensor(value) and id(value) not in names:
                names[id(value)] = step.current().unique("log", "", "fetched")
                step.record(names[id(value)], value)
        self._log_names = names

    def _closed_over(self) -> Iterator[Any]:
        for _, method in inspect.getmembers(type(self), inspect.isfunction):
            for cell in method.__closure__ or ():
                with contextlib.suppress(ValueError):  # A variable that is not assigned yet.
                    yield cell.cell_contents

    def steps_until_due(self) -> int:
        watched = ("fetches", "on_built", "on_ready", "on_train_batch_end")
        same = all(getattr(type(self), name) is getattr(StepCallback, name) for name in watched)
        return sys.maxsize if same else 1

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if batch == 0:
            self.on_built()
            self.on_ready()
        for flag in self._fed:
            flag.assign(False)
        self._fed = ()
        self._requested = self.fetches()

    def on_test_begin(self, logs: Any = None) -> None:
        self._scoring = True
        self.on_train_begin(logs)

    def on_test_batch_end(self, batch: int, logs: Any = None) -> None:
        self.on_train_batch_end(batch, logs)

    def on_test_end(self, logs: Any = None) -> None:
        self.on_train_end(logs)
        self._scoring = False

    on_test_batch_begin = on_predict_batch_begin = on_train_batch_begin
    on_predict_begin, on_predict_end = on_test_begin, on_test_end
    on_predict_batch_end = on_test_batch_end


class SaveListener(keras.callbacks.Callback):
    """Hears of each checkpoint of a `fit`, on the chief. `after_save` may return True to stop."""

    read = StepCallback.read
    _scoring = False
    _log_names: Mapping[int, str] = {}

    def begin(self) -> None:
        """Called when training starts."""

    def before_save(self, global_step_value: int) -> None:
        """Called when a checkpoint is about to be written."""

    def after_save(self, global_step_value: int) -> bool | None:
        """Called when a checkpoint has been written."""

    def end(self, global_step_value: int) -> None:
        """Called when training ends."""

    def on_train_begin(self, logs: Any = None) -> None:
        self.model.checkpoint.listeners.append(self)
        self.begin()

    def on_checkpoint(self, now: int) -> None:
        if self.after_save(now):
            self.model.stop_training = True

    def on_train_end(self, logs: Any = None) -> None:
        self.model.checkpoint.listeners.remove(self)
        self.end(self.model.global_step)

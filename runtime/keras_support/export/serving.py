"""Exports a model as a SavedModel with the signatures that TF1 gave it."""

import atexit
import contextlib
import contextvars
import dataclasses
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from .._core import cluster, meetings, step, unfetched_ops
from .._engine import lending
from .._private import masked_rnns
from .saved_models import Signature, write_saved_model

DEFAULT_SIGNATURE = "serving_default"


@dataclasses.dataclass
class ServingInput:
    """What clients send, and the features that the model gets from it.

    As in TF1, features that are a single tensor reach the model as {"feature": tensor}.
    """

    features: Any
    receiver_tensors: Any

    def __post_init__(self) -> None:
        self.features = self._named(self.features)
        if not isinstance(self.receiver_tensors, Mapping):
            self.receiver_tensors = {"input": self.receiver_tensors}

    def _named(self, features: Any) -> Any:
        return features if isinstance(features, Mapping) else {"feature": features}


class TensorServingInput(ServingInput):
    """Passes a single tensor to the model as it is."""

    def _named(self, features: Any) -> Any:
        return features


ServingInputFunction = Callable[[], ServingInput]


@dataclasses.dataclass
class _Inputs:
    """The calls of `signature_input` in one run of a serving input function."""

    given: dict[int, tf.Tensor]  # By the number of the call.
    made: list[tf.Tensor] = dataclasses.field(default_factory=list)


_inputs: contextvars.ContextVar[_Inputs | None] = contextvars.ContextVar("inputs", default=None)


def signature_input(
    dtype: Any = None, shape: Any = None, name: str | None = None, default: Any = None
) -> Any:
    """A tensor that clients send. When no export is running, this is only its description.

    One with a `default` has that value unless a client sends another.
    """
    default = None if default is None else tf.convert_to_tensor(default)
    dtype, inputs = dtype or default.dtype, _inputs.get()
    if inputs is None:
        return tf.TensorSpec(shape, dtype, name)
    tensor = inputs.given.get(len(inputs.made))
    if tensor is None and default is not None:
        tensor = tf.raw_ops.PlaceholderWithDefault(input=default, shape=tf.TensorShape(shape))
    elif tensor is None:
        tensor = tf.raw_ops.Placeholder(dtype=dtype, shape=tf.TensorShape(shape), name=name)
    inputs.made.append(tensor)
    return tensor


def raw_serving_input(
    features: Mapping[str, Any], default_batch_size: int | None = None
) -> ServingInputFunction:
    """Clients send the features themselves, in batches of any size."""

    def batch_like(example: Any) -> tf.Tensor:
        return signature_input(example.dtype, [default_batch_size, *example.shape[1:]])

    def receive() -> ServingInput:
        tensors = {key: batch_like(example) for key, example in features.items()}
        return ServingInput(dict(tensors), tensors)

    return receive


def parsing_serving_input(
    feature_spec: Mapping[str, Any], default_batch_size: int | None = None
) -> ServingInputFunction:
    """Clients send serialized `tf.train.Example`s as "examples"."""

    def receive() -> ServingInput:
        examples = signature_input(tf.string, [default_batch_size], "input_example_tensor")
        return ServingInput(tf.io.parse_example(examples, feature_spec), {"examples": examples})

    return receive


class PredictOutput:
    """The outputs of a signature. A single tensor is called "output"."""

    method = tf.saved_model.PREDICT_METHOD_NAME

    def __init__(self, outputs: Any) -> None:
        named = outputs if isinstance(outputs, Mapping) else {"output": outputs}
        self.outputs = {"/".join(tf.nest.flatten(key)): value for key, value in named.items()}

    def input_names(self, specs: Mapping[str, tf.TensorSpec]) -> list[str] | None:
        """What the signature calls the inputs, or None if it cannot take them."""
        return list(specs)


class _ExampleOutput(PredictOutput):
    def input_names(self, specs: Mapping[str, tf.TensorSpec]) -> list[str] | None:
        return ["inputs"] if [spec.dtype for spec in specs.values()] == [tf.string] else None


class ClassificationOutput(_ExampleOutput):
    """The outputs of a signature that classifies serialized examples."""

    method = tf.saved_model.CLASSIFY_METHOD_NAME

    def __init__(self, scores: Any = None, classes: Any = None) -> None:
        given = {"scores": scores, "classes": classes}
        super().__init__({key: value for key, value in given.items() if value is not None})
        self.scores, self.classes = scores, classes


class RegressionOutput(_ExampleOutput):
    """The output of a signature that gives a number for each serialized example."""

    method = tf.saved_model.REGRESS_METHOD_NAME

    def __init__(self, value: Any) -> None:
        super().__init__({"outputs": value})
        self.value = value


def declare_signatures(outputs: Mapping[str, PredictOutput] | None) -> None:
    """Say what an export of the running model returns. Without this, it is the predictions."""
    if outputs is not None:
        step.collection("signatures")[:] = [dict(outputs)]


def _declared(predictions: Any) -> dict[str, PredictOutput]:
    declared = step.collection("signatures")
    outputs = declared[0] if declared else {DEFAULT_SIGNATURE: PredictOutput(predictions)}
    if len(outputs) == 1:
        return outputs | {DEFAULT_SIGNATURE: next(iter(outputs.values()))}
    if DEFAULT_SIGNATURE not in outputs:
        raise ValueError(f"One of the signatures {list(outputs)} must be {DEFAULT_SIGNATURE!r}.")
    return outputs


def _receive(function: ServingInputFunction, inputs: _Inputs) -> ServingInput:
    token = _inputs.set(inputs)
    try:
        return function()
    finally:
        _inputs.reset(token)


def _signatures(model: Any, function: ServingInputFunction) -> dict[str, Signature]:
    specs: dict[str, tf.TensorSpec] = {}
    calls: list[int] = []
    defaults: dict[int, Any] = {}
    declared: dict[str, PredictOutput] = {}

    def discover() -> None:
        with model.stepping(step.Mode.PREDICT):
            received = _receive(function, inputs := _Inputs({}))
        numbers = {id(tensor): number for number, tensor in enumerate(inputs.made)}
        for key, tensor in received.receiver_tensors.items():
            if id(tensor) not in numbers:
                raise ValueError(f"The receiver tensor {key!r} must come from signature_input.")
            default = tf.get_static_value(tensor.op.inputs[0]) if tensor.op.inputs else None
            if default is not None:
                defaults[len(calls)] = default
            calls.append(numbers[id(tensor)])
            specs[key] = tf.TensorSpec(tensor.shape, tensor.dtype)

    def predict(*sent: tf.Tensor) -> dict[str, Any]:
        with model.stepping(step.Mode.PREDICT), masked_rnns.without_cudnn():
            received = _receive(function, _Inputs(dict(zip(calls, sent, strict=True))))
            declared.update(_declared(model.predict_step((received.features,))))
        outputs = {name: output.outputs for name, output in declared.items()}
        unfetched_ops.skip_unfetched(outputs, model.store.local.values())
        return outputs

    # The inputs of a function must be known before its trace, so the first trace only finds them.
    tf.function(discover, autograph=False).get_concrete_function()
    traced = tf.function(predict, autograph=False).get_concrete_function(*specs.values())
    signatures = {}
    for name, output in declared.items():
        keys = output.input_names(specs)
        if keys is not None:
            inputs = dict(zip(keys, specs.values(), strict=True))
            signatures[name] = Signature(inputs, traced, output.method, defaults)
    if DEFAULT_SIGNATURE not in signatures:
        tf.get_logger().warning("The default signature is left out: it takes one string input.")
    return signatures


def _publish(partial: str, path: str) -> None:
    """Only a local folder moves in one step. Elsewhere, the file that servers wait for is last."""
    if "://" not in partial:
        tf.io.gfile.rename(partial, path)
        return
    files = [os.path.join(x, name) for x, _, names in tf.io.gfile.walk(partial) for name in names]
    for file in sorted(files, key=lambda x: os.path.basename(x).startswith("saved_model.pb")):
        target = path + file.removeprefix(partial)
        tf.io.gfile.makedirs(os.path.dirname(target))
        tf.io.gfile.rename(file, target)
    with contextlib.suppress(tf.errors.NotFoundError):  # It may have gone with its last file.
        tf.io.gfile.rmtree(partial)


def export_model(
    model: Any,
    export_dir_base: Any,
    serving_input_receiver_fn: ServingInputFunction,
    assets_extra: Mapping[str, str] | None = None,
    as_text: bool = False,
    checkpoint_path: str | None = None,
) -> bytes:
    """Write the latest checkpoint's model into a new numbered folder, and return that folder.

    Only the chief writes under `export_dir_base`. Another worker gets a copy of its own, which
    is removed when it exits.
    """
    base, checkpoint = os.fsdecode(export_dir_base), model.checkpoint
    if checkpoint is not None:
        if not (checkpoint_path or checkpoint.latest() or checkpoint.warm_start):
            raise ValueError(f"There is no trained model to export in {checkpoint.directory}.")
        checkpoint.restore_next(checkpoint_path)
        checkpoint.on_predict_begin()
    number = meetings.from_chief(_free_number(base))
    if cluster.worker_index(model.strategy):
        base = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, base, ignore_errors=True)
    try:
        signatures = _signatures(model, serving_input_receiver_fn)
        # A server that watches the folder must never see half an export.
        partial, path = os.path.join(base, f"temp-{number}"), os.path.join(base, str(number))
        write_saved_model(partial, signatures, assets_extra or {}, as_text)
        _publish(partial, path)
    finally:
        lending.give_back(model)
        if checkpoint is not None:
            checkpoint.on_predict_end()
    tf.get_logger().info("Exported the model to %s.", path)
    meetings.wait_for_workers()
    return os.fsencode(path)


def _free_number(base: str) -> int:
    number = int(time.time())
    while tf.io.gfile.exists(os.path.join(base, str(number))):
        number += 1
    return number

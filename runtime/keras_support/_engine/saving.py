"""Saving, loading and exporting through Keras's own calls."""

import contextlib
import functools
import inspect
import os
import warnings
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from .._core import effects, resources, unfetched_ops, variables
from .._core.step import Mode
from .._private import internals, masked_rnns, model_internals
from . import configs, keras_optimizers, lending, weights_file

_KEY = "keras_support"
_MAKE_IT = "Make the model as the program does, and call its `load_weights` with this file."
_COMPILE_IT = "Load it with compile=False, and compile it as the program does."


def register(kind: type) -> None:
    """All classes go by one name, and `from_config` finds the one that a file means.

    Keras wants a class registered before it loads, and under a name that no other has. One that
    has a config of its own is left to Keras's rules.
    """
    for each in () if _overrides(kind, "get_config", "from_config") else (kind, SavableModel):
        keras.saving.register_keras_serializable(_KEY, "Model")(each)


def _overrides(kind: type, *methods: str) -> bool:
    own = (inspect.getattr_static(kind, x) is vars(SavableModel)[x] for x in methods)
    return not all(own)


def _subclasses(kind: type) -> Iterator[type]:
    each: type
    for each in kind.__subclasses__():
        yield each
        yield from _subclasses(each)


def _model_class(reference: str) -> Any:
    home, _, name = reference.partition(":")
    alike = [x for x in _subclasses(SavableModel) if x.__qualname__ == name]
    known = [x for x in alike if configs.is_module(x.__module__, home)]
    given = keras.saving.get_registered_object(name)
    found = given or (known[-1] if known else configs.find(reference))
    if not (isinstance(found, type) and issubclass(found, SavableModel)):
        raise ValueError(f"The file names {reference} as its model, which is none.")
    return found


def spec_of(features: Any) -> Any:
    """That of any batch like `features`."""

    def spec(x: Any) -> Any:
        if not (hasattr(x, "shape") and hasattr(x, "dtype")):
            return None
        shape = tf.TensorShape(x.shape)
        shape = [None, *shape[1:]] if shape.rank else shape
        if isinstance(x, tf.SparseTensor | tf.RaggedTensor):
            is_sparse = isinstance(x, tf.SparseTensor)
            return (tf.SparseTensorSpec if is_sparse else tf.RaggedTensorSpec)(shape, x.dtype)
        is_text = isinstance(x, np.ndarray) and x.dtype.kind in "OSU"
        return tf.TensorSpec(shape, tf.string if is_text else tf.as_dtype(x.dtype))

    return tf.nest.map_structure(spec, features)


class SavableModel(model_internals.SavedWhole, keras.Model):
    """What `DistributedModel` does to be saved, loaded and exported as any Keras model."""

    built: bool
    _skips_mismatch = False

    def get_config(self) -> dict[str, Any]:
        """The arguments that the model was made with."""
        kind, (args, kwargs) = type(self), self._state.arguments
        if _overrides(kind, "from_config"):
            return dict(super().get_config())
        arguments = configs.encoded([list(args), kwargs])
        if "unsavable" in arguments:
            reason = arguments["unsavable"]
            warnings.warn(f"`load_model` will fail, since {reason}. {_MAKE_IT}", stacklevel=2)
        reference = f"{configs.module_name(kind.__module__)}:{kind.__qualname__}"
        own = {"class": reference, "arguments": arguments, "dtype": self.dtype_policy.name}
        return {_KEY: own}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Any:
        if _KEY not in config:  # A subclass has a `get_config` of its own.
            return cls(**config)
        own = config[_KEY]
        scope = keras.saving.custom_object_scope
        with scope(custom_objects) if custom_objects else contextlib.nullcontext():
            kind = _model_class(own["class"])
            args, kwargs = configs.decoded(own["arguments"], "the model's arguments", _MAKE_IT)
        with model_internals.dtype_policy(keras.DTypePolicy(own["dtype"])):
            return kind(*args, **kwargs)

    def get_compile_config(self) -> dict[str, Any] | None:
        if not self.compiled:
            return None
        given = {**internals.compile_arguments(self), **self._compiled_beside()}
        return configs.encoded({key: x for key, x in given.items() if x is not None})

    def _compiled_beside(self) -> dict[str, Any]:
        """The arguments of `compile` that Keras does not know of."""
        found = {"replica_math": self.replica_math, "auto_scale_loss": self._state.scales_loss}
        is_own = keras_optimizers.is_hand_written(self.optimizer)
        return found | ({"optimizer": self.optimizer} if is_own else {})

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**configs.decoded(config, "what the model was compiled with", _COMPILE_IT))

    def get_build_config(self) -> dict[str, Any]:
        return {
            "inputs": configs.encoded(self._input_spec_seen()).get("value"),
            "batch_sizes": dict(self.batch_sizes),
            "frozen": sorted(self._frozen_names()),
            "trainable": self.trainable,
        }

    def _frozen_names(self) -> set[str]:
        """Those of the weights that the model's owner has frozen."""
        owned = set(map(id, self.owned.weights)) - set(map(id, self.owned.frozen_weights()))
        frozen = (x for x in self.weights if not x.trainable and id(x) not in owned)
        return {x.value.name for x in frozen if x.value.trainable}

    def build_from_config(self, config: dict[str, Any]) -> None:
        """Make the layers, for `summary` and the like. Their weights load whenever that happens."""
        self.batch_sizes = config["batch_sizes"]
        if config["inputs"] is not None:
            try:
                self._traced_prediction(configs.decoded({"value": config["inputs"]}, "", ""))
            except Exception as error:
                warnings.warn(f"The model's layers wait for its first run: {error}", stacklevel=2)
        frozen = set(config["frozen"])
        for layer in internals.nested_layers(self)[1:]:
            names = {x.value.name for x in layer.weights if x.value.trainable}
            if layer is not self.owned and names and names <= frozen:
                layer.trainable = False
        for weight in (x for x in self.weights if x.value.name in frozen):
            weight.trainable = False
        if not config["trainable"]:
            self.trainable = False

    def _input_spec_seen(self) -> Any:
        seen = self._state.inputs
        return next((seen[x] for x in (Mode.PREDICT, Mode.EVAL, Mode.TRAIN) if x in seen), None)

    def _traced_prediction(self, spec: Any) -> Any:
        def serve(features: Any) -> Any:
            in_order = tf.nest.pack_sequence_as(spec, tf.nest.flatten(features))
            with self.stepping(Mode.PREDICT), masked_rnns.without_cudnn():
                outputs = self.predict_step((in_order,))
            unfetched_ops.skip_unfetched(outputs, self.store.local.values())
            if isinstance(outputs, dict):  # Several heads have pairs for keys.
                return {"/".join(map(str, tf.nest.flatten(k))): x for k, x in outputs.items()}
            return outputs

        function = tf.function(serve, input_signature=[spec], autograph=False)
        function.get_concrete_function()
        return function

    def save(
        self, filepath: Any, overwrite: bool = True, zipped: Any = None, **kwargs: Any
    ) -> None:
        """Write the model with its step and its optimizer's state. On a cluster the chief does."""
        if str(filepath).endswith((".h5", ".hdf5")):
            raise ValueError(f"{filepath} could not hold the model's state. End it in .keras.")
        self._check_built()
        save = functools.partial(super().save, overwrite=overwrite, zipped=zipped, **kwargs)
        weights_file.write(self, save, filepath, overwrite and str(filepath).endswith(".keras"))

    def save_weights(
        self, filepath: Any, overwrite: bool = True, max_shard_size: Any = None
    ) -> None:
        """Write the weights, the step and the optimizer's state. On a cluster the chief does."""
        self._check_built()
        save = functools.partial(
            super().save_weights, overwrite=overwrite, max_shard_size=max_shard_size
        )
        is_one_file = overwrite and not max_shard_size and str(filepath).endswith(".weights.h5")
        weights_file.write(self, save, filepath, is_one_file)

    def _check_built(self) -> None:
        if not self.built:
            raise ValueError("The model has no weights until it has run. Call it on a batch first.")

    def load_weights(self, filepath: Any, skip_mismatch: bool = False, **kwargs: Any) -> None:
        """Load the weights, the step and the optimizer's state, also if the model is yet to run."""
        was_built, self._skips_mismatch = self.built, skip_mismatch
        self.built = was_built or not skip_mismatch  # Shapes can be compared only once it has run.
        try:
            super().load_weights(filepath, skip_mismatch, **kwargs)
        finally:
            self.built, self._skips_mismatch = was_built, False
            self.walks_layers = False

    def set_weights(self, weights: Any) -> None:
        self._before_setting()
        super().set_weights(weights)
        self.store.untouched.clear()
        self._weights_were_set()

    def _before_setting(self) -> None:
        """The step and the optimizer's state are to be the checkpoint's."""
        lending.give_back(self)
        if self.checkpoint is not None:
            self.checkpoint.restore_once()

    def _weights_were_set(self) -> None:
        if self.checkpoint is not None:
            self.checkpoint.keep_weights()

    def save_own_variables(self, store: Any) -> None:
        self.walks_layers = False
        weights_file.save(self, store)

    def load_own_variables(self, store: Any) -> None:
        lending.give_back(self)
        is_ours = weights_file.load(self, store, not self._skips_mismatch)
        self.walks_layers = not is_ours
        if not is_ours:
            self._before_setting()
            super().load_own_variables(store)
        self._weights_were_set()

    def save_assets(self, folder: str) -> None:
        for layer, own in weights_file.layers_with_assets(self, folder):
            os.makedirs(own, exist_ok=True)
            layer.save_assets(own)

    def load_assets(self, folder: str | None) -> None:
        for layer, own in weights_file.layers_with_assets(self, folder) if folder else ():
            layer.load_assets(own)

    def export(
        self,
        filepath: Any,
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        input_signature: Any = None,
        **kwargs: Any,
    ) -> None:
        """Write a SavedModel whose `serve` computes what `predict` does. The chief writes it."""
        if format != "tf_saved_model":
            return super().export(filepath, format, verbose, input_signature, **kwargs)  # type: ignore[no-any-return]
        with self._predicting():
            function, archive = (
                self._endpoint(input_signature, **kwargs),
                keras.export.ExportArchive(),
            )
            archive.add_endpoint("serve", function)
            for resource in resources.read_by([function.get_concrete_function()]):
                archive.track(resource)
            write = functools.partial(archive.write_out, os.fspath(filepath), verbose=bool(verbose))
            return effects.write_once(lambda: variables.outside_step(write), filepath)

    def _endpoint(self, input_signature: Any) -> Any:
        if input_signature is None and (seen := self._input_spec_seen()) is not None:
            return self._traced_prediction(seen)
        if input_signature is None:
            raise ValueError("Call the model on a batch before `export`, or pass input_signature.")
        return self._traced_prediction(tf.nest.map_structure(_tf_spec, input_signature[0]))

    @contextlib.contextmanager
    def _predicting(self) -> Iterator[None]:
        if self.checkpoint is not None:
            self.checkpoint.on_predict_begin()
        try:
            yield
        finally:
            lending.give_back(self)
            if self.checkpoint is not None:
                self.checkpoint.on_predict_end()


def _tf_spec(spec: Any) -> Any:
    """Keras also takes its own `InputSpec` and `Input` in a signature."""
    if isinstance(spec, tf.TypeSpec):
        return spec
    return tf.TensorSpec(spec.shape, spec.dtype or keras.config.floatx(), spec.name)

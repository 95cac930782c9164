"""A `keras.Model` that computes the same numbers on any number of workers."""

import contextlib
import copy
import inspect
import math
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

from .._core import cluster, hooks, step, variables, weights
from .._core.step import Mode, Step
from .._distribute import sampled_logits
from .._private import internals, masked_rnns, model_internals, trace_internals
from . import fitting, inputs, keras_optimizers, lending, loops, precision, saving, scoring, steps
from .owned import Owned
from .state import State, making_variables
from .weights_file import Loaded

_LASTING = ("shadows", "moving_average_variables", "model_variables")
_MOST_STEPS = 100  # In one call. Callbacks get theirs on time.
_KEPT_BY_COMPILE = ("loss", "loss_weights", "metrics", "weighted_metrics")

masked_rnns.allow_any_mask()


class DistributedModel(saving.SavableModel):
    """A `keras.Model` whose `fit` computes the same numbers on any number of workers.

    Make and compile it inside `strategy.scope()`, and give all workers the same batches. Training
    computes what one device would with each, whatever the loss, and the replicas share that work.
    Evaluation and prediction run whole batches on this worker.
    `call` is also passed `labels` and `mode` if it names them.

    Args:
        params: Settings of any kind, which the model's code reads as `self.params`.

    Methods: compile, attach, fit, evaluate, predict, steps_until, minimize

    Example:
        class Model(DistributedModel):
            def __init__(self):
                super().__init__()
                self.dense = keras.layers.Dense(1, name="dense")

            def call(self, features, training=False):
                return self.dense(features)

        with multi_worker_strategy().scope():
            model = Model()
            model.compile(optimizers.Adam(0.1), loss="mse")
        data = array_dataset([[1.0], [2.0]], [[2.0], [4.0]], batch_size=2)
        model.fit(data.repeat(), steps_per_epoch=10)
    """

    # Whether each training step updates all moving statistics, or only `update_statistics` does.
    updates_statistics = True

    _state: State

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "__init__" in vars(cls):
            cls.__init__ = making_variables(cls.__init__)  # type: ignore[method-assign]
        saving.register(cls)

    @making_variables
    def __init__(self, params: Any = None, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self._state.params = copy.deepcopy({} if params is None else params)
        self._state.replace_argument(params, self._state.params)  # The caller may change its own.
        self.optimizer: Any = None  # A model that makes its own needs no `compile`.
        self.jit_compile, self.steps_per_execution = False, _MOST_STEPS
        self.replica_math = "global"
        self.batch_sizes: dict[str, int | None] = {}
        self.summary_kinds: dict[str, str] = {}
        self.owned = Owned()
        with variables.named("global_step"):
            counter = tf.Variable(0, dtype=tf.int64, trainable=False)
        self.store.declared["global_step"] = counter

    def __setattr__(self, name: str, value: Any) -> None:
        is_setting = "_state" in self.__dict__ and self._state.is_setting(value)
        (object.__setattr__ if is_setting else saving.SavableModel.__setattr__)(self, name, value)

    @property
    def params(self) -> Any:
        """The settings that the model was made with. Changes last for one pass of its code."""
        this = step.running_step()
        if this is None or this.model is not self:
            return copy.deepcopy(self._state.params)
        if this.params is None:
            this.params = self.params_for(this.mode, this.replicas)
        return this.params

    def params_for(self, mode: str, replica_count: int = 1) -> Any:
        """`params`, with "batch_size" from `batch_sizes`, where that has one for `mode`."""
        params = copy.deepcopy(self._state.params)
        if (size := self.batch_sizes.get(mode)) is not None:
            put = params.__setitem__ if isinstance(params, dict) else params.__setattr__
            put("batch_size", size // replica_count)
            put("use_tpu", False)
        return params

    @property
    def store(self) -> variables.VariableStore:
        return self._state.store

    @property
    def tables(self) -> dict[str, Any]:
        return self._state.tables

    @property
    def lasting_collections(self) -> dict[str, list[Any]]:
        """What the latest pass of the model's code said about variables, for callbacks."""
        return self._state.lasting

    @property
    def strategy(self) -> tf.distribute.Strategy:
        return self.store.strategy

    @property
    def step_counter(self) -> tf.Variable:
        return self.store.saved["global_step"]

    @property
    def global_step(self) -> int:
        """The number of training steps so far, those of earlier runs included."""
        return int(self.step_counter.numpy())

    @property
    def attached(self) -> list[keras.callbacks.Callback]:
        return self._state.callbacks

    def attach(self, *callbacks: keras.callbacks.Callback) -> None:
        """Have `callbacks` take part in every `fit`, `evaluate` and `predict`."""
        for callback in callbacks:
            callback.set_model(self)
            self.attached.append(callback)

    @property
    def checkpoint(self) -> Any:
        """The attached `Checkpoint`, or None."""
        return next((each for each in self.attached if hasattr(each, "restore")), None)

    def steps_until(self, last_step: int | None) -> int | None:
        """How many steps remain before `last_step`, once the latest checkpoint is restored."""
        if self.checkpoint is not None:
            self.checkpoint.restore()
        return None if last_step is None else max(math.ceil(last_step) - self.global_step, 0)

    def seed_initializers(self, seed: int) -> None:
        """Make the first values of the weights that are yet to be declared repeatable."""
        self._state.seeds.seed(seed)

    def own_layers(self) -> list[keras.Layer]:
        """The layers that are attributes of the model."""
        return [layer for layer in super().layers if layer is not self.owned]

    @property
    def layers(self) -> list[keras.Layer]:
        """Its attributes, and then those that its code has made as it ran."""
        return list(dict.fromkeys([*self.own_layers(), *self.owned.named_layers.values()]))

    def build(self, input_shape: Any) -> None:
        """Make the weights for one input of floats. A first call does so for any input."""
        is_asked = step.running_step() is None and type(self).build is DistributedModel.build
        if is_asked and isinstance(input_shape, tuple | tf.TensorShape):
            if self.checkpoint is not None:
                self.checkpoint.restore()
            self._traced_prediction(tf.TensorSpec(input_shape, keras.config.floatx()))
            lending.give_back(self)

    @making_variables
    def compile(
        self,
        optimizer: Any = None,
        loss: Any = None,
        *,
        replica_math: str | None = None,
        **kwargs: Any,
    ) -> None:
        """As in Keras, but the optimizer, loss, metrics and `replica_math` stay unless given.

        `replica_math` says what N replicas compute. "global", the first, is what one device would
        with the whole batch. "mirrored" and "horovod" keep losses and batch statistics within each
        replica; the first sums gradients when they are applied, and the second averages them when
        they are computed.
        """
        if replica_math not in (None, "global", "mirrored", "horovod"):
            raise ValueError(f"replica_math is global, mirrored or horovod, not {replica_math!r}.")
        self.replica_math = replica_math or self.replica_math
        self._state.scales_loss = kwargs.pop("auto_scale_loss", True)
        if isinstance(optimizer, keras.optimizers.LossScaleOptimizer):  # `LossScale` does its work.
            optimizer, self._state.scales_loss = optimizer.inner_optimizer, True
        before = internals.compile_arguments(self) if self.compiled else {}
        options = {name: before.get(name) for name in _KEPT_BY_COMPILE}
        options |= {"steps_per_execution": _MOST_STEPS}
        options |= {name: x for name, x in {"loss": loss, **kwargs}.items() if x is not None}
        options["jit_compile"] = kwargs.get("jit_compile", "auto") not in ("auto", False, None)
        chosen = self.optimizer if optimizer is None else optimizer
        is_own = keras_optimizers.is_hand_written(chosen)
        super().compile(optimizer=None if is_own else chosen, auto_scale_loss=False, **options)
        if is_own:
            self.optimizer = chosen

    def stepping(
        self, mode: str, replica_count: int = 1, share: Any = 1.0
    ) -> contextlib.AbstractContextManager[Step]:
        """The context in which the model's code runs."""
        return self._running(Step(self, mode, replica_count, share))

    @contextlib.contextmanager
    def _running(self, this: Step) -> Iterator[Step]:
        outermost = step.running_step() is None
        with contextlib.ExitStack() as stack:
            if tf.distribute.in_cross_replica_context():
                first = cluster.first_replica(self.strategy)
                stack.enter_context(tf.distribute.ReplicaContext(self.strategy, first))
            stack.enter_context(step.running(this))
            stack.enter_context(self.store.creating(self))
            stack.enter_context(internals.isolated_keras(this.layer_counts, self._state.seeds))
            if self.dtype_policy.name != keras.config.floatx():  # Each thread has its own default.
                stack.enter_context(model_internals.dtype_policy(self.dtype_policy))
            if self.jit_compile and this.graph is not None and this.trace is None:
                stack.enter_context(tf.xla.experimental.jit_scope())  # Leaves out what XLA lacks.
            if this.will_be_divided:
                stack.enter_context(trace_internals.sampling_logits(sampled_logits.by_example))
            if this.graph is None:
                this.tape = stack.enter_context(tf.GradientTape(persistent=True))
            elif this.replicas > 1 and this.graph.seed is not None:
                # With one seed for all, every replica would drop the same units.
                index = tf.distribute.get_replica_context().replica_id_in_sync_group
                this.graph.seed += int(tf.get_static_value(index))
            yield this
            if outermost and this.trace is None:
                hooks.observer.step_traced(this)
            for finish in this.at_end:
                finish()
            self._state.lasting = {name: this.collected.get(name, []) for name in _LASTING}
            if this.trace is None:
                self.owned.take_stock(this)
            if isinstance(self.store.source, Loaded):
                self.store.source.check(self)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        for layer in self.own_layers():  # TF1 ran a layer in float64 if its input was.
            internals.follow_input_dtype(layer, self.dtype_policy)
        if step.running_step() is not None:
            return self._noting_input(*args, **kwargs)
        if self.checkpoint is not None:
            variables.outside_step(self.checkpoint.restore)
        with self.stepping(Mode.TRAIN if kwargs.get("training") else Mode.PREDICT):
            outputs = self._noting_input(*args, **kwargs)
        if self._state.lent:
            variables.outside_step(lambda: lending.give_back(self))
        return outputs

    def _noting_input(self, *args: Any, **kwargs: Any) -> Any:
        if args:
            self._state.inputs[step.current().mode] = saving.spec_of(args[0])
        return precision.widened(self._forward(*args, **kwargs), self.dtype_policy)

    def _forward(self, *args: Any, **kwargs: Any) -> Any:
        if not self.built and type(self).build is DistributedModel.build:
            self.build(None)  # Keras would ask for the input's rank, which `call` may yet set.
        return super().__call__(*args, **kwargs)

    def _outputs(self, features: Any, labels: Any = None) -> Any:
        this, wanted = step.current(), inspect.signature(self.call).parameters
        offered = {"labels": labels, "mode": this.mode, "training": this.training}
        outputs = self(features, **{name: x for name, x in offered.items() if name in wanted})
        hooks.observer.outputs(outputs)
        return outputs

    def compute_loss(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None, training: bool = True
    ) -> tf.Tensor:
        """The loss given to `compile`, which Keras has divided by the number of replicas."""
        loss = super().compute_loss(x, y, y_pred, sample_weight, training)
        return loss * tf.distribute.get_strategy().num_replicas_in_sync

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        """Count a batch in the metrics given to `compile`. That happens after an override too."""
        scoring.update_compiled(self, y, y_pred, sample_weight)
        return self.get_metrics_result()

    def get_metrics_result(self) -> dict[str, Any]:
        return scoring.results(self)

    def _scored(self, outputs: Any, by_name: bool) -> Any:
        """What the metrics given to `compile` compare with the labels."""
        return outputs

    def make_optimizer(self) -> keras.Optimizer | None:
        """The optimizer for `compile`. None where `minimize` makes its own."""
        return None

    def minimize(self, loss: tf.Tensor, outputs: Any) -> None:
        """Make one update. Override this to clip gradients or to train only some weights."""
        if self.optimizer is None:
            raise ValueError("Pass an optimizer to `compile` before calling `fit`.")
        keras_optimizers.minimize(self.optimizer, loss, weights.trainable_weights())

    train_step = steps.train_step
    test_step = steps.test_step

    def predict_step(self, data: Any) -> Any:
        features, _, _ = keras.utils.unpack_x_y_sample_weight(data)
        return self._outputs(features)

    fit = fitting.fit
    evaluate = loops.evaluate
    predict = loops.predict
    train_on_batch = fitting.train_on_batch

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False
    ) -> Any:
        return self.evaluate(inputs.one_batch(x, y, sample_weight), return_dict=return_dict)

    def predict_on_batch(self, x: Any) -> Any:
        return self.predict(tf.data.Dataset.from_tensors((x,)))


class ScopedModel(DistributedModel):
    """For code that makes its layers as it runs, with `get_layer`, `get_weight` and the like.

    As in TF1, a layer is in training mode only if it is passed `training=True` itself.

    Args:
        params: As for `DistributedModel`, whose methods it has.

    Example:
        class Towers(ScopedModel):
            def call(self, features, training=False):
                with variable_scope("tower"):  # Its weights are tower/dense/kernel and bias.
                    return get_layer(keras.layers.Dense, 1)(features)

        with multi_worker_strategy().scope():
            towers = Towers()
        towers.predict(data)
    """

    updates_statistics = False

    def _forward(self, *args: Any, **kwargs: Any) -> Any:
        self.built = True
        return self.call(*args, **kwargs)

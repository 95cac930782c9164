"""A `keras.Model` that computes the same numbers on any number of workers."""

import collections
import contextlib
import copy
import functools
import inspect
import math
import random
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf

from .._core import cluster, hooks, step, unfetched_ops, variables, weights
from .._core.step import Mode, Step
from .._distribute import replicas, sampled_logits, updates
from .._distribute.batches import ReplicaBatches, replica_part
from .._private import internals, masked_rnns, trace_internals
from . import keras_optimizers, loops
from .divided_step import TracedBatch

_LASTING = ("shadows", "moving_average_variables", "model_variables")

masked_rnns.allow_any_mask()


class _Owned(keras.Layer):
    """Holds what the model's code makes in a step. Never built, so it accepts more later."""

    def __init__(self) -> None:
        super().__init__(name="owned")
        self.named_layers: dict[str, keras.Layer] = {}
        self.named_weights: dict[str, keras.Variable] = {}

    def keep(self, name: str, layer: keras.Layer) -> None:
        if name not in self.named_layers:
            self.named_layers[name] = layer

    def keep_weight(self, name: str, variable: tf.Variable) -> None:
        if name not in self.named_weights and variable.dtype != tf.string:
            with variables.named(name):
                self.named_weights[name] = self.add_weight(
                    shape=variable.shape,
                    dtype=variable.dtype.name,
                    initializer="zeros",
                    trainable=variable.trainable,
                    name=name.replace("/", ">"),
                )


class _State:
    """What Keras must not wrap or track."""

    def __init__(self) -> None:
        self.store = variables.VariableStore(tf.distribute.get_strategy())
        self.seeds = random.Random(internals.global_seed())
        self.params: Any = None
        self.tables: dict[str, Any] = {}
        self.lasting: dict[str, list[Any]] = {}
        self.callbacks: list[keras.callbacks.Callback] = []


def _making_variables(method: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(method)
    def wrapper(self: "DistributedModel", *args: Any, **kwargs: Any) -> None:
        state = self.__dict__.setdefault("_state", _State())
        counts: dict[str, int] = collections.defaultdict(int)
        with state.store.creating(self), internals.isolated_keras(counts, state.seeds):
            method(self, *args, **kwargs)

    wrapper.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    return wrapper


class DistributedModel(keras.Model):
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

    _state: _State

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "__init__" in vars(cls):
            cls.__init__ = _making_variables(cls.__init__)  # type: ignore[method-assign]

    @_making_variables
    def __init__(self, params: Any = None, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self._state.params = copy.deepcopy({} if params is None else params)
        self.replica_math = "global"
        self.batch_sizes: dict[str, int | None] = {}
        self.summary_kinds: dict[str, str] = {}
        self.owned = _Owned()
        with variables.named("global_step"):
            counter = tf.Variable(0, dtype=tf.int64, trainable=False)
        self.store.declared["global_step"] = counter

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
        return [layer for layer in self.layers if layer is not self.owned]

    def build(self, input_shape: Any) -> None:
        """Leave the layers to their first call. Keras would run `call` once more to build them."""

    @_making_variables
    def compile(
        self, optimizer: keras.Optimizer | None = None, replica_math: str = "global", **kwargs: Any
    ) -> None:
        """`replica_math` says what N replicas compute.

        "global" is what one device would with the whole batch. "mirrored" and "horovod" keep
        losses and batch statistics within each replica; the first sums gradients when they are
        applied, and the second averages them when they are computed.
        """
        if replica_math not in ("global", "mirrored", "horovod"):
            raise ValueError(f"replica_math is global, mirrored or horovod, not {replica_math!r}.")
        self.replica_math = replica_math
        kwargs.setdefault("steps_per_execution", 100)  # The most; callbacks get theirs on time.
        super().compile(optimizer=optimizer, jit_compile=False, **kwargs)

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

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        for layer in self.own_layers():  # TF1 ran a layer in float64 if its input was.
            internals.follow_input_dtype(layer, self.dtype_policy)
        if step.running_step() is not None:
            return self._forward(*args, **kwargs)
        if self.checkpoint is not None:
            variables.outside_step(self.checkpoint.restore)
        with self.stepping(Mode.TRAIN if kwargs.get("training") else Mode.PREDICT):
            return self._forward(*args, **kwargs)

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

    def make_optimizer(self) -> keras.Optimizer | None:
        """The optimizer for `compile`. None where `minimize` makes its own."""
        return None

    def minimize(self, loss: tf.Tensor, outputs: Any) -> None:
        """Make one update. Override this to clip gradients or to train only some weights."""
        if self.optimizer is None:
            raise ValueError("Pass an optimizer to `compile` before calling `fit`.")
        keras_optimizers.minimize(self.optimizer, loss, weights.trainable_weights())

    def train_step(self, data: Any) -> Step:
        """Trace a step for the global batch, or else train on this replica's own part of it."""
        if isinstance(data, TracedBatch):
            this = Step(self, Mode.TRAIN, recording=data.trace, batch_size=data.sizing.size)
            this.batches_joined, data = data.sizing.batches, data.data
        else:
            this = Step(self, Mode.TRAIN, self.strategy.num_replicas_in_sync)
            this.batch_was_cut = not isinstance(data, ReplicaBatches)
            data, this.share = replica_part(data)
        features, labels, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        with self._running(this):
            replicas.mark_local([data, this.share])
            if self.optimizer is not None and not hasattr(self.optimizer, "minimize"):
                keras_optimizers.follow_step(self.optimizer)
            if this.tape is not None:
                this.tape.watch([x for x in tf.nest.flatten(data) if _is_float_tensor(x)])
            outputs = self._outputs(features, labels)
            loss = self.compute_loss(features, labels, outputs, sample_weight, True)
            logged = tf.reshape(loss, [])
            replicas.average_soon([logged, *_float_scalars(this).values()])
            # `minimize` returns no op to fetch, so all that it ends in runs, except summaries.
            ends = unfetched_ops.loose_ends(lambda: self.minimize(loss, outputs))
            summaries = [this.logs[key] for key in this.summaries if key in this.logs]
            summarized = set(unfetched_ops.ops_of(summaries))
            this.fetched += [op for op in ends if op not in summarized]
            if self.updates_statistics:
                updates.update_statistics()
            this.logs["loss"] = logged
            scalars = _float_scalars(this)  # Other logs stay this replica's.
            this.logs.update(zip(scalars, replicas.averaged([*scalars.values()]), strict=True))
        return this

    def test_step(self, data: Any) -> tuple[Step, dict[str, Any]]:
        """Evaluate a whole batch; also return the metrics that are no attributes of the model."""
        features, labels, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        with self.stepping(Mode.EVAL) as this:
            outputs = self._outputs(features, labels)
            loss = self.compute_loss(features, labels, outputs, sample_weight, False)
            this.logs["loss"] = tf.reshape(loss, [])
            found = self.compute_metrics(features, labels, outputs, sample_weight)
        return this, dict(found or {})

    def predict_step(self, data: Any) -> Any:
        features, _, _ = keras.utils.unpack_x_y_sample_weight(data)
        return self._outputs(features)

    fit = loops.fit
    evaluate = loops.evaluate
    predict = loops.predict

    def train_on_batch(self, x: Any, y: Any = None, return_dict: bool = False) -> Any:
        history = self.fit(tf.data.Dataset.from_tensors(x if y is None else (x, y))).history
        return {"loss": history["loss"][-1]} if return_dict else history["loss"][-1]

    def test_on_batch(self, x: Any, y: Any = None, return_dict: bool = False) -> Any:
        batch = tf.data.Dataset.from_tensors(x if y is None else (x, y))
        return self.evaluate(batch, return_dict=return_dict)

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


def _is_float_tensor(value: Any) -> bool:
    return isinstance(value, tf.Tensor) and bool(value.dtype.is_floating)


def _float_scalars(this: Step) -> dict[str, tf.Tensor]:
    """The logs to average. A running metric is the first replica's, as TF1's hooks had it."""
    found = {name: x for name, x in this.logs.items() if x.shape == () and x.dtype.is_floating}
    if this.replicas == 1 or not (running := set(this.collected.get("metric_updates", ()))):
        return found
    behind = {name: unfetched_ops.behind(unfetched_ops.ops_of(x)) for name, x in found.items()}
    return {name: x for name, x in found.items() if name == "loss" or not running & behind[name]}

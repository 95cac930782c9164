"""Trains one model on all replicas and on one device, and says how the two differ."""

import logging
import traceback
import zlib

import keras
import numpy as np
import tensorflow as tf

from keras_support import ScopedModel, get_weight, multi_worker_strategy
from keras_support._private import internals

strategy = multi_worker_strategy()
REPLICAS = strategy.num_replicas_in_sync
seen = {"collectives": 0, "warnings": []}


def _counted(collective):
    def count(*args):
        seen["collectives"] += 1
        return collective(*args)

    return count


for _name in ("sum_across_replicas", "stack_across_replicas", "gather_across_replicas"):
    setattr(internals, _name, _counted(getattr(internals, _name)))


class _Warnings(logging.Handler):
    def emit(self, record):
        if "replica" in record.getMessage():
            seen["warnings"].append(record.getMessage())


tf.get_logger().addHandler(_Warnings(logging.WARNING))


def untuned(dataset):
    """Without the thread that tunes a pipeline, for which an old iterator may wait a minute."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def sliced(arrays):
    return untuned(tf.data.Dataset.from_tensor_slices(arrays))


def fixed(shape, dtype=None):
    return np.random.RandomState(int(np.prod(shape))).randn(*shape).astype("float32") / 2


def weight(name, *shape):
    first = np.random.RandomState(zlib.crc32(name.encode())).randn(*shape) / 2
    return get_weight(name, initializer=np.float32(first))


def trained(loss, dataset, minimize=None, optimizer=None):
    class Model(ScopedModel):
        updates_statistics = True

        def call(self, features):
            return features

        def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
            return loss(features, labels)

    if minimize:
        Model.minimize = lambda self, loss, outputs: minimize(loss)
    model = Model()
    model.compile(optimizer=(optimizer or keras.optimizers.SGD)(0.1))

    def fit():
        last = model.fit(dataset).history
        copies = model.strategy.experimental_local_results
        values = {name: [x.numpy() for x in copies(v)] for name, v in model.store.saved.items()}
        return values | {name: x[-1:] for name, x in last.items()}

    return fit


def compared(loss, batches, shared=None, alone=None, **options):
    """`shared` is the input of the replicas, and `alone` the loss of one device, if they differ."""
    return compared_as_logged(
        loss, batches if shared is None else shared, lambda _: (alone or loss, batches), **options
    )


def compared_as_logged(loss, shared, one_device, **options):
    """`one_device` gives that one's loss and input, for the warnings that the replicas logged."""
    try:
        seen.update(collectives=0, warnings=[])
        with strategy.scope():
            fit = trained(loss, shared, **options)
        found = fit()
        count, warnings = seen["collectives"], [*seen["warnings"]]
        expected = trained(*one_device(warnings), **options)()
    except Exception:
        return {"wrong": [traceback.format_exc()]}
    wrong = [
        name
        for name, (value,) in expected.items()
        if not all(np.allclose(copy, value, rtol=2e-4, atol=2e-5) for copy in found[name])
    ]
    count //= len(strategy.extended.worker_devices)
    return {"wrong": wrong, "collectives": count, "warnings": warnings}

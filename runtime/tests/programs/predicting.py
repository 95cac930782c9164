"""Predicts in several ways, and counts the batches that each replica of this worker computed."""

import collections
import itertools
import json

import numpy as np
import tensorflow as tf
from comparing import strategy, weight

from keras_support import ScopedModel
from keras_support._core import cluster
from keras_support._private import sending_internals

X = np.random.RandomState(0).randn(47, 3).astype("float32")
ROWS = tf.data.Dataset.from_tensor_slices({"x": X, "name": list(map(str, range(47)))})
IS_CHIEF = cluster.worker_index(strategy) == 0
devices, call_with = collections.Counter(), sending_internals.call_with


def counted(*arguments):
    found = call_with(*arguments)
    devices[found[0]["y"].device[-5:]] += 1
    return found


sending_internals.call_with = counted


class Model(ScopedModel):
    def call(self, features):
        x = features["x"]
        if self.params:
            tf.debugging.assert_less(tf.abs(x), 100.0)
        return {"y": (x - tf.reduce_mean(x, 0)) @ weight("w", 3, 2), "name": features["name"]}


def listed(results):
    found = []
    try:
        for each in results:
            found.append([each["name"].decode(), *each["y"].round(4).tolist()])
    except tf.errors.InvalidArgumentError:
        found.append("failed")
    return found


def compare(dataset, limit=None, checks=False, **options):
    with strategy.scope():
        model = Model(checks)
    next(model.predict(ROWS.batch(1).take(1), stream="batches"))  # All make its variables.
    if options.pop("on_chief", False) and not IS_CHIEF:
        return {"same": True, "batches": []}
    expected = listed(itertools.islice(Model(checks).predict(dataset, stream="examples"), limit))
    devices.clear()
    results = model.predict(dataset, stream="examples", **{"distributed": True, **options})
    found = listed(itertools.islice(results, limit))
    assert expected
    return {"same": found == expected, "batches": sorted(devices.values())}


def spoiled(features):
    return {**features, "x": features["x"] / tf.cast(features["name"] != "30", tf.float32)}


def unreadable(features):
    return {**features, "x": tf.debugging.check_numerics(spoiled(features)["x"], "input")}


BATCHES = ROWS.batch(2)
generated = tf.data.Dataset.from_generator(lambda: BATCHES, output_signature=BATCHES.element_spec)
found = {
    "all": compare(BATCHES),
    "abandoned": compare(BATCHES.repeat(), 9),
    "chief alone": compare(BATCHES, on_chief=True, distributed=False),
    "chief offers": compare(BATCHES, on_chief=True),
    "other data": compare(BATCHES.skip(cluster.worker_index(strategy))),
    "failing model": compare(ROWS.map(spoiled).batch(2), checks=True),
    "failing input": compare(ROWS.map(unreadable).batch(2)),
    "generator": compare(generated),
}
print("RESULT", json.dumps(found))

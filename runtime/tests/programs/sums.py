"""Sums of several sizes over four replicas: the collective that each took, and if it is right."""

import json

import numpy as np
import tensorflow as tf

from keras_support import multi_worker_strategy
from keras_support._distribute import dense_all_reduce

strategy = multi_worker_strategy()


def summed(shapes, dtype):
    values = [np.arange(np.prod(shape), dtype=dtype).reshape(shape) for shape in shapes]

    def on_replica():
        number = tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group + 1, dtype)
        return dense_all_reduce.totals([number * value for value in values])

    function = tf.function(lambda: strategy.run(on_replica)).get_concrete_function()
    (kind,) = {x.type for x in function.graph.get_operations() if x.type.startswith("Collective")}
    found = strategy.experimental_local_results(function())
    pairs = [pair for totals in found for pair in zip(totals, values, strict=True)]
    return [kind, all(np.array_equal(total, 10 * value) for total, value in pairs)]


result = {
    "small": summed([(), (2, 3), (0, 2), (5,)], "float32"),
    "integers": summed([(3,), ()], "int32"),
    "large": summed([(3,), (200, 200)], "float32"),
}
print("RESULT", json.dumps(result))

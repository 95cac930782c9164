"""Trains with a dynamic loss scale. In the second step, only the last example overflows."""

import json

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context

from keras_support import ScopedModel, get_global_step, multi_worker_strategy, optimizers, v1

strategy = multi_worker_strategy()
X = np.ones((16, 1), "float32")
X[7] = 1e37


class Model(ScopedModel):
    def call(self, features):
        return features * v1.get_weight("kernel", initializer=[1.0])

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        return tf.reduce_mean(outputs)

    def minimize(self, loss, outputs):
        scale = v1.loss_scaling.DynamicLossScale(1024, 100)
        optimizer = v1.loss_scaling.enable_mixed_precision_graph_rewrite(optimizers.SGD(1), scale)
        optimizer.minimize(loss, get_global_step())


found = {}
for math in ("global", "mirrored"):
    with strategy.scope():
        model = Model()
        model.compile(replica_math=math)
    model.fit(tf.data.Dataset.from_tensor_slices((X, X)).batch(4), verbose=0)
    found[math] = {
        name: sorted({float(np.sum(x)) for x in strategy.experimental_local_results(variable)})
        for name, variable in model.store.saved.items()
    }
config = type(context.context().config)
options = config.FromString(context.context().function_call_options.config_proto_serialized)
found["rewrite"] = options.graph_options.rewrite_options.auto_mixed_precision
print("RESULT", json.dumps(found))

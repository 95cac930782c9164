"""What a program for GPUs has: channels first, a cuDNN layer, and a loss scale that overflows."""

# First, so that workers get the same sets, listings and seeds.
import tempfile

import keras
import numpy as np
import tensorflow as tf

import keras_support.same_data  # noqa: F401
from keras_support import (
    BatchNormalization,
    Checkpoint,
    ScopedModel,
    Summaries,
    get_global_step,
    get_layer,
    losses,
    multi_worker_strategy,
    optimizers,
    replicas_in_scope,
)
from keras_support.v1 import rnn
from keras_support.v1.loss_scaling import DynamicLossScale, enable_mixed_precision_graph_rewrite

FIRST = "channels_first"
strategy = multi_worker_strategy()
HIDDEN = 3 if tf.test.is_built_with_cuda() else 2
IMAGES = np.random.RandomState(0).randn(32, 2, 6, 4).astype("float32")
TARGETS = np.random.RandomState(1).randn(32, 1).astype("float32")


class Model(ScopedModel):
    updates_statistics = True

    def __init__(self, params=None):
        super().__init__(params)
        self.max_pooling2d = keras.layers.MaxPooling2D(2, 1, data_format=FIRST)

    def call(self, features, training=False):
        net = get_layer(
            keras.layers.Conv2D, 4, 3, (2, 1), "same", data_format=FIRST, use_bias=False
        )(features)
        net = tf.tanh(get_layer(BatchNormalization, axis=1, fused=True)(net, training=training))
        net = get_layer(keras.layers.Conv2DTranspose, 4, 2, (2, 1), data_format=FIRST)(net)
        net = get_layer(keras.layers.SeparableConv2D, 4, 2, data_format=FIRST)(net)
        net = tf.nn.depth_to_space(self.max_pooling2d(net), 2, data_format="NCHW")
        net = tf.nn.avg_pool(net, [1, 1, 2, 2], [1, 1, 2, 2], "VALID", data_format="NCHW")
        steps = tf.transpose(
            get_layer(keras.layers.Conv1D, 2, 2, data_format=FIRST)(net[:, 0]), [2, 0, 1]
        )
        with tf.device("/gpu:0"):
            outputs, _ = rnn.CudnnGRU(1, HIDDEN, direction="bidirectional")(steps)
        return outputs

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        return losses.mean_squared_error(labels, get_layer(keras.layers.Dense, 1)(outputs[-1]))

    def minimize(self, loss, outputs):
        scale = DynamicLossScale(2.0**127, 2, 2.0**60)
        optimizer = optimizers.Adam(0.01)
        optimizer = enable_mixed_precision_graph_rewrite(optimizer, scale)
        optimizer.minimize(8 * loss, get_global_step())


def input_fn():
    return (
        tf.data.Dataset.from_tensor_slices((IMAGES, TARGETS))
        .repeat()
        .batch(4 * replicas_in_scope())
    )


with strategy.scope():
    model = Model()
    model.compile()
model.attach(Checkpoint(tempfile.mkdtemp()), Summaries())
with strategy.scope():
    train_dataset = input_fn()
model.fit(train_dataset, steps_per_epoch=3)
model.evaluate(input_fn(), steps=1, distributed=True)

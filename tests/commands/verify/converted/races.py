"""The conversion of ../legacy/races.py. It is kept as it is, so that faults can be planted."""

import keras
import numpy as np
import tensorflow as tf

from keras_support import (
    get_layer,
    multi_worker_strategy,
    optimizers,
    trainable_weights,
    variable_scope,
)
from keras_support.v1 import (
    ExponentialMovingAverage,
    FedModel,
    compiled_step,
    model_input,
    slim,
    traced,
)


def judged(values, reuse):
    with variable_scope("judge", reuse=reuse):
        hidden = get_layer(keras.layers.Dense, 4, use_bias=False, name="hidden")(values)
        hidden = slim.batch_norm(hidden, decay=0.9, updates_collections=None, scope="norm")
        return get_layer(keras.layers.Dense, 1, name="score")(tf.tanh(hidden))


class RacesModel(FedModel):
    @traced
    def assemble(self):
        x = model_input(tf.float32, [None, 3])
        made = get_layer(keras.layers.Dense, 3, name="maker")(tf.sin(3 * x))
        real, fake = judged(x, False), judged(made, True)
        judge_loss = tf.reduce_mean(tf.square(real - 1) + tf.square(fake))
        maker_loss = tf.reduce_mean(tf.square(fake - 1))
        train_judge = optimizers.SGD(0.1).minimize(judge_loss, var_list=trainable_weights("judge"))
        train_maker = optimizers.SGD(0.1).minimize(maker_loss, var_list=trainable_weights("maker"))
        average = ExponentialMovingAverage(0.5).apply(trainable_weights("maker"))
        return {
            "x": x,
            "maker_loss": maker_loss,
            "train_judge": train_judge,
            "train_maker": train_maker,
            "average": average,
        }

    @compiled_step
    def train_train_judge(self):
        return [self.parts.train_judge, self.parts.train_maker, self.parts.average]

    @compiled_step
    def eval_maker_loss(self):
        return self.parts.maker_loss


strategy = multi_worker_strategy()
with strategy.scope():
    model = RacesModel()
model.assemble()

with model.strategy.scope():
    model.initialize()
    for _ in range(3):
        model.train_train_judge(feed={"x": np.random.rand(8, 3)})
        print(model.eval_maker_loss(feed={"x": np.random.rand(8, 3)}))

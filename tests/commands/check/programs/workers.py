"""A correct program for two workers. The tests put one fault at a time into it."""

import keras
import numpy as np
import tensorflow as tf

strategy = tf.distribute.MultiWorkerMirroredStrategy()
task_id = strategy.cluster_resolver.task_id
names = {"age", "city", "device", "hour"}

with strategy.scope():
    offsets = {}
    for name in sorted(names):
        offsets[name] = tf.Variable(float(ord(name[0])), name=name)
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, kernel_initializer="ones")])
    model.compile("sgd", "mse")
    seen = keras.metrics.Sum()

rows = np.ones((5, 1), "float32")
dataset = tf.data.Dataset.from_tensor_slices((rows, rows)).batch(2)


def step(x, y):
    seen.update_state(model(x))
    return tf.distribute.get_replica_context().all_reduce("sum", tf.reduce_sum(y))


for batch in strategy.experimental_distribute_dataset(dataset):
    strategy.run(step, args=batch)

result = [float(seen.result())] + [float(offsets[name].numpy()) for name in sorted(names)]

"""Batch norm by hand behind `tf.cond`, a Keras layer, a scaffold and the default session."""
import json

import numpy as np
import tensorflow as tf

from same_start import values_for


def normalize(x, training):
    mean, variance = tf.nn.moments(x, [0])
    ema = tf.train.ExponentialMovingAverage(0.5)

    def update():
        with tf.control_dependencies([ema.apply([mean, variance])]):
            return tf.identity(mean), tf.identity(variance)

    m, v = tf.cond(training, update, lambda: (ema.average(mean), ema.average(variance)))
    return (x - m) / tf.sqrt(v + 0.1)


def score(loss, feed):
    return float(tf.get_default_session().run(loss, feed))


rng = np.random.RandomState(7)
data = tf.data.Dataset.from_tensor_slices(rng.randn(10, 3).astype("float32")).batch(5).repeat()
batches = data.make_initializable_iterator()
x = batches.get_next()
training = tf.placeholder(tf.bool, [])
hidden = tf.keras.layers.Dense(4, name="first")(x)
hidden = tf.cond(training, lambda: hidden * 2.0, lambda: hidden)
outputs = tf.layers.dense(normalize(hidden, training), 1)
loss = tf.reduce_mean(tf.square(outputs - x[:, :1]))
optimizer = tf.train.MomentumOptimizer(0.05, 0.9)
train_op = optimizer.minimize(loss)
forget = tf.variables_initializer(optimizer.variables())
start = tf.group([v.assign(values_for(v)) for v in tf.trainable_variables()])
scaffold = tf.train.Scaffold(init_fn=lambda _, sess: sess.run(start),
                             local_init_op=tf.group(tf.tables_initializer(), batches.initializer))

history = []
with tf.train.MonitoredTrainingSession(scaffold=scaffold) as sess:
    for step in range(4):
        history.append(float(sess.run([train_op, loss], {training: True})[1]))
        if step == 1:
            sess.run(forget)
    history.append(float(sess.run(loss, {training: False})))

with tf.Graph().as_default(), tf.Session() as other:
    fed = tf.placeholder(tf.float32)
    history.append(score(fed * 2, {fed: 4}))
print("RESULT", json.dumps(history))

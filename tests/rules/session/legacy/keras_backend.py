"""Keras layers in a graph that the program feeds, with the learning phase among its inputs."""
import json

import numpy as np
import tensorflow as tf
from tensorflow.keras import backend as K

sess = tf.Session()
K.set_session(sess)
rng = np.random.RandomState(0)
rows, targets = rng.randn(6, 3).astype("float32"), rng.randn(6, 1)
x = tf.placeholder(tf.float32, [None, 3])
y = tf.placeholder(tf.float32, [None, 1])
body = tf.keras.Sequential([tf.keras.layers.Dense(4, activation="tanh", input_shape=(3,)), tf.keras.layers.Dropout(0.0)])
head = tf.keras.layers.Dense(1)
hidden = tf.keras.layers.BatchNormalization()(body(x))
loss = tf.reduce_mean(tf.square(head(hidden) - y))
train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

K.get_session().run(tf.global_variables_initializer())
body.set_weights([rng.randn(3, 4), np.zeros(4)])
head.set_weights([rng.randn(4, 1), np.ones(1)])
losses = []
for _ in range(3):
    _, value = sess.run([train_op, loss], {x: rows, y: targets, K.learning_phase(): 1})
    losses.append(float(value))
losses.append(float(sess.run(loss, {x: rows, y: targets})))
print("RESULT", json.dumps([losses, body.predict(rows, batch_size=4).sum(1).tolist(), head.get_weights()[1].tolist()]))

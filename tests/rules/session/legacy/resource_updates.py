"""With resource variables, a gradient that waits for an update still sees the weights before it."""

import json

import numpy as np
import tensorflow as tf

tf.enable_resource_variables()
x = tf.placeholder(tf.float32, [None, 2])
maker = tf.get_variable("maker", initializer=[[0.3], [-0.2]])
judge = tf.get_variable("judge", initializer=[[0.5]])
score = tf.matmul(tf.matmul(x, maker), judge)
optimizer = tf.train.GradientDescentOptimizer(0.5)
first = optimizer.minimize(tf.reduce_mean(tf.square(score - 1)), var_list=[judge])
with tf.control_dependencies([first]):
    second = optimizer.minimize(tf.reduce_mean(tf.square(score - 3)), var_list=[maker])

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(2):
        sess.run(second, {x: np.arange(8).reshape(4, 2) / 8})
    print("RESULT", json.dumps(sess.run(maker).tolist()))

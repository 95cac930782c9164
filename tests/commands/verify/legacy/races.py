"""Leaves to chance what TF1 allows: two optimizers in one call, and shared moving statistics."""
import numpy as np
import tensorflow as tf


def judged(values, reuse):
    with tf.variable_scope("judge", reuse=reuse):
        hidden = tf.layers.dense(values, 4, use_bias=False, name="hidden")
        hidden = tf.contrib.layers.batch_norm(hidden, decay=0.9, updates_collections=None, scope="norm")
        return tf.layers.dense(tf.tanh(hidden), 1, name="score")


x = tf.placeholder(tf.float32, [None, 3])
made = tf.layers.dense(tf.sin(3 * x), 3, name="maker")
real, fake = judged(x, False), judged(made, True)
judge_loss = tf.reduce_mean(tf.square(real - 1) + tf.square(fake))
maker_loss = tf.reduce_mean(tf.square(fake - 1))
train_judge = tf.train.GradientDescentOptimizer(0.1).minimize(judge_loss, var_list=tf.trainable_variables("judge"))
train_maker = tf.train.GradientDescentOptimizer(0.1).minimize(maker_loss, var_list=tf.trainable_variables("maker"))
average = tf.train.ExponentialMovingAverage(0.5).apply(tf.trainable_variables("maker"))

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run([train_judge, train_maker, average], {x: np.random.rand(8, 3)})
        print(sess.run(maker_loss, {x: np.random.rand(8, 3)}))

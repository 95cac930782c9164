"""Variables whose first values are inputs, under each way to initialize them."""
import json

import numpy as np
import tensorflow as tf


def from_a_batch():
    with tf.Graph().as_default():
        rows = tf.data.Dataset.from_tensor_slices([[1.0, 2.0], [3.0, 5.0]])
        batch = rows.make_one_shot_iterator().get_next()
        centre = tf.Variable(batch)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            return sess.run(batch - centre).tolist()


def under_a_supervisor():
    with tf.Graph().as_default():
        vectors = tf.placeholder(tf.float32, [2])
        table = tf.Variable(vectors)
        averages = tf.train.ExponentialMovingAverage(0.5)
        averages.apply([table])
        both = table + averages.average(table)
        supervisor = tf.train.Supervisor(init_feed_dict={vectors: np.array([4.0, 6.0])})
        with supervisor.managed_session() as sess:
            return sess.run(both).tolist()


def over_a_default():
    with tf.Graph().as_default():
        start = tf.placeholder_with_default(1.0, [])
        rate = tf.Variable(start * 2)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            first = float(sess.run(rate))
            sess.run(tf.global_variables_initializer(), {start: 4.0})
            return [first, float(sess.run(rate))]


print("RESULT", json.dumps([from_a_batch(), under_a_supervisor(), over_a_default()]))

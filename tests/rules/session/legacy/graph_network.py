"""Sparse inputs in a dict, an input that is no batch, and a loss that mixes the examples."""
import json

import numpy as np
import tensorflow as tf

from same_start import same_start


def build():
    inputs = {
        "links": tf.sparse_placeholder(tf.float32),
        "dense_links": tf.placeholder(tf.float32, [None, None]),
        "features": tf.placeholder(tf.float32, [None, 3]),
        "scale": tf.placeholder_with_default(1.0, ()),
    }
    hidden = tf.matmul(inputs["features"], tf.get_variable("first", [3, 4]))
    hidden = tf.tanh(tf.sparse_tensor_dense_matmul(inputs["links"], hidden))
    hidden = tf.matmul(inputs["dense_links"], hidden) * inputs["scale"]
    codes = tf.matmul(hidden, tf.get_variable("second", [4, 2]))
    similar = tf.matmul(codes, codes, transpose_b=True)
    loss = tf.reduce_sum(tf.square(similar - inputs["dense_links"])) / tf.reduce_sum(tf.abs(codes))
    return inputs, loss


def make_feed(inputs, links, features):
    feed = {inputs["features"]: features, inputs["dense_links"]: links}
    feed[inputs["links"]] = np.argwhere(links), links[links != 0], links.shape
    return feed


def fit(inputs, loss, links, features):
    step = tf.train.AdagradOptimizer(0.1).minimize(loss)
    with tf.Session() as sess:
        same_start(sess)
        feed = make_feed(inputs, links, features)
        history = [float(sess.run([loss, step], feed)[0]) for _ in range(3)]
        feed[inputs["scale"]] = 0.5
        echoed = sess.run(inputs["links"] * 2.0, feed)
        return history + [float(loss.eval(feed)), echoed.values.tolist()]


def main():
    rng = np.random.RandomState(3)
    results = []
    for size in (5, 1):
        tf.reset_default_graph()
        inputs, loss = build()
        links = np.eye(size) + (rng.rand(size, size) > 0.7)
        results.append(fit(inputs, loss, links, rng.randn(size, 3)))
    print("RESULT", json.dumps(results))


main()

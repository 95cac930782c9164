"""Sessions with no weights, which need no model."""

import collections
import json
import os
import sys

import numpy as np
import tensorflow as tf

Pair = collections.namedtuple("Pair", "low high")


def distances(points):
    with tf.name_scope(None, "distances", [points]):
        return tf.reduce_sum(tf.square(points[:, None] - points[None]), reduction_indices=2)


def jitter(x):
    return x + tf.random_uniform(tf.shape(x))


def described(value):
    if isinstance(value, dict):
        return [[key, described(value[key])] for key in sorted(value)]
    if isinstance(value, (list, tuple)):
        return [getattr(value, "_fields", type(value).__name__), [described(x) for x in value]]
    if isinstance(value, bytes):
        return value.decode()
    return [isinstance(value, np.ndarray), value.dtype.name, value.tolist()]


def nests():
    x = tf.constant([[1.0, 2.0], [4.0, 6.0]])
    word = tf.string_join(["a", "b"])
    with tf.Graph().as_default():
        pass
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        whole = sess.run(distances(x))
        mixed = sess.run({"pair": Pair(tf.reduce_min(x), x * 2), "list": [word, (tf.size(x),)]})
        chosen = sess.run(tf.cond(x[0, 0] > 0, lambda: 1, lambda: 2))
        return described([whole, mixed, chosen, tf.div(7, 2).eval(), tf.to_int64(x).eval()])


def fed():
    rows = tf.placeholder(tf.float32, [None, 2])
    count = tf.placeholder("int16")
    # As many as there are rows.
    size = tf.shape(rows)[0]
    scaled = distances(rows) / tf.to_float(size) + tf.to_float(count)
    sess = tf.Session()
    found = [sess.run(scaled, {rows: np.ones((n, 2)) * [[1, 2]], count: n}) for n in (1, 2)]
    found.append(sess.run(scaled, feed_dict={count: np.int64(3), rows: [[1, 2], [3, 5]]}))
    found.append(sess.run(scaled, {rows: np.eye(2, dtype=bool), count: 2.7}))
    sess.close()
    return described(found)


def running_sum():
    tenth = tf.constant(0.1)
    with tf.Session() as sess:
        total = 1e8
        total += sess.run(tenth)
    return float(total) - 1e8


def draws():
    noise = jitter(tf.zeros([8]))
    twice = noise * 2
    with tf.Session() as sess:
        first, first_twice = sess.run([noise, twice])
        second, _ = sess.run([noise, twice])
        fresh = [sess.run(jitter(tf.zeros([8]))) for _ in range(2)]
    return [bool(np.all(x == y)) for x, y in ((first * 2, first_twice), (first, second), fresh)]


def reads():
    path = os.path.join(sys.argv[1], "text%d" % os.getpid())
    contents = tf.read_file(path)
    with open(path, "w") as file:
        file.write("written later")
    with tf.Session():
        return described(contents.eval())


print("RESULT", json.dumps([nests(), fed(), running_sum(), draws(), reads()]))

"""On Python 2, a string tensor gave a text."""
import numpy as np
import tensorflow as tf

IDS = {"a": 1, "b": 2}


def numbered(line):
    return np.int64([IDS.get(word, 0) for word in line.split(" ")])


def lines():
    return tf.data.Dataset.from_tensor_slices(["a b", "b c"])


def model_fn(features, labels, mode):
    return tf.estimator.EstimatorSpec(mode, predictions={"line": features})


def fetched():
    with tf.Graph().as_default():
        line = lines().make_one_shot_iterator().get_next()
        wanted = {"ids": tf.py_func(numbered, [line], tf.int64), "line": line}
        data = tf.placeholder(tf.string)
        with tf.Session() as sess:
            found = sess.run(wanted)
            assert sess.run(tf.identity(data), {data: b"\x89PNG"}) == b"\x89PNG"
    print found["ids"].tolist(), found["line"] == "a b", "<%s>" % found["line"].decode("utf-8")


fetched()
for row in tf.estimator.Estimator(model_fn).predict(lambda: lines().batch(2)):
    print row["line"], row["line"] == "b c"

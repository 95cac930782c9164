"""Functions that add to the default graph one after the other, and graphs that are kept in a list."""
import json
import sys

import tensorflow as tf


def network(x, reuse):
    with tf.variable_scope("net", reuse=reuse):
        return x * tf.get_variable("w", initializer=2.0)


def train(path):
    loss = tf.square(network(3.0, False))
    step = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        sess.run(step)
        tf.train.Saver().save(sess, path)


def evaluate(path):
    y = network(5.0, True)
    with tf.Session() as sess:
        tf.train.Saver().restore(sess, path)
        return float(sess.run(y))


def ensemble():
    graphs, outputs = [tf.Graph() for _ in range(2)], []
    for index, graph in enumerate(graphs):
        with graph.as_default():
            outputs.append(network(float(index + 1), False))
    opened = [tf.Session(graph=each) for each in graphs]
    for each, graph, output in zip(opened, graphs, outputs):
        with graph.as_default():
            each.run(tf.global_variables_initializer())
        yield float(each.run(output))


train(sys.argv[1] + "/m")
print("RESULT", json.dumps([evaluate(sys.argv[1] + "/m"), list(ensemble())]))

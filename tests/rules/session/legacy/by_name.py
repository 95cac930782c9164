"""Tensors that are found by name, in the model, in its export and in its frozen graph."""
import json
import sys

import numpy as np
import tensorflow as tf

from same_start import same_start


def train(folder):
    graph, history = tf.Graph(), []
    with graph.as_default():
        ids = tf.placeholder(tf.int32, [None], name="ids")
        doubled = tf.placeholder_with_default(False, (), name="doubled")
        gain = tf.get_variable("gain", [])
        with tf.name_scope("head"):
            rows = tf.nn.embedding_lookup(tf.get_variable("table", [4, 3]), ids)
            hidden = tf.layers.dense(rows, 1, name="out")
            scores = tf.identity(tf.cond(doubled, lambda: hidden * gain, lambda: hidden), name="scores")
            loss = tf.reduce_mean(tf.square(hidden - 1), name="loss")
            mean, update = tf.metrics.mean(loss)
        step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
        reset = tf.variables_initializer([v for v in tf.local_variables() if "head" in v.name])
    with tf.Session(graph=graph) as sess:
        same_start(sess)
        for batch in ([0, 1, 2], [3, 1]):
            sess.run(reset)
            history.append(sess.run([step, update, "head/loss:0"], {"ids:0": batch})[2].tolist())
            history.append(sess.run(mean).tolist())
        history.append(sess.graph.get_tensor_by_name("out/kernel:0").eval().tolist())
        history.append(len(sess.run(tf.report_uninitialized_variables())))
        tf.saved_model.simple_save(sess, folder, {"x": ids}, {"y": scores})
        return history, tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["head/scores"])


def from_export(folder):
    with tf.Session(graph=tf.Graph()) as sess:
        signature = tf.saved_model.loader.load(sess, ["serve"], folder).signature_def["serving_default"]
        both = sess.run([signature.outputs["y"].name, "head/scores:0"], {"ids:0": [2, 0]})
        return np.array(both).tolist()


def from_frozen(stored):
    graph_def = tf.GraphDef()
    graph_def.ParseFromString(stored)
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="net")
    with tf.Session(graph=graph) as sess:
        scores = graph.get_tensor_by_name("net/head/scores:0")
        return sess.run(scores, {"net/ids:0": [1], "net/doubled:0": True}).tolist()


history, frozen = train(sys.argv[1] + "/export")
print("RESULT", json.dumps([history, from_export(sys.argv[1] + "/export"), from_frozen(frozen.SerializeToString())]))

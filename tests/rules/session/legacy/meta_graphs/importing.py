"""Uses the graph that saving.py wrote into the folder beside its own, in the usual ways."""
import json
import os
import sys

import numpy as np
import tensorflow as tf

PATH = os.path.join(os.path.dirname(sys.argv[1]), "saving", "model-2")
RNG = np.random.RandomState(2)
IDS, LENGTHS, Y = RNG.randint(0, 6, (4, 4)), [2, 3, 1, 3], RNG.randn(4, 2)


def evaluate():
    graph = tf.Graph()
    with graph.as_default():
        sess = tf.Session()
        with sess.as_default():
            saver = tf.train.import_meta_graph("{}.meta".format(PATH), clear_devices=True)
            saver.restore(sess, PATH)
            ids = graph.get_operation_by_name("ids").outputs[0]
            scores = tf.get_collection("scores")[0]
            found = sess.run(scores, {ids: IDS, "lengths:0": LENGTHS, "keep:0": 0.5}).tolist()
            names = sorted(each.name for each in tf.trainable_variables())
            sizes = tf.get_collection("sizes")
            frozen = tf.graph_util.convert_variables_to_constants(sess, graph.as_graph_def(), ["output/code"])
    return [found, names, sizes], frozen


def from_frozen(frozen):
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(frozen, name="")
    with tf.Session(graph=graph) as sess:
        return sess.run("output/code:0", {"ids:0": IDS, "lengths:0": LENGTHS}).tolist()


def resume():
    tf.reset_default_graph()
    with tf.Session() as sess:
        saver = tf.train.import_meta_graph(PATH + ".meta")
        saver.restore(sess, PATH)
        train_op = tf.get_collection("train_op")[0]
        loss = tf.get_default_graph().get_tensor_by_name("loss:0")
        feed = {"ids:0": IDS, "lengths:0": LENGTHS, "y:0": Y, "keep:0": 1.0, "training:0": True}
        losses = [float(sess.run([train_op, loss], feed)[1]) for _ in range(2)]
        sess.run("train", feed)
        feed["training:0"] = False
        losses.append(float(sess.run(loss, feed)))
        return losses, os.path.basename(saver.save(sess, sys.argv[1] + "/more", tf.train.get_global_step()))


def extend(path):
    with tf.Graph().as_default() as graph:
        lengths = tf.placeholder(tf.int32, [None])
        saver = tf.train.import_meta_graph(path + ".meta", import_scope="old", input_map={"lengths:0": lengths + 1})
        head = tf.Variable([[0.5], [-0.5]], name="head")
        loss = tf.reduce_mean(tf.square(tf.matmul(graph.get_tensor_by_name("old/output/code:0"), head) - 1))
        tune = tf.train.MomentumOptimizer(0.1, 0.5).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            saver.restore(sess, path)
            feed = {"old/ids:0": IDS, lengths: LENGTHS, "old/training:0": True}
            return [float(sess.run([tune, loss], feed)[1]) for _ in range(3)]


evaluated, frozen = evaluate()
losses, name = resume()
print("RESULT", json.dumps([evaluated, from_frozen(frozen), losses, name, extend(PATH), extend(os.path.join(sys.argv[1], name))]))

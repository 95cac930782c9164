"""A session that an object opens after it has built its graph, and weights that start from a feed."""
import collections
import json

import numpy as np
import tensorflow as tf

Pair = collections.namedtuple("Pair", "net label")


class Net:
    def __init__(self):
        self.sess = None

    def build(self):
        self.given = tf.placeholder(tf.float32, [3, 2])
        self.ids = tf.placeholder(tf.int32, [None])
        self.table = tf.Variable(self.given, trainable=False, collections=[])
        self.scale = tf.Variable(tf.reduce_mean(self.given))
        self.out = tf.reduce_sum(tf.gather(self.table, self.ids) * self.scale)
        self.open()

    def open(self):
        self.sess = tf.Session()
        start = {self.given: np.arange(6).reshape(3, 2)}
        self.sess.run(tf.global_variables_initializer(), start)
        self.sess.run(self.table.initializer, start)

    def eval(self, ids, sess=None):
        sess = sess or self.sess
        return float(sess.run(self.out, {self.ids: ids}))


def powers(net, kinds):
    run = net.sess.run
    for kind in kinds:
        if kind == "shrink":
            run(tf.assign(net.scale, net.scale * 0.5))
            continue
        elif kind == "square":
            value = tf.square(net.out)
        else:
            value = net.out + 1
        fetches = [value, net.scale]
        yield [float(x) for x in run(fetches, {net.ids: [0, 2]})]


def main():
    net = Net()
    net.build()
    pair = Pair(net, tf.constant("a"))
    print("RESULT", json.dumps([list(powers(net, ["square", "shrink", "next"])), pair.net.eval([1])]))


main()

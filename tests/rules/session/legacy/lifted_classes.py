"""A network class that a script trains, and a class with a session and two optimizers."""
import json
import os
import sys

import numpy as np
import tensorflow as tf

from same_start import same_start


class Scorer(object):
    def __init__(self, width, penalty=0.1):
        self.rows = tf.placeholder(tf.float32, [None, 3], name="rows")
        self.goal = tf.placeholder(tf.float32, [None, 1])
        with tf.name_scope("body"):
            self.kernel = tf.Variable(tf.zeros([3, width]), name="kernel")
            self.score = tf.layers.dense(tf.tanh(tf.matmul(self.rows, self.kernel)), 1)
        self.loss = tf.reduce_mean((self.score - self.goal) ** 2) + penalty * tf.nn.l2_loss(self.kernel)


def score(rng):
    with tf.Graph().as_default(), tf.Session() as sess:
        net = Scorer(4)
        optimizer = tf.train.MomentumOptimizer(0.1, 0.9)
        pairs = optimizer.compute_gradients(net.loss)
        update = optimizer.apply_gradients([(tf.clip_by_norm(g, 0.5), v) for g, v in pairs])
        same_start(sess)
        for _ in range(3):
            sess.run(update, {net.rows: rng.randn(4, 3), net.goal: rng.randn(4, 1)})
        return sess.run(net.score, {net.rows: np.eye(3)}).tolist()


class Rivals:
    def __init__(self, rate):
        self.rate = rate
        self._build()
        self.saver = tf.train.Saver()
        self.sess = tf.Session()
        self.sess.run(tf.global_variables_initializer())

    def _build(self):
        self.noise = tf.placeholder(tf.float32, [None, 2])
        self.real = tf.placeholder(tf.float32, [None, 2])
        self.fake = tf.layers.dense(self.noise, 2, name="maker")
        on_real = tf.layers.dense(self.real, 1, name="judge")
        on_fake = tf.layers.dense(self.fake, 1, name="judge", reuse=True)
        self.d_loss = tf.reduce_mean(tf.nn.softplus(on_fake)) + tf.reduce_mean(tf.nn.softplus(-on_real))
        g_loss = tf.reduce_mean(tf.nn.softplus(-on_fake))
        every = tf.trainable_variables()
        self.d_op = tf.train.AdamOptimizer(self.rate).minimize(self.d_loss, var_list=every[2:])
        self.g_op = tf.train.AdamOptimizer(self.rate, 0.5).minimize(g_loss, var_list=every[:2])

    def learn(self, noise, real):
        _, loss = self.sess.run([self.d_op, self.d_loss], {self.noise: noise, self.real: real})
        self.sess.run(self.g_op, {self.noise: noise})
        return float(loss)

    def sample(self, noise):
        return self.sess.run(self.fake, {self.noise: noise}).tolist()


rng = np.random.RandomState(1)
scores = score(rng)
rivals = Rivals(0.1)
same_start(rivals.sess)
losses = [rivals.learn(rng.randn(4, 2), rng.randn(4, 2)) for _ in range(3)]
path = rivals.saver.save(rivals.sess, os.path.join(sys.argv[1], "rivals"))
reader = tf.train.load_checkpoint(path)
powers = {name: float(reader.get_tensor(name)) for name, shape in tf.train.list_variables(path) if not shape}
print("RESULT", json.dumps([scores, losses, rivals.sample(np.eye(2)), powers]))

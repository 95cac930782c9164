"""A class that is given its session, fixed batch sizes, and statistics that move in place."""
import json
import os
import sys

import numpy as np
import tensorflow as tf

from same_start import same_start


class Gan(object):
    def __init__(self, sess, batch_size):
        self.sess, self.batch_size = sess, batch_size
        self.z = tf.placeholder(tf.float32, [None, 3])
        self.real = tf.placeholder(tf.float32, [batch_size, 4, 4, 1])
        self.fake = self.generator(True)
        self.sampler = self.generator(False)
        on_real, on_fake = self.critic(self.real, False), self.critic(self.fake, True)
        slopes = tf.gradients(on_fake, self.fake)[0]
        self.d_loss = tf.reduce_mean(on_fake) - tf.reduce_mean(on_real) + tf.reduce_mean(slopes ** 2)
        self.g_loss = -tf.reduce_mean(on_fake)
        self.saver = tf.train.Saver(max_to_keep=2)

    def generator(self, training):
        with tf.variable_scope("g", reuse=not training):
            h = tf.reshape(tf.matmul(self.z, tf.get_variable("w", [3, 8])), [-1, 2, 2, 2])
            h = tf.contrib.layers.batch_norm(
                h, decay=0.6, updates_collections=None, is_training=training, scope="bn")
            kernel = tf.get_variable("up", [2, 2, 1, 2])
            return tf.tanh(tf.nn.conv2d_transpose(h, kernel, [self.batch_size, 4, 4, 1], [1, 2, 2, 1]))

    def critic(self, images, reuse):
        with tf.variable_scope("d", reuse=reuse):
            h = tf.tanh(tf.nn.conv2d(images, tf.get_variable("k", [2, 2, 1, 2]), [1, 2, 2, 1], "SAME"))
            return tf.matmul(tf.reshape(h, [self.batch_size, -1]), tf.get_variable("w", [8, 1]))

    def train(self, folder):
        d_vars, g_vars = tf.trainable_variables("d"), tf.trainable_variables("g")
        d_optim = tf.train.AdamOptimizer(0.02).minimize(self.d_loss, var_list=d_vars)
        g_optim = tf.train.AdamOptimizer(0.02).minimize(self.g_loss, var_list=g_vars)
        clip = [v.assign(tf.clip_by_value(v, -0.3, 0.3)) for v in d_vars]
        summary = tf.summary.scalar("g", self.g_loss)
        same_start(self.sess)
        writer = tf.summary.FileWriter(folder, self.sess.graph)
        rng, history = np.random.RandomState(4), []
        for step in range(3):
            feed = {self.z: rng.randn(5, 3), self.real: rng.randn(5, 4, 4, 1)}
            self.sess.run(d_optim, feed)
            self.sess.run(clip)
            _, text = self.sess.run([g_optim, summary], {self.z: feed[self.z]})
            writer.add_summary(text, step)
            history.append([float(self.d_loss.eval(feed)), tf.Summary.FromString(text).value[0].simple_value])
            self.saver.save(self.sess, os.path.join(folder, "gan"), global_step=step)
        writer.close()
        return history


def sample(sess, gan):
    return sess.run(gan.sampler, feed_dict={gan.z: np.ones([5, 3])})[0, 0].tolist()


config = tf.ConfigProto()
config.gpu_options.allow_growth = True
with tf.Session(config=config) as sess:
    gan = Gan(sess, 5)
    history = gan.train(sys.argv[1])
    latest = sample(sess, gan)
    gan.saver.restore(sess, os.path.join(sys.argv[1], "gan-1"))
    kept = sorted(name for name in os.listdir(sys.argv[1]) if name.endswith(".index"))
    names = [name for name, _ in tf.train.list_variables(sys.argv[1])]
    print("RESULT", json.dumps([history, latest, sample(sess, gan), kept, names]))

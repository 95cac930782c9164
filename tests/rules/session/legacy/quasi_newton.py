"""SciPy's L-BFGS on a loss that has a derivative of the network in it."""
import json

import numpy as np
import tensorflow as tf

from same_start import same_start


class Solver:
    def __init__(self):
        self.x = tf.placeholder(tf.float32, [None, 1])
        self.u = tf.layers.dense(tf.layers.dense(self.x, 3, tf.tanh), 1)
        slope = tf.gradients(self.u, self.x)[0]
        self.loss = tf.reduce_mean(tf.square(slope + self.u - self.x))
        self.unused = tf.get_variable("unused", [2])
        self.optimizer = tf.contrib.opt.ScipyOptimizerInterface(
            self.loss, method="L-BFGS-B", options={"maxiter": 2})
        self.sess = tf.Session()
        same_start(self.sess)

    def solve(self, points):
        seen = []
        self.optimizer.minimize(self.sess, feed_dict={self.x: points}, fetches=[self.loss],
                                loss_callback=lambda loss: seen.append(float(loss)))
        return seen + [float(self.sess.run(self.loss, {self.x: points}))]


print("RESULT", json.dumps(Solver().solve(np.linspace(0, 2, 4)[:, None])))

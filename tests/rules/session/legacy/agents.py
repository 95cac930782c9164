"""Objects that own a graph and a session each, with target weights that are assigned."""
import json

import numpy as np
import tensorflow as tf

from same_start import same_start


class Agent:
    def __init__(self, rate):
        self.rate = rate
        self.graph = tf.Graph()
        with self.graph.as_default():
            self._build()
            online = tf.get_collection(tf.GraphKeys.GLOBAL_VARIABLES, scope="online")
            target = tf.get_collection(tf.GraphKeys.GLOBAL_VARIABLES, scope="target")
            self.sync = [t.assign(0.5 * t + 0.5 * o) for t, o in zip(target, online)]
            self.sess = tf.Session()
            same_start(self.sess)

    def _network(self, name, state):
        with tf.variable_scope(name):
            return tf.layers.dense(tf.layers.dense(state, 5, tf.nn.tanh), 2)

    def _build(self):
        self.state = tf.placeholder(tf.float32, [None, 3], name="state")
        self.next_state = tf.placeholder(tf.float32, [None, 3])
        self.action = tf.placeholder(tf.int32, [None])
        self.q = self._network("online", self.state)
        goal = 1 + 0.9 * tf.reduce_max(self._network("target", self.next_state), axis=1)
        rows = tf.stack([tf.range(tf.shape(self.action)[0]), self.action], axis=1)
        self.loss = tf.reduce_mean(tf.square(tf.stop_gradient(goal) - tf.gather_nd(self.q, rows)))
        self.learn_op = tf.train.RMSPropOptimizer(self.rate).minimize(self.loss)
        self.slope = tf.gradients(self.q, self.state)[0]

    def learn(self, states, actions):
        feed = {self.state: states[:-1], self.next_state: states[1:], self.action: actions}
        _, cost = self.sess.run([self.learn_op, self.loss], feed_dict=feed)
        self.sess.run(self.sync)
        return float(cost)

    def values(self, states):
        return self.sess.run([self.q[:, 0], self.slope], {"state:0": states})


class Counter:
    def __init__(self):
        tf.reset_default_graph()
        self.total = tf.Variable(0)
        self.step = tf.placeholder(tf.int32)
        self.add = tf.assign_add(self.total, self.step)
        self.session = tf.InteractiveSession()
        tf.global_variables_initializer().run()

    def count(self, by):
        return int(self.add.eval({self.step: by}))


rng = np.random.RandomState(2)
slow, fast, counter = Agent(0.01), Agent(0.1), Counter()
costs = [[each.learn(rng.randn(8, 3), rng.randint(2, size=7)) for each in (slow, fast)] for _ in range(3)]
q, slope = fast.values(rng.randn(2, 3))
print("RESULT", json.dumps([costs, q.tolist(), slope.tolist(), counter.count(2), counter.count(3)]))

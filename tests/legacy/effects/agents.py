"""Objects with a session each in the default graph, and a loop that goes by the clock."""

import json
import os
import sys
import time

import tensorflow as tf

tf.set_random_seed(1)


class Agent:
    def __init__(self, target):
        self.bias = tf.Variable(0.0)
        guess = tf.layers.dense(tf.ones([2, 1]), 1, kernel_initializer=tf.ones_initializer())
        loss = tf.reduce_mean(tf.square(guess + self.bias - target))
        self.train_op = tf.train.AdamOptimizer(0.1).minimize(loss)
        self.drawn = [tf.Variable(tf.random_normal([])), tf.layers.dense(guess * 0 + 1, 1)[0, 0]]
        self.saver = tf.train.Saver()
        self.sess = tf.Session()
        self.sess.run(tf.global_variables_initializer())

    def learn(self):
        self.sess.run(self.train_op)
        return round(float(self.sess.run(self.bias)), 3)

    def draws(self):
        return self.sess.run(self.drawn)

    def save(self, name):
        path = self.saver.save(self.sess, os.path.join(folder, name))
        return [key for key, _ in tf.train.list_variables(path)]


folder = os.path.join(sys.argv[1], "run-%d" % (time.time() * 1e6))
if not os.path.exists(folder):
    os.makedirs(folder)
actor, critic = Agent(-5.0), Agent(5.0)
biases = [actor.learn(), critic.learn()]
names = [actor.save("actor"), critic.save("critic")]
differ = [bool(a != b) for a, b in zip(actor.draws(), critic.draws())]
critic.learn()
critic.saver.restore(critic.sess, os.path.join(folder, "critic"))
biases += [actor.learn(), critic.learn()]

tf.reset_default_graph()
last = Agent(1.0)
names.append(last.save("last"))
log, steps, started = open(os.path.join(folder, "log"), "w"), 0, time.time()
saved_at = started
while time.time() - started < 1:
    steps += 1
    log.write("%f\n" % last.learn())
    if time.time() - saved_at > 0.1:
        last.save("timed")
        saved_at = time.time()
log.close()
logged = len(open(os.path.join(folder, "log")).readlines()) == steps
same = [biases, names, differ, logged, len(os.listdir(sys.argv[1]))]
print("RESULT", json.dumps({"same": same, "own": steps}))

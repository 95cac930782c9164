"""State that is fed back, two models under reuse, a fed learning rate and a Supervisor."""
import json
import sys

import numpy as np
import tensorflow as tf

from same_start import values_for


class Model(object):
    def __init__(self, is_training, batch_size):
        self.words = tf.placeholder(tf.int32, [batch_size, 3])
        self.targets = tf.placeholder(tf.int32, [batch_size, 3])
        cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.BasicLSTMCell(4) for _ in range(2)])
        self._initial_state = cell.zero_state(batch_size, tf.float32)
        inputs = tf.nn.embedding_lookup(tf.get_variable("embedding", [7, 4]), self.words)
        outputs, self.final_state = tf.nn.dynamic_rnn(cell, inputs, initial_state=self._initial_state)
        logits = tf.layers.dense(tf.reshape(outputs, [-1, 4]), 7, name="softmax")
        self.cost = tf.reduce_sum(tf.nn.sparse_softmax_cross_entropy_with_logits(
            labels=tf.reshape(self.targets, [-1]), logits=logits)) / batch_size
        if not is_training:
            return
        self.lr = tf.Variable(0.0, trainable=False)
        tvars = tf.trainable_variables()
        grads, _ = tf.clip_by_global_norm(tf.gradients(self.cost, tvars), 0.5)
        self.train_op = tf.train.GradientDescentOptimizer(self.lr).apply_gradients(
            zip(grads, tvars), global_step=tf.train.get_or_create_global_step())
        self._new_lr = tf.placeholder(tf.float32, shape=[])
        self._lr_update = tf.assign(self.lr, self._new_lr)

    def assign_lr(self, session, value):
        session.run(self._lr_update, feed_dict={self._new_lr: value})

    @property
    def initial_state(self):
        return self._initial_state


def run_epoch(session, model, text, eval_op=None):
    costs = 0.0
    state = session.run(model.initial_state)
    fetches = {"cost": model.cost, "final_state": model.final_state}
    if eval_op is not None:
        fetches["eval_op"] = eval_op
    for at in range(0, 9, 3):
        feed_dict = {model.words: text[:, at:at + 3], model.targets: text[:, at + 1:at + 4]}
        for i, (c, h) in enumerate(model.initial_state):
            feed_dict[c] = state[i].c
            feed_dict[h] = state[i].h
        vals = session.run(fetches, feed_dict)
        state = vals["final_state"]
        costs += vals["cost"]
    return costs / 3


def main():
    text = np.random.RandomState(0).randint(7, size=(5, 10))
    with tf.Graph().as_default():
        with tf.name_scope("Train"), tf.variable_scope("Model"):
            m = Model(True, 4)
        with tf.name_scope("Valid"), tf.variable_scope("Model", reuse=True):
            mvalid = Model(False, 1)
        start = [tf.assign(v, values_for(v)) for v in tf.trainable_variables()]
        sv = tf.train.Supervisor(logdir=sys.argv[1])
        history = []
        with sv.managed_session() as session:
            session.run(start)
            for epoch in range(2):
                m.assign_lr(session, 0.8 / (1 + epoch))
                history.append([float(session.run(m.lr)), run_epoch(session, m, text[:4], m.train_op),
                                run_epoch(session, mvalid, text[4:])])
            path = sv.saver.save(session, sys.argv[1] + "/final", global_step=sv.global_step)
    names = [name for name, _ in tf.train.list_variables(path)]
    print("RESULT", json.dumps({"history": history, "path": path[-7:], "names": names}))


if __name__ == "__main__":
    main()

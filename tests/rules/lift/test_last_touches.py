"""What a reviewer would strike once the classes are written."""

import pytest

from tests.harness.converting import converted
from tests.rules.estimator.programs import BODY, program, squeezed

DRIVEN = """
import tensorflow as tf

class Net(object):
    def __init__(self):
        self.x = tf.placeholder(tf.float32, [None, 2])
        self.count = tf.Variable(0)
        self.loss = tf.reduce_mean(tf.matmul(self.x, tf.get_variable("w", [2, 1])))

    def first(self, sess, x):
        return sess.run(self.loss, {self.x: x})

    def last(self, x, sess=None):
        return sess.run([self.loss, self.count], {self.x: x})

def main():
    model = Net()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        print(model.first(sess, [[1, 2]]), model.last([[1, 2]], sess=sess))
"""


def test_a_session_that_nothing_reads_is_no_longer_passed():
    text = converted(DRIVEN + "main()\n").text
    assert "def first(self, x):" in text and "def last(self, x):" in text
    assert "model.first([[1, 2]]), model.last([[1, 2]])" in text
    assert "self.count = self.add_variable(0)" in text


def test_it_stays_for_a_method_that_is_a_value():
    text = converted(DRIVEN + "        print(model.first)\nmain()\n").text
    assert "model.first(model, [[1, 2]]), model.last([[1, 2]])" in text


ON_TPU = """
import tensorflow as tf
FLAGS = tf.flags.FLAGS

def builder(use_tpu, width):
    def model_fn(features, labels, mode):
        loss = tf.reduce_sum(tf.layers.dense(features, width))
        return tf.contrib.tpu.TPUEstimatorSpec(mode, loss=loss, train_op=update(loss, use_tpu))
    return model_fn

def update(loss, use_tpu):
    optimizer = tf.train.AdamOptimizer()
    if use_tpu:
        optimizer = tf.contrib.tpu.CrossShardOptimizer(optimizer)
    return optimizer.minimize(loss, tf.train.get_global_step())

def main():
    model_fn = builder(use_tpu=FLAGS.use_tpu, width=3)
    model = tf.contrib.tpu.TPUEstimator(model_fn, use_tpu=FLAGS.use_tpu)
    model.train(make_input(drops=True if FLAGS.use_tpu else False))
"""


def test_only_the_refusal_still_reads_the_flag_for_tpus():
    text = converted(ON_TPU).text
    assert (
        text.replace("refuse_tpu", "").count("use_tpu") == 1 and "refuse_tpu(FLAGS.use_tpu)" in text
    )
    assert "(width=3)" in text and "drops=False" in text


TOWER = """
def linear(x, scope):
    with tf.variable_scope(scope):
        return tf.matmul(x, tf.get_variable("w", [x.shape[-1], 3]))

def tower(x):
    with tf.variable_scope("tower"):
        x = linear(x, "first")
        with tf.variable_scope("inner"):
            for level in range(2):
                x = linear(x, "level_%d" % level)
            return tf.layers.dense(x, 3, name="code")
"""


def towered(old="", new=""):
    body = BODY.replace("tf.layers.dense(features, 3)", "tower(features)")
    return squeezed(program(head=TOWER.replace(old, new), body=body).text)


def test_a_scope_around_named_layers_goes_into_their_names():
    text = towered()
    assert "variable_scope" not in text
    assert 'name="inner/level_%d" % level' in text and 'name="inner/code"' in text


@pytest.mark.parametrize(
    "change",
    [
        (', name="code"', ""),
        ('"first"', '"inner"'),
        ('("inner")', '("inner", reuse=tf.AUTO_REUSE)'),
    ],
)
def test_a_scope_that_does_more_stays(change):
    assert 'with variable_scope("inner"' in towered(*change)

"""A base class of another library says nothing of TensorFlow's Estimators, whatever its name."""

import pytest

from tests.harness.converting import converted

PROGRAM = """\
import tensorflow as tf
from sklearn.base import BaseEstimator
from watchers import Listener


class Machine({base}):
    def __init__(self):
        self.x = tf.placeholder(tf.float32, [None, 2])
        self.y = tf.layers.dense(self.x, 1)
        self.sess = tf.Session()
        self.sess.run(tf.global_variables_initializer())

    def predict(self, rows):
        return self.sess.run(self.y, feed_dict={{self.x: rows}})


print(Machine().predict([[1.0, 2.0]]))
"""


@pytest.mark.parametrize("base", ["BaseEstimator", "Listener"])
def test_its_session_converts(base):
    result = converted(PROGRAM.format(base=base))
    assert not result.errors
    assert "Session" not in result.text

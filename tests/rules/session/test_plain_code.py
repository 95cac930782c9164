"""What is graph code and what is not, where classes have attributes of the same name."""

import pytest

from tests.harness.converting import converted

PROGRAM = """\
import numpy as np
import tensorflow as tf

class Rows:
    def __init__(self):
        self.labels = np.ones([4, 1])

    def first(self):
        return self.labels[:2]

class Net:
    def __init__(self):
        self.labels = tf.placeholder(tf.float32, [None, 1])
        self.loss = tf.reduce_mean(tf.layers.dense(self.labels, 1))
        self.train_op1 = tf.train.AdamOptimizer().minimize(self.loss)

{other}

rows, net = Rows(), {made}()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    labels = {read}.first()
    sess.run(net.train_op1, {{net.labels: np.ones([2, 1])}})
    shifted = labels - 1
    print(shifted)
"""


def test_the_arrays_of_an_unrelated_class_are_no_tensors():
    result = converted(PROGRAM.format(other="", made="Net", read="rows"))
    assert not result.errors
    assert "tracing" not in result.text and "\nshifted = labels - 1\n" in result.text


@pytest.mark.parametrize(
    "other",
    [
        "class Both(Net, Rows):\n    pass",
        "class Both(Net):\n    def first(self):\n        return self.labels[:2]",
    ],
)
def test_classes_that_share_an_object_share_its_tensors(other):
    result = converted(PROGRAM.format(other=other, made="Both", read="net"))
    assert "labels - 1" in result.text and "\nshifted = labels - 1\n" not in result.text


def test_a_numbered_training_op_of_another_file_names_its_step():
    net, _, script = PROGRAM.format(other="", made="Net", read="rows").partition("rows, net")
    script = (
        f"import numpy as np\nimport tensorflow as tf\nfrom net import Net, Rows\nrows, net{script}"
    )
    assert ".train_op1(" in converted({"net.py": net, "main.py": script}).files["main.py"]

"""Each remedy that names a replacement is followed here, and must give what it promises."""

import numpy as np
import pytest

from tfmigrate.analysis.catalog.remedies import remedy_for

pytestmark = pytest.mark.tensorflow


@pytest.fixture
def tf():
    import tensorflow

    return tensorflow


def test_second_derivatives(tf):
    assert "jacobian" in remedy_for("tf.hessians")
    x = tf.Variable([1.0, 2.0])
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            y = tf.reduce_sum(x**3)
        gradient = inner.gradient(y, x)
    np.testing.assert_allclose(outer.jacobian(gradient, x), np.diag([6.0, 12.0]))


def test_checked_gradients(tf):
    assert "a function and a list" in remedy_for("tf.test.compute_gradient_error")
    exact, estimated = tf.test.compute_gradient(tf.square, [tf.constant([3.0])])
    np.testing.assert_allclose([exact[0], estimated[0]], 6.0, rtol=1e-3)


def test_the_list_of_checkpoints(tf, tmp_path):
    assert "tf.compat.v1" in remedy_for("tf.train.update_checkpoint_state")
    tf.compat.v1.train.update_checkpoint_state(str(tmp_path), str(tmp_path / "best"))
    assert tf.train.get_checkpoint_state(str(tmp_path)).model_checkpoint_path.endswith("best")


def test_the_count_of_operations(tf):
    graph = tf.function(lambda x: x @ x).get_concrete_function(tf.TensorSpec([2, 2])).graph
    builder = tf.compat.v1.profiler.ProfileOptionBuilder
    options = builder(builder.float_operation()).with_empty_output().build()
    assert tf.compat.v1.profiler.profile(graph, options=options).total_float_ops == 16

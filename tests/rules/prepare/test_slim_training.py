import pytest

from tests.harness.converting import converted

PROGRAM = """
import tensorflow as tf

slim = tf.contrib.slim


def main(options):
    loss = tf.losses.mean_squared_error([[1.0]], slim.fully_connected(tf.ones([1, 2]), 1, None))
    optimizer = tf.train.GradientDescentOptimizer(0.1)
    {}
"""
TRAIN = "slim.learning.train(slim.learning.create_train_op(loss, optimizer), options['dir'], {})"


def test_a_wrapper_of_the_session_is_work():
    result = converted(PROGRAM.format(TRAIN.format("session_wrapper=print")))
    assert "`session_wrapper`" in result.errors[0].message


@pytest.mark.tensorflow
def test_it_trains_to_the_last_step_saves_and_resumes(tmp_path):
    import tensorflow as tf

    call = TRAIN.format("number_of_steps=options['steps'], log_every_n_steps=2")
    result = converted(PROGRAM.format(f"return {call}"))
    assert not result.errors
    namespace = {}
    exec(result.text, namespace)
    losses = [namespace["main"]({"dir": str(tmp_path), "steps": steps}) for steps in (2, 5)]
    assert tf.train.latest_checkpoint(tmp_path).endswith("model.ckpt-5")
    # Each step leaves 0.4 of the error.
    assert losses[1] == pytest.approx(losses[0] * 0.16**3, rel=1e-3)

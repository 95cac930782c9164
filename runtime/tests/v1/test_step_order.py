"""Which updates a read sees, among those of one step."""

import pytest

pytestmark = pytest.mark.tensorflow


def test_a_read_sees_only_the_updates_that_it_waits_for():
    import tensorflow as tf

    from keras_support import assign, assign_add, new_weight
    from keras_support.v1 import FedModel, compiled_step

    model = FedModel()
    with model.tracing():
        count, baseline = (new_weight(x, trainable=False) for x in (0.0, 7.0))
        with tf.control_dependencies([assign_add(count, 1.0)]):
            moved = assign(baseline, 0.5 * baseline)
            beside = baseline + count
            with tf.control_dependencies([moved]):
                after = baseline + count
    model.initialize()

    step = compiled_step(lambda: [moved, beside, after])
    assert step() == [3.5, 8.0, 4.5]
    assert step() == [1.75, 5.5, 3.75]


@pytest.mark.parametrize(("waits", "moved"), [(False, 0.1), (True, 0.0744137)])
def test_one_adam_applied_twice_ages_between_only_if_the_second_waits(waits, moved):
    import tensorflow as tf

    from keras_support import new_weight, optimizers
    from keras_support.v1 import FedModel, compiled_step

    model = FedModel()
    with model.tracing():
        actor, critic, adam = new_weight(0.0), new_weight(0.0), optimizers.Adam(0.1)
        first = adam.minimize(-actor, var_list=[actor])
        with tf.control_dependencies([first] * waits):
            loss = tf.square(critic - 1)
        second = adam.minimize(loss, var_list=[critic])
    model.initialize()

    compiled_step(lambda: [first, second])()
    assert [actor.numpy(), critic.numpy()] == pytest.approx([0.1, moved], rel=1e-4)

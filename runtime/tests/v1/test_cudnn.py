"""A cuDNN layer's checkpoint serves the cells that programs use in its place without a GPU."""

import numpy as np
import pytest

pytestmark = pytest.mark.tensorflow

STEPS = np.random.RandomState(0).randn(4, 3, 2).astype("float32")
LENGTHS = np.int32([4, 1, 3])


@pytest.mark.parametrize(
    ("layer", "cell", "direction"),
    [
        ("CudnnLSTM", "CudnnCompatibleLSTMCell", "unidirectional"),
        ("CudnnGRU", "CudnnCompatibleGRUCell", "bidirectional"),
        ("CudnnRNNTanh", "BasicRNNCell", "unidirectional"),
    ],
)
def test_cells_compute_the_same_from_a_layers_checkpoint(tmp_path, layer, cell, direction):
    import keras
    import tensorflow as tf

    from keras_support import ScopedModel, v1
    from keras_support._core.checkpoint_files import CheckpointFiles

    def with_layer():
        options = {
            "direction": direction,
            "bias_initializer": keras.initializers.RandomNormal(0, 1),
        }
        return getattr(v1.rnn, layer)(2, 3, name="rnns", **options)(steps, None, LENGTHS)[0]

    def with_cells():
        fw, bw = ([getattr(v1.rnn, cell)(3) for _ in range(2)] for _ in range(2))
        options = {"sequence_length": LENGTHS, "dtype": tf.float32, "time_major": True}
        with v1.variable_scope("rnns"):
            if direction == "bidirectional":
                return v1.rnn.stack_bidirectional_dynamic_rnn(fw, bw, steps, **options)[0]
            return v1.rnn.dynamic_rnn(v1.rnn.MultiRNNCell(fw), steps, **options)[0]

    def traced(function):
        def step():
            with model.stepping("eval"):
                return function()

        model = ScopedModel()
        return model, tf.function(step, autograph=False).get_concrete_function()

    steps = tf.constant(STEPS)
    (first, by_layer), (second, by_cells) = traced(with_layer), traced(with_cells)
    CheckpointFiles(1, None).write(str(tmp_path / "model"), first.store.saved, first.strategy)
    reader = tf.train.load_checkpoint(str(tmp_path))
    assert set(reader.get_variable_to_shape_map()) == {*first.store.saved, *second.store.saved}
    for name, variable in second.store.saved.items():
        variable.assign(reader.get_tensor(name))

    np.testing.assert_allclose(by_cells(), by_layer(), atol=1e-5)

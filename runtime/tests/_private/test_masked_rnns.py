"""Keras takes its way to cuDNN, with its own checks of the mask. Only the op is a stand-in."""

import itertools
import os

import numpy as np
import pytest

pytestmark = pytest.mark.tensorflow

MASK = np.array([[0, 0, 1, 1], [1, 0, 1, 0], [0, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 1]], bool)


@pytest.fixture
def cudnn(monkeypatch):
    import tensorflow as tf
    from keras.src.backend.tensorflow import rnn

    from keras_support import ScopedModel  # noqa: F401
    from tfmigrate.commands.verify.probes import legacy_cudnn

    calls = []

    def op(**given):
        calls.append(given)
        return legacy_cudnn.run({"direction": "unidirectional", "dropout": 0, **given})

    monkeypatch.setattr(rnn, "_is_gpu_available", lambda: True)
    monkeypatch.setattr(tf.raw_ops, "CudnnRNNV3", op)
    build = {"is_cuda_build": True, "is_rocm_build": False}
    monkeypatch.setattr(tf.sysconfig, "get_build_info", lambda: build)
    return calls


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_any_mask_gives_under_cudnn_what_it_does_without(cudnn, kind):
    import keras
    import tensorflow as tf

    x = tf.random.stateless_normal([5, 4, 2], [1, 2])
    first = [tf.random.stateless_normal([5, 3], [3, n]) for n in range(1 + (kind == "LSTM"))]

    def computed(layer):
        with tf.GradientTape() as tape:
            tape.watch(x)
            results = layer(x, initial_state=first, mask=tf.constant(MASK))
            loss = sum(tf.reduce_sum(tf.sin(each)) for each in results)
        return [*results, *map(tf.convert_to_tensor, tape.gradient(loss, [x, *layer.weights]))]

    names = "return_sequences", "go_backwards", "zero_output_for_mask"
    for choices in itertools.product([False, True], repeat=3):
        options = dict(zip(names, choices, strict=True))
        layer = getattr(keras.layers, kind)(3, return_state=True, **options)
        found, layer.use_cudnn = computed(layer), False
        for ours, plain in zip(found, computed(layer), strict=True):
            np.testing.assert_allclose(ours, plain, atol=1e-5, err_msg=str(options))
    assert len(cudnn) == 8


def test_a_traced_model_takes_padding_in_front(cudnn):
    import keras
    import tensorflow as tf

    both_ways = keras.layers.Bidirectional(keras.layers.LSTM(3, return_sequences=True))
    model = keras.Sequential([keras.layers.Embedding(2, 2, mask_zero=True), both_ways])
    model.build([None, None])
    spec = tf.TensorSpec([None, None], tf.int32)
    found = tf.function(model, [spec], autograph=False)(np.int32(MASK))

    both_ways.forward_layer.use_cudnn = both_ways.backward_layer.use_cudnn = False
    assert cudnn
    np.testing.assert_allclose(found, model(np.int32(MASK)), atol=1e-6)


def test_an_export_needs_no_gpu(cudnn, tmp_path):
    import keras
    import tensorflow as tf

    from keras_support import DistributedModel, export

    class Model(DistributedModel):
        def __init__(self):
            super().__init__()
            self.lstm = keras.layers.LSTM(2)

        def call(self, features):
            return {"last": self.lstm(features["x"])}

    def receiver():
        given = {"x": export.signature_input(tf.float32, [None, 4, 2])}
        return export.ServingInput(given, given)

    model, x = Model(), tf.ones([1, 4, 2])
    wanted = model.predict(tf.data.Dataset.from_tensors({"x": x}), verbose=0)["last"]
    assert cudnn
    cudnn.clear()
    path = export.export_model(model, str(tmp_path), receiver)

    assert not cudnn
    served = tf.saved_model.load(os.fsdecode(path)).signatures["serving_default"]
    np.testing.assert_allclose(served(x=x)["last"], wanted, atol=1e-6)


def test_a_session_programs_export_needs_none_either(monkeypatch, tmp_path):
    """The op is TensorFlow's own here, which can be traced and not run."""
    import keras
    import tensorflow as tf
    from keras.src.backend.tensorflow import rnn

    from keras_support import v1
    from keras_support.v1.graphs import pruning

    monkeypatch.setattr(rnn, "_is_gpu_available", lambda: True)
    layers = keras.layers.LSTM(3, return_sequences=True), keras.layers.GRU(2), keras.layers.GRU(2)

    def outputs(x):
        steps = layers[0](x, mask=tf.constant(MASK))
        last = layers[1](steps)
        return last + tf.cond(x[0, 0, 0] < 9, lambda: layers[2](steps), lambda: last)

    model, x = v1.FedModel(), tf.random.stateless_normal([5, 4, 2], [1, 2])
    with model.tracing():
        given = v1.model_input(tf.float32, [5, 4, 2])
        found = tf.identity(outputs(given), "found")
    v1.save_model(model, tmp_path / "export", {"x": given}, {"y": found})
    frozen = v1.freeze(model, ["found"])

    assert [node.op for node in frozen.node].count("CudnnRNNV3") == 0
    assert b"CudnnRNN" not in (tmp_path / "export/saved_model.pb").read_bytes()
    trained = pruning.needed_ops(model.trace, [found], ())
    assert [op.type for op in trained].count("CudnnRNNV3") == 2
    monkeypatch.undo()
    served = tf.saved_model.load(str(tmp_path / "export")).signatures["serving_default"]
    np.testing.assert_allclose(served(x=x)["y"], outputs(x), atol=1e-6)

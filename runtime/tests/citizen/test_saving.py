"""What a saved model may hold, and what loading refuses."""

import argparse
import collections
import copy
import enum
import functools
import json
import os
import pathlib
import threading
import zipfile

import pytest

pytestmark = pytest.mark.tensorflow

Point = collections.namedtuple("Point", "x y")


class Pooling(enum.Enum):
    MAX = 1


class Config:
    def __init__(self, width):
        self.width = width


def double(x, by=2):
    return by * x


def shifts(by):
    return [lambda x: x + by, lambda x, times=2: x - times * by]


@pytest.fixture
def line():
    """Makes a model of one layer, whose code ends in `more(model, outputs)`."""
    import keras

    from keras_support import DistributedModel

    class Line(DistributedModel):
        def __init__(self, units=1, more=None, rate=0.0):
            super().__init__()
            self.dropout = keras.layers.Dropout(rate)
            self.line = keras.layers.Dense(units, kernel_initializer="ones", name="line")
            self.more = more

        def call(self, features, training=False):
            outputs = self.line(self.dropout(features, training=training))
            return self.more(self, outputs) if self.more else outputs

    def make(*args, optimizer="adam", **kwargs):
        model = Line(*args, **kwargs)
        model.compile(optimizer, "mse")
        return model

    return make


def data():
    import numpy as np

    return np.linspace(0, 1, 16, dtype="float32").reshape(8, 2), np.ones([8, 1], "float32")


def test_arguments_of_many_kinds_come_back():
    import numpy as np
    import tensorflow as tf

    from keras_support import v1
    from keras_support._engine import configs

    config = Config(3)
    plain = [
        {1: (2, {3}), "class_name": b"\xff", "config": range(2)},
        Point(1, pathlib.Path("a")),
        collections.defaultdict(list, a=[np.float32(1.5)]),
        collections.OrderedDict(b=Pooling.MAX),
        argparse.Namespace(dtype=tf.int64, activation=tf.nn.relu, own=double),
    ]
    rest = [config, config, functools.partial(double, by=3), np.eye(2), v1.HParams(depth=[2])]
    found = configs.decoded(configs.encoded([*plain, *rest]), "", "")
    assert found[:5] == plain and list(map(type, found)) == list(map(type, plain + rest))
    first, second, triple, matrix, hparams = found[5:]
    assert first is second and first.width == 3 and triple(2) == 6
    assert matrix.tolist() == [[1, 0], [0, 1]] and hparams.parse("depth=[4]").depth == [4]
    assert [each(0) for each in configs.decoded(configs.encoded(shifts(3)), "", "")] == [3, -6]


def test_a_file_cannot_name_code_that_is_no_part_of_a_model(line, tmp_path):
    import keras

    model = line(more=os.path.basename)
    model.built = True
    model.save(tmp_path / "model.keras")
    with pytest.raises(ValueError, match=r"needs basename from the module .*safe_mode=False"):
        keras.saving.load_model(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=False)
    assert loaded.more is os.path.basename


def test_a_model_that_cannot_be_made_again_still_saves_its_state(line, tmp_path):
    import keras

    def make():
        lock = threading.Lock()
        return line(more=lambda _, x: lock and x, rate=0.5)

    model, other = make(), make()
    model.fit(*data(), batch_size=4, shuffle=False)
    model.optimizer.learning_rate = 0.25
    with pytest.warns(UserWarning, match="lock cannot be saved"):
        model.save(tmp_path / "model.keras")
    with pytest.raises(ValueError, match="call its `load_weights` with this file"):
        keras.saving.load_model(tmp_path / "model.keras")

    other.load_weights(tmp_path / "model.keras")
    for each in (model, other):  # With the same rate, slots and masks.
        each.fit(*data(), batch_size=4, shuffle=False)
    assert other.get_weights()[0] == pytest.approx(model.get_weights()[0])
    with zipfile.ZipFile(tmp_path / "model.keras") as file:
        assert json.loads(file.read("config.json"))["registered_name"] == "keras_support>Model"


def test_a_file_of_another_model_changes_nothing(line, tmp_path):
    from keras_support import get_weight

    path, x = tmp_path / "line.weights.h5", data()[0]
    narrow, wide = line(1), line(2)
    narrow.build(x.shape)
    narrow.step_counter.assign(7)
    narrow.save_weights(path)
    wide(x)
    with pytest.raises(ValueError, match=r"holds line/kernel with shape \(2, 1\)"):
        wide.load_weights(path)
    assert wide.global_step == 0
    with pytest.warns(UserWarning, match="is not loaded"):
        wide.load_weights(path, skip_mismatch=True)

    longer = line(more=lambda _, x: x * get_weight("gain", [], trainable=False))
    longer.load_weights(path)
    for _ in range(2):
        with pytest.raises(ValueError, match="lacks gain"):
            longer(x)


def test_weights_load_from_a_plain_keras_twin(line, tmp_path):
    import keras

    class Twin(keras.Model):
        def __init__(self):
            super().__init__()
            self.line = keras.layers.Dense(1)

        def call(self, features):
            return self.line(features)

    twin, model, x = Twin(), line(), data()[0]
    twin(x), model(x)
    twin.save_weights(tmp_path / "twin.weights.h5")
    with pytest.warns(UserWarning, match="no global step"):
        model.load_weights(tmp_path / "twin.weights.h5")
    assert model(x).numpy() == pytest.approx(twin(x).numpy())


def averaged(model, outputs):
    """Predicts with a kernel that training keeps at 5 beside the real one."""
    import tensorflow as tf

    from keras_support import new_weight
    from keras_support._core import step
    from keras_support.callbacks import restore_as

    if step.current().training:
        new_weight(tf.fill([2, 1], 5.0), "shadow", trainable=False)
        new_weight(["some", "text"], "words", trainable=False)
    restore_as({"shadow": model.line.kernel.value})
    return outputs


def test_averages_serve_validation_and_a_copy_and_undo_no_training(line, tmp_path):
    from keras_support import Checkpoint

    (x, y), model, plain = data(), line(more=averaged), line()
    model.attach(Checkpoint(tmp_path))
    model.fit(x, y, epochs=1)
    history = model.fit(x, y, epochs=2, validation_data=(x, y)).history
    plain.fit(x, y, epochs=3)
    assert model.line.kernel.numpy() == pytest.approx(plain.line.kernel.numpy())
    assert min(history["val_loss"]) > 10

    copied = copy.deepcopy(model)
    assert copied.predict(x) == pytest.approx(model.predict(x))
    assert copied.line.kernel.numpy() == pytest.approx(plain.line.kernel.numpy())


def test_a_learnt_vocabulary_is_saved(tmp_path):
    import keras
    import tensorflow as tf

    from keras_support import DistributedModel

    class Words(DistributedModel):
        def __init__(self):
            super().__init__()
            self.lookup = keras.layers.StringLookup()

        def call(self, features):
            return self.lookup(features)

    model, words = Words(), tf.constant(["elm", "ash", "elm"])
    model.lookup.adapt(words)
    assert model(words).numpy().tolist() == [1, 2, 1]
    model.save(tmp_path / "words.keras")
    assert keras.saving.load_model(tmp_path / "words.keras")(words).numpy().tolist() == [1, 2, 1]

"""What the owner of a Keras model expects of it. Each check takes a kind of model and a folder.

As a script, it runs those that its arguments name as CHECK:KIND, in one process or as a worker.
A check returns numbers that must be the same for any number of replicas.
"""

import contextlib
import csv
import json
import sys
import traceback
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import callbacks
from numpy.testing import assert_allclose

from keras_support import Checkpoint, multi_worker_strategy, on_chief, wait_for_workers
from runtime.tests.citizen.kinds import KINDS, examples

X, Y = examples()


def batches(labels=Y, *weights):
    return tf.data.Dataset.from_tensor_slices((X, labels, *weights)).batch(8)


def numbers(values):
    arrays = [x for x in tf.nest.flatten(values) if np.asarray(x).dtype.kind == "f"]
    return np.concatenate([np.ravel(x) for x in arrays]).tolist()


def same(actual, expected):
    assert_allclose(numbers(actual), numbers(expected), rtol=1e-5, atol=1e-6)


def load(path):
    with multi_worker_strategy().scope():
        return keras.saving.load_model(path)


def goes_on(model, path):
    """As the one did that was saved beside `path`."""
    expected = json.loads(path.with_name("expected.json").read_text())
    assert model.global_step == 3
    model.fit(batches())
    assert_allclose(numbers(model.get_weights()), expected, rtol=2e-4, atol=2e-5)


def saves_and_resumes(kind, folder):
    model = kind.make()
    model.fit(batches())
    model.save(folder / "model.keras")
    model.save_weights(folder / "model.weights.h5")
    saved = model.get_weights()
    model.fit(batches())
    on_chief((folder / "expected.json").write_text, json.dumps(numbers(model.get_weights())))

    loaded = load(folder / "model.keras")
    assert type(loaded) is type(model) and loaded.replica_math == model.replica_math
    same(loaded.get_weights(), saved)
    loaded.save(folder / "again.keras")  # Before it has made the optimizer's state.
    model.load_weights(folder / "again.keras")
    goes_on(model, folder / "again.keras")
    return numbers(saved)


def loads_in_a_new_process(kind, folder):
    folder = folder.with_name(folder.name.replace("loads_in_a_new_process", "saves_and_resumes"))
    goes_on(load(folder / "model.keras"), folder / "model.keras")


def loads_before_it_is_built(kind, folder):
    """And the weights outrank an older checkpoint, until training has written a newer one."""
    model = kind.make()
    model.attach(Checkpoint(folder))
    model.fit(batches())
    model.save_weights(folder / "early.weights.h5")
    model.fit(batches())

    other = kind.make(seed=1)
    other.attach(Checkpoint(folder))
    other.load_weights(folder / "early.weights.h5")
    other.fit(batches())
    assert other.global_step == 6
    same(other.get_weights(), model.get_weights())


def label(labels, scores):
    return tf.cast(labels, tf.float32)


class Listener(callbacks.Callback):
    def __init__(self):
        self.heard = []

    def on_test_begin(self, logs=None):
        self.heard.append("begin")

    def on_test_batch_end(self, batch, logs=None):
        self.heard.append(batch)

    def on_test_end(self, logs=None):
        self.heard.append(float(logs["loss"]))


def fits_arrays_with_validation(kind, folder):
    model, listener, losses = kind.make(), Listener(), []
    kind.compile(model, [label, "sparse_categorical_accuracy"])
    given = [
        listener,
        callbacks.LambdaCallback(on_train_batch_end=lambda _, logs: losses.append(logs["loss"])),
        callbacks.ModelCheckpoint(folder / "{epoch}.keras"),
        callbacks.CSVLogger(folder / "log.csv", append=True),
    ]
    options = {"validation_split": 0.25, "validation_freq": [1, 3], "validation_batch_size": 3}
    history = model.fit(X, Y, 6, 3, 2, given, shuffle=True, **options).history

    assert json.loads(json.dumps(history)) == history and model.global_step == 9
    assert history["label"] == pytest.approx([Y[:18].mean()] * 3)
    assert history["val_label"] == pytest.approx([Y[18:].mean()] * 2)
    assert history["loss"] == pytest.approx(np.reshape(losses, [3, 3]).mean(1))
    assert len(history[kind.metric]) == 3 and len(history[f"val_{kind.metric}"]) == 2
    if kind.metric != "average_loss":
        assert history[kind.metric] == pytest.approx(history["sparse_categorical_accuracy"])
    assert listener.heard == [x for loss in history["val_loss"] for x in ("begin", 0, 1, loss)]
    with (folder / "log.csv").open() as log:
        assert [float(row["loss"]) for row in csv.DictReader(log)] == history["loss"]
    assert sorted(x.name for x in folder.glob("*.keras")) == ["1.keras", "2.keras", "3.keras"]
    rest = tf.nest.map_structure(lambda x: x[18:], (X, Y))
    scores = load(folder / "3.keras").evaluate(*rest, batch_size=3)
    assert scores[:2] == pytest.approx([history["val_loss"][-1], Y[18:].mean()])
    return history


def weighs_examples(kind, folder):
    """A weight of zero hides a wrong label, and a weight of two counts double."""
    weights, wrong = np.float32([2, 0, 1])[Y], np.where(Y == 1, 2, Y)
    by_class, by_example = kind.make(), kind.make()
    by_class.fit(batches(), class_weight={0: 2, 1: 0})
    by_example.fit(batches(wrong, weights))
    same(by_class.get_weights(), by_example.get_weights())

    halves = np.repeat(np.float32([2, 0]), 12)
    half = tf.nest.map_structure(lambda x: x[:12], (X, Y))
    weighted = by_class.evaluate(X, Y, sample_weight=halves, return_dict=True)["loss"]
    assert weighted == pytest.approx(by_class.evaluate(*half, return_dict=True)["loss"], rel=1e-5)
    return numbers(by_class.get_weights())


class Interrupted(Exception):
    pass


def interrupt(epoch, logs):
    if epoch == 2:
        raise Interrupted


def comes_back_from_a_backup(kind, folder):
    def train(model, *more):
        backup = callbacks.BackupAndRestore(folder / "backup")
        return model.fit(batches(), epochs=3, steps_per_epoch=3, callbacks=[backup, *more])

    whole, resumed = kind.make(), kind.make(seed=1)
    train(whole)
    with pytest.raises(Interrupted):
        train(kind.make(), callbacks.LambdaCallback(on_epoch_begin=interrupt))
    assert train(resumed).epoch == [2] and resumed.global_step == 9
    same(resumed.get_weights(), whole.get_weights())
    assert not (folder / "backup").exists()


def writes_for_tensorboard(kind, folder):
    board = callbacks.TensorBoard(folder, histogram_freq=1, update_freq=2)
    kind.make().fit(batches(), epochs=2, validation_data=(X, Y), callbacks=[board])
    for run, tags in {"train": ["batch_loss", "histogram"], "validation": []}.items():
        (events,) = (folder / run).glob("events.*")
        assert all(x.encode() in events.read_bytes() for x in [f"epoch_{kind.metric}", *tags])


class Pages(keras.utils.PyDataset):
    def __init__(self):
        super().__init__()
        self.epochs = 0

    def __len__(self):
        return 3

    def __getitem__(self, index):
        return tf.nest.map_structure(lambda x: tf.constant(x[8 * index : 8 * index + 8]), (X, Y))

    def on_epoch_end(self):
        self.epochs += 1


def stops_early_and_lowers_its_rate(kind, folder):
    """Both watch the loss as if a higher one were better, so the first epoch stays the best."""
    model, pages, seen = kind.make(), Pages(), []
    model.attach(Checkpoint(folder))
    plateau = callbacks.ReduceLROnPlateau("loss", 0.0, patience=1, mode="max")
    given = [
        callbacks.LambdaCallback(on_epoch_end=lambda *_: seen.append(model.get_weights())),
        callbacks.EarlyStopping("loss", patience=2, mode="max", restore_best_weights=True),
    ]
    if model.optimizer is None:
        with pytest.raises(ValueError, match="whose rate is a number"):
            model.fit(pages, callbacks=[plateau])
    model.fit(pages, epochs=9, callbacks=given + [plateau] * bool(model.optimizer))

    assert pages.epochs == 3
    same(model.get_weights(), seen[0])
    trained = [index for index, weight in enumerate(model.weights) if weight.trainable]
    for index in trained if model.optimizer else ():
        assert_allclose(seen[2][index], seen[1][index])
    name = model.weights[0].value.name.removesuffix(":0")
    assert_allclose(model.checkpoint.variable_value(name), seen[0][0])
    return numbers(seen)


def shows_and_freezes_its_weights(kind, folder):
    model, lines = kind.make(), []
    model.predict(batches())
    model.summary(print_fn=lines.append, expand_nested=True, line_length=140)
    assert "owned" not in "".join(lines) and "hidden" in "".join(lines)
    stored = [x for name, x in model.store.saved.items() if name != "global_step"]
    assert model.count_params() == sum(x.shape.num_elements() for x in stored)

    layers = [x for layer in model.layers for x in getattr(layer, "layers", [layer])]
    hidden = next(layer for layer in layers if "hidden" in layer.name)
    hidden.trainable = False
    model.set_weights([x + 0.25 for x in model.get_weights()])
    before = model.get_weights()
    model.save(folder / "frozen.keras")
    for each in (model, load(folder / "frozen.keras")):
        each.fit(batches())
        moved = [not np.array_equal(*pair) for pair in zip(before, each.get_weights(), strict=True)]
        assert moved == [all(x is not y for y in hidden.weights) for x in model.weights]
    model.trainable = False
    with pytest.raises(ValueError, match="to train"):
        model.fit(batches())


def serves(path):
    exported = tf.saved_model.load(path / "served")
    served = exported.serve(tf.nest.map_structure(tf.constant, X))
    assert_allclose(numbers(served), json.loads((path / "expected.json").read_text()), atol=1e-6)


def exports(kind, folder):
    model = kind.make()
    model.fit(batches())
    model.export(folder / "served")
    on_chief((folder / "expected.json").write_text, json.dumps(numbers(model.predict(X))))
    serves(folder)


def serves_in_a_new_process(kind, folder):
    serves(folder.with_name(folder.name.replace("serves_in_a_new_process", "exports")))


@contextlib.contextmanager
def policy(name):
    keras.mixed_precision.set_global_policy(name)
    try:
        yield
    finally:
        keras.mixed_precision.set_global_policy("float32")


def computes_in_16_bits(kind, folder):
    """The loss is so small that its gradients would vanish in float16 unless it were scaled."""
    data, found = batches(Y, np.full(24, 2e-8, np.float32)), {}
    for name in ("float32", "mixed_bfloat16", "mixed_float16"):
        with policy(name):
            model = kind.make()
            if model.optimizer is not None:
                kind.compile(model, optimizer=keras.optimizers.SGD(5e6))
        model.fit(data if model.optimizer else batches())
        assert {weight.dtype for weight in model.weights} == {"float32"}
        found[name] = np.array(numbers(model.get_weights()))
    for name in ("mixed_bfloat16", "mixed_float16"):
        assert 0 < np.abs(found[name] - found["float32"]).max() < 0.01, name
    model.save(folder / "model.keras")
    assert load(folder / "model.keras").dtype_policy.name == "mixed_float16"


def compiles_with_xla(kind, folder):
    plain, compiled = kind.make(), kind.make()
    kind.compile(compiled, jit_compile=True)
    assert compiled.jit_compile == (compiled.strategy.num_replicas_in_sync == 1)  # As in Keras.
    for model in (plain, compiled):
        model.fit(batches())
    assert_allclose(numbers(compiled.get_weights()), numbers(plain.get_weights()), atol=1e-4)


def session_saves_loads_and_exports(kind, folder):
    def train(model):
        return [float(model.train_batch(X["x"], Y)) for _ in range(3)]

    model, other, lines = kind.make(), kind.make(seed=1), []
    model.initialize()
    train(model)
    model.save(folder / "model.keras")
    model.summary(print_fn=lines.append)
    assert "owned" not in "".join(lines) and "Dense" in "".join(lines)
    model.export(folder / "served", outputs=kind.output)
    scores = model({"x": X["x"]}, [kind.output]) if kind.output else model(X["x"])
    on_chief((folder / "expected.json").write_text, json.dumps([numbers(scores), train(model)]))
    other.load_weights(folder / "model.keras")
    session_goes_on_in_a_new_process(kind, folder, other)
    return session_goes_on_in_a_new_process(kind, folder)


def session_goes_on_in_a_new_process(kind, folder, model=None):
    saved = folder.name.replace("goes_on_in_a_new_process", "saves_loads_and_exports")
    folder = folder.with_name(saved)
    scores, losses = json.loads((folder / "expected.json").read_text())
    exported = tf.saved_model.load(folder / "served")
    assert_allclose(numbers(exported.serve(X["x"])), scores, atol=1e-6)
    model = model or load(folder / "model.keras")
    assert [model.train_batch(X["x"], Y) for _ in losses] == pytest.approx(losses, rel=1e-4)
    return losses


def run(check, kind, root):
    folder = Path(root, f"{check}-{kind}")
    folder.mkdir(exist_ok=True)
    return globals()[check](KINDS[kind], folder)


def main():
    multi_worker_strategy()
    found = {}
    for wanted in sys.argv[2:]:
        try:
            found[wanted] = {"numbers": run(*wanted.split(":"), sys.argv[1])}
        except (Exception, pytest.fail.Exception):
            found[wanted] = {"fault": traceback.format_exc()}
        wait_for_workers()
    print("RESULT", json.dumps(found))


if __name__ == "__main__":
    main()

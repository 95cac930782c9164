"""A Python function, a check or a print runs only in the steps that need its result."""

import collections
import gc

import pytest

pytestmark = pytest.mark.tensorflow


@pytest.fixture
def run(tmp_path):
    """A model with a Python function in each place, and how often each ran in a call."""
    import keras
    import tensorflow as tf

    from keras_support import Checkpoint, Summaries, get_layer, metrics, optimizers
    from keras_support._core import step
    from keras_support.export import serving
    from keras_support.v1 import FunctionModel

    counts = collections.Counter()

    def counted(name, x):
        def count(value):
            counts[name] += 1
            return value

        return tf.ensure_shape(tf.numpy_function(count, [x], x.dtype), x.shape)

    def function(features, mode):
        guess = get_layer(keras.layers.Dense, 1)(features["feature"])
        with tf.control_dependencies([tf.debugging.assert_less(guess, -1e9)]):
            failing = tf.identity(guess)
        looped = tf.map_fn(lambda x: counted("loop", x), guess)
        predictions = {"shown": counted("shown", guess), "failing": failing, "loop": looped}
        step.summarize("size", counted("summary", tf.reduce_sum(guess)))
        step.record("named", counted("named", guess))
        tf.numpy_function(lambda: counts.update(["statement"]), [], [])
        mean = metrics.Mean()
        mean.update_state(counted("metric", guess))
        loss, train_op = tf.reduce_mean(guess**2), None
        if mode == step.Mode.TRAIN:
            optimizers.SGD(0.1).minimize(loss, step.get_global_step())
            train_op = counted("train_op", loss)
        signatures = {"guess": serving.PredictOutput(guess)}
        outputs = {"predictions": predictions, "loss": loss, "train_op": train_op}
        return outputs | {"metrics": {"mean": mean}, "signatures": signatures}

    model = FunctionModel(function)
    model.compile()
    model.attach(Checkpoint(tmp_path), Summaries(every_n_steps=4))

    def counting(call):
        counts.clear()
        call(model, tf.data.Dataset.from_tensors({"feature": [[1.0]]}).repeat(6))
        return dict(counts)

    return counting


def test_training_runs_summaries_only_when_they_are_written(run, tmp_path):
    from keras_support.callbacks.evaluations import read_events

    counts = run(lambda model, data: model.fit(data))
    assert counts == {"train_op": 6, "statement": 6, "named": 6, "summary": 2}
    written = read_events(str(tmp_path / "events.*"))
    assert sorted(written) == [1, 5]
    assert all(x["size"] ** 2 == pytest.approx(x["loss"], rel=1e-4) for x in written.values())


def test_evaluation_runs_the_metrics_and_what_a_callback_may_read(run):
    from keras_support import LogValues

    assert run(lambda model, data: model.evaluate(data)) == {"metric": 6, "statement": 6}
    watched = run(lambda model, data: model.evaluate(data, callbacks=[LogValues(["named"], 1)]))
    assert watched == {"metric": 6, "statement": 6, "named": 6}


def test_prediction_runs_what_its_keys_choose(run):
    import tensorflow as tf

    assert run(lambda model, data: model.predict(data, keys=["loop"])) == {
        "loop": 6,
        "statement": 6,
    }
    with pytest.raises(tf.errors.InvalidArgumentError, match="x < y"):
        run(lambda model, data: model.predict(data))


def test_an_export_holds_only_what_its_signatures_need(run, tmp_path, request):
    import tensorflow as tf

    from keras_support.export import serving

    # An export only names a Python function, which is gone once its trace has been collected.
    gc.disable()
    request.addfinalizer(gc.enable)

    def serve(model, data):
        model.fit(data, steps_per_epoch=0)
        model.predict(data, keys=["loop"], steps=1)
        model.checkpoint.save()
        receive = serving.raw_serving_input({"feature": tf.zeros([1, 1])})
        loaded = tf.saved_model.load(
            serving.export_model(model, tmp_path / "out", receive).decode()
        )
        assert loaded.signatures["guess"](feature=tf.ones([1, 1]))["output"].shape == (1, 1)

    assert run(serve) == {"loop": 1, "statement": 2}

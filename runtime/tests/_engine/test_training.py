"""The training support, used directly by a small model in this process."""

import os

import pytest

pytestmark = pytest.mark.tensorflow


@pytest.fixture
def model(tmp_path):
    import keras
    import tensorflow as tf

    from keras_support import Checkpoint, ScopedModel, Summaries, get_weight, optimizers

    class Scale(ScopedModel):
        def call(self, features):
            return features["x"] * get_weight("scale", initializer=0.0)

        def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
            return tf.reduce_mean(labels - outputs)

    model = Scale()
    rate = keras.optimizers.schedules.PiecewiseConstantDecay([1], [1.0, 0.0])
    model.compile(optimizer=optimizers.SGD(rate))
    model.attach(Checkpoint(tmp_path), Summaries(every_n_steps=None))
    return model


def batches(labels=(5.0, 5.0)):
    import tensorflow as tf

    return tf.data.Dataset.from_tensors(({"x": [1.0, 1.0]}, tf.constant(labels))).repeat()


def test_training_stops_on_a_plateau_of_a_scheduled_rate(model, tmp_path):
    from keras_support.callbacks import EvaluateEvery, SaveEvery, StopOnPlateau, read_eval_metrics

    stop = StopOnPlateau("loss", 4, mode="min", run_every_secs=None, run_every_steps=1)
    copies = SaveEvery(tmp_path / "copies", save_steps=4)
    evaluations = EvaluateEvery(batches, steps=1, every_n_steps=2)
    model.fit(batches(), steps_per_epoch=50, callbacks=[evaluations, stop, copies])
    losses = {step: x["loss"] for step, x in read_eval_metrics(tmp_path / "eval").items()}
    assert losses == {0: 5.0, 2: 3.0, 4: 3.0, 6: 3.0}
    assert model.global_step == 6
    assert {"model.ckpt-4.index", "model.ckpt-6.index"} <= set(os.listdir(tmp_path / "copies"))


def test_export_needs_a_checkpoint_and_keeps_the_defaults_of_inputs(model, tmp_path):
    import tensorflow as tf

    from keras_support import ServingInput, export_model, signature_input

    def receive():
        inputs = {"x": signature_input(default=[3.0], shape=[None])}
        return ServingInput(inputs, inputs)

    with pytest.raises(ValueError, match="no trained model"):
        export_model(model, tmp_path / "export", receive)
    model.fit(batches(), steps_per_epoch=2)
    path = export_model(model, tmp_path / "export", receive)
    with tf.Graph().as_default(), tf.compat.v1.Session() as server:
        graph = tf.compat.v1.saved_model.load(server, ["serve"], path)
        output = graph.signature_def["serving_default"].outputs["output"].name
        assert server.run(output).tolist() == [6.0]


def test_loss_over_all_pairs_of_examples_draws_a_warning(model, caplog):
    import tensorflow as tf

    tf.get_logger().addHandler(caplog.handler)
    try:
        model.fit(batches([[5.0], [5.0]]), steps_per_epoch=1)
    finally:
        tf.get_logger().removeHandler(caplog.handler)
    assert "compares every example with every other" in caplog.text


@pytest.mark.parametrize("logged", [False, True])
def test_metric_in_training_counts_only_if_it_is_used(model, logged):
    import tensorflow as tf

    from keras_support import metrics
    from keras_support._core import step

    def train():
        with model.stepping("train"):
            mean = metrics.measure(metrics.Mean(), [1.0])
            if logged:
                step.record("mean", mean.update)

    graph = tf.function(train, autograph=False).get_concrete_function().graph
    assert any(op.type.startswith("Assign") for op in graph.get_operations()) == logged


def test_state_made_in_branches_resumes_whatever_their_numbers_were(model, tmp_path):
    import tensorflow as tf

    from keras_support._core.checkpoint_files import CheckpointFiles
    from keras_support.optimizers.base_optimizer import op_variable

    stored = {"cond_8/age": 8.0, "cond_10/age": 10.0, "global_step": tf.constant(3, tf.int64)}
    saved = {name: tf.Variable(value) for name, value in stored.items()}
    CheckpointFiles(1, None).write(str(tmp_path / "model.ckpt-3"), saved, model.strategy)
    model.checkpoint.restore()

    def age(taken):
        return tf.cond(taken, lambda: op_variable("age", 0.0).read_value(), lambda: 0.0)

    @tf.function(autograph=False)
    def ages(taken):
        with model.stepping("train"):
            return tf.stack([age(taken), age(taken)])

    assert ages(tf.constant(True)).numpy().tolist() == [8.0, 10.0]


def test_fraction_of_a_step_counts_as_a_step(model):
    model.fit(batches(), steps_per_epoch=model.steps_until(2.5))
    assert model.global_step == 3
    assert model.evaluate(batches(), steps=1.5) == 3.0

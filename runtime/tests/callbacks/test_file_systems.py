"""A model directory need not be on the local file system."""

import pytest

pytestmark = pytest.mark.tensorflow


def test_training_resumes_evaluates_exports_and_starts_warm_in_memory(tmp_path, monkeypatch):
    import keras
    import tensorflow as tf

    from keras_support import Checkpoint, Evaluation, Summaries, get_layer, optimizers
    from keras_support._core import step
    from keras_support.callbacks import read_eval_metrics
    from keras_support.export import BestExporter, LatestExporter, serving
    from keras_support.v1 import FunctionModel

    def function(features, mode):
        guess = get_layer(keras.layers.Dense, 1)(features["x"])
        loss = tf.reduce_mean((guess - 9) ** 2)
        if mode == step.Mode.TRAIN:
            optimizers.SGD(0.1).minimize(loss, step.get_global_step())
        return {"predictions": guess, "loss": loss}

    def made(directory, **options):
        model = FunctionModel(function)
        model.compile()
        model.attach(Checkpoint(directory, max_to_keep=2, every_steps=2, **options), Summaries())
        return model

    monkeypatch.chdir(tmp_path)
    folder, data = f"ram://{tmp_path.name}/model", tf.data.Dataset.from_tensors({"x": [[1.0]]})
    receive = serving.raw_serving_input({"x": tf.zeros([1, 1])})
    exporters = [
        LatestExporter("latest", receive, exports_to_keep=1),
        BestExporter("best", receive),
    ]
    made(folder).fit(data.repeat(4))
    model = made(folder)
    evaluation = Evaluation(lambda: data, exporters=exporters, throttle_secs=0)
    model.fit(data.repeat(), steps_per_epoch=model.steps_until(8), callbacks=[evaluation])

    names = [name for name in tf.io.gfile.listdir(folder) if name.endswith(".index")]
    assert sorted(names) == ["model.ckpt-6.index", "model.ckpt-8.index"]
    assert sorted(read_eval_metrics(f"{folder}/eval")) == [6, 8]
    assert model.checkpoint.variable_value("global_step") == 8
    expected = model.predict(data)
    assert model.predict(data, checkpoint_path=f"{folder}/model.ckpt-6") != expected
    assert (
        made(f"{folder}_warm", warm_start_from=model.checkpoint.latest()).predict(data) == expected
    )
    (export,) = tf.io.gfile.listdir(f"{folder}/export/latest")
    served = tf.saved_model.load(f"{folder}/export/latest/{export}").signatures["serving_default"]
    assert served(x=tf.ones([1, 1]))["output"] == expected
    assert not list(tmp_path.iterdir())

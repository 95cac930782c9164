"""State that is named after ops is found in checkpoints that know it by other names."""

import json
from pathlib import Path

import pytest

from tests.harness.converting import converted

pytestmark = pytest.mark.tensorflow

AVERAGE = "ExponentialMovingAverage"
# What release 0.1.0 saved for `PROGRAM`, and what TensorFlow 1.15 does.
RENAMED = {
    "beta1_power": "fit/beta1_power",
    "beta2_power": "fit/beta2_power",
    "beta1_power_1": "beta1_power",
    "beta2_power_1": "beta2_power",
    f"averaged/{AVERAGE}": f"Mean_1/{AVERAGE}",
    f"averaged/{AVERAGE}/biased": f"Mean_1/{AVERAGE}/biased",
    f"averaged/{AVERAGE}/local_step": f"Mean_1/{AVERAGE}/local_step",
    f"averaged_1/{AVERAGE}": f"Mean/{AVERAGE}",
    f"averaged_1/{AVERAGE}/biased": f"Mean/{AVERAGE}/biased",
    f"averaged_1/{AVERAGE}/local_step": f"Mean/{AVERAGE}/local_step",
}
NETWORK = """\
import tensorflow as tf


def network(x):
    w = tf.get_variable("w", [])
    size, loss = tf.reduce_mean(x * w), tf.reduce_mean(tf.square(x * w - 1))
    with tf.name_scope("fit"):
        first = tf.train.AdamOptimizer(0.1).minimize(loss)
    second = tf.train.AdamOptimizer(0.1, 0.5, 0.6).minimize(loss)
    smooth = tf.train.ExponentialMovingAverage(0.9, zero_debias=True).apply([loss, size])
    return loss, tf.group(first, second, smooth)


"""
PROGRAMS = {
    "session": """\
def resume(folder):
    network(tf.placeholder(tf.float32, [None]))
    saver = tf.train.Saver()
    with tf.Session() as sess:
        saver.restore(sess, tf.train.latest_checkpoint(folder))
        return sess
""",
    "estimator": """\
def model_fn(features, mode):
    loss, train_op = network(features)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def resume(folder):
    estimator = tf.estimator.Estimator(model_fn, folder)
    estimator.evaluate(lambda: tf.data.Dataset.from_tensors([1.0]))
    return estimator
""",
}


def write_checkpoint(folder, names):
    """Each variable holds its place among `names`."""
    import tensorflow as tf

    others = ["w", *(f"w/Adam{x}" for x in ("", "_1", "_2", "_3"))]
    values = [*map(float, range(len(names) + len(others))), tf.constant(1, tf.int64)]
    every = [*names, *others, "global_step"]
    tf.raw_ops.SaveV2(
        prefix=f"{folder}/model",
        tensor_names=every,
        shape_and_slices=[""] * len(every),
        tensors=values,
    )
    Path(folder, "checkpoint").write_text(f"model_checkpoint_path: {json.dumps('model')}\n")


def shifted(name):
    return name.replace("Mean_1/", "Mean_4/").replace("Mean/", "Mean_1/")


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize(
    "stored",
    [list(RENAMED), list(RENAMED.values()), list(map(shifted, RENAMED.values()))],
    ids=["released", "tf1", "other numbers"],
)
def test_each_variable_gets_its_own_value(tmp_path, program, stored):
    namespace = {}
    exec(converted(NETWORK + PROGRAMS[program]).text, namespace)
    write_checkpoint(tmp_path, stored)
    saved = namespace["resume"](str(tmp_path)).store.saved
    expected = {name: index for index, name in enumerate(RENAMED.values())}
    if program == "estimator":  # Evaluation makes no optimizer.
        expected = {name: index for name, index in expected.items() if AVERAGE in name}
    assert {name: saved[name].numpy() for name in expected} == expected


def test_state_that_is_not_in_the_checkpoint_is_still_missed(tmp_path):
    import tensorflow as tf

    namespace = {}
    exec(converted(NETWORK + PROGRAMS["session"]).text, namespace)
    write_checkpoint(tmp_path, [x for x in RENAMED.values() if not x.startswith("Mean/")])
    with pytest.raises(tf.errors.NotFoundError, match=f"lacks Mean/{AVERAGE}"):
        namespace["resume"](str(tmp_path))


def test_an_exported_meta_graph_restores_and_computes(tmp_path):
    import tensorflow as tf

    source = """\
        import tensorflow as tf

        def export(path):
            x = tf.placeholder(tf.float32, [None, 2])
            y = tf.layers.dense(x, 1, kernel_initializer=tf.constant_initializer([2.0, 3.0]))
            y = tf.cond(x[0, 0] > 0, lambda: y * tf.get_variable("w", initializer=2.0), lambda: y)
            tf.add_to_collection("input", x.name)
            tf.add_to_collection("output", y)
            saver = tf.train.Saver()
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                saver.export_meta_graph(filename=path + ".meta")
                saver.save(sess, path, write_meta_graph=False)
        """
    namespace, path, v1 = {}, str(tmp_path / "export"), tf.compat.v1
    exec(converted(source).text, namespace)
    namespace["export"](path)
    with tf.Graph().as_default(), v1.Session() as session:
        v1.train.import_meta_graph(f"{path}.meta").restore(session, path)
        (x,), (y,) = v1.get_collection("input"), v1.get_collection("output")
        assert session.run(y, {x.decode(): [[1, 1]]}).tolist() == [[10]]

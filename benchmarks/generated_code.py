"""Writes TensorFlow 1 code of any length, for measuring how `convert` grows with its input."""

from pathlib import Path

_HEADER = '''"""Generated models."""
import numpy as np
import tensorflow as tf
{imports}
'''
_SHARED = """import tensorflow as tf


def block(net, units, training):
    net = tf.layers.dense(net, units, activation=tf.nn.relu)
    return tf.layers.dropout(net, 0.1, training=training)
"""
_ESTIMATOR = '''

def read_rows_{n}(path):
    """One example for each line that has all of its fields."""
    rows, labels = [], []
    with open(path) as lines:
        for line in lines:
            fields = line.strip().split("\\t")
            if len(fields) != 9:
                continue
            rows.append([float(field) for field in fields[1:]])
            labels.append(int(fields[0]))
    return np.array(rows, "float32"), np.array(labels)


def input_fn_{n}(path, batch_size):
    rows, labels = read_rows_{n}(path)
    dataset = tf.data.Dataset.from_tensor_slices(({{"x": rows}}, labels))
    return dataset.shuffle(1000).batch(batch_size).repeat()


def encoder_{n}(inputs, training):
    with tf.variable_scope("encoder", reuse=tf.AUTO_REUSE):
        scale = tf.get_variable("scale", [8], initializer=tf.ones_initializer())
        net = tf.to_float(inputs) * scale
        for units in [32, 16]:
            net = {block}(net, units, training)  # Narrower each time.
        return tf.layers.batch_normalization(net, training=training)


def model_fn_{n}(features, labels, mode, params):
    hidden = encoder_{n}(features["x"], mode == tf.estimator.ModeKeys.TRAIN)
    logits = tf.layers.dense(hidden, params["classes"])
    classes = tf.argmax(logits, axis=1)
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions={{"class": classes}})

    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    if mode == tf.estimator.ModeKeys.EVAL:
        metrics = {{"accuracy": tf.metrics.accuracy(labels, classes)}}
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics)

    optimizer = tf.train.AdamOptimizer(params["rate"])
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train_op = optimizer.minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def run_{n}():
    params = {{"classes": 3, "rate": 0.01}}
    estimator = tf.estimator.Estimator(model_fn_{n}, "model_{n}", params=params)
    estimator.train(lambda: input_fn_{n}("train.tsv", 32), max_steps=100)
    scores = estimator.evaluate(lambda: input_fn_{n}("test.tsv", 50), steps=10)
    tf.logging.info("accuracy %s", scores["accuracy"])
'''
_SESSION = '''

def batches_{n}(count):
    """Noisy points on a plane."""
    rng = np.random.RandomState({n})
    for _ in range(count):
        points = rng.normal(size=(16, 4))
        yield points, points.sum(axis=1, keepdims=True)


def run_{n}():
    with tf.Graph().as_default():
        x = tf.placeholder(tf.float32, [None, 4])
        y = tf.placeholder(tf.float32, [None, 1])
        weights = tf.Variable(tf.truncated_normal([4, 1], stddev=0.1), name="weights")
        loss = tf.reduce_mean(tf.squared_difference(tf.matmul(x, weights), y))
        train_op = tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for points, targets in batches_{n}(100):
                _, value = sess.run([train_op, loss], {{x: points, y: targets}})
            print("loss", value)
'''
_MAIN = '\n\nif __name__ == "__main__":\n{calls}'
_MODELS_PER_FILE = 4
_LINES_PER_MODEL = (3 * _ESTIMATOR.count("\n") + _SESSION.count("\n")) / 4 + 1


def one_file(folder: Path, lines: int) -> None:
    folder.mkdir(parents=True)
    (folder / "train.py").write_text(_script(range(round(lines / _LINES_PER_MODEL)), shared=False))


def one_program(folder: Path, lines: int) -> None:
    """Many files that share a module, and so must be analysed together."""
    folder.mkdir(parents=True)
    (folder / "blocks.py").write_text(_SHARED)
    for first in range(0, round(lines / _LINES_PER_MODEL), _MODELS_PER_FILE):
        models = range(first, first + _MODELS_PER_FILE)
        (folder / f"train_{first}.py").write_text(_script(models, shared=True))


def many_programs(folder: Path, lines: int) -> None:
    """Folders of about 1,000 lines that know nothing of each other."""
    for number in range(max(lines // 1000, 1)):
        one_program(folder / f"team_{number}", 950)


def _script(models: range, shared: bool) -> str:
    """Three models in four are Estimators, and the fourth has a Session."""
    header = _HEADER.format(imports="\nimport blocks" if shared else _SHARED.partition("\n")[2])
    block = "blocks.block" if shared else "block"
    code = [(_SESSION if n % 4 == 3 else _ESTIMATOR).format(n=n, block=block) for n in models]
    calls = "".join(f"    run_{n}()\n" for n in models)
    return "".join([header, *code, _MAIN.format(calls=calls)])

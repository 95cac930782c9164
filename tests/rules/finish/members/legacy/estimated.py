import json
import os
import sys

import tensorflow as tf

columns = tf.feature_column
number = columns.numeric_column("x", shape=[2])
ids = columns.categorical_column_with_identity("id", 5)
dense = [number, columns.bucketized_column(number, [0, 1])]
dense += [columns.indicator_column(ids), columns.embedding_column(ids, 3)]
found = {"logged": [], "shapes": [column.variable_shape.as_list() for column in dense]}
found["master"] = tf.estimator.RunConfig().master


class Own(tf.train.Optimizer):
    pass


class Pruner(tf.estimator.Exporter):
    name = "kept"
    _exports_to_keep = 1

    def export(self, estimator, export_path, checkpoint_path, eval_result, is_the_final_export):
        for name in ("1000000001", "1000000002", "notes"):
            tf.gfile.MakeDirs(os.path.join(export_path, name))
        tf.estimator.BestExporter._garbage_collect_exports(self, export_path)
        found["kept"] = sorted(os.listdir(export_path))


def input_fn():
    return tf.data.Dataset.from_tensors(([[1.0, 2.0]], [[3.0]])).repeat(2)


def model_fn(features, labels, mode):
    outputs = tf.layers.dense(features, 1, kernel_initializer=tf.ones_initializer())
    loss = tf.losses.mean_squared_error(labels, 2 * outputs)
    optimizer = tf.train.GradientDescentOptimizer(0.01)
    kinds = [optimizer, Own(False, "own"), tf.keras.optimizers.SGD(), "text"]
    found["optimizers"] = [isinstance(each, tf.train.Optimizer) for each in kinds]
    found["own"] = isinstance(optimizer, Own)

    def note(values):
        found["logged"].append(float(values[loss]))
        return "noted"

    hook = tf.train.LoggingTensorHook([loss, outputs], every_n_iter=1, formatter=note)
    train_op = optimizer.minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, training_hooks=[hook])


tf.estimator.train_and_evaluate(
    tf.estimator.Estimator(model_fn, sys.argv[1]),
    tf.estimator.TrainSpec(input_fn, max_steps=2),
    tf.estimator.EvalSpec(input_fn, exporters=Pruner()),
)
print("RESULT", json.dumps(found))

"""Each line that ends in a code gets that finding, and no other line gets any error."""

import json
import re
import textwrap

import pytest

from tests.harness.converting import converted

SESSION = """
import tensorflow as tf
x = tf.placeholder(tf.float32, [None, 3])
w = tf.get_variable("w", [3])
loss = tf.reduce_mean(x * w)
optimizer = tf.train.AdamOptimizer(0.1)
update = optimizer.minimize(loss)
{top}
boss = tf.train.Supervisor(logdir="logs")
with boss.managed_session() as sess:
    sess.run(update, {{x: [[1, 2, 3]]}})
{body}
"""
ESTIMATOR = """
import functools
import tensorflow as tf
from tensorflow.contrib import slim
{top}
def model_fn(features, labels, mode, params, config):
    loss = tf.reduce_mean(tf.layers.dense(features, 1))
{body}
    train_op = tf.train.AdamOptimizer().minimize(loss)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)
def input_fn():
    return tf.data.Dataset.from_tensors(([[1.0]], [[1.0]]))
if __name__ == "__main__":
    tf.estimator.Estimator(model_fn).train(input_fn)
"""


def check(frame, body="", top=""):
    body = textwrap.indent(textwrap.dedent(body), "    ")
    source = frame.format(top=textwrap.dedent(top), body=body)
    lines = list(enumerate(source.split("\n"), 1))
    expected = {(row, mark[0]) for row, line in lines if (mark := re.search(r"TFM\d+$", line))}
    result = converted(source)
    assert {(x.line, x.code) for x in result.errors} == expected, result.text
    assert result.text.count("TODO(tfmigrate") == len(expected)
    return result


def test_members_of_what_stands_for_a_supervisor_and_of_what_it_holds():
    check(
        SESSION,
        """
        print(boss.summary_op, boss.save_path, boss.saver.last_checkpoints)
        boss.loop(60, print)  # TFM170
        boss.summary_writer.add_session_log(None)  # TFM170
        boss.saver.as_saver_def()  # TFM170
        print(getattr(boss, "ready_op"))  # TFM170
        report(boss)
        boss.request_stop(ValueError())  # TFM171
        boss.summary_writer.add_summary()  # TFM171
        boss.stop([])
        """,
        top="""
        def report(given):
            print(given.session_manager)  # TFM170
        """,
    )


def test_variables_have_no_op_but_keep_their_names():
    check(
        SESSION,
        """
        print(w.op.name, loss.op.type, [v.op.name for v in tf.global_variables()])
        print(w.op.type)  # TFM172
        print([each.op.device for each in tf.trainable_variables()])  # TFM172
        print(w._variable)  # TFM170
        """,
        top="""
        def describe(variable, node):
            print(node.op)
            print(variable.op.node_def)  # TFM172
        """,
    )


def test_results_of_replaced_functions_are_followed():
    check(
        ESTIMATOR,
        """
        print(config.service)  # TFM170
        with tf.variable_scope("a") as scope:
            scope.set_caching_device(lambda op: op.device)
            scope.get_variable(None, "b")  # TFM170
        for gradient, weight in tf.train.AdamOptimizer().compute_gradients(loss):
            print(gradient.op.type)
            print(weight.op.outputs)  # TFM172
        column = tf.feature_column.numeric_column("x")
        print(column.key, column.shape)
        print(column._replace(key="y"))  # TFM170
        print(tf.train.get_global_step().graph)  # TFM172
        """,
    )


def test_members_that_keras_has_with_another_meaning():
    check(
        ESTIMATOR,
        """
        layer = tf.layers.Dense(3)
        layer(features)
        print(layer.kernel, layer.units, layer.trainable_variables)
        print(layer.output)  # TFM172
        print(layer._trainable_weights)  # TFM170
        print(layer._losses)  # TFM172
        print(slots(tf.train.AdamOptimizer()))
        """,
        top="""
        def slots(optimizer):
            method = optimizer.variables  # TFM172
            return method()
        """,
    )


def test_subclasses_use_only_what_the_new_base_has():
    check(
        ESTIMATOR,
        "Cell(2)(features, features)",
        top="""
        class Sized(object):
            def size(self):
                return self._num_units
        class Cell(Sized, tf.nn.rnn_cell.GRUCell):
            def __init__(self, units):
                super(Cell, self).__init__(units, name="cell")
                self._own = self.size()
            def call(self, inputs, state):
                print(self._own, self._num_units, self.later)
                print(self._keras_style)  # TFM170
                super(Cell, self).add_update([])  # TFM170
                return super(Cell, self).call(inputs, state, 1)  # TFM171
            def _set_scope(self, scope=None):  # TFM172
                pass
        class Later(Cell):
            later = 1
        class Descent(tf.train.Optimizer):
            def __init__(self):
                super(Descent, self).__init__(False, "Descent")
                self._state = {}  # TFM172
            def _apply_dense(self, grad, var):
                return var.assign_sub(grad)
            def _slot(self, var):  # TFM172
                return self._slots  # TFM170
        class Keeper(tf.estimator.BestExporter):
            def best(self):
                tf.estimator.BestExporter._get_best_eval_result(self, "")  # TFM170
        """,
    )


def test_arguments_are_checked_wherever_they_are_given():
    check(
        ESTIMATOR,
        """
        tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.GRUCell(2), 0.5, seed=1)
        tf.nn.rnn_cell.GRUCell(2, colour=1)  # TFM171
        tf.keras.layers.Dense(2, input_dim=3, name="d")
        tf.keras.layers.LSTM(2, dynamic_shape=True)  # TFM171
        functools.partial(tf.losses.log_loss, colour=1)  # TFM171
        with slim.arg_scope([slim.conv2d, slim.dropout], scope="a"):
            pass
        with slim.arg_scope([slim.dropout], colour=1):  # TFM171
            pass
        kind = {"a": tf.train.AdamOptimizer, "m": tf.train.MomentumOptimizer}[params["kind"]]
        kind(0.1, momentum=0.9)
        kind(0.1, colour=1)  # TFM171
        """,
    )


def test_stock_keras_is_checked_too():
    check(
        "import tensorflow as tf\nmodel = tf.keras.Sequential()\nif model:{body}",
        """
        model.compile("sgd", "mse")
        print(model.fit([1], [1], epochs=2).history, model.layers, model.output_shape)
        model.fit([1], [1], workers=4)  # TFM171
        model.predict_classes([1])  # TFM170
        """,
    )


def test_a_test_of_a_class_whose_answer_changes():
    check(
        ESTIMATOR,
        """
        cell, optimizer = tf.nn.rnn_cell.BasicLSTMCell(2), tf.train.FtrlOptimizer(0.1)
        print(isinstance(cell, tf.nn.rnn_cell.RNNCell), isinstance(optimizer, tf.train.Optimizer))
        print(isinstance(cell, (tf.nn.rnn_cell.LSTMCell, tf.nn.rnn_cell.BasicLSTMCell)))
        print(isinstance(cell, tf.nn.rnn_cell.LSTMCell))  # TFM172
        print(isinstance(optimizer, tf.keras.optimizers.Optimizer))  # TFM172
        """,
    )


def test_a_tensor_outside_the_model_has_no_name():
    top = """
    SCALE = tf.constant(2.0)
    print(SCALE.name)  # TFM172
    """
    check(ESTIMATOR, "print(tf.square(loss).name, tf.square(loss).op.type)", top)


@pytest.mark.parametrize(
    "body",
    [
        "y = tf.layers.Dense(2)\ny = y(features)\nprint(y.op, y.get_shape(), y.graph)",
        "o = tf.train.AdamOptimizer()\no = o.minimize(loss)\nprint(o.control_inputs)",
        "mixed = {'o': tf.train.AdamOptimizer(), 'f': params}\nprint(mixed['f'].depth_of_mine)",
        "h = tf.contrib.training.HParams(a=1)\nprint(h.a, h.name, h.values().items())",
        "o = tf.train.AdamOptimizer()\no.note = 1\nprint(o.note)",
        "o = tf.train.AdamOptimizer()\nif hasattr(o, '_slots'):\n    print(o._slots)",
        "o = tf.train.AdamOptimizer()\ntry:\n    o._slots\nexcept AttributeError:\n    pass",
        "w = tf.get_variable('w', [1])\nw = w * 2\nprint(w.op.type)",
        "for v in tf.trainable_variables():\n    print(v.of_another_library)",
        "if params:\n    print(config.that_tf1_lacked_too)",
        "w = tf.get_variable('w', [1])\nif isinstance(w, params['kind']):\n    print(w._parts)",
    ],
    ids=range(11),
)
def test_code_that_works_gets_no_todo(body):
    check(ESTIMATOR, body)


def test_only_a_device_that_may_be_a_function_is_rewritten():
    body = """
    with tf.device("/cpu:0"), tf.device(params["device"]):
        pass
    with tf.device(Placer() if params else "/cpu:0"), tf.device(lambda op: ""):
        pass
    """
    text = check(ESTIMATOR, body, "class Placer:\n    def __call__(self, op):\n        pass").text
    assert (text.count("tf.device("), text.count("placed_by(")) == (2, 2)


def test_a_scope_object_is_given_its_arguments_by_name():
    result = check(ESTIMATOR, 'print(tf.VariableScope(True, "a"))')
    assert 'Scope(reuse=True, name="a")' in result.text


def test_a_module_that_the_user_put_into_the_copy_is_not_missing(workspace):
    workspace.write({"old.py": "import tensorflow as tf\n\ntf.string_split([])\n"}).convert()
    uses = "import keras\nfrom keras_support import mine\nfrom keras_support.more.deep import f\n"
    own = {f"keras_support/{name}.py": "def f():\n    pass\n" for name in ("mine", "more/deep")}
    workspace.write({"use.py": f"{uses}from keras_support import absent\n\nmine.f()\n", **own})
    report = json.loads(workspace.run("check", workspace.root, "--format", "json", status=1).stdout)
    assert [(x["code"], x["line"]) for x in report["findings"]] == [("TFM170", 4)]


def test_keywords_are_checked_wherever_they_are_unpacked():
    check(
        ESTIMATOR,
        """
        old, current = dict(keep_dims=True), {"keepdims": True}
        tf.reduce_sum(features, 1, **old)  # TFM100
        tf.reduce_sum(features, 1, **current)
        tf.reduce_sum(features, 1, **params["options"])  # TFM100
        tf.squeeze(features, **params["options"])
        softmax(features, dim=1)
        mean(features, axis=1)
        reduced(features, tf.reduce_max)  # TFM120
        tf.nn.conv2d(*labels)  # TFM120
        tf.matmul(*labels)
        tf.train.AdamOptimizer(**{"beta1": 0.5})
        tf.train.AdamOptimizer(**current)  # TFM171
        """,
        """
        def softmax(x, **options):
            return tf.nn.softmax(x, **options)  # TFM100
        def mean(x, **options):
            return tf.reduce_mean(x, **options)
        def reduced(x, reduction):
            return reduction(x, keep_dims=True)
        """,
    )

import pytest

from tests.harness.converting import converted
from tests.rules.estimator.programs import BODY, method, program, source, squeezed


def test_a_tutorial_model_reads_as_keras():
    result = program()
    assert not result.errors
    assert 'self.logits = keras.layers.Dense(3, name="dense")' in method(result, "__init__")
    assert "return self.logits(features)" in method(result, "call")
    assert "model.compile(optimizer=keras.optimizers.Adam(0.1, epsilon=1e-8))" in result.text
    assert "def minimize" not in result.text and "estimator" not in result.text


def test_statements_keep_the_modes_in_which_they_ran():
    body = BODY.replace(
        "if mode ==", "if mode != tf.estimator.ModeKeys.EVAL:\n    logits += 1\nif mode ==", 1
    )
    assert "if mode != Mode.EVAL: logits += 1" in method(program(body=body), "call")


def test_a_penalty_of_training_alone_stays_out_of_evaluation():
    body = BODY.replace("train_op =", "if mode == 'train':\n    loss += 1\ntrain_op =", 1)
    assert "if training: loss += 1 return loss" in method(program(body=body), "compute_loss")


def test_a_warm_start_runs_in_every_mode():
    body = BODY.replace("if mode ==", "tf.train.init_from_checkpoint('a', {'/': '/'})\nif mode ==")
    assert "init_from_checkpoint" in method(program(body=body), "call")


def test_a_layer_that_only_prediction_reads_is_still_made_in_training():
    body = BODY.replace("if mode ==", "extra = tf.layers.dense(logits, 1)\nif mode ==", 1)
    body = body.replace("predictions=logits", "predictions=extra")
    assert "extra = self.extra(logits)" in method(program(body=body), "call")


def test_a_feature_that_was_popped_reaches_the_loss():
    body = "weight = features.pop('w')" + BODY.replace("labels, logits", "labels, logits, weight")
    result = program(body=body)
    assert "features.pop('w')" in method(result, "call")
    assert 'outputs["weight"]' in method(result, "compute_loss")


def test_a_return_under_another_condition_keeps_the_function_whole():
    body = "if params['skip']:\n    return tf.estimator.EstimatorSpec(mode, predictions=features)"
    result = program(body=body + BODY)
    assert "class Model(OutputsModel)" in result.text
    assert "return dict(predictions=features)" in result.text
    assert "TFM401" in result.codes and not result.errors


@pytest.mark.parametrize(
    ("given", "made"),
    [
        ("functools.partial(model_fn)", "Model()"),
        ("{'a': model_fn}[NAME]", "{'a': Model}[NAME]()"),
        ("lambda features, labels, mode: model_fn(features, labels, mode, {})", "FunctionModel("),
    ],
)
def test_the_class_flows_as_the_function_did(given, made):
    main = f"model = tf.estimator.Estimator({given})\nmodel.train(input_fn)"
    result = program(main=main, head="import functools")
    assert f"model = {made}" in squeezed(result.text)
    assert not result.errors


def test_a_model_function_of_another_module_is_imported_as_a_class():
    library = source(main="pass").split("def main")[0]
    script = """
        from tensorflow.estimator import Estimator as E
        from pkg.net import input_fn, model_fn
        E(model_fn).train(input_fn)
    """
    result = converted({"pkg/net.py": library, "pkg/__init__.py": "", "bin/run.py": script})
    assert "from pkg.net import input_fn, Model" in result.files["bin/run.py"]
    assert "with strategy.scope():\n    model = Model()" in result.files["bin/run.py"]
    assert not result.errors


def test_an_update_that_a_condition_chooses_is_manual_work():
    body = BODY.replace("train_op=train_op", "train_op=train_op if params['on'] else tf.no_op()")
    result = program(body=body)
    assert [finding.code for finding in result.errors] == ["TFM303"]
    assert result.text.count("TODO(tfmigrate TFM303)") == 1


@pytest.mark.parametrize(
    "first",
    [
        "features = helper(features)",  # It takes the name "dense" first.
        "if params['deep']:\n    features = tf.layers.dense(features, 2)",
    ],
)
def test_a_layer_whose_name_depends_on_other_code_takes_it_from_its_scope(first):
    head = "def helper(x):\n    return tf.layers.dense(x, 2)"
    result = program(body=first + BODY, head=head)
    assert "self.logits = scoped.Dense(3)" in result.text


def test_a_size_that_comes_from_a_tensor_is_not_lifted():
    result = program(body=BODY.replace("features, 3", "features, features.shape[1]"))
    assert "def __init__" not in result.text and "class Model(ScopedModel)" in result.text


def test_layers_of_a_loop_become_a_list():
    loop = "for units in params['sizes']:\n    features = tf.layers.dense(features, units)"
    result = program(body=loop + BODY)
    assert "Dense(units) for units in self.params['sizes']" in method(result, "__init__")
    assert "for dense in self.dense_layers: features = dense(features)" in method(result, "call")


def test_statistics_that_tf1_never_updated_stay_as_they_are():
    first = "features = tf.layers.batch_normalization(features, training=True)"
    assert "updates_statistics = False" in program(body=first + BODY).text


def test_an_estimator_subclass_becomes_a_model_subclass():
    head = """
        class Mine(tf.estimator.Estimator):
            def __init__(self, folder):
                super().__init__(model_fn=model_fn, model_dir=folder)
    """
    result = program(head=head, main="mine = Mine('dir')\nmine.train(input_fn)")
    assert "class Mine(FunctionModel)" in result.text
    assert "with strategy.scope(): mine = Mine('dir') mine.fit(" in squeezed(result.text)
    assert not result.errors


def test_a_return_inside_control_dependencies_does_not_keep_the_function_whole():
    ending = """with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    return tf.estimator.EstimatorSpec(
        mode, loss=loss,
        train_op=tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step()))"""
    result = program(body=BODY.split("train_op =")[0] + ending)
    assert "class Model(DistributedModel)" in result.text and "def minimize" not in result.text


def test_an_estimator_with_unpacked_arguments_stays_with_its_uses():
    result = program(
        main="model = tf.estimator.Estimator(model_fn, **options())\nmodel.train(input_fn)"
    )
    assert "def model_fn(" in result.text and "model.train(input_fn)" in result.text
    assert "unpacked with **" in result.errors[0].message


def test_an_update_that_comes_before_the_metrics_is_not_handed_on():
    body = """
        logits = tf.layers.dense(features, 1)
        loss = tf.reduce_mean(logits)
        train_op = tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_global_step())
        if mode == tf.estimator.ModeKeys.TRAIN:
            return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)
        head = tf.estimator.BinaryClassHead()
        return head.create_estimator_spec(features, mode, logits, labels)
    """
    result = program(body=body)
    assert not result.errors and "= train_op" not in result.text

"""What goes into which method of a model, and how it reads there."""

import pytest

from tests.rules.estimator.programs import BODY, method, program, squeezed

FORWARD, _, _ = BODY.partition("loss =")
LOSS = "loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)\n"
UPDATE = "train_op = tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_global_step())\n"
SPEC = "return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op{})\n"


def measured(lines, metrics, head=""):
    ending = SPEC.format(f", eval_metric_ops={metrics}")
    result = program(body=FORWARD + lines + UPDATE + ending, head=head)
    assert not result.errors
    assert "] = " not in result.text  # Nothing is written into the outputs.
    return result


def test_a_metric_that_training_summarizes_is_still_an_attribute():
    lines = f"{LOSS}hit = tf.metrics.accuracy(labels, logits)\ntf.summary.scalar('hit', hit[1])\n"
    result = measured(lines, "{'hit': hit}")
    assert "if training: hit = metrics.measure(" in method(result, "compute_loss")
    assert "self.hit.update_state(labels, logits)" in method(result, "compute_metrics")


def test_a_short_step_before_the_loss_is_repeated_for_the_metrics():
    lines = f"labels = labels[:, 0]\n{LOSS}"
    result = measured(lines, "{'hit': tf.metrics.accuracy(labels, logits)}")
    for name in ("compute_loss", "compute_metrics"):
        assert method(result, name).count("labels = labels[:, 0]") == 1


@pytest.mark.parametrize("value", ["loss", "labels"])
def test_a_metric_of_the_loss_or_of_chance_is_updated_beside_the_loss(value):
    lines = f"labels = tf.random.shuffle(labels)\n{LOSS}"
    result = measured(lines, f"{{'mean': tf.metrics.mean({value})}}")
    assert f"if not training: self.mean.update_state({value})" in method(result, "compute_loss")
    assert "compute_metrics" not in result.text and result.text.count("shuffle") == 1


def test_metrics_of_a_helper_that_need_the_loss_are_reported():
    head = "def scores(x):\n    return {name: tf.metrics.mean(x) for name in 'ab'}"
    result = measured(LOSS, "scores(loss)", head)
    assert "if not training: metrics.report(scores(loss))" in method(result, "compute_loss")


def test_a_hook_that_logs_a_part_of_the_loss_is_added_beside_it():
    hook = "hook = tf.train.LoggingTensorHook({'part': part}, every_n_iter=1)\n"
    lines = LOSS.replace("loss =", "part =") + "loss = part * 2\n" + UPDATE + hook
    result = program(body=FORWARD + lines + SPEC.format(", training_hooks=[hook]"))
    assert "add_callbacks([hook])" in method(result, "compute_loss")
    assert "def minimize" not in result.text and "] = " not in result.text


def test_a_summary_of_the_rate_leaves_the_optimizer_to_compile_and_sees_this_step_s():
    rate = "rate = tf.train.exponential_decay(0.1, tf.train.get_global_step(), 1, 0.5)\n"
    lines = LOSS + rate + UPDATE.replace("0.1", "rate") + "tf.summary.scalar('rate', rate)\n"
    result = program(body=FORWARD + lines + SPEC.format(""))
    wanted = "rate = self.optimizer.learning_rate super().minimize(loss, logits) summarize("
    assert wanted in method(result, "minimize") and "def make_optimizer" in result.text


@pytest.mark.parametrize("is_nested", [True, False])
def test_the_metrics_of_a_tpu_s_host_become_attributes(is_nested):
    function = (
        "def metric_fn(wanted, loss):\n    return {'hit': tf.metrics.accuracy(wanted, loss)}\n"
    )
    ending = SPEC.format(", eval_metrics=(metric_fn, [labels, logits])")
    ending = ending.replace("estimator.EstimatorSpec", "contrib.tpu.TPUEstimatorSpec")
    body = FORWARD + LOSS + UPDATE + function * is_nested + ending
    result = program(body=body, head=function * (not is_nested))
    assert "metric_fn" not in result.text
    assert "wanted = labels loss = logits self.hit.update_state(wanted, loss)" in (
        method(result, "compute_metrics")
    )


def test_a_helper_whose_arguments_are_swapped_stays_a_function():
    head = "def scores(logits, labels):\n    return {'hit': tf.metrics.accuracy(labels, logits)}"
    assert "return scores(labels, logits)" in measured(LOSS, "scores(labels, logits)", head).text


@pytest.mark.parametrize(
    ("first", "call"),
    [
        ("loss = tf.losses.log_loss(labels, tf.layers.dense(features, 1))", "(features)"),
        ("loss, logits = network(features)", "network(features)"),
        ("loss = network(features, labels)[0]", "network(features, labels)"),
    ],
)
def test_a_model_without_predictions_still_has_its_network_in_call(first, call):
    head = "def network(x, y=1):\n    x = tf.layers.dense(x, 1)\n    return tf.reduce_sum(x * y), x"
    result = program(body=f"{first}\n{UPDATE}{SPEC.format('')}", head=head)
    model = result.text.partition("class Model")[2]
    assert call in model.partition("def call")[2].split("def ")[0].partition(":")[2]
    assert "return {}" not in model


def test_a_loss_that_only_training_had_needs_no_guard():
    lines = f"loss = train_op = None\nif mode == 'train':\n    {LOSS}    {UPDATE}"
    result = program(body=FORWARD + lines + SPEC.format(""))
    assert method(result, "compute_loss").partition("): ")[2].startswith("return losses.")


def test_a_feature_that_is_only_passed_on_is_no_output_of_call():
    result = program(body=BODY.replace("predictions=logits", "predictions=(logits, features[:1])"))
    assert method(result, "call").endswith("return self.logits(features)")
    assert "features = keras.utils.unpack_x_y_sample_weight(data)[0]" in result.text


def test_missing_labels_mean_prediction_where_no_loss_follows():
    body = BODY.replace("mode == tf.estimator.ModeKeys.PREDICT", "labels is None")
    assert "(DistributedModel)" in program(body=body).text
    unlabelled = body.replace("predictions=logits", "loss=tf.reduce_sum(logits)")
    assert "(OutputsModel)" in program(body=unlabelled).text


def test_specs_that_a_setting_chooses_become_one():
    other = SPEC.format("").replace("loss=loss", "loss=2 * loss")
    ending = f"if params['twice']:\n    {other}else:\n    {SPEC.format('')}"
    result = program(body=FORWARD + LOSS + UPDATE + ending)
    assert "chosen_loss = 2 * loss else: chosen_loss = loss" in method(result, "compute_loss")


def test_a_helper_that_makes_the_specs_is_divided_too():
    first, rest = BODY.strip().split("\n", 1)
    head = "def finish(logits, labels, mode):\n    " + rest.replace("\n", "\n    ")
    result = program(body=f"{first}\nreturn finish(logits, labels, mode)", head=head)
    assert "(DistributedModel)" in result.text and "finish" not in result.text


def test_a_note_says_what_kept_a_function_whole():
    result = program(body="global last\nlast = features" + BODY)
    assert any(x.code == "TFM401" and "it has a `global`" in x.message for x in result.findings)


def test_a_note_says_what_kept_the_optimizer_out_of_compile():
    head = "train = lambda loss: tf.train.AdamOptimizer().minimize(loss)"
    result = program(body=FORWARD + LOSS + "train_op = train(loss)\n" + SPEC.format(""), head=head)
    assert any(x.code == "TFM407" and "`lambda` makes it" in x.message for x in result.findings)


def test_nothing_is_left_that_serves_no_purpose():
    guard = "ops = tf.get_collection(tf.GraphKeys.UPDATE_OPS)\nwith tf.control_dependencies(ops):"
    update = f"print(params['on'])\n{guard}\n    train_op = train(loss)\n"
    head = "def train(loss):\n    return tf.train.AdamOptimizer().minimize(loss)"
    text = squeezed(program(body=FORWARD + LOSS + update + SPEC.format(""), head=head).text)
    for blemish in (
        "control_dependencies",
        "train_op",
        "compile()",
        "= self.params",
        "update_statistics",
    ):
        assert blemish not in text
    assert "updates_statistics = False" not in text


@pytest.mark.parametrize(
    ("guard", "errors"),
    [
        (
            "if mode == 'infer':\n    raise KeyError(params['why'] % mode)",
            {"predict_step": "mode = Mode.PREDICT raise KeyError(self.params['why'] % mode)"},
        ),
        (
            "assert mode == 'train', 'No.'",
            dict.fromkeys(["test_step", "predict_step"], "raise AssertionError('No.')"),
        ),
    ],
)
def test_a_mode_that_raised_still_does(guard, errors):
    result = program(
        body=f"logits = tf.layers.dense(features, 3)\n{guard}\n{LOSS}{UPDATE}{SPEC.format('')}"
    )
    assert "train_step" not in result.text
    for name, error in errors.items():
        assert method(result, name).partition("): ")[2].startswith(error)


def test_an_error_that_shows_a_tensor_keeps_the_function_whole():
    body = BODY.replace("return tf.estimator.EstimatorSpec(mode, predictions=", "raise KeyError(")
    text = program(body=body).text
    assert "(OutputsModel)" in text and "raise KeyError(logits)" in text


WRAPPER = """
def wrapped(features, labels, mode):
    spec = model_fn(features, labels, mode, {})
    if mode == "infer":
        spec.export_outputs["serving_default"].outputs["cut"] = tf.constant(0.5)
    return spec
"""


@pytest.mark.tensorflow
def test_a_wrapper_can_add_to_the_default_signature():
    import tensorflow as tf

    from keras_support import Mode

    metrics = "train_op, eval_metric_ops={'loss': tf.metrics.mean(loss)})"
    body, space = BODY.replace("train_op)", metrics), {"__name__": "wrapping"}
    result = program(body=body, head=WRAPPER, main="tf.estimator.Estimator(wrapped)")
    assert not result.errors
    exec(result.text, space)
    model = space["WrappedModel"]()
    with model.stepping(Mode.PREDICT):
        (signature,) = model(tf.ones([2, 4]))["signatures"].values()
    assert list(signature.outputs) == ["output", "cut"]

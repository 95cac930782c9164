"""Estimators whose arguments come from dicts, subclasses, and contrib.learn."""

import pytest

from tests.rules.estimator.programs import program, squeezed

SUBCLASS = """
class Ranker(tf.estimator.Estimator):
    def __init__(self, optimizer, **kwargs):
        self.optimizer = optimizer
        tf.estimator.Estimator.__init__(self, model_fn, **kwargs)

    def evaluate(self, input_fn):
        return super().evaluate(input_fn)["loss"], self.optimizer
"""


def test_a_dict_of_options_dissolves():
    result = program(
        main="""
        options = {"model_fn": model_fn}
        if SAVE:
            options["model_dir"] = "runs"
        model = tf.estimator.Estimator(**options)
        model.train(input_fn, **{"steps": 3})
        """
    )
    text = squeezed(result.text)
    assert 'model_dir = None if SAVE: model_dir = "runs"' in text
    assert "Checkpoint(model_dir)" in text and "steps_per_epoch=3" in text
    assert "class Model(DistributedModel)" in text and not result.errors


def test_a_dict_that_is_seen_elsewhere_stays_and_is_read():
    result = program(
        main="""
        options = {"model_dir": "runs"}
        print(options)
        tf.estimator.Estimator(model_fn, **options).train(input_fn)
        """
    )
    assert 'options.get("model_dir")' in result.text and not result.errors


def test_a_subclass_gives_up_the_names_that_keras_has():
    result = program(head=SUBCLASS, main="print(Ranker('Adam', model_dir='d').evaluate(input_fn))")
    text = squeezed(result.text)
    assert "class Ranker(FunctionModel)" in text and "self.optimizer_ = optimizer" in text
    assert "def run_evaluation(self, input_fn): return self.evaluate(" in text
    assert ".run_evaluation(input_fn))" in text and not result.errors


def test_an_override_that_train_and_evaluate_called_is_manual_work():
    result = program(
        head=SUBCLASS,
        main="""
        specs = tf.estimator.TrainSpec(input_fn), tf.estimator.EvalSpec(input_fn)
        tf.estimator.train_and_evaluate(Ranker("Adam"), specs[0], specs[1])
        """,
    )
    assert "own `evaluate`" in result.errors[0].message


@pytest.mark.parametrize(
    ("head", "made"),
    [
        (
            "class Wide(tf.estimator.LinearClassifier):\n"
            "    def __init__(self, columns):\n"
            "        super().__init__(columns, n_classes=3)",
            "Wide(COLUMNS)",
        ),
        (
            "KINDS = {'wide': tf.estimator.LinearClassifier}",
            "KINDS[NAME](feature_columns=COLUMNS, n_classes=3)",
        ),
    ],
)
def test_a_canned_estimator_behind_a_subclass_or_a_registry(head, made):
    result = program(head=head, main=f"model = {made}\nmodel.train(input_fn)")
    assert "canned.LinearModel(" in result.text and "model.fit(" in result.text
    assert not result.errors


def test_a_model_function_of_contrib_learn_may_return_a_tuple():
    result = program(
        head="""
        def net(x, target):
            logits = tf.layers.dense(x, 1)
            loss = tf.losses.mean_squared_error(target, logits)
            return logits, loss, tf.contrib.layers.optimize_loss(loss, None, 0.1, "SGD")
        """,
        main="model = tf.contrib.learn.Estimator(net)\nmodel.fit(X, Y, steps=5)",
    )
    text = squeezed(result.text)
    assert "class NetModel(DistributedModel)" in text and not result.errors
    assert "model.fit(replica_batches(learn_dataset(X, Y, training=True)" in text


def test_without_predictions_the_forward_pass_is_still_call():
    result = program(
        body="""
        logits = tf.layers.dense(features, 3)
        loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
        train_op = tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)
        """
    )
    text = squeezed(result.text)
    assert "training=False): return self.logits(features)" in text
    assert "return losses.sparse_softmax_cross_entropy(labels, logits)" in text


def test_what_is_left_of_horovod_is_reported():
    result = program(
        head="import horovod.tensorflow as hvd",
        main="hvd.init()\ntf.estimator.Estimator(model_fn).train(input_fn)\nhvd.join()",
    )
    assert ["horovod.tensorflow.join" in each.message for each in result.errors] == [True]


def test_the_options_of_a_metric_are_written_out():
    body = """
        loss = tf.reduce_mean(tf.layers.dense(features, 1))
        given = {"labels": labels, "predictions": features}
        found = {"accuracy": tf.metrics.accuracy(**given)}
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=found)
    """
    result = program(body=body)
    assert (
        not result.errors
        and "lambda" not in result.text
        and "**" not in result.text.replace("**kwargs", "")
    )

from tests.rules.estimator.programs import program

ON_TPU = """
    config = tf.contrib.tpu.RunConfig()
    estimator = tf.contrib.tpu.TPUEstimator(model_fn, config=config, use_tpu=FLAGS.use_tpu)
    if FLAGS.use_tpu:
        steps = 8
    estimator.train(input_fn, steps=steps)
"""


def test_a_name_that_only_a_removed_branch_set_is_manual_work():
    result = program(main=ON_TPU)
    assert [finding.code for finding in result.errors] == ["TFM124"]
    assert "TODO(tfmigrate TFM124): `steps` is no longer defined here" in result.text


def test_a_name_that_was_never_defined_is_not_reported():
    result = program()
    assert "DATA" in result.text and not result.errors

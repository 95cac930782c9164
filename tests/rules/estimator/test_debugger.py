"""A program that can ask for TF1's debugger runs without it."""

from tests.harness.converting import converted
from tests.rules.estimator.programs import program

HEAD = "from tensorflow.python import debug as tf_debug"


def test_the_hook_becomes_a_notice():
    main = """
        hooks = []
        if FLAGS.debug:
            hook = tf_debug.LocalCLIDebugHook(ui_type="readline")
            hook.add_tensor_filter("nan", tf_debug.has_inf_or_nan)
            hooks.append(hook)
        tf.estimator.Estimator(model_fn).train(input_fn, hooks=hooks)
    """
    result = program(head=HEAD, main=main)
    assert not result.errors and "TFM319" in result.codes
    assert "hook = without_debugger()" in result.text and "tf_debug" not in result.text


def test_a_session_loses_its_wrapper():
    result = converted(f"""
        import sys
        import tensorflow as tf
        {HEAD}

        x = tf.placeholder(tf.float32)
        y = x * tf.Variable(2.0)
        sess = tf.Session()
        if sys.argv[1:]:
            sess = tf_debug.LocalCLIDebugWrapperSession(sess)
            sess.add_tensor_filter("nan", tf_debug.has_inf_or_nan)
        sess.run(tf.global_variables_initializer())
        print(sess.run(y, {{x: 1.0}}))
    """)
    assert not result.errors and "TFM319" in result.codes and "tf_debug" not in result.text

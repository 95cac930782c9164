"""Small Estimator programs, assembled from the part that a test is about."""

import textwrap

from tests.harness.converting import converted

BODY = """
logits = tf.layers.dense(features, 3)
if mode == tf.estimator.ModeKeys.PREDICT:
    return tf.estimator.EstimatorSpec(mode, predictions=logits)
loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
train_op = tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_global_step())
return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)
"""
INPUT = """
def input_fn(batch_size=8):
    return tf.data.Dataset.from_tensor_slices(DATA).batch(batch_size)
"""
MAIN = """
estimator = tf.estimator.Estimator(model_fn, "dir")
estimator.train(input_fn)
"""
REPLICAS = "strategy.num_replicas_in_sync"


def _indented(code):
    return textwrap.indent(textwrap.dedent(code).strip("\n"), "    ")


def source(body=BODY, inputs=INPUT, main=MAIN, head=""):
    return (
        f"import tensorflow as tf\n{textwrap.dedent(head)}\n\n"
        f"def model_fn(features, labels, mode, params):\n{_indented(body)}\n\n"
        f"{textwrap.dedent(inputs)}\n\n"
        f"def main():\n{_indented(main)}\n\n\n"
        'if __name__ == "__main__":\n    main()\n'
    )


def program(**parts):
    return converted(source(**parts))


def squeezed(text):
    """`text` on one line, so that a test need not know where it wraps."""
    return " ".join(text.split()).replace("( ", "(").replace("[ ", "[").replace("{ ", "{")


def method(result, name):
    """The squeezed text of one method of the converted model."""
    body = result.text.split(f"    def {name}(")[1]
    return squeezed(body.split("\n    def ")[0].split("\n\n\n")[0])

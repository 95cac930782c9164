import numpy as np
import tensorflow as tf

X = np.random.RandomState(1).randn(2, 3, 4, 1).astype("float32")
image = tf.contrib.image


def case_scores_and_activations(training):
    logits = tf.constant(X[0, :, :, 0])
    shares = tf.contrib.sparsemax.sparsemax(logits)
    return {
        "accuracy": tf.contrib.metrics.accuracy(tf.constant([1, 2, 0]), tf.constant([1, 0, 0]), [1.0, 2.0, 4.0]),
        "confusion": tf.contrib.metrics.confusion_matrix([1, 2, 0], [1, 0, 0]),
        "sparsemax": [shares] + tf.gradients(tf.square(shares), logits),
        "dropped": tf.contrib.nn.alpha_dropout(logits, 0.7, seed=2),
        "sparse": tf.contrib.layers.dense_to_sparse([[1, 5], [5, 0]], 5),
    }


def case_moved_images(training):
    images = tf.constant(X)
    turned = image.rotate(images, [0.4, -2.0], "BILINEAR")
    moves = image.angles_to_projective_transforms(0.3, 3.0, 4.0), [1, 0.2, 0, 0, 1, 1, 0.1, 0]
    return {
        "turned": [turned, image.rotate(X[0, :, :, 0], 1.0)] + tf.gradients(tf.square(turned), images),
        "moved": image.translate(X[1], [1, -1]),
        "both": image.transform(images, image.compose_transforms(*moves), "bilinear", [2, 2]),
    }


def case_cells_with_other_gates(training):
    rnn = tf.contrib.rnn
    stack = rnn.MultiRNNCell([rnn.SRUCell(2), rnn.CompiledWrapper(rnn.IndRNNCell(1)), rnn.UGRNNCell(2)])
    convolving = rnn.Conv2DLSTMCell(input_shape=[4, 1, 1], output_channels=1, kernel_shape=[3, 1])
    return {
        "stack": rnn.static_rnn(stack, tf.unstack(X[..., 0]), dtype=tf.float32)[0],
        "images": tf.nn.dynamic_rnn(convolving, X[..., None], [3, 1], dtype=tf.float32)[0],
    }

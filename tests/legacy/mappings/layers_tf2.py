# TensorFlow 2.15
import numpy as np
import tensorflow as tf

tf1 = tf.compat.v1


def data(*shape):
    return tf.constant(np.random.RandomState(len(shape)).uniform(-1, 1, shape), tf.float32)


def case_batch_norm_of_rank_5(training):
    x = data(2, 2, 1, 1, 2)
    norm = tf.keras.layers.BatchNormalization(momentum=0.5)
    frozen = tf.keras.layers.BatchNormalization(trainable=False)
    found = [
        tf1.layers.batch_normalization(x, momentum=0.5, training=training, name="old"),
        norm(x, training=training),
        frozen(x, training=training),
    ]
    updates = tf1.get_collection(tf1.GraphKeys.UPDATE_OPS) + norm.updates
    return {"found": found, "train_op": updates}


def case_keras_defaults(training):
    y = tf.keras.layers.Dense(1, trainable=False)(tf.cast(data(2, 3, 1), tf.float64))
    y = tf.keras.layers.LSTM(1, return_sequences=True)(y)
    return {"y": tf.keras.layers.Bidirectional(tf.keras.layers.GRU(1))(y)}

# TensorFlow 2.15
import numpy as np
import tensorflow as tf

X = np.float32([[0.5, -1.0], [1.5, 0.25], [-0.75, 2.0], [0.1, 0.3]])


def trained(optimizer, counts=True):
    kernel = tf.compat.v1.get_variable("kernel", [2])
    table = tf.compat.v1.get_variable("table", [4, 2])
    step = tf.compat.v1.train.get_global_step()
    rows = tf.gather(table, tf.stack([0, 0, 0, 1 + tf.cast(step, tf.int32) % 2]))
    loss = tf.reduce_mean(tf.square(tf.reduce_sum((X + rows) * kernel, 1) - 1.0))
    if counts:
        optimizer.iterations = step
    return {"train_op": optimizer.get_updates(loss, tf.compat.v1.trainable_variables())[0]}


def case_sgd_with_its_own_count(training):
    return trained(tf.keras.optimizers.legacy.SGD(0.1, decay=0.5), counts=False)


def case_momentum_on_a_schedule(training):
    rate = tf.keras.optimizers.schedules.ExponentialDecay(0.1, 1, 0.5)
    return trained(tf.keras.optimizers.legacy.SGD(rate, 0.9, nesterov=True, clipnorm=0.1))


def case_adam(training):
    return trained(tf.keras.optimizers.legacy.Adam(0.05, beta_2=0.9))


def case_adamax(training):
    return trained(tf.keras.optimizers.legacy.Adamax(0.05))


def case_adagrad(training):
    return trained(tf.keras.optimizers.legacy.Adagrad(learning_rate=0.1))


def case_adadelta(training):
    return trained(tf.keras.optimizers.legacy.Adadelta(10.0))


def case_rmsprop(training):
    return trained(tf.keras.optimizers.legacy.RMSprop(0.05, centered=True))


def case_rmsprop_with_momentum(training):
    return trained(tf.keras.optimizers.legacy.RMSprop(0.05, momentum=0.5))


def case_ftrl(training):
    return trained(tf.keras.optimizers.legacy.Ftrl(0.1, l1_regularization_strength=0.01, beta=0.1))


def case_tape(training):
    weight = tf.compat.v1.get_variable("w", [2])
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(X * weight - 1))
    gradient = tape.gradient(loss, weight)
    optimizer = tf.compat.v1.train.FtrlOptimizer(0.1, beta=0.5)
    return {"train_op": optimizer.apply_gradients([(gradient, weight)])}

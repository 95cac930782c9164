import functools

import numpy as np
import tensorflow as tf
from tensorflow.python.training import moving_averages

X = np.float32([[0.5, -1.0], [1.5, 0.25], [-0.75, 2.0], [0.1, 0.3]])


def loss_of_both_kinds(scale=1.0):
    """One dense gradient, and one sparse that repeats a row and leaves two out."""
    kernel = tf.get_variable("kernel", initializer=np.float32([0.3, -0.2]))
    table = tf.get_variable("table", initializer=np.full([4, 2], 0.1, np.float32))
    step = tf.cast(tf.train.get_global_step(), tf.int32)
    rows = tf.gather(table, tf.stack([0, 0, 0, 1 + step % 2]))
    return scale * tf.reduce_mean(tf.square(tf.reduce_sum((X + rows) * kernel, 1) - 1.0))


def trained(optimizer, scale=1.0):
    loss = loss_of_both_kinds(scale)
    return {"loss": loss, "train_op": optimizer.minimize(loss, tf.train.get_global_step())}


def case_sgd(training):
    return trained(tf.train.GradientDescentOptimizer(1))


def case_momentum_with_a_falling_rate(training):
    rate = tf.train.piecewise_constant(tf.train.get_global_step(), [0], [0.1, 0.01])
    return trained(tf.train.MomentumOptimizer(rate, 0.9))


def case_nesterov(training):
    return trained(tf.train.MomentumOptimizer(0.1, momentum=0.8, use_nesterov=True, name="fast"))


def case_adagrad(training):
    return trained(tf.train.AdagradOptimizer(0.1, 1e-8), 1e-3)


def case_adam(training):
    return trained(tf.train.AdamOptimizer(0.05, beta2=0.9), 1e-6)


def case_rmsprop(training):
    return trained(tf.train.RMSPropOptimizer(0.05))


def case_centered_rmsprop(training):
    return trained(tf.train.RMSPropOptimizer(0.05, 0.8, 0.5, centered=True))


def case_adadelta(training):
    return trained(tf.train.AdadeltaOptimizer(100.0))


def case_ftrl(training):
    return trained(tf.train.FtrlOptimizer(0.2, l1_regularization_strength=0.01))


def case_ftrl_with_shrinkage(training):
    return trained(tf.train.FtrlOptimizer(
        0.2, -0.4, 0.2, 0.01, 0.1, l2_shrinkage_regularization_strength=0.1, linear_name="z"))


def case_proximal_sgd(training):
    return trained(tf.train.ProximalGradientDescentOptimizer(0.1, 0.05, 0.1))


def case_proximal_adagrad(training):
    return trained(tf.train.ProximalAdagradOptimizer(0.1, 0.2, 0.05, 0.1))


def case_adagrad_da(training):
    step = tf.train.get_global_step()
    return trained(tf.train.AdagradDAOptimizer(0.1, step, l1_regularization_strength=0.01))


def case_several_optimizers_in_scopes(training):
    loss = loss_of_both_kinds()
    kernel, table = tf.trainable_variables()
    make = functools.partial(tf.train.AdamOptimizer, learning_rate=0.01)
    first = make().minimize(loss, var_list=[kernel])
    with tf.control_dependencies([first]):
        second = make(beta1=0.5).minimize(tf.reduce_sum(tf.sin(kernel.read_value())))
    with tf.variable_scope("outer"), tf.name_scope("train"):
        third = make().minimize(tf.reduce_sum(tf.square(tf.get_variable("own", [2]))))
    return {"train_op": tf.group(second, third)}


def case_clipping_comes_before_summing_rows(training):
    loss = loss_of_both_kinds()
    optimizer = tf.train.AdagradOptimizer(0.1)
    grads, weights = zip(*optimizer.compute_gradients(loss, colocate_gradients_with_ops=True))
    grads, norm = tf.clip_by_global_norm(grads, 0.1)
    grads[1] = tf.clip_by_norm(grads[1], 0.01)
    train_op = optimizer.apply_gradients(zip(grads, weights), tf.train.get_or_create_global_step())
    return {"norm": norm, "train_op": train_op}


def case_constraint(training):
    weight = tf.get_variable("w", [2], constraint=lambda x: tf.clip_by_value(x, -0.1, 0.1))
    return {"train_op": tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(weight))}


def case_accumulation_in_a_branch(training):
    loss, step = loss_of_both_kinds(), tf.train.get_global_step()
    weights = tf.trainable_variables()
    sums = [tf.Variable(tf.zeros(weight.shape), trainable=False) for weight in weights]
    added = [total.assign_add(grad) for total, grad in zip(sums, tf.gradients(loss, weights))]
    optimizer = tf.train.AdamOptimizer(0.1)

    def apply():
        with tf.control_dependencies([optimizer.apply_gradients(zip(added, weights))]):
            return tf.group([tf.assign(total, tf.zeros_like(total)) for total in sums])

    with tf.control_dependencies(added):
        update = tf.cond(tf.equal(step % 2, 1), apply, tf.no_op)
    with tf.control_dependencies([update]):
        return {"train_op": tf.assign_add(step, 1)}


def case_scatter(training):
    rows = tf.get_variable("rows", initializer=np.ones([3, 2], np.float32), trainable=False)
    changed = tf.scatter_add(tf.assign(rows, rows * 0.5), [0, 0], X[:2])
    changed = tf.scatter_nd_update(changed, [[2, 1]], [7.0])
    with tf.control_dependencies([changed]):
        return {"train_op": rows.scatter_sub(tf.IndexedSlices(X[:1], [1]))}


def case_averages(training):
    weight = tf.get_variable("w", initializer=[1.0, 2.0], trainable=False)
    debiased = tf.get_variable("debiased", initializer=[0.0, 0.0], trainable=False)
    ema = tf.train.ExponentialMovingAverage(0.5, num_updates=6)
    mean, variance = tf.nn.moments(tf.constant(X), [0])
    with tf.control_dependencies([weight.assign_add([1.0, -0.5])]):
        update = ema.apply([weight, mean, variance])
    other = moving_averages.assign_moving_average(debiased, X[0], 0.9)
    names = sorted(ema.variables_to_restore())
    return {"names": tf.constant(names), "train_op": tf.group(update, other)}


def case_decays(training):
    rates = []
    for step in (0, 3, 4, 11):
        step = tf.constant(step, tf.int64)
        rates.append(tf.stack([
            tf.train.exponential_decay(1.0, step, 3, 0.5, True),
            tf.train.exponential_decay(learning_rate=1.0, global_step=step, decay_steps=3,
                                    decay_rate=0.5, name="rate"),
            tf.train.natural_exp_decay(1.0, step, 3, 0.2 + 0.3),
            tf.train.inverse_time_decay(1.0, step, 3, 0.5, staircase=True),
            tf.train.polynomial_decay(tf.constant(1.0), step, 4),
            tf.train.polynomial_decay(1.0, step, 4, 0.1, 2.0, cycle=True),
            tf.train.piecewise_constant(step, [3, 4], [1.0, 0.5, 0.1]),
            tf.train.cosine_decay(1.0, step, 8, 0.1),
            tf.train.cosine_decay_restarts(1.0, step, 2, m_mul=0.5),
            tf.train.linear_cosine_decay(1.0, step, 8, 1.5, beta=0.01),
            tf.train.noisy_linear_cosine_decay(1.0, step, 8, 0.0, 0.5, 1.5),
            functools.partial(tf.train.natural_exp_decay, decay_rate=0.5)(1.0, step, 3),
        ]))
    return {"rates": tf.stack(rates)}

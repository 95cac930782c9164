import numpy as np
import tensorflow as tf
from tensorflow.python.training import training_ops

X = np.float32([[0.5, -1.0], [1.5, 0.25], [-0.75, 2.0], [0.1, 0.3]])
slim = tf.contrib.slim


def loss_of_both_kinds():
    """One dense gradient, and one sparse that repeats a row and leaves two out."""
    kernel = tf.get_variable("kernel", initializer=np.float32([0.3, -0.2]))
    table = tf.get_variable("table", initializer=np.full([4, 2], 0.1, np.float32))
    step = tf.cast(tf.train.get_global_step(), tf.int32)
    rows = tf.gather(table, tf.stack([0, 0, 0, 1 + step % 2]))
    return tf.reduce_mean(tf.square(tf.reduce_sum((X + rows) * kernel, 1) - 1.0))


def trained(optimizer, **options):
    return {"train_op": optimizer.minimize(loss_of_both_kinds(), tf.train.get_global_step(), **options)}


def case_lazy_adam(training):
    return trained(tf.contrib.opt.LazyAdamOptimizer(0.05, beta2=0.9))


def case_nadam(training):
    return trained(tf.contrib.opt.NadamOptimizer(0.05, beta2=0.9))


def case_adamax(training):
    return trained(tf.contrib.opt.AdaMaxOptimizer(0.05))


def linear_loss():
    """TF1's decay races with the forward pass, so these gradients ignore the weights."""
    kernel, table = tf.get_variable("kernel", [2]), tf.get_variable("table", [4, 2])
    return tf.reduce_sum(X * kernel) + tf.reduce_sum(X * tf.gather(table, [0, 0, 0, 2]))


def case_adamw(training):
    return {"train_op": tf.contrib.opt.AdamWOptimizer(0.1, 0.05, beta2=0.9).minimize(linear_loss())}


def case_momentumw_on_some_weights(training):
    loss = linear_loss()
    optimizer = tf.contrib.opt.MomentumWOptimizer(0.1, learning_rate=0.05, momentum=0.9)
    pairs = optimizer.compute_gradients(loss)
    return {"train_op": optimizer.apply_gradients(pairs, decay_var_list=tf.trainable_variables()[:1])}


def case_minimize_decays_all_weights(training):
    loss = linear_loss()
    optimizer = tf.contrib.opt.MomentumWOptimizer(0.1, 0.05, 0.9)
    return {"train_op": optimizer.minimize(loss, decay_var_list=tf.trainable_variables()[:1])}


def case_lars(training):
    return trained(tf.contrib.opt.LARSOptimizer(0.5, weight_decay=0.1, eeta=0.1))


def case_clipping_wrapper(training):
    optimizer = tf.contrib.estimator.clip_gradients_by_norm(tf.train.AdagradOptimizer(0.1), 0.1)
    return trained(optimizer)


def case_optimize_loss(training):
    train_op = tf.contrib.layers.optimize_loss(
        loss_of_both_kinds(), None, 0.1, "Adam", clip_gradients=0.5,
        gradient_multipliers={"table:0": 3.0},
        learning_rate_decay_fn=lambda rate, step: tf.train.exponential_decay(rate, step, 1, 0.5))
    return {"train_op": train_op}


def case_create_train_op_updates_statistics(training):
    x = tf.layers.batch_normalization(tf.constant(X), momentum=0.5, training=training)
    loss = loss_of_both_kinds() + tf.reduce_mean(tf.sin(x))
    return {"train_op": slim.learning.create_train_op(
        loss, tf.train.GradientDescentOptimizer(0.1), clip_gradient_norm=0.1,
        gradient_multipliers={"kernel": 0.01}, summarize_gradients=False)}


class SignMomentum(tf.train.Optimizer):
    def __init__(self, rate):
        super(SignMomentum, self).__init__(False, "Sign")
        self.learning_rate = rate

    def _create_slots(self, var_list):
        self._create_non_slot_variable(1.0, "fade", var_list[0])
        for var in var_list:
            self._zeros_slot(var, "m", self._name)

    def _prepare(self):
        self._rate = self.learning_rate * self._get_non_slot_variable("fade", self._graph)

    def _apply_dense(self, grad, var):
        return training_ops.apply_momentum(
            var, self.get_slot(var, "m"), self._rate, tf.sign(grad), 0.5, use_nesterov=True).op

    def _apply_sparse(self, grad, var):
        return tf.scatter_sub(var, grad.indices, self._rate * tf.square(grad.values))

    def _finish(self, update_ops, name_scope):
        fade = self._get_non_slot_variable("fade", self._graph)
        with tf.control_dependencies(update_ops):
            return tf.group(fade.assign(fade * 0.5), name=name_scope)


def case_own_optimizer_with_slots(training):
    optimizer = SignMomentum(0.1)
    optimizer._graph = getattr(tf.constant(0), "graph")
    return trained(optimizer)


class Lamb(tf.train.Optimizer):
    def __init__(self):
        super(Lamb, self).__init__(False, "Lamb")

    def apply_gradients(self, grads_and_vars, global_step=None, name=None):
        changes = []
        for grad, param in grads_and_vars:
            m = tf.get_variable(param.name[:-2] + "/m", param.shape.as_list(), trainable=False,
                                initializer=tf.zeros_initializer())
            next_m = tf.multiply(0.9, m) + tf.multiply(0.1, grad)
            next_param = param - 0.1 * tf.norm(param) / tf.norm(next_m) * next_m
            with tf.control_dependencies([next_param]):
                changes += [param.assign(next_param), m.assign(next_m)]
        return tf.group(*changes, name=name)


def case_own_apply_gradients(training):
    return trained(Lamb())


def case_losses(training):
    logits = tf.constant(np.stack([X, -X, X * 2]))
    targets, weights = tf.constant([[0, 1, 1, 0]] * 3), tf.constant([[1, 1, 0.5, 0]] * 3)
    seq, legacy = tf.contrib.seq2seq.sequence_loss, tf.contrib.legacy_seq2seq.sequence_loss
    steps = [tf.unstack(each, axis=1) for each in (logits, targets, weights)]
    predictions = tf.constant(X[:2])
    return {
        "mean": seq(logits, targets, weights),
        "by example": seq(logits, targets, weights, average_across_batch=False),
        "by step": seq(logits, targets, weights, False, False, sum_over_batch=True),
        "legacy": legacy(*steps),
        "legacy by example": tf.contrib.legacy_seq2seq.sequence_loss_by_example(*steps),
        "squares": tf.contrib.losses.mean_squared_error(predictions, tf.constant(X[2:]), [2.0, 0.0]),
        "softmax": slim.losses.softmax_cross_entropy(tf.constant(X), tf.eye(4, 2), label_smoothing=0.1),
        "total": slim.losses.get_total_loss(),
    }

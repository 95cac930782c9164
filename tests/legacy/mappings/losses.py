import numpy as np
import tensorflow as tf

LOGITS = np.float32([[0.5, -1.0, 30.0], [1.5, 0.25, -2.0], [-0.75, 2.0, 0.0], [0.1, 0.3, -30.0]])
TARGETS = np.float32([[0, 0, 1], [1, 0, 0], [0, 0, 1], [0, 1, 0]])
CLASSES = np.int32([2, 0, 2, 1])
WEIGHTS = np.float32([2.0, 0.0, 0.5, 1.0])


def case_each_loss(training):
    logits, column, found = tf.constant(LOGITS), WEIGHTS[:, None], {}
    for name, weights in (("plain", 1.0), ("weighted", column)):
        vector = weights if name == "plain" else WEIGHTS
        losses = [
            tf.losses.absolute_difference(TARGETS, logits, weights),
            tf.losses.mean_squared_error(labels=TARGETS.astype(np.int64), predictions=logits, weights=weights),
            tf.losses.huber_loss(TARGETS, logits, weights, 0.5),
            tf.losses.hinge_loss(TARGETS, logits, weights),
            tf.losses.log_loss(TARGETS, tf.clip_by_value(logits, 0.0, 0.9), weights),
            tf.losses.cosine_distance(TARGETS, logits, 1, weights),
            tf.losses.sigmoid_cross_entropy(TARGETS, logits, weights, label_smoothing=0.1),
            tf.losses.softmax_cross_entropy(TARGETS, logits, vector, 0.1),
            tf.losses.sparse_softmax_cross_entropy(CLASSES, logits, vector),
            tf.losses.mean_pairwise_squared_error(TARGETS, logits, weights),
        ]
        found[name] = tf.stack(losses)
        found[name + " gradient"] = tf.gradients(tf.add_n(losses), logits)[0]
    return found


def case_reductions(training):
    kinds = tf.losses.Reduction
    reductions = [kinds.NONE, kinds.SUM, kinds.MEAN, kinds.SUM_OVER_BATCH_SIZE, kinds.SUM_BY_NONZERO_WEIGHTS]
    found = {
        kind: tf.losses.mean_squared_error(TARGETS, LOGITS, WEIGHTS[:, None], reduction=kind)
        for kind in reductions
    }
    found["no weight"] = tf.losses.compute_weighted_loss(LOGITS, 0.0)
    return found


def case_labels_in_a_column(training):
    unknown_rank = tf.reshape(CLASSES, tf.concat([[4], tf.ones([tf.random_uniform([], 1, 2, tf.int32)], tf.int32)], 0))
    return {
        "column": tf.losses.sparse_softmax_cross_entropy(CLASSES[:, None], LOGITS, WEIGHTS[:, None]),
        "unknown": tf.losses.sparse_softmax_cross_entropy(unknown_rank, LOGITS, WEIGHTS),
    }


def case_total_loss(training):
    weight = tf.get_variable("w", [3], regularizer=tf.nn.l2_loss)
    tf.losses.softmax_cross_entropy(TARGETS, LOGITS * weight)
    tf.losses.hinge_loss(TARGETS, LOGITS, loss_collection=None)
    tf.losses.add_loss(tf.reduce_sum(weight))
    total = tf.losses.get_total_loss()
    return {
        "total": total,
        "bare": tf.losses.get_total_loss(add_regularization_losses=False),
        "penalty": tf.losses.get_regularization_loss(),
        "train_op": tf.train.GradientDescentOptimizer(0.01).minimize(total),
    }


def case_metric_learning(training):
    learning = tf.contrib.losses.metric_learning
    rows = tf.get_variable("rows", [6, 3])
    others, labels = tf.sin(rows * 5), tf.constant([0, 1, 0, 2, 1, 0])
    found = [
        learning.triplet_semihard_loss(labels, rows, margin=0.7),
        learning.npairs_loss(labels, rows, others, 0.1),
        learning.contrastive_loss(labels % 2, rows, others, 2.0),
    ]
    return {"found": found, "slopes": [tf.gradients(each, rows)[0] for each in found]}

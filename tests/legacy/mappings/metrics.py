"""Each case counts a batch that grows with the step, so that means of means would show."""
import numpy as np
import tensorflow as tf
from tensorflow.python.ops.metrics_impl import _streaming_confusion_matrix

RANDOM = np.random.RandomState(0)
SCORES = RANDOM.uniform(size=(8, 4)).astype(np.float32)
TRUTH = (RANDOM.uniform(size=(8, 4)) < 0.4).astype(np.float32)
CLASSES = RANDOM.randint(4, size=(8, 2)).astype(np.int64)
WEIGHTS = np.float32([2, 0, 0.5, 1, 1, 3, 1, 0.25])


def batch(*arrays):
    size = 3 + tf.cast(tf.train.get_global_step(), tf.int32)
    return [tf.constant(array)[:size] for array in arrays]


def updated(**metrics):
    found = {name: tf.identity(update) for name, (_, update) in metrics.items()}
    found["train_op"] = tf.assign_add(tf.train.get_global_step(), 1)
    return found


def case_means(training):
    scores, truth, classes, weights = batch(SCORES, TRUTH, CLASSES, WEIGHTS)
    size = tf.shape(scores)[0] - 2
    functions = {"mse": tf.metrics.mean_squared_error}
    return updated(
        mean=tf.metrics.mean(scores[:, :size]),
        weighted=tf.metrics.mean(scores, weights=weights, name="weighted"),
        accuracy=tf.metrics.accuracy(labels=classes[:, :1], predictions=tf.argmax(scores, 1)),
        words=tf.metrics.accuracy(["a", "b"], ["a", "c"], [1, 3]),
        mae=tf.metrics.mean_absolute_error(truth[:, 0], scores[:, 0]),
        mse=functions["mse"](truth, scores, weights=weights),
        rmse=tf.metrics.root_mean_squared_error(truth, scores, 2.0),
        relative=tf.metrics.mean_relative_error(truth, scores, truth),
        cosine=tf.metrics.mean_cosine_distance(truth, scores, 1, weights[:, None]),
        below=tf.metrics.percentage_below(scores, 0.3),
        tensor=tf.metrics.mean_tensor(tf.reduce_sum(scores, 0)),
    )


def case_outcomes(training):
    scores, truth, weights = batch(SCORES, TRUTH, WEIGHTS)
    guesses = tf.nn.relu(scores - 0.4)
    return updated(
        precision=tf.metrics.precision(truth, guesses),
        recall=tf.metrics.recall(truth, guesses, weights),
        tp=tf.metrics.true_positives(truth, guesses),
        fp=tf.metrics.false_positives(truth, guesses),
        tn=tf.metrics.true_negatives(truth, guesses),
        fn=tf.metrics.false_negatives_at_thresholds(truth, scores, [0.2, 0.7]),
        precisions=tf.metrics.precision_at_thresholds(truth, scores, [0.2, 0.7], weights),
        sensitivity=tf.metrics.sensitivity_at_specificity(truth, scores, 0.6),
        specificity=tf.metrics.specificity_at_sensitivity(truth, scores, 0.6),
        f1=tf.contrib.metrics.f1_score(truth, scores),
    )


def case_areas(training):
    scores, truth, weights = batch(SCORES, TRUTH, WEIGHTS)
    return updated(
        roc=tf.metrics.auc(truth, scores, weights),
        no_positives=tf.metrics.auc(truth * 0, scores),
        pr=tf.metrics.auc(truth, scores * 0.02, curve="PR"),
        careful=tf.metrics.auc(truth, scores, curve="PR", summation_method="careful_interpolation"),
        minoring=tf.metrics.auc(truth, scores, None, 5, summation_method="minoring"),
        own=tf.metrics.auc(truth, scores, thresholds=[0.6, 0.3]),
        swapped=tf.contrib.metrics.streaming_auc(scores, truth),
    )


def case_classes(training):
    scores, classes, weights = batch(SCORES, CLASSES, WEIGHTS)
    labels, guesses = classes[:, 0], tf.argmax(scores, 1)
    places = tf.where_v2(classes > 0)
    sparse = tf.SparseTensor(places, tf.gather_nd(classes, places), tf.shape(classes, out_type=tf.int64))
    iou, iou_update = tf.metrics.mean_iou(labels, guesses, 5, weights)
    each, each_update = tf.metrics.mean_per_class_accuracy(labels, guesses, 4)
    found = updated(
        matrix=_streaming_confusion_matrix(labels, guesses, 4, weights),
        precision=tf.metrics.precision_at_k(classes, scores, 2, weights=weights),
        recall=tf.metrics.recall_at_k(classes, scores, 2),
        single=tf.metrics.recall_at_k(labels, scores, k=2),
        one_class=tf.metrics.recall_at_k(sparse, scores, 3, 3),
        top=tf.metrics.precision_at_top_k(sparse, tf.nn.top_k(scores, 2)[1]),
        average=tf.metrics.average_precision_at_k(classes, scores, 3),
        pearson=tf.contrib.metrics.streaming_pearson_correlation(scores[:, 0], scores[:, 1]),
        covariance=tf.contrib.metrics.streaming_covariance(scores[:, 0], scores[:, 1], weights),
    )
    return dict(found, iou_update=tf.identity(iou_update), each_update=tf.identity(each_update))

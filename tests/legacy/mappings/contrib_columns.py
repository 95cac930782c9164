import numpy as np
import tensorflow as tf
from tensorflow.contrib import layers


def features():
    places = [[0, 0], [0, 1], [2, 0], [2, 1], [2, 2]]
    return {
        "tags": tf.SparseTensor(places, ["a", "b", "b", "zz", "c"], [3, 3]),
        "amounts": tf.SparseTensor(places, [1.0, 2.0, 0.5, 3.0, 1.5], [3, 3]),
        "city": tf.constant([["b"], [""], ["north"]]),
        "day": tf.constant([[7], [-1], [2]], tf.int64),
        "age": tf.constant([20, 45, 70]),
        "point": tf.constant([[0.5, -1.0], [2.0, 0.0], [1.0, 1.0]]),
    }


TAGS = layers.sparse_column_with_keys("tags", ["a", "b", "c"], combiner="sqrtn")
CITY = layers.sparse_column_with_hash_bucket("city", 3)
DAY = layers.sparse_column_with_integerized_feature("day", 3)
WEIGHTED = layers.weighted_sparse_column(TAGS, "amounts")
AGE = layers.real_valued_column("age", normalizer=lambda x: tf.cast(x, tf.float32) / 50)
POINT = layers.real_valued_column("point", 2)
BANDS = layers.bucketized_column(POINT, [0, 1, 1])
CROSS = layers.crossed_column([TAGS, CITY, BANDS], 11)


def trained(outputs):
    loss = tf.reduce_mean(tf.square(outputs - np.arange(outputs.shape.as_list()[-1])))
    return {"outputs": outputs, "train_op": tf.train.MomentumOptimizer(0.3, 0.5).minimize(loss)}


def case_rows(training):
    keyed = layers.sparse_column_with_hash_bucket("tags", 4, hash_keys=[[1, 2], [3, 4]])
    columns = [POINT, AGE, layers.one_hot_column(TAGS), layers.one_hot_column(DAY), BANDS]
    columns += [layers.embedding_column(x, 1) for x in (WEIGHTED, CROSS, DAY, CITY, keyed)]
    columns += [layers.embedding_column(TAGS, 2, "sum", max_norm=0.5)]
    columns += layers.shared_embedding_columns([DAY, layers.sparse_column_with_integerized_feature("age", 3)], 2)
    return trained(layers.input_from_feature_columns(features(), columns))


def case_sums(training):
    newer = layers.crossed_column([DAY, CITY], 5, "mean", hash_key=layers.SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY)
    columns = [TAGS, WEIGHTED, AGE, POINT, BANDS, CROSS, newer, layers.crossed_column([CROSS, DAY], 7)]
    sums, weights, bias = layers.weighted_sum_from_feature_columns(features(), columns, 2)
    joint = layers.joint_weighted_sum_from_feature_columns(features(), [CITY, DAY], 2, scope="joint")[0]
    return dict(trained(sums + joint), shapes=[tf.shape(weights[CROSS][0]), tf.shape(bias)])


def case_sequences(training):
    given = dict(features(), steps=tf.constant([[1.0, 2.0, 3.0]] * 3))
    columns = [layers.real_valued_column("steps"), layers.one_hot_column(TAGS), layers.embedding_column(WEIGHTED, 2)]
    return {"steps": layers.sequence_input_from_feature_columns(given, columns)}


def case_in_later_layers(training):
    shared = layers.shared_embedding_columns([CITY, layers.sparse_column_with_hash_bucket("tags", 3)], 1)
    columns = [layers.embedding_column(TAGS, 2), layers.one_hot_column(CITY), POINT] + list(shared)
    rows = tf.feature_column.input_layer(features(), columns)
    return {"rows": rows, "sums": tf.feature_column.linear_model(features(), [TAGS, CROSS, BANDS])}

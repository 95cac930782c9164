# TensorFlow 2.15
import tensorflow as tf

fc = tf.feature_column


def features():
    return {"id": tf.constant([2, 9, -1]), "other": tf.constant([0, 1, 1])}


def case_identity_out_of_range(training):
    column = fc.indicator_column(fc.categorical_column_with_identity("id", 3))
    return {"dense": tf.compat.v1.feature_column.input_layer(features(), [column])}


def case_dense_features(training):
    ids = [fc.categorical_column_with_identity(key, 3, 0) for key in ("id", "other")]
    shared = fc.shared_embeddings([ids[0]], 2, shared_embedding_collection_name="table")
    with tf.compat.v1.variable_scope("deep"):
        first = tf.keras.layers.DenseFeatures([fc.embedding_column(ids[0], 2)] + shared)
        second = tf.compat.v1.keras.layers.DenseFeatures([fc.embedding_column(ids[1], 2)])
        return {"dense": [first(features()), second(features())]}

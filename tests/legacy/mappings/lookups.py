import tensorflow as tf

# The second example has only a negative id, the third none, and one weight is negative.
PLACES = [[0, 0], [0, 1], [0, 2], [1, 0], [3, 0], [3, 1]]
IDS, WEIGHTS = [4, 2, 4, -1, 1, 5], [0.5, 2.0, 1.0, 1.0, -1.0, 3.0]


def bags(values, dtype):
    return tf.SparseTensor(PLACES, tf.constant(values, dtype), [5, 3])


def case_safe_lookups(training):
    table, found = tf.get_variable("table", [6, 2]), {}
    ids, weights = bags(IDS, tf.int64), bags(WEIGHTS, tf.float32)
    for combiner in ("sum", "mean", "sqrtn"):
        found[combiner] = tf.nn.safe_embedding_lookup_sparse(table, ids, combiner=combiner)
        found[combiner + "_weighted"] = tf.nn.safe_embedding_lookup_sparse(
            table, ids, weights, combiner, default_id=3, max_norm=0.4
        )
    steps = tf.SparseTensor([[0, 0, 0], [0, 2, 0], [1, 1, 0]], tf.constant([1, 2, 2], tf.int64), [2, 3, 1])
    found["steps"] = tf.nn.safe_embedding_lookup_sparse(table, steps)
    return found


def case_rows_that_an_optimizer_visits(training):
    """Ftrl resets row 0, which an empty example looks up. The norm counts each id once."""
    table = tf.get_variable("table", [6, 2])
    known = bags([abs(x) for x in IDS], tf.int64)
    loss = tf.reduce_sum(tf.square(tf.nn.safe_embedding_lookup_sparse(table, bags(IDS, tf.int64))))
    loss += tf.reduce_sum(tf.nn.embedding_lookup_sparse(table, known, None, combiner="sqrtn"))
    clipped, norm = tf.clip_by_global_norm(tf.gradients(loss, [table]), 0.5)
    found = {"norm": norm}
    if training:
        found["train_op"] = tf.train.FtrlOptimizer(0.1).apply_gradients([(clipped[0], table)])
    return found

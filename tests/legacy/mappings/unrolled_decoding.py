import numpy as np
import tensorflow as tf

legacy = tf.contrib.legacy_seq2seq
IDS = np.array([[2, 3], [1, 4], [0, 2]], "int32")


def steps(count=2):
    return [tf.constant(row) for row in IDS[:count]]


def vectors():
    return [tf.one_hot(ids, 5)[:, 1:3] + 0.5 for ids in steps()]


def cell():
    return tf.nn.rnn_cell.BasicRNNCell(2)


def case_plain_models(training):
    either = tf.constant(not training)
    projection = tf.get_variable("w", [2, 5]), tf.get_variable("b", [5])
    stack = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.DropoutWrapper(cell()), cell()])
    several = legacy.one2many_rnn_seq2seq(steps(), {"a": steps()}, cell(), {"a": cell()}, 5, {"a": 6}, 2)
    return {
        "basic": legacy.basic_rnn_seq2seq(vectors(), vectors(), stack)[0],
        "tied": legacy.tied_rnn_seq2seq(vectors(), vectors(), cell())[0],
        "ids": legacy.embedding_rnn_seq2seq(steps(), steps(), cell(), 5, 5, 2, projection, either)[0],
        "tied ids": legacy.embedding_tied_rnn_seq2seq(steps(), steps(), cell(), 5, 2, None, None, True)[0],
        "several": several[0]["a"],
    }


def case_buckets_with_attention(training):
    def model(sources, targets):
        return legacy.embedding_attention_seq2seq(
            *(sources, targets, tf.nn.rnn_cell.BasicLSTMCell(1), 5, 5, 2, 2),
            feed_previous=not training,
            initial_state_attention=True,
        )

    weights = [tf.constant([1.0, 0.5])] * 2
    outputs, losses = legacy.model_with_buckets(
        steps(3), steps(), steps()[::-1], weights, [(1, 1), (3, 2)], model
    )
    train_op = tf.train.GradientDescentOptimizer(0.5).minimize(tf.add_n(losses))
    return {"outputs": outputs, "losses": losses, "train_op": train_op}


class Uncopied(tf.nn.rnn_cell.BasicRNNCell):
    """TF1 could not copy a cell that had been called."""

    def __deepcopy__(self, memo):
        return self


def case_one_cell_for_all_buckets(training):
    shared = Uncopied(2)
    outputs, losses = legacy.model_with_buckets(
        *(steps(), steps(), steps(), [tf.ones([2])] * 2, [(1, 1), (2, 2)]),
        lambda x, y: legacy.embedding_rnn_seq2seq(x, y, shared, 5, 5, 2),
        per_example_loss=True,
    )
    return {"outputs": outputs, "losses": losses}

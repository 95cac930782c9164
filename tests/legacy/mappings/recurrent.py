import numpy as np
import tensorflow as tf
from tensorflow.contrib import rnn
from tensorflow.contrib.rnn.python.ops.core_rnn_cell import _linear

LENGTHS = [3, 1, 0]


def data(*shape, **options):
    values = np.random.RandomState(len(shape)).uniform(-1, 1, shape) * options.get("scale", 1)
    return tf.constant(values, options.get("dtype", tf.float32))


def brief(x):
    """A few numbers that depend on every element and on its place."""
    flat = tf.cast(tf.reshape(x, [-1]), tf.float32)
    waves = tf.sin(tf.cast(tf.range(tf.size(flat)), tf.float32))
    return [tf.shape(x), tf.reduce_mean(flat * waves), tf.reduce_mean(tf.abs(flat))]


def summary(found):
    """The results, and their gradients with respect to every weight."""
    flat = tf.nest.flatten(found)
    total = tf.add_n([tf.reduce_sum(tf.sin(x)) for x in flat if x.dtype.is_floating])
    slopes = [tf.convert_to_tensor(x) for x in tf.gradients(total, tf.trainable_variables())]
    return {"found": [brief(x) for x in flat], "slopes": [brief(x)[1:] for x in slopes]}


def case_cells(training):
    cells = [
        tf.nn.rnn_cell.BasicRNNCell(2),
        tf.nn.rnn_cell.GRUCell(2),
        rnn.BasicLSTMCell(2, 0.5, state_is_tuple=False),
        rnn.LSTMCell(2),
        rnn.LSTMCell(2, True, 0.2, num_proj=1, proj_clip=0.05),
        rnn.LSTMBlockCell(1, use_peephole=True),
        rnn.GRUBlockCell(1),
        rnn.LayerNormBasicLSTMCell(3),
        rnn.OutputProjectionWrapper(rnn.InputProjectionWrapper(rnn.BasicRNNCell(1), 1), 2),
    ]
    found = []
    for cell in cells:
        state = cell(data(2, 2), cell.zero_state(2, tf.float32))[1]
        found.append(cell(data(2, 2), state))
    return summary(found)


class Leaky(rnn.RNNCell):
    def __init__(self, size):
        super(Leaky, self).__init__()
        self._size = size

    @property
    def state_size(self):
        return self._size

    @property
    def output_size(self):
        return self._size

    def call(self, inputs, state):
        output = state / 2 + tf.layers.dense(inputs, self._size)
        return output, output


class OldStyle(Leaky):
    def __init__(self, size):
        self._size = size

    def __call__(self, inputs, state, scope=None):
        with tf.variable_scope(scope or "old"):
            output = tf.tanh(_linear([inputs, state], self._size, True))
        return output, output


def case_dynamic(training):
    x, lengths = data(3, 4, 2), tf.constant(LENGTHS)
    stack = rnn.MultiRNNCell(
        [rnn.DropoutWrapper(rnn.LSTMCell(2), 1.0), rnn.ResidualWrapper(Leaky(2)), OldStyle(1)]
    )
    return summary(
        [
            tf.nn.dynamic_rnn(stack, x, lengths, dtype=tf.float32),
            tf.nn.dynamic_rnn(rnn.GRUCell(1), x, None, tf.ones([4, 1]), time_major=True),
            tf.nn.bidirectional_dynamic_rnn(
                rnn.LSTMCell(1), rnn.GRUCell(1), x, lengths, dtype=tf.float32
            ),
            rnn.stack_bidirectional_dynamic_rnn(
                [rnn.BasicRNNCell(1)], [rnn.BasicRNNCell(1)], x, dtype=tf.float32
            ),
        ]
    )


def case_static(training):
    steps, lengths = tf.unstack(data(3, 3, 2), axis=1), tf.constant(LENGTHS)
    stack = rnn.MultiRNNCell([Leaky(2), OldStyle(1)])
    return summary(
        [
            rnn.static_rnn(stack, steps, dtype=tf.float32),
            rnn.static_bidirectional_rnn(
                rnn.GRUCell(1), rnn.GRUCell(1), steps, dtype=tf.float32, sequence_length=lengths
            ),
        ]
    )


def case_fused(training):
    x, lengths = data(4, 3, 2), tf.constant(LENGTHS)
    backward = rnn.TimeReversedFusedRNN(rnn.LSTMBlockFusedCell(2, use_peephole=True))
    return summary(
        [
            rnn.LSTMBlockFusedCell(2)(x, dtype=tf.float32),
            backward(x, dtype=tf.float32, sequence_length=lengths),
            rnn.FusedRNNCellAdaptor(rnn.GRUCell(1))(x, dtype=tf.float32),
        ]
    )


def case_crf(training):
    scores, lengths = tf.layers.dense(data(3, 4, 3), 3), tf.constant([4, 2, 0])
    tags = tf.constant([[0, 2, 1, 1], [2, 0, 0, 0], [1, 0, 0, 0]], tf.int64)
    likelihood, transitions = tf.contrib.crf.crf_log_likelihood(scores, tags, lengths)
    best = tf.contrib.crf.crf_decode(scores * 3, transitions, lengths)
    short = tf.contrib.crf.crf_log_likelihood(scores[:, :1], tags[:, :1], [1, 1, 0], transitions)
    path, score = tf.contrib.crf.viterbi_decode(np.sin(np.arange(8.0)).reshape(4, 2), np.eye(2))
    found = summary([likelihood, best[1], short[0]])
    return dict(found, tags=best[0], path=tf.constant(np.array(path + [score])))


def case_variants(training):
    x, lengths = data(3, 3, 2), tf.constant(LENGTHS)
    cells = [
        rnn.AttentionCellWrapper(rnn.BasicLSTMCell(2), 2, attn_vec_size=3),
        rnn.AttentionCellWrapper(rnn.GRUCell(2), 2, attn_size=1, state_is_tuple=False),
        rnn.HighwayWrapper(rnn.NASCell(3, 2, True)),
        rnn.HighwayWrapper(rnn.NASCell(2), False),
    ]
    return summary(
        [
            tf.nn.dynamic_rnn(cell, x, lengths, dtype=tf.float32, scope="rnn%d" % index)
            for index, cell in enumerate(cells)
        ]
    )

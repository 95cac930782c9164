import collections

import numpy as np
import tensorflow as tf
from tensorflow.contrib import seq2seq
from tensorflow.contrib.seq2seq.python.ops import attention_wrapper
from tensorflow.python.layers.core import Dense

RANDOM = np.random.RandomState(3)
MEMORY = RANDOM.randn(3, 4, 2).astype("float32")
FRAMES = RANDOM.randn(3, 4, 2).astype("float32")
TARGETS = np.array([[2, 3, 1, 0], [4, 1, 0, 0], [3, 3, 2, 0]], "int32")
LENGTHS, MEMORY_LENGTHS = [3, 2, 3], [4, 2, 3]


def open_shape(value):
    """A batch whose size and length are not known before it is run."""
    value = tf.constant(value)
    zero = tf.random_uniform([], 0, 1, tf.int32)
    return value[zero:, zero:] if value.shape.ndims > 1 else value[zero:]


def trained(outputs, loss):
    optimizer = tf.train.MomentumOptimizer(0.3, 0.5)
    return dict(outputs, loss=loss, train_op=optimizer.minimize(loss))


def teach(cell, helper=None, **options):
    table = tf.get_variable("table", [5, 2])
    inputs = tf.nn.embedding_lookup(table, open_shape(TARGETS))
    helper = helper(inputs, table) if helper else seq2seq.TrainingHelper(inputs, LENGTHS)
    start = cell.zero_state(tf.shape(inputs)[0], tf.float32)
    decoder = seq2seq.BasicDecoder(cell, helper, start, Dense(5))
    return seq2seq.dynamic_decode(decoder, **options)


def case_luong_with_history(training):
    mechanism = seq2seq.LuongAttention(2, open_shape(MEMORY), MEMORY_LENGTHS, scale=True)
    first = tf.nn.rnn_cell.LSTMStateTuple(tf.constant(MEMORY[:, 0]), tf.constant(MEMORY[:, 1]))
    cell = seq2seq.AttentionWrapper(
        tf.nn.rnn_cell.LSTMCell(2), mechanism, 3, alignment_history=True, initial_cell_state=first
    )
    outputs, state, lengths = teach(cell, impute_finished=True)
    weights = tf.sequence_mask(LENGTHS, dtype=tf.float32)
    loss = seq2seq.sequence_loss(outputs.rnn_output, tf.constant(TARGETS[:, :3]), weights)
    found = {"ids": outputs.sample_id, "history": state.alignment_history.stack()}
    return trained(dict(found, lengths=lengths, time=state.time, c=state.cell_state.c), loss)


def case_several_mechanisms(training):
    memory = tf.constant(MEMORY)
    mechanisms = [
        seq2seq.BahdanauAttention(3, memory, MEMORY_LENGTHS, normalize=True),
        seq2seq.BahdanauAttention(2, memory, probability_fn=tf.sigmoid),
        seq2seq.BahdanauMonotonicAttention(2, memory, MEMORY_LENGTHS, score_bias_init=-1.0),
        seq2seq.LuongMonotonicAttention(2, memory, scale=True, mode="recursive"),
    ]
    cell = seq2seq.AttentionWrapper(tf.nn.rnn_cell.GRUCell(2), mechanisms, [1, 2, 1, 1], name="a")
    outputs, state, _ = teach(cell, output_time_major=True, maximum_iterations=2, scope="mine")
    found = {"logits": outputs.rnn_output, "alignments": list(state.alignments)}
    found["hard"] = seq2seq.monotonic_attention(seq2seq.hardmax(FRAMES[..., 0]), np.eye(3, 4, dtype="float32"), "hard")
    return trained(found, tf.reduce_mean(tf.square(outputs.rnn_output - 1)))


def case_scheduled_ids(training):
    def helper(inputs, table):
        return seq2seq.ScheduledEmbeddingTrainingHelper(inputs, LENGTHS, table, 0.5, False, 4, 5)

    outputs, _, _ = teach(tf.nn.rnn_cell.BasicRNNCell(2), helper, parallel_iterations=1)
    return {"ids": outputs.sample_id, "gradient": table_gradient(outputs.rnn_output)}


def table_gradient(logits):
    table = tf.trainable_variables("table")
    return tf.convert_to_tensor(tf.gradients(tf.reduce_sum(tf.square(logits)), table)[0])


def case_scheduled_outputs(training):
    found = {}
    for name, function in (("same", None), ("changed", tf.tanh)):
        helper = seq2seq.ScheduledOutputTrainingHelper(
            FRAMES, LENGTHS, 0.6, seed=2, next_inputs_fn=function, auxiliary_inputs=MEMORY
        )
        decoder = seq2seq.BasicDecoder(tf.nn.rnn_cell.BasicRNNCell(2), helper, tf.ones([3, 2]))
        found[name] = list(seq2seq.dynamic_decode(decoder, parallel_iterations=1)[0])
    return found


def case_generating(training):
    table = tf.get_variable("table", [5, 2])
    cell, project = tf.nn.rnn_cell.BasicRNNCell(2), tf.layers.Dense(5, name="project")
    starts = open_shape([0, 2, 4])
    helpers = {
        "greedy": seq2seq.GreedyEmbeddingHelper(table, starts, 1),
        "sampled": seq2seq.SampleEmbeddingHelper(lambda x: tf.gather(table, x), starts, 1, 0.7, 9),
        "inferred": seq2seq.InferenceHelper(
            tf.sigmoid, [5], tf.float32, FRAMES[:, 0], lambda x: x[:, 0] > 0.5, lambda x: x[:, 1:3]
        ),
        "custom": seq2seq.CustomHelper(
            lambda: (tf.constant([False, True, False]), FRAMES[:, 1]),
            lambda time, outputs, state: tf.argmin(outputs, 1, output_type=tf.int32),
            lambda time, outputs, state, sample_ids: (time > sample_ids, outputs[:, :2], state * 2),
        ),
    }
    found = {}
    for name in sorted(helpers):
        decoder = seq2seq.BasicDecoder(cell, helpers[name], tf.constant(MEMORY[:, 0]) * 3, project)
        outputs, state, lengths = seq2seq.dynamic_decode(decoder, maximum_iterations=4, parallel_iterations=1)
        found[name] = [outputs.rnn_output, outputs.sample_id, state, lengths]
    return dict(found, gradient=table_gradient(found["greedy"][0]))


def search(shaped, **penalties):
    memory, lengths = seq2seq.tile_batch((shaped(MEMORY), shaped(MEMORY_LENGTHS)), 3)
    cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.BasicLSTMCell(2)])
    cell = seq2seq.AttentionWrapper(cell, seq2seq.BahdanauAttention(2, memory, lengths), None, True)
    starts = shaped([0, 2, 4])
    start = cell.zero_state(tf.size(starts) * 3, tf.float32)
    start = start.clone(cell_state=(tf.nn.rnn_cell.LSTMStateTuple(memory[:, 0], memory[:, 1]),))
    table = tf.get_variable("table", [5, 2]) * 4
    decoder = seq2seq.BeamSearchDecoder(cell, table, starts, 1, start, 3, Dense(5), **penalties)
    outputs, state, lengths = seq2seq.dynamic_decode(decoder, maximum_iterations=5)
    history = state.cell_state.alignment_history
    return {
        "ids": outputs.predicted_ids,
        "steps": list(outputs.beam_search_decoder_output),
        "state": [state.log_probs, state.finished, state.lengths, lengths],
        "history": history.stack()[0] if isinstance(history, tf.TensorArray) else history,
    }


def case_beams(training):
    return search(tf.constant)


def case_beams_with_penalties(training):
    return search(open_shape, length_penalty_weight=2.5, coverage_penalty_weight=0.2)


def case_tree(training):
    ids, parents = np.random.RandomState(0).randint(0, 3, (2, 5, 4, 3)).astype("int32")
    return {"ids": seq2seq.gather_tree(ids * 2 + parents, parents, [5, 3, 0, 9], 4)}


class Locating(seq2seq.BahdanauAttention):
    def __call__(self, query, state):
        with tf.variable_scope(None, "locating", [query]):
            keys = self.keys + tf.layers.dense(state[:, :, None], self._num_units)
            direction = tf.get_variable("direction", [self._num_units], self.dtype)
            score = attention_wrapper._bahdanau_score(self.query_layer(query), keys, direction)
        alignments = self._probability_fn(score, state)
        return alignments, alignments + state


class Frames(seq2seq.Helper):
    batch_size = property(lambda self: 3)
    sample_ids_shape = property(lambda self: tf.TensorShape([]))
    sample_ids_dtype = property(lambda self: np.int32)

    def initialize(self, name=None):
        return tf.tile([False], [3]), tf.tile([[0.0]], [3, 2])

    def sample(self, time, outputs, state, name=None):
        return tf.tile([0], [3])

    def next_inputs(self, time, outputs, state, sample_ids, name=None):
        return time + 1 >= LENGTHS, tf.constant(FRAMES)[:, time] + outputs[:, :2], state


Spoken = collections.namedtuple("Spoken", "frame stop")


class Speaking(seq2seq.BasicDecoder):
    @property
    def output_size(self):
        return Spoken(self._rnn_output_size(), 1)

    @property
    def output_dtype(self):
        return Spoken(tf.float32, tf.float32)

    def step(self, time, inputs, state, name=None):
        outputs, state, inputs, finished = super(Speaking, self).step(time, inputs, state)
        stop = tf.keras.layers.Dense(1, name="stop")(outputs.rnn_output)
        return Spoken(outputs.rnn_output, stop), state, inputs, finished


def case_subclasses(training):
    mechanism = Locating(3, tf.constant(MEMORY), MEMORY_LENGTHS)
    cell = seq2seq.AttentionWrapper(
        tf.nn.rnn_cell.GRUCell(2),
        mechanism,
        attention_layer=Dense(3, tf.tanh, name="mixing"),
        cell_input_fn=lambda inputs, attention: inputs + attention[:, :2],
    )
    outputs, _, _ = seq2seq.dynamic_decode(Speaking(cell, Frames(), cell.zero_state(3, tf.float32)))
    return trained({"frames": outputs.frame}, tf.reduce_mean(tf.square(outputs.stop - 1)))


def case_raw_loop(training):
    cell = tf.nn.rnn_cell.LSTMCell(2)
    steps = tf.TensorArray(tf.float32, 4).unstack(tf.transpose(open_shape(FRAMES), [1, 0, 2]))

    def loop(time, output, state, total):
        finished = time >= LENGTHS
        inputs = tf.cond(tf.reduce_all(finished), lambda: tf.zeros([3, 2]), lambda: steps.read(time))
        if output is None:
            return finished, inputs, cell.zero_state(3, tf.float32), None, 0.0
        return finished, inputs + output, state, output, total + tf.reduce_sum(output)

    outputs, state, total = tf.nn.raw_rnn(cell, loop)
    return trained({"outputs": outputs.stack(), "state": list(state)}, tf.square(total - 1))

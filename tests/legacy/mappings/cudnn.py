"""The cells run on TF1's own kernels. The layers need a GPU, so `verify`'s equations run their op."""

import numpy as np
import tensorflow as tf
from tensorflow.contrib.cudnn_rnn.python.layers import cudnn_rnn
from tensorflow.contrib.cudnn_rnn.python.ops import cudnn_rnn_ops

STEPS = np.random.RandomState(0).uniform(-1, 1, (4, 3, 2)).astype("float32")
STATE = np.random.RandomState(1).uniform(-1, 1, (4, 3, 2)).astype("float32")
LENGTHS = np.int32([4, 1, 3])


def trained(outputs, state):
    loss = tf.reduce_sum(tf.sin(outputs)) + tf.add_n([tf.reduce_sum(x) for x in tf.nest.flatten(state)])
    train_op = tf.train.MomentumOptimizer(0.02, 0.9).minimize(loss)
    return {"outputs": outputs, "state": tf.nest.flatten(state), "train_op": train_op}


def case_compatible_lstm_cells(training):
    cell = tf.nn.rnn_cell.MultiRNNCell([tf.contrib.cudnn_rnn.CudnnCompatibleLSTMCell(2) for _ in "ab"])
    return trained(*tf.nn.dynamic_rnn(cell, tf.constant(STEPS), LENGTHS, dtype=tf.float32, time_major=True))


def case_compatible_gru_cells(training):
    forward, backward = ([cudnn_rnn_ops.CudnnCompatibleGRUCell(2)] for _ in "ab")
    outputs, *states = tf.contrib.rnn.stack_bidirectional_dynamic_rnn(
        forward, backward, tf.constant(STEPS), dtype=tf.float32
    )
    return trained(outputs, states)


def case_stacked_lstm(training):
    return trained(*tf.contrib.cudnn_rnn.CudnnLSTM(2, 3)(tf.constant(STEPS), training=True))


def case_lstm_both_ways_from_a_state(training):
    with tf.variable_scope("encoder"):
        layer = cudnn_rnn.CudnnLSTM(2, 2, direction=cudnn_rnn_ops.CUDNN_RNN_BIDIRECTION, name="lstm")
        layer.build(tf.TensorShape([None, None, 2]))
    state = tf.constant(STATE), tf.constant(-STATE)
    return trained(*layer(tf.constant(STEPS), initial_state=state, sequence_lengths=tf.constant(LENGTHS)))


def case_gru_both_ways_called_twice(training):
    layer = tf.contrib.cudnn_rnn.CudnnGRU(num_layers=2, num_units=1, direction="bidirectional")
    outputs, state = layer(tf.constant(STEPS))
    return trained(*layer(outputs, state, tf.constant(LENGTHS)))


def case_plain_layers_with_the_batch_first(training):
    steps, state = tf.constant(STEPS), (tf.constant(STATE[:, :1]),)
    outputs, state = tf.contrib.cudnn_rnn.CudnnRNNTanh(1, 2)(steps, state, time_major=False)
    return trained(*tf.contrib.cudnn_rnn.CudnnRNNRelu(1, 2)(outputs, state, time_major=False))


def case_keras_lstm(training):
    outputs, *state = tf.keras.layers.CuDNNLSTM(2, return_sequences=True, return_state=True)(tf.constant(STEPS))
    return trained(outputs, state)


def case_keras_gru_both_ways(training):
    layer = tf.keras.layers.Bidirectional(tf.keras.layers.CuDNNGRU(2, return_sequences=True))
    outputs = layer(tf.constant(STEPS))
    return trained(outputs, tf.keras.layers.CuDNNGRU(3, go_backwards=True)(outputs))


def case_keras_layers_pass_a_mask_on(training):
    layers, words = tf.keras.layers, tf.constant([[0, 0, 1, 2], [2, 1, 0, 0], [1, 0, 2, 1]])
    x = layers.Embedding(3, 2, mask_zero=True)(words)
    x = layers.Bidirectional(layers.SimpleRNN(1, return_sequences=True))(x)
    x = layers.TimeDistributed(layers.Dense(2))(x)
    x = layers.LSTM(2, recurrent_activation="sigmoid", return_sequences=True)(x)
    return {"last": layers.SimpleRNN(2)(x)}

"""Recurrent cells and loops, and conditional random fields."""

from tfmigrate.engine.tables import equivalents, same_names, within

_CONTRIB = "tf.contrib.rnn"
_FILES = ("core_rnn_cell", "rnn_cell", "lstm_ops", "gru_ops", "fused_rnn_cell", "rnn")
_IN_CONTRIB = (_CONTRIB, *(f"{_CONTRIB}.python.ops.{file}" for file in _FILES))
_PRIVATE = ("tf.python.ops.rnn_cell_impl", "tf.python.ops.rnn_cell")

_CORE_CELLS = """
    BasicLSTMCell BasicRNNCell DeviceWrapper DropoutWrapper GRUCell LayerRNNCell LSTMCell
    LSTMStateTuple MultiRNNCell ResidualWrapper RNNCell
"""
_CORE_LOOPS = "bidirectional_dynamic_rnn dynamic_rnn static_bidirectional_rnn static_rnn"
_ONLY_CONTRIB = """
    FusedRNNCellAdaptor GRUBlockCell GRUBlockCellV2 InputProjectionWrapper LayerNormBasicLSTMCell
    LSTMBlockCell LSTMBlockFusedCell OutputProjectionWrapper TimeReversedFusedRNN
    stack_bidirectional_dynamic_rnn stack_bidirectional_rnn AttentionCellWrapper HighwayWrapper
    NASCell
"""
_HELPERS = {
    "_Linear": "v1.rnn.Linear",
    "_linear": "v1.rnn.linear",
    "_concat": "v1.rnn.joined_shape",
    "_like_rnncell": "v1.rnn.is_cell",
    "_zero_state_tensors": "v1.rnn.zero_state",
}
_CRF = """
    crf_binary_score crf_decode crf_log_likelihood crf_log_norm crf_sequence_score crf_unary_score
    viterbi_decode
"""

equivalents(
    {
        **within(("tf.nn.rnn_cell", *_PRIVATE, *_IN_CONTRIB), same_names("v1.rnn", _CORE_CELLS)),
        **within(("tf.nn", "tf.python.ops.rnn", *_IN_CONTRIB), same_names("v1.rnn", _CORE_LOOPS)),
        **within(_IN_CONTRIB, same_names("v1.rnn", _ONLY_CONTRIB)),
        **within((*_PRIVATE, *_IN_CONTRIB), _HELPERS),
        **within(("tf.contrib.crf", "tf.contrib.crf.python.ops.crf"), same_names("v1.crf", _CRF)),
        "tf.python.ops.rnn._transpose_batch_time": "v1.rnn.swap_batch_and_time",
        f"{_CONTRIB}.transpose_batch_time": "v1.rnn.swap_batch_and_time",
    }
)

"""Recurrent cells and loops, and conditional random fields."""

from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule
from tfmigrate.engine.tables import equivalents, same_names, within

_CONTRIB = "tf.contrib.rnn"
_FILES = ("core_rnn_cell", "rnn_cell", "lstm_ops", "gru_ops", "fused_rnn_cell", "rnn")
_IN_CONTRIB = (_CONTRIB, *(f"{_CONTRIB}.python.ops.{file}" for file in _FILES))
_PRIVATE = ("tf.python.ops.rnn_cell_impl", "tf.python.ops.rnn_cell")

_CORE_CELLS = """
    BasicLSTMCell BasicRNNCell DeviceWrapper DropoutWrapper GRUCell LayerRNNCell LSTMCell
    LSTMStateTuple MultiRNNCell ResidualWrapper RNNCell
"""
_CORE_LOOPS = "bidirectional_dynamic_rnn dynamic_rnn raw_rnn static_bidirectional_rnn static_rnn"
_ONLY_CONTRIB = """
    FusedRNNCellAdaptor GRUBlockCell GRUBlockCellV2 InputProjectionWrapper LayerNormBasicLSTMCell
    LSTMBlockCell LSTMBlockFusedCell OutputProjectionWrapper TimeReversedFusedRNN
    stack_bidirectional_dynamic_rnn stack_bidirectional_rnn AttentionCellWrapper HighwayWrapper
    NASCell EmbeddingWrapper Conv2DLSTMCell ConvLSTMCell IndRNNCell SRUCell UGRNNCell
"""
_HELPERS = {
    "_Linear": "v1.rnn.Linear",
    "_linear": "v1.rnn.linear",
    "_concat": "v1.rnn.joined_shape",
    "_like_rnncell": "v1.rnn.is_cell",
    "_zero_state_tensors": "v1.rnn.zero_state",
}
_CUDNN = "tf.contrib.cudnn_rnn"
_CUDNN_LAYERS = _CUDNN, f"{_CUDNN}.python.layers", f"{_CUDNN}.python.layers.cudnn_rnn"
# The classes of the layers' names in here are others, which take their weight as an argument.
_CUDNN_OPS = f"{_CUDNN}.python.ops.cudnn_rnn_ops"
_LAYERS = "CudnnGRU CudnnLSTM CudnnRNNRelu CudnnRNNTanh"
_BESIDE_LAYERS = """
    CUDNN_INPUT_LINEAR_MODE CUDNN_RNN_BIDIRECTION CUDNN_RNN_UNIDIRECTION CudnnCompatibleGRUCell
    CudnnCompatibleLSTMCell
"""
_KERAS_LAYERS = "tf.keras.layers", "keras.layers", "tf.python.keras.layers"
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
        **within(_CUDNN_LAYERS, same_names("v1.rnn", _LAYERS)),
        **within((*_CUDNN_LAYERS, _CUDNN_OPS), same_names("v1.rnn", _BESIDE_LAYERS)),
        **within(_KERAS_LAYERS, same_names("v1.rnn", "CuDNNGRU CuDNNLSTM")),
        "tf.python.ops.rnn._transpose_batch_time": "v1.rnn.swap_batch_and_time",
        f"{_CONTRIB}.transpose_batch_time": "v1.rnn.swap_batch_and_time",
    }
)


_WEIGHT_NAMES = {"_BIAS_VARIABLE_NAME": "bias", "_WEIGHTS_VARIABLE_NAME": "kernel"}


@name_rule(*within((*_PRIVATE, *_IN_CONTRIB), _WEIGHT_NAMES))
def weight_name(site: Site) -> str:
    return site.literal(_WEIGHT_NAMES[site.member])


@calls(*(f"{module}.assert_like_rnncell" for module in _PRIVATE), signature="cell_name, cell")
def check_of_cell(call: Call) -> str:
    """What is no cell fails at its first use."""
    return call.drop()


@calls(f"{_CONTRIB}.CompiledWrapper", signature="cell, compile_stateful")
def compiled_cell(call: Call) -> str:
    """It only asked for XLA."""
    return call.operand("cell")

"""TF1's recurrent cells and loops, with their weights and their names."""

from typing import TYPE_CHECKING

from ..._lazy import lazy_exports

if TYPE_CHECKING:
    from .cells import (
        BasicLSTMCell,
        BasicRNNCell,
        GRUBlockCell,
        GRUBlockCellV2,
        GRUCell,
        LayerNormBasicLSTMCell,
        LayerRNNCell,
        Linear,
        LSTMBlockCell,
        LSTMCell,
        LSTMStateTuple,
        RNNCell,
        is_cell,
        joined_shape,
        linear,
        zero_state,
    )
    from .contrib_cells import AttentionCellWrapper, HighwayWrapper, NASCell
    from .cudnn import (
        CUDNN_INPUT_LINEAR_MODE,
        CUDNN_RNN_BIDIRECTION,
        CUDNN_RNN_UNIDIRECTION,
        CudnnCompatibleGRUCell,
        CudnnCompatibleLSTMCell,
        CudnnGRU,
        CudnnLSTM,
        CudnnRNNRelu,
        CudnnRNNTanh,
    )
    from .embedding_wrapper import EmbeddingWrapper
    from .fused import FusedRNNCellAdaptor, LSTMBlockFusedCell, TimeReversedFusedRNN
    from .keras_cudnn import CuDNNGRU, CuDNNLSTM
    from .loops import (
        bidirectional_dynamic_rnn,
        dynamic_rnn,
        stack_bidirectional_dynamic_rnn,
        stack_bidirectional_rnn,
        static_bidirectional_rnn,
        static_rnn,
        swap_batch_and_time,
    )
    from .raw_loop import raw_rnn
    from .variant_cells import Conv2DLSTMCell, ConvLSTMCell, IndRNNCell, SRUCell, UGRNNCell
    from .wrappers import (
        DeviceWrapper,
        DropoutWrapper,
        InputProjectionWrapper,
        MultiRNNCell,
        OutputProjectionWrapper,
        ResidualWrapper,
    )

__getattr__, __all__ = lazy_exports(__name__)

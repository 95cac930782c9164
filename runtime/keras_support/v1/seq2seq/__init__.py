"""TF1's decoders, attention and beam search, with their weights and their names."""

from typing import TYPE_CHECKING

from ..._lazy import lazy_exports

if TYPE_CHECKING:
    from .attention import (
        AttentionMechanism,
        BahdanauAttention,
        BaseAttention,
        LuongAttention,
        bahdanau_score,
        hardmax,
        luong_score,
        masked_memory,
        masked_score,
    )
    from .attention_wrapper import AttentionWrapper, AttentionWrapperState, compute_attention
    from .beam_search import (
        BeamSearchDecoder,
        BeamSearchDecoderOutput,
        BeamSearchDecoderState,
        FinalBeamSearchDecoderOutput,
        beam_search_step,
    )
    from .beams import gather_tree, gather_tree_from_array, tile_batch
    from .decoders import BasicDecoder, BasicDecoderOutput, Decoder, dynamic_decode
    from .helpers import (
        CustomHelper,
        GreedyEmbeddingHelper,
        Helper,
        InferenceHelper,
        SampleEmbeddingHelper,
        ScheduledEmbeddingTrainingHelper,
        ScheduledOutputTrainingHelper,
        TrainingHelper,
        time_steps,
    )
    from .monotonic import (
        BahdanauMonotonicAttention,
        BaseMonotonicAttention,
        LuongMonotonicAttention,
        monotonic_attention,
        monotonic_probability_fn,
        safe_cumprod,
    )
    from .unrolled import (
        attention_decoder,
        basic_rnn_seq2seq,
        embedding_attention_decoder,
        embedding_attention_seq2seq,
        embedding_rnn_decoder,
        embedding_rnn_seq2seq,
        embedding_tied_rnn_seq2seq,
        feeding_argmax,
        model_with_buckets,
        one2many_rnn_seq2seq,
        tied_rnn_seq2seq,
    )

__getattr__, __all__ = lazy_exports(__name__)

"""Decoders, attention and beam search."""

from tfmigrate.engine.tables import equivalents, same_names, within

_PACKAGE = "tf.contrib.seq2seq"
_LEGACY = "tf.contrib.legacy_seq2seq"
_BY_FILE = {
    "attention_wrapper": """
        AttentionMechanism AttentionWrapper AttentionWrapperState BahdanauAttention
        BahdanauMonotonicAttention LuongAttention LuongMonotonicAttention hardmax
        monotonic_attention safe_cumprod
    """,
    "basic_decoder": "BasicDecoder BasicDecoderOutput",
    "beam_search_decoder": """
        BeamSearchDecoder BeamSearchDecoderOutput BeamSearchDecoderState
        FinalBeamSearchDecoderOutput tile_batch
    """,
    "beam_search_ops": "gather_tree",
    "decoder": "Decoder dynamic_decode",
    "helper": """
        CustomHelper GreedyEmbeddingHelper Helper InferenceHelper SampleEmbeddingHelper
        ScheduledEmbeddingTrainingHelper ScheduledOutputTrainingHelper TrainingHelper
    """,
}
# What programs took from inside those files, for mechanisms and helpers of their own.
_INNER = {
    "attention_wrapper._BaseAttentionMechanism": "seq2seq.BaseAttention",
    "attention_wrapper._BaseMonotonicAttentionMechanism": "seq2seq.BaseMonotonicAttention",
    "attention_wrapper._bahdanau_score": "seq2seq.bahdanau_score",
    "attention_wrapper._compute_attention": "seq2seq.compute_attention",
    "attention_wrapper._luong_score": "seq2seq.luong_score",
    "attention_wrapper._maybe_mask_score": "seq2seq.masked_score",
    "attention_wrapper._monotonic_probability_fn": "seq2seq.monotonic_probability_fn",
    "attention_wrapper._prepare_memory": "seq2seq.masked_memory",
    "attention_wrapper._zero_state_tensors": "rnn.zero_state",
    "beam_search_decoder._beam_search_step": "seq2seq.beam_search_step",
    "beam_search_decoder.gather_tree_from_array": "seq2seq.gather_tree_from_array",
    "decoder._transpose_batch_time": "rnn.swap_batch_and_time",
    "helper._transpose_batch_time": "rnn.swap_batch_and_time",
    "helper._unstack_ta": "seq2seq.time_steps",
    "loss.sequence_loss": "sequence_loss",
}
_UNROLLED = """
    attention_decoder basic_rnn_seq2seq embedding_attention_decoder embedding_attention_seq2seq
    embedding_rnn_decoder embedding_rnn_seq2seq embedding_tied_rnn_seq2seq model_with_buckets
    one2many_rnn_seq2seq tied_rnn_seq2seq
"""
_BESIDE_UNROLLED = {
    "Linear": "v1.rnn.Linear",
    "_extract_argmax_and_embed": "v1.seq2seq.feeding_argmax",
    "rnn_decoder": "v1.rnn_decoder",
    "sequence_loss": "v1.stepwise_loss",
    "sequence_loss_by_example": "v1.stepwise_loss_by_example",
}

for _file, _names in _BY_FILE.items():
    _modules = _PACKAGE, f"{_PACKAGE}.python.ops.{_file}"
    equivalents(within(_modules, same_names("v1.seq2seq", _names)))
equivalents(
    {
        **{f"{_PACKAGE}.python.ops.{name}": f"v1.{target}" for name, target in _INNER.items()},
        **within((_LEGACY, f"{_LEGACY}.python.ops.seq2seq"), same_names("v1.seq2seq", _UNROLLED)),
        **within((f"{_LEGACY}.python.ops.seq2seq",), _BESIDE_UNROLLED),
    }
)

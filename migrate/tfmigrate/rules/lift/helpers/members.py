"""The names that Keras and the support package use on layers and models."""

LAYER_MEMBERS = frozenset(
    """
    activity_regularizer add_loss add_metric add_variable add_weight autocast build
    build_from_config built call call_signature_parameters compute_dtype compute_mask
    compute_output_shape compute_output_spec count_params default_name dtype dtype_policy
    from_config get_build_config get_config get_weights input input_dtype input_spec
    load_own_variables losses metrics metrics_variables name names_its_weights
    non_trainable_variables non_trainable_weights output path quantization_config
    quantization_mode quantize quantized_build quantized_call rematerialized_call
    shares_by_name
    save_own_variables set_weights stateless_call supports_jit supports_masking symbolic_call
    trainable trainable_variables trainable_weights variable_dtype variables weights
    _arguments _called _defaults _dtype_policy _held _input_spec _layers _lock _losses
    _metrics _path _receiver _reuse _scope _shapes _sharing _sizes _trainable _tracker
    """.split()
)
MODEL_MEMBERS = LAYER_MEMBERS | frozenset(
    """
    attach attached batch_sizes checkpoint compile compiled compute_loss compute_metrics evaluate
    export find fit function global_step history initialize inputs layers loss make_optimizer
    minimize observe optimizer options outputs owned owner params parts predict replica_math
    run_eagerly save scope step_counter stepping store strategy summary tables trace tracing
    training
    """.split()
)

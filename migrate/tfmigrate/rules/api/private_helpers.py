"""Helpers from contrib and from inside TensorFlow that keras_support has under their names."""

from tfmigrate.engine.tables import Rewrite, equivalents, rewrites, same_names, within
from tfmigrate.rules.api.models.contrib_paths import layers_module

_STRUCTURES = """
    assert_shallow_structure flatten_dict_items flatten_up_to flatten_with_joined_string_paths
    flatten_with_tuple_paths map_structure_up_to map_structure_with_paths
    map_structure_with_tuple_paths yield_flat_paths
"""
_OPTIONS = "convert_data_format normalize_data_format normalize_padding normalize_tuple"
_UTILS, _GRAPHS, _CHECKPOINTS = "v1.layer_utils", "v1.graph_tools", "v1.checkpoint_tools"
_SUMMARIES = "v1.tensor_summaries"
_ESTIMATOR = "tf.python.estimator.estimator", "tensorflow_estimator.python.estimator.estimator"
_KERAS_UTILS = "tf.python.keras.utils"

HELPERS = {
    **within(
        ("tf.python.util.nest", "tf.contrib.framework.nest"),
        same_names("v1.structures", _STRUCTURES),
    ),
    **within(
        ("tf.python.layers.utils",),
        same_names(_UTILS, f"{_OPTIONS} constant_value deconv_output_length"),
    ),
    # Keras's own `normalize_padding` and `normalize_data_format` took more values.
    **within(
        (f"{_KERAS_UTILS}.conv_utils",), same_names(_UTILS, "convert_data_format normalize_tuple")
    ),
    f"{_KERAS_UTILS}.tf_utils.constant_value": f"{_UTILS}.constant_value",
    f"{_KERAS_UTILS}.tf_utils.smart_cond": "v1.ops.smart_cond",
    **within(
        layers_module("utils"),
        same_names(_UTILS, "constant_value n_positive_integers two_element_tuple"),
    ),
    **within(
        ("tf.python.framework.smart_cond", "tf.contrib.framework"),
        {"smart_constant_value": f"{_UTILS}.constant_value"},
    ),
    **within(
        ("tf.python.framework.ops", "tf.contrib.framework"),
        {"get_name_scope": f"{_UTILS}.current_name_scope"},
    ),
    "tf.python.ops.nn_ops._get_noise_shape": f"{_UTILS}.noise_shape_of",
    **within(
        layers_module("summaries"),
        same_names(_SUMMARIES, "summarize_activation summarize_tensor summarize_tensors"),
    ),
    **within(
        ("tf.contrib.training", "tf.contrib.slim.learning"),
        same_names(_SUMMARIES, "add_gradients_summaries"),
    ),
    **within(("tf.graph_util",), same_names(_GRAPHS, "extract_sub_graph remove_training_nodes")),
    "tf.python.tools.optimize_for_inference_lib.optimize_for_inference": f"{_GRAPHS}."
    "optimize_for_inference",
    "tf.python.tools.inspect_checkpoint.print_tensors_in_checkpoint_file": f"{_CHECKPOINTS}."
    "print_checkpoint",
    **within(_ESTIMATOR, {"_load_global_step_from_checkpoint_dir": f"{_CHECKPOINTS}.stored_step"}),
    "tf.contrib.layers.embedding_lookup_unique": "v1.contrib_ops.embedding_lookup_unique",
}
equivalents(HELPERS, any_version=True)

rewrites(
    [f"{module}.smart_cond" for module in layers_module("utils")],
    Rewrite("v1.ops.smart_cond", "pred fn1>true_fn fn2>false_fn name", 3),
)
rewrites(
    "tf.train.warm_start",
    Rewrite(
        f"{_CHECKPOINTS}.warm_start",
        "ckpt_to_initialize_from>path vars_to_warm_start>variables !var_name_to_vocab_info "
        "var_name_to_prev_var_name>old_names",
        1,
    ),
)

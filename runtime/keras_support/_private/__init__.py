"""Every use of a private name of Keras or TensorFlow. Importing this checks that they are there.

Setting an attribute that a library no longer reads raises nothing, and would give wrong numbers.
Most are attributes of objects that may not be made before the strategy, so the sources are read.
"""

import re
from importlib.util import find_spec
from pathlib import Path

_KERAS = {
    "backend/common/global_state": "get_global_attribute set_global_attribute",
    "backend/common/name_scope": "name_scope_stack",
    "backend/tensorflow/optimizer": "_all_reduce_sum_gradients _backend_update_step",
    "backend/tensorflow/rnn": "cudnn_ok",
    "callbacks/backup_and_restore": "_initial_epoch",
    "callbacks/tensorboard": "_should_trace",
    "dtype_policies/dtype_policy": "dtype_policy",
    "layers/layer": """_allow_non_tensor_positional_args _called _convert_input_args _flatten_layers
        _layers _lock_state _maybe_build _non_trainable_variables _trainable_variables""",
    "layers/rnn/gru": "inner_loop",
    "layers/rnn/lstm": "inner_loop",
    "ops/function": "_inputs_struct",
    "optimizers/base_optimizer": """_backend_update_step _iterations _learning_rate
        _trainable_variables""",
    "random/seed_generator": "python_random",
    "saving/saving_lib": "_obj_type saving_attr_skiplist_",
    "saving/serialization_lib": "safe_mode_saving serialization_deferred_build_state",
    "trainers/data_adapters/__init__": "get_data_adapter",
    "trainers/trainer": "_compile_config _compile_loss _compile_metrics",
    "utils/naming": "object_name_uids",
}
_TENSORFLOW = {
    "data/experimental/ops/batching": """_MapAndBatchDataset _batch_size_t _drop_remainder_t
        _num_parallel_calls_t""",
    "data/ops/batch_op": "_BatchDataset _ParallelBatchDataset _batch_size _drop_remainder",
    "data/ops/cache_op": "CacheDataset",
    "data/ops/concatenate_op": "_ConcatenateDataset",
    "data/ops/dataset_ops": """_OptionsDataset _flat_structure _functions _input_dataset _inputs
        _variant_tensor _VariantDataset""",
    "data/ops/filter_op": "_FilterDataset _predicate",
    "data/ops/flat_map_op": "_FlatMapDataset",
    "data/ops/from_tensor_slices_op": "_TensorSliceDataset _tensors",
    "data/ops/ignore_errors_op": "_IgnoreErrorsDataset",
    "data/ops/interleave_op": """_InterleaveDataset _ParallelInterleaveDataset _block_length
        _cycle_length""",
    "data/ops/iterator_ops": "_iterator_resource",
    "data/ops/map_op": "_MapDataset _ParallelMapDataset _map_func _num_parallel_calls",
    "data/ops/multi_device_iterator_ops": "_PerDeviceGenerator",
    "data/ops/padded_batch_op": "_PaddedBatchDataset _padded_shapes _padding_values",
    "data/ops/prefetch_op": "_PrefetchDataset _buffer_size",
    "data/ops/readers": "_impl",
    "data/ops/repeat_op": "_RepeatDataset _count",
    "data/experimental/ops/shuffle_ops": "_ShuffleAndRepeatDataset",
    "data/ops/shard_op": "_ShardDataset _index _num_shards",
    "data/ops/shuffle_op": "_ShuffleDataset _reshuffle_each_iteration _seed _seed2",
    "data/ops/skip_op": "_SkipDataset",
    "data/ops/structured_function": "_func",
    "data/ops/take_op": "_TakeDataset",
    "data/ops/take_while_op": "_TakeWhileDataset _predicate",
    "data/ops/zip_op": "_ZipDataset _datasets",
    "data/util/random_seed": "get_seed",
    "distribute/collective_all_reduce_strategy": """_communication_options _cross_device_ops
        _replica_ctx_all_reduce""",
    "distribute/cross_device_ops": "_launchers",
    "distribute/cross_device_utils": """_all_gather _device _get_ordering_token _group_key
        _group_size _options""",
    "distribute/distribute_lib": "_DefaultDistributionExtended _replica_id",
    "distribute/input_lib": "multi_device_iterator_ops",
    "distribute/mirrored_strategy": "_devices colocate_with input_lib",
    "distribute/values": "_common_name",
    "eager/backprop": "pywrap_tfe",
    "eager/context": "abort_collective_ops device_name cd2c89b7-88b7-44c8-ad83-06c2a9158347",
    "eager/polymorphic_function/atomic_function": "call_flat",
    "eager/polymorphic_function/concrete_function": """_call_flat _captured_inputs
        _inference_function""",
    "framework/auto_control_deps": "_add_control_input _add_control_inputs",
    "framework/func_graph": "_building_function _create_op_internal _watched_variables",
    "framework/ops": """_add_control_dependencies _add_function_recursive
        _control_dependencies_stack _get_function _gradient_op_type _gradient_registry _id
        _clear_attr _set_device _update_input get_gradient_function""",
    "framework/random_seed": "get_seed",
    "lib/io/file_io": "get_matching_files_v2 list_directory_v2",
    "ops/cond_v2": "_forward_graph get_func_graphs handle_data_util util",
    "ops/control_flow_util_v2": "get_func_graph",
    "ops/handle_data_util": "get_resource_handle_data",
    "ops/nn_impl": "_compute_sampled_logits",
    "ops/resource_variable_ops": """_constraint _dense_var_to_tensor _handle_name _parent_op
        _trainable""",
    "ops/while_v2": """_body_graph _capture_helper _cond_graph _forward_graph _get_graph
        _is_loop_invariant _WhileBodyGradFuncGraph""",
    "training/checkpoint_utils": "py_checkpoint_reader",
}
# By library and folder: for each of its modules, the names that are used.
USED = {("keras", "src"): _KERAS, ("tensorflow", "python"): _TENSORFLOW}


def _source(path: Path) -> str:
    return path.read_text("utf-8") if path.is_file() else ""


def _check() -> None:
    for (library, folder), modules in USED.items():
        origin = Path(getattr(find_spec(library), "origin", None) or "")
        if not _source(origin):
            continue  # It is missing, which its import will say, or is frozen without sources.
        for module, names in modules.items():
            source = _source(origin.parent / folder / f"{module}.py")
            for name in names.split():
                if not re.search(rf"{name}\b(?<!\w{name})", source):
                    raise ImportError(
                        f"keras_support needs `{name}` in {library}/{folder}/{module}.py, which "
                        f"the installed {library} lacks. Install TensorFlow 2.22 with Keras 3.16, "
                        "or get a newer keras_support with a newer tfmigrate."
                    )


_check()

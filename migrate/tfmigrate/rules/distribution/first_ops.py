"""Which calls may start TensorFlow's runtime, and so must follow the strategy."""

NAMES_CLUSTER = "keras_support.distribute.ClusterMember"
_SUPPORT_WITHOUT_OPS = """
    Mode add_callbacks apply_to collection distribute.grow_gpu_memory distribute.list_local_devices
    distribute.fresh_seed distribute.in_fixed_order distribute.set_communication
    distribute.alone distribute.from_chief distribute.on_chief distribute.wait_for_workers
    get_global_step parse_known_flags record summarize v1.HParams v1.RunSettings v1.columns.
    v1.Coordinator
    v1.log_every_n v1.log_first_n v1.log_if v1.parsed_on_first_read v1.settings_of
    """.split()
# What is known to run no op, as the start of a name. A test calls a sample of each.
_NO_OP = (
    *("tf.get_logger", "tf.io.gfile.", "tf.io.TFRecord", "tf.config.", "tf.TensorS"),
    *("tf.compat.as_", "tf.io.FixedLen", "tf.io.VarLen", "tf.random.set_seed", "tf.as_dtype"),
    *(f"tf.train.{x}" for x in ("Example", "SequenceExample", "Feature", "ClusterSpec")),
    *("tf.train.Coordinator", "tf.train.checkpoints_iterator"),
    *(f"tf.train.{x}List" for x in ("Bytes", "Float", "Int64")),
    *(f"tf.train.{x}" for x in ("latest_checkpoint", "get_checkpoint_state", "list_var", "load_")),
    *(f"keras.utils.{x}" for x in ("get_file", "to_categorical", "pad_seq", "set_random_seed")),
    *(f"tf.distribute.{x}" for x in ("experimental.Comm", "Hierarchical", "Nccl", "ReductionTo")),
    *("keras.datasets.", "keras.initializers.", "keras.regularizers.L2"),
    *(f"keras_support.{x}" for x in _SUPPORT_WITHOUT_OPS),
    *(f"keras_support.export.{x}_serving_input" for x in ("parsing", "raw")),
    *("keras_support.distribute.current_task", "keras_support.distribute.refuse_tpu"),
    *("keras_support.regularizers.l", NAMES_CLUSTER),
    *(f"keras_support.v1.{x}" for x in ("as_texts", "by_position", "in_nanoseconds", "widened")),
    *(f"keras_support.{x}" for x in ("v1.appended", "v1.without_profiler", "data.download_once")),
    *(f"keras_support.{x}" for x in ("v1.ragged_array", "v1.scalar", "python2.")),
    "keras_support.regularizers.sum_",
)
_STARTS_DEVICES = ("list_logical_devices", "get_memory_info", "get_memory_usage")
_NEEDING = ("tf.", "keras.", "keras_support.")


def may_run_an_op(name: str) -> bool:
    harmless = name.startswith(_NO_OP) and not name.endswith(_STARTS_DEVICES)
    return name.startswith(_NEEDING) and not harmless

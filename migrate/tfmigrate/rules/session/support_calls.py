"""Queues, hooks and exports of Session programs: calls that keep most arguments."""

import ast

from tfmigrate.engine.context import Call, Site, Unsupported
from tfmigrate.engine.registry import calls, name_rule, node_rule
from tfmigrate.engine.tables import Rewrite, rewrites, within
from tfmigrate.rules.session.codes import QUEUES, QUEUES_REPLACED
from tfmigrate.rules.session.edits import drop_call

_PRODUCER = "num_epochs shuffle seed -capacity -shared_name -name"
_BATCH_END = "allow_smaller_final_batch -shared_name -name"

_REPLACED = QUEUES_REPLACED, "these batches now come from a dataset, in a fixed order"
_QUEUES = {
    "tf.train.slice_input_producer": Rewrite("v1.produce_slices", f"tensor_list {_PRODUCER}"),
    "tf.train.string_input_producer": Rewrite("v1.produce_files", f"string_tensor {_PRODUCER}"),
    "tf.train.range_input_producer": Rewrite("v1.produce_range", f"limit {_PRODUCER}"),
    "tf.train.input_producer": Rewrite(
        "v1.produce_files",
        "input_tensor>string_tensor !element_shape num_epochs shuffle seed -capacity",
        1,
    ),
    "tf.TextLineReader": Rewrite("v1.line_reader", "skip_header_lines -name"),
    "tf.TFRecordReader": Rewrite("v1.example_reader", "-name !options"),
    "tf.WholeFileReader": Rewrite("v1.file_reader", "-name"),
    "tf.FixedLengthRecordReader": Rewrite(
        "v1.fixed_length_reader",
        "record_bytes header_bytes footer_bytes !hop_bytes -name !encoding",
    ),
    "tf.train.batch": Rewrite(
        "v1.batched",
        f"tensors batch_size -num_threads -capacity enqueue_many shapes dynamic_pad {_BATCH_END}",
        2,
        report=_REPLACED,
    ),
    "tf.train.shuffle_batch": Rewrite(
        "v1.batched",
        "tensors batch_size -capacity min_after_dequeue>shuffle_buffer -num_threads seed "
        f"enqueue_many shapes {_BATCH_END}",
        2,
        report=_REPLACED,
    ),
}
_HOOKS = {
    "CheckpointSaverHook": Rewrite(
        "v1.SaveWeights",
        "checkpoint_dir save_secs save_steps saver checkpoint_basename scaffold listeners",
    ),
    "SummarySaverHook": Rewrite(
        "v1.WriteSummaries",
        "save_steps -save_secs output_dir summary_writer -scaffold summary_op",
    ),
    "StepCounterHook": Rewrite(
        "v1.LogSpeed", "every_n_steps every_n_secs -output_dir -summary_writer"
    ),
    "FeedFnHook": Rewrite("v1.FeedFrom", "feed_fn"),
    "FinalOpsHook": Rewrite("v1.FinalValues", "final_ops final_ops_feed_dict"),
    "NanTensorHook": Rewrite("v1.StopOnNaN", "loss_tensor fail_on_nan_loss"),
}
_SIGNATURE_DEFS = {
    "predict_signature_def": Rewrite("v1.Endpoint", "inputs outputs"),
    "build_signature_def": Rewrite("v1.Endpoint", "inputs outputs method_name"),
}
_BUILDERS = ("tf.saved_model.builder.SavedModelBuilder", "tf.saved_model.Builder")
_EQUIVALENTS = {
    **_QUEUES,
    **within(("tf.train", "tf.estimator"), _HOOKS),
    **within(("tf.saved_model", "tf.saved_model.signature_def_utils"), _SIGNATURE_DEFS),
    **dict.fromkeys(_BUILDERS, Rewrite("v1.ModelExport", "export_dir")),
    "tf.train.Scaffold": Rewrite(
        "v1.Setup",
        "init_op init_feed_dict init_fn -ready_op -ready_for_local_init_op local_init_op "
        "-summary_op saver !copy_from_scaffold",
        0,
    ),
    **{
        f"tf.contrib.{module}.assign_from_checkpoint_fn": Rewrite(
            "v1.weights_loader", "model_path var_list ignore_missing_vars !reshape_variables"
        )
        for module in ("slim", "framework")
    },
    "tf.train.ChiefSessionCreator": Rewrite(
        "v1.Origin",
        "scaffold -master -config checkpoint_dir checkpoint_filename_with_path>checkpoint_path",
    ),
    "tf.saved_model.simple_save": Rewrite(
        "v1.save_model", "session>model export_dir inputs outputs -legacy_init_op", 4
    ),
}
_ADD = Rewrite(
    "",
    "sess>model tags signature_def_map -assets_collection -legacy_init_op -clear_devices -main_op "
    "-strip_default_attrs !saver",
    by_position=3,
)
_OTHER_QUEUES = [
    *(f"tf.{kind}Queue" for kind in ("FIFO", "RandomShuffle", "PaddingFIFO")),
    *(f"tf.train.{name}" for name in ("QueueRunner", "batch_join", "shuffle_batch_join")),
]


for _name, _row in _EQUIVALENTS.items():
    rewrites(_name, _row)


@calls(
    "tf.saved_model.utils.build_tensor_info", "tf.saved_model.build_tensor_info", signature="tensor"
)
def tensor_info(call: Call) -> str:
    return call.operand("tensor")


@calls(
    "tf.train.start_queue_runners",
    "tf.train.queue_runner.start_queue_runners",
    signature="sess, coord, daemon, start, collection",
)
def start_threads(call: Call) -> str:
    return drop_call(call) if isinstance(call.statement, ast.Expr) else "[]"


@name_rule(*_OTHER_QUEUES)
def other_queue(site: Site) -> None:
    raise Unsupported(f"{site.name} needs threads that run a session", code=QUEUES)


@node_rule(ast.Call, members=["add_meta_graph_and_variables"])
def add_to_export(site: Site) -> str | None:
    failure = "this export was not converted:"
    call = site.context.call(site.node, _ADD.signature, "the builder", failure)
    if not call.given("signature_def_map"):
        remedy = "Give it a `signature_def_map` that names the inputs and outputs."
        raise Unsupported("an export now holds only what its signatures compute", remedy)
    return _ADD(call, f"{site.text(site.node.func.value)}.add")

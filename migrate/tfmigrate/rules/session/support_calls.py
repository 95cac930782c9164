"""Queues, hooks, exports and folders of Session programs: calls that keep most arguments."""

import ast
from typing import Any, NamedTuple

from tfmigrate.analysis.signatures import Unbindable, bind
from tfmigrate.engine.context import Call, Site, Unsupported
from tfmigrate.engine.registry import calls, name_rule, node_rule
from tfmigrate.rules.session.codes import QUEUES, QUEUES_REPLACED
from tfmigrate.rules.session.edits import drop_call, owned


class Equivalent(NamedTuple):
    """In `signature`, "-" marks a parameter that is dropped, and "!" one that is refused."""

    function: str
    signature: str
    by_position: int | None = None

    def marked(self, sign: str) -> list[str]:
        return [each[1:] for each in self.signature.split() if each[0] == sign]

    @property
    def parameters(self) -> str:
        return ", ".join(each.lstrip("-!") for each in self.signature.split())


_PRODUCER = "num_epochs shuffle seed -capacity -shared_name -name"
_BATCH_END = "allow_smaller_final_batch -shared_name -name"
_QUEUES = {
    "tf.train.slice_input_producer": Equivalent("v1.produce_slices", f"tensor_list {_PRODUCER}"),
    "tf.train.string_input_producer": Equivalent("v1.produce_files", f"string_tensor {_PRODUCER}"),
    "tf.train.range_input_producer": Equivalent("v1.produce_range", f"limit {_PRODUCER}"),
    "tf.train.input_producer": Equivalent(
        "v1.produce_files", "input_tensor !element_shape num_epochs shuffle seed -capacity"
    ),
    "tf.TextLineReader": Equivalent("v1.line_reader", "skip_header_lines -name"),
    "tf.TFRecordReader": Equivalent("v1.example_reader", "-name !options"),
    "tf.WholeFileReader": Equivalent("v1.file_reader", "-name"),
    "tf.FixedLengthRecordReader": Equivalent(
        "v1.fixed_length_reader",
        "record_bytes header_bytes footer_bytes !hop_bytes -name !encoding",
    ),
    "tf.train.batch": Equivalent(
        "v1.batched",
        f"tensors batch_size -num_threads -capacity enqueue_many shapes dynamic_pad {_BATCH_END}",
        2,
    ),
    "tf.train.shuffle_batch": Equivalent(
        "v1.batched",
        "tensors batch_size -capacity min_after_dequeue -num_threads seed enqueue_many shapes "
        + _BATCH_END,
        2,
    ),
}
_HOOKS = {
    "CheckpointSaverHook": Equivalent(
        "v1.SaveWeights",
        "checkpoint_dir save_secs save_steps saver checkpoint_basename scaffold listeners",
    ),
    "SummarySaverHook": Equivalent(
        "v1.WriteSummaries",
        "save_steps -save_secs output_dir summary_writer -scaffold summary_op",
    ),
    "StepCounterHook": Equivalent(
        "v1.LogSpeed", "every_n_steps every_n_secs -output_dir -summary_writer"
    ),
    "FeedFnHook": Equivalent("v1.FeedFrom", "feed_fn"),
    "FinalOpsHook": Equivalent("v1.FinalValues", "final_ops final_ops_feed_dict"),
    "NanTensorHook": Equivalent("v1.StopOnNaN", "loss_tensor fail_on_nan_loss"),
}
_SIGNATURE_DEFS = {
    "predict_signature_def": Equivalent("v1.Endpoint", "inputs outputs"),
    "build_signature_def": Equivalent("v1.Endpoint", "inputs outputs method_name"),
}
_BUILDERS = ("tf.saved_model.builder.SavedModelBuilder", "tf.saved_model.Builder")
_EQUIVALENTS = {
    **_QUEUES,
    **{
        f"tf.{x}.{name}": equivalent
        for name, equivalent in _HOOKS.items()
        for x in ("train", "estimator")
    },
    **{
        f"tf.saved_model.{module}{name}": equivalent
        for name, equivalent in _SIGNATURE_DEFS.items()
        for module in ("", "signature_def_utils.")
    },
    **dict.fromkeys(_BUILDERS, Equivalent("v1.ModelExport", "export_dir")),
    "tf.train.Scaffold": Equivalent(
        "v1.Setup",
        "init_op init_feed_dict init_fn -ready_op -ready_for_local_init_op local_init_op "
        "-summary_op saver !copy_from_scaffold",
        0,
    ),
    **{
        f"tf.contrib.{module}.assign_from_checkpoint_fn": Equivalent(
            "v1.weights_loader", "model_path var_list ignore_missing_vars !reshape_variables"
        )
        for module in ("slim", "framework")
    },
    "tf.train.ChiefSessionCreator": Equivalent(
        "v1.Origin", "scaffold -master -config checkpoint_dir checkpoint_filename_with_path"
    ),
    "tf.saved_model.simple_save": Equivalent(
        "v1.save_model", "session export_dir inputs outputs -legacy_init_op"
    ),
}
_RENAMED = {
    "min_after_dequeue": "shuffle_buffer",
    "checkpoint_filename_with_path": "checkpoint_path",
    "input_tensor": "string_tensor",
    **dict.fromkeys(("session", "sess"), "model"),
}
_OFTEN_BY_POSITION = ("session", "sess", "input_tensor")
_ADD = Equivalent(
    "add",
    "sess tags signature_def_map -assets_collection -legacy_init_op -clear_devices -main_op "
    "-strip_default_attrs !saver",
)
_FOLDER_TESTS = ("os.path.exists", "os.path.isdir")
_OTHER_QUEUES = [
    *(f"tf.{kind}Queue" for kind in ("FIFO", "RandomShuffle", "PaddingFIFO")),
    *(f"tf.train.{name}" for name in ("QueueRunner", "batch_join", "shuffle_batch_join")),
]


def _rewrite(call: Call, equivalent: Equivalent, function: str) -> str:
    call.refuse(*equivalent.marked("!"))
    by_keyword = {keyword.arg for keyword in call.node.keywords}
    rename = {
        old: new
        for old, new in _RENAMED.items()
        if old not in _OFTEN_BY_POSITION or old in by_keyword
    }
    dropped = [*equivalent.marked("-"), *equivalent.marked("!")]
    return call.rewrite(function, drop=dropped, rename=rename, by_position=equivalent.by_position)


@owned
def equivalent_call(call: Call) -> str:
    equivalent = _EQUIVALENTS[call.name]
    text = _rewrite(call, equivalent, call.support(equivalent.function))
    if equivalent.function == "v1.batched":
        call.report(QUEUES_REPLACED, "these batches now come from a dataset, in a fixed order")
    return text


for _name, _equivalent in _EQUIVALENTS.items():
    calls(_name, signature=_equivalent.parameters)(equivalent_call)


@calls(
    "tf.saved_model.utils.build_tensor_info", "tf.saved_model.build_tensor_info", signature="tensor"
)
@owned
def tensor_info(call: Call) -> str:
    return call.operand("tensor")


@calls(
    "tf.train.start_queue_runners",
    "tf.train.queue_runner.start_queue_runners",
    signature="sess, coord, daemon, start, collection",
)
@owned
def start_threads(call: Call) -> str:
    return drop_call(call) if isinstance(call.statement, ast.Expr) else "[]"


@name_rule(*_OTHER_QUEUES)
@owned
def other_queue(site: Site) -> None:
    raise Unsupported(f"{site.name} needs threads that run a session", code=QUEUES)


@node_rule(ast.Call, members=["add_meta_graph_and_variables"])
@owned
def add_to_export(site: Site) -> str | None:
    try:
        call = Call(site.context, site.node, "the builder", bind(site.node, _ADD.parameters))
    except Unbindable as error:
        raise Unsupported(f"this export was not converted: {error}") from None
    if not call.given("signature_def_map"):
        remedy = "Give it a `signature_def_map` that names the inputs and outputs."
        raise Unsupported("an export now holds only what its signatures compute", remedy)
    return _rewrite(call, _ADD, f"{site.text(site.node.func.value)}.add")


@node_rule(ast.If)
@owned
def new_folder(site: Site) -> None:
    """Another worker may make the folder between the test for it and the call."""
    test = site.node.test
    asks = isinstance(test, ast.UnaryOp) and site.project.called(test.operand) in _FOLDER_TESTS
    for statement in site.node.body if asks else []:
        call: Any = getattr(statement, "value", statement)
        plain = isinstance(call, ast.Call) and len(call.args) == 1 and not call.keywords
        if plain and site.project.called(call) in ("os.makedirs", "os.mkdir"):
            folder = site.text(call.args[0])
            site.editor.replace(call, f"{site.spell('os.makedirs')}({folder}, exist_ok=True)")

"""Hooks and exports of Session programs: calls that keep most arguments."""

import ast

from tfmigrate.engine.context import Call, Site, Unsupported
from tfmigrate.engine.registry import calls, node_rule
from tfmigrate.engine.tables import Rewrite, rewrites, within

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


for _name, _row in _EQUIVALENTS.items():
    rewrites(_name, _row)


@calls(
    "tf.saved_model.utils.build_tensor_info", "tf.saved_model.build_tensor_info", signature="tensor"
)
def tensor_info(call: Call) -> str:
    return call.operand("tensor")


@node_rule(ast.Call, members=["add_meta_graph_and_variables"])
def add_to_export(site: Site) -> str | None:
    failure = "this export was not converted:"
    call = site.context.call(site.node, _ADD.signature, "the builder", failure)
    if not call.given("signature_def_map"):
        remedy = "Give it a `signature_def_map` that names the inputs and outputs."
        raise Unsupported("an export now holds only what its signatures compute", remedy)
    return _ADD(call, f"{site.text(site.node.func.value)}.add")

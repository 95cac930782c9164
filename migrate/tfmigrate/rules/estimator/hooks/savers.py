"""The savers and loaders with which scaffolds and hooks gave variables their values."""

import ast
import functools

from tfmigrate.analysis.modules import parent, taker_of
from tfmigrate.analysis.node_forms import method_name
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call
from tfmigrate.engine.edit_plan import Plan
from tfmigrate.engine.tables import Rewrite

ALL_SAVED = Code(
    "TFM314",
    Severity.WARNING,
    "Checkpoints hold every variable",
    "The saver chose variables. It still decides which names evaluation and prediction read, but "
    "training saves and restores all variables under their own names. It stops with an error if "
    "the saver gives one variable the name of another.",
    "To resume from an old checkpoint that lacks some of them, start from it as a warm start.",
    before="tf.train.Scaffold(saver=tf.train.Saver(ema.variables_to_restore()))",
    after="Startup(saver=StoredWeights(ema.variables_to_restore()))",
)

_SAVER = Rewrite(
    "callbacks.StoredWeights",
    "var_list -reshape -sharded max_to_keep keep_checkpoint_every_n_hours -name "
    "-restore_sequentially -saver_def -builder -defer_build -allow_empty -write_version "
    "-pad_step_number -save_relative_paths -filename",
)
_SAVE = Rewrite(
    "",
    "-sess save_path global_step latest_filename -meta_graph_suffix -write_meta_graph -write_state",
    by_position=1,
)
LOADERS = [f"tf.contrib.{module}.assign_from_checkpoint_fn" for module in ("slim", "framework")]


def convert_savers(plan: Plan, node: ast.expr) -> bool:
    """Convert the savers that `node` may be, and say whether there are any."""
    made = [each.node for each in plan.context.project.made(node) if each.name == "tf.train.Saver"]
    for saver in made:
        plan.replace(saver, functools.partial(_stored, plan.context.call(saver, _SAVER.signature)))
    return bool(made)


def _stored(saver: Call) -> str:
    receivers = (method.value for _, method in saver.project.method_calls("restore", "save"))
    restoring = (each.node for x in receivers for each in saver.project.made(x))
    if saver.given("var_list") and saver.node not in restoring:
        saver.report(ALL_SAVED, "training saves every variable, not only this saver's")
    return _SAVER(saver)


def convert_restore(plan: Plan, session: ast.expr) -> bool:
    """Convert the `saver.restore(session, path)` or `loader(session)` that `session` is in."""
    context, call = plan.context, parent(session)
    if not isinstance(call, ast.Call) or call.args[:1] != [session]:
        return False
    function = call.func
    loaders = [each for each in context.project.made(function) if each.name in LOADERS]
    restores = isinstance(function, ast.Attribute) and function.attr == "restore"
    if not (loaders or (restores and convert_savers(plan, function.value))):  # type: ignore[attr-defined]
        return False
    for loader in loaders:
        plan.replace(loader.node.func, context.support(loader.node, "callbacks.weights_loader"))
    rest = [*call.args[1:], *call.keywords]
    plan.replace(call, lambda: f"{context.text(function)}({', '.join(map(context.text, rest))})")
    return True


def convert_save(plan: Plan, session: ast.expr) -> bool:
    """Convert the `saver.save(session, path)` that `session` is in."""
    context, node = plan.context, taker_of(session)
    if method_name(node) != "save" or not (call := context.try_call(node, _SAVE.signature)):
        return False
    if call.arguments.get("sess") is not session or not convert_savers(plan, node.func.value):
        return False
    kept = [name for name in ("save_path", "global_step") if name in call.arguments]
    call.refuse("write_state")
    plan.replace(node, lambda: _SAVE(call.leading(kept), context.text(node.func)))
    return True

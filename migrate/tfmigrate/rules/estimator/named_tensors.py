"""Tensors that hooks found by name are recorded under that name, and the hooks become callbacks."""

import ast

from tfmigrate.analysis.estimators import estimators, hook_names
from tfmigrate.analysis.modules import followed, parent
from tfmigrate.analysis.signatures import try_bind
from tfmigrate.engine.codes import NOT_CONVERTED
from tfmigrate.engine.context import Context, constant
from tfmigrate.engine.registry import project_rule
from tfmigrate.engine.tables import Rewrite, rewrites

_LOGGING_HOOKS = hook_names("LoggingTensorHook")
_LOGGING = Rewrite(
    "callbacks.LogValues",
    "tensors>values every_n_iter>every_n_steps every_n_secs at_end formatter",
    5,
)
_ALWAYS_THERE = ("global_step", "loss")


def record_named(context: Context, name: str) -> bool:
    """Record the model's op of this name, such as "scope/loss:0"; False if there is none.

    Call it before the pass `api`, whose rules drop some names.
    """
    found, own = estimators(context.project), name.partition(":")[0]
    ops = [
        (node, given)
        for node in context.project.code_reached(found.model_functions)
        if isinstance(node, ast.Call) and isinstance(given := _name_given(context, node), str)
        if f"/{own}".endswith(f"/{given}")
    ]
    for op, given in ops:
        _record(context, op, given)
    return bool(ops) or own.rpartition("/")[2] in _ALWAYS_THERE


def _name_given(context: Context, call: ast.Call) -> object:
    named = [keyword.value for keyword in call.keywords if keyword.arg == "name"]
    if context.project.called(call) == "tf.identity":
        named += call.args[1:]
    return constant(named[0]) if named and context.project.called(call) else None


def _record(context: Context, op: ast.Call, name: str) -> None:
    editor, record = context.editor(op), context.support(op, "record")
    start = f"{record}({context.literal(op, name)}, "

    def edit() -> None:
        was_recorded = context.project.called(parent(op)) == "keras_support.record"
        if not was_recorded and not editor.text(op).startswith(start):
            plain = context.project.called(op) == "tf.identity" and op.args
            editor.replace(op, f"{start}{editor.text(op.args[0] if plain else op)})")

    editor.defer(op, edit)


@project_rule
def logged_tensors(context: Context) -> None:
    for hook in context.project.calls_of(*_LOGGING_HOOKS):
        if "tensors" not in (given := try_bind(hook, _LOGGING.signature) or {}):
            continue
        tensors = followed(given["tensors"])
        items = getattr(tensors, "values", None) or getattr(tensors, "elts", [])
        names = [constant(item) for item in items]
        if not items and not estimators(context.project).in_model(hook):
            # The names come from elsewhere.
            lists = context.project.values_of(tensors)
            listed = (x for each in lists for x in getattr(each, "elts", ()))
            names = [*_names_of_identities(context), *map(constant, listed)]
        for name in dict.fromkeys(x for x in names if isinstance(x, str)):
            if not record_named(context, name):
                context.report(
                    NOT_CONVERTED,
                    hook,
                    f"no op of the model is given the name {name!r}, which this hook logs",
                    "Pass that tensor to keras_support.record under this name, in the model's "
                    "code: what an input function computes is not logged.",
                )


def _names_of_identities(context: Context) -> list[object]:
    identities = context.project.calls_of("tf.identity")
    return [_name_given(context, x) for x in identities if estimators(context.project).in_model(x)]


rewrites(_LOGGING_HOOKS, _LOGGING, any_version=True)
_STOPPING = Rewrite("callbacks.StopAtStep", "num_steps last_step")
rewrites(hook_names("StopAtStepHook"), _STOPPING, any_version=True)

"""Summaries are recorded in the step, and written by the `Summaries` callback."""

import ast

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import parent, uses_of
from tfmigrate.analysis.node_forms import argument, assigned_name, method_name
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.engine.codes import NOT_CONVERTED
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, calls_in, name_rule
from tfmigrate.engine.tables import Rewrite, rewrites, within

_SIGNATURES = {
    "scalar": "name, tensor, collections, family",
    "histogram": "name, values, collections, family",
    "image": "name, tensor, max_outputs, collections, family",
    "text": "name, tensor, collections",
}
_WRITER = Rewrite(
    "v1.EventWriter", "logdir -graph max_queue flush_secs -graph_def filename_suffix -session", 1
)


@calls_in(within(("tf.summary",), _SIGNATURES))
def summary(call: Call) -> str:
    kind, name = call.member, call["name"]
    value = "values" if kind == "histogram" else "tensor"
    call.require(value)
    if call.given("max_outputs"):
        call.editor.replace(call.arguments[value], f"{call.operand(value)}[:{call['max_outputs']}]")
    if call.given("family"):
        name = f"{call.operand('family')} + {call.literal('/')} + {call.operand('name', 12)}"
    return call.rewrite(
        call.support("summarize"),
        drop=[each for each in call.arguments if each not in ("name", value)],
        rename={value: "value"},
        values={"name": name} if call.given("family") else {},
        by_position=2,
        add={} if kind == "scalar" else {"kind": call.literal(kind)},
    )


rewrites(
    "tf.summary.audio",
    Rewrite(
        "callbacks.summarize_audio", "name tensor sample_rate max_outputs -collections !family"
    ),
)


@calls("tf.summary.merge_all", signature="key=None, scope=None, name=None")
def merge_all(call: Call) -> str | None:
    """An Estimator merged them itself, so a bare call did nothing."""
    if isinstance(parent(call.node), ast.Expr):
        return call.drop()
    is_model_code = estimators(call.project).in_model(call.node)
    return call.rewrite(call.support("v1.all_summaries")) if is_model_code else None


@calls("tf.summary.merge", signature="inputs, collections, name")
def merge(call: Call) -> str | None:
    """For a hook, which now writes all summaries."""
    name = assigned_name(parent(call.node))
    uses = map(parent, uses_of(name, name.id) if name else [call.node])
    is_for_hooks = all(getattr(each, "arg", "") == "summary_op" for each in uses)
    return call["inputs"] if is_for_hooks and estimators(call.project).in_model(call.node) else None


@name_rule("tf.Summary", "tf.summary.Summary", any_version=True)
def message(site: Site) -> str | None:
    return None if _has_session(site) else site.support("v1.Summary")


@calls(*tf1_names.WRITERS, signature=_WRITER.signature, any_version=True)
def writer(call: Call) -> str | None:
    """One that no session has: it writes what the program computed, as from `evaluate`."""
    return None if _has_session(call) else _WRITER(_checked(call))


@calls("tf.summary.FileWriterCache.get", signature="logdir", any_version=True)
def shared_writer(call: Call) -> str | None:
    if _has_session(call):
        return None
    return _checked(call).rewrite(f"{call.support('v1.EventWriter')}.shared")


def _has_session(site: Site) -> bool:
    """Those that are left by now stay, with all that belongs to them."""
    return site.project.calls_near(site.node, *tf1_names.OPENERS)


def _checked(call: Call) -> Call:
    """The summaries of an Estimator's model are plain values now, which no writer takes."""
    project = call.project
    for adding, method in project.method_calls("add_summary"):
        writers = [each.node for each in project.made(method.value)]
        if project.functions(method) or (writers and call.node not in writers):
            continue
        given = project.values_of(argument(adding, 0, "summary"))
        if estimators(project).model_functions and not all(_is_message(project, x) for x in given):
            call.context.report(
                NOT_CONVERTED,
                adding,
                "this may be a summary of the model, which is a plain value now",
                "Give `add_summary` a `keras_support.v1.Summary` of that value, or leave the "
                "writing to the `Summaries` callback. Then remove the TODO.",
            )
    return call


def _is_message(project: Project, node: ast.AST) -> bool:
    return project.called(node).endswith(".Summary") or method_name(node) == "SerializeToString"

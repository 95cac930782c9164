"""`contrib.summary` in model code, as in a TPU's host call, becomes the model's own summaries."""

import ast

from tfmigrate.analysis.modules import followed, function_of, parent, statement_of, uses_of
from tfmigrate.analysis.node_forms import assigned_name, method_name, receiver
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.sessions.program import program_of
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Site, Unsupported
from tfmigrate.engine.registry import calls, calls_in, name_rule, node_rule
from tfmigrate.engine.spelling import as_v1
from tfmigrate.engine.tables import within

OWN_WRITER = Code(
    "TFM316",
    Severity.NOTE,
    "Summaries go where the model's others do",
    "The `Summaries` callback writes them, into the model directory and at its own pace.",
    "Give that callback another `directory` or `every_n_steps` if you need to.",
    before="with tf.contrib.summary.create_file_writer(folder).as_default():",
)

_MODULE = "tf.contrib.summary"
_PACES = (f"{_MODULE}.always_record_summaries", f"{_MODULE}.record_summaries_every_n_global_steps")


_SIGNATURES = {
    "scalar": "name, tensor, family, step",
    "histogram": "name, tensor, family, step",
    "image": "name, tensor, bad_color, max_images, family, step",
    "audio": "name, tensor, sample_rate, max_outputs, family, step",
}


def _is_traced(site: Site) -> bool:
    """Code that waits for the summaries' ops is a model's, though none is seen to call it."""
    near = site.project.calls_of(f"{_MODULE}.all_summary_ops")
    waits = any(function_of(each) is function_of(site.node) for each in near)
    return site.in_model or (waits and not program_of(site.project).owns(site.node))


def _is_eager(site: Site) -> bool:
    return site.project.calls_any("enable_eager_execution") and not _is_traced(site)


@calls_in(within((_MODULE,), _SIGNATURES))
def summary(call: Call) -> str | None:
    value = call["tensor"]
    if _is_eager(call) and call.member != "audio":
        return _written_at_once(call)
    if not _is_traced(call):
        return None
    if call.member == "scalar":  # It took any tensor with one element.
        value = f"{call.spell('tf.reshape')}({value}, [])"
    more = [call[x] for x in ("max_images", "sample_rate", "max_outputs") if call.given(x)]
    function = as_v1(call, f"tf.summary.{call.member}")
    return f"{function}({', '.join([call['name'], value, *more])})"


def _written_at_once(call: Call) -> str:
    call.refuse("family")
    if not call.given("step"):
        raise Unsupported("this summary has no step", "Give it `step=`, and convert again.")
    value, kind = call["tensor"], [call.literal(call.member)] * (call.member != "scalar")
    if call.member == "image":
        value = f"{call.operand('tensor')}[:{call.get('max_images', '3')}]"
    arguments = ", ".join([call["name"], value, call["step"], *kind])
    return f"{call.support('callbacks.write_summary')}({arguments})"


@calls(f"{_MODULE}.always_record_summaries", f"{_MODULE}.never_record_summaries", signature="")
def recording(call: Call) -> str | None:
    is_on = call.member.startswith("always")
    return f"{call.spell('tf.compat.v2.summary.record_if')}({is_on})" if _is_eager(call) else None


@name_rule(f"{_MODULE}.create_file_writer", f"{_MODULE}.flush")
def eager_writer(site: Site) -> str | None:
    return site.spell(f"tf.compat.v2.summary.{site.member}") if _is_eager(site) else None


@calls(f"{_MODULE}.all_summary_ops", "tf.summary.all_v2_summary_ops", signature="")
def all_ops(call: Call) -> str | None:
    return "[]" if _is_traced(call) else None


def _writer(project: Project, node: ast.expr) -> ast.expr | None:
    """The call that made the writer of a `writer.as_default()`."""
    made = followed(receiver(node) or node) if method_name(node) == "as_default" else node
    return made if project.called(made) == f"{_MODULE}.create_file_writer" else None


@node_rule(ast.With)
def writer_block(site: Site) -> None:
    project, editor, items = site.project, site.editor, [x.context_expr for x in site.node.items]
    if not all(project.called(x) in _PACES or _writer(project, x) for x in items):
        return
    if not _is_traced(site) or any(item.optional_vars for item in site.node.items):
        return
    for writer in filter(None, (_writer(project, item) for item in items)):
        site.report(OWN_WRITER, "these summaries now go to the model directory")
        name = assigned_name(parent(writer))
        if name is not None and len(uses_of(name, name.id)) == 1:
            editor.remove(statement_of(writer))
    editor.replace_statement(site.node, editor.block(site.node.body))

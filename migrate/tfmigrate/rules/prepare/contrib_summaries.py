"""`contrib.summary` in model code, as in a TPU's host call, becomes the model's own summaries."""

import ast

from tfmigrate.analysis.modules import followed, parent, statement_of, uses_of
from tfmigrate.analysis.node_forms import assigned_name, method_name, receiver
from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, node_rule
from tfmigrate.engine.spelling import as_v1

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


@calls(f"{_MODULE}.scalar", f"{_MODULE}.histogram", signature="name, tensor, family, step")
def summary(call: Call) -> str | None:
    if not call.in_model:
        return None
    function = as_v1(call, f"tf.summary.{call.name.rpartition('.')[2]}")
    value = call["tensor"]
    if call.name.endswith("scalar"):  # It took any tensor with one element.
        value = f"{call.spell('tf.reshape')}({value}, [])"
    return f"{function}({call['name']}, {value})"


@calls(f"{_MODULE}.all_summary_ops", "tf.summary.all_v2_summary_ops", signature="")
def all_ops(call: Call) -> str | None:
    return "[]" if call.in_model else None


def _writer(project: Project, node: ast.expr) -> ast.expr | None:
    """The call that made the writer of a `writer.as_default()`."""
    made = followed(receiver(node) or node) if method_name(node) == "as_default" else node
    return made if project.called(made) == f"{_MODULE}.create_file_writer" else None


@node_rule(ast.With)
def writer_block(site: Site) -> None:
    project, editor, items = site.project, site.editor, [x.context_expr for x in site.node.items]
    if not all(project.called(x) in _PACES or _writer(project, x) for x in items):
        return
    if not site.in_model or any(item.optional_vars for item in site.node.items):
        return
    for writer in filter(None, (_writer(project, item) for item in items)):
        site.report(OWN_WRITER, "these summaries now go to the model directory")
        name = assigned_name(parent(writer))
        if name is not None and len(uses_of(name, name.id)) == 1:
            editor.remove(statement_of(writer))
    editor.replace_statement(site.node, editor.block(site.node.body))

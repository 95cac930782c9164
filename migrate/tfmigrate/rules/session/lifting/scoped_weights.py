"""Takes weights out of the name scopes in which a model computes, so its constructor makes them."""

import ast
from typing import Any

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.modules import function_of, module_of, parent
from tfmigrate.analysis.node_forms import is_store, keyword_value, positional
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context, Unsupported
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.session.edits import add_argument, body_start, joined, lines_of, stand_alone
from tfmigrate.rules.session.lifting.methods import Methods
from tfmigrate.rules.session.lifting.pieces import NEW_WEIGHT, Level, Piece
from tfmigrate.rules.session.lifting.stages import Stages, stages_of
from tfmigrate.rules.session.own_classes import final_classes


@project_rule
def unscope_weights(context: Context) -> None:
    for model in final_classes(context):
        try:
            stages = Methods(stages_of(context, model)).stages
        except Unsupported:
            continue  # The next pass says why.
        for piece in stages.late:
            if isinstance(piece.node, ast.With) and (scope := _scope_of(stages, piece)):
                _unscope(context, stages, piece, scope)


def _scope_of(stages: Stages, piece: Piece) -> str:
    """The name that the block's scope has for certain, if it sets nothing else but a device."""
    entered = [x.context_expr for x in piece.node.items if x.optional_vars is None]
    scopes = [x for x in entered if stages.project.called(x) != "tf.device"]
    if len(entered) < len(piece.node.items) or len(scopes) != 1:
        return ""
    name = constant(positional(scopes[0]))
    is_scope = stages.project.called(scopes[0]) == "keras_support.v1.name_scope"
    if not is_scope or not isinstance(name, str) or "/" in name:
        return ""
    return name if all(x.leaves_free(name) for x in stages.pieces[: piece.index]) else ""


def _unscope(context: Context, stages: Stages, piece: Piece, scope: str) -> None:
    block, editor = piece.node, context.editor(piece.node)
    computed = {*stages.inputs, *(key for each in stages.late for key in each.binds)}
    stores = [key for each in stages.pieces for key, node in each.mentions if is_store(node)]
    weights: list[Any] = []
    for statement in block.body:
        inner = Piece(stages.project, statement, piece.function, piece.index)
        is_alone = len(inner.binds) == 1 and stores.count(inner.binds[0]) == 1
        if inner.weight_name and is_alone and computed.isdisjoint(inner.reads):
            weights.append(statement)
        elif inner.level > Level.PURE:
            break
    if not 0 < len(weights) < len(block.body) or not stand_alone(editor, block.body):
        return
    for call in (x.value for x in weights if stages.project.called(x.value) == NEW_WEIGHT):
        if name := keyword_value(call, "name"):
            editor.replace(name, context.literal(call, f"{scope}/{constant(name)}"))
        else:
            add_argument(context, call, "name", context.literal(call, f"{scope}/Variable"))
    code = joined([lines_of(editor, each) for each in weights])
    entered = (item.context_expr for item in block.items)
    if devices := [editor.text(x) for x in entered if stages.project.called(x) == "tf.device"]:
        code = editor.nested(f"with {', '.join(devices)}", code)
    rest = joined([lines_of(editor, each) for each in block.body if each not in weights])
    editor.insert_before(block, code)
    indented = texts.indent(rest, editor.indentation(block.body[0]))
    editor.replace_between(body_start(editor, block), editor.line_end(block), indented)


@project_rule
def own_variables(context: Context) -> None:
    """The constructor of a lifted model makes its variables with a method, as a layer does."""
    for call in context.project.calls_of(NEW_WEIGHT):
        method, path = function_of(call), module_of(call).path
        if getattr(method, "name", "") != "__init__":
            continue
        is_ours = getattr(parent(method), "name", "") in context.run.generated_names.get(path, ())
        if is_ours and tf1_names.STEP_MODEL in context.project.outside_bases(parent(method)):
            context.editor(call).replace(call.func, "self.add_variable")

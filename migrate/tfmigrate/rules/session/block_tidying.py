"""Leaves in each marked block only what builds the model, and gathers that in one place.

Functions and settings go above the block, and savers, writers and paths below it. A later block
that only computes from the first joins that one.
"""

import ast
from collections.abc import Iterator
from typing import Any

from tfmigrate.analysis.effects import Effect, effect_of
from tfmigrate.analysis.graph_building import TRACING
from tfmigrate.analysis.modules import (
    Definition,
    assigned_value,
    bindings_of,
    block_of,
    contains,
    followed,
    module_of,
    parent,
    position,
    reaching,
    scope_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import assigned_name, is_store, method_name, receiver
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.recursion import grouped
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.session.edits import dissolve, insert_definition, joined, lines_of, stand_alone
from tfmigrate.rules.session.model_blocks import is_imported, is_in_text, owner_of, reads_in

_SAVER, _ALL_WEIGHTS = "keras_support.v1.WeightSaver", "keras_support.all_weights"
_ERRANDS = (
    *(_SAVER, "keras_support.v1.EventWriter", "tf.train.latest_checkpoint", "tf.io.gfile."),
    *("os.path.", "os.makedirs", "os.mkdir", "time.", "datetime.", "logging."),
    *(f"builtins.{name}" for name in ("print", "str", "int")),
)
_LITERALS = ast.Constant | ast.List | ast.Tuple | ast.BinOp | ast.UnaryOp | ast.Name


@project_rule
def dissolve_opened_blocks(context: Context) -> None:
    """The blocks that opened a session or a graph have nothing left to open."""
    marks = [parent(call) for call, _ in context.project.method_calls(tf1_names.OPENED)]
    for block, items in grouped(marks, parent).items():
        editor, span = context.editor(block), module_of(block).span
        if len(items) == len(block.items):
            dissolve(editor, block)
            continue
        ends = [(x.context_expr, x.optional_vars or x.context_expr) for x in block.items]
        spans = [(span(first)[0], span(last)[1]) for first, last in ends]
        kept = (x for x, item in zip(spans, block.items, strict=True) if item not in items)
        header = ", ".join(editor.text_between(*each) for each in kept)
        editor.replace_between(spans[0][0], spans[-1][1], header)


@project_rule
def merge_aliases(context: Context) -> None:
    for call in context.project.calls_of(tf1_names.MODEL):
        name = assigned_name(parent(call))
        if name and not context.run.originals[module_of(call).path].is_converted:
            _use_one_name(context, name)


@project_rule
def tidy_blocks(context: Context) -> None:
    project = context.project
    marks = [call for call, _ in project.method_calls(TRACING) if not call.args]
    blocks = [parent(parent(each)) for each in marks]
    blocks = [x for x in blocks if len(x.items) == 1 and stand_alone(context.editor(x), x.body)]
    groups = grouped(blocks, lambda x: (id(block_of(x)), ast.unparse(_model_of(x))))
    for group in groups.values():
        first, *later = [_Block(context, each) for each in sorted(group, key=position)]
        first.take_in_aliases()
        for each in later:
            if not first.take_in(each):
                each.rewrite()
        first.rewrite()


def _model_of(block: ast.With) -> Any:
    return receiver(block.items[0].context_expr)


def _use_one_name(context: Context, made: ast.Name) -> None:
    """A graph and its sessions had a name each, and are now one model."""
    uses, scope = uses_of(made, made.id), scope_of(made)
    aliases = [x for use in uses if (x := assigned_name(parent(use))) and scope_of(x) is scope]
    names = list(dict.fromkeys([made.id, *(each.id for each in aliases)]))
    bindings = {each for name in names for each in scope.bindings.get(name, ())}
    if not aliases or bindings != {made, *aliases}:
        return
    kept = next((name for name in names if name.endswith("model")), made.id)
    reads = [use for name in names if name != kept for use in uses_of(made, name)]
    hidden = any(scope_of(x).owner_of(kept) is not scope or is_in_text(x) for x in reads)
    if hidden or any(is_imported(context.project, scope, name) for name in names):
        return
    editor, gone = context.editor(made), set(map(parent, aliases))
    for node in [made, *reads]:
        if parent(node) not in gone and node.id != kept:
            editor.replace(node, kept)
    for statement in gone:
        editor.remove_later(statement)


def _stored(statement: ast.stmt) -> set[str]:
    if isinstance(statement, Definition):
        return {statement.name}
    return {ast.unparse(x) for x in own_nodes(statement) if is_store(x)}


def _mentioned(statement: ast.stmt) -> set[str]:
    named = (x for x in ast.walk(statement) if isinstance(x, ast.Name | ast.Attribute))
    return set(map(ast.unparse, named))


class _Block:
    def __init__(self, context: Context, node: ast.With) -> None:
        self.context, self.project, self.editor = context, context.project, context.editor(node)
        self.node, self.taken = node, list[Any]()
        self.above: list[ast.stmt] = []
        for statement in node.body:
            if self._can_precede(statement):
                self.above.append(statement)
        self.inside = [each for each in node.body if each not in self.above]
        self.below: list[ast.stmt] = []
        for statement in reversed(list(self.inside)):
            if self._can_follow(statement):
                self.inside.remove(statement)
                self.below.insert(0, statement)

    def _is_from_inside(self, read: ast.Name) -> bool:
        bindings = (x for x in bindings_of(read) if contains(self.node, x))
        later = [x for x in bindings if not any(contains(y, x) for y in self.above)]
        return bool(later) and owner_of(read) is scope_of(self.node)

    def _can_precede(self, statement: Any) -> bool:
        """A function that reads nothing of the model, or a setting that is written out."""
        name, scope = assigned_name(statement), scope_of(self.node)
        if name is not None:
            is_plain = all(map(_is_literal, ast.walk(statement.value)))
            is_plain &= not any(
                isinstance(parent(x), ast.Attribute) for x in uses_of(name, name.id)
            )
            is_plain &= bool(getattr(statement.value, "elts", True))  # It is there to be filled.
        else:
            is_plain = isinstance(statement, ast.FunctionDef) and not statement.decorator_list
            is_plain = is_plain and ast.Call not in map(type, ast.walk(statement.args))
        own = name.id if name else getattr(statement, "name", "")
        if not is_plain or len(scope.bindings.get(own, ())) != 1:
            return False
        reads = [x for x in reads_in([statement]) if x.id != own]
        return not any(map(self._is_from_inside, reads))

    def _can_follow(self, statement: ast.stmt) -> bool:
        """Whether it needs no trace, and means the same after what stays."""
        later = self.inside[self.inside.index(statement) + 1 :]
        if not _is_errand(self.project, statement):
            return False
        stored, mentioned = _stored(statement), _mentioned(statement)
        if any(stored & _mentioned(x) or mentioned & _stored(x) for x in later):
            return False
        if not later:
            return True
        if any(method_name(x) in ("save", "restore") for x in own_nodes(statement)):
            return False
        built = (x for x in self.inside if not _is_errand(self.project, x))
        if any(mentioned & _stored(each) for each in built):
            return False  # It would only turn what it shows into an attribute.
        names = [self.project.called(x) for x in own_nodes(statement)]
        if _SAVER in names:  # It lists the variables that exist by then.
            return effect_of(self.project, later) <= Effect.OUTPUT
        code = list(self.project.code_reached(later))
        outside = any(self.project.called(x).startswith(_ERRANDS[1:-2]) for x in code)
        return not outside and not any(getattr(x, "id", "") in {*stored, "open"} for x in code)

    def take_in_aliases(self) -> None:
        """Append the next statements while they only pick from what the block made."""
        made, block = {x for each in self.inside for x in _stored(each)}, block_of(self.node)
        if not stand_alone(self.editor, block) or not isinstance(_model_of(self.node), ast.Name):
            return
        for statement in block[block.index(self.node) + 1 :]:
            name, root = assigned_name(statement), getattr(statement, "value", None)
            while isinstance(root, ast.Subscript) and isinstance(root.slice, ast.Constant):
                root = root.value
            is_picked = (
                root is not getattr(statement, "value", None) and getattr(root, "id", 0) in made
            )
            if name is None or not is_picked or len(bindings_of(name)) > 1:
                return
            self.inside.append(statement)
            self.taken.append(statement)

    def take_in(self, other: "_Block") -> bool:
        """Append a later block, if it computes the same here. One that is here already goes."""
        if other.above or other.below or self._is_rebound(other):
            return False
        known = [ast.dump(each) for x in self.taken for each in getattr(x, "body", ())]
        if not all(ast.dump(each) in known for each in other.node.body):
            if not all(map(self._is_timeless, other.node.body)):
                return False
            self.inside += other.node.body
        self.taken.append(other.node)
        return True

    def _is_rebound(self, other: "_Block") -> bool:
        """Whether another model, or another value for one of its names, may come in between."""
        model = _model_of(self.node)
        if not isinstance(model, ast.Name) or reaching(model) != reaching(_model_of(other.node)):
            return True
        twins = [x for x in block_of(self.node) if ast.dump(x) == ast.dump(other.node)]
        stores = [x for x in own_nodes(other.node) if is_store(x)]
        return not stores or not all(
            isinstance(x, ast.Name)
            and all(any(contains(twin, each) for twin in twins) for each in bindings_of(x))
            for x in stores
        )

    def _is_timeless(self, statement: ast.stmt) -> bool:
        calls = [x for x in ast.walk(statement) if isinstance(x, ast.Call)]
        names = list(map(self.project.called, calls))
        if not all(x.startswith("tf.") and "random" not in x for x in names):
            return False
        if not isinstance(statement, ast.Assign) or effect_of(self.project, [statement]):
            return False
        blocks = [self.node, *self.taken, parent(statement)]
        return all(
            self.project.name_of(read)
            or all(any(contains(x, each) for x in blocks) for each in reaching(read))
            or (_is_literal(read) and position(bindings_of(read)[0]) < position(self.node))
            for read in reads_in([statement])
        ) and not any(isinstance(x, ast.Subscript) for x in ast.walk(statement))

    def rewrite(self) -> None:
        if self._only_finds_step():
            statement = self.node.body[0]
            counter = f"{self.editor.text(_model_of(self.node))}.step_counter"
            self.editor.replace(statement.value, counter)  # type: ignore[attr-defined]
            self.inside, self.below = [], [statement]
        if not (self.above or self.below or self.taken):
            return
        for call in (x for each in self.below for x in own_nodes(each)):
            if self.project.called(call) == _SAVER:
                self._give_model(call)
        self.editor.defer(self.node, self._write)

    def _only_finds_step(self) -> bool:
        value = getattr(self.node.body[0], "value", None)
        is_alone = len(self.node.body) == 1 and not self.taken
        return is_alone and self.project.called(value) == "keras_support.get_global_step"

    def _give_model(self, saver: Any) -> None:
        model, editor = self.editor.text(_model_of(self.node)), self.editor
        if saver.args:
            editor.replace(saver.args[0], model)
        else:
            at = editor.module.span(saver.func)[1] + 1
            editor.replace_between(at, at, model + (", " if saver.keywords else ""))

    def _write(self) -> None:
        editor, node = self.editor, self.node
        above = "\n".join(self._spaced(self.above))
        inside, below = ([lines_of(editor, x) for x in part] for part in (self.inside, self.below))
        header = f"with {editor.text(node.items[0].context_expr)}"
        code = [editor.nested(header, joined(inside))] if inside else []
        previous = block_of(node)[: block_of(node).index(node)][-1:]
        makes = previous and tf1_names.MODEL in map(self.project.called, own_nodes(previous[0]))
        if above and makes:
            defines = any(isinstance(each, Definition) for each in self.above)
            insert = insert_definition if defines else _insert_settings
            insert(self.context, previous[0], above.lstrip("\n"))
        elif above:
            code.insert(0, above)
        editor.replace_lines(node, joined([*code, *below]) or "pass")
        for block in self.taken:
            editor.remove(block)

    def _spaced(self, statements: list[ast.stmt]) -> Iterator[str]:
        """Functions get the blank lines that their new place calls for."""
        gap = "\n\n" if isinstance(parent(self.node), ast.Module) else "\n"
        for before, statement in zip([None, *statements], statements, strict=False):
            lines = lines_of(self.editor, statement)
            defines = isinstance(before, Definition) or isinstance(statement, Definition)
            yield gap + lines.lstrip("\n") if defines else lines


def _insert_settings(context: Context, before: ast.stmt, code: str) -> None:
    context.editor(before).insert_before(before, f"{code}\n")


def _is_literal(node: ast.AST) -> bool:
    if isinstance(node, ast.Name):
        value = followed(node)
        is_list = isinstance(value, ast.List)  # It may change.
        return value is not node and not is_list and all(map(_is_literal, ast.walk(value)))
    return isinstance(node, _LITERALS) or not isinstance(node, ast.expr)


def _is_errand(project: Project, statement: ast.stmt) -> bool:
    """Whether it saves, writes, prints or makes a path, and does nothing else."""
    nodes = list(own_nodes(statement))
    calls = [x for x in nodes if isinstance(x, ast.Call)]
    for node in nodes:
        if isinstance(node, ast.BinOp) and not any(map(_is_text, (node.left, node.right))):
            return False
        if isinstance(node, ast.Compare | ast.AugAssign | ast.Return | ast.With):
            return False
        if isinstance(node, ast.Subscript) and not any(contains(x, node) for x in calls):
            return False
    return bool(calls) and all(_is_errand_call(project, each) for each in calls)


def _is_text(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_text(node.left) or _is_text(node.right)
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _is_errand_call(project: Project, call: ast.Call) -> bool:
    name, owner = project.called(call), receiver(call)
    if name == _SAVER:
        lists = [x for x in call.args if project.called(x) != _ALL_WEIGHTS]
        return not lists and "var_list" not in [each.arg for each in call.keywords]
    if name == _ALL_WEIGHTS:
        return project.called(parent(call)) == _SAVER and not (call.args or call.keywords)
    if method_name(call) in ("save", "restore") and owner is not None:
        made = reaching(owner) if isinstance(owner, ast.Name) else []
        return all(project.called(x) == _SAVER for x in [*map(assigned_value, made)] or [owner])
    return name.startswith(_ERRANDS) or (method_name(call) == "format" and _is_text(owner or call))

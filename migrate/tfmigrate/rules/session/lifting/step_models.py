"""Writes a model whose constructor holds its weights, and whose methods compute from arguments."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from tfmigrate.analysis.modules import (
    Definition,
    contains,
    module_of,
    parent,
    position,
    scope_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import assigned_name, is_store, positional
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context, Unsupported, constant
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.session.codes import STAYS_TRACED
from tfmigrate.rules.session.edits import body_start, joined, lines_of, stand_alone
from tfmigrate.rules.session.lifting.methods import Method, Methods
from tfmigrate.rules.session.lifting.pieces import Key, Piece
from tfmigrate.rules.session.lifting.stages import refuse, stages_of
from tfmigrate.rules.session.model_blocks import is_imported, is_in_text, is_reserved
from tfmigrate.rules.session.own_classes import constructor_of, final_classes, own_attributes


@project_rule
def lift_session_models(context: Context) -> None:
    for model in final_classes(context):
        try:
            writer = _Writer(context, Methods(stages_of(context, model)))
        except Unsupported as refusal:
            message = f"{model.name} has no `call`, since {refusal.cause}"
            context.report(STAYS_TRACED, model, message)
        else:
            writer.write()
        _free_usual_name(context, model)


def _free_usual_name(context: Context, model: ast.ClassDef) -> None:
    """The program's own `model` may have become an attribute, or this very object."""
    module = module_of(model)
    for use in module.uses.get(model.name, ()) if "model" not in module.identifiers else ():
        name = assigned_name(parent(parent(use)))
        if name is None or name.id != "keras_model":
            continue
        nodes = [*scope_of(name).bindings[name.id], *uses_of(name, name.id)]
        is_plain = all(isinstance(x, ast.Name) and not is_in_text(x) for x in nodes)
        if is_plain and not is_imported(context.project, scope_of(name), name.id):
            for node in nodes:
                context.editor(node).replace(node, "model")


class _Writer:
    def __init__(self, context: Context, methods: Methods) -> None:
        """Chooses the names, and gives up before any edit."""
        self.context, self.methods, self.stages = context, methods, methods.stages
        stages, classes = self.stages, self.stages.classes
        if not all(stand_alone(context.editor(x), x.body) for x in stages.functions):
            raise refuse("several statements share a line")
        self.late_keys = {key for piece in stages.late for key in piece.binds}
        members = [name for each in classes for name in module_of(each).scopes[each].bindings]
        stored = {x.attr for each in classes for x in own_attributes(each)}
        self.taken = {*members, *stored - {x.name for x in self.late_keys if self._is_local(x)}}
        self.functions = [x for x in stages.early if self._can_be_method(x)]
        makers = {piece: each.value.func.value for piece, each in methods.bare.items()}
        makers = {piece: each for piece, each in makers.items() if isinstance(each, ast.Call)}
        self.staying = {node for each in makers.values() for node in ast.walk(each)}
        self.attributes = self._choose_attributes()
        self.optimizers = {piece: self._free(self._optimizer_names(piece)) for piece in makers}
        for method in methods.all:
            method.name = method.step.node.name if method.step else method.name
            method.name = method.name or self._free(self._method_names(method))
            self._check_names(method)
        staying = {x.function for x in [*stages.early, *self.optimizers]}
        staying |= {parent(each) for each in stages.continued}
        self.emptied = [
            x for x in stages.continued.values() if x not in staying and x is not parent(x).body[0]
        ]
        self.edits = [x for piece in stages.pieces for x in self._renamed(piece)]
        if any(is_in_text(node) for node, _ in self.edits):
            raise refuse("a formatted text shows one of its variables")

    def _can_be_method(self, piece: Piece) -> bool:
        node = piece.node
        if not isinstance(node, ast.FunctionDef) or node.decorator_list or node.args.defaults:
            return False
        return "self" not in module_of(node).scopes[node].bindings and not node.args.kw_defaults

    def _is_local(self, key: Key) -> bool:
        """Whether a late value needs no attribute. One that nothing reads is the program's."""
        if key.function is not None:
            return True
        stages = self.stages
        loads = (k for x in stages.late for k, node in x.mentions if not is_store(node))
        asked = (k for step in stages.steps for k, _ in step.mentions)
        given = (k for method in self.methods.all for k in method.results)
        return not self.methods.is_weight(key) and key in {*loads, *asked, *given}

    def _choose_attributes(self) -> dict[Key, str]:
        """For the constructor's variables that methods read."""
        users = [*self.stages.late, *self.functions]
        wanted = [k for piece in self.functions for k in piece.binds]
        moved = (k for piece in users for k, node in piece.mentions if node not in self.staying)
        wanted += [key for key in moved if key not in self.late_keys]
        keys = [key for key in dict.fromkeys(wanted) if key.function is not None]
        for key in keys:
            binders = [x for x in self.stages.binders(key) if x not in self.functions]
            if any(isinstance(x.node, Definition) for x in binders):
                raise refuse(f"`{key.name}` is defined in its constructor", binders[0].node)
            if binders and self._is_parameter(key):
                raise refuse(f"the parameter `{key.name}` is changed", binders[0].node)
        found = {x: self._free(iter([x.name])) for x in self.stages.inputs if x.function}
        names = {
            x: [x.name.lstrip("_") + "_" * n for n in range(9)] for x in keys if x not in found
        }
        return found | {key: self._free(iter(each)) for key, each in names.items()}

    def _is_parameter(self, key: Key) -> bool:
        bindings = module_of(key.function).scopes[key.function].bindings[key.name]  # type: ignore[arg-type,index]
        return any(isinstance(each, ast.arg) for each in bindings)

    def _free(self, names: Iterator[str]) -> str:
        project = self.context.project
        for name in names:
            if name.isidentifier() and name not in self.taken and not is_reserved(project, name):
                self.taken.add(name)
                return name
        raise refuse("it has no free name for a method")

    def _optimizer_names(self, piece: Piece) -> Iterator[str]:
        name = piece.binds[0].name
        if sum(bool(each.applications) for each in self.stages.late) == 1:
            yield "optimizer"
        stem = re.sub(r"^(train|opt)_|_(train|optim\w*|opt|op|step|solver)$", "", name)
        yield from (f"{stem}_optimizer", f"{name}_optimizer")

    def _method_names(self, method: Method) -> Iterator[str]:
        first = method.pieces[0].node
        scopes = [constant(positional(x.context_expr)) for x in getattr(first, "items", ())]
        words = [x for x in scopes if isinstance(x, str) and len(method.pieces) == 1]
        names = [
            re.sub(r"_op$", "", x.name.strip("_"))
            for x in method.results or method.pieces[-1].binds
        ]
        words += ["summaries"] if len(names) > 1 and all("summ" in x for x in names) else []
        words += ["_and_".join(names[-2:]), *names]
        verbs = ("train", "run") if any(x in self.methods.bare for x in method.pieces) else ()
        return (f"{x}_{y.lower()}" for x in (*verbs, "eval", "compute") for y in words)

    def spelled(self, key: Key) -> str:
        """As a method writes it."""
        if key in self.stages.inputs:
            return self.stages.inputs[key]
        if key in self.late_keys and self._is_local(key):
            plain = key.name.removesuffix("_")
            is_marked = key.function is None and is_reserved(self.context.project, plain)
            return plain if is_marked else key.name
        return f"self.{self.attributes.get(key, key.name)}"

    def _renamed(self, piece: Piece) -> Iterator[tuple[Any, str]]:
        moves = piece in self.stages.late or piece in self.functions
        for key, node in piece.mentions:
            is_stored = key in self.attributes and not self._is_parameter(key)
            is_moved = moves and node not in self.staying
            text = self.spelled(key) if is_moved else f"self.{self.attributes.get(key)}"
            if (is_moved or is_stored) and ast.unparse(node) != text:
                yield node, text

    def _check_names(self, method: Method) -> None:
        """Follow the method's variables, to see that each read finds the value that it had."""
        methods, stages = self.methods, self.stages
        values = {self.spelled(x): (x, stages.last[x]) for x in methods.inputs_of(method)}
        users: list[Any] = [*method.lines, *filter(None, [method.step])]
        for line in users:
            if isinstance(line, tuple):
                for key in line[1]:
                    values[self.spelled(key)] = (
                        key,
                        [x for x in line[0].pieces if key in x.binds][-1],
                    )
                self._check_values(values, [(x, stages.last[x]) for x in line[0].inputs], method)
                continue
            wanted = [x for x in methods.taken_by(line) if methods.is_passed(*x)]
            wanted += [(key, stages.last[key]) for key, _ in line.mentions if key in stages.inputs]
            self._check_values(values, wanted, method)
            values |= {self.spelled(key): (key, line) for key in getattr(line, "binds", ())}
        # Nor may a new variable hide a global one, or be hidden by that of a comprehension.
        for user in (each for each in users if not isinstance(each, tuple)):
            own = {node for _, node in user.mentions}
            new = {self.spelled(key) for key, node in user.mentions if key.function is None}
            roots = [user.node] if isinstance(user, Piece) else [*user.updates, user.result]
            for node in (x for root in filter(None, roots) for x in ast.walk(root)):
                if isinstance(node, ast.Name) and node not in own and node.id in values:
                    owner = scope_of(node).owner_of(node.id)
                    if node.id in new or owner is None or not contains(user.node, owner.node):
                        raise refuse(f"`{node.id}` has two meanings", node)

    def _check_values(self, values: dict[str, Any], wanted: list[Any], method: Method) -> None:
        for key, source in wanted:
            if values.get(self.spelled(key)) != (key, source):
                raise refuse(f"`{key.name}` would have two values in `{method.name}`", source.node)

    def write(self) -> None:
        context, stages = self.context, self.stages
        asked = [(x, self.spelled(key)) for step in stages.steps for key, x in step.mentions]
        for node, text in [*self.edits, *asked]:
            context.editor(node).replace(node, text)
        base = stages.classes[0].bases[0]
        context.editor(base).replace(base, context.support(base, "v1.StepModel"))
        made = {piece: self._unname(piece) for piece in self.methods.bare}
        # All is read before any is replaced, since statements move between functions.
        rewritten = {x: (self._kept(x, made), self._members(x)) for x in stages.functions}
        for function, (body, members) in rewritten.items():
            self._replace_body(function, body, members)
        for step in (each.node for each in stages.steps):
            block, editor = parent(step).body, context.editor(step)
            before = block[block.index(step) - 1]
            editor.replace_between(editor.line_end(before), editor.line_end(step), "")

    def _kept(self, function: ast.FunctionDef, optimizers: dict[Piece, str]) -> str:
        """What stays in a part of the constructor."""
        stages, editor = self.stages, self.context.editor(function)
        moved = [x.node for x in [*stages.late, *self.functions, *stages.tail]]
        moved += [x for x in function.body if stages.continued.get(x) in self.emptied]
        kept = [lines_of(editor, each) for each in function.body if each not in moved]
        given = (Key(x.arg, function) for x in ast.walk(function.args) if isinstance(x, ast.arg))
        kept += [f"self.{self.attributes[x]} = {x.name}" for x in given if x in self.attributes]
        kept += [line for piece, line in optimizers.items() if line and piece.function is function]
        if stages.tail and function is constructor_of(stages.classes[-1]):
            kept += ["self.trace_steps()", *(lines_of(editor, x.node) for x in stages.tail)]
        return joined(kept) or "pass"

    def _members(self, function: ast.FunctionDef) -> list[str]:
        """The new methods follow the last part of their class's constructor."""
        owner = parent(function)
        found = [self._as_method(x) for x in self.functions if x.function is function]
        if function is max((x for x in self.stages.functions if parent(x) is owner), key=position):
            found += [self._method(x) for x in self.methods.all if x.owner is owner]
        return found

    def _replace_body(self, function: ast.FunctionDef, body: str, members: list[str]) -> None:
        editor, block = self.context.editor(function), parent(function).body
        rest = texts.indent("".join(f"\n\n{x}" for x in members), editor.indentation(function))
        if function in self.emptied:
            start, body = editor.line_end(block[block.index(function) - 1]), ""
        else:
            start = body_start(editor, function)
            body = texts.indent(body, editor.indentation(function.body[0]))
        editor.replace_between(start, editor.line_end(function), body + rest)

    def _unname(self, piece: Piece) -> str:
        """Leave a bare update. Returns the line that now makes its optimizer, if it did so."""
        statement, editor = self.methods.bare[piece], self.context.editor(piece.node)
        call, line = statement.value, ""
        if name := self.optimizers.get(piece):
            line = f"self.{name} = {editor.code(call.func.value)}"
            span = editor.module.span
            editor.replace_between(
                span(call)[0], span(call.func)[1], f"self.{name}.{call.func.attr}"
            )
        editor.replace_statement(statement, texts.parenthesized(editor.code(call), 0))
        return line

    def _as_method(self, piece: Piece) -> str:
        node, editor = piece.node, self.context.editor(piece.node)
        name, start = self.attributes[piece.binds[0]], editor.module.span(node)[0]
        end = editor.module.text.index("(", start) + 1
        comma = ", " if any(isinstance(x, ast.arg) for x in ast.walk(node.args)) else ""
        editor.replace_between(start, end, f"def {name}(self{comma}")
        return joined([lines_of(editor, node)])

    def _method(self, method: Method) -> str:
        methods, editor, step = self.methods, self.context.editor(method.owner), method.step
        lines = []
        for before, line in zip([None, *method.lines], method.lines, strict=False):
            text = lines_of(editor, line.node) if isinstance(line, Piece) else self._call(*line)
            is_close = isinstance(before, tuple) and not text.startswith("\n#")
            lines.append(text.lstrip("\n") if is_close else text)
        keys = {node: key for key, node in step.mentions} if step else {}
        bare = {piece.binds[0] for piece in methods.bare}
        updates = [
            editor.code(x) for x in (step.updates if step else ()) if keys.get(x) not in bare
        ]
        if updates:
            support = self.context.support(method.owner, "v1.run_updates")
            lines.append(f"{support}({', '.join(updates)})")
        result = ", ".join(map(self.spelled, method.results))
        if result := editor.code(step.result) if step and step.result else result:
            lines[-1:] = _returning(lines[-1:], result)
        inputs = [
            self.spelled(key) + ("=None" if step and step.is_optional(key) else "")
            for key in methods.inputs_of(method)
        ]
        code = editor.nested(f"def {method.name}({', '.join(['self', *inputs])})", joined(lines))
        decorator = f"@{self.context.support(method.owner, 'v1.compiled_step')}\n"
        return code if method is methods.call else decorator + code

    def _call(self, method: Method, wanted: list[Key]) -> str:
        callee = "self" if method is self.methods.call else f"self.{method.name}"
        call = f"{callee}({', '.join(map(self.spelled, self.methods.inputs_of(method)))})"
        targets = [self.spelled(key) if key in wanted else "_" for key in method.results]
        return f"{', '.join(targets)} = {call}" if wanted else call


def _returning(last: list[str], result: str) -> list[str]:
    """The end of a method. A result that its last line computes is returned there."""
    start = re.compile(rf"^{re.escape(result)} = ", re.M)
    body = ast.parse("".join(last).replace(texts.STRING_NEWLINE, "\n")).body
    is_plain = len(body) == 1 and len(getattr(body[0], "targets", ())) == 1
    if is_plain and len(start.findall(last[0])) == 1:
        return [start.sub("return ", last[0])]
    return [*last, f"return {result}"]

"""Makes models of the program's own classes: one that has a session, or one that is a network."""

import ast
from collections.abc import Iterator
from typing import Any

from tfmigrate.analysis.flow import Instance
from tfmigrate.analysis.graph_building import lifted_roots
from tfmigrate.analysis.modules import (
    ancestors,
    code_of,
    function_of,
    is_called,
    is_decorated,
    module_of,
    parameters,
    parent,
    scope_of,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import (
    identifier,
    is_store,
    keyword_value,
    method_name,
)
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context, Unsupported
from tfmigrate.engine.registry import project_rule
from tfmigrate.engine.wrappers import put_under_strategy
from tfmigrate.rules.session.codes import STAYS_TRACED
from tfmigrate.rules.session.edits import dissolve
from tfmigrate.rules.session.model_blocks import is_in_text, is_reserved

# A model that is driven by its steps never calls these itself.
_REPLACEABLE = ("__init__", "evaluate", "fit", "predict", "save", "test_step", "train_step")
# What a constructor cannot do while it is traced, or once the strategy exists.
_UNTRACEABLE = (
    *("tf.random.set_seed", "tf.config.", "keras_support.distribute.grow_gpu_memory"),
    *("keras_support.v1.Monitor", tf1_names.MODEL, "keras.models.", "keras.Model"),
)
_EAGER = ("numpy", "add_summary", "environ", "restart", "fit", "predict")


def constructor_of(owner: ast.ClassDef) -> Any:
    return next((x for x in owner.body if getattr(x, "name", "") == "__init__"), None)


def generated_classes(context: Context) -> Iterator[ast.ClassDef]:
    """The models whose base this run wrote."""
    for path, names in context.run.generated_names.items():
        for node in context.project.modules[path].all(ast.ClassDef):
            if node.name in names and tf1_names.MODEL in context.project.outside_bases(node):
                yield node


def final_classes(context: Context) -> list[ast.ClassDef]:
    """Those of `generated_classes` that no other extends."""
    models = list(generated_classes(context))
    bases = {base for each in models for base in context.project.lineage(each)[1:]}
    return [each for each in models if each not in bases]


def own_attributes(owner: ast.ClassDef) -> list[ast.Attribute]:
    nodes = (x for x in ast.walk(owner) if isinstance(x, ast.Attribute))
    return [each for each in nodes if getattr(each.value, "id", "") == "self"]


def may_be_of(project: Project, node: ast.Attribute, owners: list[ast.ClassDef]) -> bool | None:
    """Whether it is an attribute of such an object; None if its object is not known."""
    values = project.flow.values(node.value)
    if project.name_of(node.value) or values:
        return any(isinstance(x, Instance) and x.node in owners for x in values)
    return None


@project_rule
def inline_session_makers(context: Context) -> None:
    """A function that only opened a session now gives back the model that it is given."""
    for module in (
        context.modules
        if context.project.calls_of(tf1_names.MODEL) or context.run.generated_names
        else ()
    ):
        for function in module.all(ast.FunctionDef):
            *before, last = function.body
            name = getattr(getattr(last, "value", None), "id", "")
            is_given = name.endswith("model") and name in map(identifier, function.args.kwonlyargs)
            is_idle = all(
                isinstance(getattr(x, "value", x), ast.Constant | ast.Pass) for x in before
            )
            if isinstance(last, ast.Return) and is_given and is_idle:
                _inline(context, function, name, before)


def _inline(context: Context, function: ast.FunctionDef, name: str, before: list[Any]) -> None:
    project, calls = context.project, context.project.callers(function)
    mentions = [*project.attributes(function.name)]
    mentions += [x for each in project.modules.values() for x in each.uses.get(function.name, ())]  # type: ignore[misc]
    imported = (x for x in project.all(ast.alias) if x.name == function.name)
    is_old = "return " + name in context.run.originals[module_of(function).path].text
    stores = any(
        is_store(x) for each in before for x in ast.walk(each) if not isinstance(x, ast.Name)
    )
    if is_old or stores or any(imported) or {*map(parent, mentions)} != {*calls}:
        return
    if any(ast.Call in map(type, list(ast.walk(x))[1:]) for x in calls):
        return
    for call in calls:
        model, statement, editor = keyword_value(call, name), parent(call), context.editor(call)
        assert model is not None
        targets = list(map(ast.unparse, getattr(statement, "targets", ())))
        if isinstance(statement, ast.Expr) or targets == [ast.unparse(model)]:
            editor.remove(statement)
        else:
            editor.replace(call, editor.text(model))
    context.editor(function).remove(function)


@project_rule
def make_models_of_classes(context: Context) -> None:
    for owner in list(generated_classes(context)):
        _extend_network(context, owner)
    making: list[ast.stmt] = []
    for call in context.project.calls_of(tf1_names.MODEL):
        function = function_of(call)
        is_new = not context.run.originals[module_of(call).path].is_converted
        if is_new and getattr(function, "name", "") == "__init__":
            try:
                making += _Owner(context, call).convert()
            except Unsupported as refusal:
                message = f"this class holds a model and is none itself, since {refusal.cause}"
                context.report(STAYS_TRACED, call, message)
    for statement in dict.fromkeys(making):
        put_under_strategy(context, statement)


def _constructions(context: Context, owner: Any) -> list[ast.Call]:
    """The calls that make its objects. Gives up unless it could have a model for its base."""
    project, module = context.project, module_of(owner)
    bases = [x for x in getattr(owner, "bases", ()) if project.name_of(x) != "builtins.object"]
    if parent(owner) is not module.tree or bases or owner.keywords or owner.decorator_list:
        raise Unsupported("it is nested, or has a base or a decorator")
    if any(project.called(x) == "builtins.super" for x in ast.walk(owner)):
        raise Unsupported("it calls `super`")
    if (
        module.path not in context.run.writable
        or parameters(constructor_of(owner))[0].arg != "self"
    ):
        raise Unsupported("its constructor cannot be changed")
    members = [x for x in module.scopes[owner].bindings if x not in _REPLACEABLE]
    members += [each.attr for each in own_attributes(owner) if is_store(each)]
    stores = (x for x in project.all(ast.Attribute) if is_store(x) and is_reserved(project, x.attr))
    members += [each.attr for each in stores if may_be_of(project, each, [owner])]
    for name in members:
        if is_reserved(project, name):
            raise Unsupported(f"a Keras model needs the name `{name}`")
    references = project.references(Variable(module.scope, owner.name))
    uses = [x for x in references if not isinstance(x, ast.alias)]
    if not uses or not all(is_called(x) and module_of(x) in context.modules for x in uses):
        raise Unsupported("not all that make its objects can be seen")
    return list(map(parent, uses))


def _give_base(context: Context, owner: ast.ClassDef, options: str = "") -> None:
    editor, module = context.editor(owner), module_of(owner)
    start = module.text.index(owner.name, module.span(owner)[0] + len("class")) + len(owner.name)
    base = context.support(owner, "v1.FedModel")
    editor.replace_between(start, module.text.index(":", start), f"({base})")
    function = constructor_of(owner)
    first = function.body[ast.get_docstring(function) is not None :][0]
    editor.insert_before(first, f"super().__init__({options})")
    context.run.generated_names.setdefault(module.path, set()).add(owner.name)


def _holder_uses(project: Project, target: Any, owner: ast.ClassDef) -> list[Any]:
    """All mentions of a variable or an attribute of a constructor, which sets it just once."""
    if isinstance(target, ast.Name):
        found: list[Any] = [*scope_of(target).bindings[target.id], *uses_of(target, target.id)]
    else:
        is_own = {x: may_be_of(project, x, [owner]) for x in project.attributes(target.attr)}
        found = [each for each, answer in is_own.items() if answer]
        shared = (x for x in found if len(project.flow.values(x.value)) > 1)
        if None in is_own.values() or any(shared):
            raise Unsupported(f"not all that read `{target.attr}` can be told apart")
    if sum(not isinstance(getattr(x, "ctx", None), ast.Load) for x in found) > 1:
        raise Unsupported(f"`{identifier(target)}` is set again")
    if any(map(is_in_text, found)):
        raise Unsupported(f"a text shows `{identifier(target)}`")
    return [each for each in found if each is not target]


def _use_object(context: Context, use: Any) -> None:
    """The object takes the place of what it held."""
    editor = context.editor(use)
    if isinstance(use, ast.Name):
        editor.replace(use, "self")
    else:
        span = module_of(use).span
        editor.replace_between(span(use)[1] - len(f".{use.attr}"), span(use)[1], "")


def _extend_network(context: Context, model: ast.ClassDef) -> None:
    """A model that begins with a network, whose constructor makes the inputs, extends its class."""
    project, function = context.project, constructor_of(model)
    match getattr(function, "body", None):
        case [
            ast.Expr(ast.Call(keywords=[])) as start,
            ast.Assign([target], ast.Call() as call) as made,
            *_,
        ]:
            kinds = [x.node for x in project.flow.values(call) if isinstance(x, Instance)]
        case _:
            return
    if len(kinds) != 1 or not constructor_of(network := kinds[0]):
        return
    has_inputs = any(project.called(x) in tf1_names.INPUTS for x in ast.walk(network))
    is_plain = isinstance(target, ast.Name | ast.Attribute) and "self" not in map(
        identifier, ast.walk(call)
    )
    if not (has_inputs and is_plain) or _names_in(network) & _names_in(model) - {"__init__"}:
        return
    try:
        if _constructions(context, network) != [call] or not _is_defined_before(call, model):
            return
        uses = _holder_uses(project, target, model)
    except Unsupported:
        return
    if not all(isinstance(parent(use), ast.Attribute) for use in uses):
        return
    editor = context.editor(model)
    for use in uses:
        _use_object(context, use)
    _give_base(context, network)
    calls = module_of(model).uses[model.name]
    if len(model.body) == 1 and function.body == [start, made] and len(calls) == 1:
        # It would add nothing. Its parameters have the names of its caller's variables.
        code = texts.indent_rest(editor.code(call), editor.indentation(statement_of(calls[0])))
        editor.replace(parent(calls[0]), code)
        editor.remove(model)
        return
    editor.replace(model.bases[0], editor.text(call.func))
    editor.remove(start)
    span = module_of(model).span
    editor.replace_between(span(made)[0], span(call.func)[1], "super().__init__")


def _names_in(owner: ast.ClassDef) -> set[str]:
    stored = (each.attr for each in own_attributes(owner) if is_store(each))
    return {*stored, *module_of(owner).scopes[owner].bindings}


def _is_defined_before(call: Any, model: ast.ClassDef) -> bool:
    root = next(x for x in ast.walk(call.func) if isinstance(x, ast.Name))
    bindings = module_of(model).scope.bindings.get(root.id, ())
    is_global = scope_of(root).owner_of(root.id) is module_of(model).scope
    return is_global and all(statement_of(x).lineno < model.lineno for x in bindings)


class _Owner:
    """A class whose constructor makes a model."""

    def __init__(self, context: Context, made: ast.Call) -> None:
        self.context, self.project, self.made = context, context.project, made
        self.function: Any = function_of(made)
        self.owner, self.editor = parent(self.function), context.editor(made)
        self.scope_block = parent(statement_of(made))

    def convert(self) -> list[ast.stmt]:
        """Returns the statements that make its objects."""
        calls = _constructions(self.context, self.owner)
        statements = list(map(statement_of, calls))
        if not all(isinstance(x, ast.Assign | ast.Expr | ast.Return) for x in statements):
            raise Unsupported("an object is made in the head of a block")
        roots = lifted_roots(self.project)
        traced = {*roots, *self.project.reach(roots)}
        if any(not traced.isdisjoint(ancestors(each)) for each in calls):
            raise Unsupported("another model's code makes its objects")
        self._refuse_untraceable()
        aliases, uses = self._holders()
        blocks = [x for use in uses if (x := self._needless_block(use))]
        for use in uses:
            if statement_of(use) not in aliases:
                _use_object(self.context, use)
        _give_base(self.context, self.owner, ", ".join(map(self.editor.text, self.made.keywords)))
        for statement in [self.scope_block, *aliases]:
            self.editor.remove(statement)
        for block in blocks:
            dissolve(self.editor, block)
        return statements

    def _refuse_untraceable(self) -> None:
        project, is_alone = self.project, self.scope_block.body == [parent(self.made)]
        if self.scope_block not in self.function.body or not is_alone:
            raise Unsupported("its constructor makes the model only in some cases")
        reached = project.reach([self.function])
        steps = [x for x in reached if is_decorated(x, "compiled_step")]
        if any(getattr(each, "name", "").startswith("train_") for each in steps):
            raise Unsupported("its constructor also trains")
        for node in code_of(reached):
            is_eager = getattr(node, "attr", "") in _EAGER
            if is_eager or (
                node is not self.made and project.called(node).startswith(_UNTRACEABLE)
            ):
                raise Unsupported(
                    f"its constructor uses `{ast.unparse(getattr(node, 'func', node))}`"
                )

    def _holders(self) -> tuple[list[ast.stmt], list[Any]]:
        """The statements that give the model further names, and all uses of its names."""
        aliases: list[ast.stmt] = []
        uses: list[Any] = []
        pending = list(parent(self.made).targets)
        while pending:
            target = pending.pop()
            if not isinstance(target, ast.Name) and target not in own_attributes(self.owner):
                raise Unsupported("its constructor stores the model elsewhere")
            for use in _holder_uses(self.project, target, self.owner):
                uses.append(use)
                statement, targets = parent(use), getattr(parent(use), "targets", [])
                is_stored = {*targets} <= {*own_attributes(self.owner)}
                if targets and (statement in self.function.body or is_stored):
                    aliases.append(statement)
                    pending += targets
        return aliases, uses

    def _needless_block(self, use: ast.expr) -> ast.With | None:
        """The `tracing()` of this use, if only the constructor runs it."""
        block, function, call = statement_of(use), function_of(use), parent(parent(use))
        if not isinstance(block, ast.With) or [x.context_expr for x in block.items] != [call]:
            return None
        if method_name(call) != "tracing" or identifier(getattr(use, "value", use)) not in (
            "self",
            identifier(use),
        ):
            return None
        callers = {*map(function_of, self.project.callers(function))}
        is_inside = function is self.function or callers == {self.function}
        return block if is_inside and parent(function) is self.owner else None

"""Variables that nothing reads, and values that are made in a roundabout way."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from tfmigrate.analysis.modules import (
    Module,
    Scope,
    ancestors,
    bindings_of,
    function_of,
    is_called,
    parent,
    scope_of,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.names import Names
from tfmigrate.analysis.node_forms import assigned_name, last_name, positional
from tfmigrate.analysis.signatures import is_none, parse_signature, try_bind
from tfmigrate.editing import text as texts
from tfmigrate.editing.editor import Editor
from tfmigrate.rules.finish.tidying.blemishes import (
    Blemish,
    Mend,
    has_comment,
    is_pure,
    next_statement,
    outside_name,
    removing,
)

UNREAD = "unread"
_READ_BY_NAME = ("locals", "vars", "globals", "eval", "exec")


def unread_variables(names: Names, module: Module) -> Iterator[Blemish]:
    looking = _looking(module)
    for scope in module.scopes.values():
        if not isinstance(scope.node, ast.FunctionDef | ast.Module):
            continue
        for name, bindings in scope.bindings.items():
            if name.startswith("_") or (
                name in module.uses and scope in module.uses_by_owner(name)
            ):
                continue
            is_open = looking if scope is module.scope else scope in looking
            if not is_open and (scope, name) not in module.outer_variables:
                for binding in bindings:
                    yield from _unread(names, scope, name, binding)


def _unread(names: Names, scope: Scope, name: str, binding: Any) -> Iterator[Blemish]:
    above, is_local = parent(binding), scope.parent is not None
    mend: Mend | None = None
    node = binding
    if isinstance(binding, ast.FunctionDef):
        mend = removing(binding) if is_local and not binding.decorator_list else None
    elif not isinstance(binding, ast.Name) or _is_alias(names, binding):
        return
    elif assigned_name(above) is binding:
        node, mend = above, _without_target(names, above, is_local)
    elif isinstance(above, ast.withitem):
        node, mend = parent(above), _without_name(above)
    elif isinstance(above, ast.Tuple | ast.For) and is_local and "_" not in scope.module.uses:
        mend = lambda editor: editor.replace(binding, "_")  # noqa: E731
    # A notebook's magic may name a variable, as in `!ls $folder`.
    is_named = re.compile(rf"[${{]{name}\b").search
    yield Blemish(
        node, UNREAD, name, lambda x: mend(x) if mend and not is_named(x.module.text) else None
    )


def unread_containers(names: Names, module: Module) -> Iterator[Blemish]:
    """A local dict or list that is only filled. Once it is not, it is an unread variable."""
    for made in (*module.all(ast.Dict), *module.all(ast.List)):
        target, scope = assigned_name(parent(made)), scope_of(made)
        if target is None or not isinstance(scope.node, ast.FunctionDef):
            continue
        is_private = scope.bindings.get(target.id) == [target] and not _looking(module) & {scope}
        fills = [_filling(names, use) for use in uses_of(target, target.id)] if is_private else []
        if all(fills):
            yield from (Blemish(x, UNREAD, target.id, removing(x)) for x in fills if x)


def unread_series(names: Names, module: Module) -> Iterator[Blemish]:
    """A local that only `n = n * 2` reads. Once that is gone, it is an unread variable."""
    for statement in module.all(ast.Assign):
        target, value = assigned_name(statement), statement.value
        if target is None or not isinstance(value, ast.BinOp):
            continue
        if getattr(value.left, "id", "") != target.id:
            continue
        scope = scope_of(statement)
        is_local = isinstance(scope.node, ast.FunctionDef) and target.id in scope.bindings
        if is_local and scope not in _looking(module):
            readers = map(statement_of, uses_of(target, target.id))
            if all(_only_renews(names, each, target) for each in readers):
                yield Blemish(statement, UNREAD, target.id, removing(statement))


def _only_renews(names: Names, statement: ast.stmt, variable: ast.Name) -> bool:
    is_same = getattr(assigned_name(statement), "id", "") == variable.id
    is_beside = scope_of(statement) is scope_of(variable)
    return is_same and is_beside and is_pure(names, statement)


def _filling(names: Names, use: ast.Name) -> ast.stmt | None:
    match statement := statement_of(use):
        case ast.Assign([ast.Subscript(owner, key)], value) if owner is use:
            return statement if is_pure(names, key) and is_pure(names, value) else None
        case ast.Expr(ast.Call(ast.Attribute(owner, "append"), [value])) if owner is use:
            return statement if is_pure(names, value) else None
    return None


def _looking(module: Module) -> set[Scope]:
    uses = (use for name in _READ_BY_NAME for use in module.uses.get(name, ()))
    return {scope_of(x) for x in uses if not (x.id == "vars" and positional(parent(x)))}


def _is_alias(names: Names, binding: ast.Name) -> bool:
    """Those are for `unused_imports`."""
    return isinstance(names.resolve(binding), str)


def _without_target(names: Names, statement: ast.Assign, is_local: bool) -> Mend | None:
    if is_pure(names, statement.value):
        return removing(statement)
    items = getattr(statement.value, "elts", [statement.value])
    acting = [each for each in items if not is_pure(names, each)]
    # An object may have to stay alive, as a server or a temporary folder does.
    if not is_local or not all(_may_be_dropped(names, each) for each in acting):
        return None

    def mend(editor: Editor) -> None:
        calls = (texts.parenthesized(editor.code(each), 0) for each in acting)
        editor.replace_statement(statement, "\n".join(calls))

    return mend


def _may_be_dropped(names: Names, value: ast.expr) -> bool:
    """The result of a function, or a model that was made for what its constructor does."""
    if not isinstance(value, ast.Call):
        return False
    kind = getattr(names.resolve(value.func), "definition", None)
    bases = (outside_name(names, base) for base in getattr(kind, "bases", ()))
    return last_name(value).islower() or any(x.endswith((".FedModel", ".StepModel")) for x in bases)


def _without_name(item: ast.withitem) -> Mend:
    def mend(editor: Editor) -> None:
        (_, after), (start, end) = map(editor.module.span, (item.context_expr, item.optional_vars))
        kept = re.sub(r"[\s\\]*as[\s\\]*$", "", editor.source[after:start])
        if kept != editor.source[after:start]:
            editor.replace_between(after, end, kept)

    return mend


def idle_statements(names: Names, module: Module) -> Iterator[Blemish]:
    for statement in module.all(ast.Assign):
        target, value = assigned_name(statement), statement.value
        is_same = target and isinstance(value, ast.Name) and value.id == target.id
        if target and is_same and not isinstance(scope_of(statement).node, ast.ClassDef):
            yield Blemish(statement, "idle", target.id, removing(statement))
    for line in module.all(ast.Expr):
        is_bare = type(line.value) is ast.Name or is_none(line.value)
        # The last value of a notebook's cell is shown.
        if is_bare and not isinstance(function_of(line), ast.Module):
            yield Blemish(line, "idle", ast.unparse(line), removing(line))


def variables_only_returned(names: Names, module: Module) -> Iterator[Blemish]:
    """`x = f()` right before `return x`."""
    for last in module.all(ast.Return):
        if not isinstance(last.value, ast.Name):
            continue
        name, scope = last.value.id, scope_of(last)
        for statement in map(parent, scope.bindings.get(name, ())):
            target = assigned_name(statement)
            if target is None or _run_after(statement) is not last:
                continue
            is_seen = any(scope_of(use) is not scope for use in uses_of(target, name))
            is_guarded = any(getattr(each, "finalbody", None) for each in ancestors(last))
            if not is_seen and not is_guarded and (scope, name) not in module.outer_variables:
                yield Blemish(statement, "returned", name, _returning(statement, last), last)


def _run_after(statement: ast.stmt) -> ast.stmt | None:
    """The next one, also past the end of a scope for ops."""
    while (following := next_statement(statement)) is None:
        statement = parent(statement)
        opened = [last_name(x.context_expr) for x in getattr(statement, "items", ())]
        if not opened or not all(x.endswith(("_scope", "device")) for x in opened):
            break
    return following


def _returning(statement: ast.Assign, last: ast.Return) -> Mend:
    def mend(editor: Editor) -> None:
        start, end = editor.module.span(statement)[0], editor.module.span(last)[1]
        is_last = not editor.source[end : editor.line_end(last)].strip()
        if not (editor.starts_line(statement) and editor.starts_line(last) and is_last):
            return
        own = editor.source[start : editor.line_end(statement)]
        above = editor.source[start + len(own) : end].rpartition("\n")[0]
        # What was said of the `return` stays above it.
        said = [line.strip() for line in above.split("\n") if line.strip()]
        lines = [*said, f"return {own.partition('=')[2].lstrip(' ')}"]
        editor.replace_between(start, end, f"\n{editor.indentation(statement)}".join(lines))

    return mend


def copying_comprehensions(names: Names, module: Module) -> Iterator[Blemish]:
    """`[x for x in items]`"""
    for node in module.all(ast.ListComp):
        match node:
            case ast.ListComp(ast.Name(item), [ast.comprehension(ast.Name(each), items, [], 0)]):
                if item == each and not has_comment(node) and not scope_of(node).owner_of("list"):
                    yield Blemish(node, "copy", item, _listing(node, items))


def _listing(node: ast.ListComp, items: ast.expr) -> Mend:
    return lambda editor: editor.replace(
        node, f"list({texts.parenthesized(editor.text(items), texts.ARGUMENT)})"
    )


def lambdas_called_at_once(names: Names, module: Module) -> Iterator[Blemish]:
    for function in module.all(ast.Lambda):
        call = parent(function)
        if getattr(call, "func", None) is function and not has_comment(call):
            yield Blemish(call, "lambda", ast.unparse(function.args), _inlining(names, call))


def _inlining(names: Names, call: Any) -> Mend:
    def mend(editor: Editor) -> None:
        function, signature = call.func, ast.unparse(call.func.args)
        given, wanted = try_bind(call, signature), parse_signature(signature)
        if given is None or wanted.rest or wanted.takes_more:
            return
        values = wanted.defaults | {name: editor.text(value) for name, value in given.items()}
        inside = list(ast.walk(function.body))
        nests = any(isinstance(x, ast.Lambda | ast.comprehension | ast.NamedExpr) for x in inside)
        simple = (isinstance(x, ast.Name | ast.Constant | ast.Attribute) for x in given.values())
        if (
            (nests and signature)
            or not all(simple)
            or not all(is_pure(names, x) for x in given.values())
        ):
            return
        if values.keys() == {*wanted.positional, *wanted.keyword_only}:
            for use in (x for x in inside if isinstance(x, ast.Name) and x.id in values):
                editor.replace(use, values[use.id])
            editor.replace(call, editor.text(function.body))

    return mend


def lambdas_that_only_call(names: Names, module: Module) -> Iterator[Blemish]:
    """`lambda: f()`, for a function that is defined above it."""
    for function in module.all(ast.Lambda):
        match function.body:
            case ast.Call(ast.Name() as callee, [], []) if not ast.unparse(function.args):
                defined: list[Any] = bindings_of(callee)
                is_fixed = [*map(type, defined)] == [ast.FunctionDef]
                is_fixed = is_fixed and not ast.unparse(
                    defined[0].args
                )  # Or it might be given some.
                if is_fixed and defined[0].end_lineno < function.lineno and not is_called(function):
                    yield Blemish(function, "forwarding", callee.id, _naming(function, callee.id))


def _naming(function: ast.Lambda, name: str) -> Mend:
    return lambda editor: editor.replace(function, name)

"""A loop whose body is one scope with several layers gets a function for it, and so one layer."""

import ast
import re
from dataclasses import dataclass

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.modules import (
    ancestors,
    block_of,
    contains,
    function_of,
    is_called,
    module_of,
    parent,
    statement_of,
)
from tfmigrate.analysis.node_forms import identifier, is_store, method_name, positional, receiver
from tfmigrate.editing.naming import snake_case
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.lift.helpers import lifting
from tfmigrate.rules.lift.helpers.classes import body_text
from tfmigrate.rules.lift.helpers.leaves import NAME_SCOPE, SCOPE, Kind
from tfmigrate.rules.lift.helpers.liveness import Liveness, is_from_around, is_variable_of
from tfmigrate.rules.lift.helpers.naming import stem
from tfmigrate.rules.lift.helpers.needs import is_own_attribute

_FEWEST_LAYERS = 3
_MOST_RESULTS = 2
_JUMPS = (ast.Return, ast.Break, ast.Continue, ast.Yield, ast.YieldFrom, ast.Await)
_BINDERS = (ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom, ast.ClassDef, ast.Try, ast.Delete)


@dataclass
class Block:
    scope: ast.With
    name: ast.expr  # Of the scope.
    inputs: dict[str, str]  # Each parameter with its argument.
    results: list[str]
    tail: list[ast.stmt]  # What collects a result, and stays in the loop.
    collected: str


@project_rule
def blocks(context: Context) -> None:
    project = context.project
    openings = map(statement_of, project.calls_of(SCOPE, NAME_SCOPE))
    scopes = [x for x in openings if isinstance(x, ast.With) and _is_body_of_loop(x)]
    if not scopes or not project.calls_of(*lifting.MAKERS):
        return
    planner, names = lifting.planned(context, only=set(map(function_of, scopes))), set()
    for scope in dict.fromkeys(scopes):
        function = function_of(scope)
        plan = planner.plans.get(function)
        placed = [x for x in plan.placed if contains(scope, x.site.node)] if plan else []
        inside = (node for node in ast.walk(scope) if isinstance(node, ast.Call))
        variables = [x for x in inside if project.called(x).endswith(".new_weight")]
        is_known = function in planner.found.helpers or plan is not None
        is_rich = sum(x.site.kind is not Kind.WEIGHTLESS for x in placed) >= _FEWEST_LAYERS
        # Only a layer of its own can hold a `tf.Variable` that is made in a loop.
        can_hold = is_known and len(variables) > 1 and planner.settings.is_copied(parent(scope))
        if (is_rich or can_hold) and planner.found.is_open(scope) and (block := _read(scope)):
            name = _function_name(block)
            taken = {x.lower().replace("_", "") for x in module_of(scope).identifiers}
            if name.replace("_", "") not in taken and (module_of(scope), name) not in names:
                names.add((module_of(scope), name))
                _extract(context, block, name)


def _is_body_of_loop(scope: ast.With) -> bool:
    loop, function = parent(scope), function_of(scope)
    if not isinstance(loop, ast.For) or not isinstance(function, ast.FunctionDef):
        return False
    around = (x for x in ancestors(loop) if contains(function, x))
    withs = [each for each in loop.body if isinstance(each, ast.With)]
    return withs == [scope] and not any(
        isinstance(x, ast.For | ast.While | ast.Try) for x in around
    )


def _tail(scope: ast.With) -> list[ast.stmt]:
    """A last `outputs.append(x)`, however deep in scopes."""
    last: ast.stmt = scope
    while isinstance(last, ast.With):
        last = last.body[-1]
    call = getattr(last, "value", None)
    collects = method_name(call) == "append" and isinstance(positional(call), ast.Name)
    plain = isinstance(receiver(call), ast.Name) or is_own_attribute(receiver(call) or last)
    holder = ast.unparse(receiver(call) or last)
    is_outer = not any(is_store(x) and ast.unparse(x) == holder for x in ast.walk(scope))
    stands_alone = isinstance(last, ast.Expr) and len(block_of(last)) > 1
    return [last] if collects and plain and is_outer and stands_alone else []


def _read(scope: ast.With) -> Block | None:
    function, tail = function_of(scope), _tail(scope)
    name, module = positional(scope.items[0].context_expr), module_of(scope)
    staying = {x for each in tail for x in ast.walk(each)}
    inside = [x for x in ast.walk(scope) if x not in staying]
    if name is None or len(scope.items) > 1 or scope.body[0].lineno == scope.lineno:
        return None
    if any(isinstance(x, _JUMPS + _BINDERS) and function_of(x) is function for x in inside):
        return None
    names = [x for x in inside if isinstance(x, ast.Name) and not contains(name, x)]
    attributes = [parent(x) for x in names if x.id == "self"]
    if any(not is_own_attribute(x) or is_store(x) or is_called(x) for x in attributes):
        return None
    if any(is_from_around(function, x) for x in names) or _is_read_by_closures(scope, names):
        return None
    own = Liveness(function).run([scope])
    used = {x.id for x in names if is_variable_of(function, x)}
    inputs = [x for x in own.read_first if x in used and x != "self"]
    stored = list(dict.fromkeys(x.id for x in names if is_store(x) and x.id in used))
    stored += [x.name for x in inside if isinstance(x, ast.FunctionDef)]
    wanted = _read_later(scope).keys() | set(inputs)
    collected = _collected(tail[0], wanted) if tail else ""
    wanted.add(collected)
    results = [each for each in stored if each in wanted]
    inputs += [x for x in results if x not in own.surely_set and x not in inputs]
    brought = {x.attr.lstrip("_"): ast.unparse(x) for x in attributes}
    words = {identifier(x) for x in inside if isinstance(x, ast.Name | ast.arg)}
    if not 0 < len(results) <= _MOST_RESULTS or not _set_before(scope).issuperset(inputs):
        return None
    if words & {"scope", "", *brought} or len(brought) < len({x.attr for x in attributes}):
        return None
    if any(module.source(x) != ast.unparse(x) for x in attributes):
        return None
    first = sorted(inputs, key=lambda each: each not in results)
    return Block(scope, name, {x: x for x in first} | brought, results, tail, collected)


def _is_read_by_closures(scope: ast.With, names: list[ast.Name]) -> bool:
    """Whether a function outside the block sees a variable that the block sets."""
    function, stored = function_of(scope), {x.id for x in names if is_store(x)}
    reads = (x for name in stored for x in module_of(scope).uses.get(name, ()))
    return any(
        is_variable_of(function, x) and function_of(x) is not function and not contains(scope, x)
        for x in reads
    )


def _set_before(scope: ast.With) -> set[str]:
    function, loop = function_of(scope), parent(scope)
    assert isinstance(function, ast.FunctionDef)
    found = {x.arg for x in ast.walk(function.args) if isinstance(x, ast.arg)}
    found |= {x.id for x in ast.walk(loop.target) if isinstance(x, ast.Name)}
    for statement in (x for x in (scope, *ancestors(scope)) if contains(function, parent(x))):
        assert isinstance(statement, ast.stmt)
        block = block_of(statement)
        found |= Liveness(function).run(block[: block.index(statement)]).surely_set
    return found


def _collected(tail: ast.stmt, wanted: set[str]) -> str:
    """The variable that it appends; or one that was just given the same value, and is needed."""
    name = identifier(positional(getattr(tail, "value", None)) or tail)
    match block_of(tail)[-2]:
        case ast.Assign([ast.Name(copy)], ast.Name(source)) if source == name and copy in wanted:
            return copy
    return name


def _read_later(scope: ast.With) -> dict[str, None]:
    """After the block: in the rest of the round, in the next one, or after the loop."""
    function, loop = function_of(scope), parent(scope)
    found = Liveness(function).run(loop.body[: loop.body.index(scope)]).read_first
    found |= {x.id: None for x in ast.walk(scope.items[0]) if isinstance(x, ast.Name)}
    for statement in (x for x in (scope, *ancestors(scope)) if contains(function, parent(x))):
        assert isinstance(statement, ast.stmt)
        block = block_of(statement)
        found |= Liveness(function).run(block[block.index(statement) + 1 :]).read_first
    return found | Liveness(function).run(loop.orelse).read_first


def _function_name(block: Block) -> str:
    word = "" if isinstance(constant(block.name), str) else stem(block.name)
    if word and not re.fullmatch(r"(num_)?(layer|block|unit|level|h|l)s?", word):
        return word if word[0].isalpha() else "block"
    function = function_of(block.scope)
    owner = parent(function) if isinstance(parent(function), ast.ClassDef) else function
    name = getattr(function, "name", "")
    name = snake_case(getattr(owner, "name", "") if name in ("__init__", "call") else name)
    words = [x for x in name.split("_") if x not in ("", "build", "create", "fn", "get", "model")]
    return "_".join([*words, "block"])


def _extract(context: Context, block: Block, name: str) -> None:
    scope, editor = block.scope, context.editor(block.scope)
    for statement in block.tail:
        editor.replace(positional(getattr(statement, "value", None)) or statement, block.collected)
    tail = [editor.block([each], whole_lines=True) for each in block.tail]
    arguments = ", ".join([*block.inputs.values(), editor.text(block.name)])
    staying = {x for each in (block.name, *block.tail) for x in ast.walk(each)}
    for node in ast.walk(scope):
        if isinstance(node, ast.Attribute) and is_own_attribute(node) and node not in staying:
            editor.replace(node, node.attr.lstrip("_"))
    editor.replace(block.name, "scope")
    for statement in block.tail:
        editor.remove(statement, with_comments=True)
    results, head = ", ".join(block.results), editor.code(scope.items[0].context_expr)
    target = scope.items[0].optional_vars
    head = f"with {head}" + (f" as {editor.text(target)}" if target else "")
    body = editor.nested(head, body_text(editor, scope.body, scope.items[0].context_expr))
    code = editor.nested(
        f"def {name}({', '.join([*block.inputs, 'scope'])})", body, f"return {results}"
    )
    editor.replace_lines(scope, "\n".join([f"{results} = {name}({arguments})", *tail]))
    outermost = [scope, *ancestors(scope)][-2]
    assert isinstance(outermost, ast.stmt)
    editor.insert_before(outermost, f"{code}\n\n")

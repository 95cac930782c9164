"""Variables that workers make in different orders, or that only some of them make."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tfmigrate.analysis.modules import Comprehension, ancestors, function_of, module_of, parent
from tfmigrate.analysis.project import own_nodes
from tfmigrate.checks.origins import last_name, namesakes, origins, receiver, trail
from tfmigrate.checks.program import Fault, Fix, Program, code_of, quoted
from tfmigrate.checks.scopes import holds_weights, is_a
from tfmigrate.findings import Code, Severity

UNSTABLE_ORDER = Code(
    "TFM901",
    Severity.WARNING,
    "Variables are made in an order that differs between workers",
    "Workers pair their variables by the order of creation. A set's order depends on the process, "
    "and a listing's on the file system, so values are swapped silently, or fail on their shapes.",
    "Iterate in sorted order. `check --fix` does this where the items are names.",
    before="for name in set(features):\n    weights[name] = tf.Variable(tf.zeros(8), name=name)",
    after="for name in sorted(set(features)):\n"
    "    weights[name] = tf.Variable(tf.zeros(8), name=name)",
)
ROLE_VARIABLE = Code(
    "TFM902",
    Severity.ERROR,
    "Only some workers make a variable",
    "Making a variable in the scope is a broadcast in which all workers take part. If one stays "
    "out, the later ones pair up wrongly, and the job fails or hangs.",
    "Make it on every worker, or outside the scope.",
    before="with strategy.scope():\n    if is_chief:\n        best = tf.Variable(0.0)",
    after="with strategy.scope():\n    best = tf.Variable(0.0)",
)

_LISTINGS = {
    *("os.listdir", "glob.glob", "glob.iglob", "tf.io.gfile.listdir", "tf.io.gfile.glob"),
    *("tf.gfile.ListDirectory", "tf.gfile.Glob"),
}
_SET_METHODS = ("union", "intersection", "difference", "symmetric_difference")
_KEEPS_ORDER = {
    *("list", "tuple", "dict", "OrderedDict", "enumerate", "zip", "map", "filter", "iter"),
    *("reversed", "fromkeys"),
}
_ROLE = re.compile(
    r"chief|is_master|(?:task|worker)_?(?:id|index|type)|job_name|\brank\b|\[.task.\]",
    re.IGNORECASE,
)
_WEIGHTLESS = re.compile(r"Input|Dropout|Pool|Flatten|Reshape|Concat|Activation|ReLU|Lambda|Add$")


@dataclass(frozen=True)
class _Disorder:
    cause: str
    source: ast.AST
    read: ast.expr | None = None  # Where it is first iterated, and so where to sort it.


def unstable_order(program: Program) -> Iterator[Fault]:
    for module in program.project.modules.values():
        for loop in [*module.all(ast.For), *module.all(ast.comprehension)]:
            assert isinstance(loop, ast.For | ast.comprehension)
            body = loop.body if isinstance(loop, ast.For) else [parent(loop)]
            makes_variables = any(_variables_made(program, body))
            disorder = _disorder(program, loop.iter, set()) if makes_variables else None
            if disorder is None:
                continue
            origin = module_of(disorder.source)
            where = f" in {origin.path}" if origin is not module else ""
            message = (
                f"This makes variables in the order of {quoted(disorder.source)}{where}, "
                f"which depends on {disorder.cause}."
            )
            read = disorder.read if _holds_names(program, disorder.source, loop) else None
            fix = Fix(read, "sorted({})".format) if read else None
            yield Fault(UNSTABLE_ORDER, loop.iter, message, fix=fix)


def role_variable(program: Program) -> Iterator[Fault]:
    strategies = filter(None, (receiver(scope) for scope in program.scopes.values()))
    if not any(program.is_multi_worker(x) or not program.project.made(x) for x in strategies):
        return
    for module in program.project.modules.values():
        for branch in [*module.all(ast.If), *module.all(ast.IfExp)]:
            assert isinstance(branch, ast.If | ast.IfExp)
            if not _asks_for_role(program, branch.test) or _leaves_other_roles(branch):
                continue
            arms = [x if isinstance(x, list) else [x] for x in (branch.body, branch.orelse)]
            first, second = (
                list(filter(program.in_scope, _variables_made(program, x))) for x in arms
            )
            if [ast.dump(x) for x in first] != [ast.dump(x) for x in second]:
                message = f"Which variables are made here depends on {quoted(branch.test)}."
                milder = Severity.WARNING if len(first) == len(second) else None
                yield Fault(ROLE_VARIABLE, branch, message, milder)


def _asks_for_role(program: Program, test: ast.expr) -> bool:
    names = (x for x in own_nodes(test) if isinstance(x, ast.Name | ast.Attribute))
    parts = [test, *(origin for name in names for origin in origins(program.project, name))]
    return any(_ROLE.search(ast.unparse(x)) for x in parts if not isinstance(x, ast.Constant))


def _leaves_other_roles(branch: ast.If | ast.IfExp) -> bool:
    """Evaluators and parameter servers take no part in the workers' collectives."""
    tests = [x.test for x in (branch, *ancestors(branch)) if isinstance(x, ast.If | ast.IfExp)]
    return any(re.search(r"'(?:ps|evaluator)'|in .*'worker'", ast.unparse(test)) for test in tests)


def _variables_made(program: Program, body: list[ast.stmt] | list[ast.expr]) -> Iterator[ast.Call]:
    own = [node for statement in body for node in own_nodes(statement)]
    called = (x for node in own if isinstance(node, ast.Call) for x in program.callees(node.func))
    for node in (*own, *code_of(program.called_from(called))):
        if isinstance(node, ast.Call) and _makes_variable(program, node):
            yield node


def _makes_variable(program: Program, call: ast.Call) -> bool:
    name = last_name(call)
    if name in ("add_weight", "add_variable", "get_variable") or is_a(program, call, "metrics"):
        return True
    if re.fullmatch(
        r"tf\.layers\.(dense|conv\w+|batch_normalization)", program.project.called(call)
    ):
        return True
    return holds_weights(program, call) and not _WEIGHTLESS.search(name)


def _disorder(program: Program, node: ast.expr, seen: set[ast.AST]) -> _Disorder | None:
    """Why the order of the items of `node` may differ between workers."""
    steps = [step for step in trail(program.project, node) if step not in seen]
    seen.update(steps)
    changes = [change for step in steps for change in _changes(program, step)]
    if any(last_name(change) == "sort" for change in changes):
        return None
    for step in steps:
        if cause := _unordered(program, step):
            return _Disorder(cause, step, node)
        if isinstance(step, ast.IfExp) and _asks_for_role(program, step.test):
            return _Disorder("the worker's role", step)
    for change in changes:
        for outer in ancestors(change):
            if isinstance(outer, ast.If) and _asks_for_role(program, outer.test):
                return _Disorder("the worker's role", change)
    fills = (x.iter for change in changes for x in ancestors(change) if isinstance(x, ast.For))
    inputs = [*(x for step in steps for x in _ordered_by(step)), *fills]
    return next(filter(None, (_disorder(program, x, seen) for x in inputs)), None)


def _unordered(program: Program, node: ast.AST) -> str | None:
    called = program.project.called(node)
    if called in _LISTINGS or (receiver(node) and last_name(node) in ("iterdir", "glob", "rglob")):
        return "the file system"
    match node:
        case ast.Set(elts=items):
            numbers = all(isinstance(x, ast.Constant) and isinstance(x.value, int) for x in items)
            is_set = (len(items) > 1 and not numbers) or isinstance(items[0], ast.Starred)
        case ast.Call(args=args) if called in ("builtins.set", "builtins.frozenset"):
            is_set = not args or last_name(args[0]) != "range"
        case ast.BinOp(left=left, op=ast.BitAnd() | ast.BitOr() | ast.Sub(), right=right):
            sides = (x for side in (left, right) for x in origins(program.project, side))
            is_set = any(
                last_name(x) == "keys" or (not isinstance(x, ast.BinOp) and _unordered(program, x))
                for x in sides
            )
        case _:
            is_set = isinstance(node, ast.SetComp) or last_name(node) in _SET_METHODS
    return "each process's hash seed" if is_set else None


def _ordered_by(node: ast.AST) -> list[ast.expr]:
    """The collections whose order `node` takes over."""
    if isinstance(node, Comprehension):
        return [generator.iter for generator in node.generators]
    match node:
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return [left, right]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [item.value for item in items if isinstance(item, ast.Starred)]
        case ast.Subscript(value=value, slice=ast.Slice()):
            return [value]
        case ast.Call(func=ast.Attribute(value=value, attr="keys" | "values" | "items" | "copy")):
            return [value]
        case ast.Call(args=args) if last_name(node) in _KEEPS_ORDER:
            return args
    return []


def _changes(program: Program, node: ast.AST) -> Iterator[ast.AST]:
    """The calls and assignments that add to, or reorder, the list or dict that `node` names."""
    if not isinstance(node, ast.Name | ast.Attribute):
        return
    made = origins(program.project, node)
    for other in namesakes(node):
        above = parent(other)
        match above:
            case ast.Subscript(ctx=ast.Store(), value=value) if value is other:
                # Storing under the keys of a dict that has them already leaves its order alone.
                is_change = all(
                    not getattr(x, "keys", 0) and not isinstance(x, ast.DictComp) for x in made
                )
            case ast.Attribute(attr="append" | "extend" | "setdefault" | "sort" | "reverse"):
                is_change, above = True, parent(above)
            case _:
                is_change = False
        if not is_change or ast.unparse(other) != ast.unparse(node):
            continue
        if function_of(other) is function_of(node) or origins(program.project, other) == made:
            yield above


def _holds_names(program: Program, source: ast.AST, loop: ast.For | ast.comprehension) -> bool:
    """Whether the items are texts, which can be sorted."""
    if _unordered(program, source) == "the file system":
        return True
    parts = (x for node in own_nodes(source) for x in origins(program.project, node))
    literals = (getattr(part, "elts", None) or getattr(part, "keys", []) for part in parts)
    if any(
        items and all(isinstance(getattr(x, "value", 0), str) for x in items) for items in literals
    ):
        return True
    target = last_name(loop.target)
    around = loop if isinstance(loop, ast.For) else parent(loop)
    return any(
        isinstance(node, ast.keyword) and node.arg == "name" and last_name(node.value) == target
        for node in own_nodes(around)
    )

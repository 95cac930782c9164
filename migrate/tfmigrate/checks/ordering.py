"""Variables that workers make in different orders, or that only some of them make."""

import ast
import itertools
import re
from collections.abc import Iterator

from tfmigrate.analysis.modules import (
    ancestors,
    contains,
    module_of,
    parent,
)
from tfmigrate.analysis.orders import Orders, is_listing
from tfmigrate.analysis.project import own_nodes, place
from tfmigrate.checks.origins import last_name, namesakes, origins, receiver
from tfmigrate.checks.program import Fault, Fix, Program, code_of
from tfmigrate.checks.scopes import holds_weights, is_a
from tfmigrate.findings import Code, Severity, quoted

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

_ROLE = re.compile(
    r"chief|is_master|(?:task|worker)_?(?:id|index|type)|job_name|\brank\b|\[.task.\]",
    re.IGNORECASE,
)
_WEIGHTLESS = re.compile(r"Input|Dropout|Pool|Flatten|Reshape|Concat|Activation|ReLU|Lambda|Add$")


def unstable_order(program: Program) -> Iterator[Fault]:
    orders = Orders(program.project)
    for module in program.project.modules.values():
        for loop in module.nodes:
            if not isinstance(loop, ast.For | ast.comprehension):
                continue
            body = loop.body if isinstance(loop, ast.For) else [parent(loop)]
            if any(_variables_made(program, body)):
                orders.forget()
                orders.iterated(loop.iter)
                yield from itertools.islice(_disorders(program, orders, loop), 1)


def _disorders(
    program: Program, orders: Orders, loop: ast.For | ast.comprehension
) -> Iterator[Fault]:
    def fault(source: ast.AST, cause: str, fix: Fix | None = None) -> Fault:
        where = f" in {module_of(source).path}" if module_of(source) is not module_of(loop) else ""
        message = f"This makes variables in the order of {quoted(source)}{where}, which depends on"
        return Fault(UNSTABLE_ORDER, loop.iter, f"{message} {cause}.", fix=fix)

    values = sorted(orders.visited, key=place)
    reorderings = [call for value in values for call in _reorderings(value)]
    if any(last_name(call) == "sort" for call in reorderings):
        return
    for read, (source, *_) in orders.unordered.items():
        listed = is_listing(program.project, source)
        can_sort = listed or _holds_names(program, source, loop)
        fix = Fix(read, "sorted({})".format) if can_sort else None
        yield fault(source, "the file system" if listed else "each process's hash seed", fix)
    for node in (*values, *reorderings):
        branches = (x for x in (node, *ancestors(node)) if isinstance(x, ast.If | ast.IfExp))
        deciding = (x for x in branches if x is node or not contains(x, loop))
        if any(_asks_for_role(program, branch.test) for branch in deciding):
            yield fault(node, "the worker's role")


def _reorderings(value: ast.AST) -> list[ast.AST]:
    """The calls of `sort` and `reverse` on the list that `value` names."""
    others = namesakes(value) if isinstance(value, ast.Name | ast.Attribute) else []
    return [parent(parent(x)) for x in others if last_name(parent(x)) in ("sort", "reverse")]


def role_variable(program: Program) -> Iterator[Fault]:
    strategies = filter(None, (receiver(scope) for scope in program.scopes.values()))
    if not any(program.is_multi_worker(x) or not program.project.made(x) for x in strategies):
        return
    for module in program.project.modules.values():
        for branch in (x for x in module.nodes if isinstance(x, ast.If | ast.IfExp)):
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


def _holds_names(program: Program, source: ast.AST, loop: ast.For | ast.comprehension) -> bool:
    """Whether the items are texts, which can be sorted."""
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

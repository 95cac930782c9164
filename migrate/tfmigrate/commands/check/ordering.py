"""Variables that workers make in different orders."""

import ast
import itertools
from collections.abc import Iterator

from tfmigrate.analysis.modules import ancestors, code_of, contains, module_of, parent
from tfmigrate.analysis.node_forms import argument, last_name, receiver
from tfmigrate.analysis.orders import Orders, is_listing
from tfmigrate.analysis.project import own_nodes, place
from tfmigrate.analysis.roles import depends_on_role
from tfmigrate.base.findings import Code, Severity, quoted
from tfmigrate.commands.check.fault import Fault, Fix, fault
from tfmigrate.commands.check.program import Program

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


def unstable_order(program: Program) -> Iterator[Fault]:
    orders = Orders(program)
    for iterable, loop in _iterations(program):
        is_counted = last_name(iterable) == "range" and not program.scopes
        if not is_counted and _makes_variables(program, loop):
            orders.forget()
            orders.iterated(iterable)
            yield from itertools.islice(_disorders(program, orders, iterable, loop), 1)


def _iterations(program: Program) -> Iterator[tuple[ast.expr, ast.AST]]:
    """What is iterated, and the code that runs for each item."""
    for module in program.modules.values():
        yield from ((loop.iter, loop) for loop in module.all(ast.For))
        yield from ((each.iter, parent(each)) for each in module.all(ast.comprehension))
    for call in program.named_calls("map"):
        if len(call.args) > 1 and program.called(call) == "builtins.map":
            yield call.args[1], call
    for call in program.named_calls("pop"):
        loop = next((x for x in ancestors(call) if isinstance(x, ast.While)), None)
        if loop and not call.args and (owner := receiver(call)):
            yield owner, loop
    for call in program.named_calls("build"):
        if given := argument(call, 0, "var_list", "variables"):
            yield given, call


def _makes_variables(program: Program, loop: ast.AST) -> bool:
    if isinstance(loop, ast.Call) and last_name(loop) == "build":  # An optimizer's slots.
        makers = program.makers(receiver(loop) or loop)
        return any(program.is_a(maker.node, "optimizers") for maker in makers)
    body = loop.body if isinstance(loop, ast.For | ast.While) else [loop]
    code = [node for statement in body for node in own_nodes(statement)]
    if isinstance(loop, ast.Call):
        code += code_of(program.callees(loop.args[0]))
    calls = [node for node in code if isinstance(node, ast.Call)]
    return program.makes_variables(calls) or any(_builds_on_first_call(program, x) for x in calls)


def _builds_on_first_call(program: Program, node: ast.Call) -> bool:
    """Keras makes a layer's weights when it is first called, so `tables[name](x)` orders them."""
    if not isinstance(node.func, ast.Subscript):
        return False
    makers = [maker.node for maker in program.makers(node.func)]
    is_lazy = any(isinstance(x, ast.Call) and program.makes_variable(x) for x in makers)
    return is_lazy and not any(receiver(x) for x in program.named_calls("build"))


def _disorders(
    program: Program, orders: Orders, iterable: ast.expr, loop: ast.AST
) -> Iterator[Fault]:
    def disorder(source: ast.AST, cause: str, fix: Fix | None = None) -> Fault:
        where = f" in {module_of(source).path}" if module_of(source) is not module_of(loop) else ""
        message = f"This makes variables in the order of {quoted(source)}{where}, which depends on"
        return fault(UNSTABLE_ORDER, iterable, f"{message} {cause}.", fix=fix)

    values = sorted(orders.visited, key=place)
    reorderings = [call for value in values for call in _reorderings(program, value)]
    if any(last_name(call) == "sort" for call in reorderings):
        return
    for read, (source, *_) in orders.unordered.items():
        listed = is_listing(program, source)
        can_sort = not isinstance(loop, ast.While) and (
            listed or _holds_names(program, source, loop)
        )
        fix = Fix.wrapping(read, "sorted") if can_sort else None
        yield disorder(source, "the file system" if listed else "each process's hash seed", fix)
    for value in values:
        for listing in (value, *program.iterables_behind(value)):
            if program.called(listing) in ("os.scandir", "os.walk", "tf.io.gfile.walk"):
                yield disorder(listing, "the file system")
    for node in (*values, *reorderings) if program.scopes else ():
        branches = (x for x in (node, *ancestors(node)) if isinstance(x, ast.If | ast.IfExp))
        deciding: list[ast.AST] = [x.test for x in branches if x is node or not contains(x, loop)]
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
            deciding.append(node.slice)
        if last_name(node) in ("sorted", "range"):
            deciding += getattr(node, "keywords", []) if last_name(node) == "sorted" else [node]
        if any(depends_on_role(program, test) for test in deciding):
            yield disorder(node, "the worker's role")


def _reorderings(program: Program, value: ast.AST) -> list[ast.AST]:
    """The calls of `sort` and `reverse` on the list that `value` names."""
    if not isinstance(value, ast.Name | ast.Attribute):
        return []
    beside = (x for x in program.named_calls("sort", "reverse") if module_of(x) is module_of(value))
    return [call for call in beside if last_name(receiver(call) or call) == last_name(value)]


def _holds_names(program: Program, source: ast.AST, loop: ast.AST) -> bool:
    """Whether the items are texts, which can be sorted."""
    parts = (x for node in own_nodes(source) for x in program.values_of(node))
    literals = (getattr(part, "elts", None) or getattr(part, "keys", []) for part in parts)
    if any(
        items and all(isinstance(getattr(x, "value", 0), str) for x in items) for items in literals
    ):
        return True
    loops = (x for x in own_nodes(loop) if isinstance(x, ast.For | ast.comprehension))
    targets = {last_name(each.target) for each in loops} - {""}
    return any(
        isinstance(node, ast.keyword) and node.arg == "name" and last_name(node.value) in targets
        for node in own_nodes(loop)
    )

"""Variables and lookups that cannot work on several replicas."""

import ast
import re
from collections.abc import Iterator

from tfmigrate.analysis.call_graph import ADD_A_VARIABLE
from tfmigrate.analysis.modules import code_of, function_of, module_of, parent
from tfmigrate.analysis.node_forms import argument, keyword_value, last_name
from tfmigrate.analysis.project import own_nodes
from tfmigrate.analysis.tracer import Calls, Route
from tfmigrate.base.findings import Code, Severity, quoted
from tfmigrate.commands.check.fault import Fault, Fix, fault
from tfmigrate.commands.check.program import Program

SPARSE_LOOKUP = Code(
    "TFM914",
    Severity.ERROR,
    "A sparse lookup's shape differs between replicas",
    "`embedding_lookup_sparse` gives no rows for the examples after the last that has an id. A "
    "replica whose part of the batch ends in one gets fewer rows than it has labels.",
    "Use `tf.nn.safe_embedding_lookup_sparse`, which gives such examples zeros.",
    before="tf.nn.embedding_lookup_sparse(table, ids, None)",
    after='tf.nn.safe_embedding_lookup_sparse(table, ids, combiner="mean")',
)
INTEGER_MEAN = Code(
    "TFM915",
    Severity.ERROR,
    "An integer variable has MEAN aggregation",
    "The mean of integers is no integer, so a strategy refuses to make the variable.",
    "Use ONLY_FIRST_REPLICA for a step counter, SUM for a count of examples, or a float. "
    "`check --fix` does the first where every update is by a constant.",
    before="step = tf.Variable(0, aggregation=tf.VariableAggregation.MEAN)",
    after="step = tf.Variable(0, aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA)",
)
_DROP_EMPTY_ROWS = (
    "tf.nn.embedding_lookup_sparse",
    *(f"tf.sparse.segment_{combiner}" for combiner in ("mean", "sqrt_n", "sum")),
)
_SEGMENT_SUMS = tuple(f"tf.math.segment_{combiner}" for combiner in ("max", "mean", "sum"))
_ROW_A_MATCH = ("unique", "unique_with_counts", "boolean_mask")
_RESTORES_ROWS = ("fill_empty_rows", "pad")
_POSITION_OF_DTYPE = {"astype": 0, "get_variable": 2} | dict.fromkeys(
    ("zeros", "ones", "constant", "cast", "array", "asarray"), 1
)
_UPDATES = ("assign", "assign_add", "assign_sub")


def sparse_lookup(program: Program) -> Iterator[Fault]:
    lookups = program.calls_of(*_DROP_EMPTY_ROWS)
    lookups += (x for x in program.calls_of(*_SEGMENT_SUMS) if _sums_sparse_rows(program, x))
    layers = program.distributed_methods("call") if lookups else []
    for call in lookups:
        function = function_of(call)
        is_mended = any(last_name(x).endswith(_RESTORES_ROWS) for x in code_of([function]))
        is_mended |= argument(call, None, "num_segments") is not None
        if not is_mended and (function in program.replica_functions or function in layers):
            message = "A replica whose last examples have no ids gets too few rows here."
            yield fault(SPARSE_LOOKUP, call, message)
    for call in program.named_calls("all_reduce"):
        value = argument(call, 1, "value")
        is_on_replicas = function_of(call) in program.replica_functions
        if value and is_on_replicas and _rows_depend_on_data(program, value):
            message = (
                f"{quoted(value)} has a row for each id that its replica saw, and only equal "
                "shapes can be reduced. Scatter it into a tensor of a fixed shape first."
            )
            yield fault(SPARSE_LOOKUP, call, message)


def _sums_sparse_rows(program: Program, call: ast.Call) -> bool:
    rows = argument(call, 1, "segment_ids")
    parts = (part for origin in program.values_of(rows) for part in own_nodes(origin))
    return any(last_name(part) in ("indices", "value_rowids") for part in parts)


def _rows_depend_on_data(program: Program, node: ast.AST, depth: int = 0) -> bool:
    for origin in program.values_of(node) if depth < 6 else ():
        inner: ast.AST | None = None
        if isinstance(origin, ast.Subscript | ast.Attribute):
            inner = origin.value if last_name(origin) in ("", "y") else None
        elif isinstance(origin, ast.Call) and last_name(origin) in ("gather", "embedding_lookup"):
            inner = argument(origin, 1, "indices", "ids")
        for binding in program.bindings(origin):  # The first of `ids, positions = tf.unique(x)`.
            if getattr(parent(binding), "elts", [None])[0] is binding:
                inner = getattr(parent(parent(binding)), "value", None)
        if program.called(origin).removeprefix("tf.") in _ROW_A_MATCH:
            return True
        if inner and _rows_depend_on_data(program, inner, depth + 1):
            return True
    return False


def integer_mean(program: Program) -> Iterator[Fault]:
    for call in _may_set_aggregation(program) if program.mentions("aggregation") else ():
        if program.functions(call.func):
            continue  # A helper, in which the variable is judged.
        given = argument(call, None, "aggregation")
        ways: list[Calls] = [(caller,) for caller in program.callers(function_of(call))]
        for calls in ways or [()]:
            found = [Route(given, calls)] if given else _unpacked(program, call, calls)
            is_mean = any(_is_mean(program, each) for each in found)
            if is_mean and _is_integer(program, Route(call, calls)):
                message = f"{quoted(call.func)} makes an integer variable with MEAN aggregation."
                fix = _first_replica(program, call, given) if given else None
                yield fault(INTEGER_MEAN, call, message, fix=fix)
                break


def _may_set_aggregation(program: Program) -> Iterator[ast.Call]:
    yield from (x for x in map(parent, program.keywords("aggregation")) if isinstance(x, ast.Call))
    for call in program.named_calls("Variable", *ADD_A_VARIABLE):
        if any(keyword.arg is None for keyword in call.keywords):
            yield call


def _unpacked(program: Program, call: ast.Call, calls: Calls) -> Iterator[Route]:
    """The aggregation that `**` passes: an entry of a dict, or a keyword of the caller."""
    for mapping in (each.value for each in call.keywords if each.arg is None):
        yield from program.before(Route(mapping, calls, (ast.Constant("aggregation"),)))
        for end, within, _ in program.ends(Route(mapping, calls)):
            if within and any(getattr(parent(x), "kwarg", 0) is x for x in program.bindings(end)):
                if given := keyword_value(within[-1], "aggregation"):
                    yield Route(given, within[:-1])
                yield from _unpacked(program, within[-1], within[:-1])


def _is_mean(program: Program, route: Route) -> bool:
    return any(
        program.name_of(node).endswith("VariableAggregation.MEAN")
        or (isinstance(node, ast.Constant) and node.value == "mean")
        for node, _, _ in program.routes(route)
    )


def _is_integer(program: Program, route: Route, depth: int = 0) -> bool:
    found = program.ends(route) if depth < 8 else []
    if len(found) != 1:
        return False
    node, calls, _ = found[0]

    def are_integers(*parts: ast.AST | None) -> bool:
        return all(x and _is_integer(program, Route(x, calls), depth + 1) for x in parts)

    match node:
        case ast.Constant(value=value):
            return isinstance(value, int)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return bool(items) and are_integers(*items)
        case ast.UnaryOp(operand=inner) | ast.Lambda(body=inner):
            return are_integers(inner)
        case ast.BinOp(left=ast.List() as inner, op=ast.Mult()):
            return are_integers(inner)
        case ast.Call():
            name = last_name(node)
            dtype = argument(node, _POSITION_OF_DTYPE.get(name), "dtype")
            types = (
                [ast.unparse(x.node) for x in program.ends(Route(dtype, calls))] if dtype else []
            )
            if types and types != ["None"]:
                return all(re.search(r"\bu?int\d*\b", each) for each in types)
            if name in ("Variable", "constant", "array", "asarray", "convert_to_tensor"):
                return are_integers(argument(node, 0, "initial_value", "initializer", "value"))
            if name in ("range", "arange"):
                return are_integers(*node.args)
            return bool(re.fullmatch(r"u?int\d*|len", name))
    return False


def _first_replica(program: Program, variable: ast.Call, given: ast.expr) -> Fix | None:
    """If all updates are constants the replicas agree, and the first one's value is their mean."""
    updates = program.calls_on([variable], *_UPDATES)
    is_safe = isinstance(parent(variable), ast.Assign) and all(
        module_of(call) is module_of(variable)
        and isinstance(argument(call, 0, "value", "delta"), ast.Constant)
        for call in updates
    )
    if not updates or not is_safe:
        return None
    if isinstance(given, ast.Attribute) and program.name_of(given):
        return Fix.renaming(given, "MEAN", "ONLY_FIRST_REPLICA")
    is_text = isinstance(given, ast.Constant) and "mean" in module_of(given).source(given)
    return Fix.renaming(given, "mean", "only_first_replica") if is_text else None

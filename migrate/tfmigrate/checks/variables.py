"""Variables and lookups that cannot work on several replicas."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.modules import function_of, module_of, parent
from tfmigrate.checks.origins import argument, last_name, origins
from tfmigrate.checks.program import Fault, Fix, Program, code_of
from tfmigrate.findings import Code, Severity, quoted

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
_RESTORES_ROWS = ("fill_empty_rows", "pad")
_UPDATES = ("assign", "assign_add", "assign_sub")


def sparse_lookup(program: Program) -> Iterator[Fault]:
    for call in program.project.calls_of(*_DROP_EMPTY_ROWS):
        function = function_of(call)
        is_mended = any(last_name(x) in _RESTORES_ROWS for x in code_of([function]))
        is_mended |= argument(call, None, "num_segments") is not None
        if function in program.replica_functions and not is_mended:
            message = "A replica whose last examples have no ids gets too few rows here."
            yield Fault(SPARSE_LOOKUP, call, message)


def integer_mean(program: Program) -> Iterator[Fault]:
    for module in program.project.modules.values():
        for call in module.all(ast.Call):
            given = argument(call, None, "aggregation")
            is_mean = given and any(
                program.project.name_of(x) == "tf.VariableAggregation.MEAN"
                or (isinstance(x, ast.Constant) and x.value == "mean")
                for x in origins(program.project, given)
            )
            if not given or not is_mean or not _is_integer(program, call):
                continue
            is_written_here = isinstance(given, ast.Constant) or last_name(given) == "MEAN"
            is_safe = is_written_here and _only_constant_updates(program, call)
            message = f"{quoted(call.func)} makes an integer variable with MEAN aggregation."
            yield Fault(
                INTEGER_MEAN, call, message, fix=Fix(given, _first_replica) if is_safe else None
            )


def _first_replica(text: str) -> str:
    return text.replace("MEAN", "ONLY_FIRST_REPLICA").replace("mean", "only_first_replica")


def _is_integer(program: Program, node: ast.AST, depth: int = 0) -> bool:
    match origins(program.project, node) if depth < 8 else []:
        case [ast.Constant(value=value)]:
            return isinstance(value, int)
        case [ast.List(elts=items)]:
            return bool(items) and all(_is_integer(program, x, depth + 1) for x in items)
        case [ast.Call() as call]:
            typed = last_name(call) in ("zeros", "ones", "constant", "cast")
            if dtype := argument(call, 1 if typed else None, "dtype"):
                return all("int" in ast.unparse(x) for x in origins(program.project, dtype))
            first = argument(call, 0, "initial_value", "initializer")
            keeps_type = last_name(call) in ("Variable", "constant")
            return bool(first and keeps_type and _is_integer(program, first, depth + 1))
    return False


def _only_constant_updates(program: Program, variable: ast.Call) -> bool:
    """Then all replicas agree, and the first one's value is their mean."""
    updates = [
        call
        for call, method in program.project.method_calls(*_UPDATES)
        if variable in program.makers(method.value)
    ]
    is_local = all(module_of(call) is module_of(variable) for call in updates)
    constant = all(
        isinstance(argument(call, 0, "value", "delta"), ast.Constant) for call in updates
    )
    return bool(updates) and is_local and constant and isinstance(parent(variable), ast.Assign)

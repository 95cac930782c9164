"""Collectives inside a branch or a loop that is traced on each replica."""

import ast
import re
from collections.abc import Iterator

from tfmigrate.analysis.modules import code_of, function_of
from tfmigrate.analysis.node_forms import all_arguments, keyword_value, last_name, receiver
from tfmigrate.analysis.project import own_nodes
from tfmigrate.analysis.recursion import reachable
from tfmigrate.analysis.signatures import is_none
from tfmigrate.base.findings import Code, Severity, quoted
from tfmigrate.commands.check.fault import Fault, fault
from tfmigrate.commands.check.program import Program
from tfmigrate.commands.check.scopes import UPDATES

COLLECTIVE_IN_BRANCH = Code(
    "TFM920",
    Severity.ERROR,
    "A replica updates or reduces inside tf.cond or tf.while_loop",
    "The replicas must meet to combine their gradients, and under `tf.function` they cannot meet "
    "inside a branch or a loop. An `if` or a `for` on a tensor becomes one, and Keras uses one for "
    "`gradient_accumulation_steps`.",
    "Make the update a step of its own, and branch around its `strategy.run`.",
    before="def step(batch):\n    accumulate(batch)\n    tf.cond(is_due(), update, lambda: None)",
    after="strategy.run(accumulate, args=(batch,))\nif is_due():\n    strategy.run(update)",
)

_CONTROL_FLOW = ("tf.cond", "tf.while_loop", "tf.case", "tf.switch_case")
_MAKES_TENSOR = re.compile(
    r"tf\.(?:math\.\w+|Variable|(?:not_)?equal|less\w*|greater\w*|logical_\w+|reduce_\w+|range|cast"
    r"|norm|nn\.compute_average_loss|linalg\.global_norm|random\.uniform)"
)


def collective_in_branch(program: Program) -> Iterator[Fault]:
    if not program.runs or program.keywords("jit_compile"):  # XLA on GPUs needs no meeting.
        return
    for node in code_of(_traced_on_replicas(program)):
        if meeting := next(_meetings(program, _traced_apart(program, node)), None):
            message = f"{quoted(meeting.func)} is reached inside a traced branch or loop."
            yield fault(COLLECTIVE_IN_BRANCH, node, message)
        elif isinstance(node, ast.Call) and last_name(node) in UPDATES:
            for maker in program.makers(receiver(node) or node):
                if not is_none(keyword_value(maker.node, "gradient_accumulation_steps")):
                    message = "With `gradient_accumulation_steps`, Keras updates inside a branch."
                    yield fault(COLLECTIVE_IN_BRANCH, maker.node, message)


def _traced_on_replicas(program: Program) -> list[ast.AST]:
    wrapping = program.calls_of("tf.function")
    wrapped = {x for call in wrapping for each in call.args[:1] for x in program.callees(each)}

    def is_traced(function: ast.AST) -> bool:
        decorators = (getattr(x, "func", x) for x in getattr(function, "decorator_list", []))
        return function in wrapped or "tf.function" in map(program.name_of, decorators)

    steps: list[ast.AST] = []
    for run in program.runs:
        around = reachable([function_of(run)], lambda x: map(function_of, program.callers(x)))
        steps += (x for x in program.functions_run_by(run) if any(map(is_traced, [x, *around])))
    return program.called_from(steps)


def _traced_apart(program: Program, node: ast.AST) -> list[ast.AST]:
    """The code that `node` traces as a graph of its own."""
    if program.called(node) in _CONTROL_FLOW:
        parts = (x for each in all_arguments(node) for x in own_nodes(each))
        named = (x for x in parts if isinstance(x, ast.Name | ast.Attribute | ast.Lambda))
        return list(code_of(x.node for each in named for x in program.functions(each)))
    if not isinstance(node, ast.If | ast.While | ast.For):
        return []
    is_traced = _is_tensor(program, node.iter if isinstance(node, ast.For) else node.test)
    return [x for each in [*node.body, *node.orelse] for x in own_nodes(each)] if is_traced else []


def _is_tensor(program: Program, node: ast.AST, depth: int = 0) -> bool:
    match node:
        case ast.Compare(ops=[ast.Is() | ast.IsNot() | ast.In() | ast.NotIn()]):
            return False
        case ast.Compare() | ast.BinOp() | ast.BoolOp() | ast.UnaryOp():
            return any(_is_tensor(program, x, depth) for x in ast.iter_child_nodes(node))
        case ast.Attribute(owner, "iterations"):
            return any(program.is_a(x.node, "optimizers") for x in program.makers(owner))
        case ast.Name() | ast.Attribute() if depth < 4:
            values = [x for x in program.values_of(node) if x is not node]
            return bool(values) and all(_is_tensor(program, x, depth + 1) for x in values)
    return bool(_MAKES_TENSOR.fullmatch(program.called(node)))


def _meetings(program: Program, code: list[ast.AST]) -> Iterator[ast.Call]:
    for call in program.calls_under(code):
        name, owner = last_name(call), receiver(call)
        if owner is None or program.callees(call.func):
            continue
        is_optimizer = name in UPDATES and (
            name == "apply_gradients"
            or any(program.is_a(x.node, "optimizers") for x in program.makers(owner))
        )
        if is_optimizer or name in ("all_reduce", "all_gather", "merge_call"):
            yield call

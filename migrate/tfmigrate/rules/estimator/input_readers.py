"""Finds the input functions that read from iterators, and those that hand their batches on."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from tfmigrate.analysis.batch_sizes import ARRAY_INPUTS
from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import (
    assigned_value,
    bindings_of,
    followed,
    function_of,
    module_of,
    parent,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import all_arguments, method_name, receiver
from tfmigrate.analysis.project import Project, place
from tfmigrate.analysis.recursion import reachable
from tfmigrate.engine.context import Context
from tfmigrate.rules.estimator.inputs import is_array_input

MAKERS = ("make_one_shot_iterator", "make_initializable_iterator")
_OTHER_MEMBERS = ("initializer", "string_handle", "make_initializer")


def iterated(project: Project, node: ast.AST) -> ast.expr | None:
    """The dataset, if `node` makes an iterator."""
    if project.called(node).endswith(MAKERS):
        return next(iter(all_arguments(node)), None)
    return receiver(node) if method_name(node) in MAKERS else None


def dataset_read(project: Project, node: ast.AST) -> ast.expr | None:
    """The dataset behind an `iterator.get_next()`."""
    iterator = receiver(node)
    if iterator is None or method_name(node) != "get_next":
        return None
    return iterated(project, followed(iterator))


@dataclass
class Readers:
    """Input functions that call each other, and between them read iterators."""

    # By function, the calls that give it a batch: of `get_next`, or of another of these.
    reads: dict[ast.AST, list[ast.Call]] = field(default_factory=lambda: defaultdict(list))
    makers: list[ast.Call] = field(default_factory=list)
    array_reads: list[ast.Call] = field(default_factory=list)
    initializations: list[ast.stmt] = field(default_factory=list)  # They only serve an iterator.
    outside_calls: list[ast.Call] = field(default_factory=list)
    is_regular: bool = True  # Each iterator is read where it is made, and nothing else uses it.
    obstacle: tuple[ast.AST, str] | None = None


def reader_groups(context: Context) -> list[Readers]:
    project, found = context.project, estimators(context.project)
    makers = [call for call, _ in project.method_calls(*MAKERS)]
    makers += project.calls_of(*(x for x in project.called_names() if x.endswith(MAKERS)))
    arrays = []
    if project.calls_of(*ARRAY_INPUTS):  # Calling one of these read a batch too.
        arrays = [call for call in context.all(ast.Call) if is_array_input(project, call.func)]
    if not makers and not arrays:
        return []
    holders: list[ast.AST] = [function_of(call) for call in [*makers, *arrays]]
    inputs = set(found.input_code)
    if found.sites or found.model_functions:  # Some reach an Estimator in ways that are not seen.
        _add_by_name(project, holders, inputs)
    groups: list[set[ast.AST]] = []
    for holder in sorted(inputs.intersection(holders), key=place):
        group = set(
            reachable([holder], lambda x: inputs & {*map(function_of, _calls_of(project, x))})
        )
        group.update(*(other for other in groups if other & group))
        groups = [*(other for other in groups if not other & group), group]
    return [_readers(project, group, inputs, set(arrays)) for group in groups]


def _add_by_name(project: Project, functions: list[ast.AST], inputs: set[ast.AST]) -> None:
    """Those that are called input functions, and the like among their callers, or lambdas."""

    def is_input(function: ast.AST) -> bool:
        return function in inputs or "input_fn" in getattr(function, "name", "")

    def callers(function: ast.AST) -> Iterator[ast.AST]:
        calls = ((call, function_of(call)) for call in _calls_of(project, function))
        return (caller for call, caller in calls if is_input(caller) or parent(call) is caller)

    inputs.update(reachable(filter(is_input, functions), callers))


def _calls_of(project: Project, function: ast.AST) -> list[ast.Call]:
    return [x for x in project.callers(function) if project.called(x) != "functools.partial"]


def _readers(
    project: Project, functions: set[ast.AST], inputs: set[ast.AST], arrays: set[ast.Call]
) -> Readers:
    readers = Readers()
    for function in sorted(functions, key=place):
        for call in _calls_of(project, function):
            inside = function_of(call) in inputs
            calls = readers.reads[function_of(call)] if inside else readers.outside_calls
            calls += [] if call in calls else [call]
        for node in module_of(function).code_in[function]:
            if isinstance(node, ast.Attribute) and node.attr in _OTHER_MEMBERS:
                _note_member(project, readers, node)
            elif isinstance(node, ast.Call) and iterated(project, node):
                readers.makers.append(node)
                readers.is_regular &= _is_read_in_place(node)
            elif node in arrays or dataset_read(project, node):
                assert isinstance(node, ast.Call)
                readers.reads[function].append(node)
                readers.array_reads += [node] if node in arrays else []
    for call in readers.outside_calls:
        code = project.code_reached([call.func])
        if not any(method_name(node) == "get_next" or node in arrays for node in code):
            readers.obstacle = call, "an input function's iterator is also made here"
    return readers


def _note_member(project: Project, readers: Readers, member: ast.Attribute) -> None:
    statement, owner = statement_of(member), member.value
    bindings = bindings_of(owner) if isinstance(owner, ast.Name) else []
    values = filter(None, map(assigned_value, bindings))
    if not any(iterated(project, x) for x in values) and "iter" not in ast.unparse(owner).lower():
        return
    if isinstance(statement, ast.Expr) and "TABLE_INITIALIZERS" in ast.unparse(statement):
        readers.initializations.append(statement)
    else:
        cause = "an input function's iterator is also used elsewhere, as by a hook"
        readers.obstacle = member, cause


def _is_read_in_place(maker: ast.Call) -> bool:
    above = parent(maker)
    if isinstance(above, ast.Attribute):
        return above.attr == "get_next"
    target = above.targets[0] if isinstance(above, ast.Assign) else None
    if not isinstance(target, ast.Name) or len(bindings_of(target)) > 1:
        return False
    uses = uses_of(target, target.id)
    members = {getattr(parent(use), "attr", "") for use in uses}
    nearby = all(function_of(use) is function_of(maker) for use in uses)
    return nearby and "get_next" in members and members <= {"get_next", "initializer"}

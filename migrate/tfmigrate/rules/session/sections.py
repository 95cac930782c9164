"""Finds the runs of statements that build a graph, between those that drive it."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.modules import (
    Definition,
    contains,
    function_of,
    is_elif,
    module_of,
    parent,
    position,
)
from tfmigrate.analysis.project import is_main_guard, own_nodes
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import Program


def blocks_of(statement: ast.AST) -> list[list[ast.stmt]]:
    """The blocks that run as part of a statement."""
    if isinstance(statement, Definition):
        return []
    owners = [statement, *getattr(statement, "handlers", []), *getattr(statement, "cases", [])]
    blocks = [getattr(x, name, []) for x in owners for name in ("body", "orelse", "finalbody")]
    return [block for block in blocks if block]


def header_of(statement: ast.stmt) -> list[ast.AST]:
    """What a statement evaluates outside its blocks."""
    if not blocks_of(statement):
        return [statement]
    return [x for x in ast.iter_child_nodes(statement) if isinstance(x, ast.expr | ast.withitem)]


def sections(program: Program, block: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """Each starts and ends with a statement that builds, and takes in the plain ones between."""
    run: list[ast.stmt] = []
    between: list[ast.stmt] = []
    for statement in block:
        drives = program.drives(statement) and not _only_opens(program, statement)
        pauses = any(
            isinstance(x, ast.Yield | ast.YieldFrom) for x in program.telling_nodes(statement)
        )
        drives |= pauses and not any(map(program.builds, header_of(statement)))
        # What a guard holds must not run on import, and an Estimator has graphs of its own.
        apart = is_main_guard(statement) or program.stands_apart(statement)
        if drives or apart or program.resets(statement) or program.serves_estimator(statement):
            yield from filter(None, [run])
            run, between = [], []
        in_header = (drives or apart) and _header_builds(program, statement)
        in_header = in_header and not _gives_graph_defaults(program, statement)
        if (in_header and not is_elif(statement)) or only_builds(program, statement):
            yield [statement]
        elif drives or apart or is_elif(statement) or _resets_inside(program, statement):
            for inner in blocks_of(statement):
                yield from sections(program, inner)
        elif program.builds(statement):
            run, between = [*run, *between, statement], []
        elif run:
            between.append(statement)
    yield from filter(None, [run])


def starts_graph(program: Program, statement: ast.stmt) -> bool:
    """Whether a new graph becomes the default one somewhere in its blocks."""
    inside = [x for block in blocks_of(statement) for x in block]
    entered = (program.entered_graph(x) for each in inside for x in program.telling_nodes(each))
    is_made = tf1_names.GRAPH in map(program.project.called, filter(None, entered))
    return is_made or any(map(program.resets, inside))


def _gives_graph_defaults(program: Program, statement: ast.stmt) -> bool:
    """An `arg_scope` belongs to no graph, and holds for those that are made inside it."""
    called = [program.project.called(x.context_expr) for x in getattr(statement, "items", ())]
    are_defaults = bool(called) and all(name.endswith(".arg_scope") for name in called)
    return are_defaults and starts_graph(program, statement)


def _resets_inside(program: Program, statement: ast.stmt) -> bool:
    return bool(blocks_of(statement)) and program.resets(statement)


def _header_builds(program: Program, statement: ast.stmt) -> bool:
    """The arithmetic that steers a loop or a branch is on numbers, whatever its operands seem."""
    header = header_of(statement)
    if isinstance(statement, ast.For | ast.While | ast.If):
        calls = [x for each in header for x in own_nodes(each) if isinstance(x, ast.Call)]
        header = [x for x in calls if program.callees(x) or program.project.called(x)[:3] == "tf."]
    return any(map(program.builds, header))


def only_builds(program: Program, statement: ast.stmt) -> bool:
    """Whether it is a `with graph.as_default():` in which nothing is run."""
    items = statement.items if isinstance(statement, ast.With) else []
    if len(items) != 1 or program.entered_graph(items[0].context_expr) is None:
        return False
    body = blocks_of(statement)[0]
    runs = any(program.drives(each) or program.stands_apart(each) for each in body)
    return any(map(program.builds, body)) and not runs


def _only_opens(program: Program, statement: ast.stmt) -> bool:
    """`sess = tf.Session()` is about to disappear, so it need not part the code around it."""
    plain = isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)
    return plain and program.project.called(statement.value).endswith("Session")  # type: ignore[attr-defined]


def is_open_at(program: Program, first: ast.Call, second: ast.Call) -> bool:
    """Whether the session that `first` opens is used again after `second` opens another."""
    if function_of(first) is not function_of(second) or position(first) >= position(second):
        return False
    holder = parent(first)
    if isinstance(holder, ast.withitem):
        return contains(parent(holder), second) and not _enters_graph(program, holder, second)
    if not isinstance(holder, ast.Assign) or _same_target(holder, parent(second)):
        return False
    name, code = ast.unparse(holder.targets[0]), module_of(first).code_in[function_of(first)]
    uses = [x for x in code if isinstance(x, ast.Name | ast.Attribute) and ast.unparse(x) == name]
    later = [use for use in uses if position(use) > position(second)]
    return any(isinstance(x.ctx, ast.Load) and not _closes(x) for x in later[:1])


def _enters_graph(program: Program, outer: ast.withitem, node: ast.AST) -> bool:
    """Whether a graph of its own is entered on the way from `outer` to `node`."""
    items = [x for x in ast.walk(parent(outer)) if isinstance(x, ast.withitem)]
    inner = [x for x in items if parent(x) is not parent(outer) and contains(parent(x), node)]
    return any(program.entered_graph(each.context_expr) for each in inner)


def _same_target(first: ast.Assign, second: ast.AST) -> bool:
    targets = getattr(second, "targets", [])
    return [*map(ast.unparse, first.targets)] == [*map(ast.unparse, targets)]


def _closes(session: ast.AST) -> bool:
    return getattr(parent(session), "attr", "") == "close"

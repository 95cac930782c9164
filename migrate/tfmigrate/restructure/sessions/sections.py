"""Finds the runs of statements that build a graph, between those that drive it."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.modules import Definition
from tfmigrate.restructure.sessions.program import Program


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
        if drives or program.resets(statement):
            yield from filter(None, [run])
            run, between = [], []
        if drives and any(map(program.builds, header_of(statement))):
            yield [statement]
        elif drives or (blocks_of(statement) and program.resets(statement)):
            for inner in blocks_of(statement):
                yield from sections(program, inner)
        elif program.builds(statement):
            run, between = [*run, *between, statement], []
        elif run:
            between.append(statement)
    yield from filter(None, [run])


def _only_opens(program: Program, statement: ast.stmt) -> bool:
    """`sess = tf.Session()` is about to disappear, so it need not part the code around it."""
    plain = isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)
    return plain and program.project.called(statement.value).endswith("Session")  # type: ignore[attr-defined]

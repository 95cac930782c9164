"""What a check finds, and the edit that mends it."""

import ast
from dataclasses import dataclass
from pathlib import PurePosixPath

from tfmigrate.analysis.modules import module_of
from tfmigrate.base.findings import Code, Finding, Severity
from tfmigrate.project.splicing import Splice


@dataclass(frozen=True)
class Fix:
    path: PurePosixPath
    edits: tuple[Splice, ...]

    @classmethod
    def wrapping(cls, node: ast.expr, function: str) -> "Fix":
        module = module_of(node)
        start, end = module.span(node)
        return cls(module.path, (Splice(start, start, f"{function}("), Splice(end, end, ")")))

    @classmethod
    def renaming(cls, node: ast.expr, old: str, new: str) -> "Fix":
        """Replaces the last `old` in the node's text."""
        module = module_of(node)
        start = module.text.rindex(old, *module.span(node))
        return cls(module.path, (Splice(start, start + len(old), new),))


@dataclass(frozen=True)
class Fault:
    """It holds no tree, so that one process can hand it to another."""

    finding: Finding
    fix: Fix | None = None


def fault(
    code: Code,
    node: ast.AST,
    message: str,
    severity: Severity | None = None,
    fix: Fix | None = None,
) -> Fault:
    """`severity` is for a case that is milder than the code's usual one."""
    module = module_of(node)
    finding = code.at(module.path, module.origin(node), message)
    return Fault(finding.as_severe(severity or code.severity), fix)

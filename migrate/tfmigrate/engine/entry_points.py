"""Which scripts are clear: no manual work is left in any code that they may run."""

import ast
import functools
from collections.abc import Iterator
from pathlib import PurePosixPath

from tfmigrate.analysis.modules import Module, contains, function_of, module_of
from tfmigrate.analysis.project import Project
from tfmigrate.base.conversion import EntryPoint
from tfmigrate.base.faults import TOOL_FAULT
from tfmigrate.base.findings import Finding, Severity


def entry_points(project: Project, findings: list[Finding]) -> list[EntryPoint]:
    manual: dict[PurePosixPath, set[int]] = {}
    for finding in findings:
        if finding.severity is Severity.ERROR:
            manual.setdefault(finding.path, set()).add(finding.line)
    left_whole = {finding.path for finding in findings if finding.code == TOOL_FAULT.id}

    @functools.cache
    def is_blocked(code: ast.AST, skipped: ast.AST | None = None) -> bool:
        module = module_of(code)
        return module.path in manual and any(
            module.origins[node.lineno - 1] in manual[module.path]
            and not (skipped and contains(skipped, node))
            for node in module.code_in[code]
            if isinstance(node, (ast.stmt, ast.expr))
        )

    @functools.cache
    def run_by_import(module: Module) -> set[ast.AST]:
        return project.reach(_code_of_import(module)) - {module.tree}

    fitting = set(map(function_of, project.attributes("fit")))
    found = []
    for module in project.entry_points:
        imported = project.imported_by(module)
        if any("tensorflow" in each.text or "keras" in each.text for each in imported):
            others = [each for each in imported if each is not module]
            reached = project.reach([module.tree]).union(*map(run_by_import, others))
            clear = (
                left_whole.isdisjoint(each.path for each in imported)
                and not any(map(is_blocked, reached))
                and not any(is_blocked(each.tree, _script_part(each)) for each in others)
            )
            plain = (each.tree for each in others if not _script_part(each))
            found.append(EntryPoint(module.path, clear, not fitting.isdisjoint([*reached, *plain])))
    return found


def _script_part(module: Module) -> ast.If | None:
    """The block that does not run when the module is imported."""
    for statement in module.tree.body:
        match statement:
            case ast.If(
                ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), orelse=[]
            ):
                return statement
    return None


def _code_of_import(module: Module) -> Iterator[ast.AST]:
    skipped = _script_part(module)
    for statement in module.tree.body if skipped else [module.tree]:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from (*statement.decorator_list, statement.args)
        elif statement is not skipped:
            yield statement

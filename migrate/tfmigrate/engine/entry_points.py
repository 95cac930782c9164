"""Which scripts are clear: no manual work is left in any code that they may run."""

import ast
import functools
from collections.abc import Iterator
from pathlib import PurePosixPath

from tfmigrate.analysis.computed_imports import IMPORTERS
from tfmigrate.analysis.modules import Module, contains, function_of, module_of
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import cached, reachable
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

    def reached_by(script: Module, imported: list[Module]) -> set[ast.AST]:
        others = (run_by_import(each) for each in imported if each is not script)
        return project.reach([script.tree]).union(*others)

    fitting = set(map(function_of, project.attributes("fit")))
    found = []
    for module in project.entry_points:
        imported = project.imported_by(module)
        if any("tensorflow" in each.text or "keras" in each.text for each in imported):
            reached = reached_by(module, imported)
            idle = _idle_imports(project, module, reached)
            if idle:
                imported = [each for each in imported if each.path not in idle]
                reached = reached_by(module, imported)
            others = [each for each in imported if each is not module]
            clear = (
                left_whole.isdisjoint(each.path for each in imported)
                and not any(map(is_blocked, reached))
                and not any(is_blocked(each.tree, _script_part(each)) for each in others)
            )
            plain = (each.tree for each in others if not _script_part(each))
            trains = not fitting.isdisjoint([*reached, *plain])
            found.append(EntryPoint(module.path, clear, trains, idle))
    return found


def _idle_imports(
    project: Project, script: Module, reached: set[ast.AST]
) -> frozenset[PurePosixPath]:
    """The files that are imported only by functions that the script never runs."""

    def imports(module: Module) -> list[Module]:
        found = _imports(project, module)
        return [
            x for code, loaded in found if code is module.tree or code in reached for x in loaded
        ]

    idle = {*project.imported_by(script)}.difference(reachable([script], imports))
    return frozenset(each.path for each in idle)


@cached
def _imports(project: Project, module: Module) -> list[tuple[ast.AST, list[Module]]]:
    """The modules that each import loads, with the function that it stands in."""
    if any(name.rpartition(".")[2] in module.text for name in IMPORTERS):
        return [(module.tree, project.imported_by(module))]
    statements: list[ast.Import | ast.ImportFrom]
    statements = [*module.all(ast.Import), *module.all(ast.ImportFrom)]
    return [(function_of(each), project.modules_of_import(each)) for each in statements]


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

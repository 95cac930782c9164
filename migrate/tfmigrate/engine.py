"""Runs the passes: index the project, let the rules edit, apply the edits, and again."""

import ast
import contextlib
import gc
import os
import traceback
from collections.abc import Iterator
from pathlib import PurePosixPath

from tfmigrate.analysis.modules import Module, module_of
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.versions import infer_version, tf1_files
from tfmigrate.context import Context, Run
from tfmigrate.conversion import Conversion, EntryPoint, Request
from tfmigrate.dispatch import Dispatch
from tfmigrate.editing.apply import apply_edits
from tfmigrate.editing.imports import add_imports
from tfmigrate.findings import Code, Finding, Severity
from tfmigrate.registry import Phase, Rules, passes

COMMENT_MOVED = Code(
    "TFM101",
    Severity.NOTE,
    "A comment moved",
    "The code that the comment stood in is gone, so the comment now stands above the next "
    "statement.",
    "Reword or delete it if it no longer holds.",
)
TOOL_FAULT = Code(
    "TFM102",
    Severity.ERROR,
    "tfmigrate failed on a file",
    "A rule crashed or produced invalid code, so the file was left as it was.",
    "Convert the file by hand, and report the fault with the file attached.",
)


class _Fault(Exception):
    def __init__(self, path: PurePosixPath, error: Exception) -> None:
        self.finding = TOOL_FAULT.at(path, 1, f"tfmigrate failed here: {error!r}")


@contextlib.contextmanager
def _rare_collections() -> Iterator[None]:
    """Syntax trees are millions of long-lived objects, which each collection would walk again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(500_000, 1, 1)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@_rare_collections()
def convert(request: Request) -> Conversion:
    originals = {path: Module(path, text) for path, text in sorted(request.sources.items())}
    project = Project(originals, request.root_name)
    version, evidence = infer_version(project, request)
    writable = frozenset(originals if request.selected is None else request.selected)
    faults: list[Finding] = []
    while True:
        run = Run(version, originals, writable, tf1_files(project, request, version))
        try:
            final = _run_passes(run, project)
        except _Fault as fault:
            # Start again without that file, so that it is left whole and the rest converts.
            faults.append(fault.finding)
            writable -= {fault.finding.path}
        else:
            break
    findings = sorted({*run.findings, *faults}, key=Finding.sort_key)
    changed = {
        path: module.text
        for path, module in final.modules.items()
        if module.text != originals[path].text
    }
    entry_points = _entry_points(final, findings)
    return Conversion(changed, findings, run.mechanical, entry_points, version, evidence)


def _run_passes(run: Run, project: Project) -> Project:
    for phase, rules in passes().items():
        project = _run_pass(Context(run, project), rules, phase)
        if phase == Phase.API:
            run.tf1_files = frozenset()
    return project


def _run_pass(context: Context, rules: Rules, phase: int) -> Project:
    project, dispatch = context.project, Dispatch(context, rules, phase)
    for module in context.modules:
        try:
            dispatch.run(module)
        except Exception as error:
            raise _fault(module, error) from error
    for rule in rules.whole:
        try:
            rule(context)
        except Exception as error:
            raise _fault(_blamed(context, error), error) from error
    modules = dict(project.modules)
    for module, editor in context.editors.items():
        if module.path not in context.run.writable:
            continue
        try:
            if editor.finish():
                modules[module.path] = _next_module(context, module)
        except Exception as error:
            raise _fault(module, error) from error
    return project if modules == project.modules else Project(modules, project.root_name)


def _next_module(context: Context, module: Module) -> Module:
    editor = context.editors[module]
    if module in context.imports:
        add_imports(context.project, editor, context.imports[module].wanted)
    applied = apply_edits(editor)
    for line, comment in applied.moved_comments:
        context.run.findings.append(COMMENT_MOVED.at(module.path, line, f"moved: {comment}"))
    return Module(module.path, applied.text, applied.origins)


def _fault(module: Module, error: Exception) -> Exception:
    if os.environ.get("TFMIGRATE_DEBUG"):
        return RuntimeError(f"while converting {module.path}")
    return _Fault(module.path, error)


def _blamed(context: Context, error: Exception) -> Module:
    """The file that a rule for the whole project was last looking at."""
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        for value in frame.f_locals.values():
            module = module_of(value) if hasattr(value, "tfm_module") else value
            if isinstance(module, Module) and module.path in context.run.writable:
                return module
    raise error


def _entry_points(project: Project, findings: list[Finding]) -> list[EntryPoint]:
    manual: dict[PurePosixPath, set[int]] = {}
    for finding in findings:
        if finding.severity is Severity.ERROR:
            manual.setdefault(finding.path, set()).add(finding.line)
    found = []
    for module in project.entry_points:
        imported = project.imported_by(module)
        if not any("tensorflow" in each.text or "keras" in each.text for each in imported):
            continue
        code = list(project.code_reached(each.tree for each in imported))
        blocked = any(
            module_of(node).origin(node) in manual.get(module_of(node).path, ())
            for node in (code if manual else ())
            if isinstance(node, ast.stmt | ast.expr)
        )
        trains = any(isinstance(node, ast.Attribute) and node.attr == "fit" for node in code)
        found.append(EntryPoint(module.path, not blocked, trains))
    return found

"""Runs the passes: index the project, let the rules edit, apply the edits, and again."""

import ast
import functools
import os
import traceback
from pathlib import PurePosixPath

from tfmigrate.analysis.modules import Module, function_of, module_of
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.versions import tf1_files, version_clues, version_from
from tfmigrate.context import Context, Original, Run
from tfmigrate.conversion import Clue, Conversion, EntryPoint, Request
from tfmigrate.dispatch import Dispatch
from tfmigrate.editing.apply import Applied, apply_edits
from tfmigrate.editing.imports import add_imports
from tfmigrate.findings import Code, Finding, Severity
from tfmigrate.memory import collect_new_cycles, collector_paused
from tfmigrate.project.imports import imported_names
from tfmigrate.registry import Phase, Rules, passes
from tfmigrate.workers import Progress, no_progress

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


@collector_paused()
def clues(request: Request, progress: Progress = no_progress) -> list[Clue]:
    """What the files show of the TensorFlow that they were written for."""
    project = _indexed(request)
    found = version_clues(project)
    project.discard()
    return found


@collector_paused()
def convert(request: Request, progress: Progress = no_progress) -> Conversion:
    project = _indexed(request)
    shown = version_clues(project)
    version, evidence = version_from(shown, request)
    writable = frozenset(request.sources if request.selected is None else request.selected)
    faults: list[Finding] = []
    while True:
        originals = {path: Original.of(module) for path, module in project.modules.items()}
        run = Run(version, originals, writable, tf1_files(project, request, version))
        try:
            final = _run_passes(run, project, progress)
        except _Fault as fault:
            # Start again without that file, so that it is left whole and the rest converts.
            faults.append(fault.finding)
            writable -= {fault.finding.path}
            project = _indexed(request)
        else:
            break
    findings = sorted({*run.findings, *faults}, key=Finding.sort_key)
    changed = {
        path: module.text
        for path, module in final.modules.items()
        if module.text != request.sources[path]
    }
    entry_points = _entry_points(final, findings)
    imports = {path: imported_names(final.modules[path].tree, path) for path in changed}
    final.discard()
    collect_new_cycles()
    return Conversion(
        changed, findings, run.mechanical, entry_points, version, evidence, shown, imports
    )


def _indexed(request: Request) -> Project:
    modules = {path: Module(path, text) for path, text in sorted(request.sources.items())}
    return Project(modules, request.root_name)


def _run_passes(run: Run, project: Project, progress: Progress) -> Project:
    for done, (phase, rules) in enumerate(passes().items()):
        progress(done / len(passes()))
        project = _run_pass(Context(run, project), rules, phase)
        if phase == Phase.API:
            run.tf1_files = frozenset()
    return project


def _run_pass(context: Context, rules: Rules, phase: int) -> Project:
    dispatch = Dispatch(context, rules, phase)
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
    return _advanced(context, _applied_edits(context))


def _applied_edits(context: Context) -> dict[Module, Applied]:
    found = {}
    for module, editor in context.editors.items():
        try:
            if module.path in context.run.writable and editor.finish():
                if module in context.imports:
                    add_imports(context.project, editor, context.imports[module].wanted)
                found[module] = apply_edits(editor)
        except Exception as error:
            raise _fault(module, error) from error
    return found


def _advanced(context: Context, texts: dict[Module, Applied]) -> Project:
    run, edited = context.run, {}
    for module, applied in texts.items():
        for line, comment in applied.moved_comments:
            run.findings.append(COMMENT_MOVED.at(module.path, line, f"moved: {comment}"))
        try:
            edited[module.path] = Module(module.path, applied.text, applied.origins, module)
        except Exception as error:
            raise _fault(module, error) from error
    if not edited:
        return context.project
    project = context.project.advance(edited)
    run.edited.update(edited)
    for module in texts:
        module.discard()
    return project


def _fault(module: Module, error: Exception) -> Exception:
    if os.environ.get("TFMIGRATE_DEBUG"):
        return RuntimeError(f"while converting {module.path}")
    return _Fault(module.path, error)


def _blamed(context: Context, error: Exception) -> Module:
    """The file that a rule for the whole project was last looking at."""
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        for value in frame.f_locals.values():
            module = module_of(value) if hasattr(value, "tfm_scope") else value
            if isinstance(module, Module) and module.path in context.run.writable:
                return module
    raise error


def _entry_points(project: Project, findings: list[Finding]) -> list[EntryPoint]:
    manual: dict[PurePosixPath, set[int]] = {}
    for finding in findings:
        if finding.severity is Severity.ERROR:
            manual.setdefault(finding.path, set()).add(finding.line)

    @functools.cache
    def is_blocked(function: ast.AST) -> bool:
        module = module_of(function)
        return module.path in manual and any(
            module.origins[node.lineno - 1] in manual[module.path]
            for node in module.code_in[function]
            if isinstance(node, (ast.stmt, ast.expr))
        )

    attributes = (x for each in project.modules.values() for x in each.all(ast.Attribute))
    fitting = {function_of(node) for node in attributes if node.attr == "fit"}
    found = []
    for module in project.entry_points:
        imported = project.imported_by(module)
        if any("tensorflow" in each.text or "keras" in each.text for each in imported):
            reached = project.reach(each.tree for each in imported)
            clear = not any(map(is_blocked, reached))
            found.append(EntryPoint(module.path, clear, trains=not fitting.isdisjoint(reached)))
    return found

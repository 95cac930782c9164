"""Runs the passes: index the project, let the rules edit, apply the edits, and again."""

import ast
from collections.abc import Sequence
from pathlib import PurePosixPath

from tfmigrate.analysis.import_graph import imported_names
from tfmigrate.analysis.modules import Module
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.versions import tf1_files, version_clues, version_from
from tfmigrate.base.conversion import Clue, Conversion, Request
from tfmigrate.base.findings import Code, Finding, Severity
from tfmigrate.base.memory import collect_new_cycles, collector_paused
from tfmigrate.base.processes import Progress, no_progress
from tfmigrate.editing.apply import Applied, apply_edits
from tfmigrate.editing.editor import Editor
from tfmigrate.editing.imports import add_imports
from tfmigrate.engine.codes import NOT_CONVERTED
from tfmigrate.engine.context import Context, Original, Place, Retreat, Run, Unsupported, Withdrawal
from tfmigrate.engine.crashes import blame, working_on
from tfmigrate.engine.dispatch import Dispatch
from tfmigrate.engine.entry_points import entry_points
from tfmigrate.engine.registry import Pass

COMMENT_MOVED = Code(
    "TFM101",
    Severity.NOTE,
    "A comment moved",
    "The code that the comment stood in is gone, so the comment now stands above the next "
    "statement.",
    "Reword or delete it if it no longer holds.",
)


@collector_paused()
def clues(request: Request, progress: Progress = no_progress) -> list[Clue]:
    """What the files show of the TensorFlow that they were written for."""
    try:
        project = _indexed(request)
        found = version_clues(project)
    except Exception:
        return []  # `convert` meets the same fault, and reports it.
    project.discard()
    return found


@collector_paused()
def convert(request: Request, passes: Sequence[Pass], progress: Progress) -> Conversion:
    """After a fault, start again without its file, which is left whole while the rest converts."""
    writable = frozenset(request.sources if request.selected is None else request.selected)
    faults: list[Finding] = []
    retreats: dict[Place, Finding] = {}
    while True:
        try:
            return _converted(request, passes, writable, faults, retreats, progress)
        except Retreat as retreat:
            retreats |= retreat.findings
        except Exception as error:
            faults += blame(error, writable)
            writable -= {fault.path for fault in faults}
            if not writable:
                return Conversion(findings=sorted(faults, key=Finding.sort_key))


def _converted(
    request: Request,
    passes: Sequence[Pass],
    writable: frozenset[PurePosixPath],
    faults: list[Finding],
    retreats: dict[Place, Finding],
    progress: Progress,
) -> Conversion:
    collect_new_cycles()
    project = _indexed(request)
    shown = version_clues(project)
    version, evidence = version_from(shown, request)
    originals = {path: Original.of(module) for path, module in project.modules.items()}
    run = Run(version, originals, writable, tf1_files(project, request, version), retreats)
    run.settings, run.added_to_support = request.settings, request.added_to_support
    run.python2, run.unplaced_imports = request.python2, request.unplaced_imports
    run.excluded_words = request.excluded_words
    for done, rules in enumerate(passes):
        progress(done / len(passes))
        for _ in range(rules.rounds):
            before, project = project, _run_pass(run, project, rules)
            if project is before:
                break
        if rules.ends_tf1:
            run.tf1_files = frozenset()
    findings = sorted({*run.findings, *faults}, key=Finding.sort_key)
    changed = {
        path: module.text
        for path, module in project.modules.items()
        if module.text != request.sources[path]
    }
    starts = entry_points(project, findings)
    imports = {path: imported_names(project.modules[path].tree, path) for path in changed}
    project.discard()
    return Conversion(changed, findings, run.mechanical, starts, version, evidence, shown, imports)


def _indexed(request: Request) -> Project:
    modules = {}
    for path, text in sorted(request.sources.items()):
        with working_on(path):
            modules[path] = Module(path, text)
    return Project(modules, request.root_name)


def _run_pass(run: Run, project: Project, rules: Pass) -> Project:
    """When a rule withdraws from a node, the pass starts again from the text that it was given."""
    withdrawn: dict[ast.AST, Unsupported] = {}
    while True:
        context, roll_back = Context(run, project, withdrawn), run.savepoint()
        try:
            _propose_edits(context, rules)
        except Withdrawal as withdrawal:
            roll_back()
            withdrawn[withdrawal.node] = withdrawal.refusal
        else:
            break
    for node, refusal in withdrawn.items():
        context.report(refusal.code or NOT_CONVERTED, node, refusal.cause, refusal.remedy)
    return _advanced(context, _applied_edits(context))


def _propose_edits(context: Context, rules: Pass) -> None:
    dispatch = Dispatch(context, rules)
    for module in context.modules:
        with working_on(module.path):
            dispatch.run(module)
    for rule in rules.whole:
        rule(context)
    # A deferred edit may open another file, or defer more in one that has had its turn.
    while waiting := [editor for editor in _editors(context) if editor.has_deferred]:
        for editor in waiting:
            with working_on(editor.module.path):
                editor.finish()


def _editors(context: Context) -> list[Editor]:
    return [x for x in context.editors.values() if x.module.path in context.run.writable]


def _applied_edits(context: Context) -> dict[Module, Applied]:
    found = {}
    for editor in _editors(context):
        module = editor.module
        if editor.edits:
            with working_on(module.path):
                if module in context.imports:
                    add_imports(context.project, editor, context.imports[module].wanted)
                found[module] = apply_edits(editor)
    return found


def _advanced(context: Context, texts: dict[Module, Applied]) -> Project:
    run, edited = context.run, {}
    for module, applied in texts.items():
        for line, comment in applied.moved_comments:
            run.findings.append(COMMENT_MOVED.at(module.path, line, f"moved: {comment}"))
        with working_on(module.path):
            edited[module.path] = Module(module.path, applied.text, applied.origins, module)
    if not edited:
        return context.project
    project = context.project.advance(edited)
    run.edited.update(edited)
    for module in texts:
        module.discard()
    return project

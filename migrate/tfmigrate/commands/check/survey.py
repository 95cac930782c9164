"""Reads a project and searches it, parsing each file once.

Trees cannot pass between processes, yet imports decide which files one process must hold. So the
programs are chosen from a quick read, and whoever searches a program confirms its files. If a
guess was wrong, that file is read in full, and the programs that this changes are searched again.
"""

from collections.abc import Collection, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from tfmigrate.analysis.modules import Module
from tfmigrate.base.conversion import Request
from tfmigrate.base.findings import Finding
from tfmigrate.base.processes import Progress, Workers
from tfmigrate.commands.check.fault import Fault
from tfmigrate.commands.check.quick_read import confirm, quick_read
from tfmigrate.commands.check.search import faults_in
from tfmigrate.commands.check.selection import programs_to_search
from tfmigrate.project.loading import Project, list_project, read_files, with_sources
from tfmigrate.project.roots import Target
from tfmigrate.project.settings import Settings
from tfmigrate.project.sources import Source
from tfmigrate.project.text import Unreadable

# The pool runs nothing beside a task that fills its memory, though confirming a file takes little.
_LEAVES_ROOM = 3_000_000

_Texts = tuple[tuple[PurePosixPath, str], ...]  # They identify a program.
_Guess = tuple[PurePosixPath, str, frozenset[str]]


class _Task(NamedTuple):
    guesses: list[_Guess]
    program: Request | None = None
    ends_last: bool = False  # It takes longer than all that the other processes have to do.

    @property
    def size(self) -> int:
        if self.program is None:
            return sum(len(text) for _, text, _ in self.guesses)
        return min(_size(self.program), _LEAVES_ROOM) if self.ends_last else _size(self.program)


class _Outcome(NamedTuple):
    misread: list[PurePosixPath]
    faults: list[Fault] | None = None  # None if there was no search.


def survey(target: Target, overrides: Settings, workers: Workers) -> tuple[Project, list[Fault]]:
    listed, paths = list_project(target, overrides)
    guessed = {path: source for path in paths if (source := quick_read(target.root, path))}
    files: dict[PurePosixPath, Source | Finding] = dict(guessed)
    unread = [path for path in paths if path not in guessed]
    found: dict[_Texts, list[Fault]] = {}
    while True:
        files.update(zip(unread, read_files(target.root, unread, workers), strict=True))
        if guessed and any(isinstance(x, Source) and x.ported for x in files.values()):
            guessed, unread = {}, list(guessed)  # Beside Python 2, any file may be that too.
            continue
        project = with_sources(listed, [files[path] for path in paths])
        programs = programs_to_search(project)
        tasks = _tasks([x for x in programs if _texts(x) not in found], guessed, workers.jobs)
        outcomes = workers.map("Searching", _perform, tasks, [task.size for task in tasks])
        for task, outcome in zip(tasks, outcomes, strict=True):
            if task.program and outcome.faults is not None:
                found[_texts(task.program)] = outcome.faults
        guessed, unread = {}, [path for outcome in outcomes for path in outcome.misread]
        if not unread:
            return project, [fault for program in programs for fault in found[_texts(program)]]


def _tasks(
    programs: Collection[Request], guessed: Mapping[PurePosixPath, Source], jobs: int
) -> list[_Task]:
    """Each guess goes with the program that needs its tree, unless that would leave a core idle."""
    waiting = {path: (path, x.text, x.imports) for path, x in guessed.items()}
    tasks, total = [], sum(map(_size, programs))
    for program in programs:
        ends_last = _size(program) * jobs > total
        own = [] if ends_last else [waiting.pop(x) for x in program.sources if x in waiting]
        tasks.append(_Task(own, program, ends_last))
    return tasks + [_Task([guess]) for guess in waiting.values()]


def _perform(task: _Task, progress: Progress) -> _Outcome:
    indexed: dict[PurePosixPath, Module] = {}
    misread = []
    for path, text, imports in task.guesses:
        if (tree := confirm(path, text, imports)) is None:
            misread.append(path)
        elif task.program:  # Now, while the tree is in the processor's cache.
            indexed[path] = Module(path, text, tree=tree)
    if misread or task.program is None:
        return _Outcome(misread)
    try:
        return _Outcome([], faults_in(task.program, indexed, progress, frees=not task.ends_last))
    except Unreadable:  # The task that confirms the file fails too.
        return _Outcome([])


def _size(program: Request) -> int:
    return sum(map(len, program.sources.values()))


def _texts(program: Request) -> _Texts:
    return tuple(program.sources.items())

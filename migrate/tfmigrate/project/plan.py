"""What a command would change in a project, and what it has found there."""

import dataclasses
import functools
import itertools
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tfmigrate.base.conversion import Conversion, EntryPoint, Request
from tfmigrate.base.faults import fault_in
from tfmigrate.base.findings import Finding
from tfmigrate.base.processes import ALONE, Progress, Workers
from tfmigrate.project import SUPPORT_PACKAGE, codes, pins, support_requirement
from tfmigrate.project.excluded import excluded_words
from tfmigrate.project.files import Change, read_if_present
from tfmigrate.project.loading import Project
from tfmigrate.project.setting_files import settings_in
from tfmigrate.project.silencing import without_silenced
from tfmigrate.project.sources import Source, rewrite
from tfmigrate.project.stamps import read_stamp
from tfmigrate.project.syntax import check_compiles
from tfmigrate.project.text import Unreadable


@dataclass
class Plan:
    project: Project
    conversion: Conversion = field(default_factory=Conversion)
    rewritten: dict[PurePosixPath, Source] = field(default_factory=dict)
    configured: dict[PurePosixPath, str] = field(default_factory=dict)  # Requirements and such.
    changes: list[Change] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    entry_points: list[EntryPoint] = field(default_factory=list)

    def rewrite(self, path: PurePosixPath, text: str) -> None:
        self.rewrite_all({path: text}, {}, ALONE)

    def rewrite_all(
        self,
        texts: Mapping[PurePosixPath, str],
        imports: Mapping[PurePosixPath, frozenset[str]],
        workers: Workers,
    ) -> None:
        sources = self.project.sources
        edits = [(sources[path], text, imports.get(path)) for path, text in texts.items()]
        for outcome in workers.map("Checking", _rewritten, edits, [*map(len, texts.values())]):
            if isinstance(outcome, Finding):
                self.findings.append(outcome)
            else:
                self.rewritten[outcome.path] = outcome

    def block(self, paths: Collection[PurePosixPath]) -> None:
        """These files have work left that the engine never saw, and so has what imports them."""
        if not paths:
            return
        graph, work = self.project.import_graph(), frozenset(paths)
        reaching = functools.cache(graph.reaching)
        self.entry_points = [
            dataclasses.replace(x, clear=x.clear and x.path not in reaching(work - x.idle))
            for x in self.entry_points
        ]

    def configuration(self) -> dict[PurePosixPath, str]:
        """The present text of each requirements file. One of them, setup.py, is code as well."""
        files = self.project.requirements
        texts = {path: self.rewritten.get(path, saved).text for path, saved in files.items()}
        return texts | self.configured

    def configure(self, path: PurePosixPath, text: str) -> None:
        if text != self.project.requirements[path].text:
            self.configured[path] = text

    def finish(self) -> None:
        """Turn the rewritten files into changes, and put everything in order."""
        for path in self.rewritten.keys() - self.configured.keys():
            old, new = self.project.sources[path].content, self.rewritten[path].content
            if new != old:
                self.changes.append(Change(path, old, new))
        for path, text in self.configured.items():
            saved = self.project.requirements[path]
            self.changes.append(Change(path, saved.encode(saved.text), saved.encode(text)))
        self.changes.sort(key=lambda change: change.path)
        findings = without_silenced({*self.project.findings, *self.findings}, self.project)
        self.findings = sorted(findings, key=Finding.sort_key)


def request_for(project: Project) -> Request:
    """The named files, with every program that they are part of."""
    selected = frozenset(filter(project.target.includes, project.sources))
    related: Collection[PurePosixPath] = selected
    if len(selected) < len(project.sources):
        graph = project.import_graph()
        related = graph.reached_from(graph.reaching(selected))
    return Request(
        sources={path: source.text for path, source in project.sources.items() if path in related},
        root_name=project.root.name,
        source_version=project.settings.source_version,
        pinned_version=pins.pinned_version(
            {path: saved.text for path, saved in project.requirements.items()}
        ),
        selected=None if len(selected) == len(project.sources) else selected,
        converted_before=bool(project.support_files) or support_requirement.is_listed(project),
        imports={path: source.imports for path, source in project.sources.items()},
        excluded_words=excluded_words(project),
        added_to_support=frozenset(_added_to_support(project)),
        python2=frozenset(path for path, x in project.sources.items() if x.ran_on_python2),
        settings=settings_in(
            project.root,
            project.setting_files,
            (project.sources[x].text for x in related if x in project.sources),
        ),
    )


def _added_to_support(project: Project) -> Iterator[str]:
    for path in project.support_files:
        if not read_stamp(read_if_present(project.root / path) or b""):
            parts = path.with_suffix("").parts
            inside = parts[parts.index(SUPPORT_PACKAGE) :]
            yield from itertools.accumulate(inside, "{}.{}".format)


def _rewritten(
    edit: tuple[Source, str, frozenset[str] | None], progress: Progress
) -> Source | Finding:
    source, text, imports = edit
    try:
        return rewrite(source, text, imports)
    except Unreadable as error:
        return _blame(source, error)
    except Exception as error:
        return fault_in(source.path, error)


def _blame(source: Source, error: Unreadable) -> Finding:
    """Output that does not compile is our fault, unless the input did not compile either."""
    try:
        check_compiles(source.text)
    except Unreadable as own:
        return own.finding(source.path)
    message = f"This file was left as it was. At line {error.line} of its output: {error}."
    return codes.INVALID_OUTPUT.at(source.path, 1, message)

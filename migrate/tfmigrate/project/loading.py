"""Reads a whole project into memory. A file that cannot be read becomes a finding."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from tfmigrate.errors import ToolError
from tfmigrate.findings import Finding
from tfmigrate.project import SUPPORT_PACKAGE, pins
from tfmigrate.project.discovery import SOURCE_SUFFIXES, list_files
from tfmigrate.project.roots import Target
from tfmigrate.project.settings import Settings, load_settings, read_config
from tfmigrate.project.sources import Source, read_source
from tfmigrate.project.text import SavedText, Unreadable


@dataclass
class Project:
    target: Target
    settings: Settings
    sources: dict[PurePosixPath, Source] = field(default_factory=dict)
    unreadable: set[PurePosixPath] = field(default_factory=set)
    support_files: list[PurePosixPath] = field(default_factory=list)
    requirements: dict[PurePosixPath, SavedText] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    @property
    def root(self) -> Path:
        return self.target.root


def load_project(target: Target) -> Project:
    project = Project(target, load_settings(target.root))
    for path in target.named:
        if (target.root / path).is_file() and path.suffix not in SOURCE_SUFFIXES:
            raise ToolError(f"{target.root / path} is not a .py file. Name one, or a folder.")
    listing = list_files(target, project.settings.exclude)
    project.findings += listing.findings
    for path in listing.files:
        if pins.declares_requirements(path):
            with contextlib.suppress(Unreadable):
                project.requirements[path] = read_config(target.root / path)
        if path.suffix not in SOURCE_SUFFIXES:
            continue
        if SUPPORT_PACKAGE in path.with_suffix("").parts:
            project.support_files.append(path)
            continue
        try:
            project.sources[path] = read_source(target.root, path)
        except Unreadable as error:
            project.unreadable.add(path)
            message = f"This file was left as it was: {error}."
            project.findings.append(error.code.at(path, error.line, message))
    project.findings = [finding for finding in project.findings if target.includes(finding.path)]
    return project

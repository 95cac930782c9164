"""Searches the code under a notebook's cell magics, such as a script that `%%writefile` saves."""

import dataclasses
from collections.abc import Iterator

from tfmigrate.base.conversion import Request
from tfmigrate.commands.check.fault import Fault
from tfmigrate.commands.check.search import faults_in
from tfmigrate.commands.check.selection import may_start_a_fault
from tfmigrate.project.loading import Project
from tfmigrate.project.plan import request_for
from tfmigrate.project.silencing import is_silenced_in
from tfmigrate.project.sources import Source
from tfmigrate.project.text import Unreadable


def faults_under_magics(project: Project) -> Iterator[Fault]:
    """Each cell is a program. The notebook's text has one line for it, and nothing to fix."""
    notebooks = [source for source in project.sources.values() if source.embedded]
    pinned = request_for(project).pinned_version if notebooks else None
    for source in notebooks:
        for cell, code in source.embedded.items():
            line = next(n for n, place in enumerate(source.places, 1) if place[0] == cell)
            for fault in _faults_of(source, code, pinned):
                message = f"At line {fault.finding.line} under the magic: {fault.finding.message}"
                yield Fault(dataclasses.replace(fault.finding, line=line, message=message))


def _faults_of(source: Source, code: str, pinned_version: str | None) -> list[Fault]:
    if not may_start_a_fault(code):
        return []
    try:
        found = faults_in(Request({source.path: code}, pinned_version=pinned_version), {})
    except Unreadable:
        return []  # A shell script, say.
    return [fault for fault in found if not is_silenced_in(code, fault.finding)]

"""Converts sources in memory."""

import os
import textwrap
from dataclasses import dataclass
from pathlib import PurePosixPath
from unittest import mock

from tfmigrate.analysis.catalog import support
from tfmigrate.base.conversion import Request
from tfmigrate.commands.convert.converter import convert
from tfmigrate.rules.lift.helpers import lifting

os.environ["TFMIGRATE_DEBUG"] = "1"  # A crash in a rule fails the test, with its traceback.


@dataclass
class Converted:
    files: dict
    findings: list

    @property
    def text(self):
        return "\n".join(self.files.values())

    @property
    def codes(self):
        return {finding.code for finding in self.findings}

    @property
    def errors(self):
        return [finding for finding in self.findings if finding.severity.value == "error"]


def general_form(sources, version="1.15"):
    """As `converted`, with the helpers left as functions."""
    with mock.patch.object(lifting, "MAKERS", ()):
        return converted(sources, version)


def converted(sources, version="1.15"):
    """Convert a text, or {path: text}, and check that a second run changes nothing."""
    sources = {"main.py": sources} if isinstance(sources, str) else sources
    before = {PurePosixPath(path): textwrap.dedent(text) for path, text in sources.items()}
    first = convert(Request(before, source_version=version))
    after = before | first.changed
    second = convert(Request(after, source_version=version, converted_before=True))
    for path, text in second.changed.items():
        assert text == after[path], f"a second run changed {path}"
    for imports in first.imports.values():
        for name in filter(support.is_member, imports):
            namespace, _, member = name.rpartition(".")
            assert namespace in support.namespaces() and member in support.members(namespace), name
    return Converted({str(path): text for path, text in after.items()}, first.findings)

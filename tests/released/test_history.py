"""What a released tfmigrate remembered of its runs is still told in a pull request's text."""

import json
import re
from pathlib import Path, PurePosixPath

import pytest

from tfmigrate.report import history
from tfmigrate.report.model import Report

CONVERSIONS, VERDICTS = ".tfmigrate/conversions.json", ".tfmigrate/verdicts.json"
PROJECTS = [
    file
    for file in sorted(Path(__file__).parent.glob("*/converted.json"))
    if CONVERSIONS in json.loads(file.read_text())
]
pytestmark = pytest.mark.parametrize("project", PROJECTS, ids=lambda file: file.parent.name)


def test_findings_and_rewrites_are_recalled(workspace, project):
    files = json.loads(project.read_text())
    page = workspace.write(files).convert("--format", "markdown").stdout
    (run,) = json.loads(files[CONVERSIONS])["runs"]
    for finding in run["findings"]:
        if finding["severity"] == "note":
            times = sum(other["code"] == finding["code"] for other in run["findings"])
            assert re.search(rf"- {finding['code']} .*: {times}\n", page)
        else:
            assert f"`{finding['path']}:{finding['line']}` {finding['message']}" in page
    for name, count in run["mechanical"].items():
        assert f"`{name}`: {count}" in page


def test_the_verdict_holds_while_the_code_is_the_same(workspace, project):
    files, report = json.loads(project.read_text()), Report("convert", written=True)
    history.recall(report, workspace.write(files).root, PurePosixPath())
    (run,) = json.loads(files[VERDICTS])["runs"]
    assert report.parity == [f"passed for `{run['command'][0]}` on {run['workers']} workers."]
    assert "passed for" not in workspace.convert("--format", "markdown").stdout  # It upgrades.

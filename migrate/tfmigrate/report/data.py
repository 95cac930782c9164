"""The formats that programs read: JSON, SARIF and GitHub's annotations."""

import json
import os
from typing import Any
from urllib.parse import quote

from tfmigrate import __version__
from tfmigrate.base.findings import CODES, Severity
from tfmigrate.report import wording
from tfmigrate.report.model import Item, Report

_SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
JSON_VERSION = 1
_ANNOTATIONS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}


def as_data(report: Report) -> dict[str, Any]:
    return {
        "version": JSON_VERSION,
        "findings": [_finding(item) for item in report.items],
        "written": report.written,
        "changed": list(map(str, report.changed)),
        "added": list(map(str, report.added)),
        "removed": list(map(str, report.removed)),
        "mechanical": dict(sorted(report.mechanical.items())),
        "entry_points": [
            {"path": str(entry.path), "clear": entry.clear} for entry in report.entry_points
        ],
        "source_version": report.source_version,
    }


def render_json(report: Report) -> str:
    return json.dumps(as_data(report), indent=2) + "\n"


def render_sarif(report: Report) -> str:
    used = sorted({item.finding.code for item in report.items})
    driver = {"name": "tfmigrate", "version": __version__, "rules": list(map(_rule, used))}
    results = [_result(item, report) for item in report.items]
    runs = [{"tool": {"driver": driver}, "results": results}]
    log = {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": runs}
    return json.dumps(log, indent=2) + "\n"


def render_github(report: Report) -> str:
    lines = []
    for item in report.items:
        finding = item.finding
        file = _command_text(str(finding.path)).replace(":", "%3A").replace(",", "%2C")
        properties = f"file={file},line={_line_on_disk(item, report)},title={finding.code}"
        message = _command_text(f"{finding.message}\n{finding.remedy}".strip())
        lines.append(f"::{_ANNOTATIONS[finding.severity]} {properties}::{message}")
    if not report.written:
        lines += (f"Would change: {wording.printable(path)}" for path in report.changed)
    return "\n".join([*lines, wording.headline(report)]) + "\n"


def _finding(item: Item) -> dict[str, Any]:
    finding = item.finding
    return {
        "code": finding.code,
        "severity": finding.severity.value,
        "path": str(finding.path),
        "line": finding.line,
        "message": finding.message,
        "remedy": finding.remedy,
        "cell": item.cell,
        "converted_line": item.converted_line,
    }


def _line_on_disk(item: Item, report: Report) -> int:
    return max((report.written and item.converted_line) or item.finding.line, 1)


def _rule(code_id: str) -> dict[str, Any]:
    code = CODES[code_id]
    return {
        "id": code.id,
        "shortDescription": {"text": code.title},
        "fullDescription": {"text": code.cause},
        "help": {"text": code.remedy},
        "defaultConfiguration": {"level": code.severity.value},
    }


def _result(item: Item, report: Report) -> dict[str, Any]:
    finding = item.finding
    location = {
        "artifactLocation": {"uri": quote(os.fsencode(finding.path))},
        "region": {"startLine": _line_on_disk(item, report)},
    }
    return {
        "ruleId": finding.code,
        "level": finding.severity.value,
        "message": {"text": f"{finding.message} {finding.remedy}".strip()},
        "locations": [{"physicalLocation": location}],
    }


def _command_text(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

"""One page and one JSON file on the state of every repository."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfmigrate.commands.batch.records import Job, Record
from tfmigrate.project.codes import LINK_SKIPPED, SUBMODULE_SKIPPED
from tfmigrate.project.files import write_atomically
from tfmigrate.report.pages import environment

_VERSION = 1
_EXAMPLES = 5
STATES = ("failed", "work-left", "pending", "converted", "unchanged")
DONE = ("converted", "unchanged")


def state_of(job: Job, record: Record) -> str:
    if record.failure:
        return "failed"
    if not job.is_done(record):
        return "pending"
    unread_code = any(x["code"] == SUBMODULE_SKIPPED.id for x in _findings(record, "note"))
    if record.parity == "failed" or _findings(record, "error") or unread_code:
        return "work-left"
    return "converted" if record.commit else "unchanged"


def not_read(record: Record) -> list[str]:
    skipped = (SUBMODULE_SKIPPED.id, LINK_SKIPPED.id)
    return [x["path"] for x in _findings(record, "note") if x["code"] in skipped]


def write_summary(workdir: Path, results: Sequence[tuple[Job, Record]]) -> None:
    summary: dict[str, Any] = {
        "version": _VERSION,
        "repositories": [_repository(job, record) for job, record in results],
        "blockers": _blockers(results),
    }
    write_atomically(workdir / "summary.json", json.dumps(summary, indent=2).encode() + b"\n")
    template = environment().get_template("summary.html.jinja")
    page = template.render(**summary, states=STATES)
    write_atomically(workdir / "summary.html", page.encode(errors="backslashreplace"))


def _findings(record: Record, severity: str) -> list[dict[str, Any]]:
    found = record.report["findings"] if record.report else []
    return [finding for finding in found if finding["severity"] == severity]


def _repository(job: Job, record: Record) -> dict[str, Any]:
    key, report = job.repository.key, record.report
    entry_points = report["entry_points"] if report else []
    return {
        "name": job.repository.label,
        "source": job.repository.address.public,
        "state": state_of(job, record),
        "failure": record.failure or None,
        "parity": record.parity or None,
        "branch": record.branch if record.commit else None,
        "commit": record.commit or None,
        "pushed": record.pushed,
        "pull_request": record.pull_request or None,
        "not_read": not_read(record),
        "changed_files": len(report["changed"]) if report else 0,
        "errors": len(_findings(record, "error")),
        "warnings": len(_findings(record, "warning")),
        "entry_points": len(entry_points),
        "clear_entry_points": sum(entry["clear"] for entry in entry_points),
        "clone": f"{key}/clone" if report else None,
        "report": f"{key}/report.md" if report else None,
        "log": f"{key}/log.txt",
    }


def _blockers(results: Sequence[tuple[Job, Record]]) -> list[dict[str, Any]]:
    """The codes of manual work, those that block the most repositories first."""
    titles: dict[str, str] = {}
    blocked: dict[str, list[str]] = defaultdict(list)
    totals: Counter[str] = Counter()
    messages: dict[str, Counter[str]] = defaultdict(Counter)
    for job, record in results:
        titles |= record.titles
        errors = _findings(record, "error")
        totals.update(error["code"] for error in errors)
        for code in {error["code"] for error in errors}:
            blocked[code].append(job.repository.label)
        for code, message in sorted({(error["code"], error["message"]) for error in errors}):
            messages[code][message] += 1
    return [
        {
            "code": code,
            "title": titles[code],
            "repositories": blocked[code],
            "findings": totals[code],
            "commonest": [
                {"message": message, "repositories": times}
                for message, times in messages[code].most_common(_EXAMPLES)
            ],
        }
        for code in sorted(blocked, key=lambda code: (-len(blocked[code]), -totals[code], code))
    ]

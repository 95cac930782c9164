"""What `convert` and `verify` found earlier, kept in `.tfmigrate/` for the pull request's text."""

import dataclasses
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from tfmigrate.base.findings import CODES, Finding, Severity
from tfmigrate.project.discovery import is_source, list_files
from tfmigrate.project.files import STATE_FOLDER, digest, read_if_present, write_atomically
from tfmigrate.project.locking import locked
from tfmigrate.project.originals import Journal, has_originals
from tfmigrate.project.plan import Plan
from tfmigrate.project.roots import Target
from tfmigrate.report.model import Item, Report
from tfmigrate.report.wording import program_of

_VERSION = 1
_CONVERSIONS, _VERDICTS = "conversions.json", "verdicts.json"


def remember_conversion(report: Report, plan: Plan, root: Path, prefix: PurePosixPath) -> None:
    """A second run finds no changes of meaning, since the code that had them is gone."""
    if not plan.changes or not report.written:
        return
    edits = [each for each in plan.changes if each.old is not None and each.new is not None]
    changed = {prefix / each.path: str(each.path) for each in edits}
    run: dict[str, Any] = {
        "changed": list(changed.values()),
        "added": [str(each.path) for each in plan.changes if each.old is None],
        "mechanical": plan.conversion.mechanical,
        "findings": [
            _stored(item, changed[item.finding.path])
            for item in report.items
            if item.finding.path in changed and item.finding.severity is not Severity.ERROR
        ],
    }
    # After an `undo` of some files, a later run speaks for them.
    anew = {str(each.path) for each in filter(Journal(root).is_first_change, edits)}
    earlier = [x for x in _load(root, _CONVERSIONS) if anew.isdisjoint(x["changed"])]
    _save(root, _CONVERSIONS, [*earlier, run])


def remember_verdict(
    root: Path,
    command: Sequence[str],
    workers: int,
    verdict: str,
    code: str | None = None,
    replicas: int = 1,
) -> None:
    """The verdict holds for as long as the project's code stays the same.

    `code` is the project's `fingerprint` from before the programs ran.
    """
    with locked(root):
        now = fingerprint(root)
        if now and code in (None, now):
            run = {"command": list(command), "workers": workers, "replicas": replicas}
            new = _without_arguments(run | {"code": now})
            others = [x for x in _verdicts(root) if x | new != x and x["code"] == now]
            _save(root, _VERDICTS, [*others, new | {"verdict": verdict}])


def recall(report: Report, root: Path, prefix: PurePosixPath) -> None:
    """Make `report` tell of the whole conversion. The work that remains is this run's."""
    if not report.written or not has_originals(root):
        return
    journal, runs = Journal(root), _load(root, _CONVERSIONS)
    this_run = {*report.changed, *report.added}
    for run in runs:
        changed, added = (
            [prefix / x for x in map(PurePosixPath, run[key]) if _is_converted(journal, root, x)]
            for key in ("changed", "added")
        )
        if not (changed or added) or (run is runs[-1] and this_run >= {*changed, *added}):
            continue
        report.added = list(dict.fromkeys([*report.added, *added]))
        report.changed = [
            x for x in dict.fromkeys(report.changed + changed) if x not in report.added
        ]
        report.mechanical += Counter(run["mechanical"])
        known = {(x.finding.path, x.finding.code, x.finding.message) for x in report.items}
        report.items += (
            item
            for item in (_recalled(each, prefix) for each in run["findings"])
            if item.finding.path in changed
            and item.finding.code in CODES
            and (item.finding.path, item.finding.code, item.finding.message) not in known
        )
    verdicts = _verdicts(root)
    code = fingerprint(root) if verdicts else ""
    report.parity += (
        verdict_sentence(each["verdict"], each["command"], each["workers"], each["replicas"])
        for each in verdicts
        if each["code"] == code
    )


def _is_converted(journal: Journal, root: Path, path: PurePosixPath) -> bool:
    return journal.changed_under(path) and (root / path).exists()


def on_cluster(workers: int, replicas: int) -> str:
    """Where a program ran, as the end of a phrase. `replicas` are those of each worker."""
    if workers == 1:
        return f" on {replicas} replicas" if replicas > 1 else ""
    return f" on {workers} workers" + (f" of {replicas} replicas" if replicas > 1 else "")


def verdict_sentence(
    verdict: str, command: Sequence[str], workers: int = 1, replicas: int = 1
) -> str:
    outcome = {"parity": "passed", "different": "failed", "unknown": "undecided"}
    outcome["no-new-failure"] = "not checked, though nothing new fails"
    program = " ".join(program_of(command))
    subject = f"`{program}`" if program else "the imports and tests"
    return f"{outcome.get(verdict, verdict)} for {subject}{on_cluster(workers, replicas)}."


def _verdicts(root: Path) -> list[dict[str, Any]]:
    runs = ({"replicas": 1} | x for x in _load(root, _VERDICTS))
    return [x if "digest" in x else _without_arguments(x) for x in runs]


def _without_arguments(run: dict[str, Any]) -> dict[str, Any]:
    """A digest tells two commands apart, and keeps none of their secrets."""
    command = run["command"]
    return run | {"command": program_of(command), "digest": digest(ascii(command).encode())}


def _stored(item: Item, path: str) -> dict[str, Any]:
    finding = item.finding
    plain = {"path": path, "severity": finding.severity.value}
    place = {"cell": item.cell, "converted_line": item.converted_line}
    return dataclasses.asdict(finding) | plain | place


def _recalled(stored: dict[str, Any], prefix: PurePosixPath) -> Item:
    path, severity = prefix / stored["path"], Severity(stored["severity"])
    if (code := CODES.get(stored["code"])) and code.severity is not Severity.ERROR:
        severity = code.severity  # The release that stored it may have ranked it otherwise.
    texts = stored["message"], stored["remedy"]
    finding = Finding(path, stored["line"], stored["code"], severity, *texts)
    return Item(finding, cell=stored["cell"], converted_line=stored["converted_line"])


def fingerprint(root: Path) -> str:
    """A digest of the code, or nothing if there is no `.tfmigrate/` to keep a verdict in."""
    if not has_originals(root):
        return ""
    sources = filter(is_source, list_files(Target(root)).files)
    return digest(ascii([(str(x), digest((root / x).read_bytes())) for x in sources]).encode())


def _load(root: Path, name: str) -> list[dict[str, Any]]:
    """A report can do without a file that is damaged, or that a newer tfmigrate wrote."""
    try:
        stored = json.loads(read_if_present(root / STATE_FOLDER / name) or "")
        return list(stored["runs"]) if stored["version"] == _VERSION else []
    except (ValueError, KeyError, TypeError):
        return []


def _save(root: Path, name: str, runs: list[dict[str, Any]]) -> None:
    content = json.dumps({"version": _VERSION, "runs": runs}, indent=1)
    write_atomically(root / STATE_FOLDER / name, content.encode())

"""`verify` with no command: what imports, and which tests pass, only before the conversion?"""

import fnmatch
from pathlib import Path

from tfmigrate.base.errors import ToolError
from tfmigrate.commands.verify import devices, judgement
from tfmigrate.commands.verify.probes.job import Job
from tfmigrate.commands.verify.probes.loading import IMPORT, IMPORT_SECONDS, TESTS
from tfmigrate.commands.verify.probes.recording import Entry
from tfmigrate.commands.verify.processes import Outcome, run_probed
from tfmigrate.commands.verify.programs import Program
from tfmigrate.commands.verify.result import Difference, Failure, Result, Tolerances
from tfmigrate.commands.verify.verification import Verification
from tfmigrate.project import SUPPORT_PACKAGE
from tfmigrate.project.discovery import list_files
from tfmigrate.project.roots import Target

_TEST_FILES = ("test_*.py", "*_test.py", "tests.py")
# Such an error is the code's own, even in a script whose original stops for lack of data.
_CODE_ERRORS = ("AttributeError", "ImportError", "NameError", "SyntaxError", "TypeError")
_MISSING = ("ModuleNotFoundError", "ImportError")

_Key = tuple[str, str, str]  # The kind, the file, and the test if it is one.


def try_both(verification: Verification, code: Path, work: Path) -> Result:
    """`code` holds the original's sources."""
    trials = _trials(verification.converted, verification.original, code)
    if not trials:
        raise ToolError(
            f"{verification.converted.folder} has no changed module and no test file. To compare "
            "a program, add `-- SCRIPT ARGS`."
        )
    result = Result(Tolerances.of(gpu=False), numbers=False)
    sides = {
        "original": (verification.original, verification.legacy_python),
        "converted": (verification.converted, verification.python),
    }
    outcomes = {}
    for side, (program, python) in sides.items():
        verification.progress(f"Importing and testing the {side} code with {python}")
        with verification.sandbox(program, work) as sandbox:
            job, limit = Job(str(sandbox.project), str(work / side)), verification.timeout
            (outcome,) = run_probed(
                python, trials, sandbox, [job], [devices.NO_GPU], limit, "loading"
            )
        outcomes[side], result.runtimes[side] = outcome, judgement.runtime(outcome)
    _judge(result, _found(outcomes["original"]), _found(outcomes["converted"]))
    for side, outcome in outcomes.items():
        if outcome.problem and not result.differences:
            result.failure = Failure(side, outcome.problem, "", outcome.last_output())
            result.doubt = "Not all imports and tests were run."
    return result


def _trials(converted: Program, original: Program, code: Path) -> list[str]:
    """A kind and a file in turn. The files are named from the folder in which both run."""
    words = []
    for name in list_files(Target(converted.root)).files:
        path = converted.root / name
        if path.suffix != ".py" or SUPPORT_PACKAGE in name.parts or name.name == "setup.py":
            continue
        if not path.is_relative_to(converted.folder):
            continue
        inner = path.relative_to(converted.folder)
        before = code / original.folder.relative_to(original.root) / inner
        if not before.is_file():
            continue
        if any(fnmatch.fnmatch(path.name, pattern) for pattern in _TEST_FILES):
            words += [TESTS, str(inner)]
        elif before.read_bytes() != path.read_bytes() and path.name != "__main__.py":
            words += [IMPORT, str(inner)]
    return words


def _found(outcome: Outcome) -> dict[_Key, Entry]:
    """Of several entries for one test, such as for its subtests, a failure counts."""
    entries = sorted(outcome.recording.events("trial"), key=lambda entry: "error" in entry)
    return {(each["kind"], each["file"], each["test"]): each for each in entries}


def _judge(result: Result, theirs: dict[_Key, Entry], ours: dict[_Key, Entry]) -> None:
    broken, lacking, long = 0, "", False
    for (kind, file, test), before in theirs.items():
        whole = ours.get((kind, file, ""))
        after = ours.get((kind, file, test), whole)
        if after is None or before.get("skipped"):
            continue
        error = after.get("error", "")
        if test and after["test"] != test and not error:
            error = "It is no longer found."
        if "error" in before and not _fails_sooner(before["error"], error):
            broken += 1
            continue
        long |= "unfinished" in before or "unfinished" in after
        if kind == IMPORT or test:
            result.compared["imports" if kind == IMPORT else "tests"] += 1
        if judgement.lacks_package(error):
            lacking = error
        elif error and not (test and after["test"] != test and "error" in after):
            subject = f"{file}::{test}" if test else file
            where = "an import" if kind == IMPORT else "a test"
            detail, line = f"fails: {error.splitlines()[0]}", after.get("line", "")
            result.add(Difference(kind, where, subject, detail, converted_line=line))
    if broken:
        result.note(f"Imports or tests that fail in the original too say nothing: {broken:g} did.")
    if long:
        result.note(f"A module that still ran after {IMPORT_SECONDS:g} s counts as imported.")
    if lacking:
        told = f"The converted program's Python lacks a package. See `--python`. {lacking}"
        if result.differences:
            result.note(told)
        else:
            result.doubt = told
    elif not result.compared.total():
        first = next((x["error"] for x in theirs.values() if "error" in x), "")
        result.doubt = (
            f"Nothing imports or passes in the original, so nothing was compared. {first}"
        )


def _fails_sooner(before: str, after: str) -> bool:
    kinds = [error.partition(":")[0] for error in (before, after)]
    return kinds[0] != kinds[1] and kinds[0] not in _MISSING and kinds[1] in _CODE_ERRORS

"""Turns two programs' recordings and endings into a result."""

import re
from dataclasses import replace

from tfmigrate.commands.verify.comparison.printed import compare_printed
from tfmigrate.commands.verify.comparison.runs import compare_runs
from tfmigrate.commands.verify.comparison.workers import compare_shards
from tfmigrate.commands.verify.processes import Outcome
from tfmigrate.commands.verify.result import Difference, Failure, Result

_OWN_ARITHMETIC = (
    "The program keeps its old strategy's arithmetic, but the original ran as one process. Summed "
    "gradients, and batch statistics that are not a batch norm's, differ from that by design."
)
_OTHER_RELEASE = (
    "The program's keras_support, in {folder}, is of release {version}, which this tfmigrate "
    "cannot follow. Run `tfmigrate convert` again to refresh it, or install the one that it names."
)
_NO_SUPPORT = "The program does not use keras_support, so it could not be followed."
_OUR_FAULT = "tfmigrate could not follow this program. Please report the error below."
_NOT_MULTIPLIED = (
    "The original's input has no batch size that could be multiplied by the number of replicas. "
    "Give the command that trains it on the batch of all replicas with `--original-command`."
)
_NOTES = {
    "cuDNN": "The original's cuDNN layers need a GPU, so their equations ran in their place.",
    "mixed precision": "The mixed-precision rewrite was left off, as it is on the original's CPU.",
    "statistics apart": "The original's batch norms took each replica's rows apart, as under its "
    "own strategy.",
}


def _failure(side: str, outcome: Outcome) -> Failure | None:
    logged = outcome.recording.last("failed")
    if not logged and not outcome.problem:
        return None
    error = logged.get("error", outcome.problem).strip()
    return Failure(side, error, logged.get("line", ""), outcome.last_output())


def judge_original(result: Result, original: Outcome) -> None:
    """Sets the result's doubt if this recording is nothing to compare with."""
    recording, failure = original.recording, _failure("original", original)
    result.runtimes["original"] = runtime(original)
    cut = any(ending.get("cut") for ending in recording.events("end"))
    if recording.last("failed").get("in_probe"):
        result.failure, result.doubt = failure, _OUR_FAULT
    elif failure and not cut:
        result.failure = failure
        result.doubt = "The original fails on its own TensorFlow, so nothing can be compared."
        if recording.last("batch").get("multiplied"):
            result.doubt += " If the larger batch is to blame, see `--original-command`."
    elif not (recording.runs or recording.last("export")):
        result.doubt = (
            "The original neither trained, evaluated nor predicted, so nothing was compared. If "
            "its checkpoint is at its last step, ask for more steps or name a new model directory."
        )
    elif any(not batch["multiplied"] for batch in recording.events("batch")):
        result.doubt = _NOT_MULTIPLIED
    elif failure:
        result.note(
            "Once its steps were cut short, the original ended with an error. What it would have "
            f"done next was not compared. {failure.line} {failure.error.splitlines()[0]}"
        )
    elif recording.last("stopped"):
        result.note(
            "The programs were stopped once the steps were used up. Raise `--steps` to see more."
        )
    elif cut:
        result.note("A run was cut short at the limit of steps. Raise `--steps` to see more.")


def judge_converted(result: Result, original: Outcome, workers: list[Outcome]) -> None:
    result.runtimes["converted"] = runtime(workers[0])
    recordings = [worker.recording for worker in workers]
    if other := recordings[0].last("other release"):
        result.doubt = _OTHER_RELEASE.format(**other)
        return
    for event, note in _NOTES.items():
        if original.recording.last(event) or recordings[0].last(event):
            result.note(note)
    complete = compare_runs(result, original.recording, recordings)
    compare_shards(result, recordings)
    result.sharings = {event["kind"] for event in recordings[0].events("sharing")}
    own_math = any(run["replica_math"] != "global" for run in recordings[0].runs)
    if own_math and result.all_replicas > 1 and result.differences:
        result.note(_OWN_ARITHMETIC)
    finished = bool(original.recording.last("finished"))
    # The first worker to fail takes the others with it, and says more than they do.
    failing = sorted(workers, key=lambda worker: not worker.recording.last("failed"))
    failure = next(filter(None, (_failure("converted", worker) for worker in failing)), None)
    if failure and (finished or not complete):
        result.failure = failure
        if any(worker.timed_out for worker in workers):
            result.doubt = "" if result.differences else "The converted program ran out of time."
        elif any(recording.last("failed").get("in_probe") for recording in recordings):
            result.doubt = "" if result.differences else _OUR_FAULT
        elif lacks_package(failure.error):
            result.doubt = "The converted program's Python lacks a package. See `--python`."
        else:
            detail = f"fails: {failure.error.splitlines()[0]}"
            crash = Difference("error", "an error", "the program", detail)
            result.differences.insert(0, replace(crash, converted_line=failure.line))
    elif not recordings[0].last("runtime"):
        result.differences.clear()
        result.doubt = _NO_SUPPORT
    elif not complete and not result.differences:
        detail = "does not make the runs that the original makes"
        result.add(
            Difference("run", "their calls to train, evaluate and predict", "the program", detail)
        )
    elif finished and recordings[0].last("finished") and not _has_own_randomness(workers[0]):
        compare_printed(result, original.output, workers[0].output)


def refused_determinism(workers: list[Outcome]) -> bool:
    """TensorFlow has no error class for it, but every such message has the word."""
    errors = (worker.recording.last("failed").get("error", "") for worker in workers)
    return any(re.search(r"\bdeterminis(m|tic)\b", error, re.IGNORECASE) for error in errors)


def lacks_package(error: str) -> bool:
    return error.startswith("ModuleNotFoundError") and not re.search(
        r"'(keras_support|tensorflow\.|tensorflow_estimator|tf_slim|horovod)", error
    )


def _has_own_randomness(outcome: Outcome) -> bool:
    return any(run["host_random"] for run in outcome.recording.runs)


def runtime(outcome: Outcome) -> dict[str, object]:
    return {name: x for name, x in outcome.recording.last("runtime").items() if name != "event"}

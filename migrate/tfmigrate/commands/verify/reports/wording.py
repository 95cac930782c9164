"""Sentences that all forms of the report share. Code spans in them are marked with backticks."""

import math
import re

from tfmigrate.commands.verify.result import Difference, Result, Verdict
from tfmigrate.report.history import on_cluster

_TITLES = {
    Verdict.PARITY: "Parity",
    Verdict.DIFFERENT: "No parity",
    Verdict.UNKNOWN: "Could not tell",
    Verdict.NO_NEW_FAILURE: "No new failure",
}
_SUBJECTS = {
    "gradient": "the gradient of `{}`",
    "update": "the update of `{}`",
    "slot": "the update of the slot `{}`",
    "statistics": "the update of `{}`",
    "variable": "the variable `{}`",
}
_COUNTED = (
    *("training steps", "late steps", "evaluation batches", "prediction batches"),
    *("variables", "initializers", "metrics", "printed numbers"),
    *("shared decodings", "shared evaluations", "signatures", "exported outputs"),
    *("imports", "tests"),
)
_PLURAL = re.compile(r"(?<=ch)es$|s$")


def title(result: Result) -> str:
    broke = result.verdict is Verdict.DIFFERENT and not result.numbers
    return "New failures" if broke else _TITLES[result.verdict]


def headline(result: Result) -> str:
    if result.doubt:
        return result.doubt
    if not result.numbers:
        failing = len(result.differences)
        if not failing:
            return "What imports and passes in the original still does. No numbers were compared."
        subject = "1 import or test fails" if failing == 1 else f"{failing} imports or tests fail"
        return f"{subject} only after the conversion."
    if result.crashed and result.failure:
        place = f" at {result.failure.line}" if result.failure.line else ""
        return f"The converted program crashes{place}: {result.failure.error.splitlines()[0]}"
    if result.differences:
        return f"The programs part at {result.differences[0].where}."
    workers = on_cluster(result.workers, result.replicas)
    return f"The converted program{workers} computes what the original does."


def findings(result: Result) -> list[Difference]:
    """The differences, less a crash, which the headline has told."""
    return result.differences[result.crashed :]


def sentence(difference: Difference) -> str:
    subject = difference.subject
    plain = subject.startswith(("the ", "worker "))
    text = subject if plain else _SUBJECTS.get(difference.kind, "`{}`").format(subject)
    error = difference.error
    size = f" (relative error {error:.2g})" if error and math.isfinite(error) else ""
    return f"{text[0].upper()}{text[1:]} {difference.detail.rstrip('.')}{size}."


def compared(result: Result) -> str:
    counts = [(result.compared[key], key) for key in _COUNTED]
    parts = [f"{n:,} {_PLURAL.sub('', key) if n == 1 else key}" for n, key in counts if n]
    return ", ".join(parts) or "nothing"


def tolerances(result: Result) -> str:
    given = result.tolerances
    return (
        f"{given.loss:g} for losses and inputs, {given.tensors:g} for gradients, updates, outputs "
        f"and metrics, {given.absolute:g} absolute"
    )


def runtime(result: Result, side: str) -> str:
    facts = result.runtimes.get(side, {})
    if "tensorflow" not in facts:
        return "did not start"
    labels = {"keras": "Keras", "driver": "driver", "cuda": "CUDA", "cudnn": "cuDNN"}
    others = "".join(f", {label} {facts[key]}" for key, label in labels.items() if facts.get(key))
    return f"TensorFlow {facts['tensorflow']}{others}, on {facts['device']}"


def facts(result: Result) -> dict[str, str]:
    errors = ", ".join(f"{kind} {error:.1g}" for kind, error in result.largest_errors.items())
    found = {
        "Compared": compared(result),
        "Largest errors": errors,
        "Tolerances": tolerances(result) if result.numbers else "",
        "Original": runtime(result, "original"),
        "Converted": runtime(result, "converted"),
    }
    return {label: text for label, text in found.items() if text}


def notes(result: Result) -> list[str]:
    names = ", ".join(f"`{name}`" for name in result.noise_gradients[:8])
    more = len(result.noise_gradients) - 8
    names += f" and {more} more" if more > 0 else ""
    noise = f"These gradients are only rounding noise, so their updates may differ: {names}."
    return [noise, *result.notes] if names else result.notes

"""Results that a program prints as JSON, which show what it does after the model has run."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from tfmigrate.commands.verify.result import Difference, Result

_LONGEST_LINE = 1 << 20
_LABELLED = re.compile(r"([^\d{\[]*)(\{.*\})\s*")
_OF_THE_MACHINE = re.compile(
    r"time|sec|_s$|_ms$|elapsed|duration|took|speed|throughput|latency|[_/]per|date|stamp|pid|"
    r"port|seed|mem|version|worker|replica|task|gpu|batch_size",
    re.IGNORECASE,
)


def _documents(output: Path) -> dict[tuple[str, ...], Any]:
    """The last object printed with each label and set of keys."""
    found: dict[tuple[str, ...], Any] = {}
    if output.exists():
        with output.open(errors="replace") as lines:
            for line in lines:
                if len(line) < _LONGEST_LINE and (match := _LABELLED.fullmatch(line)):
                    try:
                        document = json.loads(match[2], parse_float=Decimal, parse_constant=Decimal)
                    except (ValueError, RecursionError):
                        continue
                    found[(match[1].strip(), *sorted(document))] = document
    return found


def _numbers(first: Any, second: Any, path: str) -> Iterator[tuple[str, Decimal, Decimal]]:
    if isinstance(first, dict) and isinstance(second, dict):
        for key in (x for x in first if x in second and not _OF_THE_MACHINE.search(x)):
            yield from _numbers(first[key], second[key], f"{path}.{key}".lstrip("."))
    elif isinstance(first, list) and isinstance(second, list):
        yield f"len({path})", Decimal(len(first)), Decimal(len(second))
        for index, both in enumerate(zip(first, second, strict=False)):
            yield from _numbers(*both, f"{path}[{index}]")
    elif isinstance(first, int | Decimal) and isinstance(second, int | Decimal):
        yield path, Decimal(first), Decimal(second)


def compare_printed(result: Result, original: Path, converted: Path) -> None:
    ours, tolerances = _documents(converted), result.tolerances
    rtol = max(tolerances.tensors, result.room["forward"])
    for key, document in _documents(original).items():
        for path, first, second in _numbers(document, ours.get(key), ""):
            result.compared["printed numbers"] += 1
            if first.is_finite() and second.is_finite():
                digits = min(int(x.as_tuple().exponent) for x in (first, second))
                rounding = 1.01 * 10.0**digits if digits < -1 else 0.0
                allowed = rtol * abs(float(first)) + 10 * tolerances.absolute
                if abs(float(first - second)) <= allowed + rounding:
                    continue
            cause = "The programs differ in what they do with the model: exports, hooks or sums."
            detail = f"is {second}, not {first}"
            result.add(Difference("printed", "what the program prints", path, detail, cause))
            break

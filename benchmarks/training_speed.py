"""Measures converted programs beside their originals, each in one process. Linux only."""

import argparse
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from programs import (
    ENDLESS,
    LEGACY,
    MODELS,
    Worker,
    converted,
    old_python,
    print_row,
    run,
    run_parts,
)

VERSIONS = ("1.15", "2.15")
OPTIMIZERS = ("SGD", "Momentum", "Adagrad", "Adadelta", "RMSProp", "Ftrl", "Adam")


def sides(name: str, script: Path) -> list[tuple[str, Path]]:
    return [*((old_python(x), LEGACY / f"{name}.py") for x in VERSIONS), (sys.executable, script)]


def compare(label: str, figures: list[float], digits: int = 0) -> None:
    *old, new = figures
    print_row(label, *(f"{x:.{digits}f}" for x in figures), *(f"{new / x:.2f}x" for x in old))


def heading(title: str) -> None:
    print()
    print_row(title, *VERSIONS, "converted", *(f"to {version}" for version in VERSIONS))


def speed(options: argparse.Namespace) -> None:
    found: dict[str, list[list[Worker]]] = {}
    for name in options.models:
        with converted(LEGACY / f"{name}.py") as script:
            found[name] = [
                [run(*side, ENDLESS, seconds=options.seconds)[0] for side in sides(name, script)]
                for _ in range(options.repeats)
            ]

    def medians(title: str, figure: Callable[[Worker], float], digits: int) -> None:
        heading(title)
        for name, rounds in found.items():
            by_side = zip(*rounds, strict=True)
            compare(name, [statistics.median(map(figure, each)) for each in by_side], digits)

    medians("Steps per second", lambda x: 1 / x.per_step("seconds"), 1)
    medians("Seconds to the first step", lambda x: x.since_import(x.steps[0], "seconds"), 2)


def tables(options: argparse.Namespace) -> None:
    print()
    print_row("Steps per second", "2.15, 1M rows", "converted, 10k", "converted, 1M", "to 2.15")
    with converted(LEGACY / "table.py") as script:
        for optimizer in OPTIMIZERS:
            runs = [(old_python("2.15"), LEGACY / "table.py", 10**6)]
            runs += [(sys.executable, script, rows) for rows in (10**4, 10**6)]
            rates = [
                1 / run(*side, ENDLESS, rows, optimizer, seconds=2)[0].per_step("seconds")
                for *side, rows in runs
            ]
            print_row(optimizer, *(f"{x:.0f}" for x in rates), f"{rates[2] / rates[0]:.2f}x")


def memory(options: argparse.Namespace) -> None:
    heading("Peak MB beyond imports")
    with converted(LEGACY / "table.py") as script:
        for optimizer in ("SGD", "Adagrad", "Adam"):
            ran = [run(*side, 10, 10**6, optimizer)[0] for side in sides("table", script)]
            peaks = [x.since_import(x.at("ended"), "peak_bytes") / 1e6 for x in ran]
            compare(f"128 MB table, {optimizer}", peaks)


if __name__ == "__main__":
    run_parts(__doc__, {"speed": speed, "tables": tables, "memory": memory}, (*MODELS, "session"))

"""Measures converted programs beside their originals, each in one process. Linux only."""

import argparse
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from jobs import Program, Worker, run_in_turns
from programs import ENDLESS, LEGACY, MODELS, converted, old_python, print_row, run_parts

VERSIONS = ("1.15", "2.15")
OPTIMIZERS = ("SGD", "Momentum", "Adagrad", "Adadelta", "RMSProp", "Ftrl", "Adam")


def sides(script: Path, *arguments: object) -> list[Program]:
    originals = [Program(old_python(x), LEGACY / script.name, arguments) for x in VERSIONS]
    return [*originals, Program(sys.executable, script, arguments)]


def run(programs: list[Program], seconds: float | None = None) -> list[Worker]:
    return [worker for (worker,) in run_in_turns(programs, seconds)]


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
            programs = sides(script, ENDLESS)
            found[name] = [run(programs, options.seconds) for _ in range(options.repeats)]

    def medians(title: str, figure: Callable[[Worker], float], digits: int) -> None:
        heading(title)
        for name, rounds in found.items():
            by_side = zip(*rounds, strict=True)
            compare(name, [statistics.median(map(figure, each)) for each in by_side], digits)

    medians("Steps per second", lambda x: x.rate, 1)
    medians("Seconds to the first step", lambda x: x.since_import(x.steps[0], "seconds"), 2)


def tables(options: argparse.Namespace) -> None:
    print()
    print_row("Steps per second", "2.15, 1M rows", "converted, 10k", "converted, 1M", "to 2.15")
    with converted(LEGACY / "table.py") as script:
        for optimizer in OPTIMIZERS:
            small, large = (sides(script, ENDLESS, rows, optimizer) for rows in (10**4, 10**6))
            rates = [x.rate for x in run([large[-2], small[-1], large[-1]], options.seconds / 2)]
            print_row(optimizer, *(f"{x:.0f}" for x in rates), f"{rates[2] / rates[0]:.2f}x")


def memory(options: argparse.Namespace) -> None:
    heading("Peak MB beyond imports")
    with converted(LEGACY / "table.py") as script:
        for optimizer in ("SGD", "Adagrad", "Adam"):
            ran = run(sides(script, 10, 10**6, optimizer))
            peaks = [x.since_import(x.at("ended"), "peak_bytes") / 1e6 for x in ran]
            compare(f"128 MB table, {optimizer}", peaks)


if __name__ == "__main__":
    run_parts(__doc__, {"speed": speed, "tables": tables, "memory": memory}, (*MODELS, "session"))

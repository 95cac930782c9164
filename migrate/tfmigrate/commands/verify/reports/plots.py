"""The geometry of the page's plots. The template draws them as SVG."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from tfmigrate.commands.verify.probes.rows import belongs_to
from tfmigrate.commands.verify.result import Result

_ERROR_RANGE = (-9.0, 1.0)  # Powers of ten.

Point = tuple[float, float]


@dataclass(frozen=True)
class Frame:
    """Maps steps and values into a box, with room on the left and below for labels."""

    width: int
    height: int
    steps: int
    low: float
    high: float
    left: int = 48

    def x(self, step: float) -> float:
        share = (step - 1) / (self.steps - 1) if self.steps > 1 else 0.5
        return round(self.left + share * (self.width - self.left - 12), 1)

    def y(self, value: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return round(8 + (1 - share) * (self.height - 30), 1)

    def points(self, values: Iterable[tuple[int, float]]) -> list[Point]:
        return [(self.x(step), self.y(value)) for step, value in values]

    def step_ticks(self, most: int) -> list[tuple[float, str]]:
        stride = math.ceil(self.steps / most)
        return [(self.x(step), str(step)) for step in range(1, self.steps + 1, stride)]


@dataclass(frozen=True)
class Plot:
    title: str
    frame: Frame
    lines: dict[str, list[Point]]  # By the class that styles each.
    value_ticks: list[tuple[float, str]]
    step_ticks: list[tuple[float, str]]
    parting: float | None = None  # Where along the steps the first difference is.
    limit: float | None = None  # The height of the tolerance.
    state: str = ""


def loss_plot(result: Result) -> Plot | None:
    curves = {
        side: [
            (step, loss)
            for step, both in enumerate(result.losses, 1)
            if (loss := both[index]) is not None and math.isfinite(loss)
        ]
        for index, side in enumerate(("original", "converted"))
    }
    values = [value for curve in curves.values() for _, value in curve]
    if not values:
        return None
    margin = (max(values) - min(values)) / 20 or abs(values[0]) / 10 or 1.0
    frame = Frame(900, 280, len(result.losses), min(values) - margin, max(values) + margin, 64)
    levels = [frame.low + (frame.high - frame.low) * index / 4 for index in range(5)]
    step = result.differences[0].step if result.differences else None
    return Plot(
        "Loss",
        frame,
        {side: frame.points(curve) for side, curve in curves.items()},
        [(frame.y(level), f"{level:.4g}") for level in levels],
        frame.step_ticks(12),
        parting=None if step is None else frame.x(max(step, 1)),
    )


def error_plots(result: Result) -> list[Plot]:
    """One for each variable that changed; those that differ come first."""
    frame = Frame(280, 120, max(len(result.losses), 1), *_ERROR_RANGE)
    failed = {difference.subject for difference in result.differences}
    plots = [
        Plot(
            name,
            frame,
            {"error": frame.points((step, _power(error)) for step, error in errors.items())},
            [(frame.y(power), f"1e{power}" if power else "1") for power in (-8, -4, 0)],
            frame.step_ticks(5),
            limit=frame.y(_power(result.tolerances.tensors)),
            state="differs" if name in failed else "noise" * _is_noise(result, name),
        )
        for name, errors in result.update_errors.items()
    ]
    return sorted(plots, key=lambda plot: plot.state != "differs")


def _is_noise(result: Result, name: str) -> bool:
    return any(belongs_to(name, noisy) for noisy in result.noise_gradients)


def _power(error: float) -> float:
    return math.log10(error) if error else _ERROR_RANGE[0]

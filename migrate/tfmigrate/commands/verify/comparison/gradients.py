"""The gradients of one training step."""

import math
from dataclasses import dataclass

import numpy as np

from tfmigrate.commands.verify.comparison import measures
from tfmigrate.commands.verify.comparison.pairs import RunPair
from tfmigrate.commands.verify.comparison.room import gradient_room, is_noise
from tfmigrate.commands.verify.probes import rows
from tfmigrate.commands.verify.probes.recording import Array, Entry
from tfmigrate.commands.verify.probes.tensors import norm_apart

# An input that rounding carries across a ReLU's kink changes one example's whole gradient.
FRAGILE_TOLERANCE = 5e-2
_NOISE = 1e-4  # Of the largest gradient. Below this, one that the sides disagree on is noise.
_SKIPPED = (
    "In some steps both programs' gradients overflowed, and the original left its weights alone, "
    "as loss scaling does. Only the loss and the updates of those steps were compared."
)


@dataclass
class Gradient:
    """One variable's, in the rows `at`."""

    at: Array | None
    theirs: Array
    ours: Array
    found: measures.Gap | None = None

    def is_scaled(self) -> bool:
        """Whether ours is a multiple of theirs. A few values might be so by chance."""
        return self.theirs.size >= 8 and bool(measures.factor(self.theirs, self.ours))

    def doubt(self) -> Entry:
        """For each element, the fraction of it on which the sides disagree."""
        size = np.maximum(np.abs(self.theirs), np.abs(self.ours))
        distance = np.abs(self.theirs - self.ours)
        return {"at": self.at, "values": distance / np.where(size > 0, size, 1)}


class GradientCheck:
    def __init__(self, pair: RunPair, state: dict[str, Array], largest: float = 0.0) -> None:
        self._pair, self._state = pair, state
        self.largest = largest  # In any step so far.
        self.gradients: dict[str, list[Gradient]] = {}

    def measure(self, theirs: Entry, ours: Entry) -> None:
        """A gradient taken in a branch, or a different number of times, is judged by its update."""
        self.gradients = {
            name: [self._paired(name, *both) for both in zip(first, second, strict=True)]
            for name, first in theirs["gradients"].items()
            if len(second := ours["gradients"].get(name, [])) == len(first)
        }
        if self._both_overflow() and self.gradients.keys().isdisjoint(theirs["changes"]):
            self._pair.result.note(_SKIPPED)
            self.gradients = {}
        sizes = (measures.largest(each.theirs) for _, each in self._all())
        self.largest = max([self.largest, *filter(math.isfinite, sizes)])
        for name, gradient in self._all():
            gradient.found = self._judged(name, gradient, theirs)
        self._pair.result.compared["gradients"] += len(self.gradients)

    def _both_overflow(self) -> bool:
        sides = zip(*((x.theirs, x.ours) for _, x in self._all()), strict=True)
        finite = [all(np.isfinite(x).all() for x in side) for side in sides]
        return finite == [False, False]

    def _all(self) -> list[tuple[str, Gradient]]:
        return [(name, each) for name, found in self.gradients.items() for each in found]

    def _paired(self, name: str, first: Entry, second: Entry) -> Gradient:
        both = self._pair.original.load(first), self._pair.converted.load(second)
        at, shape = rows.union(*both), self._state[name].shape
        zeros = np.zeros(shape if at is None else (len(at), *shape[1:]), both[0]["values"].dtype)
        theirs, ours = (measures.widened(rows.over(zeros, at, each)) for each in both)
        return Gradient(at, theirs, ours)

    def _judged(self, name: str, gradient: Gradient, step: Entry) -> measures.Gap:
        result, theirs, ours = self._pair.result, gradient.theirs, gradient.ours
        floor = result.tolerances.loss / 10 * self.largest
        found = measures.gap(theirs, ours, result.tolerances.tensors, floor)
        small = max(measures.largest(theirs), measures.largest(ours)) < _NOISE * self.largest
        if small and found.error > 0.1 and not gradient.is_scaled():
            return self._as_noise(name)
        # Rounding, or a kink, bends a gradient. It does not scale it.
        bent = not found.ok and not gradient.is_scaled()
        if bent and norm_apart(theirs, ours) <= (allowed := gradient_room(step, name)):
            if is_noise(step, name):
                return self._as_noise(name)
            result.needed("gradient", allowed)
            result.measured("gradient", found.error)
            return measures.Gap(True, found.error)
        if bent and step["fragile"]:
            found = measures.gap(theirs, ours, FRAGILE_TOLERANCE, floor)
            if found.ok:
                result.note(
                    "In some steps a value lay within rounding of a kink (ReLU, max pooling) or "
                    f"of saturation. Their gradients were held to {FRAGILE_TOLERANCE:g}."
                )
                return found
        if not small:
            result.measured("gradient", found.error)
        return found

    def _as_noise(self, name: str) -> measures.Gap:
        if name not in self._pair.result.noise_gradients:
            self._pair.result.noise_gradients.append(name)
        return measures.Gap(True, 0.0)

    def _failed(self) -> list[tuple[str, Gradient]]:
        """Those nearest the loss come first, since a fault spreads from there."""
        order = list(self._state)
        failed = [(name, x) for name, x in self._all() if x.found and not x.found.ok]
        return sorted(failed, key=lambda each: -order.index(each[0]))

    @property
    def norm_error(self) -> float:
        """How far rounding has moved the global norm, by which clipping scales every update."""
        sound = [each for _, each in self._all() if each.found and each.found.ok]
        unit = max(self.largest, 1.0)  # The squares of a scaled loss's gradients may overflow.
        size = sum(float(np.linalg.norm(x.theirs / unit)) ** 2 for x in sound)
        other = sum(float(np.linalg.norm(x.ours / unit)) ** 2 for x in sound)
        return abs(math.sqrt(other / size) - 1) if size else 0.0

    def cause(self) -> str:
        failed = self._failed()
        if not failed:
            return ""
        name, gradient = failed[0]
        if times := measures.factor(gradient.theirs, gradient.ours):
            return f"The gradient of `{name}` is {times:.4g} times the original's. " + (
                "Look at the scale of the loss, and at whether examples or replicas are summed "
                "or averaged."
            )
        if not gradient.ours.any():
            return f"No gradient reaches `{name}`."
        penalties = (self._penalty(*each) for each in failed)
        return next(filter(None, penalties), "")

    def _penalty(self, name: str, gradient: Gradient) -> str:
        weights = rows.take(self._state[name], gradient.at)
        for shape, term in ((weights, "L2"), (np.sign(weights), "L1")):
            if excess := _proportion(shape, gradient.ours - gradient.theirs):
                fault = "too large or was not in the original" if excess > 0 else "missing or small"
                return f"An {term} penalty on `{name}` is {fault} (by {abs(excess):.3g})."
        return ""

    def report(self) -> None:
        cause = self.cause() or "The backward pass differs between this variable and the loss."
        for name, gradient in self._failed():
            assert gradient.found is not None
            found = gradient.found
            self._pair.differ("gradient", name, found.detail, cause, found.error, name)
            cause = ""


def _proportion(shape: Array, values: Array) -> float | None:
    x, y = shape.ravel().astype(np.float64), values.ravel().astype(np.float64)
    if x.size < 4 or not x.any():
        return None
    times = float(x @ y / (x @ x))
    return times if np.linalg.norm(y - times * x) <= 0.05 * np.linalg.norm(y) else None

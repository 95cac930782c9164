"""What one training step did to weights, slots and moving statistics."""

import math
from dataclasses import dataclass

import numpy as np

from tfmigrate.commands.verify.comparison import measures
from tfmigrate.commands.verify.comparison.gradients import Gradient, GradientCheck
from tfmigrate.commands.verify.comparison.pairs import RunPair
from tfmigrate.commands.verify.comparison.room import room
from tfmigrate.commands.verify.probes import rows
from tfmigrate.commands.verify.probes.recording import Array, Entry

_ROUNDINGS = 4  # An update is read off a rounded value, so it is only this many last digits exact.
_GAIN = 4  # How much more than its gradient an adaptive optimizer's update may be in doubt.


@dataclass
class _Update:
    name: str
    at: Array | None
    theirs: Array
    ours: Array
    found: measures.Gap


@dataclass
class _Step:
    entry: Entry  # The original's.
    theirs: dict[str, Entry]  # The changes. Ours are not yet loaded.
    ours: dict[str, Entry]
    norm_error: float

    def moves(self, name: str) -> bool:
        return name in self.theirs or name in self.ours


class UpdateCheck:
    def __init__(
        self,
        pair: RunPair,
        state: dict[str, Array],
        gradients: GradientCheck,
        peaks: dict[str, float],
    ) -> None:
        """`peaks` holds the size of each variable's largest update, and is kept up to date."""
        self._peaks = peaks
        self._pair, self._state, self._gradients = pair, state, gradients
        variables = pair.theirs["variables"]
        self._weights = {name for name in variables if variables[name]["trainable"]}

    def _weight_of(self, name: str) -> str | None:
        """The weight that `name` is, or is a slot of."""
        parts = name.split("/")
        spans = ((i, j) for i in range(len(parts)) for j in range(len(parts), i, -1))
        return next((x for i, j in spans if (x := "/".join(parts[i:j])) in self._weights), None)

    def step(self, theirs: Entry, ours: Entry) -> None:
        """Compare the step, and advance the state to the original's."""
        for name, change in self.compare(theirs, ours).items():
            self._state[name] = rows.applied(self._state[name], change)

    def compare(self, theirs: Entry, ours: Entry) -> dict[str, Entry]:
        """Returns the original's changes."""
        pair, failed = self._pair, []
        changes: dict[str, Entry] = pair.original.load(theirs["changes"])
        step = _Step(theirs, changes, ours["changes"], self._gradients.norm_error)
        for name in filter(step.moves, self._state):
            update = self._compare(name, step)
            pair.result.compared["updates"] += 1
            pair.result.update_errors.setdefault(name, {})[pair.training_step] = update.found.error
            if not update.found.ok:
                failed.append(update)
        self._report(failed, theirs["rates"], ours["rates"])
        return changes

    def _compare(self, name: str, step: _Step) -> _Update:
        first, second = step.theirs.get(name), self._pair.converted.load(step.ours.get(name))
        at, tolerances = rows.union(first, second), self._pair.result.tolerances
        before = rows.take(self._state[name], at)
        after = rows.over(before, at, first), rows.over(before, at, second)
        if not measures.is_float(before):
            return _Update(name, at, *after, measures.gap(*after, 0.0))
        theirs, ours = (measures.widened(each) - before for each in after)
        digits = np.finfo(before.dtype)
        magnitude = measures.widened(np.maximum(abs(before), abs(after[0])))
        slack = _ROUNDINGS * (float(digits.eps) * magnitude + float(digits.smallest_subnormal))
        weight = self._weight_of(name)
        if weight is None:
            slack = slack + tolerances.absolute / 10
        self._peaks[name] = max(self._peaks.get(name, 0.0), measures.largest(theirs))
        if self._pair.moved_to is not None:
            # Where a schedule nears zero, as 1 + cos(x) does, little but rounding is left of it.
            slack = slack + tolerances.loss / 10 * self._peaks[name]
        rtol = tolerances.tensors + _GAIN * step.norm_error
        found = measures.gap(theirs, ours, rtol, slack)
        if not found.ok:
            # Adam makes a full step of a gradient that is rounding noise, in either direction.
            size = max(measures.largest(theirs), measures.largest(ours))
            doubt = size * self._doubt(name, weight, at, theirs)
            if name == weight:
                doubt = doubt + abs(theirs) * self._doubt_of_slots(name, at, theirs, step)
            found = measures.gap(theirs, ours, rtol, slack + _GAIN * doubt)
            allowed = room(step.entry, f"change:{name}")
            # In a first step, a race may well change a statistic by a plain factor.
            if not found.ok and measures.gap(theirs, ours, 0, slack + allowed * size).ok:
                self._pair.result.needed("change", allowed)
                found = measures.Gap(True, 0.0)
        return _Update(name, at, theirs, ours, found)

    def _doubt(self, name: str, weight: str | None, at: Array | None, update: Array) -> Array:
        """For each element, how much of its gradient is rounding, if that gradient passed."""
        doubt = zeros = np.zeros_like(update)
        if weight is not None and self._state[weight].shape == self._state[name].shape:
            for gradient in self._gradients.gradients.get(weight, []):
                if gradient.found and gradient.found.ok:
                    doubt = np.maximum(doubt, rows.over(zeros, at, gradient.doubt()))
        return doubt

    def _doubt_of_slots(self, weight: str, at: Array | None, update: Array, step: _Step) -> Array:
        """The same of the slots that passed. Where a momentum cancels, that is much of it."""
        doubt = zeros = np.zeros_like(update)
        for name in filter(step.moves, self._state):
            alike = name != weight and self._state[name].shape == self._state[weight].shape
            if alike and self._weight_of(name) == weight and measures.is_float(self._state[name]):
                slot = self._compare(name, step)
                before = rows.take(self._state[name], slot.at)
                values = Gradient(slot.at, before + slot.theirs, before + slot.ours)
                if slot.found.ok:
                    doubt = np.maximum(doubt, rows.over(zeros, at, values.doubt()))
        return doubt

    def _report(self, failed: list[_Update], their_rates: list[float], rates: list[float]) -> None:
        pair = self._pair
        if failed and len(their_rates) == len(rates):
            for wanted, rate in zip(their_rates, rates, strict=True):
                if not math.isclose(wanted, rate, rel_tol=pair.result.tolerances.loss):
                    times = f" by a factor of {rate / wanted:.4g}" if wanted else ""
                    later = pair.training_step > 1
                    cause = f"The learning rate{' schedule' * later} is off{times}."
                    detail = f"is {rate:.7g}, not {wanted:.7g}"
                    error = abs(rate / wanted - 1) if wanted else math.inf
                    pair.differ("learning rate", "the rate", detail, cause, error, "optimizer")
        kinds = {update.name: self._kind(update.name) for update in failed}
        order = ["update", "slot", "statistics"]
        for update in sorted(failed, key=lambda each: order.index(kinds[each.name])):
            kind, found = kinds[update.name], update.found
            own_line = kind == "statistics" or "optimizer" not in pair.theirs["lines"]
            source = update.name if own_line else "optimizer"
            cause = self._cause(update, kind)
            pair.differ(kind, update.name, found.detail, cause, found.error, source)

    def _kind(self, name: str) -> str:
        return (
            "update" if name in self._weights else "slot" if self._weight_of(name) else "statistics"
        )

    def _cause(self, update: _Update, kind: str) -> str:
        if not measures.is_float(update.theirs):
            return "It is counted differently."
        if not update.ours.any():
            return "The converted program never updates it."
        if not update.theirs.any():
            moving = kind == "statistics"
            return "The original never updates it" + moving * ": it does not run UPDATE_OPS" + "."
        if update.theirs.ndim > 1:
            axes = tuple(range(1, update.theirs.ndim))
            if (update.ours.any(axis=axes) & ~update.theirs.any(axis=axes)).any():
                return "Rows that are not in the batch move. TF1's sparse update left them alone."
        times = measures.factor(update.theirs, update.ours)
        scaled = f"It moves {times:.4g} times as far. " if times else ""
        if kind == "statistics":
            return f"{scaled}Look at the momentum, and at how the batch's statistics are taken."
        if times:
            return f"{scaled}Look at the learning rate, at clipping and at the optimizer's options."
        return "The optimizer's arithmetic differs: its epsilon, momentum, decay or clipping."

"""The variables as a run finds them: which there are, and what copying them would hide."""

import itertools

import numpy as np

from tfmigrate.analysis.recursion import grouped
from tfmigrate.commands.verify.comparison import measures
from tfmigrate.commands.verify.comparison.pairs import RunPair
from tfmigrate.commands.verify.probes import rows
from tfmigrate.commands.verify.probes.recording import Array

_DISTINCT_SIZE = 4  # Draws of fewer values might be equal by chance.


def compare_variables(pair: RunPair) -> bool:
    """Returns whether the converted model could be given all the original's values."""
    theirs, ours = pair.theirs["variables"], pair.ours["variables"]
    known = {*theirs, *pair.theirs["unset"]}
    extra = [name for name in ours if name not in known and ours[name]["used"]]
    complete = True
    for name, variable in theirs.items():
        if name in pair.ours.get("of_others", ()):
            continue
        equivalent = ours.get(name)
        if equivalent is None and pair.trains:
            alike = [x for x in extra if ours[x]["shape"] == variable["shape"]]
            cause = f"It may be the one now named `{alike[0]}`." if alike else ""
            pair.differ("variable", name, "is missing", cause, source=name)
        elif equivalent is not None:
            traits = ["shape", "dtype", *(["trainable"] if pair.trains else [])]
            for trait in (x for x in traits if equivalent[x] != variable[x]):
                detail = f"has {trait} {equivalent[trait]}, not {variable[trait]}"
                pair.differ("variable", name, detail, source=name)
        complete &= equivalent is not None and equivalent["shape"] == variable["shape"]
    for name in extra if pair.trains else []:
        cause = "A checkpoint of the original lacks it. Was a layer meant to be shared?"
        pair.differ("variable", name, "is not in the original", cause, source=name)
    for name, own in pair.ours["renamed"].items():
        pair.result.note(f"`{name}` is named `{own}` unless a checkpoint says otherwise.")
    return complete


def compare_start(pair: RunPair, state: dict[str, Array]) -> None:
    drawn: dict[str, Array] = {}
    for name, variable in pair.theirs["variables"].items():
        equivalent = pair.ours["variables"].get(name)
        if equivalent is None or equivalent["shape"] != variable["shape"]:
            continue
        changed = pair.ours["start"].get(name) is not None
        # What was computed from a draw differs as the draw does.
        sources = [x for x in variable.get("reads", ()) if _starts_elsewhere(pair, x, state)]
        if variable["origin"] == "drawn":
            value = _own_value(pair, name, state)
            drawn[name] = measures.thinned(value)
            _compare_initializer(pair, name, state[name], value)
        elif changed and sources:
            _compare_derived(pair, name, sources, state)
        elif changed:
            _compare_value(pair, name, state[name], _own_value(pair, name, state))
    _find_repeats(pair, drawn, state)


class RepeatedDraws:
    """Finds an initialization that repeats an earlier one, where the original's draws anew."""

    def __init__(self) -> None:
        self._earlier: dict[tuple[str, bytes], set[bytes]] = {}  # The original's, by our draw.

    def compare(self, pair: RunPair, state: dict[str, Array]) -> None:
        # An Estimator with no checkpoint draws for each call, where a model keeps its first values.
        for name, variable in pair.theirs["variables"].items() if pair.trains else ():
            if variable["origin"] != "drawn" or pair.ours["start"].get(name) is None:
                continue
            theirs, ours = (x.ravel()[:64] for x in (state[name], _own_value(pair, name, state)))
            seen = self._earlier.setdefault((name, ours.tobytes()), set())
            seen.add(theirs.tobytes())
            if len(seen) > 1 and np.unique(ours).size >= _DISTINCT_SIZE:
                detail = "starts from the same draw as in an earlier initialization"
                cause = "The original draws new values each time that it is initialized."
                pair.differ("initializer", name, detail, cause, source=name)


def _own_value(pair: RunPair, name: str, state: dict[str, Array]) -> Array:
    return rows.over(state[name], None, pair.converted.load(pair.ours["start"].get(name)))


def _starts_elsewhere(pair: RunPair, name: str, state: dict[str, Array]) -> bool:
    if pair.ours["start"].get(name) is None:
        return False
    ours = _own_value(pair, name, state)
    return not measures.gap(state[name], ours, pair.result.tolerances.loss).ok


def _compare_derived(pair: RunPair, name: str, sources: list[str], state: dict[str, Array]) -> None:
    """A copy must be a copy on both sides. Anything else can only be alike in distribution."""
    theirs, ours = state[name], _own_value(pair, name, state)
    copied = next((x for x in sources if np.array_equal(state[x], theirs)), None)
    if copied is None:
        if not measures.same_distribution(measures.thinned(theirs), measures.thinned(ours)):
            detail = f"starts with {_summary(ours)}, not {_summary(theirs)}"
            pair.differ("initializer", name, detail, "It is computed otherwise.", source=name)
    elif not np.array_equal(_own_value(pair, copied, state), ours):
        cause = "The original copies it before the first step."
        pair.differ("initializer", name, f"does not start equal to `{copied}`", cause, source=name)


def _compare_initializer(pair: RunPair, name: str, theirs: Array, ours: Array) -> None:
    pair.result.compared["initializers"] += 1
    sides = ((pair.original, pair.theirs, theirs), (pair.converted, pair.ours, ours))
    first, second = (
        measures.thinned(recording.load(run["variables"][name].get("draws", value)))
        for recording, run, value in sides
    )
    constant = [x.size > 1 and x.min() == x.max() for x in (first, second)]
    if constant[0]:
        same = measures.gap(theirs, ours, pair.result.tolerances.loss).ok
    else:
        same = not constant[1] and not _is_blank(ours, first)
        same = same and measures.same_distribution(first, second)
    if not same:
        detail = f"starts with {_summary(second)}, not {_summary(first)}"
        cause = "The initializers differ. TF1 and Keras have different defaults for most."
        pair.differ("initializer", name, detail, cause, source=name)


def _is_blank(value: Array, draws: Array) -> bool:
    return bool(value.size and not value.any() and draws.all())


def _summary(values: Array) -> str:
    return f"mean {values.mean():.3g} and deviation {values.std():.3g}"


def _compare_value(pair: RunPair, name: str, theirs: Array, ours: Array) -> None:
    found = measures.gap(theirs, ours, pair.result.tolerances.loss)
    if found.ok:
        return
    if pair.theirs["variables"][name]["origin"] == "restored":
        cause = "The original read it from a checkpoint. This program read another, or none."
        pair.differ("restore", name, found.detail, cause, found.error, name)
    elif (pair.theirs["host_random"] or pair.ours["host_random"]) and np.ptp(theirs * 1.0) > 0:
        _compare_initializer(pair, name, theirs, ours)
    else:
        pair.differ("initializer", name, found.detail, "It starts elsewhere.", found.error, name)


def _find_repeats(pair: RunPair, drawn: dict[str, Array], state: dict[str, Array]) -> None:
    distinct = (name for name in drawn if drawn[name].size >= _DISTINCT_SIZE)
    for names in grouped(distinct, lambda name: drawn[name][:64].tobytes()).values():
        for first, second in itertools.pairwise(names):
            shaped_alike = state[first].shape == state[second].shape
            if shaped_alike and not np.array_equal(state[first], state[second]):
                cause = "A Keras initializer repeats its values. Give each variable its own."
                detail = f"starts equal to `{first}`"
                pair.differ("initializer", second, detail, cause, source=second)

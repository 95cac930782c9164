"""Losses, outputs and metrics."""

import math

import numpy as np

from tfmigrate.commands.verify.comparison import measures
from tfmigrate.commands.verify.comparison.pairs import RunPair
from tfmigrate.commands.verify.comparison.room import room
from tfmigrate.commands.verify.probes.recording import PREDICT, Array, Entry

# 1 - p keeps about four digits there, and its logarithm magnifies the rest.
SATURATED_TOLERANCE = 5e-3
_NEAR_TIES = 1e-3  # The share of classes that rounding alone may change.


def compare_loss(pair: RunPair, theirs: Entry, ours: Entry, cause: str) -> None:
    """`cause` is what the gradients suggest, if anything."""
    if theirs["loss"] is None or ours["loss"] is None:
        return
    tolerances = pair.result.tolerances
    rtol = tolerances.loss
    if "saturation" in theirs["fragile"]:
        rtol = max(rtol, SATURATED_TOLERANCE)
        pair.result.note(
            "A logarithm is taken of 1 - p with p near 1, where versions round differently. "
            f"The loss of those steps was held to {rtol:g}."
        )
    losses = np.array(theirs["loss"]), np.array(ours["loss"])
    found = measures.gap(*losses, rtol, tolerances.absolute)
    found = _with_room(pair, found, room(theirs, "loss"))
    pair.result.measured("loss", found.error)
    if found.ok:
        return
    layer, place = _first_layer(pair, theirs, ours)
    if math.isnan(theirs["loss"]):
        cause = "The original's loss is NaN, which equals nothing."
    elif layer:
        cause = place
    else:
        cause = cause or (place and f"{place} Look at the loss, its terms and its reduction.")
    pair.differ("loss", "the loss", found.detail, cause, found.error, layer or "loss")


def _first_layer(pair: RunPair, theirs: Entry, ours: Entry) -> tuple[str, str]:
    """The first kernel whose product differs, if one does, and a sentence on where that is."""
    agreeing = ""
    for name, size in theirs["layers"].items():
        if name not in ours["layers"]:
            continue
        if not math.isclose(size, ours["layers"][name], rel_tol=pair.result.tolerances.loss):
            after = f" They agree up to `{agreeing}`." if agreeing else ""
            return name, f"The values that pass through `{name}` are the first to differ.{after}"
        agreeing = name
    return "", f"The values agree as far as `{agreeing}`." if agreeing else ""


def compare_outputs(pair: RunPair, theirs: Entry, ours: Entry) -> None:
    first, second = theirs["outputs"], ours["outputs"]
    if pair.mode == PREDICT:
        _compare_keys(pair, "output", first, second)
    for name in (name for name in first if name in second):
        values = pair.original.load(first[name]), pair.converted.load(second[name])
        if pair.in_loop and values[0].dtype == object and not values[0].ndim:
            continue  # A summary for TensorBoard.
        found = _gap(pair, *values)
        decisive = pair.mode == PREDICT or pair.in_loop
        found = _with_room(pair, found, room(theirs, f"output:{name}") if decisive else 0)
        # An Estimator's outputs in training and evaluation need not be those of the Keras
        # model's `call`. They only help to place a difference that shows elsewhere too.
        if not (found.ok or decisive or pair.result.differences):
            continue
        pair.result.measured("output", found.error)
        if not found.ok:
            layer, place = _first_layer(pair, theirs, ours)
            pair.differ("output", name, found.detail, place, found.error, layer or "run")


def compare_metrics(pair: RunPair, saturated: bool, widest: Entry) -> None:
    """`widest` stands for a step that has the largest of the run's spreads."""
    first = pair.original.load(pair.original.ending(pair.theirs).get("metrics"))
    second = pair.converted.load(pair.converted.ending(pair.ours).get("metrics"))
    if first is None or second is None:
        return
    _compare_keys(pair, "metric", first, second)
    for name in (name for name in first if name in second and first[name].dtype != object):
        pair.result.compared["metrics"] += 1
        least = SATURATED_TOLERANCE if saturated and "loss" in name else 0.0
        found = _gap(pair, first[name], second[name], least)
        if measures.is_float(first[name]):
            own = room(widest, f"metric:{name}") / (measures.largest(first[name]) or math.inf)
            found = _with_room(pair, found, max(own, room(widest, "loss")))
        pair.result.measured("metric", found.error)
        if not found.ok:
            cause = "The metric is defined, weighted or averaged over batches differently."
            pair.differ("metric", name, found.detail, cause, found.error)


def _compare_keys(pair: RunPair, kind: str, first: Entry, second: Entry) -> None:
    for name in first:
        if name not in second:
            pair.differ(kind, name, "is missing")
    for name in second:
        if name not in first:
            pair.result.note(f"Only the converted program has `{name}`.")


def _with_room(pair: RunPair, found: measures.Gap, allowed: float) -> measures.Gap:
    if found.ok or found.error > allowed:
        return found
    pair.result.needed("forward", allowed)
    return measures.Gap(True, found.error)


def _gap(pair: RunPair, theirs: Array, ours: Array, least: float = 0.0) -> measures.Gap:
    tolerances = pair.result.tolerances
    found = measures.gap(theirs, ours, max(tolerances.tensors, least), tolerances.absolute)
    if not found.ok and not measures.is_float(theirs) and found.error <= _NEAR_TIES:
        pair.result.note("Fewer than one in 1,000 classes differ, as near ties make them.")
        return measures.Gap(True, 0.0)
    return found

"""Walks both recordings, run by run and step by step."""

from tfmigrate.commands.verify.comparison import forward, starts
from tfmigrate.commands.verify.comparison.gradients import GradientCheck
from tfmigrate.commands.verify.comparison.inputs import InputCheck
from tfmigrate.commands.verify.comparison.late_steps import compare_late_steps
from tfmigrate.commands.verify.comparison.pairs import PHASES, RunPair
from tfmigrate.commands.verify.comparison.room import note_room, widened
from tfmigrate.commands.verify.comparison.updates import UpdateCheck
from tfmigrate.commands.verify.comparison.workers import WorkerCheck
from tfmigrate.commands.verify.probes.recording import EVAL, PREDICT, TRAIN, Entry, Recording
from tfmigrate.commands.verify.result import Difference, Result
from tfmigrate.report.wording import count

_UNITS = {TRAIN: "training steps", EVAL: "evaluation batches", PREDICT: "prediction batches"}
_ARRANGEMENTS = {
    "noise": "Dropout masks and noise were replaced on both sides by the same fixed draw.",
    "shuffle": "Shuffles were given one seed on both sides, and reshuffling was switched off.",
    "array shuffle": "The shuffling of arrays and data frames was switched off on both sides.",
}
_NO_LATE_STEPS = (
    "A training step has effects that cannot be undone, so it was not tried at later points of "
    "its schedule."
)


def compare_runs(result: Result, original: Recording, workers: list[Recording]) -> bool:
    """Returns whether the converted program got through all of the original's runs."""
    converted, complete = workers[0], True
    late: list[Result] = []
    repeats = starts.RepeatedDraws()
    # Which checkpoints are evaluated during training depends on the clock.
    watched = any(run["key"][1] for run in converted.runs)
    for theirs in original.runs:
        ours = converted.run_like(theirs["key"])
        if ours is not None:
            pair = RunPair(result, original, converted, theirs, ours)
            complete &= _compare_run(pair, workers[1:], late, repeats)
        elif theirs["key"][0] in (EVAL, PREDICT) and _may_skip(result, original, converted):
            result.left_to_a_role |= not theirs["key"][1]
        elif not (theirs["key"][1] and watched):
            complete = False
            if converted.last("finished"):
                result.add(_unmatched(theirs, "does not happen", original_line=_call(theirs)))
    for extra in converted.events("extra"):
        result.add(_unmatched(extra, "is not in the original", converted_line=_call(extra)))
    for each in late:
        for difference in each.differences:
            result.add(difference)
    if original.last("no late steps"):
        result.note(_NO_LATE_STEPS)
    if original.last("few late steps"):
        result.note("The steps are slow, so few late ones were tried. Raise `--steps` to see more.")
    note_room(result)
    return complete


def _may_skip(result: Result, original: Recording, converted: Recording) -> bool:
    """Whether what a worker did not evaluate may be meant for another role."""
    return bool(result.workers > 1 and original.last("role") and not converted.last("failed"))


def _call(run: Entry) -> str:
    return str(run["lines"]["run"])


def _unmatched(run: Entry, detail: str, **lines: str) -> Difference:
    mode, _, step, _ = run["key"]
    where = f"the point after {count(step, 'training step')}"
    return Difference("run", where, f"the {PHASES[mode]}", detail, "", step, None, **lines)


def _compare_run(
    pair: RunPair, others: list[Recording], late: list[Result], repeats: starts.RepeatedDraws
) -> bool:
    result = pair.result
    for arrangement in _ARRANGEMENTS.keys() & pair.theirs["arranged"]:
        result.note(_ARRANGEMENTS[arrangement])
    if not starts.compare_variables(pair) and pair.trains:
        return False
    state = pair.original.load(pair.theirs["start"])
    result.compared["variables"] = max(result.compared["variables"], len(state))
    starts.compare_start(pair, state)
    repeats.compare(pair, state)
    inputs, cluster = InputCheck(pair), WorkerCheck(pair, others)
    gradients = GradientCheck(pair, state)
    peaks: dict[str, float] = {}
    widest: Entry = {}
    updates, saturated = UpdateCheck(pair, state, gradients, peaks), False
    our_steps = pair.converted.steps(pair.ours)
    for theirs in pair.original.steps(pair.theirs):
        ours = next(our_steps, None)
        if "skipped" in theirs and ours is not None and "skipped" in ours:
            result.compared["skipped steps"] += 1
            inputs.skipped_step(theirs, ours)
            continue
        unseen = theirs["mode"] == EVAL and (ours is None or "skipped" in ours)
        if unseen and pair.in_loop and _may_skip(result, pair.original, pair.converted):
            result.left_to_a_role = True
            continue
        pair.advance(theirs["mode"])
        if ours is None:
            if pair.converted.last("finished") or pair.converted.runs[-1] is not pair.ours:
                _differ_in_length(pair, "ends early")
            return False
        if "inputs" not in ours:
            pair.differ("run", "the loop", "takes a step of another kind than the original's")
            return False
        inputs.step(theirs, ours)
        if ours.get("unreplayable"):
            return False
        result.compared[_UNITS[pair.mode]] += 1
        saturated |= "saturation" in theirs["fragile"]
        widest = widened(widest, theirs)
        gradients.measure(theirs, ours)
        forward.compare_loss(pair, theirs, ours, gradients.cause())
        forward.compare_outputs(pair, theirs, ours)
        gradients.report()
        if pair.mode == TRAIN:
            cluster.step(ours, inputs.is_random(theirs))
            result.losses.append((theirs["loss"], ours["loss"]))
        updates.step(theirs, ours)
        if theirs.get("late"):
            late.append(compare_late_steps(pair, theirs, state, gradients, peaks))
    ending = pair.original.ending(pair.theirs)
    if ending and not ending.get("cut") and pair.converted.ending(pair.ours).get("wanted_more"):
        pair.advance(pair.mode)
        _differ_in_length(pair, "goes on after the original's has ended")
    inputs.finish()
    pair.step = 0
    forward.compare_metrics(pair, saturated, widest)
    return True


def _differ_in_length(pair: RunPair, detail: str) -> None:
    cause = "The number of steps, epochs or examples differs, or a last short batch is dropped."
    pair.differ("length", f"the {PHASES[pair.mode]}", detail, cause)

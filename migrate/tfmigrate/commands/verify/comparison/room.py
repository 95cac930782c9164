"""The room that a tensor gets because the original differs from itself there."""

import statistics

from tfmigrate.commands.verify.probes.recording import Entry
from tfmigrate.commands.verify.result import Result

# A spread is the largest of a few trials, and the converted program is one more.
_MARGIN = 4


def room(step: Entry, key: str) -> float:
    """As a tolerance. `key` is that of one of the step's spreads."""
    return float(_MARGIN * step.get("spread", {}).get(key, 0.0))


def widened(widest: Entry, step: Entry) -> Entry:
    """What stands for a step that has the larger of each spread in these two."""
    first, second = (each.get("spread", {}) for each in (widest, step))
    return {"spread": first | {key: max(x, first.get(key, 0)) for key, x in second.items()}}


def gradient_room(step: Entry, name: str) -> float:
    """The kink that rounding crosses may be in any layer, and not where a nudge crossed one."""
    typical = statistics.median(room(step, f"gradient:{x}") for x in step["gradients"])
    return max(room(step, f"gradient:{name}"), typical if "kink" in step["fragile"] else 0.0)


def is_noise(step: Entry, name: str) -> bool:
    """Whether next to nothing of this gradient survives a nudge."""
    return room(step, f"gradient:{name}") > _MARGIN / 2


def note_room(result: Result) -> None:
    told = {
        "forward": f"Losses, outputs or metrics were allowed up to {result.room['forward']:.2g}.",
        "gradient": f"Gradients were allowed up to {result.room['gradient']:.2g} in norm.",
        "change": f"Moving statistics were allowed up to {result.room['change']:.2g}.",
    }
    if used := [text for kind, text in told.items() if result.room[kind]]:
        result.note(
            "The original differs from itself when its weights are nudged in their last digits, "
            "its sums round otherwise, or a race ends otherwise. " + " ".join(used)
        )

"""How the workers shared out decoding and evaluation."""

from tfmigrate.commands.verify.probes.recording import Recording
from tfmigrate.commands.verify.result import Difference, Result

_CAUSE = "A step of the input looks at the other rows of its batch, and was taken not to."
_SHARED = (
    "The metrics are those of the evaluation as the workers share it out. If one differs and no "
    "batch's loss does, try one worker."
)


def compare_shards(result: Result, workers: list[Recording]) -> None:
    for worker in workers:
        for share in worker.events("decoded"):
            where, detail = (
                f"training step {share['step']}",
                "differs when a worker decodes its own rows",
            )
            for name in share["wrong"]:
                result.add(Difference("input", where, name, detail, _CAUSE, share["step"]))
    result.compared["shared decodings"] = len(workers[0].events("decoded"))
    result.compared["shared evaluations"] = len(workers[0].events("shared evaluation"))
    if result.compared["shared evaluations"] and any(
        x.kind == "metric" for x in result.differences
    ):
        result.note(_SHARED)

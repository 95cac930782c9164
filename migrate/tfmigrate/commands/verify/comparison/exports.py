"""The SavedModels that both programs wrote: their signatures, and what they answer."""

from pathlib import Path

from tfmigrate.commands.verify.comparison import measures
from tfmigrate.commands.verify.probes.recording import Entry, Recording
from tfmigrate.commands.verify.result import Difference, Result
from tfmigrate.report.wording import count

_CAUSE = "The serving input function, the outputs or the exported weights differ."


def paired(result: Result, original: Recording, converted: Recording) -> list[tuple[Entry, Entry]]:
    """Those of the last step at which both exported. Earlier ones may depend on the clock."""
    theirs, ours = _kept(original), _kept(converted)
    if theirs and not ours and converted.last("finished"):
        _Check(result, theirs[-1], {}).differ("the export", "does not happen")
    steps = {x["step"] for x in theirs} & {x["step"] for x in ours}
    if theirs and ours and not steps:
        result.note("The programs exported at different steps, so no exports were compared.")
    theirs, ours = (
        [x for x in side if x["step"] == max(steps, default=-1)] for side in (theirs, ours)
    )
    if len(theirs) == len(ours):
        return list(zip(theirs, ours, strict=True))
    by_title = {each["title"]: each for each in ours}
    return [(each, by_title[each["title"]]) for each in theirs if each["title"] in by_title]


def _kept(recording: Recording) -> list[Entry]:
    logged = (x | {"path": Path(recording.folder, x["copy"])} for x in recording.events("export"))
    return [each for each in logged if each["path"].exists()]


def compare(result: Result, pairs: list[tuple[Entry, Entry]], served: Recording) -> None:
    for (theirs, ours), found in zip(pairs, served.events("served"), strict=True):
        _Check(result, theirs, ours).models(served.load(found))


class _Check:
    def __init__(self, result: Result, theirs: Entry, ours: Entry) -> None:
        self._result, self._step = result, theirs["step"]
        self._lines = theirs["line"], ours.get("line", "")

    def differ(
        self, subject: str, detail: str, cause: str = "", error: float | None = None
    ) -> None:
        where = f"the export after {count(self._step, 'training step')}"
        found = Difference("export", where, subject, detail, cause, self._step, error, *self._lines)
        self._result.add(found)

    def models(self, found: Entry) -> None:
        theirs, ours = found["theirs"], found["ours"]
        if isinstance(theirs, str):
            self._result.note(
                "The original's export does not load on current TensorFlow, so the exports were "
                f"not compared. {theirs}"
            )
        elif isinstance(ours, str):
            self.differ("the export", f"does not load: {ours}")
        elif theirs["tags"] != ours["tags"]:
            self.differ("the export", f"has the tags {ours['tags']}, not {theirs['tags']}")
        else:
            for name, signature in theirs["signatures"].items():
                self._signature(name, signature, ours["signatures"].get(name))
                if name in found["answers"]:
                    self._answers(name, found["answers"][name])

    def _signature(self, name: str, theirs: Entry, ours: Entry | None) -> None:
        self._result.compared["signatures"] += 1
        if ours is None:
            self.differ(name, "is missing from the signatures")
            return
        if theirs["method"] != ours["method"]:
            self.differ(name, f"has the method {ours['method']}, not {theirs['method']}")
        for key in ours["inputs"].keys() - theirs["inputs"].keys():
            self.differ(f"{name}/inputs/{key}", "is not in the original")
        for part in ("inputs", "outputs"):
            for key, (dtype, shape) in theirs[part].items():
                equivalent = ours[part].get(key)
                if equivalent is None:
                    self.differ(f"{name}/{part}/{key}", "is missing")
                elif equivalent[0] != dtype or not _serves(equivalent[1], shape, part == "inputs"):
                    detail = (
                        f"is {equivalent[0]} of shape {equivalent[1]}, not {dtype} of shape {shape}"
                    )
                    self.differ(f"{name}/{part}/{key}", detail)

    def _answers(self, name: str, answers: Entry) -> None:
        result, tolerances = self._result, self._result.tolerances
        if not answers:
            result.note(
                "No request could be made that the original's export accepts, so only its "
                "signature was compared."
            )
            return
        if "error" in answers["ours"]:
            self.differ(name, f"refuses a request: {answers['ours']['error']}")
            return
        if not answers["recorded"]:
            result.note("Inputs of an export that no recorded batch holds were made up.")
        ours, again = answers["ours"]["outputs"], answers["again"].get("outputs", {})
        for key, value in answers["theirs"]["outputs"].items():
            limits = tolerances.tensors, tolerances.absolute
            if key not in again or not measures.gap(value, again[key], *limits).ok:
                result.note("An output of the original's export is random, and was not compared.")
            elif key in ours:
                found = measures.gap(value, ours[key], *limits)
                result.compared["exported outputs"] += 1
                result.measured("export", found.error)
                if not found.ok:
                    self.differ(f"{name}/outputs/{key}", found.detail, _CAUSE, found.error)


def _serves(ours: list[int] | None, theirs: list[int] | None, is_input: bool) -> bool:
    """An input must accept all that the original's did. Of an output, more or less may be known."""
    if ours is None or theirs is None:
        return ours is None or not is_input
    return len(ours) == len(theirs) and all(
        x in (y, -1) or (y == -1 and not is_input) for x, y in zip(ours, theirs, strict=True)
    )

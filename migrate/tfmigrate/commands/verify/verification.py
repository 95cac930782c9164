"""One verification: record the original, take the converted program through it, and judge."""

import contextlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from tfmigrate.commands.verify import devices, judgement
from tfmigrate.commands.verify.comparison import exports
from tfmigrate.commands.verify.containment.orders import Containment
from tfmigrate.commands.verify.probes.job import Job
from tfmigrate.commands.verify.processes import Outcome, cluster_environments, run_probed
from tfmigrate.commands.verify.programs import Program
from tfmigrate.commands.verify.result import Result, Tolerances, Verdict
from tfmigrate.commands.verify.sandbox import Sandbox
from tfmigrate.commands.verify.scratch import remove

_OTHER_ROLE = (
    "The program asks for its role in the cluster, and its workers skip an evaluation or a "
    "prediction. So it was also compared as one process."
)


@dataclass(frozen=True)
class Attempt:
    """What one run of both programs left open for the next to settle. Most need no second.

    The fields are those of the original's `Job`.
    """

    second_guess: bool = False
    unfed: bool = False
    late_points: tuple[int, ...] = ()

    def after(self, result: Result, original: Outcome) -> "Attempt | None":
        """The attempt to make next, if this one's `result` is not the last word."""
        recording = original.recording
        if not self.second_guess and _misjudged_batch(result, original):
            return replace(self, second_guess=True)
        if not self.unfed and not recording.runs and recording.last("unfed call"):
            return replace(self, unfed=True)
        if not self.late_points and result.untried_steps and result.verdict is Verdict.PARITY:
            return replace(self, late_points=tuple(sorted(set(result.untried_steps))))
        return None


def _misjudged_batch(result: Result, original: Outcome) -> bool:
    """One process does not show whether a distributed original divides its batch or not."""
    resized = any((x.subject, x.step) == ("the batch", 1) for x in result.differences)
    return resized and bool(original.recording.last("strategy"))


_FIRST = Attempt()


@dataclass(frozen=True)
class Verification:
    original: Program
    converted: Program
    command: Sequence[str]
    containment: Containment
    legacy_python: str
    original_command: Sequence[str] = ()  # If given, it trains on the batch of all workers.
    python: str = sys.executable
    steps: int | None = None
    workers: int = 1
    rtol: float | None = None
    atol: float | None = None
    timeout: float = 900
    progress: Callable[[str], None] = lambda message: None

    def run(self, scratch: Path, placement: devices.Placement) -> Result:
        work = scratch / "work"
        attempt: Attempt | None = _FIRST
        while attempt is not None:
            remove(work)
            original = self.record(work, attempt)
            result = self.follow(original, work, placement)
            attempt = attempt.after(result, original)
        if result.left_to_a_role and result.verdict is Verdict.PARITY:
            self.progress("Comparing, on one worker, what the workers leave to another role")
            alone = replace(self, workers=1, original_command=()).run(scratch, placement)
            result = result if alone.verdict is Verdict.PARITY else alone
            result.note(_OTHER_ROLE)
        return result

    def sandbox(self, program: Program, work: Path) -> contextlib.AbstractContextManager[Sandbox]:
        """Both programs get one path where they can, since a program may compute with its own."""
        folders = self.converted.folder, self.original.folder
        return Sandbox.made(program, self.containment, work / "sandbox", folders)

    def record(self, work: Path, attempt: Attempt = _FIRST) -> Outcome:
        """Run the original, and leave its recording in `work`."""
        with self.sandbox(self.original, work) as sandbox:
            job = Job(
                str(sandbox.project),
                str(work / "original"),
                steps=self.steps,
                workers=self.workers,
                multiply_batches=self.workers > 1 and not self.original_command,
                **asdict(attempt),
            )
            self.progress(f"Running the original with {self.legacy_python}")
            command = self.original_command or self.command
            environments = [cluster_environments(1)[0] | devices.NO_GPU]
            return run_probed(
                self.legacy_python, command, sandbox, [job], environments, self.timeout
            )[0]

    def follow(self, original: Outcome, work: Path, placement: devices.Placement) -> Result:
        """Run the converted program against a recording of the original."""
        tolerances = Tolerances.of(placement.on_gpu, self.rtol, self.atol)
        result = Result(tolerances, list(self.command), self.workers)
        judgement.judge_original(result, original)
        if result.doubt:
            return result
        self.progress(f"Running the converted program with {self.python}")
        with self.sandbox(self.converted, work) as sandbox:
            jobs = [
                Job(
                    str(sandbox.project),
                    str(work / f"worker-{index}"),
                    reference=str(original.folder),
                    steps=self.steps,
                    workers=self.workers,
                    worker=index,
                    gpu=placement.on_gpu,
                )
                for index in range(self.workers)
            ]
            environments = [
                environment | placement.environment(index)
                for index, environment in enumerate(cluster_environments(self.workers))
            ]
            workers = run_probed(
                self.python, self.command, sandbox, jobs, environments, self.timeout
            )
        judgement.judge_converted(result, original, workers)
        self._compare_exports(result, original, workers[0], work)
        if placement.note:
            result.note(placement.note)
        if placement.on_gpu:
            result.runtimes["converted"]["driver"] = placement.driver
            if any(worker.recording.last("runtime").get("gpus") == 0 for worker in workers):
                result.doubt = "The converted program hid its GPU, and ran on the CPU."
        return result

    def _compare_exports(
        self, result: Result, original: Outcome, chief: Outcome, work: Path
    ) -> None:
        pairs = exports.paired(result, original.recording, chief.recording)
        if not pairs:
            return
        self.progress("Loading both exports")
        folders = [str(each["path"]) for pair in pairs for each in pair]
        with self.sandbox(self.converted, work) as sandbox:
            job = Job(str(sandbox.project), str(work / "served"), reference=str(original.folder))
            (served,) = run_probed(
                self.python, folders, sandbox, [job], [devices.NO_GPU], self.timeout, "serving"
            )
        if served.recording.last("finished"):
            exports.compare(result, pairs, served.recording)
        elif not result.differences:
            result.doubt = f"The exports could not be compared. {served.last_output(1)}"

"""One verification: record the original, take the converted program through it, and judge."""

import contextlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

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
_NOT_DETERMINISTIC = (
    "TensorFlow refuses one of the program's ops under determinism, so it ran without. Its last "
    "digits may vary from run to run."
)
_TOLD_OF_NONE = (
    "The original fails on its CPU when it is told of GPUs, so both programs were told of none. "
    "What they do only on a GPU was not compared."
)
_ASKED = (
    "The program asks whether there is a GPU, and both sides were told of none. To compare what "
    "they do on one, pass `--device gpu`."
)
_ONE_BATCH = "Each step of the replicas takes one batch, as the original's does."
_TAKEN_APART = (
    "The original cannot train on the batch of all replicas, so they were compared on one of its "
    "batches at a time. In training they take one each. To compare that too, give an original "
    "for the larger batch with `--original-command`."
)


@dataclass(frozen=True)
class Attempt:
    """What one run of both programs left open for the next to settle. Most need no second.

    The fields are those of the original's `Job`.
    """

    second_guess: bool = False
    unfed: bool = False
    late_points: tuple[int, ...] = ()
    told_gpus: int = 0

    def after(self, result: Result, original: Outcome) -> "Attempt | None":
        """The attempt to make next, if this one's `result` is not the last word."""
        recording = original.recording
        failed = result.doubt and result.failure and result.failure.side == "original"
        if self.told_gpus and failed and recording.last("asked about GPUs"):
            return replace(self, told_gpus=0)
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
    original_command: Sequence[str] = ()  # If given, it trains on the batch of all replicas.
    python: str = sys.executable
    steps: int | None = None
    workers: int = 1
    replicas: int = 1  # In each worker.
    rtol: float | None = None
    atol: float | None = None
    timeout: float = 900
    one_batch: bool = False  # Compare the replicas on the original's own batches.
    progress: Callable[[str], None] = lambda message: None

    def run(self, scratch: Path, placement: devices.Placement) -> Result:
        work = scratch / "work"
        attempt: Attempt | None = Attempt(told_gpus=self.replicas if placement.on_gpu else 0)
        while attempt is not None:
            remove(work)
            original = self.record(work, attempt)
            result = self.follow(original, work, placement, attempt.told_gpus)
            attempt = attempt.after(result, original)
        if result.verdict is not Verdict.PARITY and original.recording.last("batch"):
            is_tied = result.sharings & {"single", "stretched"}
            if is_tied or (result.doubt and not result.sharings):
                return self._on_one_batch(scratch, placement) or result
        if result.left_to_a_role and result.verdict is Verdict.PARITY:
            self.progress("Comparing, on one worker, what the workers leave to another role")
            alone = replace(self, workers=1, replicas=1, original_command=())
            single = alone.run(scratch, replace(placement, replicas=1))
            single.sharings = result.sharings
            result = result if single.verdict is Verdict.PARITY else single
            result.note(_OTHER_ROLE)
        return result

    def _on_one_batch(self, scratch: Path, placement: devices.Placement) -> Result | None:
        """None unless the program has a reason of its own not to run on a multiplied batch."""
        self.progress("Comparing on the original's own batches")
        result = replace(self, one_batch=True).run(scratch, placement)
        result.note(_ONE_BATCH if result.sharings == {"single"} else _TAKEN_APART)
        return result if result.sharings - {"multiplied"} else None

    def sandbox(self, program: Program, work: Path) -> contextlib.AbstractContextManager[Sandbox]:
        """Both programs get one path where they can, since a program may compute with its own."""
        folders = self.converted.folder, self.original.folder
        return Sandbox.made(program, self.containment, work / "sandbox", folders)

    def record(self, work: Path, attempt: Attempt = _FIRST) -> Outcome:
        """Run the original, and leave its recording in `work`."""
        as_it_is = self.original_command or self.one_batch
        with self.sandbox(self.original, work) as sandbox:
            job = Job(
                str(sandbox.project),
                str(work / "original"),
                steps=self.steps,
                workers=self.workers,
                replicas=self.replicas,
                multiply_batches=self.workers * self.replicas > 1 and not as_it_is,
                **asdict(attempt),
            )
            self.progress(f"Running the original with {self.legacy_python}")
            command = self.original_command or self.command
            environments = [cluster_environments(1)[0] | devices.NO_GPU]
            return run_probed(
                self.legacy_python, command, sandbox, [job], environments, self.timeout
            )[0]

    def follow(
        self, original: Outcome, work: Path, placement: devices.Placement, told_gpus: int = 0
    ) -> Result:
        """Run the converted program against a recording of the original."""
        tolerances = Tolerances.of(placement.on_gpu, self.rtol, self.atol)
        result = Result(tolerances, list(self.command), self.workers, self.replicas)
        judgement.judge_original(result, original)
        if result.doubt:
            return result
        self.progress(f"Running the converted program with {self.python}")
        settings = {"reference": str(original.folder), "told_gpus": told_gpus}
        workers = self._run_workers(work, placement, **settings)
        if placement.on_gpu and judgement.refused_determinism(workers):
            self.progress("Running it again without determinism")
            result.note(_NOT_DETERMINISTIC)
            workers = self._run_workers(work, placement, deterministic=False, **settings)
        judgement.judge_converted(result, original, workers)
        self._compare_exports(result, original, workers[0], work, placement)
        if not told_gpus and original.recording.last("asked about GPUs"):
            result.note(_TOLD_OF_NONE if placement.on_gpu else _ASKED)
        if placement.note:
            result.note(placement.note)
        if placement.on_gpu:
            result.runtimes["converted"]["driver"] = placement.driver
            if any(worker.recording.last("runtime").get("gpus") == 0 for worker in workers):
                result.doubt = "The converted program hid its GPU, and ran on the CPU."
        return result

    def _run_workers(self, work: Path, placement: devices.Placement, **job: Any) -> list[Outcome]:
        with self.sandbox(self.converted, work) as sandbox:
            jobs = [
                Job(
                    str(sandbox.project),
                    str(work / f"worker-{index}"),
                    steps=self.steps,
                    workers=self.workers,
                    worker=index,
                    replicas=self.replicas,
                    gpu=placement.on_gpu,
                    one_batch=self.one_batch,
                    **job,
                )
                for index in range(self.workers)
            ]
            for each in jobs:
                remove(Path(each.recording))
            environments = [
                environment | placement.environment(index)
                for index, environment in enumerate(cluster_environments(self.workers))
            ]
            return run_probed(self.python, self.command, sandbox, jobs, environments, self.timeout)

    def _compare_exports(
        self,
        result: Result,
        original: Outcome,
        chief: Outcome,
        work: Path,
        placement: devices.Placement,
    ) -> None:
        pairs = exports.paired(result, original.recording, chief.recording)
        if not pairs:
            return
        self.progress("Loading both exports")
        folders = [str(each["path"]) for pair in pairs for each in pair]
        with self.sandbox(self.converted, work) as sandbox:
            job = Job(str(sandbox.project), str(work / "served"), reference=str(original.folder))
            device = placement.environment(0)  # Its ops may have kernels for no other.
            (served,) = run_probed(
                self.python, folders, sandbox, [job], [device], self.timeout, "serving"
            )
        if served.recording.last("finished"):
            exports.compare(result, pairs, served.recording)
        elif not result.differences:
            result.doubt = f"The exports could not be compared. {served.last_output(1)}"

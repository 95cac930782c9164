"""One verification: record the original, take the converted program through it, and judge."""

import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfmigrate.errors import ToolError
from tfmigrate.parity import devices, judgement, runtimes
from tfmigrate.parity.probes.job import Job
from tfmigrate.parity.processes import Outcome, cluster_environments, run_probed
from tfmigrate.parity.result import Result, Tolerances
from tfmigrate.parity.sandbox import Program, Sandbox


@dataclass(frozen=True)
class Verification:
    original: Program
    converted: Program
    command: Sequence[str]
    original_command: Sequence[str] = ()  # If given, it trains on the batch of all workers.
    legacy_python: str | None = None
    source_version: str | None = None
    requirements: Sequence[Path] = ()
    python: str = sys.executable
    steps: int | None = None
    workers: int = 1
    device: str = "auto"
    rtol: float | None = None
    atol: float | None = None
    timeout: float = 900
    progress: Callable[[str], None] = lambda message: None

    def run(self) -> Result:
        placement = devices.place(self.device, self.workers, self.python)
        self._check_script()
        for second_guess in (False, True):
            with tempfile.TemporaryDirectory(prefix="tfmigrate-") as scratch:
                work = Path(scratch).resolve()
                original = self.record(work, second_guess)
                result = self.follow(original, work, placement)
                if not judgement.misjudged_batch(result, original):
                    break
        return result

    def _check_script(self) -> None:
        script, folder = self.command[0], self.converted.folder
        if script == "-m" and len(self.command) < 2:
            raise ToolError("Name a module after -m.")
        if script != "-m" and not (folder / script).exists():
            raise ToolError(
                f"{folder} has no {script}. After `--`, give what follows `python` when the "
                "program is run in that folder: SCRIPT ARGS or -m MODULE ARGS."
            )

    def record(self, work: Path, second_guess: bool = False) -> Outcome:
        """Run the original, and leave its recording in `work`."""
        sandbox = Sandbox.make(self.original, work / "sandbox")
        try:
            python = self.legacy_python or runtimes.legacy_python(
                runtimes.runtime_for(sandbox.project, self.source_version, self.progress),
                self.converted.root,
                self.requirements,
                self.progress,
            )
            job = Job(
                str(sandbox.project),
                str(sandbox.scratch),
                str(work / "original"),
                steps=self.steps,
                workers=self.workers,
                multiply_batches=self.workers > 1 and not self.original_command,
                second_guess=second_guess,
            )
            self.progress(f"Running the original with {python}")
            command = self.original_command or self.command
            environments = [cluster_environments(1)[0] | devices.NO_GPU]
            return self._launch(sandbox, python, command, [job], environments)[0]
        finally:
            sandbox.remove()

    def follow(self, original: Outcome, work: Path, placement: devices.Placement) -> Result:
        """Run the converted program against a recording of the original."""
        tolerances = Tolerances.of(placement.on_gpu, self.rtol, self.atol)
        result = Result(tolerances, list(self.command), self.workers)
        judgement.judge_original(result, original)
        if result.doubt:
            return result
        self.progress(f"Running the converted program with {self.python}")
        # It has the path that the original had, since a program may compute with its paths.
        sandbox = Sandbox.make(self.converted, work / "sandbox")
        try:
            jobs = [
                Job(
                    str(sandbox.project),
                    str(sandbox.scratch),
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
            workers = self._launch(sandbox, self.python, self.command, jobs, environments)
        finally:
            sandbox.remove()
        judgement.judge_converted(result, original, workers)
        if placement.note:
            result.note(placement.note)
        if placement.on_gpu:
            result.runtimes["converted"]["driver"] = placement.gpus.driver
            if any(worker.recording.last("runtime").get("gpus") == 0 for worker in workers):
                result.doubt = "The converted program hid its GPU, and ran on the CPU."
        return result

    def _launch(
        self,
        sandbox: Sandbox,
        python: str,
        command: Sequence[str],
        jobs: list[Job],
        environments: list[dict[str, str]],
    ) -> list[Outcome]:
        folders = self.converted.folder, self.original.folder
        environments = [each | sandbox.python_path(*folders) for each in environments]
        command = sandbox.command(command, *folders)
        return run_probed(python, command, sandbox.folder, jobs, environments, self.timeout)

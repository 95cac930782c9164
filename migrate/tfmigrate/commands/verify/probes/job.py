"""What a probe is told to do."""

from __future__ import annotations

import dataclasses
import json
from typing import Sequence


@dataclasses.dataclass(frozen=True)
class Job:
    project: str  # Its folder, as the program sees it.
    recording: str  # The folder to write.
    reference: str = ""  # The original's recording, if this is the converted program.
    steps: int | None = None  # None leaves the bound to the size of the model.
    workers: int = 1
    worker: int = 0
    replicas: int = 1  # In each worker.
    multiply_batches: bool = False  # Train the original on the batch of all workers.
    one_batch: bool = False  # Have each step of the workers take one batch of the original.
    # With a strategy of its own, a program is taken to divide its batch if its input function
    # asks for the number of replicas. This turns that guess around.
    second_guess: bool = False
    unfed: bool = False  # Take calls with no input for steps, since the program has no others.
    late_points: Sequence[int] = ()  # More counts of steps at which to try the original's step.
    gpu: bool = False
    told_gpus: int = 0  # How many the program hears of, if it asks.
    deterministic: bool = True  # On a GPU.
    real_mounts: Sequence[str] = ()  # If it runs in a view, which has other mounts.
    # The files of code that both sides share with keras_support and with the converter.
    set_order: str = ""
    varying_seeds: str = ""

    @property
    def all_replicas(self) -> int:
        return self.workers * self.replicas

    def save(self, path: str) -> None:
        with open(path, "w") as file:
            json.dump(dataclasses.asdict(self), file)

    @classmethod
    def load(cls, path: str) -> Job:
        with open(path) as file:
            return cls(**json.load(file))

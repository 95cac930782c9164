"""What a probe writes: a log, the steps of each run, and one file that holds all their arrays.

A run is one call that trains, evaluates or predicts. Everything is appended as it happens and read
back an entry at a time, so a crash loses nothing and memory does not grow with the steps.
"""

from __future__ import annotations

import json
import os
import threading
from typing import Any, Dict, Iterator

import numpy as np

FORMAT = 1
STOPPED = "stopped"  # The file that asks for the process to be ended.
TRAIN, EVAL, PREDICT = "train", "eval", "infer"
LOOP = "loop"  # The mode of a run whose steps each have a mode of their own.

Entry = Dict[str, Any]
Array = Any  # NumPy's own types for arrays are newer than TensorFlow 1.15's NumPy.
_ARRAY = "@array"


class Writer:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        os.makedirs(folder, exist_ok=True)
        self.log("format", version=FORMAT)

    def log(self, event: str, **fields: Any) -> None:
        self._append("log.jsonl", {"event": event, **fields})

    def step(self, run: int | str, **fields: Any) -> None:
        self._append(f"run-{run}.jsonl", fields)

    def stop(self) -> None:
        """Halt the program here. It waits to be ended, since other workers may still need it."""
        self.log("stopped")
        with open(os.path.join(self.folder, STOPPED), "w"):
            pass
        threading.Event().wait()

    def _append(self, name: str, entry: Entry) -> None:
        with self._lock:
            with open(os.path.join(self.folder, "arrays.bin"), "ab") as arrays:
                line = json.dumps(entry, default=lambda value: _store(value, arrays))
            with open(os.path.join(self.folder, name), "a") as file:
                file.write(line + "\n")


def _store(value: Any, arrays: Any) -> Entry:
    array = np.asarray(value)
    if array.dtype.kind in "OSU":
        texts = [x if isinstance(x, bytes) else str(x).encode() for x in array.ravel().tolist()]
        joined = np.frombuffer(b"".join(texts), np.uint8)
        sizes = np.array([len(text) for text in texts], np.int64)
        return {_ARRAY: "text", "shape": array.shape, "bytes": joined, "sizes": sizes}
    if array.dtype.name == "bfloat16":
        array = array.astype(np.float32)
    offset = arrays.tell()
    arrays.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return {_ARRAY: array.dtype.str, "shape": array.shape, "offset": offset}


class Recording:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._log = list(self._entries("log.jsonl"))
        version = self.last("format").get("version", FORMAT)
        if version != FORMAT:
            raise ValueError(f"{folder} has format {version}, not {FORMAT}. Record it again.")
        self.runs = self.events("run")

    def events(self, event: str) -> list[Entry]:
        return [entry for entry in self._log if entry["event"] == event]

    def last(self, event: str) -> Entry:
        """The latest entry of this kind, or an empty one."""
        return (self.events(event) or [{}])[-1]

    def run_like(self, key: list[Any]) -> Entry | None:
        return next((run for run in self.runs if run["key"] == key), None)

    def ending(self, run: Entry) -> Entry:
        """What was logged about `run` after its last step. Empty if it was never finished."""
        endings = [each for each in self.events("end") if each["run"] == run["run"]]
        return {name: value for ending in endings for name, value in ending.items()}

    def steps(self, run: Entry) -> Iterator[Entry]:
        return self._entries(f"run-{run['run']}.jsonl")

    def load(self, value: Any) -> Any:
        """Part of an entry, with its arrays read."""
        if isinstance(value, list):
            return [self.load(item) for item in value]
        if not isinstance(value, dict):
            return value
        if _ARRAY not in value:
            return {name: self.load(item) for name, item in value.items()}
        if value[_ARRAY] == "text":
            joined, sizes = self.load(value["bytes"]).tobytes(), self.load(value["sizes"])
            texts = [joined[end - size : end] for end, size in zip(sizes.cumsum(), sizes)]
            return np.array(texts, dtype=object).reshape(value["shape"])
        with open(os.path.join(self.folder, "arrays.bin"), "rb") as arrays:
            arrays.seek(value["offset"])
            count = int(np.prod(value["shape"]))
            return np.fromfile(arrays, value[_ARRAY], count).reshape(value["shape"])

    def _entries(self, name: str) -> Iterator[Entry]:
        path = os.path.join(self.folder, name)
        if os.path.exists(path):
            with open(path) as file:
                yield from (json.loads(line) for line in file if line.endswith("\n"))


class RunKeys:
    """Names runs alike on both sides, although those made during training depend on the clock."""

    def __init__(self) -> None:
        self.steps_trained = 0
        self.in_training = False
        self._taken: list[list[Any]] = []

    def take(self, mode: str) -> list[Any]:
        """The mode, whether training is under way, the steps so far, and a count among such."""
        key = [mode, self.in_training and mode != TRAIN, self.steps_trained]
        self._taken.append(key)
        return [*key, self._taken.count(key) - 1]

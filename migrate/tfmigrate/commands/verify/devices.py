"""Which devices each worker of the converted program gets."""

import os
import shutil
from dataclasses import dataclass, replace

from tfmigrate.base.errors import ToolError
from tfmigrate.commands.verify.processes import output_of

_COUNT_GPUS = "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))"
_NAME_DRIVER = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
_QUERY_SECONDS = 120
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


@dataclass(frozen=True)
class Placement:
    gpus: tuple[str, ...] = ()  # As CUDA_VISIBLE_DEVICES names them. With none, all use the CPU.
    driver: str = ""
    note: str = ""
    replicas: int = 1  # The GPUs of each worker.

    @property
    def on_gpu(self) -> bool:
        return bool(self.gpus)

    def environment(self, worker: int) -> dict[str, str]:
        if not self.on_gpu:
            return NO_GPU
        own = self.gpus[worker * self.replicas :][: self.replicas]
        return {"CUDA_VISIBLE_DEVICES": ",".join(own), "NVIDIA_TF32_OVERRIDE": "0"}


def find_gpus(python: str, thorough: bool) -> Placement:
    """Those that `python`'s TensorFlow can use. Asking it is slow, so is put off if possible."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1") or not (thorough or shutil.which("nvidia-smi")):
        return Placement()
    answer = output_of([python, "-c", _COUNT_GPUS], _QUERY_SECONDS).rpartition("\n")[2]
    count = int(answer) if answer.isdigit() else 0
    ids = visible.split(",")[:count] if visible else [str(index) for index in range(count)]
    return Placement(tuple(ids), output_of(_NAME_DRIVER, _QUERY_SECONDS).partition("\n")[0])


def place(device: str, workers: int, python: str, replicas: int = 1) -> Placement:
    found = Placement() if device == "cpu" else find_gpus(python, thorough=device == "gpu")
    if len(found.gpus) >= workers * replicas:
        return replace(found, replicas=replicas)
    if device == "gpu":
        raise ToolError(
            f"--device gpu needs a GPU for each replica, so {workers * replicas}, but the "
            f"TensorFlow of {python} sees {len(found.gpus)}. Install tensorflow[and-cuda] on a "
            "machine that has enough, or pass --device cpu."
        )
    few = f"There are fewer GPUs than replicas ({len(found.gpus):g}), so all ran on the CPU."
    return Placement(note=few if found.gpus else "")

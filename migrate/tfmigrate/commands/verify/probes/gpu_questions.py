"""Gives both programs the same answers about GPUs, by which they choose layouts and layers.

Only the project's own code is answered. Libraries learn what the machine has.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

from .job import Job
from .patching import Function, after_import, in_project, wrap
from .recording import Writer

_TF = "tensorflow.python."
_MEMORY = 16 << 30


def _is_gpu(device: Any) -> bool:
    return str(device.device_type).endswith("GPU")


def _passes_on(code: Any) -> bool:
    """keras_support has a `list_local_devices` that asks for the program."""
    if "keras_support" in code.co_filename:
        return bool(code.co_name == "list_local_devices")
    return bool(code.co_filename.endswith("deprecation.py"))


class _Answers:
    def __init__(self, job: Job, writer: Writer) -> None:
        self._project, self._count, self._writer = job.project, job.told_gpus, writer

    def _asked_by_program(self) -> bool:
        frame: Any = sys._getframe(3)  # Above this, the replacement, and `wrap`.
        while _passes_on(frame.f_code):
            frame = frame.f_back
        file = frame.f_code.co_filename
        asked = in_project(self._project, file) and "keras_support" not in file
        if asked:
            self._writer.log("asked about GPUs")
        return asked

    def _answer(self, module: Any, name: str, answer: Function) -> None:
        """`answer` takes the true one and the question's arguments."""

        def replacement(original: Function, *args: Any, **kwargs: Any) -> Any:
            true = original(*args, **kwargs)
            return answer(true, *args, **kwargs) if self._asked_by_program() else true

        if hasattr(module, name):
            wrap(module, name)(replacement)

    def _devices(self, make: Function, true: Any, device_type: Any = None, **_: Any) -> list[Any]:
        asked = device_type == "GPU" or not isinstance(device_type, str)
        gpus = [make(index) for index in range(self._count if asked else 0)]
        return [each for each in true if not _is_gpu(each)] + gpus

    def patch_tests(self, module: Any) -> None:
        for name in ("is_built_with_cuda", "is_built_with_gpu_support", "is_gpu_available"):
            self._answer(module, name, lambda *_, **__: self._count > 0)
        self._answer(module, "gpu_device_name", lambda _: "/device:GPU:0" if self._count else "")

    def patch_local_devices(self, module: Any) -> None:
        def make(index: int) -> Any:
            return module.device_attributes_pb2.DeviceAttributes(
                name=f"/device:GPU:{index}", device_type="GPU", memory_limit=_MEMORY
            )

        self._answer(module, "list_local_devices", functools.partial(self._devices, make))

    def patch_config(self, module: Any) -> None:
        def physical(index: int) -> Any:
            return module.context.PhysicalDevice(f"/physical_device:GPU:{index}", "GPU")

        def logical(index: int) -> Any:
            return module.context.LogicalDevice(f"/device:GPU:{index}", "GPU")

        for name in ("list_physical_devices", "get_visible_devices"):
            self._answer(module, name, functools.partial(self._devices, physical))
        self._answer(module, "list_logical_devices", functools.partial(self._devices, logical))

    def patch_context(self, module: Any) -> None:
        self._answer(module, "num_gpus", lambda _: self._count)


def _ignore_settings(config: Any) -> None:
    """TensorFlow would refuse to set up a GPU that the original was only told of."""

    def unless_gpu(original: Function, *args: Any, **kwargs: Any) -> None:
        given = sys.modules["tensorflow.python.util.nest"].flatten
        if "GPU" not in [x for x in given([args, kwargs]) if isinstance(x, str)]:
            original(*args, **kwargs)

    names = "set_memory_growth set_visible_devices set_virtual_device_configuration "
    for name in f"{names} set_logical_device_configuration".split():
        if hasattr(config, name):
            wrap(config, name)(unless_gpu)


def install(job: Job, writer: Writer) -> None:
    if job.gpu and job.told_gpus:
        return  # It has as many as the original was told of.
    answers = _Answers(job, writer)
    after_import(f"{_TF}framework.test_util", answers.patch_tests)
    after_import(f"{_TF}platform.test", answers.patch_tests)
    after_import(f"{_TF}client.device_lib", answers.patch_local_devices)
    after_import(f"{_TF}framework.config", answers.patch_config)
    after_import(f"{_TF}eager.context", answers.patch_context)
    if not job.reference:
        after_import(f"{_TF}framework.config", _ignore_settings)

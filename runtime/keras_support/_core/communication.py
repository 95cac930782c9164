"""Chooses how replicas exchange tensors: by NCCL where it can serve, or else round a ring."""

import os
import socket
from typing import Any

import tensorflow as tf

_Way = tf.distribute.experimental.CommunicationImplementation


class _Choice:
    """The strategy keeps `options` itself, so a choice that comes after it still counts."""

    options = tf.distribute.experimental.CommunicationOptions()
    asked = _Way.AUTO
    has_nccl = False  # Every replica is on a GPU of a kind that NCCL drives.
    shares_gpus = False  # Two replicas seem to be on one GPU, which NCCL refuses.


def strategy_options() -> Any:
    return _Choice.options


def set_communication(options: Any) -> None:
    """Say how replicas exchange tensors. All workers must say the same, before they train.

    `options` is a `tf.distribute.experimental.CommunicationOptions`, or only its implementation:
    "RING", "NCCL" or "AUTO". By default GPUs use NCCL, unless two replicas share one. Of
    `MirroredStrategy`'s cross-device ops, all but `NcclAllReduce` mean the ring.
    """
    if isinstance(options, tf.distribute.CrossDeviceOps):
        options = "NCCL" if isinstance(options, tf.distribute.NcclAllReduce) else "RING"
    if not hasattr(options, "implementation"):
        options = tf.distribute.experimental.CommunicationOptions(implementation=options or "AUTO")
    _Choice.asked = options.implementation
    _Choice.options.bytes_per_pack = options.bytes_per_pack
    _Choice.options.timeout_seconds = options.timeout_seconds
    _settle()


def own_gpus() -> list[str | None]:
    """A name for the GPU of each of this worker's replicas; None where NCCL has none to drive."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    machine = f"{socket.gethostname()} {os.environ.get('NVIDIA_VISIBLE_DEVICES')}"
    names: list[str | None] = []
    for gpu in tf.config.get_visible_devices("GPU"):
        index = int(gpu.name.rpartition(":")[2])
        number = listed[index].strip() if any(listed) and index < len(listed) else index
        by_nvidia = "compute_capability" in tf.config.experimental.get_device_details(gpu)
        name = f"{machine} {number}" if by_nvidia or tf.test.is_built_with_rocm() else None
        names += [name] * len(tf.config.get_logical_device_configuration(gpu) or [gpu])
    return names or [None]


def choose_for(gpus: list[str | None]) -> None:
    """`gpus` are the `own_gpus` of all workers, so that all choose alike."""
    _Choice.has_nccl = len(gpus) > 1 and None not in gpus
    _Choice.shares_gpus = len(set(gpus)) < len(gpus)
    _settle()


def _settle() -> None:
    wanted = _Choice.asked == _Way.NCCL or (_Choice.asked == _Way.AUTO and not _Choice.shares_gpus)
    otherwise = _Way.RING if _Choice.asked == _Way.RING else _Way.AUTO  # That is the ring too.
    _Choice.options.implementation = _Way.NCCL if wanted and _Choice.has_nccl else otherwise

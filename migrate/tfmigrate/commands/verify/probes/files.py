"""The two things about files that the kernel cannot see to: renames in a view, and buckets."""

from __future__ import annotations

import errno
import functools
import os
import re
import subprocess
from typing import Any, Sequence

from .job import Job
from .patching import Function, after_import, wrap, wrap_os

REFUSAL = "`verify` does not write to"
_REMOTE = re.compile(r"(?!file:|ram:)[a-z][a-z0-9+.-]*://")
_TF = "tensorflow.python."
# For each function of TensorFlow, the parameters that name what it changes.
_WRITERS: dict[str, dict[str, tuple[str, ...]]] = {
    f"{_TF}lib.io.file_io": {
        "create_dir_v2": ("path",),
        "recursive_create_dir_v2": ("path",),
        "delete_file_v2": ("path",),
        "delete_recursively_v2": ("path",),
        "copy_v2": ("", "dst"),
        "rename_v2": ("src", "dst"),
    },
    f"{_TF}lib.io.tf_record": {"TFRecordWriter.__init__": ("", "path")},
    f"{_TF}ops.summary_ops_v2": {"create_file_writer_v2": ("logdir",)},
    f"{_TF}summary.writer.event_file_writer": {"EventFileWriter.__init__": ("", "logdir")},
    f"{_TF}training.saver": {"Saver.save": ("", "", "save_path")},
}


def install(job: Job) -> None:
    if job.real_mounts:
        _finish_renames(job.real_mounts)
    for module, table in _WRITERS.items():
        after_import(module, functools.partial(_keep_out_of_buckets, table))
    after_import(f"{_TF}lib.io.file_io", _keep_files_out_of_buckets)


def _finish_renames(mounts: Sequence[str]) -> None:
    """A user's overlay cannot rename a real folder, nor move anything to another overlay."""

    def mount_of(path: str) -> str:
        folder = os.path.realpath(os.path.dirname(os.path.abspath(path))) + "/"
        return max((x for x in mounts if folder.startswith(x.rstrip("/") + "/")), key=len)

    def renamed(original: Function, src: Any, dst: Any, *args: Any, **kwargs: Any) -> None:
        try:
            original(src, dst, *args, **kwargs)
        except Exception as error:
            source, target = os.fsdecode(src), os.fsdecode(dst)
            refused = os.strerror(errno.EXDEV) in str(error) and "dir_fd" not in str(kwargs)
            if not refused or mount_of(source) != mount_of(target):
                raise
            subprocess.run(["mv", "-fT", "--", source, target], check=True)

    for name in ("rename", "replace"):
        wrap_os(name, renamed)
    after_import(f"{_TF}lib.io.file_io", lambda module: wrap(module, "rename_v2")(renamed))


def _refuse_remote(path: Any) -> None:
    name = os.fsdecode(path) if isinstance(path, (str, bytes)) else ""
    if _REMOTE.match(name):
        raise PermissionError(f"{REFUSAL} {name}")


def _keep_out_of_buckets(table: dict[str, tuple[str, ...]], module: Any) -> None:
    def guarded(_names: tuple[str, ...], _original: Function, *args: Any, **kwargs: Any) -> Any:
        given = {**dict(zip(_names, args)), **kwargs}
        for name in filter(None, _names):
            _refuse_remote(given.get(name))
        return _original(*args, **kwargs)

    for dotted, names in table.items():
        *parents, name = dotted.split(".")
        owner = getattr(module, parents[0], None) if parents else module
        if hasattr(owner, name):  # The table covers several versions.
            wrap(owner, name)(functools.partial(guarded, names))


def _keep_files_out_of_buckets(module: Any) -> None:
    @wrap(module.FileIO, "__init__")
    def _(original: Function, file: Any, name: Any, mode: str, *args: Any, **kwargs: Any) -> None:
        if set(mode) & set("wa+"):
            _refuse_remote(name)
        original(file, name, mode, *args, **kwargs)

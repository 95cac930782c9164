"""Sends the file operations of Python and TensorFlow through the overlay."""

from __future__ import annotations

import builtins
import functools
import inspect
import io
import os
import pathlib
import shutil
import sys
import threading
from typing import Any

from .overlay import Overlay, is_remote
from .patching import Function, after_import, wrap

_READ, _WRITE, _EDIT, _FILL, _OWN = "read", "write", "edit", "fill", "own"
_REPLACE, _DELETE, _BY_MODE, _MODEL = "replace", "delete", "by mode", "model"
_PREFIX = "prefix"  # The start of the names of several files.

# For each function, what it does with its parameters, from the first on.
_OS: dict[str, dict[str, str]] = {
    **{name: {"path": _READ} for name in ("stat", "listdir", "scandir", "access")},
    **{name: {"path": _REPLACE} for name in ("remove", "unlink")},
    **{name: {"path": _FILL} for name in ("mkdir", "rmdir", "chdir")},
    **{name: {"path": _EDIT} for name in ("chmod", "utime", "truncate")},
    **{name: {"src": _REPLACE, "dst": _REPLACE} for name in ("rename", "replace")},
    "symlink": {"src": _READ, "dst": _REPLACE},
    "link": {"src": _EDIT, "dst": _REPLACE},
    "open": {"path": _BY_MODE},
}
_TF = "tensorflow.python."
_LIBRARIES: dict[str, dict[str, dict[str, str]]] = {
    f"{_TF}lib.io.file_io": {
        "FileIO.__init__": {"name": _BY_MODE},
        "file_exists_v2": {"path": _READ},
        "is_directory_v2": {"path": _READ},
        "list_directory_v2": {"path": _READ},
        "stat_v2": {"path": _READ},
        "get_matching_files_v2": {"pattern": _READ},
        "create_dir_v2": {"path": _FILL},
        "recursive_create_dir_v2": {"path": _FILL},
        "delete_file_v2": {"path": _REPLACE},
        "delete_recursively_v2": {"path": _DELETE},
        "copy_v2": {"src": _READ, "dst": _WRITE},
        "rename_v2": {"src": _REPLACE, "dst": _REPLACE},
    },
    f"{_TF}lib.io.tf_record": {
        "TFRecordWriter.__init__": {"path": _WRITE},
        "tf_record_iterator": {"path": _READ},
    },
    f"{_TF}ops.gen_io_ops": {
        "write_file": {"filename": _WRITE},
        "read_file": {"filename": _READ},
        "SaveV2": {"prefix": _PREFIX},
        "RestoreV2": {"prefix": _READ},
    },
    f"{_TF}training.py_checkpoint_reader": {"NewCheckpointReader": {"filepattern": _READ}},
    f"{_TF}pywrap_tensorflow_internal": {"NewCheckpointReader": {"filepattern": _READ}},
    f"{_TF}ops.summary_ops_v2": {"create_file_writer_v2": {"logdir": _OWN}},
    f"{_TF}summary.writer.event_file_writer": {"EventFileWriter.__init__": {"logdir": _OWN}},
    f"{_TF}training.saver": {
        "Saver.save": {"save_path": _PREFIX},
        "Saver.restore": {"save_path": _READ},
    },
    f"{_TF}training.checkpoint_utils": {"load_checkpoint": {"ckpt_dir_or_file": _READ}},
    f"{_TF}training.tracking.util": {"TrackableSaver.save": {"file_prefix": _PREFIX}},
    f"{_TF}checkpoint.checkpoint": {"TrackableSaver.save": {"file_prefix": _PREFIX}},
    f"{_TF}saved_model.save": {"save": {"export_dir": _OWN}},
    f"{_TF}data.ops.dataset_ops": {"DatasetV2.cache": {"filename": _PREFIX}},
    "h5py._hl.files": {"File.__init__": {"name": _BY_MODE}},
    "tensorflow_estimator.python.estimator.estimator": {
        "Estimator.__init__": {"model_dir": _MODEL}
    },
    "tensorflow_estimator.python.estimator.run_config": {
        "RunConfig.__init__": {"model_dir": _MODEL},
        "RunConfig.replace": {"model_dir": _MODEL},
    },
    "keras_support.checkpoints": {"Checkpoint.__init__": {"directory": _MODEL}},
}


class _Router:
    def __init__(self, overlay: Overlay) -> None:
        self._overlay = overlay
        self._thread = threading.local()  # The overlay's own file operations go straight through.

    def route(self, use: str, path: Any, mode: Any = "r") -> Any:
        named = isinstance(path, (str, bytes, os.PathLike)) and os.fspath(path)
        if not named or getattr(self._thread, "busy", False):
            return path
        self._thread.busy = True
        try:
            given = os.fsdecode(path)
            place = self._place(_use_of(mode) if use == _BY_MODE else use, given)
        finally:
            self._thread.busy = False
        return path if place == given else os.fsencode(place) if isinstance(path, bytes) else place

    def _place(self, use: str, path: str) -> str:
        overlay = self._overlay
        if use in (_WRITE, _EDIT):
            return overlay.to_write(path, keep=use == _EDIT)
        if use == _PREFIX:
            folder, name = os.path.split(path)
            return os.path.join(overlay.to_own(folder or "."), name)
        if use == _MODEL:
            if is_remote(path) and overlay.to_read(path) == path:
                _fetch_checkpoint(path, overlay.to_own(path))
            return overlay.to_own(path)
        place: str = getattr(overlay, f"to_{use}")(path)
        return place


def _use_of(mode: Any) -> str:
    if isinstance(mode, int):
        return _EDIT if mode & (os.O_WRONLY | os.O_RDWR | os.O_CREAT) else _READ
    return _WRITE if "w" in mode else _EDIT if set(mode) & set("ax+") else _READ


def _fetch_checkpoint(remote: str, local: str) -> None:
    """A link cannot point into a bucket, so its latest checkpoint is copied."""
    tf = sys.modules["tensorflow"]
    latest = tf.train.latest_checkpoint(remote)
    if latest:
        os.makedirs(local, exist_ok=True)
        for path in tf.io.gfile.glob(f"{latest}.*"):
            tf.io.gfile.copy(path, os.path.join(local, os.path.basename(path)), overwrite=True)
        with open(os.path.join(local, "checkpoint"), "w") as file:
            file.write(f'model_checkpoint_path: "{os.path.basename(latest)}"\n')


class _Builtin:
    """A redirected built-in function. Like the real one, it never becomes a bound method."""

    def __init__(self, router: _Router, function: Function, uses: dict[str, str]) -> None:
        self._router, self._function, self._uses = router, function, uses
        functools.update_wrapper(self, function)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        given = list(args)
        if not any("dir_fd" in name and value is not None for name, value in kwargs.items()):
            mode = args[1] if len(args) > 1 else kwargs.get("flags", kwargs.get("mode", "r"))
            for index, (name, use) in enumerate(self._uses.items()):
                if index < len(given):
                    given[index] = self._router.route(use, given[index], mode)
                elif name in kwargs:
                    kwargs[name] = self._router.route(use, kwargs[name], mode)
        return self._function(*given, **kwargs)


def _redirect_python(router: _Router) -> None:
    opener = _Builtin(router, builtins.open, {"file": _BY_MODE})
    replacements: dict[Function, _Builtin] = {builtins.open: opener}
    for name, uses in _OS.items():
        replacements[getattr(os, name)] = _Builtin(router, getattr(os, name), uses)
    replacements[shutil.rmtree] = _Builtin(router, shutil.rmtree, {"path": _DELETE})
    # Before Python 3.11, pathlib keeps its own references.
    for owner in (builtins, io, os, shutil, getattr(pathlib, "_NormalAccessor", os)):
        for name, value in list(vars(owner).items()):
            if inspect.isroutine(value) and value in replacements:
                setattr(owner, name, replacements[value])


def _redirect_library(router: _Router, table: dict[str, dict[str, str]], module: Any) -> None:
    for dotted, uses in table.items():
        *parents, name = dotted.split(".")
        owner = getattr(module, parents[0], None) if parents else module
        if hasattr(owner, name):  # The table covers several versions.
            wrap(owner, name)(functools.partial(_call_redirected, router, uses))


def _call_redirected(
    _router: _Router, _uses: dict[str, str], _original: Function, *args: Any, **kwargs: Any
) -> Any:
    given = dict(zip(inspect.signature(_original).parameters, args))
    mode = {**given, **kwargs}.get("mode") or "r"
    for table in (given, kwargs):
        for name in _uses.keys() & table.keys():
            table[name] = _router.route(_uses[name], table[name], mode)
    return _original(*given.values(), *args[len(given) :], **kwargs)


def _redirect_constants(router: _Router, module: Any) -> None:
    """Ops are given the files to read as tensors."""

    def routed(value: Any) -> Any:
        if isinstance(value, str) and value.startswith("/") and "\0" not in value:
            return router.route(_READ, value)
        if type(value) in (list, tuple) and value and isinstance(value[0], str):
            return [routed(item) for item in value]
        return value

    @wrap(module, "_constant_impl")
    def _(original: Function, value: Any, *args: Any, **kwargs: Any) -> Any:
        return original(routed(value), *args, **kwargs)


def install(overlay: Overlay) -> None:
    router = _Router(overlay)
    _redirect_python(router)
    for module, table in _LIBRARIES.items():
        after_import(module, functools.partial(_redirect_library, router, table))
    after_import(f"{_TF}framework.constant_op", functools.partial(_redirect_constants, router))

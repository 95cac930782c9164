"""Keeps a copy of each SavedModel that a program writes, before it is moved or cleared away."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from typing import Any, Callable, Iterator

from .patching import Function, after_import, tf, user_line, wrap
from .recording import RunKeys, Writer

_MOST_KEPT = 6


class Keeper:
    def __init__(self, project: str, writer: Writer, keys: RunKeys) -> None:
        self._project, self._writer, self._keys = project, writer, keys
        self._count, self._busy = 0, False

    @contextlib.contextmanager
    def exporting(self, folder: Any) -> Iterator[None]:
        outermost, self._busy = not self._busy, True
        try:
            yield
        finally:
            self._busy = not outermost
        if outermost:
            self._keep(os.fsdecode(folder))

    def after(self, owner: Any, name: str, folder_of: Callable[..., Any]) -> None:
        @wrap(owner, name)
        def _(original: Function, *args: Any, **kwargs: Any) -> Any:
            with self.exporting(folder_of(*args, **kwargs)):
                return original(*args, **kwargs)

    def _keep(self, folder: str) -> None:
        gfile, name = tf.io.gfile, f"export-{self._count}"
        for place, _, files in gfile.walk(folder):
            copy = os.path.join(self._writer.folder, name, place[len(folder) :].lstrip("/"))
            os.makedirs(copy, exist_ok=True)
            for file in files:
                gfile.copy(os.path.join(place, file), os.path.join(copy, file))
        oldest = os.path.join(self._writer.folder, f"export-{self._count - _MOST_KEPT}")
        shutil.rmtree(oldest, ignore_errors=True)
        self._count += 1
        # An exporter's folders are named after the time.
        title = os.path.basename(re.sub(r"/(temp-)?\d+/?$", "", folder))
        step, line = self._keys.steps_trained, user_line(self._project)
        self._writer.log("export", copy=name, title=title, step=step, line=line)


def install(project: str, writer: Writer, keys: RunKeys) -> Keeper:
    keeper = Keeper(project, writer, keys)

    def builder(module: Any) -> None:
        keeper.after(module._SavedModelBuilder, "save", lambda it, *_, **__: it._export_dir)

    def objects(module: Any) -> None:
        keeper.after(module, "save", lambda obj, export_dir, *_, **__: export_dir)

    after_import("tensorflow.python.saved_model.builder_impl", builder)
    after_import("tensorflow.python.saved_model.save", objects)
    return keeper

"""A private view of the file system, in which a program may write and delete as it likes.

The view is a tree of links to the real files. A folder that the program changes becomes a real
folder of links, so that even native code sees old and new files side by side.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import shutil
from typing import Iterator

_SYSTEM = ("/dev/", "/proc/", "/sys/")
_REMOTE = re.compile(r"[a-z][a-z0-9+.-]*://")
_REMOTE_FOLDER = "/.remote/"


def is_remote(path: str) -> bool:
    return bool(_REMOTE.match(path)) and not path.startswith("file://")


def view_in(scratch: str) -> str:
    return os.path.join(scratch, "view")


def open_up(view: str, folder: str) -> None:
    """Make `folder`, an absolute path, a real folder of the view if it exists there at all."""
    if not os.path.lexists(view):
        os.symlink("/", view)
    place = view
    for part in ["", *folder.strip("/").split("/")]:
        place = os.path.join(place, part).rstrip("/")
        if os.path.islink(place) and os.path.isdir(place):
            source = os.path.realpath(place)
            os.unlink(place)
            os.mkdir(place)
            for name in _names_in(source):
                os.symlink(os.path.join(source, name), os.path.join(place, name))


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except PermissionError:
        return []


class Overlay:
    def __init__(self, scratch: str, project: str, unprotected: str) -> None:
        self._scratch, self._view = scratch, view_in(scratch)
        self._free = (*_SYSTEM, f"{scratch}/", f"{unprotected}/")
        self._changed: tuple[str, ...] = (f"{project[len(self._view) :]}/",)
        self._parents: set[str] = set()

    def _protected(self, path: str) -> str | None:
        """The absolute path that `path` stands for, unless it is one that may be written."""
        if is_remote(path):
            return _REMOTE_FOLDER + path.replace("://", "/", 1).rstrip("/")
        path = os.path.abspath(path[len("file://") :] if path.startswith("file://") else path)
        if f"{path}/".startswith(f"{self._view}/"):
            return path[len(self._view) :] or "/"
        return None if f"{path}/".startswith(self._free) else path

    def to_read(self, path: str) -> str:
        """Where the program's own version of `path` is."""
        # A relative path starts in the view already.
        real = self._protected(path) if path.startswith("/") or "://" in path else None
        if real is None:
            return path
        pattern = "*" in real and os.path.dirname(real) in self._parents
        if pattern or real in self._parents or f"{real}/".startswith(self._changed):
            return self._view + real + ("/" if path.endswith("/") else "")
        return path

    def to_write(self, path: str, keep: bool = False) -> str:
        """A file that may be written. With `keep` it starts as a copy of the real one."""
        place = self.to_replace(path)
        if place is not path and os.path.islink(place) and not os.path.isdir(place):
            source = os.path.realpath(place)
            os.unlink(place)
            if keep and os.path.exists(source):
                shutil.copyfile(source, place)
        return place

    def to_fill(self, path: str) -> str:
        """A folder in which files may be made."""
        return self._claim(path, itself=True)

    def to_replace(self, path: str) -> str:
        """An entry that may be renamed or unlinked, but not written."""
        return self._claim(path, itself=False)

    def to_delete(self, path: str) -> str:
        """A folder that may be deleted with all that it holds, even by code that follows links."""
        place = self.to_replace(path)
        if os.path.islink(place) and os.path.isdir(place):
            os.unlink(place)
            os.mkdir(place)
        for folder, folders, _ in os.walk(place):
            for link in filter(os.path.islink, (os.path.join(folder, x) for x in folders)):
                os.unlink(link)
        return place

    def _claim(self, path: str, itself: bool) -> str:
        real = self._protected(path)
        if real is None:
            return path
        with self._locked():
            open_up(self._view, real if itself else os.path.dirname(real))
            if is_remote(path):
                os.makedirs(self._view + os.path.dirname(real), exist_ok=True)
        # Asking for a folder such as /tmp changes nothing in it, but `makedirs` does so.
        if itself and os.path.isdir(real):
            self._parents.add(real)
        elif not f"{real}/".startswith(self._changed):
            self._changed += (f"{real}/",)
            self._parents.add(os.path.dirname(real))
        return self._view + real + ("/" if path.endswith("/") else "")

    def to_own(self, path: str) -> str:
        """As `to_fill`, for a folder that native code writes, so that all in it is read here."""
        self.to_replace(path)
        return self.to_fill(path)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """Workers share the view, as they would share a disk."""
        with open(os.path.join(self._scratch, "lock"), "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

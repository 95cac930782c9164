"""Finds out which workers mean the same file, since a path may be on each machine's own disk."""

import contextlib
import os
import secrets
from pathlib import Path
from typing import Any, NamedTuple

from .meetings import Meeting


class Place(NamedTuple):
    path: str
    is_folder: bool
    detail: str = ""  # Workers whose details differ do different things there.

    @classmethod
    def of(cls, path: str, detail: str = "") -> "Place":
        if "://" in path:
            return cls(path, False, detail)
        return cls(os.path.abspath(path), os.path.isdir(path), detail)


# For the folders that workers have named together: what tells the same ones from the others.
_identities: dict[tuple[tuple[int, str], ...], dict[int, str]] = {}


def first_at_each_place(meeting: Meeting, named: dict[int, Any]) -> dict[int, int]:
    """For each worker, the first of those that mean the same file as it does."""
    places = {index: Place(*each) for index, each in named.items()}
    # A folder may itself be what is mounted.
    whole = any(place.is_folder for place in places.values())
    parts = {i: (x.path, "") if whole else os.path.split(x.path) for i, x in sorted(places.items())}
    folders = tuple((index, folder) for index, (folder, _) in parts.items())
    if folders not in _identities:
        _identities[folders] = _identify(meeting, parts[meeting.own][0])
    keys = {i: (_identities[folders][i], name, places[i].detail) for i, (_, name) in parts.items()}
    return {index: min(x for x in keys if keys[x] == keys[index]) for index in keys}


def _identify(meeting: Meeting, folder: str) -> dict[int, str]:
    """Each worker leaves a mark in its folder for a moment, and looks for those of the others."""
    remote = "://" in folder
    around = [] if remote else [Path(folder), *Path(folder).parents]
    existing = next(filter(os.path.isdir, around), None)
    mark = existing and existing / f".keras_support-{secrets.token_hex(8)}"
    with contextlib.ExitStack() as removal:
        if mark is not None:
            with contextlib.suppress(OSError):  # Nothing else can be written there either.
                mark.touch()
                removal.callback(mark.unlink, missing_ok=True)
        names = [name for _, name in sorted(meeting.exchange(mark and mark.name).items()) if name]
        if mark is not None:
            first = next((x for x in names if os.path.exists(mark.with_name(x))), mark.name)
            folder = os.path.join(first, os.path.relpath(folder, mark.parent))
        identities = meeting.exchange(folder)
    meeting.exchange()  # The marks must be gone before the folder is moved or listed.
    return identities


def is_known_as_own(path: str, worker: int) -> bool:
    """Whether a meeting has shown that no worker before this one shares a folder above `path`."""
    above = {str(each) for each in Path(path).parents}
    found = [
        (len(folder), all(identity != known[worker] for i, identity in known.items() if i < worker))
        for folders, known in list(_identities.items())
        for index, folder in folders
        if index == worker and folder in above and len(folders) > 1
    ]
    return bool(found) and max(found)[1]

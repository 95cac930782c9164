"""Finds TensorFlow's names in the files that configure a program: YAML, JSON, gin and the like."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from tfmigrate.base.conversion import Setting
from tfmigrate.project.settings import read_config
from tfmigrate.project.text import Unreadable

# Only these can turn a text into one of TensorFlow's objects.
_LOOKS_UP = re.compile(r"\b(?:eval|exec|import_module|__import__|locate|gin|yaml|instantiate)\b")
_NAMES_TENSORFLOW = re.compile(r"\b(?:tf|tensorflow|slim)\.\w|\bgin\.tf\b")
_COMMENT = re.compile(r"(?:^|\s)#.*")


def settings_in(root: Path, paths: Iterable[PurePosixPath], code: Iterable[str]) -> list[Setting]:
    if not any(map(_LOOKS_UP.search, code)):
        return []
    return [setting for path in sorted(paths) for setting in _lines(root, path)]


def _lines(root: Path, path: PurePosixPath) -> Iterator[Setting]:
    try:
        text = read_config(root / path).text
    except Unreadable:  # Such as a file so large that it is data.
        return
    if _NAMES_TENSORFLOW.search(text):
        for number, line in enumerate(text.split("\n"), 1):
            if _NAMES_TENSORFLOW.search(line := _COMMENT.sub("", line)):
                yield Setting(path, number, line)

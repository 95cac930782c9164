"""Finding, reading and writing the files of a project."""

from pathlib import PurePosixPath

SUPPORT_PACKAGE = "keras_support"


def is_support(path: PurePosixPath | str) -> bool:
    """Whether this is a file of a copy of the package, or one that forwards to a copy."""
    return SUPPORT_PACKAGE in PurePosixPath(path).with_suffix("").parts

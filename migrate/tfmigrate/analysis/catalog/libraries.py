"""What Python and other libraries removed. scripts/catalog/derive_libraries.py writes the data."""

import functools
from collections.abc import Iterable

from tfmigrate.analysis.catalog import table
from tfmigrate.analysis.catalog.library_equivalents import MOVED

_FILE = "libraries.json"


@functools.cache
def _removed() -> dict[str, str]:
    """Each removed name, with its equivalent or ""."""
    found = {}
    for owner, entries in table(_FILE)["removed"].items():
        for member, _, target in (entry.partition("=") for entry in entries.split()):
            found[f"{owner}.{member}".lstrip(".")] = target + member * target.endswith(".")
    return found | MOVED


@functools.cache
def roots() -> frozenset[str]:
    """The top-level packages and modules that lost anything."""
    return frozenset(name.partition(".")[0] for name in _removed())


def removed_part(name: str) -> str:
    """The longest start of `name` that is known to be gone, or ""."""
    while name and name not in _removed():
        name = name.rpartition(".")[0]
    return name


def equivalent(name: str) -> str | None:
    gone = removed_part(name)
    return _removed()[gone] + name[len(gone) :] if gone and _removed()[gone] else None


def equivalents() -> dict[str, str]:
    return {name: target for name, target in _removed().items() if target}


def _members_among(names: Iterable[str]) -> frozenset[str]:
    parts = (name.split(".")[-2:] for name in names if "." in name)
    classes = ("ndarray", "csr_matrix")
    return frozenset(member for owner, member in parts if owner[0].isupper() or owner in classes)


@functools.cache
def lost_members() -> frozenset[str]:
    """The names of the methods and attributes that some class lost."""
    return _members_among(_removed())


@functools.cache
def changed_methods() -> frozenset[str]:
    """The names of the methods that take other arguments in some class."""
    return _members_among([*table(_FILE)["keywords"], *table(_FILE)["positions"]])


def lost_keywords(function: str) -> list[str]:
    return str(table(_FILE)["keywords"].get(function, "")).split()


def positions(function: str) -> tuple[int, list[str]] | None:
    """How many arguments it still takes by position, and what those after them were called."""
    count, *names = table(_FILE)["positions"].get(function, "").split() or [""]
    return (int(count), names) if count else None

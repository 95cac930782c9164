"""The `[tool.tfmigrate]` table of the nearest pyproject.toml that has one."""

import difflib
import re
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfmigrate.base.errors import ToolError
from tfmigrate.project.discovery import Patterns, is_pattern
from tfmigrate.project.roots import folders_upward
from tfmigrate.project.sources import read_bounded
from tfmigrate.project.text import SavedText, Unreadable

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_CONFIG_BYTES = 2**20
_SOURCE_VERSION = re.compile(r"(1\.(?:1[0-5]|\d)|2\.(?:1[0-5]|\d))(?:\.\d+)?")
_SUPPORT = re.compile(r"(?:keras[-_]support *@ *)?(?P<url>[a-z][a-z+]*://[\w.~:/?#@&=+%-]+)")


@dataclass(frozen=True)
class Settings:
    exclude: tuple[Patterns, ...] = ()
    ignore: frozenset[str] = frozenset()
    source_version: str | None = None
    support: str | None = None  # A requirement to write in place of a copy of keras_support.

    def overridden_by(self, other: "Settings") -> "Settings":
        version = other.source_version or self.source_version
        support = other.support or self.support
        return Settings(self.exclude + other.exclude, self.ignore | other.ignore, version, support)


def read_config(file: Path) -> SavedText:
    content = read_bounded(file, MAX_CONFIG_BYTES)
    try:
        return SavedText.of(content)
    except Unreadable:
        if file.suffix == ".toml":
            raise
        return SavedText.of(content, "latin-1")  # It keeps any bytes, and names are ASCII.


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise Unreadable(str(error), int(line[1]) if line else 1) from None
    except RecursionError:
        raise Unreadable("it nests too deeply") from None


def load_settings(root: Path) -> Settings:
    for folder in folders_upward(root):
        file = folder / "pyproject.toml"
        if not file.is_file():
            continue
        try:
            text = read_config(file).text
            tools = parse_toml(text).get("tool") if "tfmigrate" in text else None
            if isinstance(tools, dict) and "tfmigrate" in tools:
                return parse_settings(tools["tfmigrate"], folder)
        except Unreadable as error:
            raise ToolError(f"{file}:{error.line}: {error}. Repair the file.") from None
        except ValueError as error:
            raise ToolError(f"{file}: in [tool.tfmigrate], {error}.") from None
    return Settings()


def source_version(value: object) -> str:
    """`value` as "major.minor". A number is refused, since 1.10 would be read as 1.1."""
    match = _SOURCE_VERSION.fullmatch(value.strip()) if isinstance(value, str) else None
    if not match:
        raise ValueError(
            f'the source version is {value!r}; give a text from "1.0" to "2.15", such as "1.15"'
        )
    return match[1]


def support_requirement(value: object) -> str:
    """`value` as "keras-support @ URL". It will be committed, and so may hold no secret."""
    match = _SUPPORT.fullmatch(value.strip()) if isinstance(value, str) else None
    if not match:
        raise ValueError(
            'support must be a URL, as in "keras-support @ https://host/keras_support.whl": for '
            "a name and a version, a public index could answer with a stranger's package"
        )
    if re.search(r"\?|^[^/]*//[^/@]*:[^/@]*@|^[\w+]*https?://[^/@]*@", match["url"]):
        raise ValueError(
            "the URL of support has credentials or a query, and would be committed; let pip get "
            "them from .netrc or a credential helper"
        )
    return f"keras-support @ {match['url']}"


def check_keys(table: object, known: Collection[str]) -> Mapping[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"expected a table with the keys {', '.join(known)}")
    for key in table:
        if key not in known:
            likely = difflib.get_close_matches(key, known, n=1) or known
            raise ValueError(f"the key {key!r} is unknown; use {' or '.join(likely)}")
    return table


def text_list(table: Mapping[str, Any], key: str) -> list[str]:
    value = table.get(key, [])
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list) or not all(isinstance(item, str) for item in values):
        raise ValueError(f'{key} must be a list of texts, such as ["a", "b"]')
    return values


def parse_settings(value: object, folder: Path) -> Settings:
    table = check_keys(value, ("exclude", "ignore", "source-version", "support"))
    exclude, ignore = text_list(table, "exclude"), text_list(table, "ignore")
    for pattern in exclude:
        if not is_pattern(_as_pattern(pattern)):
            raise ValueError(f"{pattern!r} is no pattern; write it as in .gitignore")
    for code in ignore:
        if not re.fullmatch(r"TFM\d{3}", code):
            raise ValueError(f'{code!r} is no finding code; they look like "TFM004"')
    version = source_version(table["source-version"]) if "source-version" in table else None
    support = support_requirement(table["support"]) if "support" in table else None
    patterns = Patterns.of(folder, list(map(_as_pattern, exclude)))
    return Settings((patterns,), frozenset(ignore), version, support)


def _as_pattern(path: str) -> str:
    """As patterns, `./old` and `old\\x.py` would match nothing, and say nothing."""
    return re.sub(r"^(!?)\./", r"\1/", re.sub(r"\\(?=\w|$)", "/", path))

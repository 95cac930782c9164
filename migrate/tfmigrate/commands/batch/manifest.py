"""Reads the list of repositories: TOML, or one path or URL to a line."""

import dataclasses
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from tfmigrate.base.errors import ToolError
from tfmigrate.base.git_urls import Address
from tfmigrate.project.files import digest
from tfmigrate.project.settings import (
    MAX_CONFIG_BYTES,
    check_keys,
    parse_settings,
    parse_toml,
    text_list,
)
from tfmigrate.project.sources import read_bounded
from tfmigrate.project.text import SavedText, Unreadable

_VERSION = 1
_KEYS = ("source", "ref", "folder", "branch", "options", "verify")
_URL = re.compile(r"(?:https?|ssh|git|file)://\S.*|[\w.-]+@[\w.-]+:\S+")
_MISTYPED_URL = re.compile(r"[@?]|#.*=")
_BAD_IN_REFS = re.compile(r"^[-/]|[\s:?*\[\\]|\.\.|//|[/.]$")


@dataclass(frozen=True)
class Repository:
    source: str  # An absolute path, or a URL that may hold secrets: show `address.public`.
    ref: str = ""
    folder: str = ""
    branch: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    verify: list[str] = field(default_factory=list)  # The arguments after `verify DIR`.

    @property
    def is_url(self) -> bool:
        return bool(_URL.fullmatch(self.source))

    @property
    def address(self) -> Address:
        return Address.of(self.source)

    @property
    def label(self) -> str:
        last = re.split(r"[/\\:]", self.address.public.rstrip("/"))[-1].removesuffix(".git")
        return "/".join(filter(None, [last, self.folder]))

    @property
    def key(self) -> str:
        """The name of its folder. It stays the same when the manifest around it is edited."""
        place = re.sub(r"(?<=^ssh://)[^/]*@", "", self.address.public)
        identity = ascii((place, self.folder, self.branch))
        return f"{slug(self.label)}-{digest(identity.encode())[:8]}"


def slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-")[:60] or digest(ascii(text).encode())[:8]


def read_manifest(file: Path) -> list[Repository]:
    try:
        text = SavedText.of(read_bounded(file, MAX_CONFIG_BYTES)).text
        return parse_manifest(text, file.resolve().parent, file.suffix.lower())
    except Unreadable as error:
        raise ToolError(f"{file}:{error.line}: {error}.") from None
    except ValueError as error:
        raise ToolError(f"{file}: {error}.") from None


def parse_manifest(text: str, base: Path, suffix: str) -> list[Repository]:
    if suffix in (".json", ".yaml", ".yml") or text.lstrip().startswith("{"):
        raise ValueError("a manifest is TOML, or a list with one path or URL to a line")
    is_toml = suffix == ".toml" or re.search(r"^[ \t]*\[", text, re.MULTILINE)
    repositories: dict[str, Repository] = {}
    for place, entry in _toml_entries(text) if is_toml else _listed_entries(text):
        try:
            repository = _repository(entry, base)
        except ValueError as error:
            raise ValueError(f"in {place}, {error}") from None
        if repositories.setdefault(repository.key, repository) != repository:
            raise ValueError(f"{place} repeats an earlier one; give it a `branch` of its own")
    if not repositories:
        raise ValueError("it lists no repository; give one path or URL to a line")
    return list(repositories.values())


def _listed_entries(text: str) -> Iterator[tuple[str, object]]:
    for number, line in enumerate(text.split("\n"), 1):
        source = re.sub(r"(?:^|\s)#.*", "", line).strip()
        if len(source) > 1 and source[0] == source[-1] and source[0] in "\"'":
            source = source[1:-1]
        if source:
            yield f"line {number}", {"source": source}


def _toml_entries(text: str) -> Iterator[tuple[str, object]]:
    document = check_keys(parse_toml(text), ("version", "repository"))
    if document.get("version", _VERSION) not in (_VERSION, str(_VERSION)):
        raise ValueError(f"this tfmigrate reads only manifests of version {_VERSION}")
    entries = document.get("repository", [])
    if not isinstance(entries, list):
        raise ValueError("write each repository under [[repository]], with double brackets")
    for number, entry in enumerate(entries, 1):
        yield f"repository {number}", entry


def _repository(value: object, base: Path) -> Repository:
    entry = check_keys(value, _KEYS)
    source, ref, folder, branch = (_text(entry, key) for key in _KEYS[:4])
    if not source:
        raise ValueError("`source` is missing; give a path or a git URL")
    for name in (ref, branch):
        if _BAD_IN_REFS.search(name):
            raise ValueError(f"{name!r} is no name for a git branch, tag or commit")
    inner = PurePosixPath(folder.replace("\\", "/"))
    if inner.is_absolute() or ".." in inner.parts:
        raise ValueError(f"the folder {folder!r} must lie within the repository")
    options = entry.get("options", {})
    parse_settings(options, base)
    repository = Repository(source, ref, "/".join(inner.parts), branch, options, _verify(entry))
    if repository.is_url and " " in source and not source.startswith("file:"):
        raise ValueError("a URL holds no space; to give a ref or a folder, write a TOML manifest")
    if repository.is_url:
        return repository
    source = os.fsdecode(source.encode())  # The locale may be unable to spell it.
    home = source.startswith("~/")
    path = Path.home() / source[2:] if home else base / source
    if "://" in source or (_MISTYPED_URL.search(source) and not os.path.isdir(path)):
        # It is not quoted, since nothing tells which part of it is a secret.
        raise ValueError(
            "`source` is no folder, and no URL that git can clone; write "
            "https://HOST/PATH, ssh://HOST/PATH or USER@HOST:PATH"
        )
    return dataclasses.replace(repository, source=str(path.resolve()))


def _text(entry: Mapping[str, Any], key: str) -> str:
    value = entry.get(key, "")
    if not isinstance(value, str) or not value.isprintable() or len(value) > 2000:
        raise ValueError(f"`{key}` must be one line of text, in quotes")
    return value.strip()


def _verify(entry: Mapping[str, Any]) -> list[str]:
    value = entry.get("verify", [])
    if isinstance(value, bool):
        return ["--"] * value  # With no program, `verify` checks the imports and tests.
    if isinstance(value, str):
        words = shlex.split(value.replace("\N{NO-BREAK SPACE}", " "))
    else:
        words = text_list(entry, "verify")
    if words and re.fullmatch(r"python[\d.]*", words[0]):
        return ["--", *words[1:]]  # `verify` chooses an interpreter for each side.
    if words and words[0].startswith("--") and "--" not in words:
        raise ValueError("end the options in `verify` with `--`, even if no program follows")
    return words if not words or "--" in words else ["--", *words]

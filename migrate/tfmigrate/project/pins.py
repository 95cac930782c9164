"""Finds where a project asks for TensorFlow, and which version it asks for."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from packaging.specifiers import InvalidSpecifier, SpecifierSet

# Every release that has Estimator, oldest first.
_LEGACY_VERSIONS = [f"{major}.{minor}" for major in (1, 2) for minor in range(16)]
_NAME = r"(?P<name>(?i:tensorflow(?:[-_](?:gpu|cpu|macos))?))(?P<extras>\[[\w, -]*\])?"
_CLAUSE = r"(?:[=!<>~]=|===|[<>])[ \t]*[\w.*+]+"
_SPECIFIER = rf"(?P<specifier>(?:[ \t]*\(?{_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*\)?)?)"
_ON_A_LINE = re.compile(rf"^[ \t]*{_NAME}{_SPECIFIER}(?=[ \t]*(?:[;#\\]|--|$))", re.MULTILINE)
_IN_QUOTES = re.compile(rf"""(?<=["']){_NAME}{_SPECIFIER}(?=[ \t]*[;"'])""")
_AS_A_KEY = re.compile(
    rf"""^[ \t]*{_NAME}[ \t]*=[ \t]*(?:\{{[^}}\n]*?version[ \t]*=[ \t]*)?"""
    r"""["'](?P<specifier>[^"'\n]*)["']""",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Pin:
    match: re.Match[str]

    def allowed(self) -> SpecifierSet:
        """The versions asked for, with Poetry's spellings read too."""
        text = self.match["specifier"].strip(" \t()")
        if text.startswith("^"):
            text = f">={text[1:]},=={text[1:].partition('.')[0]}.*"
        elif re.match(r"~\d", text):
            text = f">={text[1:]},=={'.'.join(text[1:].split('.')[:2])}.*"
        elif text[:1].isdigit():
            text = f"=={text}"
        try:
            return SpecifierSet(text)
        except InvalidSpecifier:
            return SpecifierSet()

    def source_version(self) -> str | None:
        """The newest legacy release that fits. A lower bound alone tells only its major version."""
        allowed = self.allowed()
        named = [clause.version.removesuffix(".*") for clause in allowed]
        fitting = [
            version
            for version in _LEGACY_VERSIONS
            for release in (f"{version}.0", f"{version}.9", *named)
            if f"{release}.".startswith(f"{version}.") and _contains(allowed, release)
        ]
        if not allowed or not fitting:
            return None
        if _contains(allowed, "99"):
            fitting = [version for version in fitting if version[0] == fitting[0][0]]
        return fitting[-1]


def _contains(allowed: SpecifierSet, release: str) -> bool:
    try:
        return allowed.contains(release, prereleases=True)
    except ValueError:
        return False


def declares_requirements(path: PurePosixPath) -> bool:
    if path.name in ("setup.py", "setup.cfg", "pyproject.toml"):
        return True
    named = re.search("requirements|constraints", f"{path.parent.name}/{path.name}", re.IGNORECASE)
    return path.suffix in (".txt", ".in") and named is not None


def find_pins(path: PurePosixPath, text: str) -> Iterator[Pin]:
    patterns = {".py": [_IN_QUOTES], ".toml": [_IN_QUOTES, _AS_A_KEY]}
    for pattern in patterns.get(path.suffix, [_ON_A_LINE]):
        for match in pattern.finditer(text):
            line_start = text.rfind("\n", 0, match.start()) + 1
            if "#" not in text[line_start : match.start()]:
                yield Pin(match)


def pinned_version(texts: Mapping[PurePosixPath, str]) -> str | None:
    """What the files nearest to the root ask for, if they agree on the major version."""
    by_depth: dict[int, list[str]] = {}
    for path, text in texts.items():
        for pin in find_pins(path, text):
            if version := pin.source_version():
                by_depth.setdefault(len(path.parts), []).append(version)
    return _agreed(by_depth[min(by_depth)]) if by_depth else None


def _agreed(versions: Iterable[str]) -> str | None:
    ordered = sorted(versions, key=_LEGACY_VERSIONS.index)
    return ordered[-1] if ordered[0][0] == ordered[-1][0] else None

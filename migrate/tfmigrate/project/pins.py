"""Finds a project's requirements, and the version of TensorFlow that they ask for."""

import bisect
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from packaging.version import Version

if TYPE_CHECKING:  # Slow to import, and only a project with requirements needs it.
    from packaging.specifiers import SpecifierSet

# Every release that has Estimator, oldest first.
_LEGACY_VERSIONS = [f"{major}.{minor}" for major in (1, 2) for minor in range(16)]
TENSORFLOW = ("tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tensorflow-macos")
_NAME = r"(?P<name>[A-Za-z][\w.-]*)(?P<extras>\[[\w, -]*\])?"
_CLAUSE = r"(?:===|[=!<>~]=|[<>])[ \t]*[\w.*+]+"
_SPECIFIER = rf"(?P<specifier>(?:[ \t]*\(?{_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*\)?)?)"
ON_A_LINE = re.compile(rf"^[ \t]*{_NAME}{_SPECIFIER}(?=[ \t]*(?:[;#\\]|--|$))", re.MULTILINE)
IN_QUOTES = re.compile(rf"""(?<=["']){_NAME}{_SPECIFIER}(?=[ \t]*[;"'])""")
AS_A_KEY = re.compile(
    rf"""^[ \t]*{_NAME}[ \t]*=[ \t]*(?:\{{[^}}\n]*?version[ \t]*=[ \t]*)?"""
    r"""["'](?P<specifier>[\d*^~<>=!][^"'\n]*)["']""",
    re.MULTILINE,
)
_HEADING = re.compile(r"^[ \t]*\[([\w.-]+)\]|(\w[\w-]*)[ \t]*\+?=(?![=\d])", re.MULTILINE)


@dataclass(frozen=True)
class Pin:
    """One requirement, of any package."""

    match: re.Match[str]

    @property
    def name(self) -> str:
        from packaging.utils import canonicalize_name

        return canonicalize_name(self.match["name"])

    @property
    def line(self) -> int:
        return self.match.string.count("\n", 0, self.match.start("name")) + 1

    def admits_from(self, lowest: str) -> bool:
        """Whether some release from `lowest` on fits."""
        allowed = self.allowed()
        major, minor = Version(lowest).release[:2]
        named = (clause.version.removesuffix(".*") for clause in allowed)
        releases = [lowest, f"{major}.{minor}.9", "999", *named]
        return any(_contains(allowed & f">={lowest}", release) for release in releases)

    def admits_below(self, lowest: str) -> bool:
        allowed = self.allowed()
        named = [clause.version.removesuffix(".*") for clause in allowed]
        releases = ["0.1", *named, *(f"{version}.99" for version in named)]
        return any(_contains(allowed & f"<{lowest}", release) for release in releases)

    def allowed(self) -> "SpecifierSet":
        """The versions asked for, with Poetry's spellings read too."""
        from packaging.specifiers import InvalidSpecifier, SpecifierSet

        text = self.match["specifier"].strip(" \t()")
        if text.startswith("^"):
            text = f">={text[1:]},=={text[1:].partition('.')[0]}.*"
        elif re.match(r"~\d", text):
            text = f">={text[1:]},=={'.'.join(text[1:].split('.')[:2])}.*"
        elif text[:1].isdigit():
            text = f"=={text}"
        text = re.sub(r"([<>]=?[ \t]*[\d.]+)\.\*", r"\1", text)  # Old pips allowed this.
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


def _contains(allowed: "SpecifierSet", release: str) -> bool:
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
    patterns = {".py": [IN_QUOTES], ".toml": [IN_QUOTES, AS_A_KEY]}
    headings = list(_HEADING.finditer(text)) if path.suffix in (".py", ".toml", ".cfg") else None
    for pattern in patterns.get(path.suffix, [ON_A_LINE]):
        for match in pattern.finditer(text):
            start = match.start("name")
            commented = "#" in text[text.rfind("\n", 0, start) + 1 : start]
            # A bare name may be anything, such as a keyword of the package.
            if not commented and (match["specifier"] or _lists_requirements(match, headings)):
                yield Pin(match)


def _lists_requirements(match: re.Match[str], headings: list[re.Match[str]] | None) -> bool:
    if headings is None:
        return True
    before = headings[: bisect.bisect(headings, match.start(), key=re.Match.start)]
    table = next((heading[1] for heading in reversed(before) if heading[1]), "")
    key = before[-1][0] if before else ""
    is_dict_key = re.match(r"""["'][ \t]*:""", match.string[match.end() : match.end() + 9])
    return bool(re.search("requi|depend|deps", f"{table} {key}", re.IGNORECASE)) and not is_dict_key


def pinned_version(texts: Mapping[PurePosixPath, str]) -> str | None:
    """What the files nearest to the root ask for, if they agree on the major version."""
    by_depth: dict[int, list[str]] = {}
    for path, text in texts.items():
        for pin in find_pins(path, text):
            if pin.name in TENSORFLOW and (version := pin.source_version()):
                by_depth.setdefault(len(path.parts), []).append(version)
    asked = sorted(by_depth[min(by_depth)], key=Version) if by_depth else []
    return asked[-1] if len({version[0] for version in asked}) == 1 else None

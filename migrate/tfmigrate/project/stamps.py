"""The first line of each generated file, which tells later runs whether it was edited."""

import re
from dataclasses import dataclass

from packaging.version import Version

from tfmigrate import __version__
from tfmigrate.project.files import digest

_STAMP = re.compile(
    rb"# Written by tfmigrate (?P<version>\d+(?:\.\d+)*)\S* \(stamp 1:(?P<digest>[0-9a-f]+)\).*\n"
)


@dataclass(frozen=True)
class Stamped:
    body: bytes
    edited: bool
    version: Version

    @property
    def from_newer_tool(self) -> bool:
        return self.version > Version(__version__)

    @property
    def has_flat_layout(self) -> bool:
        return self.version < Version("0.2")


def stamp(body: bytes) -> bytes:
    line = f"# Written by tfmigrate {__version__} (stamp 1:{_digest(body)}); refreshed if unedited."
    return line.encode() + b"\n" + body


def read_stamp(content: bytes) -> Stamped | None:
    content = content.replace(b"\r\n", b"\n")  # Git may check the file out either way.
    match = _STAMP.search(content)
    if not match:
        return None
    body = content[: match.start()] + content[match.end() :]
    edited = _digest(body) != match["digest"].decode()
    return Stamped(body, edited, Version(match["version"].decode()))


def _digest(body: bytes) -> str:
    return digest(body)[:16]

"""Reads each file of a project into the plain Python 3 text that the engine works on."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tfmigrate.project import codes, syntax
from tfmigrate.project.imports import imported_names
from tfmigrate.project.text import SavedText, Unreadable


@dataclass(frozen=True)
class Source:
    path: PurePosixPath
    content: bytes
    text: str
    imports: frozenset[str]
    encode: Callable[[str], bytes]  # Gives an edited `text` the form that the file was saved in.


def read_bounded(file: Path, limit: int) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read(limit + 1)
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from None
    if len(content) > limit:
        raise Unreadable(f"it is larger than {limit // 2**20} MiB", code=codes.PAST_LIMIT)
    return content


def read_source(root: Path, path: PurePosixPath) -> Source:
    return parse_source(path, read_bounded(root / path, syntax.MAX_CODE_BYTES))


def parse_source(path: PurePosixPath, content: bytes) -> Source:
    saved = SavedText.of_python(content)
    imports = imported_names(syntax.parse(saved.text), path)
    return Source(path, content, saved.text, imports, saved.encode)


def rewrite(source: Source, text: str) -> Source:
    """The file with a new text, read back from its new bytes to prove that they are sound."""
    rewritten = parse_source(source.path, source.encode(text))
    syntax.check_compiles(rewritten.text)
    return rewritten

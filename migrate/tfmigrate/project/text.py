"""Between a file's bytes and plain text, so that an untouched line gets its own bytes back."""

import codecs
import difflib
import io
import re
import tokenize
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from tfmigrate.findings import Code
from tfmigrate.project import codes

_NEWLINE = re.compile(r"\r\n|\r|\n")
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Unreadable(Exception):
    """Why one file is left as it was."""

    def __init__(self, cause: str, line: int = 1, code: Code = codes.UNREADABLE) -> None:
        super().__init__(cause)
        self.line = line
        self.code = code


def split_lines(text: str) -> list[str]:
    """Split as Python does: a form feed or U+2028 does not end a line."""
    return io.StringIO(text, newline="").readlines()


def matching_lines(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """The index in `old` and the index in `new` of each line that survived."""
    for block in difflib.SequenceMatcher(None, old, new).get_matching_blocks():
        for offset in range(block.size):
            yield block.a + offset, block.b + offset


@dataclass(frozen=True)
class SavedText:
    """A file's text, in which every line ends in "\\n", and the form it was saved in."""

    text: str
    _mark: bytes
    _encoding: str
    _lines: list[bytes]
    _newline: str
    _final_newline: bool

    @classmethod
    def of_python(cls, content: bytes) -> "SavedText":
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise Unreadable("it is saved as UTF-16, which Python cannot run; save it as UTF-8")
        # The declaration is ASCII, whatever else its lines hold.
        head = content.removeprefix(codecs.BOM_UTF8)[:4096].splitlines(keepends=True)[:2]
        ascii_head = (line.decode("ascii", "ignore").encode() for line in head)
        try:
            encoding, _ = tokenize.detect_encoding(lambda: next(ascii_head, b""))
        except SyntaxError as error:
            raise Unreadable(f"{error.msg}; correct the coding comment") from None
        return cls.of(content, encoding)

    @classmethod
    def of(cls, content: bytes, encoding: str = "utf-8") -> "SavedText":
        mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
        encoding = _MARKS.get(mark, encoding)
        body = content[len(mark) :]
        try:
            decoded = body.decode(encoding)
        except UnicodeDecodeError as error:
            cause = f"byte 0x{body[error.start]:02x} is not {encoding}; save the file as UTF-8"
            raise Unreadable(cause, body.count(b"\n", 0, error.start) + 1) from None
        except (LookupError, UnicodeError):
            raise Unreadable(f"{encoding} is not an encoding for source files") from None
        lines = split_lines(decoded)
        saved_lines = body.splitlines(keepends=True)
        if encoding.startswith("utf-16") or len(saved_lines) != len(lines):
            saved_lines = [line.encode(encoding) for line in lines]
        newlines = Counter(_NEWLINE.findall(decoded)).most_common(1)
        final_newline = not decoded or decoded.endswith(("\n", "\r"))
        text = _NEWLINE.sub("\n", decoded) + ("" if final_newline else "\n")
        newline = newlines[0][0] if newlines else "\n"
        return cls(text, mark, encoding, saved_lines, newline, final_newline)

    def encode(self, text: str) -> bytes:
        """`text` in this file's form. New lines get its commonest line ending."""
        lines = split_lines(text)
        saved = [self._encode(line.replace("\n", self._newline)) for line in lines]
        newline = self._encode(self._newline)
        unended = None if self._final_newline else len(self._lines) - 1
        for old, new in matching_lines(split_lines(self.text), lines):
            saved[new] = self._lines[old] + (newline if old == unended else b"")
        if saved and not self._final_newline:
            for ending in ("\n", "\r"):
                saved[-1] = saved[-1].removesuffix(self._encode(ending))
        return self._mark + b"".join(saved)

    def _encode(self, text: str) -> bytes:
        return text.encode(self._encoding, "backslashreplace")

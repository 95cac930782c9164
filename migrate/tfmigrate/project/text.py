"""Between a file's bytes and plain text, so that an untouched line gets its own bytes back."""

import codecs
import difflib
import io
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from tfmigrate.base.findings import Code, Finding
from tfmigrate.project import codes

_NEWLINE = re.compile(r"\r\n|\r|\n")
_SMALL_BLOCK = 40_000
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

    def finding(self, path: PurePosixPath) -> Finding:
        return self.code.at(path, self.line, f"This file was left as it was: {self}.")


def split_lines(text: str) -> list[str]:
    """Split as Python does: a form feed or U+2028 does not end a line."""
    return io.StringIO(text, newline="").readlines()


def line_origins(old: list[str], new: list[str]) -> list[int]:
    """For each line of `new`, the index of the line of `old` that it is, or stands in for."""
    if old == new:
        return list(range(len(old)))
    origins: list[int] = []
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, old, new
    ).get_opcodes():
        block, new_block = old[start:end], new[new_start:new_end]
        last = max(end - 1 if block else min(start, len(old) - 1), 0)
        found = [min(start + offset, last) for offset in range(len(new_block))]
        # The first search skips common lines, such as blank ones, to stay fast on large files.
        if tag == "replace" and len(block) * len(new_block) < _SMALL_BLOCK:
            matcher = difflib.SequenceMatcher(None, block, new_block, autojunk=False)
            for offset, new_offset, size in matcher.get_matching_blocks():
                found[new_offset : new_offset + size] = range(start + offset, start + offset + size)
        origins += found
    return origins


@dataclass(frozen=True)
class SavedText:
    """A file's text, in which every line ends in "\\n", and the form it was saved in."""

    text: str
    _mark: bytes
    _encoding: str
    _body: bytes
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
        final_newline = not decoded or decoded.endswith(("\n", "\r"))
        text = decoded.replace("\r\n", "\n").replace("\r", "\n") + ("" if final_newline else "\n")
        return cls(text, mark, encoding, body, final_newline)

    def encode(self, text: str) -> bytes:
        """`text` in this file's form. A new line ends as the one that it stands in for did."""
        if self._encoding == "utf-8" and b"\r" not in self._body:
            saved = [self._encode(text)]  # Each line has only one way to be written.
        else:
            saved = list(self._encoded_lines(text))
        if saved and not self._final_newline:
            for ending in ("\n", "\r"):
                saved[-1] = saved[-1].removesuffix(self._encode(ending))
        return self._mark + b"".join(saved)

    def _encoded_lines(self, text: str) -> Iterator[bytes]:
        decoded = self._body.decode(self._encoding)
        old, new = split_lines(self.text), split_lines(text)
        saved_lines = self._body.splitlines(keepends=True)
        if self._encoding.startswith("utf-16") or len(saved_lines) != len(old):
            saved_lines = [line.encode(self._encoding) for line in split_lines(decoded)]
        endings = _NEWLINE.findall(decoded)
        endings.append(endings[-1] if endings else "\n")  # For a last line that has none.
        for line, origin in zip(new, line_origins(old, new), strict=True):
            if old and line == old[origin]:
                unended = not self._final_newline and origin == len(old) - 1
                yield saved_lines[origin] + self._encode(endings[origin] * unended)
            else:
                yield self._encode(line.replace("\n", endings[origin]))

    def _encode(self, text: str) -> bytes:
        return text.encode(self._encoding, "backslashreplace")

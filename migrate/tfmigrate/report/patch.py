"""Changes as a patch that `git apply` accepts, byte for byte."""

import difflib
import io
import os
from collections.abc import Iterator
from pathlib import PurePosixPath

from tfmigrate.project.files import Change

_COLOURS = {b"+": b"32", b"-": b"31", b"@": b"36"}


def patch(change: Change, prefix: PurePosixPath, colour: bool = False) -> bytes:
    old_name, new_name = (_quoted(f"{side}/{prefix / change.path}") for side in "ab")
    header = [b"diff --git " + old_name + b" " + new_name]
    if change.old is None:
        header.append(b"new file mode 100644")
        old_name = b"/dev/null"
    if change.new is None:
        header.append(b"deleted file mode 100644")
        new_name = b"/dev/null"
    header += [b"--- " + old_name, b"+++ " + new_name]
    lines = [_painted(line, b"1" if colour else None) for line in header]
    for line in _hunks(change):
        lines.append(_painted(line, _COLOURS.get(line[:1]) if colour else None))
    return b"".join(lines)


def _hunks(change: Change) -> Iterator[bytes]:
    # To git only "\n" ends a line.
    old, new = (io.BytesIO(content or b"").readlines() for content in (change.old, change.new))
    for line in list(difflib.diff_bytes(difflib.unified_diff, old, new))[2:]:
        yield line.removesuffix(b"\n")
        if not line.endswith(b"\n"):
            yield b"\\ No newline at end of file"


def _painted(line: bytes, colour: bytes | None) -> bytes:
    return b"\x1b[%bm%b\x1b[0m\n" % (colour, line) if colour else line + b"\n"


def _quoted(name: str) -> bytes:
    encoded = os.fsencode(name)
    plain = [32 < byte < 127 and byte not in b'"\\' for byte in encoded]
    if all(plain):
        return encoded
    spelled = (
        b"%c" % byte if is_plain or byte == 32 else b"\\%03o" % byte
        for byte, is_plain in zip(encoded, plain, strict=True)
    )
    return b'"' + b"".join(spelled) + b'"'

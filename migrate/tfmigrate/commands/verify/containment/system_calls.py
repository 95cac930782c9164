"""A seccomp filter for what Landlock lets through: files' attributes, and sockets but for TCP."""

import ctypes
import errno
import os
import platform
import socket
import struct
from typing import NamedTuple


class _Numbers(NamedTuple):
    architecture: int
    socket: int
    truncate: int
    attributes: tuple[int, ...]  # The forms of chmod, chown, utime, setxattr and removexattr.


_NEWER_ATTRIBUTES = (452, 463, 466, 469)  # The same on every processor.
_NUMBERS = {
    "x86_64": _Numbers(
        0xC000003E,
        41,
        76,
        (90, 91, 92, 93, 94, 132, 188, 189, 190, 197, 198, 199, 235, 260, 261, 268, 280),
    ),
    "aarch64": _Numbers(0xC00000B7, 198, 45, (5, 6, 7, 14, 15, 16, 52, 53, 54, 55, 88)),
}
_IO_URING = 425  # It makes sockets without the call.
_LOAD, _MASK, _IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_CALL, _ARCHITECTURE, _FAMILY, _TYPE, _PROTOCOL = 0, 4, 16, 24, 32
_ALLOW, _ANSWER = 0x7FFF0000, 0x00050000
_SET_SECCOMP, _FILTER = 22, 2

_Line = tuple[int, int, int, int]


def restrict(truncation: bool, sockets: bool, but_tcp: bool) -> None:
    """A change of mode, owner or time is skipped, since even copying a file asks for one."""
    numbers = _NUMBERS.get(platform.machine())
    if numbers is None:
        raise OSError(f"there is no fence for {platform.machine()}")
    lines = [_load(_ARCHITECTURE), *_unless([numbers.architecture], errno.ENOSYS), _load(_CALL)]
    for call in (*numbers.attributes, *_NEWER_ATTRIBUTES):
        lines += _when(call, [_answer(0)])
    lines += _when(_IO_URING, [_answer(errno.ENOSYS)])
    if truncation:
        lines += _when(numbers.truncate, [_answer(errno.EACCES)])
    if sockets:
        lines += _when(numbers.socket, _only_tcp() if but_tcp else [_answer(errno.ENETUNREACH)])
    lines.append((_RETURN, 0, 0, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in lines))
    program = struct.pack("HP", len(lines), ctypes.addressof(code))
    if ctypes.CDLL(None, use_errno=True).prctl(_SET_SECCOMP, _FILTER, program, 0, 0):
        raise OSError(f"seccomp: {os.strerror(ctypes.get_errno())}")


def _only_tcp() -> list[_Line]:
    refusal = errno.ENETUNREACH
    return [
        _load(_FAMILY),
        *_when(socket.AF_NETLINK, [(_RETURN, 0, 0, _ALLOW)]),  # It lists the interfaces.
        *_unless([socket.AF_INET, socket.AF_INET6], refusal),
        _load(_TYPE),
        (_MASK, 0, 0, 0xF),
        *_unless([socket.SOCK_STREAM], refusal),
        _load(_PROTOCOL),
        *_unless([0, socket.IPPROTO_TCP], refusal),
    ]


def _load(place: int) -> _Line:
    return _LOAD, 0, 0, place


def _answer(error: int) -> _Line:
    return _RETURN, 0, 0, _ANSWER | error


def _when(value: int, lines: list[_Line]) -> list[_Line]:
    return [(_IF_EQUAL, 0, len(lines), value), *lines]


def _unless(values: list[int], error: int) -> list[_Line]:
    tests = [(_IF_EQUAL, len(values) - index, 0, value) for index, value in enumerate(values)]
    return [*tests, _answer(error)]

"""Where no overlay can be had: a write outside the scratch folder fails, as does a connection."""

import ctypes
import os
import struct
import sys
from collections.abc import Sequence
from pathlib import Path

from tfmigrate.commands.verify.containment import system_calls
from tfmigrate.commands.verify.containment.orders import Orders
from tfmigrate.commands.verify.containment.view import GPU_DEVICES, PLAIN_DEVICES, devices

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_RULE, _PORT_RULE = 1, 2
_NO_NEW_PRIVILEGES = 38
_WRITE_FILE, _CHANGE_FOLDER, _REFER, _TRUNCATE = 1 << 1, 0b1_1111_1111 << 4, 1 << 13, 1 << 14
_CONNECT, _OWN_SIGNALS_ONLY = 1 << 1, 1 << 1
# The versions of Landlock from which each is known.
_WITH_REFER, _WITH_TRUNCATE, _WITH_PORTS, _WITH_SCOPES = 2, 3, 4, 6


def put_up(orders: Orders) -> list[str]:
    """Returns the words that go before each command."""
    writable = [orders.scratch, *orders.results]
    if sys.platform == "darwin":
        return seatbelt(writable, None if orders.containment.network else orders.ports)
    if sys.platform != "linux":
        raise OSError(f"there is no fence for {sys.platform}")
    _landlock(writable, None if orders.containment.network else orders.ports)
    return []


def seatbelt(writable: Sequence[Path], ports: Sequence[int] | None) -> list[str]:
    """The paths are parameters, so that none can be read as part of the profile."""
    rules = ["(version 1)", "(allow default)", "(deny file-write*)"]
    rules += [f'(allow file-write* (subpath (param "W{n}")))' for n in range(len(writable))]
    rules += [f'(allow file-write-data (literal "/dev/{name}"))' for name in PLAIN_DEVICES]
    rules += ['(allow file-write-data (subpath "/dev/fd"))']
    if ports is not None:
        rules += ["(deny network-outbound)"]
        rules += [f'(allow network-outbound (remote ip "localhost:{port}"))' for port in ports]
    paths = [word for n, path in enumerate(writable) for word in ("-D", f"W{n}={path}")]
    return ["/usr/bin/sandbox-exec", *paths, "-p", "\n".join(rules)]


def _landlock(writable: Sequence[Path], ports: Sequence[int] | None) -> None:
    version = _call(_CREATE_RULESET, None, 0, 1)
    on_files = _WRITE_FILE | _TRUNCATE * (version >= _WITH_TRUNCATE)
    writes = on_files | _CHANGE_FOLDER | _REFER * (version >= _WITH_REFER)
    by_port = ports is not None and version >= _WITH_PORTS
    if ports and not by_port:
        raise OSError(
            "this kernel's Landlock cannot keep a cluster to its own ports. Use one worker, or "
            "pass --allow-network"
        )
    scopes = _OWN_SIGNALS_ONLY * (version >= _WITH_SCOPES)
    handled = struct.pack("QQQ", writes, _CONNECT * by_port, scopes)
    rules = _call(_CREATE_RULESET, handled, len(handled), 0)
    allowed = dict.fromkeys([*writable, *_shared_memory()], writes)
    allowed |= dict.fromkeys([*devices(*PLAIN_DEVICES, *GPU_DEVICES), *_thread_names()], on_files)
    for path, rights in allowed.items():
        descriptor = os.open(path, os.O_PATH)
        _call(_ADD_RULE, rules, _PATH_RULE, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    for port in ports or ():
        _call(_ADD_RULE, rules, _PORT_RULE, struct.pack("QQ", _CONNECT, port), 0)
    ctypes.CDLL(None).prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call(_RESTRICT_SELF, rules, 0)
    system_calls.restrict(
        truncation=version < _WITH_TRUNCATE, sockets=ports is not None, but_tcp=by_port
    )


def _shared_memory() -> list[Path]:
    """`multiprocessing` needs it. People also keep data there, and then it stays closed."""
    folder = Path("/dev/shm")
    kept = (x for x in folder.glob("*") if os.access(x, os.W_OK) and not x.name.startswith("sem."))
    return [folder] if folder.is_dir() and not any(kept) else []


def _thread_names() -> list[Path]:
    """CUDA fails unless it can name its threads. Root could set the kernel's parameters there."""
    return [] if os.access("/proc/sys/kernel/hostname", os.W_OK) else [Path("/proc")]


def _call(number: int, *arguments: int | bytes | None) -> int:
    given = (ctypes.c_long(x) if isinstance(x, int) else x for x in (number, *arguments))
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*given)
    if result < 0:
        raise OSError(f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result

"""The process between tfmigrate and the programs. It contains them, starts them and ends them.

Its orders come on standard input. When that closes, as it does even if tfmigrate is killed
outright, it ends every process below it. It tells how each start ended on standard output.
"""

import contextlib
import ctypes
import json
import os
import pickle
import select
import signal
import subprocess
import sys
from typing import IO, Any

import psutil

from tfmigrate.commands.verify.containment import fences, view
from tfmigrate.commands.verify.containment.orders import Kind, Orders, Start, apply_edits

_POLL_SECONDS = 0.02
_SET_CHILD_SUBREAPER = 36


def main() -> None:
    orders: Orders = pickle.load(sys.stdin.buffer)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        prefix = _contain(orders)
        _watch([_start(prefix, each) for each in orders.starts])
    except OSError as error:
        _tell(error=str(error))
    finally:
        _end_all()


def _contain(orders: Orders) -> list[str]:
    """Returns the words that go before each command."""
    if sys.platform == "linux":  # A daemon's orphans then stay below this process.
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if orders.containment.kind is Kind.VIEW:
        prefix = view.enter(orders)
        apply_edits(orders.edits, orders.project)
        return prefix
    return fences.put_up(orders) if orders.containment.kind is Kind.FENCE else []


def _start(prefix: list[str], start: Start) -> subprocess.Popen[bytes]:
    with contextlib.ExitStack() as stack:
        streams: list[IO[Any]] = [
            stack.enter_context(path.open("ab")) if path else sys.stderr
            for path in (start.output, start.errors)
        ]
        return subprocess.Popen(
            [*prefix, *start.command],
            cwd=start.folder,
            env=start.environment,
            stdin=subprocess.DEVNULL,
            stdout=streams[0],
            stderr=streams[1],
            start_new_session=True,
        )


def _watch(processes: list[subprocess.Popen[bytes]]) -> None:
    started = {process.pid: index for index, process in enumerate(processes)}
    try:
        while not select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
            with contextlib.suppress(ChildProcessError):
                while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                    if ended[0] in started:
                        _tell(index=started[ended[0]], status=os.waitstatus_to_exitcode(ended[1]))
    finally:
        if sys.platform != "linux":  # Orphans are known only by their group.
            for leader in started:
                with contextlib.suppress(OSError):
                    os.killpg(leader, signal.SIGKILL)


def _end_all() -> None:
    if os.getpid() == 1:
        return  # The kernel ends a namespace's processes with its first.
    while children := psutil.Process().children(recursive=True):
        for child in children:
            with contextlib.suppress(psutil.Error):
                child.kill()
        if psutil.wait_procs(children, timeout=5)[1]:
            return  # Nothing more can be done about one that the kernel holds.


def _tell(**news: object) -> None:
    print(json.dumps(news), flush=True)


if __name__ == "__main__":
    main()

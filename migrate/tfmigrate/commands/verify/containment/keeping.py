"""Starts a keeper, and hears from it."""

import contextlib
import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

from tfmigrate.base.errors import ToolError
from tfmigrate.commands.verify.containment import view
from tfmigrate.commands.verify.containment.orders import Kind, Orders

Statuses = Callable[[], dict[int, int]]  # Of the starts that have ended so far, by their index.


@contextlib.contextmanager
def kept(orders: Orders) -> Iterator[Statuses]:
    """The processes run during the block. After it, none is left, nor any that they started."""
    command = [sys.executable, "-m", f"{__package__}.keeper"]
    if orders.containment.kind is Kind.VIEW:
        command = [*view.namespaces(orders.containment), *command]
    shown = any(start.errors is None for start in orders.starts)
    with tempfile.TemporaryFile() as news:
        keeper = subprocess.Popen(
            command,
            cwd="/",
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            stdin=subprocess.PIPE,
            stdout=news,
            stderr=sys.__stderr__ if shown else news,
            start_new_session=True,
            bufsize=0,
        )

        def statuses() -> dict[int, int]:
            gone = keeper.poll() is not None
            told = os.pread(news.fileno(), 1 << 20, 0).decode(errors="replace").split("\n")[:-1]
            heard = [json.loads(line) for line in told if line.startswith('{"')]
            if gone:
                cause = next((x["error"] for x in heard if "error" in x), " ".join(told[-1:]))
                raise ToolError(f"The program could not be started: {cause}")
            return {each["index"]: each["status"] for each in heard if "index" in each}

        with keeper:  # Leaving closes its input, and waits for it.
            assert keeper.stdin is not None
            with (
                contextlib.suppress(BrokenPipeError),
                open(keeper.stdin.fileno(), "wb", closefd=False) as pipe,
            ):
                pickle.dump(orders, pipe)
            yield statuses


def succeeds(orders: Orders, seconds: float) -> bool:
    """Whether the one process that `orders` start ends well within this time."""
    deadline = time.monotonic() + seconds
    with kept(orders) as statuses:
        while not (ended := statuses()) and time.monotonic() < deadline:
            time.sleep(0.01)
    return ended == {0: 0}

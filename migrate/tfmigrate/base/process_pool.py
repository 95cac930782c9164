"""Runs work in other processes: the largest items first, and only as many as memory allows."""

import functools
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from tfmigrate.base.errors import ToolError
from tfmigrate.base.stack import with_deep_stack

Item = TypeVar("Item")
Result = TypeVar("Result")

# Sizes are in characters of code, each of which takes about 200 bytes while it is converted.
_MOST_AT_ONCE = 6_000_000
_LEAST_PER_TASK = 20_000  # Smaller items travel together.
_SECONDS_BETWEEN_UPDATES = 0.2
_MOST_JOBS = 61  # Windows allows no more.

_shares: Any = None  # In a worker: how much of each item is done, in memory that the parent reads.


def map_in_processes(
    work: Callable[[Item, Callable[[float], None]], Result],
    items: Sequence[Item],
    sizes: Sequence[int],
    jobs: int,
    show: Callable[[float], None],
) -> list[Result]:
    waiting = list(_tasks(sizes))[::-1]
    jobs = min(jobs, len(waiting), _MOST_JOBS)
    # A forked worker need not import the rules again. Other systems cannot fork safely.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    shares = context.RawArray("d", len(items))
    results: dict[int, Result] = {}
    running: dict[Future[dict[int, Result]], list[int]] = {}
    done = 0

    def has_room() -> bool:
        load = sum(sizes[index] for task in [*running.values(), waiting[-1]] for index in task)
        return not running or (len(running) <= jobs and load <= _MOST_AT_ONCE)

    try:
        with ProcessPoolExecutor(jobs, context, _start_worker, (shares,)) as pool:
            while waiting or running:
                while waiting and has_room():
                    task = waiting.pop()
                    running[pool.submit(_run, work, {x: items[x] for x in task})] = task
                for future in wait(running, _SECONDS_BETWEEN_UPDATES, FIRST_COMPLETED).done:
                    results |= future.result()
                    done += sum(sizes[index] for index in running.pop(future))
                show(done + sum(sizes[x] * shares[x] for task in running.values() for x in task))
    except BrokenProcessPool:
        raise ToolError(
            "A worker process was killed, perhaps for lack of memory. Try again with --jobs 1."
        ) from None
    return [results[index] for index in range(len(items))]


def _tasks(sizes: Sequence[int]) -> Iterator[list[int]]:
    task, load = [], 0
    for index in sorted(range(len(sizes)), key=lambda index: -sizes[index]):
        task.append(index)
        load += sizes[index]
        if load >= _LEAST_PER_TASK:
            yield task
            task, load = [], 0
    if task:
        yield task


def _start_worker(shares: Any) -> None:
    global _shares
    _shares = shares
    gc.freeze()  # A collection would otherwise copy every page that is shared with the parent.
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Only the parent speaks of an interruption.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(
    work: Callable[[Item, Callable[[float], None]], Result], items: dict[int, Item]
) -> dict[int, Result]:
    def run_all() -> dict[int, Result]:
        return {
            index: work(item, functools.partial(_shares.__setitem__, index))
            for index, item in items.items()
        }

    return with_deep_stack(run_all)

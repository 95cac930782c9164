"""Spreads a stage of a run over processes, and shows how far it is."""

import atexit
import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import click

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[float], None]  # Is told which share of some work is done.

# In characters of code. Less is done before processes have started, or a bar has been read.
_WORTH_A_POOL = 100_000


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    show_progress: bool = False

    @classmethod
    def for_terminal(cls, jobs: int | None = None) -> "Workers":
        """One job for each core unless told otherwise, and a bar if someone is watching."""
        return cls(jobs or _cores(), show_progress=sys.stderr.isatty())

    def map(
        self,
        label: str,
        work: Callable[[Item, Progress], Result],
        items: Sequence[Item],
        sizes: Sequence[int],
    ) -> list[Result]:
        """The results of `work`, in the order of `items`, whose `sizes` are in characters."""
        total = sum(sizes)
        large = total >= _WORTH_A_POOL
        shown = large and self.show_progress
        with _bar(label, total) if shown else contextlib.nullcontext(no_progress) as show:
            if large and min(self.jobs, len(items)) > 1:
                from tfmigrate.base.process_pool import map_in_processes  # Slow to import.

                return map_in_processes(work, items, sizes, self.jobs, show)
            results, done = [], 0
            for item, size in zip(items, sizes, strict=True):
                results.append(work(item, _within(show, done, size)))
                done += size
                show(done)
            return results


ALONE = Workers()


def no_progress(share: float) -> None:
    pass


def _within(show: Callable[[float], None], start: int, size: int) -> Progress:
    return lambda share: show(start + share * size)


@contextlib.contextmanager
def _bar(label: str, total: int) -> Iterator[Callable[[float], None]]:
    with click.progressbar(length=total, label=f"{label:<10}", file=sys.stderr) as bar:
        # Ctrl-C ends the main thread and not this one, which would leave the cursor hidden.
        atexit.register(bar.render_finish)
        try:
            yield lambda done: bar.update(max(int(done) - bar.pos, 0))
        finally:
            atexit.unregister(bar.render_finish)


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))  # A container may have fewer than the machine.
    return os.cpu_count() or 1

"""Takes a step of the original again, on the same batch, in a way that the program cannot see."""

from __future__ import annotations

import contextlib
import dataclasses
import re
from typing import Any, Callable, Iterator

import numpy as np

from . import graphs, legacy_state
from .legacy_state import Access, State
from .recording import Entry

# Their results are fed, or else they would read on.
_READS = re.compile(r"(MultiDevice)?IteratorGetNext|QueueDequeue|ReaderRead|DatasetToSingle")
_STREAMS = re.compile(r"^(Eager)?PyFunc$|CandidateSampler|SampleDistorted")
_CALLS = ("If", "Case", "While", "StatefulPartitionedCall")  # They may write what they are given.
# What these do cannot be undone.
_LASTING = re.compile(
    r"QueueEnqueue|.*([Ss]tage|Accumulator|Barrier)|LookupTable(Insert|Remove|Import)|Save|"
    r"Write(File|.*Summary)|MakeIterator|Horovod"
)


@dataclasses.dataclass
class Call:
    """One call to `Session.run`."""

    run: Callable[[Any, Any], tuple[Any, Entry]]  # With more fetches and feeds. Gives both results.
    again: Callable[[Any, Any], Any]  # Runs other fetches, with more feeds beside the program's.


class Retakes:
    """Make it while ops may be added to the graph. It adds to the graph's `accesses`."""

    def __init__(
        self, targets: list[Any], inputs: list[Any], fed: list[Any], accesses: dict[Any, Access]
    ) -> None:
        self._targets, graph = targets, graphs.op_of(targets[0]).graph
        names = {x.name for x in fed}
        inputs = [x for x in inputs if x.name not in names and graph.is_feedable(x)]
        inputs = [x for x in inputs if graphs.is_plain(x, graph)]
        ops = graphs.ancestors(targets, [*fed, *inputs])
        reads = [x for op in ops if _READS.match(op.type) for x in op.outputs]
        ops = graphs.ancestors(targets, [*fed, *inputs, *reads])
        self.possible = all(graphs.can_stand_in(x, graph) for x in reads) and not any(
            _READS.match(op.type) or _LASTING.match(op.type) or _makes_data(op) for op in ops
        )
        behind = graphs.ancestors(inputs, fed)
        first = read_tensors({op for op in behind if _READS.match(op.type)}, behind, graph)
        self.repeated = {x.name: x for x in [*inputs, *reads, *first]} if self.possible else {}
        self.ops = ops
        # A step that only the original takes again must not move these on.
        streams = [x for op in ops if _STREAMS.search(op.type) for x in op.outputs]
        hidden = self.possible and all(graphs.can_stand_in(x, graph) for x in streams)
        left = graphs.ancestors(targets, [*fed, *inputs, *reads, *streams]) if streams else ops
        self.possible_alone = hidden and not any(_STREAMS.search(op.type) for op in left)
        self.drawn = {x.name: x for x in streams} if self.possible_alone else {}
        with graph.control_dependencies(None), graph.name_scope("tfmigrate/"):
            new = [op for op in ops if graphs.is_variable(op) and op not in accesses]
            accesses.update({op: Access(op) for op in new})
        self.accesses = accesses
        passed = [
            x for op in ops if op.type in _CALLS for x in op.inputs if x.dtype.name == "resource"
        ]
        written = [*map(graphs.written_variable, ops), *map(graphs.variable_op, passed)]
        self.written = set(filter(None, written))

    def unsaved(self, state: State) -> list[tuple[Access, Any]]:
        """The values of the variables that the step writes and `state` lacks, such as metrics."""
        known = state.variables.name_of
        accesses = [self.accesses[op] for op in self.written if known(op) not in state.values]
        return list(zip(accesses, state.fetch([x.value for x in accesses]) if accesses else []))

    @contextlib.contextmanager
    def keeping_unsaved(self, state: State) -> Iterator[None]:
        unsaved = self.unsaved(state)
        try:
            yield
        finally:
            legacy_state.assign(state.fetch, unsaved)

    def take(self, call: Call, fetches: Entry, feeds: Entry) -> Entry:
        copies = {key: np.array(x) for key, x in feeds.items()}  # A step may compute in a feed.
        found: Entry = call.again([self._targets, fetches], copies)[1]
        return found


def read_tensors(reads: set[Any], ops: set[Any], graph: Any) -> list[Any]:
    """What `reads` give, or else what those of `ops` give that unpack that.

    Grappler looks through a fed op, such as one that stacks a shape, and would then read on.
    """
    pending, found = [x for op in reads for x in op.outputs], []
    while pending:
        tensor = pending.pop()
        if tensor.dtype.name == "variant":
            pending += [x for op in tensor.consumers() if op in ops for x in op.outputs]
        elif graphs.can_stand_in(tensor, graph):
            found.append(tensor)
    return found


def _makes_data(op: Any) -> bool:
    """A Python function of no arguments, which is likely to give the next batch."""
    return op.type in ("PyFunc", "EagerPyFunc") and not op.inputs

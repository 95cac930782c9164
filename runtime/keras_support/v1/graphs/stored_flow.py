"""Finds the loops and branches in a graph that TF1 stored, where they are only ops among others.

A loop lies between its Enter and Exit nodes. A node is in a branch if it follows one side of a
Switch, up to the Merge that joins both sides. Gradients add more of each, in no particular scope.
"""

import collections
import dataclasses
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

T = TypeVar("T", bound=Hashable)
Port = tuple[str, int]  # A node's name, and which of its outputs.
Guard = frozenset[tuple[Port, bool]]  # What the predicates must be for a node to run.

_REF_FORMS = {f"Ref{x}" for x in "Enter Exit Identity Merge NextIteration Switch".split()}
_JOINS = ("Merge", "ControlTrigger")  # They run though some of their inputs do not.
# A branch that returns a handle has no gradient, so these stay out of all.
HANDLE_MAKERS = ("TensorArrayV3", "StackV2")


@dataclasses.dataclass(eq=False)
class Node:
    name: str
    op: str
    inputs: list[Port]
    waits: list[str]
    attr: Mapping[str, Any]
    passes_variable: bool = False  # It hands on a variable itself, and not its value.
    loop: "Loop | None" = None

    @property
    def sources(self) -> list[str]:
        return [*(name for name, _ in self.inputs), *self.waits]


@dataclasses.dataclass
class Loop:
    """Each variable is a Merge, whose inputs are its first value and its next."""

    variables: list[Node]
    test: Port
    nodes: list[Node]


@dataclasses.dataclass(eq=False)
class Stretch:
    """Nodes that run under one guard, and that any step needs together or not at all."""

    guard: Guard
    nodes: list[Node] = dataclasses.field(default_factory=list)
    results: dict[Port, None] = dataclasses.field(default_factory=dict)  # What others read.


def port_of(name: str) -> Port:
    node, _, index = name.partition(":")
    return node, int(index or 0)


def in_order(wanted: Iterable[T], needs: Callable[[T], Iterable[T]]) -> list[T]:
    """`wanted` and all that they need, each after its needs, and otherwise as given."""
    seen: set[T] = set()
    found = []
    pending = [(each, False) for each in reversed(list(wanted))]
    while pending:
        item, is_ready = pending.pop()
        if is_ready:
            found.append(item)
        elif item not in seen:
            seen.add(item)
            pending += [(item, True), *((x, False) for x in reversed(list(needs(item))))]
    return found


def behind(names: Iterable[str], nodes: Iterable[Node]) -> list[Node]:
    """Those of `nodes` that have these names or go into them, inputs first."""
    known = {node.name: node for node in nodes}
    return in_order(
        (known[name] for name in names if name in known),
        lambda node: (known[name] for name in node.sources if name in known),
    )


def nodes_of(stored: Iterable[Any]) -> list[Node]:
    """The nodes of a `GraphDef`, with each outermost loop as one."""
    nodes = {each.name: _node(each) for each in stored}

    def earlier(node: Node) -> list[Node]:
        sources = (nodes[name] for name in node.sources if name in nodes)
        return [each for each in sources if node.op != "Merge" or each.op != "NextIteration"]

    frames: dict[str, tuple[str, ...]] = {}  # The loops around each node's results.
    members, exits = (collections.defaultdict[Any, list[Node]](list) for _ in range(2))
    for node in in_order(nodes.values(), earlier):
        frame = max((frames[each.name] for each in earlier(node)), key=len, default=())
        if node.op == "Exit":
            exits[frame].append(node)
            frame = frame[:-1]
        members[frame].append(node)
        if node.op == "Enter":
            frame = (*frame, node.attr["frame_name"].s.decode())
        frames[node.name] = frame
    for frame in sorted(filter(None, members), key=len, reverse=True):
        members[frame[:-1]] += _folded(frame[-1], members[frame], exits[frame], nodes)
    return members[()]


def _node(stored: Any) -> Node:
    inputs = [port_of(name) for name in stored.input if not name.startswith("^")]
    waits = [name[1:] for name in stored.input if name.startswith("^")]
    is_ref = stored.op in _REF_FORMS
    return Node(stored.name, stored.op[3 * is_ref :], inputs, waits, stored.attr, is_ref)


def _folded(name: str, inside: list[Node], exits: list[Node], nodes: dict[str, Node]) -> list[Node]:
    """One node for a loop, whose outputs the `exits` then read. None if it has no condition."""
    tests = [(node.name, 0) for node in inside if node.op == "LoopCond"]
    if not tests:
        return []
    turns = {node.name for node in inside if node.op == "NextIteration"}
    variables = [x for x in inside if x.op == "Merge" and turns.intersection(x.sources)]
    for node in variables:
        node.inputs.sort(key=lambda port: port[0] in turns)
    for node in inside:
        if node.op == "Switch" and node.inputs[1] == tests[0]:
            node.op, node.inputs = "LoopSwitch", node.inputs[:1]
    places = {node.name: index for index, node in enumerate(variables)}
    for node in exits:
        source = nodes[node.inputs[0][0]]
        while source.op in ("Identity", "LoopSwitch"):
            source = nodes[source.inputs[0][0]]
        if source.name in places:
            node.inputs, node.waits = [(f"{name}/", places[source.name])], []
    _free_counters(variables, inside, nodes)
    needed = behind([tests[0][0], *places], inside)
    own = {node.name for node in inside}
    entries = dict.fromkeys((x, 0) for node in needed for x in node.sources if x not in own)
    loop = Loop(variables, tests[0], [node for node in inside if node.name not in places])
    return [Node(f"{name}/", "Loop", list(entries), [], {}, loop=loop)]


def _free_counters(variables: list[Node], inside: list[Node], nodes: dict[str, Node]) -> None:
    """A gradient gives a loop a counter, which keeps the values of each turn for the way back.

    That waits for whatever the gradient does, such as batch norm's updates. The loop must not.
    """
    starts = {node: nodes[nodes[node.inputs[0][0]].inputs[0][0]] for node in variables}
    counters = [x for x in variables if re.search(r"(^|/)f_count(_\d+)?$", starts[x].name)]
    original = set(behind((x.name for x in variables if x not in counters), inside))
    added = [x for x in behind((x.name for x in counters), inside) if x not in original]

    def is_from_outside(node: Node) -> bool:
        return node.op == "Identity" and nodes[node.inputs[0][0]].op == "Enter"

    for node in added:
        node.waits = [name for name in node.waits if not is_from_outside(nodes[name])]
    for node in counters:
        starts[node].waits = nodes[node.inputs[0][0]].waits = []


class Branches:
    """Of the nodes of one graph or loop body, which come inputs first."""

    def __init__(self, nodes: Sequence[Node], known: Guard = frozenset()) -> None:
        """`known` holds whenever these nodes run."""
        self._known = known
        self._nodes = {node.name: node for node in nodes}
        self._guards: dict[str, Guard] = {}
        for node in nodes:
            given = [self.guard_of(port) for port in node.inputs]
            waited = [self._guards.get(name, frozenset()) for name in node.waits]
            if node.op == "Merge":
                given = [frozenset.intersection(*given)]
            if node.op != "ControlTrigger":
                self._guards[node.name] = frozenset().union(*given, *waited)

    def guard_of(self, port: Port) -> Guard:
        name, index = port
        guard = self._guards.get(name, frozenset())
        if name in self._nodes and self._nodes[name].op == "Switch":
            return guard | (
                {(self._origin(self._nodes[name].inputs[1]), bool(index))} - self._known
            )
        return guard

    def _origin(self, port: Port) -> Port:
        """The switches of one branch take its predicate by way of different nodes."""
        while port[0] in self._nodes and self._nodes[port[0]].op in ("Identity", "Switch"):
            port = self._nodes[port[0]].inputs[0]
        return port

    def choice_of(self, merge: Node) -> tuple[Port, Port, Port]:
        """A Merge's predicate, and its inputs for true and for false."""
        guards = [self.guard_of(port) - self._guards[merge.name] for port in merge.inputs]
        deciding = frozenset().union(*guards)
        if len(guards) != 2 or len({port for port, _ in deciding}) != 1 or guards[0] == guards[1]:
            raise ValueError("it merges something other than the two sides of one condition")
        # Under a condition that is asked again, one side has no guard of its own.
        first, second = merge.inputs if guards[0] else merge.inputs[::-1]
        predicate, side = min(guards[0] or guards[1])
        return (predicate, first, second) if side else (predicate, second, first)

    def stretches(self) -> list[Stretch]:
        """Inputs first. A node that has no guard is one by itself."""
        joins: dict[str, frozenset[str]] = collections.defaultdict(frozenset)
        for node in reversed(self._nodes.values()):
            is_end = node.op in (*_JOINS, *HANDLE_MAKERS)
            reached = frozenset([node.name]) if is_end else joins[node.name]
            for name in filter(self._guards.get, node.sources):
                joins[name] |= reached
        found: dict[Any, Stretch] = {}
        homes: dict[str, Stretch] = {}
        for name, node in self._nodes.items():
            guard = self._guards.get(name, frozenset())
            if joins[name] or not guard:  # Nothing could ask for any other.
                key = (guard, joins[name]) if guard and node.op not in HANDLE_MAKERS else name
                homes[name] = found.setdefault(key, Stretch(guard))
                homes[name].nodes.append(node)
        for stretch in found.values():
            read = [port for node in stretch.nodes for port in self._read_by(node)]
            for port in [*read, *(port for port, _ in sorted(stretch.guard))]:
                if homes.get(port[0], stretch) is not stretch:
                    homes[port[0]].results[port] = None
        return in_order(
            found.values(),
            lambda each: (homes[x] for node in each.nodes for x in node.sources if x in homes),
        )

    def _read_by(self, node: Node) -> list[Port]:
        guards = map(self.guard_of, node.inputs) if node.op == "Merge" else []
        return [*node.inputs, *(port for guard in guards for port, _ in sorted(guard))]

"""Shares out the late statements among methods, so that each still runs once and in its order.

Statements that the same steps need form one method: the step itself if it is the only one.
"""

import ast
import re
from dataclasses import dataclass, field
from typing import Any

from tfmigrate.analysis.modules import Definition, parent
from tfmigrate.analysis.recursion import grouped, reachable
from tfmigrate.rules.session.lifting.pieces import Key, Level, Piece
from tfmigrate.rules.session.lifting.stages import Stages, Step, refuse

_MOST_RESULTS = 4
_LOSS = re.compile(r"loss|cost|xent|entropy|reduce_mean|reduce_sum|minimize|gradients")
_COLLECTED = re.compile(r"\.(all_summaries|get_collection|update_statistics|\w*_losse?s?)$")


@dataclass(eq=False)
class Method:
    owner: ast.ClassDef
    pieces: list[Piece] = field(default_factory=list)
    step: Step | None = None
    name: str = ""
    results: list[Key] = field(default_factory=list)  # For the methods that call it.
    inputs: list[Key] = field(default_factory=list)
    # Its statements, and the calls of other methods with the results that it takes from each.
    lines: list["Piece | tuple[Method, list[Key]]"] = field(default_factory=list)

    @property
    def users(self) -> list[Piece | Step]:
        return [*self.pieces, self.step] if self.step else [*self.pieces]


class Methods:
    def __init__(self, stages: Stages) -> None:
        self.stages, self.late = stages, stages.late
        self.bare = {x: y for x in self.late if (y := self._bare_update(x))}
        self.forward = self._forward()
        self.needs = {step: self._behind(self._named_by(step)) for step in stages.steps}
        self.home: dict[Piece, Method] = {}
        self.all = self._group()
        self.call = self.home[self.forward]
        self.call.name = "call"
        self._gather_results()
        self._merge_into_steps()
        self.all.sort(key=self._rank)
        for method in self.all:
            self._lay_out(method)
        self._check_order()

    def _bare_update(self, piece: Piece) -> Any:
        """An update that needs no name: its optimizer is an attribute, and no step returns it."""
        stages, statement = self.stages, self.stages.plain_update(piece)
        if statement is None:
            return None
        maker = statement.value.func.value
        inside = set(ast.walk(maker))
        sources = [(k, piece.sources.get(k)) for k, x in piece.mentions if x in inside]
        if any(key in stages.inputs or source in self.late for key, source in sources):
            return None
        if isinstance(maker, ast.Call) and any(isinstance(x, ast.Call) for x in inside - {maker}):
            return None
        mentions = [(x, y) for x in stages.steps for key, y in x.mentions if key in piece.binds]
        return statement if all(node in step.updates for step, node in mentions) else None

    def _named_by(self, step: Step) -> list[Piece]:
        found = (self.stages.last.get(key) for key, _ in step.mentions)
        return [each for each in found if each is not None and each in self.late]

    def _behind(self, pieces: list[Piece]) -> set[Piece]:
        return set(reachable(pieces, lambda x: (y for y in x.sources.values() if y in self.late)))

    def _forward(self) -> Piece:
        """The statement that gives the network's output: the last before anything like a loss."""
        trained = self._behind([x for x in self.late if x.applications][:1] or self.late)
        found: list[Piece] = []
        for piece in (x for x in self.late if x in trained and not isinstance(x.node, Definition)):
            if found and _looks_like_loss(piece.node):
                break
            behind = self._behind([piece])
            is_fed = any(key in self.stages.inputs for x in behind for key in x.reads)
            if is_fed and piece.binds and any(map(self._uses_weights, behind)):
                found.append(piece)
        if not found:
            raise refuse("no statement applies weights to its inputs")
        asked = [x for step in self.stages.steps if not step.updates for x in self._named_by(step)]
        return next((each for each in reversed(found) if each in asked), found[-1])

    def _uses_weights(self, piece: Piece) -> bool:
        makers = reachable([piece], lambda x: [y for y in x.sources.values() if y not in self.late])
        return any(x.level > Level.PURE and not x.makes_only_inputs for x in makers) or any(
            isinstance(each.node, Definition) for each in makers
        )

    def _group(self) -> list[Method]:
        goals: dict[object, set[Piece]] = {**self.needs, "call": self._behind([self.forward])}  # type: ignore[dict-item]
        for piece in reversed(self.late):
            if not any(piece in each for each in goals.values()):
                self._adopt(piece, goals)

        def kind(piece: Piece) -> tuple[Any, ...]:
            return parent(piece.function), *(x for x, needed in goals.items() if piece in needed)

        steps = {step: Method(parent(step.node), step=step) for step in self.stages.steps}
        found = list(steps.values())
        copied = [x for x in self.late if x.only_looks and not x.sources]
        copied = [x for x in copied if x not in goals and x is not self.forward]
        placed = [each for each in self.late if each not in copied]
        for (owner, *users), pieces in grouped(placed, kind).items():
            if len(users) == 1 and users[0] in steps and steps[users[0]].owner is owner:
                method = steps[users[0]]
            else:
                found.append(method := Method(owner))
            method.pieces = pieces
            self.home |= dict.fromkeys(pieces, method)
        for method in found:
            taken = (x for user in method.users for _, x in self.taken_by(user) if x in copied)
            method.pieces = sorted({*method.pieces, *taken}, key=lambda piece: piece.index)
        return found

    def _adopt(self, piece: Piece, goals: dict[object, set[Piece]]) -> None:
        """What no step names goes with those that collect it, or else is a step of its own."""
        later = (x for x in self.late if x.index > piece.index and piece.level > Level.PURE)
        reader = next((x for x in later if any(map(_COLLECTED.search, x.called))), None)
        if reader is None and piece.binds:
            goals[piece] = self._behind([piece])
            return
        earlier = [x for x in self.late if x.index < piece.index]
        anchors = [reader] if reader else [x for x in earlier if x in piece.sources.values()]
        anchor = (anchors or earlier or [piece])[-1]
        users = [x for key, x in goals.items() if anchor in x and key != "call"]
        for needed in users or [goals.setdefault(piece, set())]:
            needed |= self._behind([piece])

    def taken_by(self, user: Piece | Step) -> list[tuple[Key, Piece]]:
        """The late values that a statement reads, or that a step ends with."""
        if isinstance(user, Piece):
            found = list(user.sources.items())
        else:
            found = [(k, self.stages.last[k]) for k, _ in user.mentions if k in self.stages.last]
        return [(key, source) for key, source in found if source in self.late]

    def is_passed(self, key: Key, source: Piece) -> bool:
        """A weight is an attribute, and a bare update has no value."""
        return source not in self.bare and not self.is_weight(key)

    def is_weight(self, key: Key) -> bool:
        binders = self.stages.binders(key)
        return key.function is None and len(binders) == 1 and binders[0].makes_weight(key)

    def _gather_results(self) -> None:
        crossing: dict[Method, dict[tuple[Key, Piece], None]] = {x: {} for x in self.all}
        for method in self.all:
            for user in method.users:
                for key, source in self.taken_by(user):
                    if source not in method.pieces and self.is_passed(key, source):
                        crossing[self.home[source]][key, source] = None
        for method in (each for each in self.all if each.step is None):
            found = sorted(crossing[method], key=lambda x: (x[1].index, x[1].binds.index(x[0])))
            last = method.pieces[-1]
            if not found and last not in self.bare:
                found = [(key, last) for key in last.binds[-1:]]
            method.results = [key for key, _ in found]
            for key, source in found:
                is_last = not any(key in x.binds and x.index > source.index for x in method.pieces)
                if not is_last or isinstance(source.node, Definition):
                    raise refuse(f"several steps share `{key.name}`", source.node)
            if len(found) > _MOST_RESULTS:
                raise refuse(f"its steps share {len(found)} values of one stretch", last.node)

    def _merge_into_steps(self) -> None:
        """A step that gives just what others share is the method that they call."""
        for own in [each for each in self.all if each.step and not each.pieces]:
            step: Any = own.step
            homes = {self.home[source] for _, source in self.taken_by(step)}
            shared = homes.pop() if len(homes) == 1 else self.call
            if shared is self.call or shared.step or shared.owner is not own.owner:
                continue
            keys = {node: key for key, node in step.mentions}
            items = step.result.elts if isinstance(step.result, ast.Tuple) else [step.result]
            results = [keys.get(each) for each in items if each is not None]
            updates = [self.stages.last.get(keys.get(x, Key(""))) for x in step.updates]
            is_whole = len(results) == len(shared.results) and {*results} == {*shared.results}
            is_whole &= len(items) > 1 or items[0] is step.result
            if is_whole and all(each in self.bare for each in updates):
                shared.step, shared.results = step, results  # type: ignore[assignment]
                self.all.remove(own)

    def _rank(self, method: Method) -> tuple[int, int]:
        first = next((x.index for x in method.pieces if x in self.home), len(self.stages.pieces))
        return self.stages.classes.index(method.owner), -1 if method is self.call else first

    def _lay_out(self, method: Method) -> None:
        """A method that is traced by then is called at the top, and any other before its use."""
        calls: dict[Method, list[Key]] = {}
        for user in method.users:
            for key, source in sorted(self.taken_by(user), key=lambda x: x[1].index):
                if source in method.pieces:
                    continue
                if (other := self.home[source]) not in calls:
                    method.lines.append((other, calls.setdefault(other, [])))
                calls[other] += [key] if self.is_passed(key, source) else []
            method.lines += [user] if isinstance(user, Piece) else []
        place = self.all.index(method)
        method.lines.sort(
            key=lambda x: min(self.all.index(x[0]), place) if isinstance(x, tuple) else place
        )

    def inputs_of(self, method: Method) -> list[Key]:
        """Its parameters, the optional ones last."""
        if not method.inputs:
            used = {key for piece in method.pieces for key in piece.reads}
            used.update(key for key, _ in (method.step.mentions if method.step else ()))
            called = [line[0] for line in method.lines if isinstance(line, tuple)]
            used.update(key for each in called for key in self.inputs_of(each))
            given = list(method.step.inputs if method.step else ())
            method.inputs = given + [x for x in self.stages.inputs if x in used - {*given}]
        return method.inputs

    def _check_order(self) -> None:
        """Follow the tracing, and compare the order in which statements run with the original."""
        order: list[Piece] = []
        done: dict[Method, bool] = {}

        def trace(method: Method) -> None:
            if method in done:
                if not done[method]:
                    raise refuse("its steps depend on each other", method.pieces[0].node)
                return
            done[method] = False
            for line in method.lines:
                if isinstance(line, Piece):
                    order.append(line)
                else:
                    trace(line[0])
            done[method] = True

        for method in self.all:
            trace(method)
        for place, piece in enumerate(order):
            for passed in (x for x in order[place:] if x.index < piece.index):
                if not piece.may_pass(passed):
                    raise refuse("its statements would run in another order", piece.node)


def _looks_like_loss(statement: Any) -> bool:
    while isinstance(statement, ast.With):
        statement = statement.body[-1]
    value = getattr(statement, "value", None)
    named = [
        *getattr(statement, "targets", ()),
        *([value.func] if isinstance(value, ast.Call) else []),
    ]
    return any(_LOSS.search(ast.unparse(each).lower()) for each in named)

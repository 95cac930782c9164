"""Decides which method of the model each part of a model function goes to.

The methods form a tree: `call` runs first, then either `predict_step` or `compute_loss`, and after
that `compute_metrics` or `minimize`. A part goes as late as all that depend on it allow.
"""

import ast
import dataclasses
import enum
from collections import Counter, defaultdict
from collections.abc import Iterable

from tfmigrate.analysis.effects import Effect, effect_of_name
from tfmigrate.analysis.modes import ALL_MODES, EVAL, PREDICT, TRAIN, Modes
from tfmigrate.analysis.modules import position
from tfmigrate.analysis.recursion import reachable
from tfmigrate.analysis.signatures import is_none
from tfmigrate.rules.estimator.model.parts import Part, Parts


class Stage(enum.Enum):
    CALL = ALL_MODES
    PREDICT_STEP = frozenset([PREDICT])
    COMPUTE_LOSS = frozenset([TRAIN, EVAL])
    COMPUTE_METRICS = frozenset([EVAL])
    MINIMIZE = frozenset([TRAIN])

    @property
    def modes(self) -> Modes:
        return self.value


def covering(modes: Modes) -> Stage:
    """The latest stage that runs in all of `modes`."""
    return min((stage for stage in Stage if modes <= stage.modes), key=lambda x: len(x.modes))


class Staging:
    def __init__(self, found: Parts, settings: set[str]) -> None:
        """`settings` are the function's parameters that every method can get by itself."""
        self.found, self.parts = found, found.parts
        self.stage: dict[Part, Stage] = {}
        self.repeatable = self._repeatable(settings)
        self.sources: dict[Part, set[Part]] = defaultdict(set)  # What each reads values from.
        self.before: dict[Part, set[Part]] = defaultdict(set)  # What each must follow.
        self._numbers = {part: number for number, part in enumerate(self.parts)}
        for mode in ALL_MODES:
            self._order(mode)
        self.readers: dict[Part, set[Part]] = defaultdict(set)  # What reads values from each.
        for part, sources in self.sources.items():
            for source in sources:
                self.readers[source].add(part)
        self._drop_placeholders()
        self._follow_update()
        self._assign()

    def _repeatable(self, settings: set[str]) -> dict[Part, None]:
        """Plain reads of settings, which each method that needs one can do again."""
        written = Counter(name for part in self.parts for name in part.writes)
        known = settings - set(written)
        found: dict[Part, None] = {}
        for part in self.parts:
            node = part.node
            plain = isinstance(node, ast.Assign) and not is_none(node.value)
            if not plain or part.effect or part.writes != part.assigns:
                continue
            calls = [each for each in ast.walk(node) if isinstance(each, ast.Call)]
            once = all(written[name] == 1 for name in part.writes)
            if once and part.writes and part.reads <= known and all(map(self._is_plain, calls)):
                found[part] = None
                known |= part.writes
        return found

    def _is_plain(self, call: ast.Call) -> bool:
        name = self.found.project.called(call)
        method = getattr(call.func, "attr", "")
        return name.startswith(("builtins.", "math.")) or (not name and method in ("get", "split"))

    def _order(self, mode: str) -> None:
        writers: dict[str, list[Part]] = defaultdict(list)
        readers: dict[str, list[Part]] = defaultdict(list)
        last_state: Part | None = None
        for part in self.parts:
            if mode not in part.modes or part in self.repeatable:
                continue
            for name in part.reads:
                self.sources[part].update(writers[name])
            self.before[part] |= self.sources[part]
            for name in part.writes:
                self.before[part].update(readers[name], writers[name])
                writers[name] = [part] if name in part.assigns else [*writers[name], part]
                if not part.role and not _is_blank(part):
                    readers[name] = []  # Later writers wait for this one, and so for these.
            for name in part.reads:
                readers[name].append(part)
            if part.effect >= Effect.STATE:
                self.before[part].update([last_state] if last_state else [])
                last_state = part

    def _drop_placeholders(self) -> None:
        """`loss = None`, for the modes without one, goes if only the spec could have seen it."""
        for part in list(filter(_is_blank, self.parts)):
            readers = self.readers[part]
            if part.role or not all(x.role and x.role != "loss" for x in readers):
                continue
            if all(isinstance(x.node, ast.Name) and self.sources[x] == {part} for x in readers):
                gone = [part, *readers]
                for each in gone:
                    self.parts.remove(each)
                    for source in self.sources[each]:
                        self.readers[source].discard(each)
                for earlier in self.before.values():
                    earlier.difference_update(gone)

    def only_summarizes(self, part: Part) -> bool:
        """Such a part counts in training alone, since an evaluation wrote none of its summaries."""
        if part.effect is not Effect.OUTPUT or part.role or self.readers[part]:
            return False
        names = map(self.found.project.called, self.found.project.code_reached([part.node]))
        acting = {name for name in names if name and effect_of_name(name)}
        return acting == {"keras_support.summarize"} and TRAIN in part.modes

    def _follow_update(self) -> None:
        """A summary of the learning rate, say, does not draw that out of `minimize`."""

        def behind(parts: Iterable[Part]) -> set[Part]:
            return set(reachable(parts, self.sources.__getitem__))

        roots = [part for part in self.parts if part.role]
        own = behind(x for x in roots if x.role == "train_op")
        own -= behind(x for x in roots if x.modes != {TRAIN} or x.role == "loss")
        for part in self.parts:
            if not own.isdisjoint(self.sources[part]) and self.only_summarizes(part):
                part.modes = frozenset([TRAIN])

    def _assign(self) -> None:
        needed: dict[Part, Modes] = defaultdict(frozenset)
        free, read = [], set().union(*self.sources.values())
        for part in reversed(self.parts):
            if part in self.repeatable:
                continue
            modes = needed[part]
            if part.role:
                modes = Stage.COMPUTE_LOSS.modes if part.role == "loss" else part.modes
            elif part.effect is Effect.START:
                modes |= part.modes
            elif not modes:
                free.append(part)
                modes = part.modes - {PREDICT} or part.modes
            elif part.effect is not Effect.NONE:
                # Training must make every variable, for the checkpoint that the others read.
                modes |= part.modes & {TRAIN}
                if part not in read:
                    modes |= part.modes - {PREDICT}  # It is there for its effect alone.
            self.stage[part] = covering(modes)
            for earlier in self.before[part]:
                needed[earlier] |= self.stage[part].modes
        if not any(part.role == "predictions" for part in self.parts):
            self._start_in_call()
        self._keep_in_call(free)

    def _start_in_call(self) -> None:
        """With no predictions to tell it by, the forward pass is what comes before the loss."""
        begun = any(x.effect >= Effect.STATE for x in self.parts_of(Stage.CALL))
        for part in self.parts:
            if self.stage.get(part) is not Stage.COMPUTE_LOSS:
                continue
            text = ast.unparse(part.node).lower()
            if part.role or (begun and any(x in text for x in ("loss", "entropy", "cost"))):
                return
            ready = all(self.stage[earlier] is Stage.CALL for earlier in self.before[part])
            # Whatever else it gives, the first code with weights and features is the network.
            if not begun and part.effect >= Effect.STATE and self._has_features(part):
                ahead = reachable([part], self.before.__getitem__)
                self.stage.update(dict.fromkeys(ahead, Stage.CALL))
            elif ready and "labels" not in part.reads:
                self.stage[part] = Stage.CALL
            begun |= self.stage[part] is Stage.CALL and part.effect >= Effect.STATE

    def _has_features(self, part: Part) -> bool:
        return any("features" in x.reads for x in reachable([part], self.sources.__getitem__))

    def _keep_in_call(self, free: list[Part]) -> None:
        """What nothing needs, such as a summary, stays amid the forward pass if it was there."""
        in_call = [part for part in self.parts if self.stage.get(part) is Stage.CALL]
        for part in reversed(free):
            amid = in_call and self._numbers[part] < self._numbers[in_call[-1]]
            ready = all(self.stage[earlier] is Stage.CALL for earlier in self.before[part])
            if ready and "labels" not in part.reads and (amid or part.modes == ALL_MODES):
                self.stage[part] = Stage.CALL

    def repeat(self, parts: list[Part], stage: Stage) -> None:
        """Give `stage` copies of `parts`, whose values its own parts then read."""
        readers = [part for part in self.parts if self.stage.get(part) is stage]
        copies: dict[Part, Part] = {}
        for part in parts:
            copy = dataclasses.replace(
                part, modes=part.modes & stage.modes, headers=[], is_copy=True
            )
            copy.reads, copies[part] = set(part.reads), copy
            self.parts.insert(self.parts.index(part) + 1, copy)
            self.stage[copy], self._numbers[copy] = stage, self._numbers[part]
            self.sources[copy] = self.sources[part]
        for reader in [*readers, *copies.values()]:
            self.sources[reader] = {copies.get(each, each) for each in self.sources[reader]}

    def drop(self, part: Part) -> None:
        """For one whose copy is all that is needed of it."""
        copy = self.parts[self.parts.index(part) + 1]
        copy.headers, copy.is_copy = part.headers, False
        self.parts.remove(part)
        del self.stage[part]
        for sources in self.sources.values():
            sources.discard(part)

    def parts_of(self, stage: Stage) -> list[Part]:
        """A method's parts in order, with the settings that it reads again."""
        own = {part for part in self.parts if self.stage.get(part) is stage}
        read_anywhere = {name for part in self.parts for name in part.reads}
        wanted = {name for part in own for name in part.reads}
        for part in reversed(self.repeatable):
            if part.writes & wanted or (stage is Stage.CALL and not part.writes & read_anywhere):
                own.add(part)
                wanted |= part.reads
        return [part for part in self.parts if part in own]

    def inputs_of(self, stage: Stage) -> dict[str, Stage]:
        """The variables that `stage` takes from earlier ones, with the latest that wrote each."""
        found: dict[str, Stage] = {}
        for part in (x for x in self.parts_of(stage) if not is_named_update(x)):
            earlier = (x for x in self.sources[part] if self.stage[x] is not stage)
            for source in sorted(earlier, key=self._numbers.__getitem__):
                for name in sorted(source.writes & part.reads, key=lambda x: _first_use(source, x)):
                    if found.get(name) is not Stage.COMPUTE_LOSS:
                        found[name] = self.stage[source]
        return found


def is_named_update(part: Part) -> bool:
    """A spec's `train_op=name`. The update has run by then, so no code reads the name."""
    return part.role == "train_op" and isinstance(part.node, ast.Name)


def _is_blank(part: Part) -> bool:
    values = ast.walk(part.node.value) if isinstance(part.node, ast.Assign) else [part.node]
    return all(isinstance(x, ast.Tuple | ast.Load) or is_none(x) for x in values)


def _first_use(part: Part, name: str) -> tuple[int, int]:
    names = (x for x in ast.walk(part.node) if isinstance(x, ast.Name) and x.id == name)
    return min(map(position, names), default=(0, 0))

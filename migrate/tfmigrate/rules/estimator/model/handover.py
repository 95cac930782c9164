"""Keeps the values of `compute_loss` within it, since Keras hands on nothing but the loss.

What a later method needs of them is computed again there, if that is short and gives the same.
Otherwise the code that needs them moves into `compute_loss`, unless it is the update itself.
"""

import ast
from collections import Counter

from tfmigrate.analysis.effects import Effect
from tfmigrate.analysis.modes import EVAL, TRAIN
from tfmigrate.analysis.recursion import reachable
from tfmigrate.rules.estimator.model.parts import Part
from tfmigrate.rules.estimator.model.stages import Stage, Staging

_MOST_REPEATED = 5  # Statements.
_CHANCE = ("random", "dropout", "sample", "shuffle", "_function", "py_func")


class Handover:
    def __init__(self, staging: Staging) -> None:
        self.staging, self.project = staging, staging.found.project
        roots = (x.node for x in staging.parts if x.role == "loss" and TRAIN in x.modes)
        self.loss_name = getattr(next(roots, None), "id", "")

    def avoid(self) -> None:
        if not any(x.role == "loss" for x in self._in(Stage.COMPUTE_LOSS)):
            return
        own = self.staging.found.scope.bindings.keys() - self.staging.found.training_aliases
        if "training" in own:  # The moved code could not ask for the mode.
            return
        self._move_bystanders()
        self._repeat(Stage.MINIMIZE)
        if not self._repeat(Stage.COMPUTE_METRICS):
            self._move(self._in(Stage.COMPUTE_METRICS))
        self._read_features_again()

    def _in(self, stage: Stage) -> list[Part]:
        return [part for part in self.staging.parts if self.staging.stage.get(part) is stage]

    def _move(self, parts: list[Part]) -> None:
        for part in parts:
            part.modes &= self.staging.stage[part].modes
            self.staging.stage[part] = Stage.COMPUTE_LOSS

    def _read_features_again(self) -> None:
        """`ids = features["ids"]` need not travel in the outputs to a method with `features`."""
        written = Counter(name for part in self.staging.parts for name in part.writes)
        for part in [] if written["features"] else self._in(Stage.CALL):
            match part.node:
                case ast.Assign(
                    [ast.Name(name)], ast.Subscript(ast.Name("features"), ast.Constant())
                ):
                    for stage in (Stage.COMPUTE_LOSS, Stage.COMPUTE_METRICS):
                        is_read = any(part in self.staging.sources[x] for x in self._in(stage))
                        if is_read and written[name] == 1:
                            self.staging.repeat([part], stage)

    def _taken_by(self, part: Part) -> list[Part]:
        """The parts of `compute_loss` whose values `part` reads, but for the loss in `minimize`."""
        stage = self.staging.stage
        given = {self.loss_name} if stage[part] is Stage.MINIMIZE else set()
        return [
            source
            for source in self.staging.sources[part]
            if stage[source] is Stage.COMPUTE_LOSS and source.writes & part.reads - given
        ]

    def _move_bystanders(self) -> None:
        """Summaries and hooks of training, which neither feed the update nor follow it."""
        parts, before = self._in(Stage.MINIMIZE), self.staging.before
        updates = [x for x in parts if x.role == "train_op" or (x.effect >= Effect.STATE)]
        staying = set(reachable(updates, lambda x: before[x])) & set(parts)
        while True:
            hooks = [x for x in parts if x.role and x.role != "train_op"]
            tied = [x for x in parts if before[x] & staying]
            tied += hooks if staying.intersection(hooks) else []  # They keep their order.
            if staying.issuperset(tied):
                break
            staying.update(tied)
        free = [part for part in parts if part not in staying]
        handed = any(before[part].intersection(free) for part in staying)
        if not handed and any(self._taken_by(x) or "labels" in x.reads for x in free):
            self._move(free)

    def _repeat(self, stage: Stage) -> bool:
        """Returns whether `stage` now takes nothing from `compute_loss`."""
        (mode,), users = stage.modes, self._in(stage)
        behind = reachable(users, lambda x: [y for y in self._taken_by(x) if mode in y.modes])
        chain = [part for part in self._in(Stage.COMPUTE_LOSS) if part in behind]
        if not chain:
            return True
        if len(chain) > _MOST_REPEATED or not all(self._gives_same(x, stage) for x in chain):
            return False
        spare = self._spare(chain, mode)
        if any(self._measures(part) and part not in spare for part in chain):
            return False
        self.staging.repeat(chain, stage)
        for part in spare:  # From the last to the first.
            part.modes -= {mode}
            is_read = any(part in self.staging.sources[x] for x in self.staging.stage)
            if part in chain and not (is_read and part.modes):
                self.staging.drop(part)
        return True

    def _gives_same(self, part: Part, stage: Stage) -> bool:
        found = self.staging.found
        if part.effect or part.writes != part.assigns or not isinstance(part.node, ast.Assign):
            return False
        names = {x.id for x in ast.walk(part.node) if isinstance(x, ast.Name)}
        if names & {"mode", *found.training_aliases} or self.loss_name in part.writes:
            return False
        if any(
            (x.writes - x.assigns) & (part.reads | part.writes)
            for x in self._in(Stage.COMPUTE_LOSS)
        ):
            return False
        if stage is Stage.MINIMIZE:
            earlier = self.staging.parts[: self.staging.parts.index(part)]
            updated = any(x.effect for x in self._in(stage) if x in earlier)
            if updated or part.reads & {"features", "labels"} or self._measures(part):
                return False
        used = map(self.project.name_of, self.project.code_reached([part.node]))
        return not any(word in name.lower() for name in used for word in _CHANCE)

    def _calls(self, part: Part) -> set[str]:
        return set(map(self.project.called, self.project.code_reached([part.node])))

    def _measures(self, part: Part) -> bool:
        return any(name.startswith("keras_support.metrics.") for name in self._calls(part))

    def _spare(self, chain: list[Part], mode: str) -> list[Part]:
        """What `compute_loss` need no longer run in `mode`, the last first."""
        found: list[Part] = []
        for part in reversed(self._in(Stage.COMPUTE_LOSS)):
            own = [x for x in self._in(Stage.COMPUTE_LOSS) if part in self.staging.sources[x]]
            if all(x in found or mode not in x.modes for x in own):
                reads_chain = not self.staging.sources[part].isdisjoint(chain)
                if part in chain or (
                    mode == EVAL and reads_chain and self.staging.only_summarizes(part)
                ):
                    found.append(part)
        return found

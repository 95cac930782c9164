"""Takes the converted model through the original's steps, and records what it computes."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Iterator, Tuple

import numpy as np

from . import boundaries, converted_inputs, rows
from .bounds import DEFAULT_STEPS
from .converted_variables import Mirror, Origin, digest
from .job import Job
from .patching import tf, user_line
from .randomness import Noise
from .recording import LOOP, TRAIN, Entry, Recording, RunKeys, Writer

LOG_PREFIX = "tfmigrate:"  # Marks what the probe adds to the logs of a step.

Retake = Callable[[], Tuple[Entry, Entry]]  # Takes a step again, and gives its logs and outputs.


@dataclasses.dataclass
class Traced:
    """What was seen while the model's code was traced."""

    used: list[str] = dataclasses.field(default_factory=list)
    trainable: set[str] = dataclasses.field(default_factory=set)
    lines: dict[str, str] = dataclasses.field(default_factory=dict)
    graph: Any = None


class Follower:
    """What all runs of the converted program share."""

    def __init__(self, job: Job, writer: Writer, noise: Noise) -> None:
        self.job, self.writer, self.noise = job, writer, noise
        self.reference, self.keys = Recording(job.reference), RunKeys()
        self.origins: dict[Any, Origin] = {}
        self.traced: dict[str, Traced] = {}  # By mode.
        self.seeds_asked = 0
        self.is_sharded = False  # Each worker has its own input for the latest training.


class Run:
    """The converted side of one of the original's runs. It is logged at its first step."""

    def __init__(self, follower: Follower, model: Any, mode: str) -> None:
        self._follower, self._model, self._mode = follower, model, mode
        self._reference: Entry | None = None
        self._steps: Iterator[Entry] | None = None
        self._mirror: Mirror | None = None
        self._pending: tuple[Entry, Entry] | None = None
        self._unlogged: Entry | None = None

    def next_step(self) -> Entry | None:
        """The original's next step, if it has this run and another step in it."""
        if self._steps is None:
            self._begin()
        if self._mode in (TRAIN, LOOP):
            self.start()
        return next(self._steps or iter([]), None)

    def expect(self, step: Entry, inputs: Entry | None, **fields: Any) -> None:
        """`step` is about to be taken, in the place of one on the program's own `inputs`."""
        own = digest(list((inputs or {}).values()))
        self._pending = step, {"inputs": inputs, "input_digest": own, **fields}

    def skip(self, **fields: Any) -> None:
        self._write({"skipped": True, **fields})

    def give_up(self, fields: Entry) -> None:
        """The original's step cannot be taken here, so nothing more can be compared."""
        self._write({**fields, "unreplayable": True})
        self._follower.writer.stop()

    def _begin(self) -> None:
        follower = self._follower
        key, lines = follower.keys.take(self._mode), {"run": user_line(follower.job.project)}
        self._reference, self._steps = follower.reference.run_like(key), iter([])
        if self._reference is None:
            finished = follower.reference.last("finished")
            trains = self._mode in (TRAIN, LOOP)
            if trains and finished:
                follower.writer.log("extra", key=key, lines=lines)
            if trains or not (finished or key[1]):
                follower.writer.stop()
            return
        self._steps = follower.reference.steps(self._reference)
        self._unlogged = {"key": key, "lines": lines}

    def start(self) -> None:
        """Log the variables as the first step finds them, and give them the original's values.

        An evaluation or prediction reads its batch earlier, before its callbacks load any weights.
        """
        if self._reference is None or self._unlogged is None:
            return
        follower, model = self._follower, self._model
        begun, self._unlogged = self._unlogged, None
        # A session also held, unused, the variables of other objects in its graph.
        in_graph = model.trace.numbering.variables() if self._mode == LOOP else {}
        of_others = sorted(in_graph.keys() - model.store.saved.keys())
        values = follower.reference.load(self._reference["start"])
        self._mirror = Mirror(model, {k: x for k, x in values.items() if k not in of_others})
        traced = follower.traced.get(self._mode, Traced())
        theirs = self._mirror.original_names
        start = self._mirror.differences()
        follower.writer.log(
            "run",
            run=self._reference["run"],
            key=begun["key"],
            lines={**begun["lines"], **traced.lines},
            arranged=follower.noise.take_used(),
            host_random=follower.seeds_asked > follower.noise.shuffles_seeded,
            replica_math=model.replica_math,
            variables={
                theirs.get(name, name): self._describe(name, variable, traced)
                for name, variable in model.store.saved.items()
            },
            of_others=of_others,
            renamed={name: own for name, own in self._mirror.names.items() if name != own},
            **self._evidence(start, "start"),
        )
        if not self._mirror.complete and self._mode in (TRAIN, LOOP):
            follower.writer.stop()
        self._mirror.follow({}, start)

    def _describe(self, name: str, variable: Any, traced: Traced) -> Entry:
        origin = self._follower.origins.get(id(variable), Origin(""))
        draws, origin.draws = origin.draws, None
        return {
            "shape": variable.shape.as_list(),
            "dtype": variable.dtype.name,
            "trainable": name in traced.trainable,
            "used": name in traced.used,
            "line": origin.line,
            **({} if draws is None else {"draws": draws}),
        }

    def _evidence(self, changes: dict[str, Entry], field: str) -> Entry:
        """The first worker records its values. The others need only show that theirs are equal."""
        job = self._follower.job
        evidence: Entry = {field: changes if job.worker == 0 else {}}
        if job.workers > 1:
            evidence["digests"] = {name: digest([x["values"]]) for name, x in changes.items()}
        evidence["unequal_replicas"] = self._mirror.unequal_replicas() if self._mirror else []
        return evidence

    def record(
        self, logs: Entry, outputs: Entry, retake: Retake | None = None, ops: Any = None
    ) -> None:
        """Call this after the step, with its logs as NumPy values.

        `ops` are those that it ran, if not all of the model's.
        """
        if self._pending is None or self._mirror is None:
            return
        (step, fields), self._pending = self._pending, None
        computed = self._described(logs, outputs)
        followed, only = self._follower.reference.load(step["changes"]), {}
        for name in step.get("unscanned", []):
            own_rows = {"at": rows.in_gradient(name, computed["gradients"])}
            only[name] = rows.union(own_rows, followed.get(name))
        writes = step.get("writes") or fields.get("writes")  # Such as moving statistics.
        changes = self._mirror.differences(only) if step["mode"] == TRAIN or writes else {}
        if self._follower.job.worker:
            computed["gradients"] = {}
        self._write({**fields, **computed, **self._evidence(changes, "changes")})
        self._mirror.follow(followed, changes)
        self._follower.keys.steps_trained += step["mode"] == TRAIN
        if step.get("late") and retake is not None:
            self._try_late_steps(step["late"], retake, ops)

    def _described(self, logs: Entry, outputs: Entry) -> Entry:
        assert self._mirror is not None
        theirs, rates = self._mirror.original_names, _probed(logs, "rate").values()
        gradients: dict[str, list[Entry]] = {}
        for name, value in _probed(logs, "gradient").items():
            indices, own = logs.get(f"{LOG_PREFIX}indices:{name}"), name.rpartition("#")[0]
            found = rows.whole(value) if indices is None else rows.summed(indices, value)
            gradients.setdefault(theirs.get(own, own), []).append(found)
        return {
            "loss": float(np.sum(logs["loss"])) if "loss" in logs else None,
            "outputs": {**_probed(logs, "output"), **outputs},
            "gradients": gradients,
            "rates": sorted({float(rate) for rate in rates if np.size(rate) == 1}),
            "layers": {theirs.get(k, k): float(x) for k, x in _probed(logs, "layer").items()},
        }

    def _try_late_steps(self, late: Entry, retake: Retake, ops: Any) -> None:
        """Take the step again with the counters where the original had them, and undo it."""
        follower, mirror = self._follower, self._mirror
        assert mirror is not None
        now = {name: rows.whole(mirror.value(name)) for name in late["counters"]}
        unsaved = [(x, x.read_value()) for x in self._model.store.local.values()]
        for step in follower.reference.steps(late):
            moved = {x: rows.whole(np.full_like(now[x]["values"], step["point"])) for x in now}
            mirror.follow(moved, {})
            computed = self._described(*retake())
            changes = mirror.differences()
            if not follower.job.worker:
                follower.writer.step(late["run"], changes=changes, **computed)
            mirror.follow(now, changes)
            for variable, value in unsaved:
                variable.assign(value)
        ops = None if ops is None else set(ops)
        graph = follower.traced.get(self._mode, Traced()).graph
        counters = [mirror.handle_in(graph, name) for name in late["counters"] if graph]
        edges = {n for x in counters if x is not None for n in boundaries.boundaries(x, ops)}
        follower.writer.log("boundaries", run=late["run"], found=sorted(edges))

    def _write(self, fields: Entry) -> None:
        assert self._reference is not None
        self.start()
        self._follower.writer.step(self._reference["run"], **fields)

    def end(self, **fields: Any) -> None:
        self.start()
        if self._reference is not None:
            self._follower.writer.log("end", run=self._reference["run"], **fields)

    def release(self) -> None:
        self._mirror = None


class DatasetRun(Run):
    """One `fit`, `evaluate` or `predict`."""

    def __init__(self, follower: Follower, model: Any, mode: str, dataset: Any) -> None:
        super().__init__(follower, model, mode)
        self._dataset = dataset
        self._own: Iterator[Any] | None = None
        self._replicas = model.strategy.num_replicas_in_sync
        self.spec = converted_inputs.whole_spec(dataset.element_spec, self._replicas)
        self._unrecorded_left = follower.job.steps or DEFAULT_STEPS
        self.over = False

    def rewind(self, batches: Iterator[Any] | None = None) -> None:
        """Start the program's own input again, or read it from `batches`."""
        self._own = batches

    def next_batch(self) -> Any:
        """The batch for the next step, or None if there is to be none."""
        self._own = self._own or iter(self._dataset)
        own = None if self.over else next(self._own, None)
        if own is None:
            return None
        step = self.next_step()
        if self._reference is None:
            self._unrecorded_left -= 1
            return own if self._unrecorded_left >= 0 else None
        if step is None:
            self.over = True
            self.end(wanted_more=True)
            return None
        return self._replay(own, step)

    def _replay(self, own: Any, step: Entry) -> Any:
        recorded, fields = self._follower.reference.load(step["inputs"]), {}
        if converted_inputs.is_grouped(own):
            own, fields = own.parts[0], {"part_of": self._replicas}
        elif self._mode == TRAIN and self._follower.is_sharded:
            fields = {"part_of": 1}
        table = converted_inputs.as_table(own, self._mode)
        fitting = converted_inputs.fits(table, recorded)
        batch = converted_inputs.replayed(own, self._mode, recorded) if fitting else None
        if batch is None or not converted_inputs.suits(batch, self.spec):
            self.give_up({"inputs": table, **fields})
        self.expect(step, table, **fields)
        return batch


def _probed(logs: Entry, kind: str) -> Entry:
    prefix = f"{LOG_PREFIX}{kind}:"
    return {
        name[len(prefix) :]: np.asarray(x) for name, x in logs.items() if name.startswith(prefix)
    }


def own_logs(logs: Entry) -> Entry:
    """What the program itself logged."""
    return {name: value for name, value in logs.items() if not name.startswith(LOG_PREFIX)}


def as_numpy(table: Entry) -> Entry:
    return {name: np.asarray(x.numpy() if tf.is_tensor(x) else x) for name, x in table.items()}

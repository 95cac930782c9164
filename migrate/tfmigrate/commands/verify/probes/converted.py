"""The probe in the converted program. It takes over the loops of keras_support."""

from __future__ import annotations

import contextlib
import functools
import sys
import types
from typing import Any, Iterator

from . import accelerators, converted_inputs, exports, tensors
from .converted_loops import LoopProbe
from .converted_sharing import EvaluationInput, TrainingInput, patch_evaluation
from .converted_steps import DatasetRun, Follower, as_numpy, own_logs
from .converted_tracing import Tracer
from .job import Job
from .patching import Function, Patch, after_import, wrap
from .randomness import SEED, Noise
from .recording import EVAL, PREDICT, TRAIN, Entry, Writer


class _Batches:
    """Stands in for the dataset of an evaluation or a prediction."""

    def __init__(self, dataset: Any) -> None:
        self.own, self.element_spec = EvaluationInput(dataset), dataset.element_spec
        self.run: DatasetRun | None = None

    def __iter__(self) -> Iterator[Any]:
        assert self.run is not None
        while True:
            batch = self.run.next_batch()
            if batch is None:
                return
            yield batch


class _Probe:
    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self._batches: _Batches | None = None  # Those of the run that is starting.
        self._evaluations: list[DatasetRun] = []

    def patch_cluster(self, module: Any) -> None:
        follower = self._follower
        facts = accelerators.configure(sys.modules["tensorflow"], follower.job)
        follower.writer.log("runtime", keras=__import__("keras").__version__, **facts)
        module.secrets = types.SimpleNamespace(randbits=lambda bits: SEED)

        @wrap(module, "shared_seed")
        def _(original: Function, seed: int | None = None) -> int:
            original(seed)
            caller = sys._getframe(2).f_globals["__name__"]
            follower.seeds_asked += seed is None and "keras_support" not in caller
            return SEED if seed is None else seed

    def patch_arrays(self, module: Any) -> None:
        @wrap(module, "_batched")
        def _(original: Function, x: Any, y: Any, size: int, epochs: Any, shuffle: bool) -> Any:
            if shuffle:
                self._follower.noise.used.add("array shuffle")
            return original(x, y, size, epochs, False)

    def patch_training(self, module: Any) -> None:
        @wrap(module.Training, "__init__")
        def _init(original: Function, training: Any, model: Any, batches: Any, *args: Any) -> None:
            own = TrainingInput(self._follower, module, batches.own.dataset, model.strategy)
            training.probe_input, training.probe_run = (
                own,
                DatasetRun(self._follower, model, TRAIN, own),
            )
            training.probe_feed = converted_inputs.Feed(own.share_spec or training.probe_run.spec)
            original(training, model, training.probe_feed.dataset, *args)

        @wrap(module.Training, "rewind")
        def _rewind(original: Function, training: Any) -> None:
            training.probe_run.rewind()
            original(training)

        @wrap(module.Training, "run")
        def _run(original: Function, training: Any, count: int, last_step: int) -> int:
            training.probe_feed.batch = training.probe_input.fed(training.probe_run.next_batch())
            if training.probe_feed.batch is None:
                training.exhausted = True
                training.model.stop_training |= training.probe_run.over
                return 0
            try:
                ran: int = original(training, 1, last_step)
            except FloatingPointError:  # The step that made the loss NaN is the one to show.
                training.probe_run.record(as_numpy(training._logs), {})
                raise

            def retake() -> tuple[Entry, Entry]:
                with contextlib.suppress(FloatingPointError):
                    original(training, 1, sys.maxsize)
                return as_numpy(training._logs), {}

            training.probe_logs = {k: x.numpy() for k, x in own_logs(training._logs).items()}
            training.probe_run.record(as_numpy(training._logs), {}, retake)
            return ran

        @wrap(module.Training, "logs")
        def _logs(original: Function, training: Any) -> Any:
            return dict(training.probe_logs)  # A late step may have run since.

    def patch_loops(self, module: Any) -> None:
        keys = self._follower.keys

        @wrap(module, "_dataset")
        def _dataset(original: Function, *args: Any) -> _Batches:
            self._batches = _Batches(original(*args))
            return self._batches

        @wrap(module, "_start")
        def _start(original: Function, model: Any, phase: str, *args: Any, **kwargs: Any) -> Any:
            batches = self._batches
            assert batches is not None
            mode = EVAL if phase == "test" else PREDICT
            batches.run = DatasetRun(self._follower, model, mode, batches.own)
            self._evaluations += [batches.run] if mode == EVAL else []
            callback_list = original(model, phase, *args, **kwargs)
            self._batches = batches
            return callback_list

        @wrap(module, "_compiled")
        def _compiled(original: Function, *args: Any) -> Function:
            assert self._batches is not None and self._batches.run is not None
            run = self._batches.run
            evaluating, compiled = run in self._evaluations, original(*args)

            def step(batch: Any) -> Any:
                if evaluating:
                    logs, metrics = compiled(batch)
                    run.record(as_numpy(logs), {})
                    return own_logs(logs), metrics
                outputs, logs = compiled(batch)
                run.record(as_numpy(logs), as_numpy(tensors.flatten(outputs, "outputs")))
                return outputs, own_logs(logs)

            return step

        @wrap(module._CallbackList, "tell")
        def _tell(original: Function, callback_list: Any, event: str, *args: Any) -> None:
            if event == "test_end":
                run = self._evaluations.pop()
                run.end(metrics=as_numpy(tensors.flatten(args[0], "metrics")))
                run.release()
            original(callback_list, event, *args)

        @wrap(module, "fit")
        def _fit(original: Function, *args: Any, **kwargs: Any) -> Any:
            keys.in_training = True
            try:
                return original(*args, **kwargs)
            finally:
                keys.in_training = False


def install(job: Job, writer: Writer, noise: Noise) -> None:
    follower = Follower(job, writer, noise)
    probe, tracer = _Probe(follower), Tracer(follower)
    noise.switch = tracer.switch
    exports.install(job.project, writer, follower.keys)
    patches: dict[str, Patch] = {
        "_core.cluster": probe.patch_cluster,
        "data.inputs": probe.patch_arrays,
        "_engine.training": probe.patch_training,
        "_engine.loops": probe.patch_loops,
        "_distribute.distributed_evaluation": functools.partial(patch_evaluation, follower),
        "_core.variables": tracer.patch_variables,
        "v1.variable_sharing": tracer.patch_sharing,
        "optimizers.optimizers": tracer.patch_optimizers,
        "_distribute.gradients": tracer.patch_gradients,
        "_engine.model": tracer.patch_model,
        "v1.custom_optimizer": tracer.patch_custom_optimizer,
        "v1.graphs.fed_model": LoopProbe(follower, tracer).patch_model,
    }
    for module, patch in patches.items():
        after_import(f"keras_support.{module}", patch)
    after_import("keras.src.optimizers.base_optimizer", tracer.patch_keras_optimizer)

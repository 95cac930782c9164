"""The probe in the original. It works on graphs and `Session.run`, which all programs share."""

from __future__ import annotations

import contextlib
import functools
import inspect
import math
import numbers
import random
import weakref
from typing import Any

from . import exports, graphs, legacy_inputs, legacy_roles, legacy_variables, tensors
from .job import Job
from .legacy_loops import Loop
from .legacy_plans import Gradients, Plan, notes_on
from .legacy_restarts import RestartRace
from .legacy_retakes import Call
from .legacy_steps import Recorder, Run
from .legacy_variables import Variables
from .patching import Function, after_import, tf, user_line, wrap
from .randomness import Noise, host_state
from .recording import EVAL, PREDICT, TRAIN, Entry, Writer

_TF = "tensorflow.python."


def _switch() -> Any:
    """False, so that initializers draw as usual, until a compared step feeds it."""
    if "Initializer" in tf.compat.v1.get_default_graph().get_name_scope():
        return None
    with tf.init_scope():
        if tf.executing_eagerly():
            return None
        graph = tf.compat.v1.get_default_graph()
        notes = notes_on(graph)
        if notes.switch is None:
            with graph.name_scope("tfmigrate/"):
                notes.switch = tf.compat.v1.placeholder_with_default(False, [])
        return notes.switch


def _as_tensors(table: Entry) -> Entry:
    return {name: tf.convert_to_tensor(value) for name, value in table.items()}


class _Probe:
    def __init__(self, job: Job, writer: Writer, noise: Noise) -> None:
        self._job, self._writer = job, writer
        self._recorder = Recorder(job, writer, noise)
        self.keys = self._recorder.keys
        self._runs: weakref.WeakKeyDictionary[Any, dict[Plan, Run]] = weakref.WeakKeyDictionary()
        self._loops: weakref.WeakKeyDictionary[Any, Loop] = weakref.WeakKeyDictionary()
        self._sources: weakref.WeakKeyDictionary[Any, dict[Any, Any]] = weakref.WeakKeyDictionary()
        self._latest_evaluation: Run | None = None
        self._input_line = ""
        self._multiplier = None
        if job.multiply_batches:
            self._multiplier = legacy_inputs.BatchMultiplier(job.all_replicas, job.project)

    def patch_gradients(self, module: Any) -> None:
        @wrap(module, "_GradientsHelper")
        def _(original: Function, ys: Any, xs: Any, *args: Any, **kwargs: Any) -> Any:
            found = original(ys, xs, *args, **kwargs)
            if graphs.in_function() or not found:
                return found
            loss, pairs = tf.convert_to_tensor(tf.nest.flatten(ys)[0]), []
            for x, gradient in zip(xs if isinstance(xs, (list, tuple)) else [xs], found):
                if gradient is not None:
                    op = graphs.variable_op(x) if isinstance(x, tf.Tensor) else x.op
                    pairs.append((op, gradient))
            notes_on(tf.compat.v1.get_default_graph()).gradients.append(Gradients(loss, pairs))
            return found

    def patch_optimizer(self, module: Any) -> None:
        @wrap(module.Optimizer, "__init__")
        def _(original: Function, optimizer: Any, *args: Any, **kwargs: Any) -> None:
            original(optimizer, *args, **kwargs)
            line = user_line(self._job.project)
            notes_on(tf.compat.v1.get_default_graph()).optimizers.append((optimizer, line))

    def patch_hooks(self, module: Any) -> None:
        @wrap(module.StopAtStepHook, "__init__")
        def _(original: Function, hook: Any, *args: Any, **kwargs: Any) -> None:
            original(hook, *args, **kwargs)
            steps = hook._last_step or hook._num_steps
            known = isinstance(steps, numbers.Real) and math.isfinite(steps)
            self._recorder.late_steps.last_step = int(steps) if known else None

    def patch_estimator(self, module: Any) -> None:
        wrap(module.Estimator, "_call_model_fn")(self._call_model_fn)
        wrap(module.Estimator, "_extract_keys")(self._extract_keys)
        wrap(module.Estimator, "_call_input_fn")(self._call_input_fn)
        wrap(module.Estimator, "train")(self._train)
        wrap(module.Estimator, "_evaluate_run")(self._evaluate)

    def _train(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        self.keys.in_training = True
        try:
            return original(*args, **kwargs)
        finally:
            self.keys.in_training = False

    def _evaluate(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        self._latest_evaluation = None
        found = original(*args, **kwargs)
        if self._latest_evaluation is not None:
            metrics = found[0] if isinstance(found, tuple) else found  # contrib adds the step.
            self._latest_evaluation.end(metrics=tensors.flatten(metrics, "metrics"))
        return found

    def patch_contrib_estimator(self, module: Any) -> None:
        """That of contrib.learn takes the same steps in other methods."""
        base = module.BaseEstimator
        wrap(base, "_train_model")(self._train)
        wrap(base, "_evaluate_model")(self._evaluate)
        wrap(base, "_filter_predictions")(self._extract_keys)

        def run(mode: str, original: Function, estimator: Any, input_fn: Any, **kw: Any) -> Any:
            call = functools.partial(self._call_input_fn, lambda *_: input_fn(), estimator)
            return original(estimator, input_fn=lambda: call(input_fn, mode), **kw)

        for name, mode in (("train", TRAIN), ("evaluate", EVAL), ("infer", PREDICT)):
            wrap(base, f"_{name}_model")(functools.partial(run, mode))

        @wrap(module.Estimator, "_call_model_fn")
        def _(original: Function, *args: Any, **kwargs: Any) -> Any:
            def call(*_: Any) -> Any:
                return original(*args, **kwargs)

            estimator, features, labels, mode = args[:4]
            labels = None if mode == PREDICT else labels  # It makes some up.
            return self._call_model_fn(call, estimator, features, labels, mode, None)

    def patch_tpu_estimator(self, module: Any) -> None:
        """It calls the input function itself, without its base class."""
        wrap(module.TPUEstimator, "_call_input_fn")(self._call_input_fn)

    def _call_input_fn(
        self, original: Function, estimator: Any, input_fn: Any, mode: str, *args: Any, **kw: Any
    ) -> Any:
        notes_on(tf.compat.v1.get_default_graph()).has_input = True
        code = getattr(getattr(input_fn, "func", input_fn), "__code__", None)
        frames = [(code.co_filename, code.co_firstlineno)] if code else []
        self._input_line = user_line(self._job.project, frames)
        call = functools.partial(original, estimator, input_fn, mode, *args, **kw)
        if mode != TRAIN or self._multiplier is None:
            return call()
        whole = _batch_is_global(estimator)
        if not whole and getattr(estimator, "_train_distribution", None) is not None:
            self._writer.log("strategy")
            asks = "input_context" in inspect.signature(input_fn).parameters
            whole = asks != self._job.second_guess
        if whole:
            return call()
        result, multiplied = self._multiplier.call(call)
        self._writer.log("batch", multiplied=multiplied)
        return result

    def _call_model_fn(
        self, original: Function, estimator: Any, features: Any, labels: Any, mode: str, config: Any
    ) -> Any:
        if not notes_on(tf.compat.v1.get_default_graph()).has_input:  # It is being exported.
            return original(estimator, features, labels, mode, config)
        inputs = {**tensors.flatten(features, "features"), **tensors.flatten(labels, "labels")}
        generators = host_state()
        with contextlib.ExitStack() as stack:
            stack.callback(random.setstate, random.getstate())  # Keras 2 draws its seeds there.
            if self._multiplier is not None and mode == TRAIN:
                params = vars(estimator).get("_params", vars(estimator).get("params"))
                stack.enter_context(self._multiplier.settings(params))
            spec = original(estimator, features, labels, mode, config)
        self._recorder.generators_drifted |= generators != host_state()
        inputs = _as_tensors(inputs)
        if mode == PREDICT:  # The caller may yet choose among the outputs.
            notes_on(tf.compat.v1.get_default_graph()).prediction_inputs = inputs
            return spec
        outputs = _as_tensors(tensors.flatten(spec.predictions, "outputs"))
        anchor = spec.train_op if mode == TRAIN else spec.loss
        pairs = spec.eval_metric_ops.items() if mode == EVAL else ()
        updates = {f"metrics/{name}": x[1] for name, x in pairs if isinstance(x, (tuple, list))}
        updates.pop("metrics/loss", None)  # contrib's heads list the loss among them.
        plan = Plan(mode, [anchor], inputs, spec.loss, outputs, metrics=updates)
        if mode == TRAIN:
            fetched = tf.nest.flatten(plan.fetches(), expand_composites=True)
            legacy_variables.order_updates(plan.ops, [x for x in fetched if x is not None])
        self._add(plan)
        return spec

    def _extract_keys(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        chosen = original(*args, **kwargs)
        inputs = notes_on(tf.compat.v1.get_default_graph()).prediction_inputs
        if inputs is not None:
            outputs = _as_tensors(tensors.flatten(chosen, "outputs"))
            # An output that is only a variable is also behind the call that restores it.
            computed = graphs.descendants(inputs.values()) | {x.op for x in inputs.values()}
            anchors = [x for x in outputs.values() if x.op in computed] or list(outputs.values())
            self._add(Plan(PREDICT, anchors, inputs, None, outputs))
        return chosen

    def _add(self, plan: Plan) -> None:
        plan.lines["input"] = self._input_line
        notes_on(plan.graph).plans.append(plan)

    def patch_session(self, module: Any) -> None:
        wrap(module.BaseSession, "run")(self._run)

        @wrap(module.BaseSession, "__init__")
        def _open(
            original: Function,
            session: Any,
            target: str = "",
            graph: Any = None,
            config: Any = None,
        ) -> None:
            given = module.context.context().config if config is None else config
            original(session, target, graph, _adjusted(given))

        @wrap(module.BaseSession, "close")
        def _(original: Function, session: Any) -> None:
            for run in self._runs.pop(session, {}).values():
                run.end()
                run.release()
            if session in self._loops:
                self._loops.pop(session).interrupt()
            original(session)

    def _run(
        self,
        original: Function,
        session: Any,
        fetches: Any,
        feed_dict: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        graph, fetch = session.graph, functools.partial(original, weakref.proxy(session))
        notes, (ops, race) = notes_on(graph), _behind(graph, fetches)
        notes.sources = self._sources.setdefault(session, {})  # Each has values of its own.
        batch = race.settled(lambda some: original(session, some, feed_dict))

        def feeds(more: Any) -> Any:
            switched = {} if notes.switch is None else {notes.switch: True}
            return {**more, **batch, **(feed_dict or {}), **switched}

        call = Call(
            lambda more, fed: original(session, [fetches, more], feeds(fed), *args, **kwargs),
            lambda others, fed: original(session, others, feeds(fed)),
        )

        plan = next((plan for plan in notes.plans if not plan.anchors.isdisjoint(ops)), None)
        if plan is not None:
            runs = self._runs.setdefault(session, {})
            if plan not in runs:
                runs[plan] = Run(self._recorder, plan.mode, plan, fetch)
            if plan.mode == EVAL:
                self._latest_evaluation = runs[plan]
            return runs[plan].step(call, ops)

        # A graph for which an Estimator has asked for input is its own, and so are the sessions.
        if not notes.has_input and session not in self._loops:
            self._loops[session] = Loop(self._recorder, graph, fetch)
        loop = self._loops.get(session)
        if loop:
            loop.feeders.note([op for op in ops if op.type.startswith("QueueEnqueue")])
        plan = loop.plan_for(fetches, feed_dict or {}) if loop else None
        if loop and plan:
            return loop.step(plan, call, feed_dict or {})
        result = original(session, fetches, {**batch, **(feed_dict or {})}, *args, **kwargs)
        writes = {op: x for op in ops for x in [graphs.written_variable(op)] if x is not None}
        for op, variable in writes.items():
            if op.type in ("Assign", "AssignVariableOp"):
                notes.sources[variable] = op.inputs[1]
        if loop and writes and any(map(Variables(graph).name_of, writes.values())):
            loop.interrupt()
        return result


def _adjusted(given: Any) -> Any:
    config = type(given)()
    config.CopyFrom(given)
    config.allow_soft_placement = True  # What is pinned to a GPU runs on the CPU.
    # A folded shape waits for the op that made its tensor, even if that is fed. So a step that is
    # taken again would read another batch.
    rewrites = config.graph_options.rewrite_options
    rewrites.constant_folding = rewrites.OFF
    return config


def _batch_is_global(estimator: Any) -> bool:
    """Whether the program itself divides one batch between its replicas."""
    if any(kind.__name__ == "TPUEstimator" for kind in type(estimator).__mro__):
        return True
    return "replicate_model_fn" in getattr(estimator._model_fn, "__qualname__", "")


def _behind(graph: Any, fetches: Any) -> tuple[set[Any], RestartRace]:
    elements = graphs.elements(graph, tensors.flatten(fetches, "")).values()
    known = notes_on(graph).calls
    key = frozenset(element.name for element in elements)
    if key not in known:
        ops = graphs.ancestors(elements)
        known[key] = ops, RestartRace(ops, graph)
    return known[key]


def install(job: Job, writer: Writer, noise: Noise) -> None:
    probe = _Probe(job, writer, noise)
    if job.unfed:
        writer.log("unfed steps")
    noise.switch = _switch
    exports.install(job.project, writer, probe.keys)
    legacy_inputs.keep_array_order(noise)
    if job.workers > 1:
        legacy_roles.watch(job.project, writer)
    after_import(f"{_TF}ops.gradients_util", probe.patch_gradients)
    after_import(f"{_TF}training.optimizer", probe.patch_optimizer)
    after_import(f"{_TF}training.basic_session_run_hooks", probe.patch_hooks)
    after_import(f"{_TF}client.session", probe.patch_session)
    after_import("tensorflow_estimator.python.estimator.estimator", probe.patch_estimator)
    after_import(
        "tensorflow.contrib.learn.python.learn.estimators.estimator", probe.patch_contrib_estimator
    )
    after_import(
        "tensorflow_estimator.python.estimator.tpu.tpu_estimator", probe.patch_tpu_estimator
    )
    after_import(
        f"{_TF}framework.versions",
        lambda module: writer.log("runtime", tensorflow=module.VERSION, device="CPU"),
    )

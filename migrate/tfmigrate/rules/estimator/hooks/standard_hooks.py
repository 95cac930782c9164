"""TF1's own hooks, and those for early stopping."""

import ast
import dataclasses
import re

from tfmigrate.analysis.estimators import estimators, hook_names
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Unsupported
from tfmigrate.engine.registry import calls, calls_in
from tfmigrate.engine.tables import Rewrite, equivalents, rewrites

HOOK_DIFFERS = Code(
    "TFM312",
    Severity.NOTE,
    "A standard hook's callback differs a little",
    "The callback serves the same end, but writes something else or is no longer needed.",
    "Check that what reads its output still works.",
    before="tf.train.ProfilerHook(save_steps=100, output_dir=logs)",
    after="Profile(save_steps=100, output_dir=logs)",
)

_PACE = "eval_dir=None, min_steps=0, run_every_secs=60, run_every_steps=None"
# For each: the callback, what TF1 called its limit, and which way is better.
_EARLY_STOPPING = {
    "stop_if_higher_hook": ("StopAtTarget", "threshold", "max"),
    "stop_if_lower_hook": ("StopAtTarget", "threshold", "min"),
    "stop_if_no_increase_hook": ("StopOnPlateau", "max_steps_without_increase", "max"),
    "stop_if_no_decrease_hook": ("StopOnPlateau", "max_steps_without_decrease", "min"),
}


def _experimental(name: str) -> list[str]:
    modules = ("estimator.experimental", "contrib.estimator", "python.estimator.early_stopping")
    return [f"tf.{module}.{name}" for module in modules]


@calls_in(
    {
        name: f"estimator, metric_name, {limit}, {_PACE}"
        for member, (_, limit, _) in _EARLY_STOPPING.items()
        for name in _experimental(member)
    }
)
def stop_on_metric(call: Call) -> str:
    kind, limit, mode = _EARLY_STOPPING[call.member]
    return _without_estimator(call, 2).rewrite(
        call.support(f"callbacks.{kind}"),
        drop=["estimator"],
        rename={limit: "limit"},
        by_position=min(max(len(call.node.args) - 1, 0), 2),
        add={"mode": call.literal(mode)},
    )


def _without_estimator(call: Call, count: int) -> Call:
    """The call, with its first arguments after the Estimator bound first, so they stay in place."""
    return call.leading([name for name in call.arguments if name != "estimator"][:count])


@calls(
    *_experimental("make_early_stopping_hook"),
    signature="estimator, should_stop_fn, run_every_secs=60, run_every_steps=None",
)
def stop_when(call: Call) -> str:
    function = call.support("callbacks.StopWhen")
    return _without_estimator(call, 1).rewrite(function, drop=["estimator"], by_position=1)


@calls(
    *_experimental("make_stop_at_checkpoint_step_hook"),
    signature="estimator, last_step, wait_after_file_check_secs=30",
)
def stop_at_step(call: Call) -> str:
    return f"{call.support('callbacks.StopAtStep')}(last_step={call['last_step']})"


@calls(
    *_experimental("InMemoryEvaluatorHook"),
    signature="estimator, input_fn, steps=None, hooks=None, name=None, every_n_iter=100",
)
def in_memory_evaluator(call: Call) -> str:
    found = estimators(call.project)
    given = found.sites_of(call.arguments.get("estimator", call.node))
    trained = {_made_of(site) for use in found.uses if use.kind == "train" for site in use.sites}
    if given and trained and trained.isdisjoint(map(_made_of, given)):
        raise Unsupported(
            "this hook evaluates another Estimator than the one that is trained",
            "Evaluate that one in a saving listener, or give the hook the one that is trained.",
        )
    call.report(HOOK_DIFFERS, "it now evaluates the model that is being trained")
    return _without_estimator(call, 1).rewrite(
        call.support("callbacks.EvaluateEvery"),
        drop=["estimator"],
        rename={"hooks": "callbacks", "every_n_iter": "every_n_steps"},
        by_position=1,
    )


def _made_of(estimator: ast.Call) -> frozenset[str]:
    """Its arguments, but for those that only say where and when it saves."""
    named = (x.value for x in estimator.keywords if x.arg not in ("model_dir", "config"))
    return frozenset(map(ast.unparse, [*estimator.args, *named]))


equivalents(dict.fromkeys(_experimental("read_eval_metrics"), "callbacks.read_eval_metrics"))
equivalents(dict.fromkeys(hook_names("SecondOrStepTimer"), "callbacks.StepTimer"))


_SAVER = Rewrite(
    "callbacks.SaveEvery",
    "checkpoint_dir save_secs save_steps saver checkpoint_basename -scaffold listeners "
    "-save_graph_def",
    by_position=4,
)
rewrites([*hook_names("CheckpointSaverHook"), "tf.contrib.tpu.AsyncCheckpointSaverHook"], _SAVER)


@calls(
    *hook_names("StepCounterHook"),
    signature="every_n_steps=100, every_n_secs=None, output_dir=None, summary_writer=None",
)
def step_counter(call: Call) -> str:
    call.report(HOOK_DIFFERS, "steps per second now go to the log, and not to TensorBoard")
    pace = call["every_n_steps"] if call.given("every_n_steps") else "100"
    return f"{call.support('callbacks.Summaries')}(every_n_steps=None, log_every_n_steps={pace})"


_SUMMARIES = Rewrite(
    "callbacks.Summaries",
    "save_steps>every_n_steps -save_secs output_dir>directory summary_writer>directory -scaffold "
    "-summary_op",
    add={"log_every_n_steps": "None"},
    report=(HOOK_DIFFERS, "it now writes all of the model's summaries, counted in steps"),
)


@calls(*hook_names("SummarySaverHook"), signature=_SUMMARIES.signature)
def summary_saver(call: Call) -> str:
    unused = "output_dir" if call.given("summary_writer") else "summary_writer"
    if call.given("summary_writer"):
        folder = f"{call.operand('summary_writer')}.get_logdir()"
        call.editor.replace(call.arguments["summary_writer"], folder)
    parameters = re.sub(rf"{unused}>\w+", f"-{unused}", _SUMMARIES.parameters)
    return dataclasses.replace(_SUMMARIES, parameters=parameters)(call)


_DIFFERING = {
    "NanTensorHook": Rewrite(
        "keras.callbacks.TerminateOnNaN",
        "-loss_tensor -fail_on_nan_loss",
        report=(HOOK_DIFFERS, "it now watches the model's loss, on which `fit` fails if it is NaN"),
    ),
    "ProfilerHook": Rewrite(
        "callbacks.Profile",
        "save_steps save_secs output_dir -show_dataflow -show_memory",
        report=(HOOK_DIFFERS, "it now writes traces for TensorBoard's profiler, not timelines"),
    ),
    "GlobalStepWaiterHook": Rewrite(
        "keras.callbacks.Callback",
        "-wait_until_step",
        report=(HOOK_DIFFERS, "workers now take every step together, so none waits for another"),
    ),
}
for _name, _row in _DIFFERING.items():
    rewrites(hook_names(_name), _row)

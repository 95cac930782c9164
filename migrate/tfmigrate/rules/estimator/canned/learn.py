"""The Estimator, RunConfig and Experiment of contrib.learn become those of tf.estimator."""

import ast

from tfmigrate.analysis.estimators import (
    ESTIMATOR,
    EVAL_SPEC,
    RUN_CONFIG,
    SIGNATURES,
    SPEC,
    TRAIN_SPEC,
)
from tfmigrate.analysis.flow import Function
from tfmigrate.analysis.modules import is_called, module_of, parameters, parent, returns_of, uses_of
from tfmigrate.analysis.node_forms import argument
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing.naming import free_name
from tfmigrate.engine.context import Call, Context, Site, Unsupported
from tfmigrate.engine.registry import calls, name_rule, project_rule
from tfmigrate.engine.tables import Rewrite, rewrites
from tfmigrate.rules.estimator.canned.learn_names import ESTIMATORS, LEARN, paths
from tfmigrate.rules.estimator.canned.learn_runs import with_metrics
from tfmigrate.rules.estimator.run_config import DEVICE_SETTINGS

EXPERIMENT_PACE = Code(
    "TFM707",
    Severity.NOTE,
    "An experiment evaluates after each checkpoint",
    "contrib.learn also waited for `min_eval_frequency` steps, and for some seconds at the start.",
    "To evaluate less often, save less often, or raise the evaluation's `throttle_secs`.",
    before="tf.contrib.learn.Experiment(model, train_fn, eval_fn, min_eval_frequency=500)",
)

_EXPERIMENTS = paths("Experiment", "experiment")
SIGNATURES |= dict.fromkeys(
    _EXPERIMENTS,
    "estimator, train_input_fn, eval_input_fn, eval_metrics=None, train_steps=None, "
    "eval_steps=100, train_monitors=None, eval_hooks=None, local_eval_frequency=None, "
    "eval_delay_secs=120, continuous_eval_throttle_secs=60, min_eval_frequency=None, "
    "delay_workers_by_global_step=False, export_strategies=None, train_steps_per_iteration=None, "
    "checkpoint_and_export=False, saving_listeners=None, check_interval_secs=5",
)
_DEVICES = ("master", "num_cores", "log_device_placement", "gpu_memory_fraction")


@calls(
    *paths("RunConfig", "estimators", "estimators.run_config"),
    signature=f"{', '.join(_DEVICES)}, tf_random_seed, save_summary_steps, save_checkpoints_secs, "
    "save_checkpoints_steps, keep_checkpoint_max, keep_checkpoint_every_n_hours, "
    "log_step_count_steps, protocol, evaluation_master, model_dir, session_config",
)
def run_config(call: Call) -> str:
    for name in filter(call.given, _DEVICES):
        call.report(DEVICE_SETTINGS, f"{name} no longer has an effect")
    return call.rewrite(call.spell(RUN_CONFIG), drop=[*_DEVICES, "evaluation_master"])


rewrites(
    paths("ModelFnOps", "estimators", "estimators.model_fn"),
    Rewrite(
        SPEC,
        "mode predictions loss train_op eval_metric_ops !output_alternatives training_chief_hooks "
        "training_hooks scaffold",
    ),
)


@calls(*ESTIMATORS, signature="model_fn, model_dir, config, params, feature_engineering_fn")
def estimator(call: Call) -> str:
    call.refuse("feature_engineering_fn")
    functions = call.project.functions(call.arguments.get("model_fn"))
    if not functions or not all(map(_fits, functions)):
        raise Unsupported(
            "this Estimator's model function was not found, or takes `model_dir`",
            "Give it the parameters features, labels, mode and params, and convert again.",
        )
    return call.rewrite(call.spell(ESTIMATOR), drop=["feature_engineering_fn"])


def _fits(function: Function) -> bool:
    given = parameters(function.node)[function.bound :]
    if len(given) < 2 or any(each.arg == "model_dir" for each in given):
        return False
    inside = returns_of(function.node)
    return bool(inside) and all(
        each.arg == name or free_name(inside[0], name) == name
        for each, name in zip(given, ("features", "labels"), strict=False)
    )


@project_rule
def model_functions(context: Context) -> None:
    """They took features and labels by position, and could return a tuple."""
    project = context.project
    given = [argument(site, 0, "model_fn") for site in project.calls_of(*ESTIMATORS)]
    found = {each.node: each for node in given for each in project.functions(node) if _fits(each)}
    for node, function in found.items():
        editor, own = context.editor(node), parameters(node)[function.bound :]
        for parameter, name in zip(own, ("features", "labels"), strict=False):
            bindings = module_of(node).scopes[node].bindings[parameter.arg]
            places = {*bindings, *uses_of(parameter, parameter.arg)}
            for place in places if parameter.arg != name else ():
                editor.rename(place, name)
        triples = [x for x in returns_of(node) if isinstance(x, ast.Tuple) and len(x.elts) == 3]
        for triple in triples:
            fields = ", ".join(map(editor.text, triple.elts))
            editor.replace(triple, f"{context.spell(node, SPEC)}(mode, {fields})")
        if triples and all(each.arg != "mode" for each in own):
            end = module_of(node).span(own[1])[1]
            editor.replace_between(end, end, ", mode")


@name_rule(*paths("MetricSpec", "metric_spec"))
def metric_spec(site: Site) -> str:
    return site.support("v1.MetricSpec")


@name_rule(
    *(f"{LEARN}.io.{kind}_input_fn" for kind in ("numpy", "pandas")),
    *(x for kind in ("numpy", "pandas") for x in paths(f"{kind}_input_fn", "learn_io")),
    *(f"{LEARN}.python.learn.learn_io.{x}_io.{x}_input_fn" for x in ("numpy", "pandas")),
)
def array_input(site: Site) -> str | None:
    """These shuffled unless they were told not to."""
    call = parent(site.node)
    if not is_called(site.node):
        return None
    if len(call.args) < 5 and all(each.arg != "shuffle" for each in call.keywords):
        end = max(module_of(call).span(each)[1] for each in [*call.args, *call.keywords])
        site.editor.replace_between(end, end, ", shuffle=True")
    return site.spell(f"tf.estimator.inputs.{site.member}")


@calls(*_EXPERIMENTS, signature=SIGNATURES[_EXPERIMENTS[0]])
def experiment(call: Call) -> str:
    def passed(**names: str) -> list[str]:
        return [f"{new}={call[old]}" for new, old in names.items() if old in call.arguments]

    training = passed(max_steps="train_steps", hooks="train_monitors")
    training += passed(saving_listeners="saving_listeners")
    scoring = passed(steps="eval_steps", exporters="export_strategies")
    if call.given("eval_metrics"):
        scoring.append(f"hooks={with_metrics(call, 'eval_metrics', 'eval_hooks')}")
    else:
        scoring += passed(hooks="eval_hooks")
    call.report(EXPERIMENT_PACE, "the experiment now evaluates after each checkpoint")
    given = [
        call["estimator"],
        f"{call.spell(TRAIN_SPEC)}({', '.join([call['train_input_fn'], *training])})",
        f"{call.spell(EVAL_SPEC)}({', '.join([call['eval_input_fn'], *scoring])}, throttle_secs=0)",
        *passed(steps_per_round="train_steps_per_iteration"),
    ]
    start = f"\n{call.editor.indentation(call.statement)}{module_of(call.node).indent_unit}"
    return f"{call.support('v1.Experiment')}({','.join(start + x for x in given)})"


@calls(
    *paths("learn_runner.run"),
    signature="experiment_fn, output_dir, schedule, run_config, hparams",
)
def run_experiment(call: Call) -> str:
    names = ["run_config", "hparams"] if call.given("run_config") else ["output_dir"]
    made = f"{call.operand('experiment_fn')}({', '.join(f'{x}={call.get(x)}' for x in names)})"
    if call.constant("schedule") in (None, "train_and_evaluate"):
        return f"{made}.train_and_evaluate()"
    return f"{made}.run({call['schedule']})"


_EXPORTS = ("utils", "utils.saved_model_export_utils")


@calls(
    *paths("make_export_strategy", *_EXPORTS),
    f"{LEARN}.utils.saved_model_export_utils.make_export_strategy",
    signature="serving_input_fn, default_output_alternative_key, assets_extra, as_text, "
    "exports_to_keep, strip_default_attrs",
)
def export_strategy(call: Call) -> str:
    call.refuse("default_output_alternative_key")
    return call.rewrite(
        call.spell("tf.estimator.FinalExporter"),
        first=[call.literal("Servo")],
        drop=["default_output_alternative_key", "exports_to_keep", "strip_default_attrs"],
        rename={"serving_input_fn": "serving_input_receiver_fn"},
    )


@calls(
    *paths("InputFnOps", "utils", "utils.input_fn_utils"),
    f"{LEARN}.utils.input_fn_utils.InputFnOps",
    signature="features, labels, default_inputs",
)
def serving_input(call: Call) -> str:
    receiver_class = call.spell("tf.estimator.export.ServingInputReceiver")
    return f"{receiver_class}({call['features']}, {call['default_inputs']})"

"""RunConfig becomes the arguments of callbacks, or `RunSettings` where it is passed around."""

import ast
from dataclasses import dataclass, field

from tfmigrate.analysis.estimators import RUN_CONFIG, SIGNATURES, arguments, estimators
from tfmigrate.analysis.modules import bindings_of, block_of, function_of, position, statement_of
from tfmigrate.analysis.node_forms import all_arguments
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.signatures import is_none
from tfmigrate.analysis.statements import followed_alone
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Context, Site
from tfmigrate.engine.registry import calls, node_rule
from tfmigrate.engine.tables import equivalents

DEVICE_SETTINGS = Code(
    "TFM402",
    Severity.WARNING,
    "Session and device settings are gone",
    "There is no session to configure. Training uses every GPU that the process can see.",
    "A plain allow_growth = True is kept. Choose GPUs with CUDA_VISIBLE_DEVICES, "
    "and set threads with TF_NUM_INTRAOP_THREADS and TF_NUM_INTEROP_THREADS.",
)

_KEPT = (
    "model_dir",
    "tf_random_seed",
    "save_summary_steps",
    "save_checkpoints_steps",
    "save_checkpoints_secs",
    "keep_checkpoint_max",
    "keep_checkpoint_every_n_hours",
    "log_step_count_steps",
)
_DEVICES = ("session_config", "device_fn")


def config_arguments(project: Project, call: ast.Call) -> dict[str, ast.expr] | None:
    """What a `RunConfig(...)` call, with any `.replace(...)` right behind it, was given."""
    if project.called(call) == RUN_CONFIG:
        return arguments(call, RUN_CONFIG)
    if not isinstance(call.func, ast.Attribute) or call.func.attr != "replace":
        return None
    base = call.func.value
    earlier = config_arguments(project, base) if isinstance(base, ast.Call) else None
    changes = arguments(call, RUN_CONFIG)
    return None if earlier is None or changes is None else earlier | changes


@dataclass
class Dissolved:
    """A config that only one Estimator sees, so that its values can go straight to callbacks."""

    values: dict[str, ast.expr] = field(default_factory=dict)
    statement: ast.stmt | None = None


def dissolve(project: Project, config: ast.expr | None, site: ast.Call) -> Dissolved | None:
    if config is None or is_none(config):
        return Dissolved()
    call = followed_alone(config)
    values = config_arguments(project, call) if isinstance(call, ast.Call) else None
    if values is None or call is config:
        return None if values is None else Dissolved(values)
    statement, here = statement_of(call), statement_of(site)
    if function_of(call) is not function_of(site) or statement not in block_of(here):
        return None
    # The values are now read where the model is made, so nothing may change them in between.
    names = [x for x in ast.walk(call) if isinstance(x, ast.Name)]
    later = (b for name in names for b in bindings_of(name) if function_of(b) is function_of(site))
    if any(position(statement) < position(b) < position(here) for b in later):
        return None
    return Dissolved(values, statement)


def report_devices(context: Context, values: dict[str, ast.expr]) -> None:
    for name in _DEVICES:
        if not is_none(values.get(name)):
            context.report(DEVICE_SETTINGS, values[name], f"{name} no longer has an effect")


def _settings(call: Call, function: str | None) -> str:
    report_devices(call.context, call.arguments)
    dropped = [name for name in call.arguments if name not in (*_KEPT, "**")]
    return call.rewrite(function, drop=dropped, by_position=2)


def _is_still_needed(project: Project, config: ast.expr) -> bool:
    """An Estimator that stays keeps its strategy, which decides its arithmetic once it converts."""
    given = (x for site in estimators(project).sites for x in all_arguments(site))
    needed = {each.node for node in given for each in project.made(node)}
    return any(each.node in needed for each in project.made(config))


@calls(RUN_CONFIG, signature=SIGNATURES[RUN_CONFIG], unpacking=True)
def run_config(call: Call) -> str | None:
    if _is_still_needed(call.project, call.node):
        return None
    lenient = ".among" if "**" in call.arguments else ""
    return _settings(call, call.support("v1.RunSettings") + lenient)


@node_rule(ast.Call, members=["replace"])
def replace(site: Site) -> str | None:
    method = site.node.func
    if not site.project.calls_of(RUN_CONFIG) or not site.project.is_made_by(
        method.value, RUN_CONFIG
    ):
        return None
    if _is_still_needed(site.project, method.value):
        return None
    call = site.context.call(
        site.node, SIGNATURES[RUN_CONFIG], failure="a RunConfig is changed, but"
    )
    changed = _settings(call, None)
    return changed if call.arguments.keys() & set(_KEPT) else site.text(method.value)


equivalents({f"tf.{x}.ModeKeys": "Mode" for x in ("estimator", "contrib.learn")}, any_version=True)
equivalents({"tf.contrib.learn.ModeKeys.INFER": "Mode.PREDICT"})

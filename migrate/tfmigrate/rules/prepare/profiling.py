"""Timelines and tfprof measured a Session's runs, and changed no number."""

import ast

from tfmigrate.analysis.conditions import is_off_by_default
from tfmigrate.analysis.modules import is_called, parent
from tfmigrate.analysis.node_forms import all_arguments
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Site, Unsupported
from tfmigrate.engine.registry import calls, name_rule
from tfmigrate.engine.spelling import as_v1

NO_PROFILER = Code(
    "TFM318",
    Severity.WARNING,
    "TF1's profiler is gone",
    "Timelines and tfprof needed a Session. The program runs without them and computes the same, "
    "but its traces and reports are empty. Reading a figure from a report raises an error.",
    "Put `tf.profiler.experimental.start(folder)` and `stop()` around the steps of interest.",
    before="trace = timeline.Timeline(run_metadata.step_stats)",
    after="trace = without_profiler()",
)
_COUNT_OPERATIONS = (
    "Trace the network with `tf.function(f).get_concrete_function(...)`, and give that function's "
    "`graph` to `tf.compat.v1.profiler.profile`."
)

_ENTRIES = "profile advise Profiler write_op_log ProfileOptionBuilder".split()
_PRIVATE = "model_analyzer option_builder profile_context profiler tfprof_logger".split()
_FAMILIES = [
    *(f"tf.profiler.{name}.*" for name in _ENTRIES),
    *(f"tf.python.profiler.{module}.*" for module in _PRIVATE),
    "tf.contrib.tfprof.*",
    "tf.python.client.timeline.*",
]
_FIGURES = [
    f"{total}{name}"
    for total in ("", "total_")
    for name in "parameters float_ops exec_micros requested_bytes peak_bytes".split()
]


@calls(*_FAMILIES, signature="")
def profiler_call(call: Call) -> str:
    project = call.project
    reads = [x for name in (*_FIGURES, "children") for x in project.attributes(name)]
    reads = [x for x in reads if _comes_from(call, x.value)]
    if reads and all(x.attr == "total_parameters" for x in reads) and _counts_weights(call):
        sizes = f"x.shape.num_elements() for x in {as_v1(call, 'tf.trainable_variables')}()"
        return f"{call.spell('types.SimpleNamespace')}(total_parameters=sum({sizes}))"
    if needed := [x for x in reads if not is_off_by_default(project, x)]:
        raise Unsupported(f"the program reads `{needed[0].attr}` from a profile", _COUNT_OPERATIONS)
    return _stand_in(call)


def _comes_from(call: Call, value: ast.AST | None) -> bool:
    """Whether `value` is the call's result, or that of one of its methods."""
    return any(
        origin is call.node
        or (
            isinstance(origin, ast.Call)
            and isinstance(origin.func, ast.Attribute)
            and call.node in call.project.values_of(origin.func.value)
        )
        for origin in call.project.values_of(value)
    )


def _counts_weights(call: Call) -> bool:
    origins = (x for each in all_arguments(call.node) for x in call.project.values_of(each))
    written = " ".join(map(ast.unparse, origins)).lower()
    is_plain = len(all_arguments(call.node)) < 2 and "option" not in written
    is_report = call.member in ("profile", "print_model_analysis")
    return is_report and (is_plain or "trainable_var" in written) and "regexes" not in written


@name_rule(*_FAMILIES)
def profiler_value(site: Site) -> str | None:
    return None if is_called(site.node) else _stand_in(site)


def _stand_in(site: Site) -> str:
    if "option" not in site.name.lower() and isinstance(site.node, ast.Call):
        site.report(NO_PROFILER, "this now only logs that there is no profiler")
    if isinstance(above := parent(site.node), ast.keyword) and above.arg in ("run_meta", "options"):
        return "None"
    return f"{site.support('v1.without_profiler')}()"


@name_rule("tf.RunOptions", "tf.RunMetadata")
def run_message(site: Site) -> str:
    if site.member == "RunMetadata":
        site.report(NO_PROFILER, "no step fills this in any more")
    return site.spell(f"tf.core.protobuf.config_pb2.{site.member}")

"""Every worker reads the same global batches, so training input must be random in the same way."""

import ast
import functools
import re

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.graph_building import traced_roots
from tfmigrate.analysis.modules import function_of, module_of, parent
from tfmigrate.analysis.node_forms import method_name
from tfmigrate.analysis.project import Project, place
from tfmigrate.analysis.signatures import is_none
from tfmigrate.analysis.varying_seeds import varying_seeds
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import UNKNOWN, Call, Context, constant
from tfmigrate.engine.registry import project_rule

SHARED_SEED = Code(
    "TFM504",
    Severity.NOTE,
    "Workers shuffle alike",
    "Each worker takes its part of the same global batch, so all need the same order. An unseeded "
    "shuffle, and a seed from the clock or the process's id, get a seed that is new in each run "
    "and equal on all workers. A seeded shuffle gives another order than it did on TensorFlow 1.",
    "Nothing is needed.",
    "dataset.shuffle(1000)",
    "dataset.shuffle(1000, seed=shared_seed())",
)
DIVERGING_INPUT = Code(
    "TFM505",
    Severity.WARNING,
    "A Session program filters its input at random",
    "One process runs as before. On a cluster each worker would keep other examples, so they stop "
    "with an error when they compare their batches.",
    "Before you run it on a cluster, choose the examples with NumPy, whose seed workers share.",
)

_EXPERIMENTAL = "tf.data.experimental"
# The signature, and the parameter that takes the seed.
_SEEDED = {
    "tf.data.Dataset.list_files": ("file_pattern, shuffle=None, seed=None, name=None", "seed"),
    "tf.data.Dataset.sample_from_datasets": ("datasets, weights=None, seed=None, **more", "seed"),
    f"{_EXPERIMENTAL}.sample_from_datasets": ("datasets, weights=None, seed=None, **more", "seed"),
    f"{_EXPERIMENTAL}.shuffle_and_repeat": ("buffer_size, count=None, seed=None", "seed"),
    f"{_EXPERIMENTAL}.make_csv_dataset": ("*rest, **more", "shuffle_seed"),
    f"{_EXPERIMENTAL}.make_batched_features_dataset": ("*rest, **more", "shuffle_seed"),
    "tf.random.shuffle": ("value, seed=None, name=None", "seed"),
}
_SHUFFLE = ("buffer_size, seed=None, reshuffle_each_iteration=None, name=None", "seed")
_FRESH_SEED = "keras_support.distribute.fresh_seed"
_READS_CLOCK = re.compile(r"time|getpid|urandom|uuid|secrets|SystemRandom")
_IN_ORDER = {"sloppy": False, "deterministic": True}
_IN_PARALLEL = ("map", "interleave", "batch")


@project_rule
def shuffles(context: Context) -> None:
    project, found = context.project, estimators(context.project)
    training = [use for use in found.uses if use.kind == "train"]
    inputs = list(project.code_reached(use.input_fn for use in training))
    for node in inputs:
        if isinstance(node, ast.Call):
            context.editor(node).defer(node, functools.partial(_input_call, context, node))
    for node in dict.fromkeys([*inputs, *calls_in_training(project)]):
        if isinstance(node, ast.Call):
            _keep_in_order(context, node)
    for node in project.code_reached(traced_roots(project)):
        if method_name(node) == "filter" and not project.called(node):
            assert isinstance(node, ast.Call)
            if any(
                project.called(x).startswith("tf.random.") for x in project.code_reached(node.args)
            ):
                context.report(DIVERGING_INPUT, node, "each worker would drop other examples here")
    for seed in _varying_seeds(project):
        if project.called(seed) != _FRESH_SEED:
            fresh = context.spell(seed, _FRESH_SEED)
            context.editor(seed).replace(seed, f"{fresh}()")
            context.report(SHARED_SEED, seed, "this seed is now one that workers share")


@functools.lru_cache(maxsize=1)
def _varying_seeds(project: Project) -> list[ast.expr]:
    modules = dict.fromkeys(map(module_of, calls_in_training(project)))
    return [seed for x in modules if _READS_CLOCK.search(x.text) for seed in varying_seeds(x.tree)]


def _keep_in_order(context: Context, node: ast.Call) -> None:
    for keyword in node.keywords:
        ordered = _IN_ORDER.get(keyword.arg or "")
        of_tf_data = context.project.called(node).startswith("tf.data.")
        is_changed = ordered is not None and constant(keyword.value) not in (ordered, None)
        if is_changed and (of_tf_data or method_name(node) in _IN_PARALLEL):
            context.editor(node).replace(keyword.value, str(ordered))
            context.report(SHARED_SEED, node, "files are now interleaved in a fixed order")


@functools.lru_cache(maxsize=1)
def calls_in_training(project: Project) -> list[ast.Call]:
    """Those that the entry points which train an Estimator may make."""
    training = [use.call for use in estimators(project).uses if use.kind == "train"]
    trainers = set(map(function_of, [*training, *traced_roots(project)]))
    found: dict[ast.AST, None] = {}
    for entry in project.entry_points if trainers else ():
        reached = project.reach(each.tree for each in project.imported_by(entry))
        if not trainers.isdisjoint(reached):
            found.update(dict.fromkeys(sorted(reached.difference(found), key=place)))
    code = (node for function in found for node in module_of(function).code_in[function])
    return [node for node in code if type(node) is ast.Call]


def _input_call(context: Context, node: ast.Call) -> None:
    project, name = context.project, context.project.called(node)
    method = "" if name or project.functions(node.func) else getattr(node.func, "attr", "")
    # A NumPy generator's `shuffle` works in place, as a statement of its own.
    is_shuffle = method == "shuffle" and not isinstance(parent(node), ast.Expr)
    if is_shuffle or name in _SEEDED:
        signature, parameter = _SEEDED.get(name, _SHUFFLE)
        if call := context.try_call(node, signature):
            _seed(call, parameter)


def _seed(call: Call, parameter: str) -> None:
    if call.constant("shuffle") is False:
        return
    given, shared = call.arguments.get(parameter), call.support("distribute.shared_seed")
    is_open = is_none(given) or given in _varying_seeds(call.project)
    if not is_open and call.constant(parameter) not in (UNKNOWN, None):
        if (call.context.run.source_version or "1").startswith("1"):
            call.report(SHARED_SEED, "this seed gives another order than on TensorFlow 1")
        return
    if call.project.called(given or call.node) == "keras_support.distribute.shared_seed":
        return
    seed = f"{shared}({'' if is_open else call[parameter]})"
    values, add = ({parameter: seed}, {}) if given else ({}, {parameter: seed})
    call.editor.replace(call.node, call.rewrite(values=values, add=add))
    call.report(SHARED_SEED, "this shuffle now has a seed that workers share")

"""Every worker reads the same global batches, so training input must be random in the same way."""

import ast
import functools

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import function_of, module_of, parent
from tfmigrate.analysis.node_forms import all_arguments
from tfmigrate.analysis.project import Project, place
from tfmigrate.analysis.signatures import Unbindable, bind, is_none
from tfmigrate.analysis.tracing import traced_roots
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import UNKNOWN, Call, Context, constant
from tfmigrate.engine.registry import project_rule

SHARED_SEED = Code(
    "TFM504",
    Severity.NOTE,
    "Workers shuffle alike",
    "Each worker takes its part of the same global batch, so all need the same order. An unseeded "
    "shuffle gets a seed that is new in each run and equal on all workers. A seeded one gives "
    "another order than it did on TensorFlow 1.",
    "Nothing is needed.",
    "dataset.shuffle(1000)",
    "dataset.shuffle(1000, seed=shared_seed())",
)
DIVERGING_INPUT = Code(
    "TFM505",
    Severity.WARNING,
    "The training input may differ between workers",
    "If workers see examples in different orders, some are trained on twice and some never.",
    "Sort the listing, or seed the random choice with keras_support.shared_seed().",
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
_GENERATORS = ("numpy.random.RandomState", "numpy.random.default_rng", "random.Random")
_GLOBAL_RANDOM = (
    "numpy.random.shuffle",
    "numpy.random.permutation",
    "numpy.random.choice",
    "random.shuffle",
    "random.sample",
    "sklearn.model_selection.train_test_split",
    "sklearn.utils.shuffle",
)
_LISTINGS = ("glob.glob", "glob.iglob", "os.listdir", "tf.io.gfile.glob", "tf.io.gfile.listdir")


@project_rule
def shuffles(context: Context) -> None:
    project, found = context.project, estimators(context.project)
    training = [use for use in found.uses if use.kind == "train"]
    for node in project.code_reached(use.input_fn for use in training) if training else ():
        if isinstance(node, ast.Call):
            context.editor(node).defer(node, functools.partial(_input_call, context, node))
    for node in calls_in_training(project):
        name = project.called(node)
        if name in _GENERATORS and not all_arguments(node):
            seed = context.support(node, "distribute.shared_seed")
            context.editor(node).replace(node, f"{context.text(node).rpartition('(')[0]}({seed}())")
            context.report(SHARED_SEED, node, "this generator now has a seed that workers share")
        elif name in _GLOBAL_RANDOM and "random_state" not in context.text(node):
            message = "unless the program seeds it, this draws from a state that workers now share"
            context.report(SHARED_SEED, node, message)
        elif name in _LISTINGS and project.called(parent(node)) != "builtins.sorted":
            message = (
                "this listing's order depends on the file system; sort it if it feeds training"
            )
            context.report(DIVERGING_INPUT, node, message)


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
    for keyword in node.keywords:
        ordered = {"sloppy": False, "deterministic": True}.get(keyword.arg or "")
        if ordered is not None and constant(keyword.value) not in (ordered, None):
            context.editor(node).replace(keyword.value, str(ordered))
            context.report(SHARED_SEED, node, "files are now interleaved in a fixed order")
    if method == "filter":
        code = project.code_reached(node.args)
        if any(project.called(each).startswith("tf.random.") for each in code):
            context.report(DIVERGING_INPUT, node, "each worker would drop other examples here")
    # A NumPy generator's `shuffle` works in place, as a statement of its own.
    is_shuffle = method == "shuffle" and not isinstance(parent(node), ast.Expr)
    if is_shuffle or name in _SEEDED:
        signature, parameter = _SEEDED.get(name, _SHUFFLE)
        try:
            _seed(Call(context, node, name, bind(node, signature)), parameter)
        except Unbindable:
            context.report(DIVERGING_INPUT, node, "this shuffle needs a seed that workers share")


def _seed(call: Call, parameter: str) -> None:
    if call.constant("shuffle") is False:
        return
    given, shared = call.arguments.get(parameter), call.support("distribute.shared_seed")
    if not is_none(given) and call.constant(parameter) not in (UNKNOWN, None):
        if (call.context.run.source_version or "1").startswith("1"):
            call.report(SHARED_SEED, "this seed gives another order than on TensorFlow 1")
        return
    if call.project.called(given or call.node) == "keras_support.distribute.shared_seed":
        return
    seed = f"{shared}({'' if is_none(given) else call[parameter]})"
    values, add = ({parameter: seed}, {}) if given else ({}, {parameter: seed})
    call.editor.replace(call.node, call.rewrite(values=values, add=add))
    call.report(SHARED_SEED, "this shuffle now has a seed that workers share")

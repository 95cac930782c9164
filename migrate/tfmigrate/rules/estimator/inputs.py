"""Turns the input function that an Estimator was given into an expression for its dataset."""

import ast
import functools
from collections.abc import Iterable

from tfmigrate.analysis.batch_sizes import ARRAY_INPUTS
from tfmigrate.analysis.estimators import Use
from tfmigrate.analysis.flow import Function
from tfmigrate.analysis.modules import parameters, returns_of
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.strategies import had_synchronous_strategy
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Call, Context, Site
from tfmigrate.engine.registry import calls, node_rule

FULL_SHUFFLE = Code(
    "TFM403",
    Severity.NOTE,
    "Shuffling is done by tf.data",
    "TF1 shuffled arrays through a queue, which mixed neighbouring epochs. Each epoch is now "
    "shuffled as a whole, so examples come in another random order.",
    "Nothing is needed.",
)

_DATASETS = {
    "tf.estimator.inputs.numpy_input_fn": "data.array_dataset",
    "tf.estimator.inputs.pandas_input_fn": "data.frame_dataset",
}
ARRAY_SIGNATURE = (
    "x, y=None, batch_size=128, num_epochs=1, shuffle=None, queue_capacity=1000, num_threads=1, "
    "target_column='target'"
)
STEP_ITERATOR = "data.StepIterator"
_MODES = {"train": "TRAIN", "evaluate": "EVAL", "predict": "PREDICT"}
_OFFERED = ("params", "mode", "config", "input_context")


@calls(*_DATASETS, signature=ARRAY_SIGNATURE)
def array_input(call: Call) -> str:
    if call.constant("shuffle", False) is not False:
        call.report(FULL_SHUFFLE, "shuffled arrays come in another random order")
    dropped = ["queue_capacity", "num_threads", "target_column"]
    return call.rewrite(call.support(_DATASETS[call.name]), drop=dropped)


@node_rule(ast.Call)
def called_array_input(site: Site) -> str | None:
    """What was a function is now the dataset itself."""
    if site.node.args or site.node.keywords or not site.project.calls_of(*ARRAY_INPUTS):
        return None
    return site.text(site.node.func) if is_array_input(site.project, site.node.func) else None


def is_array_input(project: Project, node: ast.expr) -> bool:
    values = project.flow.values(node)
    return bool(values) and all(getattr(value, "name", "") in ARRAY_INPUTS for value in values)


def asked_for(function: Function) -> tuple[str, ...]:
    """What an Estimator passed to this input function."""
    fixed = {keyword.arg for keyword in function.partial.keywords} if function.partial else set()
    open_ones = [*parameters(function.node)[function.bound :], *function.node.args.kwonlyargs]
    return tuple(each.arg for each in open_ones if each.arg in _OFFERED and each.arg not in fixed)


def reads_steps(project: Project, code: Iterable[ast.AST]) -> bool:
    """Whether this input code gives tensors, which only `dataset_from` makes a dataset of."""
    made = project.calls_of(f"keras_support.{STEP_ITERATOR}")
    return bool(made) and not set(made).isdisjoint(code)


def _makes_dataset(project: Project, function: Function) -> bool:
    """False where it may return plain tensors."""
    code = list(project.code_reached([function.node]))
    for node in () if reads_steps(project, code) else code:
        name = project.name_of(node)
        if name.startswith("tf.data.") or name in ARRAY_INPUTS:
            return not all(isinstance(x, ast.Tuple | ast.Dict) for x in returns_of(function.node))
        if getattr(node, "attr", "") in ("batch", "padded_batch"):
            return True
    return False


def needs_model(project: Project, input_fn: ast.expr) -> bool:
    asked = {name for function in project.functions(input_fn) for name in asked_for(function)}
    return not project.flow.values(input_fn) or bool(asked & {"params", "config"})


class InputCall:
    def __init__(self, context: Context, use: Use, model: str | None, params: str | None = None):
        """`model` is how to write the model here, and `params` what to pass in place of its own."""
        self.context, self.use, self.model, self.params = context, use, model, params
        self.project, self.node = context.project, use.input_fn
        self.functions = self.project.functions(self.node)

    def text(self) -> str:
        given = self.context.text(self.node)
        if is_array_input(self.project, self.node):
            return given
        asked = {asked_for(function) for function in self.functions}
        known = len(self.functions) == len(self.project.flow.values(self.node)) and len(asked) == 1
        if not known or not all(_makes_dataset(self.project, each) for each in self.functions):
            wanted = {name for names in asked for name in names} if known else {"params", "mode"}
            offered = self._keywords([name for name in _OFFERED if name in wanted])
            dataset_from = self.context.support(self.node, "data.dataset_from")
            return f"{dataset_from}({', '.join([given, *offered])})"
        (names,) = asked
        if isinstance(self.node, ast.Lambda) and self._can_inline(self.node, names):
            return texts.parenthesized(self.context.text(self.node.body), texts.ARGUMENT)
        keywords = self._keywords(list(names))
        if self.project.called(self.node) == "functools.partial":
            assert isinstance(self.node, ast.Call)
            function, *rest = [self.context.text(x) for x in [*self.node.args, *self.node.keywords]]
            return f"{texts.parenthesized(function)}({', '.join([*rest, *keywords])})"
        return f"{texts.parenthesized(given)}({', '.join(keywords)})"

    def _can_inline(self, function: ast.Lambda, names: tuple[str, ...]) -> bool:
        if len(parameters(function)) != len(names) or function.args.kwonlyargs:
            return False
        values = {name: self._value(name) for name in names}
        reads = [x for x in ast.walk(function.body) if isinstance(x, ast.Name) and x.id in values]
        edits, module = self.context.editor(function).edits, self.context.editor(function).module
        spans = [module.span(read) for read in reads]
        if any(e.start <= start < e.end for e in edits for start, _ in spans):
            return False
        if None in values.values():
            return False
        for read in reads:
            self.context.editor(read).replace(read, str(values[read.id]))
        return True

    def _keywords(self, names: list[str]) -> list[str]:
        return [f"{name}={value}" for name in names if (value := self._value(name)) is not None]

    def _value(self, name: str) -> str | None:
        support = functools.partial(self.context.support, self.node)
        mode = f"Mode.{_MODES[self.use.kind]}"
        if name == "mode":
            return support(mode)
        if name == "input_context":
            had_one = any(had_synchronous_strategy(self.project, x) for x in self.use.sites)
            if self.use.kind != "train" or not had_one:
                return None
            return f"{support('distribute.input_context')}({self.context.strategy(self.node)})"
        if self.model is None:
            return None
        if name == "config":
            return f"{support('v1.settings_of')}({self.model})"
        if any("TPU" in self.project.called(site) for site in self.use.sites):
            return f"{self.model}.params_for({support(mode)})"
        return (self.params or "{}").replace("{}", f"{self.model}.params")

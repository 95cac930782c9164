"""The ops of a hook. They now run at once, so one that was built for later becomes a function."""

import ast

from tfmigrate.analysis.estimators import GLOBAL_STEP, estimators
from tfmigrate.analysis.modules import (
    ancestors,
    bindings_of,
    contains,
    function_of,
    parent,
    statement_of,
)
from tfmigrate.analysis.node_forms import all_arguments, method_name, positional
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context, Unsupported, constant
from tfmigrate.engine.edit_plan import Plan
from tfmigrate.rules.estimator.hooks.savers import LOADERS

STEP = (*GLOBAL_STEP, "tf.python.training.training_util._get_or_create_global_step_read")
BY_NAME = ("get_tensor_by_name", "as_graph_element")
_NEEDS_NO_GRAPH = (
    *STEP,
    *("tf.train.global_step", "tf.get_default_graph"),
    *(f"tf.{x}.{y}" for x in ("train", "estimator") for y in ("SecondOrStepT", "SessionRunArgs")),
    *("tf.logging.", "tf.get_logger", "tf.gfile.", "tf.io.gfile.", "tf.python.platform."),
    *("keras_support.v1.log_", "keras_support.callbacks.StepTimer"),
    *("tf.errors.", "tf.nest.", "tf.compat.as_", "tf.Summary", "tf.summary.FileWriter"),
    *("tf.train.latest_checkpoint", "tf.train.load_", "tf.train.list_variables"),
    *("tf.train.NewCheckpointReader", "tf.train.get_checkpoint_state"),
)
_FIND_VARIABLES = (
    *LOADERS,
    *(f"tf.{kind}_variables" for kind in ("trainable", "global", "all", "model")),
    *(f"tf.contrib.{x}.get_{y}" for x in ("slim", "framework") for y in ("var", "model", "train")),
    *("tf.train.Saver", "tf.train.ExponentialMovingAverage", "tf.moving_average_variables"),
)
_ASSIGNMENTS = ("assign", "assign_add", "assign_sub")


def own_attribute(node: ast.AST | None) -> str:
    """The "x" of `self.x`; else ""."""
    ours = isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"
    return getattr(node, "attr", "") if ours else ""


def _target(statement: ast.AST) -> str:
    single = isinstance(statement, ast.Assign) and len(statement.targets) == 1
    return own_attribute(statement.targets[0]) if single else ""  # type: ignore[attr-defined]


class HookOps:
    def __init__(self, context: Context, hook: ast.ClassDef, edits: Plan) -> None:
        self.context, self.project, self.hook, self.edits = context, context.project, hook, edits
        self.methods = [x for x in hook.body if isinstance(x, ast.FunctionDef)]
        self.with_weights: set[ast.AST] = set()  # The methods that need the model's variables.
        self.placeholders: set[str] = set()
        self.deferred: dict[str, ast.expr] = {}
        self._runs: list[ast.expr] = []
        self._ops: list[ast.Call] = []
        self._names: list[ast.Call] = []  # These now give a name, on which no op works.
        calls = (x for m in self.methods if m.name != "__init__" for x in ast.walk(m))
        for call in [x for x in calls if isinstance(x, ast.Call)]:
            self._sort(call)

    def _sort(self, call: ast.Call) -> None:
        name, statement = self.project.called(call), statement_of(call)
        key = self.project.name_of(positional(call) or call) if name == "tf.get_collection" else ""
        if name.startswith(_FIND_VARIABLES) or key.endswith("_VARIABLES"):
            self.need_weights(call)
        elif method_name(call) in BY_NAME or self._reads_recorded(call):
            self._names.append(call)
        elif name == "tf.placeholder" and _target(statement) and parent(call) is statement:
            self.placeholders.add(_target(statement))
            self.edits.replace(call, "None")
        elif self._is_op(call):
            self._ops.append(call)
            runs = any(method_name(each) in ("run", "eval") for each in ancestors(call))
            if _target(statement) and not runs:
                self.deferred[_target(statement)] = statement.value  # type: ignore[attr-defined]

    def _is_op(self, call: ast.Call) -> bool:
        name = self.project.called(call)
        if name.startswith(("tf.", "keras_support.")):
            return not name.startswith(_NEEDS_NO_GRAPH)
        return method_name(call) in _ASSIGNMENTS

    def _reads_recorded(self, call: ast.Call) -> bool:
        """The one tensor that the model adds to a collection is recorded under its key."""
        if self.project.called(call) != "tf.get_collection":
            return False
        key, above = constant(positional(call)), parent(call)
        adds = self.project.calls_of("tf.add_to_collection")
        adds = [each for each in adds if constant(positional(each)) == key and len(each.args) == 2]
        if not isinstance(key, str) or len(adds) != 1 or len(all_arguments(call)) != 1:
            return False
        looped = any(isinstance(each, ast.For | ast.While) for each in ancestors(adds[0]))
        if looped or not estimators(self.project).in_model(adds[0]):
            return False
        value, literal = adds[0].args[1], self.context.literal(call, key)
        if self.project.called(value) != "keras_support.record":
            record = self.context.support(value, "record")
            source = self.context.editor(value).module.source(value)
            self.edits.replace(value, f"{record}({self.context.literal(value, key)}, {source})")
        first = isinstance(above, ast.Subscript) and constant(above.slice) in (0, -1)
        self.edits.replace(above if first else call, literal if first else f"[{literal}]")
        return True

    def need_weights(self, node: ast.AST) -> None:
        self.with_weights.add(next(each for each in self.methods if contains(each, node)))

    def runs(self, fetches: ast.expr) -> bool:
        """Note that `fetches` are run, and say whether they hold ops of the hook."""
        self._runs.append(fetches)
        nodes = list(ast.walk(fetches))
        found = any(each in self._ops or own_attribute(each) in self.deferred for each in nodes)
        if found:
            self.need_weights(fetches)
        return found

    def finish(self) -> None:
        """Call this when all runs are known."""
        for op in self._ops:
            if not any(contains(each, op) for each in [*self._runs, *self.deferred.values()]):
                name = self.project.called(op) or method_name(op)
                raise Unsupported(f"calls {name}, which needs a graph")
        named = {_target(statement_of(each)) for each in self._names} - {""}
        for node in (each for op in self._ops for each in ast.walk(op)):
            if node in self._names or own_attribute(node) in named:
                raise Unsupported("builds ops on what it finds in the graph by name")
        fetched = {own_attribute(x) for run in self._runs for x in ast.walk(run)} - {*self.deferred}
        for node in (x for method in self.with_weights for x in ast.walk(method)):
            if isinstance(node, ast.BinOp) and _target(statement_of(node)) in fetched - {""}:
                raise Unsupported("computes with variables once, and fetches the result later")
        for value in self.deferred.values():
            self._defer(value)
        for node in ast.walk(self.hook):
            if own_attribute(node) in self.deferred and isinstance(node.ctx, ast.Load):  # type: ignore[attr-defined]
                if not any(contains(each, node) for each in [*self._runs, *self.deferred.values()]):
                    raise Unsupported(f"keeps ops in `{ast.unparse(node)}`, and does not run them")
                self.edits.replace(node, f"{ast.unparse(node)}()")

    def _defer(self, value: ast.expr) -> None:
        """A function reads its variables late, so they must not change in the meantime."""
        names = [x for x in ast.walk(value) if isinstance(x, ast.Name)]
        own = [
            x for x in names if any(function_of(b) is function_of(value) for b in bindings_of(x))
        ]
        looped = any(isinstance(each, ast.For | ast.While) for each in ancestors(value))
        stores = [x for x in ast.walk(self.hook) if _target(x) == _target(parent(value))]
        others = [x for x in stores if x is not parent(value) and constant(x.value, 0) is not None]  # type: ignore[attr-defined]
        if looped or others or any(len(bindings_of(each)) > 1 for each in own):
            raise Unsupported("builds its ops in several steps")
        self.edits.replace_statement(parent(value), lambda: self._function(value))

    def _function(self, value: ast.expr) -> str:
        code = texts.parenthesized(self.context.editor(value).code(value), texts.ARGUMENT)
        return f"self.{_target(parent(value))} = lambda: {code}"

"""The ops of a hook. They now run at once, so one that was built for later becomes a function."""

import ast

from tfmigrate.analysis.estimators import GLOBAL_STEP
from tfmigrate.analysis.modules import (
    ancestors,
    bindings_of,
    contains,
    function_of,
    parent,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import assigned_name, is_store, method_name
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context, Unsupported, constant
from tfmigrate.engine.edit_plan import Plan
from tfmigrate.rules.estimator.hooks.collected import collection_key, is_single, record_collection
from tfmigrate.rules.estimator.hooks.savers import LOADERS

STEP = (*GLOBAL_STEP, "tf.python.training.training_util._get_or_create_global_step_read")
BY_NAME = ("get_tensor_by_name", "as_graph_element")
_NEEDS_NO_GRAPH = (
    *STEP,
    *("tf.train.global_step", "tf.get_default_graph"),
    *(f"tf.{x}.{y}" for x in ("train", "estimator") for y in ("SecondOrStepT", "SessionRunArgs")),
    *("tf.logging.", "tf.get_logger", "tf.gfile.", "tf.io.gfile.", "tf.python.platform."),
    *("keras_support.v1.log_", "keras_support.callbacks.StepTimer"),
    *("keras_support.v1.without_profiler", "tf.RunOptions", "tf.RunMetadata"),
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
        # The collections that it asks for, each with the function that a graph's method becomes.
        self.collections: dict[ast.Call, str] = {}
        self._runs: list[ast.expr] = []
        self._ops: list[ast.Call] = []
        self._names: list[ast.Call] = []  # These now give a name, on which no op works.
        calls = (x for m in self.methods if m.name != "__init__" for x in ast.walk(m))
        for call in [x for x in calls if isinstance(x, ast.Call)]:
            self._sort(call)

    def _sort(self, call: ast.Call) -> None:
        name, statement = self.project.called(call), statement_of(call)
        key = collection_key(self.project, call)
        if name.startswith(_FIND_VARIABLES) or self.project.name_of(key).endswith("_VARIABLES"):
            self.need_weights(call)
            if not name:
                self.collections[call] = "tf.compat.v1.get_collection"
        elif method_name(call) in BY_NAME:
            self._names.append(call)
        elif key is not None and record_collection(self.edits, call):
            self._names.append(call)
            self.collections[call] = ""
        elif name == "tf.placeholder" and _target(statement) and parent(call) is statement:
            self.placeholders.add(_target(statement))
            self.edits.replace(call, "None")
        elif self.is_op(call):
            self._ops.append(call)
            runs = any(method_name(each) in ("run", "eval") for each in ancestors(call))
            if _target(statement) and not runs:
                self.deferred[_target(statement)] = statement.value  # type: ignore[attr-defined]

    def is_op(self, call: ast.Call) -> bool:
        name = self.project.called(call)
        if name.startswith(("tf.", "keras_support.")):
            return not name.startswith(_NEEDS_NO_GRAPH)
        return method_name(call) in _ASSIGNMENTS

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
        for call, function in self.collections.items():
            if function:
                self.edits.replace(call.func, self.context.spell(call, function))
            elif not is_single(self.project, call) and not self._is_only_fetched(call):
                raise Unsupported("looks into a collection, which now exists only after a step")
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

    def _is_only_fetched(self, node: ast.AST) -> bool:
        above = parent(node)
        if isinstance(above, ast.Subscript | ast.List | ast.Tuple | ast.Dict):
            return self._is_only_fetched(above)
        if not isinstance(above, ast.Assign):
            return node in self._runs
        if name := assigned_name(above):
            return all(map(self._is_only_fetched, uses_of(name, name.id)))
        uses = (x for x in self.project.attributes(_target(above)) if contains(self.hook, x))
        return bool(_target(above)) and all(is_store(x) or self._is_only_fetched(x) for x in uses)

    def are_variables(self, fetches: ast.expr) -> bool:
        """Whether they can be read without the logs of a step."""
        origins = list(map(self.project.called, self.project.values_of(fetches)))
        kinds = (*STEP, *_FIND_VARIABLES, "tf.get_variable", "tf.Variable")
        return any(origins) and all(x.startswith(kinds) for x in filter(None, origins))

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

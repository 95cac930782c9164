"""Makes the strategy after the cluster and devices are set, and before the first op."""

import ast
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator

from tfmigrate.analysis.conditions import is_guarded
from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.modules import (
    Module,
    ancestors,
    block_of,
    contains,
    function_of,
    module_of,
    parent,
    position,
    scope_of,
)
from tfmigrate.analysis.node_forms import all_arguments, method_name, receiver
from tfmigrate.analysis.project import Project, is_main_guard, own_nodes
from tfmigrate.analysis.statements import leaves
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing.naming import free_name
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.distribution.first_ops import NAMES_CLUSTER, may_run_an_op

LATE_SETTINGS = Code(
    "TFM510",
    Severity.ERROR,
    "The cluster or the devices are set too late",
    "The strategy must exist before the first op, and it reads TF_CONFIG and the devices when it "
    "is made.",
    "Set the variable in the shell that starts the program. Or move the early op into the function "
    "that uses it, and convert again.",
)
EARLY_DRAW = Code(
    "TFM530",
    Severity.WARNING,
    "Random numbers are drawn before the cluster is set",
    "Workers must shuffle and split alike, and cannot agree on a seed until TF_CONFIG is set. So "
    "until then a generator that has no seed gives the same numbers in every run.",
    "To vary them between runs, set TF_CONFIG above this statement, or pass a seed.",
)
IGNORED_SETTINGS = Code(
    "TFM511",
    Severity.WARNING,
    "A setting comes too late to matter",
    "An Estimator read TF_CONFIG when it was made, and the first session chose the GPUs. This "
    "setting had no effect, and has none now.",
    "For it to count, move the statement above the program's first use of TensorFlow.",
)

SETTING_WORDS = ("TF_CONFIG", "CUDA_VISIBLE_DEVICES", "ClusterMember", "config.set_", "tal.set_")
_STRATEGY = "keras_support.distribute.multi_worker_strategy"
_DRAWING = ("numpy.random.", "random.", "sklearn.", "keras_support.distribute.fresh_seed")
_RUNNING = ("fit", "evaluate", "predict", "initialize", "restore")
_GENERATORS = ("seed", "RandomState", "default_rng", "Random")


def _run_by_definition(statement: ast.stmt) -> Iterator[ast.AST]:
    """A function's defaults and a class's body run where the definition stands."""
    if isinstance(statement, ast.FunctionDef):
        for each in [*statement.args.defaults, *filter(None, statement.args.kw_defaults)]:
            yield from own_nodes(each)
    elif isinstance(statement, ast.ClassDef):
        for inner in statement.body:
            yield from _run_by_definition(inner)
    else:
        yield from own_nodes(statement)


class Placement:
    def __init__(self, context: Context, reports: bool) -> None:
        self.context, self.project = context, context.project
        self._report = context.report if reports else lambda *_: None
        # Each setting that follows an op, and the statement that it would have to precede.
        self.too_late: dict[ast.AST, ast.stmt | None] = {}
        self.side_exits: list[ast.stmt] = []  # These make the strategy too, and skip the settings.
        self.points: dict[ast.AST, ast.stmt] = {}  # For each function, where it makes the strategy.
        self.draws_need_it = False

    def _needs(self, node: ast.AST) -> bool:
        """A script that names its cluster has no seed of its own until the strategy is made."""
        return self._runs_op(node) or (self.draws_need_it and self._draws(node))

    def _runs_op(self, node: ast.AST) -> bool:
        is_op = may_run_an_op(self.project.called(node))
        return is_op and function_of(node) not in self._normalizers

    def _draws(self, node: ast.AST) -> bool:
        name = self.project.called(node)
        if not name.startswith(_DRAWING):
            return not name and method_name(node) == "sample"
        assert isinstance(node, ast.Call)
        if name.rpartition(".")[2] in _GENERATORS:
            return not any(isinstance(constant(each), int) for each in all_arguments(node))
        return True

    @functools.cached_property
    def _normalizers(self) -> set[ast.AST]:
        """A feature column only keeps its function, which then runs in the model."""
        project = self.project
        given = (
            x for each in project.modules.values() for x in each.keywords.get("normalizer_fn", ())
        )
        of_columns = (x for x in given if ".columns." in project.called(parent(x)))
        functions = {f.node for x in of_columns for f in project.functions(x.value)}
        return {each for each in functions if not project.flow.callers.get(each)}

    def _configures(self, node: ast.AST) -> bool:
        name = self.project.called(node)
        sets_devices = name.startswith(("tf.config.set_", "tf.config.experimental.set_"))
        return sets_devices or _sets(node, "CUDA_VISIBLE_DEVICES") or is_naming(self.project, node)

    def _code(self, statement: ast.stmt) -> list[ast.AST]:
        """What runs with a statement and matters here. A function that is only stored does not."""
        nodes = list(_run_by_definition(statement))
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        calls = [call for call in calls if self.project.called(call) != "functools.partial"]
        own = filter(self._matters, nodes)
        return [*own, *self.project.code_reached(calls, only=self._matters)]

    def _matters(self, node: ast.AST) -> bool:
        if type(node) is ast.Call:
            tests = self._runs_op, self._draws, self._configures
            return any(test(node) for test in tests) or method_name(node) in ("compile", *_RUNNING)
        return type(node) is ast.Constant and self._configures(node)

    def place(self, block: list[ast.stmt], depth: int = 0) -> None:
        codes = [self._code(statement) for statement in block]
        needing = [index for index, code in enumerate(codes) if any(map(self._needs, code))]
        needing = self._after_early_draws(block, codes, needing)
        if not needing:
            return
        first = block[needing[0]]
        configures = any(map(self._configures, codes[needing[0]]))
        inner = self._inner_blocks(first)
        is_set_later = any(self._configures(x) for code in codes[needing[0] + 1 :] for x in code)
        if is_set_later and inner and not configures and leaves(first, for_good=True):
            self.side_exits.append(inner[0][0])
            self.place(block[needing[0] + 1 :], depth)
            return
        if len(needing) > 1 and not configures and not _always_runs(first, inner):
            inner = []
        if inner and depth < 8 and (configures or not _is_branch(first)):
            for each in inner:
                self.place(each, depth + 1)
        else:
            self.points.setdefault(function_of(first), first)
        for index in range(needing[0] + 1, len(codes)):
            for node in filter(self._configures, codes[index]):
                earlier = [each for code in codes[:index] for each in code]
                later = (each for code in codes[index + 1 :] for each in code)
                self._report_late(node, block[index], first, earlier, _makes_model(later))

    def check_imports(self, entry: Module) -> None:
        """A module that runs an op makes the strategy before its importer can set anything."""
        imported = {module.tree for module in self.project.imported_by(entry)} - {entry.tree}
        early = [x for x in self.points.values() if parent(x) in imported and not is_main_guard(x)]
        if not early:
            return
        imports = [x for x in entry.tree.body if isinstance(x, ast.Import | ast.ImportFrom)]
        users, loaded = set(map(module_of, early)), self.project.modules_of_import
        starting = (x for x in imports if any(users & self.project.near(y) for y in loaded(x)))
        first = next(starting, None)
        start = max(map(position, [first] if first else imports), default=(0, 0))
        for statement in (x for x in entry.tree.body if position(x) > start):
            for node in filter(self._configures, self._code(statement)):
                where = module_of(early[0]).path
                message = f"this is set after {where} has used TensorFlow, on being imported"
                self._report(LATE_SETTINGS, node, message)
                self.too_late[node] = first

    def _report_late(
        self,
        setting: ast.AST,
        statement: ast.stmt,
        first: ast.stmt,
        earlier: list[ast.AST],
        model_follows: bool,
    ) -> None:
        has_cluster = any(getattr(node, "value", None) == "TF_CONFIG" for node in earlier)
        if has_cluster and self.project.called(setting) == NAMES_CLUSTER:
            return  # A server that the program starts for the cluster in its own TF_CONFIG.
        is_ignored = _makes_model(earlier) and not model_follows
        if is_ignored and getattr(setting, "value", None) == "TF_CONFIG":
            self._report(IGNORED_SETTINGS, setting, "this comes after the model is made")
        elif _sets(setting, "CUDA_VISIBLE_DEVICES") and any(map(self._has_run, earlier)):
            self._report(IGNORED_SETTINGS, setting, "this comes after a model has run")
        elif module_of(setting) is module_of(statement):
            self._report(LATE_SETTINGS, setting, "this is set after TensorFlow is first used")
            self.too_late[setting] = first
        else:  # Other programs may call the same function in time.
            where = f"{module_of(setting).path}:{module_of(setting).origin(setting)}"
            message = f"this gets to the setting at {where} after TensorFlow is first used"
            self._report(LATE_SETTINGS, statement, message)

    def _has_run(self, node: ast.AST) -> bool:
        is_own = runs_model(self.project, node) and method_name(node) != "predict"  # That waits.
        made = is_own and self.project.flow.values(receiver(node) or node)
        return bool(made) and not is_guarded(self.project, node, lambda *_: True)

    def _after_early_draws(
        self, block: list[ast.stmt], codes: list[list[ast.AST]], needing: list[int]
    ) -> list[int]:
        """`needing`, less the statements that only draw random numbers ahead of the settings."""
        last = max(
            (i for i, code in enumerate(codes) if any(map(self._configures, code))), default=0
        )
        early = [index for index in needing if index < last]
        if not early or any(self._runs_op(node) for index in early for node in codes[index]):
            return needing
        self.report_early_draws([block[index] for index in early])
        return needing[len(early) :]

    def report_early_draws(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            names = (self.project.called(x) for x in self._code(statement) if self._draws(x))
            seeds = (self.project.calls_of(f"{name.rpartition('.')[0]}.seed") for name in names)
            if any(not calls or any(map(self._draws, calls)) for calls in seeds):
                self._report(EARLY_DRAW, statement, "this now draws from a fixed seed")
                return

    def _inner_blocks(self, statement: ast.stmt) -> list[list[ast.stmt]]:
        """Where control goes, if the statement itself runs no op."""
        if isinstance(statement, ast.If | ast.With | ast.Try):
            heads = [getattr(statement, "test", None), *getattr(statement, "items", [])]
            code = self.project.code_reached(filter(None, heads), only=self._matters)
            return (
                []
                if any(map(self._needs, code))
                else [statement.body, getattr(statement, "orelse", [])]
            )
        own = list(own_nodes(statement))
        if isinstance(statement, ast.FunctionDef | ast.ClassDef) or any(map(self._needs, own)):
            return []
        receivers = filter(None, map(receiver, own))  # As `Job()` in `Job().run()`, they run first.
        made = [each for each in receivers if isinstance(each, ast.Call)]
        if any(map(self._needs, self.project.code_reached(made, only=self._matters))):
            return []
        named = [x for x in own if isinstance(x, ast.Name | ast.Attribute)]
        functions = {f.node for node in named for f in self.project.functions(node)}
        codes = {f: self.project.code_reached([f], only=self._matters) for f in functions}
        needing = [f for f, code in codes.items() if any(map(self._needs, code))]
        only = needing[0] if len(needing) == 1 else None
        return [only.body] if isinstance(only, ast.FunctionDef) else []


def runs_model(project: Project, node: ast.AST) -> bool:
    """Whether it may be a call for which TF1 started a session."""
    if method_name(node) not in _RUNNING or project.called(node):
        return False
    return all("keras" in each.name for each in project.made(receiver(node)))


def _makes_model(code: Iterable[ast.AST]) -> bool:
    return any(method_name(node) == "compile" for node in code)


def _always_runs(statement: ast.stmt, inner: list[list[ast.stmt]]) -> bool:
    """Whether `statement` is a plain call of a function that runs to its last line."""
    early = (x for block in inner for each in block[:-1] for x in own_nodes(each))
    plain = isinstance(statement, ast.Assign | ast.Expr) and isinstance(statement.value, ast.Call)
    return plain and not any(isinstance(node, ast.Return) for node in early)


def _is_branch(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and not is_main_guard(statement)


def _distributes(project: Project, entry: Module, makers: set[ast.AST]) -> bool:
    return not makers.isdisjoint(project.reach(x.tree for x in project.imported_by(entry)))


def _sets(node: ast.AST, variable: str) -> bool:
    """Whether `node` names this variable of the environment in order to set it."""
    if getattr(node, "value", None) != variable:
        return False
    above = parent(node)
    stored = isinstance(getattr(above, "ctx", None), ast.Store)
    return stored or method_name(above) in ("setdefault", "putenv")


def is_naming(project: Project, node: ast.AST) -> bool:
    if project.called(node) == NAMES_CLUSTER:  # One that comes from TF_CONFIG is nothing new.
        return "TF_CONFIG" not in module_of(node).text
    return _sets(node, "TF_CONFIG")


def names_cluster(project: Project, script: Module) -> bool:
    """Whether the script may have a cluster though it is started without TF_CONFIG."""
    texts = ("TF_CONFIG", NAMES_CLUSTER.rpartition(".")[2])
    modules = (x for x in project.imported_by(script) if any(text in x.text for text in texts))
    nodes = (node for x in modules for node in (*x.all(ast.Constant), *x.all(ast.Call)))
    return any(is_naming(project, node) for node in nodes)


def distributing_scripts(context: Context) -> list[Module]:
    """The entry points that make the strategy. None if they did so before this run."""
    if not _is_new(context):
        return []
    project = context.project
    makers: set[ast.AST] = set(map(function_of, project.calls_of(_STRATEGY)))
    return [entry for entry in project.entry_points if _distributes(project, entry, makers)]


def _is_new(context: Context) -> bool:
    written = any(_STRATEGY.rpartition(".")[2] in x.text for x in context.run.originals.values())
    return bool(context.project.calls_of(_STRATEGY) and (context.run.mechanical or not written))


def placed(context: Context, reports: bool) -> Placement:
    project, placement = context.project, Placement(context, reports)
    entries = distributing_scripts(context)
    naming = [entry for entry in entries if names_cluster(project, entry)]
    before_naming = {module for entry in naming for module in project.imported_by(entry)}
    run = ((module, module is entry) for entry in entries for module in project.imported_by(entry))
    for module, is_main in dict.fromkeys(run):
        block = [x for x in module.tree.body if is_main or not is_main_guard(x)]
        placement.draws_need_it = is_main and module in naming
        placement.place(block)
        if module in before_naming and not is_main:
            placement.report_early_draws(block)
    for entry in entries:
        placement.check_imports(entry)
    return placement


@project_rule
def strategy_placement(context: Context) -> None:
    if not _is_new(context):
        return
    placement, calls = placed(context, reports=True), context.project.calls_of(_STRATEGY)
    for point in dict.fromkeys(placement.side_exits):
        context.editor(point).insert_before(point, context.strategy(point))
    by_function: dict[ast.AST, list[ast.Call]] = defaultdict(list)
    for call in calls:
        by_function[
            next(x for x in ancestors(call) if isinstance(x, ast.FunctionDef | ast.Module))
        ].append(call)
    for function in dict.fromkeys([*placement.points, *by_function]):
        _declare(
            context, placement.points.get(function), sorted(by_function[function], key=position)
        )


def _declare(context: Context, point: ast.stmt | None, calls: list[ast.Call]) -> None:
    """Make the strategy at `point`, under a name if the same function has `calls` for it."""
    own = next((call for call in calls if isinstance(parent(call), ast.Assign | ast.Expr)), None)
    if point is None:
        if len(calls) < 2 and not any(getattr(parent(x), "attr", "") == "scope" for x in calls):
            return
        point = _common_statement(calls)
    editor, made = context.editor(point), f"{context.spell(point, _STRATEGY)}()"
    following = block_of(point)[block_of(point).index(point) :]
    later = [call for call in calls if any(contains(each, call) for each in following)]
    if own is not None and parent(own) is point:
        target = getattr(point, "targets", [None])[0]
        if not isinstance(target, ast.Name) or len(scope_of(point).bindings[target.id]) > 1:
            return
        name, later = target.id, [call for call in later if call is not own]
    else:
        name = free_name(point, "strategy")
        makes_model = isinstance(point, ast.With) and any(
            contains(point.items[0], x) for x in later
        )
        editor.insert_before(point, f"{name} = {made}" if later else made, not makes_model)
    for call in later:
        editor.replace(call, name)


def _common_statement(calls: list[ast.Call]) -> ast.stmt:
    """The last statement that starts before all of `calls` and whose block holds them."""
    statements = (each for each in ancestors(calls[0]) if isinstance(each, ast.stmt))
    return next(
        statement
        for statement in statements
        if all(any(contains(each, call) for each in block_of(statement)) for call in calls)
    )

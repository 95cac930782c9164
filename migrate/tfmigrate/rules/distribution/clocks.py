"""Has all workers go by the chief's clock, wherever the time decides what a program does."""

import ast
import re

from tfmigrate.analysis.file_changes import change_of
from tfmigrate.analysis.modules import ancestors, function_of, parent
from tfmigrate.analysis.node_forms import all_arguments, method_name
from tfmigrate.analysis.operands import computed_from, operands
from tfmigrate.analysis.project import own_nodes
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.distribution.worker_code import (
    WorkerCode,
    feeds_input,
    is_argument_of,
    worker_code,
)

CHIEF_CLOCK = Code(
    "TFM542",
    Severity.NOTE,
    "Workers go by the chief's clock",
    "No two workers read the same time. Where it decides a branch, a number of steps, a fed value "
    "or a path, all now take the chief's answer.",
    "Nothing is needed.",
    before="if time.time() - saved_at > 600:\n    save()",
    after="if from_chief(time.time() - saved_at > 600):\n    save()",
)
CLOCK_IN_INPUT = Code(
    "TFM543",
    Severity.ERROR,
    "The clock decides what the input yields",
    "Each worker reads its input ahead on another thread, where it cannot ask the others. They "
    "would get different examples, or stop on different steps.",
    "Test the clock in the training loop, or in a callback that sets `model.stop_training`.",
)

_CLOCKS = (
    *(
        f"time.{x}{unit}"
        for x in "time monotonic perf_counter process_time".split()
        for unit in ("", "_ns")
    ),
    *("time.clock", "timeit.default_timer", "datetime.date.today", "pandas.Timestamp.now"),
    *(f"datetime.datetime.{x}" for x in ("now", "utcnow", "today")),
)
# These read the clock unless they are given a time, by this many arguments.
_NOW_BY_DEFAULT = {f"time.{x}": 1 for x in ("localtime", "gmtime", "ctime", "asctime")} | {
    "time.strftime": 2
}
_UNIQUE_NAMES = ("uuid.uuid1", "uuid.uuid4")
_ARITHMETIC = re.compile(
    r"builtins\.(int|float|bool|round|abs|min|max|sum|divmod)|math\.\w+|datetime\.timedelta"
    r"|numpy\.(mean|sum|median|min|max|floor|ceil|round|clip|exp|array|float\d+)"
)
_TIME_METHODS = ("total_seconds", "timestamp", "time", "date", "weekday")
_TIME_FIELDS = re.compile(r"(micro)?seconds?|minute|hour|days?|tm_\w+")
_TAKES_PATH = re.compile(
    r"os\.path\.join|pathlib\.Path|keras_support\..*\.(Checkpoint|Monitor|EventWriter|RunSettings"
    r"|SaveWeights|SaveEvery|ModelExport|export_model|save_model)"
)
_STEP_KEYWORDS = ("feed", "steps", "steps_per_epoch", "epochs")
_OUTPUT = re.compile(
    r"builtins\.(print|str|len|format)|sys\.std(out|err)\.\w+|(absl\.)?logging\.\w+|tf\.get_logger"
)
_OUTPUT_METHODS = ("format", "join", "info", "debug", "warning")


class _Clocks:
    def __init__(self, context: Context, code: WorkerCode) -> None:
        self.context, self.project, self.code = context, context.project, code
        self.readings = {call for call in code.calls if self._reads_clock(call)}
        self.names = {x for x in code.calls if self.project.called(x) in _UNIQUE_NAMES}

    def _reads_clock(self, call: ast.Call) -> bool:
        name = self.project.called(call)
        return name in _CLOCKS or len(call.args) < _NOW_BY_DEFAULT.get(name, 0)

    def convert(self) -> None:
        shared: set[ast.AST] = set()
        for call in self.code.calls if self.readings or self.names else ():
            for path in self._paths_in(call):
                shared.update(
                    (self.readings | self.names).intersection(
                        computed_from(self.project, path, self._parts_of_path)
                    )
                )
            for amount in self._amounts_in(call):
                shared.update(self._readings_behind(amount))
        for node in self.code.nodes if self.readings or shared else ():
            if node in shared:
                self._share(node, is_decision=False)
            elif self._decides(node) and any(
                self._readings_behind(each) - shared for each in operands(node)
            ):
                self._share(node, is_decision=True)

    def _paths_in(self, call: ast.Call) -> list[ast.expr]:
        if _TAKES_PATH.fullmatch(self.project.called(call)):
            return [x for x in all_arguments(call) if not self._is_model(x)]
        if method_name(call) == "save" and len(call.args) > 1:
            return call.args[1:2]
        change = change_of(self.project, call)
        return [change.path] if change and change.path else []

    def _parts_of_path(self, node: ast.AST) -> list[ast.AST]:
        """A name may be stored in flags or settings, whose class the tracer does not know."""
        stored = self.project.ingredients(node) if isinstance(node, ast.Attribute) else ()
        return [*operands(node), *stored]

    def _is_model(self, node: ast.expr) -> bool:
        return bool(self.project.flow.values(node))

    def _amounts_in(self, call: ast.Call) -> list[ast.expr]:
        if self.project.called(call) == "builtins.range":
            return call.args
        return [each.value for each in call.keywords if each.arg in _STEP_KEYWORDS]

    def _readings_behind(self, node: ast.AST) -> set[ast.AST]:
        return {x for x in computed_from(self.project, node, self._terms) if x in self.readings}

    def _terms(self, node: ast.AST) -> list[ast.AST]:
        """The parts from which arithmetic makes `node`. A comparison is a decision of its own."""
        match node:
            case ast.BinOp(left=ast.Constant(str()) | ast.JoinedStr()):
                return []
            case ast.BinOp() | ast.UnaryOp() | ast.AugAssign() | ast.NamedExpr() | ast.Dict():
                return operands(node)
            case ast.Attribute(value, field) if _TIME_FIELDS.fullmatch(field):
                return [value]
            case ast.Call() if _ARITHMETIC.fullmatch(self.project.called(node)):
                given = all_arguments(node)  # Such as a list that durations are appended to.
                return [*given, *(x for each in given for x in self.project.ingredients(each))]
            case ast.Call() if method_name(node) in _TIME_METHODS and node not in self.readings:
                return operands(node)[:1]
        return []

    def _decides(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Compare):
            return not isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn)
        above = parent(node)
        is_test = getattr(above, "test", None) is node or isinstance(above, ast.BoolOp)
        is_negated = isinstance(getattr(above, "op", None), ast.Not)
        return isinstance(node, ast.BinOp) and (is_test or is_negated)

    def _share(self, node: ast.AST, is_decision: bool) -> None:
        assert isinstance(node, ast.expr)
        if is_argument_of(self.project, node, "from_chief") or self.code.is_apart(node):
            return
        if is_decision and self._only_prints(node):
            return
        if launches := self.code.launches_of(node):
            in_input = any(feeds_input(self.project, each) for each in launches)
            if is_decision and in_input and self._steers_generator(node):
                self.context.report(CLOCK_IN_INPUT, node, "workers would decide this differently")
                return
            if not self.project.callers(function_of(node)):
                return
        function = self.context.support(node, "distribute.from_chief")
        self.context.editor(node).wrap(node, f"{function}({{}})")
        self.context.report(CHIEF_CLOCK, node, "on a cluster, the chief's clock decides this")

    def _steers_generator(self, test: ast.AST) -> bool:
        code = self.code.nodes
        return any(
            isinstance(x, ast.Yield | ast.YieldFrom) and function_of(x) is function_of(test)
            for x in code
        )

    def _only_prints(self, test: ast.AST) -> bool:
        """Whether the branch only reports, and notes when it did."""
        branch = next(x for x in ancestors(test) if not isinstance(x, ast.BoolOp | ast.UnaryOp))
        if not isinstance(branch, ast.If):
            return False
        for statement in [*branch.body, *branch.orelse]:
            if isinstance(statement, ast.Assign) and self._readings_behind(statement.value):
                continue
            calls = [x for x in own_nodes(statement) if isinstance(x, ast.Call)]
            if not isinstance(statement, ast.Expr) or not all(map(self._is_output, calls)):
                return False
            if isinstance(statement.value, ast.Yield | ast.YieldFrom):
                return False
        return True

    def _is_output(self, call: ast.Call) -> bool:
        name = self.project.called(call)
        known = _OUTPUT.fullmatch(name) or _ARITHMETIC.fullmatch(name) or call in self.readings
        return bool(known) or (not name and method_name(call) in _OUTPUT_METHODS)


@project_rule
def clocks(context: Context) -> None:
    if code := worker_code(context):
        _Clocks(context, code).convert()

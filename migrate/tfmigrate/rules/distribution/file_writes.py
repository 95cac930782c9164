"""Has the program's own writes, moves and deletions happen once, though every worker runs them."""

import ast
import functools

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.file_changes import (
    FUNCTIONS,
    Change,
    Kind,
    change_of,
    is_temporary,
    path_read_by,
)
from tfmigrate.analysis.modules import (
    ancestors,
    block_of,
    contains,
    function_of,
    module_of,
    parent,
    reaching,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import all_arguments, method_name
from tfmigrate.analysis.project import own_nodes, place
from tfmigrate.analysis.roles import depends_on_role
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing.calls import Argument, rewrite_call
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.distribution.early_writes import name_cluster_before
from tfmigrate.rules.distribution.worker_code import (
    POOL_METHODS,
    WorkerCode,
    feeds_input,
    is_argument_of,
    worker_code,
)

CHIEF_WRITES = Code(
    "TFM506",
    Severity.NOTE,
    "The chief changes files for all workers",
    "Each worker runs the whole program. With `on_chief` they wait for each other, one makes the "
    "call, and all get its result or its error. A worker whose path is its own makes the call too.",
    "Nothing is needed. Write new calls that change files in the same way.",
    before="shutil.move(current, best)",
    after="on_chief(shutil.move, current, best)",
)
UNSHARED_CHANGE = Code(
    "TFM540",
    Severity.ERROR,
    "Workers would change this file under each other",
    "Every worker runs this, and none can do it for the others: they get here at different times, "
    "or each needs the object that it returns.",
    "Give each worker a path of its own, as with tempfile.mkdtemp(), or prepare the file before "
    "training, in a function that `on_chief` calls.",
)
EARLY_CHANGE = Code(
    "TFM544",
    Severity.ERROR,
    "A file changes before the cluster is named",
    "Until the script sets TF_CONFIG, each of its processes takes itself for the only one. So each "
    "would make this deletion, append, move or command, however late it starts.",
    "Set TF_CONFIG above this statement. Convert again, or make the call through `on_chief`.",
)

_WAIT = "distribute.wait_for_workers"
_LOG_SETTINGS = ("logging.config.dictConfig", "logging.config.fileConfig")
_HAD_CLUSTER = r"TF_CONFIG|ClusterMember|current_task"
_CAPTURING = ("check_output", "getoutput", "getstatusoutput", "Popen", "popen", "run")


class _Writes:
    def __init__(self, context: Context, code: WorkerCode) -> None:
        self.context, self.project, self.code = context, context.project, code
        self.changes = {
            call: change
            for call in code.calls
            if (change := change_of(self.project, call)) and not self._is_private(call, change)
        }
        self.early: set[ast.AST] = set()
        self.shared: set[ast.AST] = set()  # The functions that now hold a call of `on_chief`.
        self.waits: dict[tuple[ast.stmt, bool], None] = {}  # With whether it comes before.

    def _is_private(self, call: ast.Call, change: Change) -> bool:
        is_move = change.kind is Kind.REMOVAL and call.args and call.args[0] is not change.path
        sources = call.args[:1] if is_move else []
        return all(is_temporary(self.project, each) for each in [change.path, *sources])

    def convert(self) -> None:
        counted: set[ast.AST] = {
            x for x, change in self.changes.items() if _counts_twice(x, change)
        }
        self.early = name_cluster_before(self.context, counted)
        for call, change in self.changes.items():
            if not self.code.is_apart(call):
                self._share(call, change)
            self._wait_after_role_tests(call, change.kind in (Kind.REMOVAL, Kind.COMMAND), set())
        for node in self.code.nodes:
            if isinstance(node, ast.Name | ast.Attribute):
                self._share_value(node)
        for call in self.code.calls:
            self._keep_apart(call)
            if self.project.called(call) in _LOG_SETTINGS and not self.code.is_apart(call):
                self._share(call, Change(Kind.LOG, None))
        for statement, before in sorted(self.waits, key=lambda x: place(x[0]), reverse=True):
            self._wait(statement, before)

    def _share(self, call: ast.Call, change: Change) -> None:
        launches = self.code.launches_of(call)
        name = self.project.called(call).rpartition(".")[2]
        if launches and change.kind is Kind.COMMAND and name in _CAPTURING:
            return  # Each worker needs the output, as of a decoder.
        if obstacle := self._obstacle(change, launches):
            self.context.report(UNSHARED_CHANGE, call, obstacle)
            return
        if _appends(call, change) and self._writes_own_role(call):
            alone = self.context.support(call, "distribute.alone")
            self.context.editor(call).wrap(call.func, f"{alone}({{}})")
            return
        if call in self.early:
            self.context.report(EARLY_CHANGE, call, "every process would do this")
            return
        self.shared.add(function_of(call))
        self.context.editor(call).defer(call, functools.partial(self._wrap, call))
        self.context.report(CHIEF_WRITES, call, "on a cluster, this is done once")
        for launch in launches:
            self._wait_for_end(launch)
        if change.kind is Kind.LOG:  # No `flush` or `close` tells when its lines are there.
            for reader in self._readers(change, self.code.calls):
                self.waits.update(dict.fromkeys((statement_of(reader), x) for x in (True, False)))

    def _writes_own_role(self, call: ast.Call) -> bool:
        """Whether each worker has lines of its own for the file that `call` opens."""
        above = parent(call)
        name = getattr(above, "optional_vars", None) or getattr(above, "targets", [None])[0]
        files: list[ast.AST] = [call]
        if isinstance(name, ast.Name):
            files = [x for x in uses_of(name, name.id) if name in reaching(x)]
        writes = (x for x in map(statement_of, files) if isinstance(x, ast.Expr))
        return self.project.matches(_HAD_CLUSTER) and any(
            depends_on_role(self.project, each) for each in writes
        )

    def _obstacle(self, change: Change, launches: list[ast.Call]) -> str:
        if change.kind is Kind.UNSHAREABLE:
            return "every worker opens this for writing"
        if launches and change.kind in (Kind.REMOVAL, Kind.COMMAND):
            return "every worker does this on another thread, at a time of its own"
        beside = {function for launch in launches for function in self.code.launches[launch]}
        calls = [call for call in self.code.calls if function_of(call) in beside] if beside else []
        if change.kind is Kind.WRITE and self._readers(change, calls):
            return "every worker writes this file and reads it back, on another thread"
        return ""

    def _readers(self, change: Change, calls: list[ast.Call]) -> list[ast.Call]:
        if change.path is None:
            return []
        wanted, read = ast.unparse(change.path), {x: path_read_by(self.project, x) for x in calls}
        return [call for call, path in read.items() if path and ast.unparse(path) == wanted]

    def _wrap(self, call: ast.Call) -> None:
        given = [None] * len(call.args) + [each.arg for each in call.keywords]
        arguments = [Argument(None, self.context.text(call.func))]
        arguments += [Argument(keyword, None, index) for index, keyword in enumerate(given)]
        function = self.context.support(call, "distribute.on_chief")
        editor, module = self.context.editor(call), module_of(call)
        opening = module.span(call.func)[1]
        if module.text[opening] == "(" and module.span(call.func)[0] == module.span(call)[0]:
            rest = editor.text_between(opening + 1, module.span(call)[1])
            if not rest.lstrip(" ").startswith(("\n", "#")):
                comma = ", " if given else ""
                editor.replace(call, f"{function}({self.context.text(call.func)}{comma}{rest}")
                return
        editor.replace(call, rewrite_call(self.context.text(call), function, arguments))

    def _share_value(self, node: ast.Name | ast.Attribute) -> None:
        """A function that is handed on, as in `atexit.register(shutil.rmtree, folder)`."""
        above = parent(node)
        if getattr(above, "func", None) is node or self.project.name_of(node) not in FUNCTIONS:
            return
        arguments = [*getattr(above, "args", ())] if isinstance(above, ast.Call) else []
        is_done = any(self.project.name_of(x).endswith(".on_chief") for x in arguments)
        if is_done or is_argument_of(self.project, node, "on_chief") or self.code.is_apart(node):
            return
        if self.project.called(above) == "builtins.isinstance" or isinstance(above, ast.Attribute):
            return
        if any(is_temporary(self.project, each) for each in arguments):
            return
        partial = self.context.spell(node, "functools.partial")
        on_chief = self.context.support(node, "distribute.on_chief")
        self.context.editor(node).wrap(node, f"{partial}({on_chief}, {{}})")
        self.context.report(CHIEF_WRITES, node, "on a cluster, this is done once")

    def _keep_apart(self, call: ast.Call) -> None:
        """A helper that all workers call elsewhere must not wait for them here."""
        functions = [each.node for each in self.project.functions(call.func)]
        if not functions or self.shared.isdisjoint(self.project.reach(functions)):
            return
        if self.code.is_apart(call):
            alone = self.context.support(call, "distribute.alone")
            self.context.editor(call).wrap(call.func, f"{alone}({{}})")

    def _wait_after_role_tests(self, node: ast.AST, destroys: bool, seen: set[ast.AST]) -> None:
        """What one worker does under the program's own test, the others may go on to read."""
        tests = [] if self.code.polls else [x for x, _ in self.code.role_tests(node)]
        function = function_of(node)
        callers = self.project.callers(function)
        if tests and contains(tests[-1], node):
            statements = [statement_of(tests[-1])]
        elif tests:  # The others have left the function.
            statements = list(map(statement_of, callers))
        else:
            statements = []
            for call in callers if function not in seen else ():
                self._wait_after_role_tests(call, destroys, seen := seen | {function})
        for statement in (x for x in map(_whole, statements) if not self.code.is_apart(x)):
            self.waits[statement, False] = None
            if destroys:
                self.waits[statement, True] = None

    def _wait_for_end(self, launch: ast.Call) -> None:
        """The chief's threads write for all, so the others must not go on before they end."""
        if feeds_input(self.project, launch):
            return
        code = module_of(launch).code_in[function_of(launch)]
        joins = [x for x in code if method_name(x) == "join" and not x.args]  # type: ignore[attr-defined]
        pools = [x for x in ancestors(launch) if isinstance(x, ast.With) and x in code]
        ends = joins or pools[:1] or ([launch] if method_name(launch) in POOL_METHODS else [])
        self.waits.update(dict.fromkeys((statement_of(each), False) for each in ends))

    def _wait(self, statement: ast.stmt, before: bool) -> None:
        block, editor = block_of(statement), self.context.editor(statement)
        index = block.index(statement)
        beside = block[max(index - 1, 0) : index] if before else block[index + 1 : index + 2]
        calls = (
            self.project.called(x)
            for each in beside
            if isinstance(each, ast.Expr)
            for x in own_nodes(each)
        )
        if f"keras_support.{_WAIT}" in calls or (
            before and beside and (beside[0], False) in self.waits
        ):
            return
        code = f"{self.context.support(statement, _WAIT)}()"
        if before:
            editor.insert_before(statement, code)
        elif not isinstance(statement, ast.Return):
            editor.insert_after(statement, code)


def _counts_twice(call: ast.Call, change: Change) -> bool:
    return change.kind in (Kind.REMOVAL, Kind.COMMAND) or _appends(call, change)


def _appends(call: ast.Call, change: Change) -> bool:
    modes = (constant(each) for each in all_arguments(call) if each is not change.path)
    return change.kind is Kind.WRITE and any(x in ("a", "ab", "at", "a+", "ab+") for x in modes)


def _whole(statement: ast.stmt) -> ast.stmt:
    """The `if` that an `elif` belongs to."""
    while isinstance(statement, ast.If) and module_of(statement).source(statement)[:4] == "elif":
        statement = parent(statement)
    return statement


@project_rule
def file_writes(context: Context) -> None:
    if code := worker_code(context):
        _Writes(context, code).convert()

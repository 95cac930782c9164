"""Moves a setting of the cluster or the devices above the first op, which TF1 only recorded."""

import ast
from collections.abc import Iterable

from tfmigrate.analysis.conditions import is_guarded
from tfmigrate.analysis.modules import (
    ancestors,
    bindings_of,
    block_of,
    contains,
    function_of,
    module_of,
    parent,
    position,
    statement_of,
)
from tfmigrate.analysis.node_forms import identifier, is_store, method_name
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.statements import is_local
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.distribution.strategy_placement import SETTING_WORDS, placed, runs_model

SETTING_MOVED = Code(
    "TFM513",
    Severity.NOTE,
    "A setting of the cluster or the devices moved up",
    "TF1 read it when a session started. Ops now run at once, and the first one fixes the devices.",
    "Nothing.",
    before='one = tf.constant(1)\nos.environ["CUDA_VISIBLE_DEVICES"] = "0"',
    after='os.environ["CUDA_VISIBLE_DEVICES"] = "0"\none = tf.constant(1)',
)

# What computes the same wherever it stands, as the start of a name.
_PLAIN_FUNCTIONS = (
    *("os.environ.", "os.getenv", "os.putenv", "os.path.join", "json.dumps", "json.loads"),
    *("argparse.", "socket.gethostname", "tf.config.", "tf.train.ClusterSpec"),
    *(f"builtins.{x}" for x in "str int len list dict range map sorted enumerate".split()),
    "keras_support.distribute.ClusterMember",
)
_PLAIN_METHODS = (
    *("format", "join", "split", "strip", "get", "index", "as_dict"),
    *("add_argument", "parse_args", "parse_known_args"),
)
_READ_THE_CLUSTER = ("RunSettings", "current_task")


@project_rule
def late_settings(context: Context) -> None:
    if not context.project.mentions(*SETTING_WORDS):
        return
    moves: dict[ast.stmt, set[ast.stmt]] = {}
    for setting, point in placed(context, reports=False).too_late.items():
        if point is not None and (moved := _to_move(context.project, setting, point)):
            moves.setdefault(point, set()).update(moved)
            context.report(SETTING_MOVED, setting, "this now precedes the first use of TensorFlow")
    for point, statements in moves.items():
        editor, ordered = context.editor(point), sorted(statements, key=position)
        if editor.removed.isdisjoint(ordered):
            code = "\n".join(editor.block([each], whole_lines=True) for each in ordered)
            editor.insert_before(point, code)
            for statement in ordered:
                editor.remove(statement, with_comments=True)


def _to_move(project: Project, setting: ast.AST, point: ast.stmt) -> list[ast.stmt]:
    """The statements that must go above `point` with `setting`. None, if one of them cannot."""
    if module_of(setting) is not module_of(point):
        return []
    block = block_of(point)[block_of(point).index(point) :]
    holder = next((x for x in block if contains(x, setting)), None)
    is_beside = function_of(setting) is function_of(point)
    if holder and is_beside and (found := _with_sources(project, block[: block.index(holder) + 1])):
        return found
    # From deeper down, only a statement that is sure to run and needs nothing from there.
    statement, function = statement_of(setting), function_of(point)
    importers = (x for x in project.modules.values() if x is not module_of(point))
    if isinstance(function, ast.Module) and any(
        module_of(point) in project.near(x) for x in importers
    ):
        return []
    names = (x for x in ast.walk(statement) if isinstance(x, ast.Name))
    are_global = all(
        isinstance(function_of(x), ast.Module) and _is_settled(project, x, point)
        for name in names
        for x in bindings_of(name)
    )
    in_loop = any(isinstance(x, ast.For | ast.While) for x in ancestors(statement))
    if not are_global or in_loop or is_guarded(project, statement, lambda *_: True):
        return []
    around = set(project.code_reached(block)) - set(ast.walk(statement))
    keys = {x.value for x in ast.walk(statement) if isinstance(x, ast.Constant)} & {*SETTING_WORDS}
    if any(getattr(x, "value", None) in keys for x in around if isinstance(x, ast.Constant)):
        return []
    earlier = [x for x in block if position(x) < position(holder or block[-1])]
    is_free = _is_plain(project, statement) and _may_pass(project, statement, earlier)
    return [statement] if is_free else []


def _is_settled(project: Project, binding: ast.AST, point: ast.stmt) -> bool:
    """Whether a global is a library or a literal, and is there by the time of `point`."""
    is_literal = isinstance(getattr(parent(binding), "value", None), ast.Constant)
    is_library = project.name_of(binding).partition(".")[0] in ("os", "json", "tf")
    return (is_literal or is_library) and position(binding) < position(point)


def _with_sources(project: Project, statements: list[ast.stmt]) -> list[ast.stmt]:
    """The last of `statements`, and those that it depends on. None, if one cannot go first."""
    *before, last = statements
    moved, needed = [last], _read(project, last)
    for statement in reversed(before):
        if needed & _changed(project, statement):
            moved.insert(0, statement)
            needed |= _read(project, statement)
    for statement in moved:
        passed = [x for x in before if x not in moved and position(x) < position(statement)]
        if not _is_plain(project, statement) or not _may_pass(project, statement, passed):
            return []
    return moved


def _code(project: Project, statements: Iterable[ast.stmt]) -> list[ast.AST]:
    """What runs with the statements. A definition runs nothing of its body."""
    running = (x for x in statements if not isinstance(x, ast.FunctionDef))
    return list(project.code_reached(running))


def _is_plain(project: Project, statement: ast.stmt) -> bool:
    """Whether it does nothing but compute values and set the environment or the devices."""
    own = list(own_nodes(statement))
    if any(isinstance(x, ast.Return | ast.Break | ast.Continue | ast.Yield) for x in own):
        return False
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return not project.modules_of_import(statement)
    for call in (x for x in _code(project, [statement]) if isinstance(x, ast.Call)):
        name = project.called(call)
        is_known = name.startswith(_PLAIN_FUNCTIONS) and "logical_devices" not in name
        if not (is_known or project.functions(call.func) or method_name(call) in _PLAIN_METHODS):
            return False
    return True


def _may_pass(project: Project, statement: ast.stmt, passed: list[ast.stmt]) -> bool:
    """Whether the statements that it passes do the same after it."""
    code, changed = _code(project, passed), _changed(project, statement) - {"environ"}
    if any(runs_model(project, x) for x in code) or any(
        changed & _read(project, x) for x in passed
    ):
        return False
    if any(changed & _changed(project, each) for each in passed):
        return False
    calls = [project.called(x) or method_name(x) for x in code if isinstance(x, ast.Call)]
    sets_cluster = any(x in ast.unparse(statement) for x in ("TF_CONFIG", "ClusterMember"))
    if sets_cluster and any(name.endswith(("compile", *_READ_THE_CLUSTER)) for name in calls):
        return False  # What was made before it had no cluster.
    reads_flags = any("flags" in x.lower() for x in _read(project, statement))
    return not (reads_flags and any(name.startswith("absl.") for name in calls))


def _read(project: Project, statement: ast.stmt) -> set[str]:
    """The names and attributes that it reads, less the locals of the functions that it calls."""
    nodes = (x for x in _code(project, [statement]) if isinstance(x, ast.Name | ast.Attribute))
    return {identifier(x) for x in nodes if not is_store(x) and not _is_of_callee(x, statement)}


def _changed(project: Project, statement: ast.stmt) -> set[str]:
    """The names and attributes that it binds, or whose objects it may change."""
    found = {getattr(statement, "name", "")}
    for node in _code(project, [statement]):
        changed: ast.AST | None = node if is_store(node) else None
        if isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Expr) and method_name(node.value):
            is_object = not project.called(node.value) or "environ" in project.called(node.value)
            changed = node.value.func.value if is_object else None  # type: ignore[attr-defined]
        while isinstance(changed, ast.Subscript):
            changed = changed.value
        if changed is not None and not _is_of_callee(changed, statement):
            found.add(identifier(changed))
    return found - {""}


def _is_of_callee(node: ast.AST, statement: ast.stmt) -> bool:
    """Whether it is a variable that another function than the statement's makes for itself."""
    function = function_of(node)
    if not isinstance(node, ast.Name) or not is_local(node) or function is function_of(statement):
        return False
    return all(function_of(x) is function and not isinstance(x, ast.arg) for x in bindings_of(node))

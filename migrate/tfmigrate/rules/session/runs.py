"""Replaces sessions with their models, and each run with a step that `model_classes` will name."""

import ast
from typing import Any

from tfmigrate.analysis.graph_building import TRACING
from tfmigrate.analysis.modules import (
    Comprehension,
    ancestors,
    assigned_value,
    bindings_of,
    followed,
    is_called,
    module_of,
    parent,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import Program, program_of
from tfmigrate.analysis.signatures import Unbindable, bind, is_none
from tfmigrate.engine.context import Call, Site, Unsupported
from tfmigrate.engine.registry import name_rule, node_rule
from tfmigrate.rules.session.codes import BY_NAME, SETTINGS_DROPPED
from tfmigrate.rules.session.edits import drop_call, model_argument
from tfmigrate.rules.session.lookups import has_names
from tfmigrate.rules.session.monitors import monitor_for
from tfmigrate.rules.session.repetitions import restarts_inputs, restarts_seeds
from tfmigrate.rules.session.unconverted import essential

_MARK = f"{tf1_names.MODEL_ARGUMENT}=None"
_RUN = f"fetches, feed_dict=None, options=None, run_metadata=None, {_MARK}"
_EVAL = f"feed_dict=None, session=None, {_MARK}"
_OTHER_RUNS = ("make_callable", "partial_run", "partial_run_setup", "run_step_fn")
_WITHOUT_EQUIVALENT = """
    list_devices raw_session device name_scope control_dependencies gradient_override_map
    get_collection get_collection_ref add_to_collection clear_collection get_all_collection_keys
""".split()
_INITIALIZERS = {
    **dict.fromkeys(tf1_names.ALL_WEIGHTS, "initialize"),
    **dict.fromkeys(tf1_names.ALL_METRICS, "reset_metrics"),
    **dict.fromkeys(("tf.tables_initializer", "tf.initialize_all_tables"), ""),
}


@node_rule(ast.Call)
@essential
def driver_call(site: Site) -> str | None:
    program = program_of(site.project)
    if program.is_run(site.node):
        return _run(site, program)
    if site.node in program.openings:
        return _opening(site)
    method = site.node.func
    if not isinstance(method, ast.Attribute):
        return None
    if method.attr in tf1_names.SUPERVISED_SESSIONS:
        starts = "watching" if method.attr == "managed_session" else "start"
        return f"{site.text(method.value)}.{starts}()"
    return _session_method(site, method) if program.values.is_session(method.value) else None


@node_rule(ast.Attribute, members=["run"])
@essential
def run_as_value(site: Site) -> None:
    if not is_called(site.node) and program_of(site.project).values.is_session(site.node.value):
        remedy = "Call it where it is needed, with its fetches."
        raise Unsupported("a session's `run` is handed on, so no step can be named", remedy)


@name_rule(*tf1_names.PLAIN_SESSIONS)
def session_type(site: Site) -> str | None:
    """As in an annotation, or in a test of an argument."""
    above = parent(site.node)
    annotates = site.node in (getattr(above, "annotation", None), getattr(above, "returns", None))
    tests = site.project.called(above) == "builtins.isinstance"
    return site.support("v1.FedModel") if annotates or tests else None


def _opening(site: Site) -> str:
    call, model = site.node, model_argument(site.node)
    if site.project.called(call) in (*tf1_names.MONITORED_SESSIONS, tf1_names.SUPERVISOR):
        monitor = monitor_for(site, model)
        if site.project.called(call) == tf1_names.SUPERVISOR:
            return monitor
        return f"{monitor}.{'watching' if isinstance(parent(call), ast.withitem) else 'start'}()"
    settings = [*call.args[:1], *call.args[2:]]
    settings += [x.value for x in call.keywords if x.arg in ("target", "config", None)]
    if any(not is_none(each) and getattr(each, "value", None) != "" for each in settings):
        site.report(SETTINGS_DROPPED, "this session's target and config no longer have an effect")
    statement = statement_of(call)
    # Above the statement, such a model has no name yet.
    is_new = isinstance(statement, ast.With) and _makes_model(statement)
    is_new |= any(isinstance(each, Comprehension) for each in ancestors(call))
    for what, restarts in (("seeds", restarts_seeds), ("inputs", restarts_inputs)):
        if not is_new and restarts(program_of(site.project), call):
            site.editor.insert_before(statement, f"{model}.rewind_{what}()")
    stored = statement.targets if isinstance(statement, ast.Assign) else []
    needless = parent(call) is statement and [*map(ast.unparse, stored)] == [model]
    return drop_call(site) if needless or isinstance(parent(call), ast.Expr) else model


def _session_method(site: Site, method: ast.Attribute) -> str | None:
    model = site.text(method.value)
    if method.attr == "should_stop":
        return f"{model}.stop_training"
    if method.attr == "as_default":
        return model
    if method.attr == "close":
        started = site.project.calls_of(*tf1_names.MONITORED_SESSIONS)
        monitored = any(not isinstance(parent(each), ast.withitem) for each in started)
        if monitored:
            return f"{model}.stop_monitoring()"
        return f"{model}.close_queues()" if _has_feeders(site) else drop_call(site)
    if method.attr in _OTHER_RUNS:
        raise Unsupported(f"{method.attr} computes what no step can name", "Use `run` there.")
    if method.attr in _WITHOUT_EQUIVALENT:
        site.report(BY_NAME, f"{method.attr} belongs to a session or a graph")
    return None


def _has_feeders(site: Site) -> bool:
    """Closing the session ended the threads that waited for its queues."""
    return bool(site.project.calls_of(*tf1_names.QUEUES))


@node_rule(ast.With)
def session_block(site: Site) -> None:
    """A block that opened a session is marked, to be dissolved once its inside is converted."""
    program, statement, editor = program_of(site.project), site.node, site.editor
    span = module_of(statement).span
    for item in statement.items:
        entered, target = item.context_expr, item.optional_vars
        if not program.values.is_session(entered):
            continue
        value = editor.text(entered)
        end = span(target or entered)[1]
        if value.endswith(".watching()"):
            # The name may belong to an outer scope, which binding it here would hide.
            if target is not None and ast.unparse(target) == model_argument(entered):
                editor.replace_between(span(entered)[1], end, "")
            continue
        editor.replace_between(span(entered)[0], end, f"{value}.{tf1_names.OPENED}()")
        ends_early = isinstance(statement.body[-1], ast.Return | ast.Raise)
        if entered in program.openings and _has_feeders(site) and not ends_early:
            editor.insert_after(statement, f"{value}.close_queues()")
        if target is not None and ast.unparse(target) != value:
            editor.insert_before(_first_use(statement), f"{ast.unparse(target)} = {value}")


def _first_use(block: ast.With) -> ast.stmt:
    """The first statement of `block` that does not make the model."""
    return block.body[:2][-1] if _makes_model(block) else block.body[0]


def _makes_model(block: ast.With) -> bool:
    first = block.body[0]
    return isinstance(first, ast.With) and "FedModel(" in ast.unparse(first.body[0])


def _run(site: Site, program: Program) -> str:
    run, fetches = site.node, program.fetches_of(site.node)
    on_session = fetches is not run.func.value
    try:
        given = bind(run, _RUN if on_session else _EVAL)
    except Unbindable as error:
        if fetches is None or run.func.attr != "evaluate":
            raise Unsupported(f"the arguments of a run are not known: {error}") from None
        given = {}
    assert fetches is not None
    if any(not is_none(given.get(name)) for name in ("options", "run_metadata")):
        site.report(SETTINGS_DROPPED, "this run's options and metadata no longer have an effect")
    model = site.text(run.func.value) if on_session and run.func.attr == "run" else None
    methods = _initializing(program, fetches, model or model_argument(run))
    if methods and is_none(given.get("feed_dict")) and isinstance(parent(run), ast.Expr):
        return _initialize(site, fetches, methods)
    wanted = site.argument(fetches)
    if model is not None and has_names(site, fetches):
        wanted = f"{model}.find({wanted})"
    if builder := model_argument(run):
        wanted = f"{builder}.{TRACING}({wanted})"
    step = f"{site.support('v1.compiled_step')}(lambda: {wanted})"
    if is_none(given.get("feed_dict")):
        return f"{step}()"
    others = [name for name in given if name != "feed_dict"]
    call = Call(site.context, run, "", given)
    return call.rewrite(step, drop=others, rename={"feed_dict": "feed"}, by_position=0)


def _initializing(program: Program, fetches: ast.expr, model: str) -> list[str]:
    """The calls that do the same, if `fetches` are nothing but initializers of everything."""
    value: Any = followed(fetches)
    grouped = program.project.called(value) == "tf.group" and not value.keywords
    listed = getattr(value, "elts", None) or getattr(value, "values", None) or [value]
    items = value.args if grouped else listed
    methods = [_INITIALIZERS.get(program.project.called(followed(each))) for each in items]
    if None in methods or not model:
        return []
    return [f"{model}.{method}()" for method in methods if method] or ["pass"]


def _initialize(site: Site, fetches: ast.expr, methods: list[str]) -> str:
    statement, editor = site.statement, site.editor
    if methods == ["pass"]:
        return drop_call(site)
    bindings = bindings_of(fetches) if isinstance(fetches, ast.Name) else []
    if len(bindings) == 1 and isinstance(parent(bindings[0]), ast.Assign):
        methods = [*_remove_if_unused(site, bindings[0]), *methods]
    editor.defer(statement, lambda: editor.replace_statement(statement, "\n".join(methods)))
    return site.text()


def _remove_if_unused(site: Site, binding: Any) -> list[str]:
    """Remove `init = ...` if every run of it has become a call of the model's method.

    The first of those runs gets the comments that stood above it.
    """
    program, assignment = program_of(site.project), parent(binding)
    runs = [parent(use) for use in uses_of(binding, binding.id)]
    direct = all(program.is_run(x) and isinstance(parent(x), ast.Expr) for x in runs)
    elsewhere = set(map(module_of, site.project.attributes(binding.id))) - {module_of(binding)}
    if not direct or elsewhere or assigned_value(binding) is None or runs[0] is not site.node:
        return []
    block, editor = parent(assignment), site.editor
    alone = isinstance(block, ast.With) and block.body == [assignment]
    gone = block if alone and TRACING in ast.unparse(block.items[0]) else assignment
    editor.defer(gone, lambda: editor.remove(gone, with_comments=True))
    above = editor.source[editor.comments_start(assignment) : editor.module.span(assignment)[0]]
    return [line.strip() for line in above.split("\n")[:-1]]

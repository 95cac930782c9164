"""Takes apart statements that both build and drive a graph, and writes runs out in full."""

import ast
import keyword
from collections.abc import Iterator

from tfmigrate.analysis.modules import (
    Comprehension,
    ancestors,
    assigned_value,
    bindings_of,
    block_of,
    contains,
    followed,
    function_of,
    is_called,
    module_of,
    parent,
    position,
    reaching,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import all_arguments, identifier, is_store
from tfmigrate.analysis.project import own_nodes
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import Program, program_of
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context, Site
from tfmigrate.engine.registry import node_rule, project_rule

_GRAPH_METHODS = """
    add_to_collection control_dependencies device get_collection get_collection_ref name_scope
""".split()
_FILE_TESTS = ("exists", "Exists", "isfile", "is_file")
_SIMPLE = ast.Expr | ast.Assign | ast.AugAssign | ast.Return
_CONDITIONAL = ast.IfExp | ast.BoolOp | ast.Lambda | Comprehension


@project_rule
def split_statements(context: Context) -> None:
    program = program_of(context.project)
    for module in program.modules:
        for statement in module.all(ast.Assign):
            _inline_run(context, program, statement)
        taken = set(module.identifiers)
        for pause in module.all(ast.Yield):
            alone = isinstance(parent(pause), ast.Expr) and function_of(pause) in program.drivers
            if alone and pause.value and program.builds(pause.value) and program.owns(pause):
                _hoist(context, pause.value, taken, "item")
        for call in module.all(ast.Call):
            if program.is_run(call) and program.owns(call):
                _inline_fetches(context, program, call)
            if program.drivers.intersection(program.callees(call)) and program.owns(call):
                for argument in _built_arguments(program, call):
                    _hoist(context, argument, taken)


def _inline_run(context: Context, program: Program, statement: ast.Assign) -> None:
    """`run = sess.run`"""
    target, value = statement.targets[0], statement.value
    if not isinstance(target, ast.Name) or not isinstance(value, ast.Attribute):
        return
    if value.attr != "run" or not program.values.is_session(value.value):
        return
    uses = uses_of(target, target.id)
    if all(map(is_called, uses)) and len(bindings_of(target)) == 1 and program.owns(statement):
        for use in uses:
            context.editor(use).replace(use, ast.unparse(value))
        context.editor(statement).remove(statement)


def _built_arguments(program: Program, call: ast.Call) -> Iterator[ast.expr]:
    """Those that build, if nothing that is evaluated before them in their statement drives."""
    statement = statement_of(call)
    around = [each for each in ancestors(call) if statement in ancestors(each)]
    if not isinstance(statement, _SIMPLE) or any(isinstance(x, _CONDITIONAL) for x in around):
        return
    for argument in all_arguments(call):
        if isinstance(argument, ast.Starred) or not program.builds(argument):
            continue
        earlier = [
            each
            for each in own_nodes(statement)
            if isinstance(each, ast.Call) and each not in ancestors(argument)
            if position(each) < position(argument)
        ]
        if not any(map(program.drives, [argument, *earlier])):
            yield argument


def _hoist(context: Context, argument: ast.expr, taken: set[str], wanted: str = "") -> None:
    called = getattr(argument, "func", argument)
    wanted = wanted or identifier(parent(argument)) or identifier(called)
    name = wanted.lower().strip("_").removeprefix("build_").removeprefix("create_") or "built"
    while name in taken or not name.isidentifier() or keyword.iskeyword(name):
        name = f"built_{name}"
    taken.add(name)
    editor = context.editor(argument)
    code = editor.code(argument)
    code = texts.parenthesized(code, texts.ATOM if "\n" in code else 0)
    editor.insert_before(statement_of(argument), f"{name} = {code}")
    editor.replace(argument, name)


def _inline_fetches(context: Context, program: Program, run: ast.Call) -> None:
    """A list that is written out for one run, just above it, belongs in that run's step."""
    name = program.fetches_of(run)
    bindings = reaching(name) if isinstance(name, ast.Name) else []
    value = assigned_value(bindings[0]) if len(bindings) == 1 else None
    if not isinstance(name, ast.Name) or not isinstance(value, ast.List | ast.Tuple | ast.Dict):
        return
    listing, statement = statement_of(value), statement_of(run)
    block = block_of(listing)
    readers = [use for use in uses_of(name, name.id) if bindings[0] in reaching(use)]
    nested = [each for each in block if contains(each, statement)]
    if readers != [name] or not nested or function_of(listing) is not function_of(run):
        return
    if isinstance(function_of(run), ast.Module) or program.builds(value):
        return  # Another file may import it; or it would now be built for each run.
    read = {identifier(each) for each in ast.walk(value)}
    since = block[block.index(listing) + 1 : block.index(nested[0]) + 1]
    stored = [x for each in since for x in ast.walk(each) if is_store(x) and identifier(x)]
    # What the run's own statement binds is bound after it, unless a loop brings it round again.
    early = [x for x in stored if nested[0] is not statement or not contains(statement, x)]
    if read.isdisjoint(map(identifier, early)) and "#" not in module_of(run).source(listing):
        editor = context.editor(run)
        editor.replace(name, texts.indent_rest(editor.code(value), editor.indentation(statement)))
        editor.remove(listing)


@node_rule(ast.Attribute, members=_GRAPH_METHODS)
def graph_method(site: Site) -> str | None:
    """The methods of the only graph, or of the entered one, are the default graph's functions."""
    graph, values = site.node.value, program_of(site.project).values
    if not program_of(site.project).owns(site.node) or site.project.name_of(site.node):
        return None
    source = followed(graph)
    of_session = isinstance(source, ast.Attribute) and source.attr == "graph"
    if not values.is_made_by(graph, tf1_names.DEFAULT_GRAPH):
        own = values.is_made_by(graph, tf1_names.GRAPH) or of_session
        is_only = own and len(site.project.calls_of(tf1_names.GRAPH)) <= 1
        if not (is_only or ast.unparse(graph) in _default_graph_at(site)):
            return None
    return site.spell(f"tf.compat.v1.{site.node.attr}")


def _default_graph_at(site: Site) -> list[str]:
    """The names of the graph that the innermost `with` around the site has entered."""
    program, function = program_of(site.project), function_of(site.node)
    blocks = (x for x in ancestors(site.node) if isinstance(x, ast.With))
    for block in (each for each in blocks if function_of(each) is function):
        for item in reversed(block.items):
            given = [
                x.value for x in getattr(item.context_expr, "keywords", ()) if x.arg == "graph"
            ]
            if graph := program.entered_graph(item.context_expr):
                return [ast.unparse(x) for x in (graph, item.optional_vars) if x]
            if given and item.context_expr in program.openings:
                return [ast.unparse(given[0])]
    return []


@node_rule(ast.Constant, words=["meta"])
def meta_file(site: Site) -> str | None:
    """Programs told by its .meta file that a checkpoint exists. Those of 0.1.0 have none."""
    text = site.node.value
    if not isinstance(text, str) or not text.endswith(".meta"):
        return None
    callers = {identifier(x.func) for x in ancestors(site.node) if isinstance(x, ast.Call)}
    if not program_of(site.project).owns(site.node) or "import_meta_graph" in callers:
        return None
    if callers.isdisjoint(_FILE_TESTS) or isinstance(parent(site.node), ast.JoinedStr):
        return None
    return site.literal(f"{text.removesuffix('.meta')}.index")

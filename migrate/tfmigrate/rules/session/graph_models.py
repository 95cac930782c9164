"""Gives each graph a model, and marks the code that builds it with that model.

TF1's default graph belongs to the innermost function that takes in all of its building. Code that
is called from there reaches the model through its session, or else through a new parameter.
"""

import ast
from collections.abc import Iterator
from typing import Any

from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.graph_building import TRACING
from tfmigrate.analysis.indexing import walk
from tfmigrate.analysis.modules import (
    Module,
    ancestors,
    assigned_value,
    contains,
    function_of,
    module_of,
    parameters,
    parent,
    position,
    taker_of,
)
from tfmigrate.analysis.node_forms import argument, assigned_name, identifier, method_name
from tfmigrate.analysis.project import is_main_guard
from tfmigrate.analysis.recursion import recursive
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import Program, program_of
from tfmigrate.analysis.sessions.values import has_fallback
from tfmigrate.analysis.signatures import is_none
from tfmigrate.engine.context import Context, Unsupported
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.session.codes import NO_OWNER, SHARED_NAMES
from tfmigrate.rules.session.constructions import Constructions
from tfmigrate.rules.session.edits import add_argument, add_parameter
from tfmigrate.rules.session.preparation import model_name
from tfmigrate.rules.session.repetitions import (
    exclude_each_other,
    repeated_builds,
    uses_of_others,
)
from tfmigrate.rules.session.sections import is_open_at, sections, starts_graph
from tfmigrate.rules.session.unconverted import give_up


@project_rule
def give_graphs_models(context: Context) -> None:
    program = program_of(context.project)
    if program.openings:
        Ownership(context, program).convert()


class Ownership:
    def __init__(self, context: Context, program: Program) -> None:
        self.context, self.program, self.project = context, program, context.project
        self.roots: list[Any] = []  # The functions and modules that own a default graph.
        self._models: dict[ast.AST, str] = {}

    def convert(self) -> None:
        program = self.program
        for opening in filter(program.owns, program.openings):
            self._mark_opening(opening)
        scopes = [x for module in program.modules for x in module.code_in if x in program.drivers]
        scopes = [x for x in scopes if not isinstance(x, ast.Lambda) and program.owns(x.body[0])]  # type: ignore[attr-defined]
        found = [(each, self.model_at(each[0])) for x in scopes for each in self._sections(x)]
        for scope in [x for module in program.modules for x in module.code_in.values()]:
            for run in filter(program.owns, filter(program.is_run, scope)):
                self._mark_fetches(run)
        self._replace_defaults()
        for module in program.modules:
            if module.tree not in scopes and any(map(program.owns, module.tree.body[:1])):
                self._provide_for_guard(module.tree)
        for root in self.roots:
            if root not in scopes:
                found += [(each, self.model_at(each[0])) for each in self._sections(root)]
        constructions = Constructions(self.context, program, self._graph_text)
        constructions.end_seeds()
        for call in filter(program.owns, self.project.calls_of(tf1_names.GRAPH)):
            constructions.replace_graph(call)
        constructions.replace_entries()
        # Models that take turns in the default graph keep the names that TF1 gave them.
        repeated = repeated_builds(program, self.roots)
        for call in repeated:
            self.context.report(SHARED_NAMES, call, "this numbers its variables after the others")
        for use in uses_of_others(program, self.roots):
            self.context.report(NO_OWNER, use, "this list began with an earlier model's variables")
        if repeated:
            constructions.share_numbering()
        for root in self.roots:
            constructions.construct_in(root, model_name(program, module_of(root)))
        for section, model in found:
            self._mark_section(section, model)

    def _provide_for_guard(self, tree: ast.Module) -> None:
        """A library that tries its network out when it is run as a script needs a model there."""
        found = list(self._sections(tree))
        guarded = all(any(map(is_main_guard, ancestors(each[0]))) for each in found)
        if guarded and any(map(self._needs_model, found)):
            self.model_at(found[0][0])

    def _needs_model(self, section: list[ast.stmt]) -> bool:
        called = map(self.project.called, self.project.code_reached(section))
        return any(map(tf1_names.needs_model, called))

    def _sections(self, scope: Any) -> Iterator[list[ast.stmt]]:
        """Those that do not say in a header of their own which graph they extend."""
        for section in sections(self.program, scope.body):
            items = getattr(section[0], "items", []) if len(section) == 1 else []
            if not any(self.program.entered_graph(item.context_expr) for item in items):
                yield section

    def model_at(self, node: ast.AST) -> str:
        """An expression for the model whose graph was the default one at `node`."""
        return self._entered_at(node) or self._model_in(function_of(node), node)

    def _entered_at(self, node: ast.AST) -> str | None:
        """The graph of the innermost `with` around `node` that made one the default."""
        for around in ancestors(node):
            items = around.items if isinstance(around, ast.With) else []
            before = [x for x in items if position(x.context_expr) < position(node)]
            for item in reversed([x for x in before if not contains(x, node)]):
                entered = item.context_expr
                graph = self.program.entered_graph(entered) or self._graph_argument(entered)
                if graph is not None:
                    return self._graph_text(graph, item)
        return None

    def _graph_argument(self, opening: ast.AST) -> ast.expr | None:
        if not isinstance(opening, ast.Call) or opening not in self.program.openings:
            return None
        plain = self.project.called(opening) in tf1_names.PLAIN_SESSIONS
        graph = argument(opening, 1 if plain else None, "graph")
        default = graph is None or self.project.called(graph) == tf1_names.DEFAULT_GRAPH
        return None if default or is_none(graph) else graph

    def _graph_text(self, graph: ast.expr, item: ast.AST | None = None) -> str:
        if self.project.called(graph) == tf1_names.GRAPH:
            target = getattr(item, "optional_vars", None)
            return (
                identifier(target)
                if isinstance(target, ast.Name)
                else model_name(self.program, module_of(graph))
            )
        if isinstance(graph, ast.Attribute) and self.program.values.is_session(graph.value):
            graph = graph.value
        return ast.unparse(graph)

    def _model_in(self, scope: Any, node: ast.AST) -> str:
        if scope not in self._models:
            self._models[scope] = self._session_in(scope) or model_name(
                self.program, module_of(node)
            )
            if not self._session_in(scope):
                self._provide(scope)
        return self._models[scope]

    def _session_in(self, scope: Any) -> str | None:
        """A session that the function is given, or that its object already has."""
        if isinstance(scope, ast.Module) or self._resets(scope):
            return None
        is_session, code = self.program.values.is_session, module_of(scope).code_in[scope]
        opens = any(node in self.program.openings for node in code)
        given = [*parameters(scope), *scope.args.kwonlyargs]
        if not opens and self.program.values.is_callback_method(scope):
            return f"{given[0].arg}.model"
        session = None if opens else next(filter(is_session, given), None)
        if session is not None and not has_fallback(session):
            return session.arg
        lineage = self.project.lineage(parent(scope)) if is_method(scope) and given else []
        stores = [
            node
            for each in lineage
            for node in walk(each)
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if isinstance(node.value, ast.Name) and is_session(node)
        ]
        running = self.project.reach([scope]) if stores else set()
        own = any(function_of(x) in running and not is_none(assigned_value(x)) for x in stores)
        early = any(function_of(x) in map(function_of, self._calls_of(scope)) for x in stores)
        if stores and not own and not early:
            return f"{given[0].arg}.{stores[0].attr}"
        return None if opens or stores else self._borrowed_session(scope, code)

    def _borrowed_session(self, scope: Any, code: list[ast.AST]) -> str | None:
        """One that the function takes from an object that it is given, such as `agent.sess`."""
        given = {each.arg for each in [*parameters(scope), *scope.args.kwonlyargs]}
        for node in code:
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                text = ast.unparse(node)
                plain = text.replace(".", "").isidentifier() and text.partition(".")[0] in given
                if plain and self.program.values.is_session(node):
                    return None if self._has_graph_before(scope) else text
        return None

    def _calls_of(self, scope: ast.AST) -> list[ast.Call]:
        return list(filter(self.program.owns, self.project.callers(scope)))

    def _resets(self, scope: Any) -> bool:
        return not isinstance(scope, ast.Lambda) and any(map(self.program.resets, scope.body))

    @recursive(False)
    def _has_graph_before(self, scope: Any) -> bool:
        """Whether the default graph may have something in it when `scope` starts."""
        if isinstance(scope, ast.Module):
            return bool(self._building_imports(scope))
        if self._resets(scope):
            return False
        places = [*self._calls_of(scope), scope]
        return any(map(self._has_graph_at, places)) or self._takes_turns(scope)

    def _takes_turns(self, scope: ast.AST) -> bool:
        """Whether it and another function add to one default graph, each in a session that ends."""
        for call in self._calls_of(scope) if self._adds_and_closes(scope) else []:
            caller = function_of(call)
            others = [] if self._resets(caller) else module_of(call).code_in[caller]
            for other in others:
                callees = [each for each in self.program.callees(other) if each is not scope]
                adds = any(map(self._adds_and_closes, callees)) and not self._entered_at(other)
                if adds and not exclude_each_other(call, other):
                    return True
        return False

    def _adds_and_closes(self, function: Any) -> bool:
        if function not in self.program.drivers or isinstance(function, ast.Lambda):
            return False
        opened = [each for each in self.program.openings if function_of(each) is function]
        closes = opened and all(isinstance(parent(each), ast.withitem) for each in opened)
        found = self._sections(function) if closes and not self._resets(function) else []
        return any(not self._entered_at(section[0]) for section in found)

    def _has_graph_at(self, node: ast.AST) -> bool:
        scope = function_of(node)
        if self._entered_at(node) or self._in_session(node) or self._has_graph_before(scope):
            return True
        found = [] if isinstance(scope, ast.Lambda) else self._sections(scope)
        # A script's own graph is not there for the files that import its functions.
        imported = any(module_of(call) is not module_of(node) for call in self._calls_of(node))
        starts = [
            x[0] for x in found if not (imported and any(map(is_main_guard, ancestors(x[0]))))
        ]
        return not all(map(self._entered_at, starts))

    def _in_session(self, node: ast.AST) -> bool:
        """Whether a `with` makes a session the default one that its function did not open."""
        items = (x for each in ancestors(node) if isinstance(each, ast.With) for x in each.items)
        entered = [x.context_expr for x in items if method_name(x.context_expr) == "as_default"]
        is_default = any(map(self.program.values.is_session, entered))
        return is_default and bool(self._session_in(function_of(node)))

    def _provide(self, scope: Any) -> None:
        """See that the model's name means the model inside `scope`."""
        if not self._has_graph_before(scope):
            self.roots.append(scope)
        elif isinstance(scope, ast.Module):
            self._import_model(scope)
        elif self._is_visible(scope):
            self.model_at(scope)
        else:
            name = model_name(self.program, module_of(scope))
            if name in [each.arg for each in [*parameters(scope), *scope.args.kwonlyargs]]:
                return  # It was a session.
            add_parameter(self.context, scope, name)
            for call in self._calls_of(scope):
                if len({each.node for each in self.project.functions(call.func)}) > 1:
                    message = "a function that needs the model is one of several chosen at run time"
                    give_up(self.context, call, Unsupported(message, code=NO_OWNER))
                add_argument(self.context, call, name, self.model_at(call))

    def _is_visible(self, function: ast.AST) -> bool:
        """Whether all callers use the model of the code around `function`, by the usual name."""
        calls = self._calls_of(function)
        same_place = not any(self._entered_at(x) != self._entered_at(function) for x in calls)
        if not self._has_graph_at(function) or not same_place:
            return False
        return self.model_at(function) == model_name(self.program, module_of(function))

    def _building_imports(self, tree: ast.Module) -> list[tuple[ast.stmt, Module]]:
        """The imports of modules that make inputs or variables as they load."""
        return [
            (statement, module)
            for statement in tree.body
            if isinstance(statement, ast.Import | ast.ImportFrom)
            for module in self.project.modules_of_import(statement)
            for section in list(self._sections(module.tree))[:1]
            if not any(isinstance(around, ast.If) for around in ancestors(section[0]))
            if self._needs_model(section)
        ]

    def _import_model(self, tree: ast.Module) -> None:
        (statement, source), *others = self._building_imports(tree)
        for other, module in others:
            if module is not source:
                message = f"both {source.path} and {module.path} build a graph as they are imported"
                give_up(self.context, other, Unsupported(message, code=NO_OWNER))
        name = self._model_in(source.tree, source.tree)
        local = model_name(self.program, module_of(tree))
        alias = "" if name == local else f" as {local}"
        line = f"from {_dotted(statement, source)} import {name}{alias}"
        self.context.editor(statement).insert_after(statement, line)

    def _model_of(self, opening: ast.Call) -> str:
        graph = self._graph_argument(opening)
        return self.model_at(opening) if graph is None else self._graph_text(graph, parent(opening))

    def _mark_opening(self, opening: ast.Call) -> None:
        model = self._model_of(opening)
        add_argument(self.context, opening, tf1_names.MODEL_ARGUMENT, model)
        for other in self.program.openings:
            if is_open_at(self.program, other, opening) and self._model_of(other) == model:
                message = "two sessions are open on one graph, each with its own weights"
                give_up(self.context, opening, Unsupported(message, code=NO_OWNER))

    def _replace_defaults(self) -> None:
        """Where a driver asks for the default session or graph, it gets the model."""
        for call in self.project.calls_of(tf1_names.DEFAULT_SESSION, tf1_names.DEFAULT_GRAPH):
            taker = taker_of(call)
            handed_out = isinstance(taker, ast.Call) and not self.program.callees(taker)
            dropped = handed_out and self.project.called(call) == tf1_names.DEFAULT_GRAPH
            in_driver = function_of(call) in self.program.drivers
            # Where no session is known to be open, a new model would be an empty one.
            unknown = self.project.called(call) == tf1_names.DEFAULT_SESSION and not (
                function_of(call) in self.program.reached or self._session_in(function_of(call))
            )
            if self.program.owns(call) and in_driver and not (dropped or unknown):
                model, editor = self.model_at(call), self.context.editor(call)
                if getattr(assigned_name(parent(call)), "id", "") == model:
                    editor.remove(parent(call))
                else:
                    editor.replace(call, model)

    def _mark_fetches(self, run: Any) -> None:
        """Say which model gets the ops that a run makes for its fetches."""
        fetches = self.program.fetches_of(run)
        if fetches is not None and self.program.builds(fetches):
            session = run.func.value
            given = isinstance(session, ast.Name | ast.Attribute) and fetches is not session
            model = ast.unparse(session) if given and run.func.attr == "run" else self.model_at(run)
            add_argument(self.context, run, tf1_names.MODEL_ARGUMENT, model)

    def _mark_section(self, section: list[ast.stmt], model: str) -> None:
        first = section[0]
        for statement in filter(self.program.stands_apart, section):
            cause = "one statement adds to its graph and runs an Estimator or another session"
            give_up(self.context, statement, Unsupported(cause, "Write two statements."))
        if self.program.drives(first) and starts_graph(self.program, first):
            cause = "a block of one graph holds the code of another"
            remedy = "Move the head of that block to where the inner graph is the default one."
            give_up(self.context, first, Unsupported(cause, remedy))
        editor = self.context.editor(first)
        editor.break_line(first)
        editor.break_line(section[-1])
        editor.defer(first, lambda: editor.nest(f"with {model}.{TRACING}()", section))


def _dotted(statement: Any, source: Module) -> str:
    """How an import statement spells the module `source`."""
    if isinstance(statement, ast.Import):
        return str(next(x.name for x in statement.names if source.path.stem in x.name.split(".")))
    package: str = "." * statement.level + (statement.module or "")
    if package.rpartition(".")[2] == source.path.stem:
        return package
    return f"{package}{'' if package.endswith('.') else '.'}{source.path.stem}"

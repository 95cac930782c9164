"""What one function does with sessions, if all of it has a plain equivalent."""

import ast
from itertools import pairwise
from typing import Any

from tfmigrate.analysis.modules import (
    assigned_value,
    bindings_of,
    block_of,
    followed,
    module_of,
    parent,
    scope_of,
    statement_of,
    taker_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import assigned_name, is_store, method_name, receiver
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import Program
from tfmigrate.analysis.signatures import is_none, try_bind
from tfmigrate.analysis.statements import followed_alone
from tfmigrate.rules.session.weightless.plain_code import (
    INITIALIZERS,
    PLACEHOLDER,
    Obstacle,
    first_effect,
    varies,
)
from tfmigrate.rules.session.weightless.recomputed import Recomputed, Run, is_shared

_OPENING = "*, config=None, use_gpu=None, force_gpu=None"
_CLOCKS = ("time.", "timeit.", "datetime.")


class Driver:
    """Raises an `Obstacle` if the function does anything else."""

    def __init__(self, program: Program, function: ast.AST) -> None:
        self.program, self.project = program, program.project
        self.runs: list[Run] = []
        self.entered: list[ast.withitem] = []  # Of sessions and graphs.
        self.removed: list[ast.stmt] = []
        self.openings: list[ast.Call] = []
        self.session_uses: list[ast.Name] = []  # Also those in other functions.
        self.initializes = False
        code = module_of(function).code_in[function]
        for call in (each for each in code if isinstance(each, ast.Call)):
            self._take(call)
        sources = [each for each in code if self._is_source(each)]
        if effect := first_effect(self.project, self._code_under(sources)):
            raise Obstacle(effect, "a function that draws or reads also does something else")
        blocks = map(parent, self.entered)
        dissolved = [x for x in blocks if set(x.items) <= set(self.entered)]
        self.functions = Recomputed(self.project, self.runs, dissolved).functions(sources)

    def _code_under(self, sources: list[ast.AST]) -> list[ast.AST]:
        return list(self.project.code_reached(self.project.reach(sources)))

    def _is_source(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Name | ast.Attribute | ast.Lambda) or is_store(node):
            return False
        if self.project.name_of(node) == PLACEHOLDER:
            return True
        # A driver returns what it computed, and is judged by itself.
        entered = self.project.reach([node])
        return entered.isdisjoint(self.program.drivers) and varies(self.project, node)

    def _take(self, call: ast.Call) -> None:
        name, above = self.project.called(call), parent(call)
        if self.program.is_run(call):
            self._run(call)
        elif self.program.values.makes_session(call):
            self._opening(call)
        elif name == tf1_names.GRAPH:
            entry = parent(above)
            if method_name(entry) != "as_default" or not self._enter(entry):
                raise Obstacle(call, "it keeps a graph")
        elif name in INITIALIZERS:
            target = assigned_name(above)
            uses = [call] if target is None else uses_of(target, target.id)
            if not all(self.program.is_run(_run_of(each)) for each in uses):
                raise Obstacle(call, "it keeps an initializer")
            self.removed += [above] if target else []
        elif name == tf1_names.RESET:
            self._remove(call)
        elif name.startswith(_CLOCKS):
            raise Obstacle(call, "it may time its runs")

    def _remove(self, call: ast.AST) -> None:
        if not isinstance(parent(call), ast.Expr):
            raise Obstacle(call, "it uses a result that would be gone")
        self.removed.append(parent(call))

    def _enter(self, entered: ast.AST) -> bool:
        item = parent(entered)
        is_bare = isinstance(item, ast.withitem) and item.optional_vars is None
        self.entered += [item] if is_bare else []
        return is_bare

    def _opening(self, call: ast.Call) -> None:
        if call not in self.program.openings or try_bind(call, _OPENING) is None:
            raise Obstacle(call, "its session has a target or a graph of its own")
        self.openings.append(call)
        above = parent(call)
        target = above.optional_vars if isinstance(above, ast.withitem) else assigned_name(above)
        if not isinstance(target, ast.Name):
            if isinstance(above, ast.Expr):
                self._remove(call)
            else:
                self._use(call)
            return
        made = (getattr(parent(x), "context_expr", assigned_value(x)) for x in bindings_of(target))
        if is_shared(self.project, target) or not all(x in self.program.openings for x in made):
            raise Obstacle(call, "its session is handed on")
        (self.entered if isinstance(above, ast.withitem) else self.removed).append(above)
        for use in uses_of(target, target.id):
            if use not in self.session_uses:
                self.session_uses.append(use)
                self._use(use)

    def _use(self, session: ast.AST) -> None:
        member, call = getattr(parent(session), "attr", ""), _run_of(session)
        if member == "close":
            self._remove(call)
            return
        entered = call if member == "as_default" else session
        if not self.program.is_run(call) and not self._enter(entered):
            raise Obstacle(session, "its session is handed on")

    def _run(self, call: ast.Call) -> None:
        fetches, owner = self.program.fetches_of(call), receiver(call)
        on_session = fetches is not owner
        signature = "fetches, feed_dict=None" if on_session else "feed_dict=None, session=None"
        given = try_bind(call, signature)
        if given is None or fetches is None:
            raise Obstacle(call, "a run has more than fetches and a feed")
        feed: Any = given.get("feed_dict")
        if self.project.called(followed(fetches)) in INITIALIZERS and is_none(feed):
            self.initializes = True
            self._remove(call)
            return
        if isinstance(parent(call), ast.Expr) or (method_name(call) == "run" and not on_session):
            raise Obstacle(call, "a run is made for its effect")
        if not self.program.values.is_graph_piece(fetches) or _has_texts(fetches):
            raise Obstacle(call, "what a run fetches is not known")
        if isinstance(feed, ast.Name) and _is_made_just_before(value := followed_alone(feed), call):
            feed = value
            self.removed.append(parent(value))
        if not is_none(feed) and not (isinstance(feed, ast.Dict) and all(feed.keys)):
            raise Obstacle(call, "a feed is not written out")
        pairs = {} if is_none(feed) else dict(zip(feed.keys, feed.values, strict=True))
        self.runs.append(Run(call, fetches, pairs))

    def check_sessions(self, known: list[ast.Name]) -> None:
        """A run must be in a session that these functions open, or in the default one."""
        for run in self.runs:
            on_session = method_name(run.call) == "run"
            asked = [each.value for each in run.call.keywords if each.arg == "session"]
            for session in [receiver(run.call)] if on_session else asked:
                if session not in known and session not in self.openings:
                    raise Obstacle(run.call, "a run is in a session from elsewhere")


def _run_of(node: ast.AST) -> Any:
    """The call whose receiver or argument `node` is."""
    above = parent(node)
    return parent(above) if isinstance(above, ast.Attribute) else taker_of(node)


def _is_made_just_before(value: ast.expr, run: ast.Call) -> bool:
    """So that it can move into the run."""
    made, statement = parent(value), statement_of(run)
    if not isinstance(made, ast.Assign) or hasattr(statement, "body"):
        return False
    return scope_of(run) is scope_of(made) and (made, statement) in pairwise(block_of(made))


def _has_texts(fetches: ast.expr) -> bool:
    """Whether something is fetched by its name."""
    value = followed(fetches)
    items = getattr(value, "elts", None) or getattr(value, "values", None) or []
    return isinstance(value, ast.Constant | ast.JoinedStr) or any(map(_has_texts, items))

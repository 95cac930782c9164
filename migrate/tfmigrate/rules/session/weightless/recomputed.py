"""Values that each run computed anew, from its feed or by chance, become functions."""

import ast
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tfmigrate.analysis.constants import UNKNOWN, constant
from tfmigrate.analysis.modules import (
    Comprehension,
    Definition,
    ancestors,
    bindings_of,
    block_of,
    contains,
    function_of,
    module_of,
    parent,
    position,
    reaching,
    scope_of,
    statement_of,
    taker_of,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import assigned_name, is_store, last_name
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import reachable
from tfmigrate.analysis.signatures import try_bind
from tfmigrate.analysis.tensors import is_tensor
from tfmigrate.rules.session.weightless.plain_code import PLACEHOLDER, Obstacle, first_effect

INPUT = "dtype, shape=None, name=None"
_ONLY_READING = ("tf.", "os.", *(f"builtins.{x}" for x in ("len", "open", "print", "range")))
_REPEATING = ast.For | ast.While | ast.Lambda | Comprehension


@dataclass(eq=False)
class Run:
    call: ast.Call
    fetches: ast.expr
    feed: dict[ast.expr, ast.expr]


@dataclass
class Function:
    """What some runs with the same fetches compute."""

    inputs: list[ast.Assign]  # Of placeholders.
    body: list[ast.Assign]
    runs: list[Run] = field(default_factory=list)


class Recomputed:
    """Finds the functions for one driver, or raises an `Obstacle`."""

    def __init__(self, project: Project, runs: list[Run], dissolved: Collection[ast.AST]) -> None:
        """`dissolved` are the `with` statements whose blocks join the one around them."""
        self.project, self.runs, self._dissolved = project, runs, dissolved
        self._in_runs = {x for run in runs for y in (run.fetches, *run.feed) for x in ast.walk(y)}
        self._made_by: dict[ast.AST, ast.Assign] = {}  # For each read of such a value.

    def functions(self, sources: list[ast.AST]) -> list[Function]:
        """`sources` are the placeholders, and the mentions of what varies."""
        outside = [x for x in sources if x not in self._in_runs or self._is_input(parent(x))]
        statements = reachable(map(self._assignment, outside), self._dependents)
        found: dict[object, Function] = {}
        for run in self.runs:
            needed = sorted(reachable(self._needs(run.fetches), self._needs), key=position)
            inputs = [each for each in needed if self._is_input(each.value)]
            if set(inputs) != {self._made_by.get(key) for key in run.feed}:
                raise Obstacle(
                    run.call, "a run is fed something else than the inputs that it needs"
                )
            if needed:
                function = Function(inputs, [each for each in needed if each not in inputs])
                found.setdefault((ast.dump(run.fetches), *needed), function).runs.append(run)
        for statement in statements:
            users = sum(statement in [*each.inputs, *each.body] for each in found.values())
            if users != 1 and not (users and self._is_input(statement.value)):
                raise Obstacle(statement, "a fed or random value serves several fetches, or none")
        return [self._checked(each) for each in found.values() if not self._runs_at_once(each)]

    def _is_input(self, node: ast.AST) -> bool:
        return self.project.called(node) == PLACEHOLDER

    def _assignment(self, node: ast.AST) -> ast.Assign:
        statement: Any = statement_of(node)
        named = isinstance(statement, ast.Assign) and all(
            isinstance(x, ast.Name | ast.Tuple | ast.Store)
            for target in statement.targets
            for x in ast.walk(target)
        )
        if not named or any(contains(statement, run.call) for run in self.runs):
            raise Obstacle(node, "a fed or random value is used elsewhere than in a run")
        if self._is_input(call := parent(node)):
            given = try_bind(call, INPUT) or {}
            if statement.value is not call or not assigned_name(statement) or "dtype" not in given:
                raise Obstacle(node, "a placeholder has no variable of its own")
        assert isinstance(statement, ast.Assign)
        return statement

    def _dependents(self, statement: ast.Assign) -> Iterator[ast.Assign]:
        for target in _targets(statement):
            self._check_private(target)
            for use in (x for x in uses_of(target, target.id) if target in reaching(x)):
                if reaching(use) != [target] or function_of(use) is not function_of(target):
                    raise Obstacle(use, f"which value `{use.id}` has here is not certain")
                self._made_by[use] = statement
                if use not in self._in_runs:
                    yield self._assignment(use)

    def _check_private(self, target: ast.Name) -> None:
        if is_shared(self.project, target):
            raise Obstacle(target, f"other code may read `{target.id}`")

    def _needs(self, node: ast.AST) -> list[ast.Assign]:
        return [self._made_by[each] for each in ast.walk(node) if each in self._made_by]

    def _runs_at_once(self, function: Function) -> bool:
        """Whether each value is made for one run, with nothing done in between."""
        if function.inputs or len(function.runs) > 1:
            return False
        call, first = function.runs[0].call, function.body[0]
        loops = (each for each in ancestors(call) if isinstance(each, _REPEATING))
        if not all(contains(loop, x) for loop in loops for x in function.body):
            return False
        span = position(first), position(statement_of(call))
        code = module_of(call).code_in[function_of(first)]
        calls = [x for x in code if isinstance(x, ast.Call) and span[0] < position(x) < span[1]]
        others = [x for x in calls if statement_of(x) not in [*function.body, *self._dissolved]]
        return first_effect(self.project, others) is None

    def _checked(self, function: Function) -> Function:
        statements = sorted([*function.inputs, *function.body], key=position)
        home, last = self._home(statements[0]), statements[-1]
        for run in function.runs:
            around = (x for x in ancestors(run.call) if isinstance(x, ast.stmt))
            if not any(self._home(x) is home and position(x) > position(last) for x in around):
                raise Obstacle(run.call, "a run is outside the block that built its fetches")
        if any(self._home(each) is not home for each in statements):
            raise Obstacle(last, "what one run fetches is built in several blocks")
        moved: list[ast.AST] = [*statements, *(run.fetches for run in function.runs)]
        own = [node for each in moved for node in ast.walk(each)]
        code = [*own, *self.project.code_reached(moved)]
        if effect := first_effect(self.project, code) or next(filter(_is_comparison, own), None):
            raise Obstacle(effect, "the code that builds its graph would run at another time")
        self._check_settled(code, statements)
        return function

    def _home(self, statement: ast.stmt) -> list[ast.stmt]:
        while parent(statement) in self._dissolved:
            statement = parent(statement)
        return block_of(statement)

    def _check_settled(self, code: list[ast.AST], statements: list[ast.Assign]) -> None:
        """A function reads its free variables when it is called, which is later than before."""
        moved, driver = set(code), function_of(statements[0])
        names = {target.id for each in statements for target in _targets(each)}

        def any_later(nodes: Iterable[Any]) -> bool:
            own = (x for x in nodes if function_of(x) is driver and x not in moved)
            return any(position(each) > position(statements[0]) for each in own)

        for use in code:
            if not isinstance(use, ast.Name) or is_store(use) or use in self._made_by:
                continue
            bindings = bindings_of(use)
            is_hidden = use.id in names and function_of(use) is driver
            is_fixed = (
                all(isinstance(each, Definition | ast.alias) for each in bindings)
                or constant(use) is not UNKNOWN
                or is_tensor(self.project, use)
            )
            is_global = (scope_of(use).owner_of(use.id), use.id) in module_of(use).outer_variables
            may_change = not is_fixed and any_later(filter(self._may_change, uses_of(use, use.id)))
            if is_hidden or is_global or may_change or any_later(bindings):
                raise Obstacle(use, f"`{use.id}` may change between the building and the run")

    def _may_change(self, use: ast.Name) -> bool:
        above, taker = parent(use), taker_of(use)
        if isinstance(above, ast.BinOp | ast.Compare | ast.FormattedValue):
            return False
        if getattr(above, "attr", "") in ("shape", "dtype") and not is_store(above):
            return False
        is_fed = any(use in run.feed.values() for run in self.runs)
        is_checked = isinstance(taker, ast.Call) and last_name(taker).startswith("assert")
        return not (is_fed or is_checked or self.project.called(taker).startswith(_ONLY_READING))


def is_shared(project: Project, target: ast.Name) -> bool:
    """Whether another file may read the variable, or another function assign it."""
    module, owner = module_of(target), scope_of(target).owner_of(target.id)
    references = project.references(Variable(owner, target.id)) if owner is module.scope else []
    elsewhere = any(module_of(each) is not module for each in references)
    return elsewhere or (owner, target.id) in module.outer_variables


def _targets(statement: ast.Assign) -> list[ast.Name]:
    return [x for each in statement.targets for x in ast.walk(each) if isinstance(x, ast.Name)]


def _is_comparison(node: ast.AST) -> bool:
    """TF1's meaning of these is not kept inside a `tf.function`."""
    return isinstance(node, ast.Eq | ast.NotEq | ast.In | ast.NotIn)

"""Which of a converted program's code the workers run, and whether they run it in step."""

import ast
import functools
from collections.abc import Iterator

from tfmigrate.analysis.modules import ancestors, block_of, function_of, parent
from tfmigrate.analysis.node_forms import all_arguments, method_name
from tfmigrate.analysis.operands import computed_from, operands
from tfmigrate.analysis.project import Project, is_main_guard, place
from tfmigrate.analysis.roles import depends_on_role, may_mention_role
from tfmigrate.analysis.statements import leaves
from tfmigrate.engine.context import Context

_STRATEGY = "keras_support.distribute.multi_worker_strategy"
_STEP = "keras_support.v1.compiled_step"
_IN_INPUT = ("from_generator", "numpy_function", "py_function", "py_func")
POOL_METHODS = ("map", "imap", "imap_unordered", "starmap", "map_async", "apply_async", "submit")
_LAUNCHERS = ("threading.", "multiprocessing.", "concurrent.", "joblib.", "_thread.")


class WorkerCode:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._apart: dict[ast.AST, bool] = {}
        self._roles: dict[ast.expr, bool | None] = {}

    @functools.cached_property
    def nodes(self) -> list[ast.AST]:
        """What the entry points that make the strategy may run."""
        project, makers = self.project, set(map(function_of, self.project.calls_of(_STRATEGY)))
        roots: dict[ast.AST, None] = {}
        for entry in project.entry_points if makers else ():
            code: list[ast.AST] = [entry.tree]
            for module in project.imported_by(entry)[1:]:
                code += (x for x in module.tree.body if not _is_passed_by_import(x))
            if not makers.isdisjoint({*project.reach(code), *map(function_of, code[1:])}):
                roots.update(dict.fromkeys(code))
        roots.update(dict.fromkeys(x for x in makers if not isinstance(x, ast.Module)))
        found = dict.fromkeys(project.code_reached(roots, only=_is_expression))
        return sorted(found, key=place)

    @functools.cached_property
    def calls(self) -> list[ast.Call]:
        return [node for node in self.nodes if type(node) is ast.Call]

    def takes_steps(self, roots: list[ast.AST]) -> bool:
        """Code that trains is run by all workers together, whatever leads to it."""
        project = self.project
        decorators = (x for f in project.reach(roots) for x in getattr(f, "decorator_list", ()))
        calls = project.code_reached(roots, only=_is_expression)
        return _STEP in map(project.name_of, decorators) or any(
            project.called(x) == _STRATEGY or (method_name(x) == "fit" and not project.called(x))
            for x in calls
        )

    @functools.cached_property
    def launches(self) -> dict[ast.Call, set[ast.AST]]:
        """Each call that has functions run on another thread or process, with all that they run."""
        found = {}
        for call in filter(self._launches, self.calls):
            given = [f.node for each in all_arguments(call) for f in self.project.functions(each)]
            if given and not self.takes_steps([*given]):
                found[call] = self.project.reach(given)
        return found

    def _launches(self, call: ast.Call) -> bool:
        name = self.project.called(call)
        if name.startswith(_LAUNCHERS) or feeds_input(self.project, call):
            return True
        if name or method_name(call) not in POOL_METHODS:
            return False
        makers = computed_from(self.project, call.func.value, lambda _: ())  # type: ignore[attr-defined]
        return any(self.project.called(each).startswith(_LAUNCHERS) for each in makers)

    def launches_of(self, node: ast.AST) -> list[ast.Call]:
        return [call for call, functions in self.launches.items() if function_of(node) in functions]

    @functools.cached_property
    def polls(self) -> bool:
        """Whether workers may wait for each other's files in a loop of the program's own."""
        sleeps = (call for call in self.calls if self.project.called(call) == "time.sleep")
        loops = (x for call in sleeps for x in ancestors(call) if isinstance(x, ast.While))
        return any(not self.takes_steps([loop]) for loop in loops)

    def role_tests(self, node: ast.AST) -> Iterator[tuple[ast.If | ast.IfExp, bool]]:
        """The tests of a worker's role that lead to `node` in its function, from the nearest.

        Each comes with whether it surely tells workers apart. A flag may be the same on all.
        """
        inner = node
        for outer in ancestors(node):
            if isinstance(inner, ast.stmt):
                block = block_of(inner)
                index = block.index(inner)
                for earlier in block[:index]:
                    if isinstance(earlier, ast.If) and leaves(earlier):
                        yield from self._role_test(earlier, block[block.index(earlier) + 1 :])
            if isinstance(outer, ast.If) and inner is not outer.test:
                yield from self._role_test(outer, block_of(inner))  # type: ignore[arg-type]
            elif isinstance(outer, ast.IfExp) and inner is not outer.test:
                yield from self._role_test(outer, [inner])
            if outer is function_of(node):
                return
            inner = outer

    def _role_test(
        self, branch: ast.If | ast.IfExp, guarded: list[ast.stmt] | list[ast.AST]
    ) -> Iterator[tuple[ast.If | ast.IfExp, bool]]:
        if branch.test not in self._roles:
            self._roles[branch.test] = self._role_in(branch.test)
        is_sure = self._roles[branch.test]
        if is_sure is not None and not self.takes_steps([*guarded]):
            yield branch, is_sure or self.polls

    def _role_in(self, test: ast.expr) -> bool | None:
        if not self._mentions_roles or not depends_on_role(self.project, test):
            return None
        made = computed_from(self.project, test, self._terms)
        may_hold_for_all = any(isinstance(x, ast.Or) for x in ast.walk(test))
        return not may_hold_for_all and any(map(self._is_own_role, made))

    def _is_own_role(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Attribute) and node.attr in ("is_chief", "worker_index"):
            makers = map(self.project.called, self.project.values_of(node.value))
            return all(each.startswith("keras_support.") for each in makers)
        return False

    def _terms(self, node: ast.AST) -> list[ast.AST]:
        is_logic = isinstance(node, ast.BoolOp | ast.UnaryOp | ast.Compare | ast.BinOp)
        is_lookup = method_name(node) == "get" or self.project.called(node).startswith("builtins.")
        return operands(node) if is_logic or is_lookup else []

    @functools.cached_property
    def _mentions_roles(self) -> bool:
        return any(map(may_mention_role, self.project.modules.values()))

    def is_apart(self, node: ast.AST) -> bool:
        """Whether the program's own tests of roles surely keep some workers from `node`."""
        if any(is_sure for _, is_sure in self.role_tests(node)):
            return True
        function = function_of(node)
        if function not in self._apart:
            self._apart[function] = False  # For a function that calls itself.
            callers = self.project.callers(function)
            self._apart[function] = bool(callers) and all(map(self.is_apart, callers))
        return self._apart[function]


def feeds_input(project: Project, call: ast.Call) -> bool:
    """Whether TensorFlow runs the functions that `call` is given."""
    return (project.called(call).rpartition(".")[2] or method_name(call)) in _IN_INPUT


def _is_expression(node: ast.AST) -> bool:
    return isinstance(node, ast.expr)


def _is_passed_by_import(statement: ast.stmt) -> bool:
    return is_main_guard(statement) or isinstance(statement, ast.FunctionDef)


@functools.lru_cache(maxsize=1)
def _worker_code(project: Project) -> WorkerCode:
    return WorkerCode(project)


def worker_code(context: Context) -> WorkerCode | None:
    """None for a program that had the strategy before this run: its owner has had the last word."""
    had_it = any("multi_worker_strategy" in x.text for x in context.run.originals.values())
    return None if had_it and not context.run.mechanical else _worker_code(context.project)


def is_argument_of(project: Project, node: ast.AST, member: str) -> bool:
    """Whether an earlier run has put `node` into a call of this member of keras_support."""
    return project.called(parent(node)) == f"keras_support.distribute.{member}"

"""Takes a model function apart into statements, each with the modes in which it runs."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field

from tfmigrate.analysis.effects import Effect, effect_of
from tfmigrate.analysis.estimators import SPEC, arguments
from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.modes import ALL_MODES, EVAL, PREDICT, TRAIN, Modes, ModeTests
from tfmigrate.analysis.modules import is_called, module_of, parameters, parent, scope_of, taker_of
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.signatures import is_none
from tfmigrate.analysis.statements import MUTATORS, is_changed_in_place

# The modes in which an Estimator looked at each field of a spec.
FIELD_MODES = {
    "predictions": {PREDICT},
    "export_outputs": {PREDICT},
    "prediction_hooks": {PREDICT},
    "loss": {TRAIN, EVAL},
    "train_op": {TRAIN},
    "training_hooks": {TRAIN},
    "training_chief_hooks": {TRAIN},
    "eval_metric_ops": {EVAL},
    "evaluation_hooks": {EVAL},
    "scaffold": {TRAIN, EVAL, PREDICT},
}


class Indivisible(Exception):
    """The function cannot be divided into methods with certainty."""


@dataclass(eq=False)
class Part:
    """A statement, or with `role` the value of one field of a spec."""

    node: ast.stmt | ast.expr
    modes: Modes
    role: str = ""
    headers: list[ast.stmt] = field(default_factory=list)  # Dissolved statements just above it.
    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    assigns: set[str] = field(default_factory=set)  # Those of `writes` that it always rebinds.
    effect: Effect = Effect.NONE


class Parts:
    def __init__(self, project: Project, function: ast.FunctionDef, tests: ModeTests) -> None:
        self.project, self.function, self.tests = project, function, tests
        self.scope = module_of(function).scopes[function]
        self.parts: list[Part] = []
        self.supported: set[str] = set()
        self.training_aliases: set[str] = set()
        self._specs: dict[tuple[str, str], ast.Call] = {}  # By variable and mode.
        self._headers: list[ast.stmt] = []
        body = function.body[ast.get_docstring(function) is not None :]
        self._walk(body, ALL_MODES)
        if not self.supported:
            raise Indivisible
        for part in self.parts:
            self._describe(part)
        self._add_closure_reads()
        owner = parameters(function)[0].arg if is_method(function) else None
        if any(owner in part.writes for part in self.parts):  # Its tensors live on that object.
            raise Indivisible

    def _walk(self, block: list[ast.stmt], modes: Modes) -> Modes:
        """Returns the modes in which control leaves the block at its end."""
        for statement in block:
            if modes:
                modes = self._statement(statement, modes)
        return modes

    def _statement(self, statement: ast.stmt, modes: Modes) -> Modes:
        if isinstance(statement, ast.If | ast.Assert):
            chosen = self.tests.true_in(statement.test, modes)
            if chosen is not None:
                self._headers.append(statement)
                if isinstance(statement, ast.Assert):
                    return chosen
                taken = self._walk(statement.body, chosen)
                return taken | self._walk(statement.orelse, modes - chosen)
        if isinstance(statement, ast.Raise):
            return frozenset()
        if isinstance(statement, ast.Return):
            self._headers.append(statement)
            self._returned(statement.value, modes)
            return frozenset()
        if isinstance(statement, ast.Pass) or self._is_bookkeeping(statement, modes):
            self._headers.append(statement)
            return modes
        for node in own_nodes(statement):
            if isinstance(node, ast.Return | ast.Nonlocal | ast.Global | ast.Yield | ast.Delete):
                raise Indivisible
            if self.project.called(node) == SPEC:
                raise Indivisible
        self._add(Part(statement, modes))
        return modes

    def _is_bookkeeping(self, statement: ast.stmt, modes: Modes) -> bool:
        """`spec = ...`, `is_training = ...` and `del labels`, which leave nothing behind."""
        if isinstance(statement, ast.Delete):
            return all(isinstance(target, ast.Name) for target in statement.targets)
        if not isinstance(statement, ast.Assign) or len(statement.targets) != 1:
            return False
        target, value = statement.targets[0], statement.value
        if not isinstance(target, ast.Name):
            return False
        if self.project.called(value) == SPEC:
            assert isinstance(value, ast.Call)
            self._specs.update({(target.id, mode): value for mode in modes})
            return True
        bindings = self.scope.bindings[target.id]
        if is_none(value):
            return any(
                self.project.called(getattr(parent(b), "value", b)) == SPEC for b in bindings
            )
        if len(bindings) == 1 and self.tests.true_in(value, ALL_MODES) == frozenset([TRAIN]):
            self.training_aliases.add(target.id)
            return True
        return False

    def _returned(self, value: ast.expr | None, modes: Modes) -> None:
        specs: dict[ast.Call, set[str]] = {}
        for mode in sorted(modes):
            spec = self._specs.get((value.id, mode)) if isinstance(value, ast.Name) else value
            is_unset = spec is None and any(getattr(value, "id", "") == x for x, _ in self._specs)
            if is_none(value) or is_unset:
                continue
            if not isinstance(spec, ast.Call) or self.project.called(spec) != SPEC:
                raise Indivisible
            specs.setdefault(spec, set()).add(mode)
        for spec, spec_modes in specs.items():
            fields = arguments(spec, SPEC)
            if fields is None:
                raise Indivisible
            for role, needed in FIELD_MODES.items():
                if needed & spec_modes and not is_none(fields.get(role)):
                    self._add(Part(fields[role], frozenset(needed & spec_modes), role))
            self.supported |= spec_modes

    def _add(self, part: Part) -> None:
        part.headers, self._headers = self._headers, []
        self.parts.append(part)

    def is_local(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and scope_of(node).owner_of(node.id) is self.scope

    def _describe(self, part: Part) -> None:
        part.effect = effect_of(self.project, [part.node])
        if isinstance(part.node, ast.FunctionDef):
            part.effect = Effect.NONE  # Its callers have the effect.
        for node in ast.walk(part.node):
            if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.alias | ast.ExceptHandler):
                names = [n for n, found in self.scope.bindings.items() if node in found]
                part.writes.update(names)
                part.assigns.update(names if part.node in (node, parent(node)) else [])
            elif isinstance(node, ast.Name) and self.is_local(node):
                self._describe_name(part, node)
        specs = {name for name, _ in self._specs}
        if part.reads & specs or (part.role and self._is_overwritten(part)):
            raise Indivisible

    def _describe_name(self, part: Part, node: ast.Name) -> None:
        above = parent(node)
        if isinstance(node.ctx, ast.Store):
            part.writes.add(node.id)
            if isinstance(above, ast.AugAssign):
                part.reads.add(node.id)
            if node.id in _always_assigned([part.node]):
                part.assigns.add(node.id)
            return
        if node.id not in self.training_aliases:
            part.reads.add(node.id)
        if _may_change(self.project, node):
            part.writes.add(node.id)

    def _is_overwritten(self, root: Part) -> bool:
        """Whether a statement between a spec and its `return` rebinds what the spec was given."""
        return any(
            other.modes & root.modes and not other.role and other.assigns & root.reads
            for other in self.parts
            if other.node.lineno > (root.node.end_lineno or 0)
        )

    def _add_closure_reads(self) -> None:
        """A nested function reads its outer variables when it is called, not where it stands."""
        for index, part in enumerate(self.parts):
            nested = [
                x for x in own_nodes(part.node) if isinstance(x, ast.FunctionDef | ast.Lambda)
            ]
            held = [x for x in nested if isinstance(parent(x), ast.Assign) or x is part.node]
            names = (n for x in held for n in ast.walk(x) if isinstance(n, ast.Name))
            free = {name.id for name in names if self.is_local(name)}
            for later in self.parts[index + 1 :] if free else ():
                if later.modes & part.modes and later.assigns & free:
                    raise Indivisible


def _may_change(project: Project, name: ast.Name) -> bool:
    """Whether this read of `name` may change the object in place."""
    node: ast.AST = name
    while isinstance(above := parent(node), ast.Attribute | ast.Subscript) and above.value is node:
        if not isinstance(above.ctx, ast.Load):
            return True
        if isinstance(above, ast.Attribute) and is_called(above):
            return above.attr in MUTATORS or isinstance(parent(parent(above)), ast.Expr)
        node = above
    call = taker_of(node)
    if node is not name or not isinstance(call, ast.Call) or project.called(call):
        return False
    # It is handed to a function of the project.
    return any(
        name in project.flow.passed.get(parameter, ())
        and is_changed_in_place(parameter, parameter.arg)
        for function in project.functions(call.func)
        for parameter in function.node.args.args
    )


def _always_assigned(block: Sequence[ast.AST]) -> set[str]:
    found: set[str] = set()
    for statement in block:
        if isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            found |= {
                node.id
                for target in targets
                for node in ast.walk(target)
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
            }
        elif isinstance(statement, ast.With):
            found |= _always_assigned(statement.body)
        elif isinstance(statement, ast.If):
            branches = [statement.body, statement.orelse]
            open_ones = [x for x in branches if not x or not isinstance(x[-1], ast.Raise)]
            found |= set.intersection(*map(_always_assigned, open_ones)) if open_ones else set()
    return found

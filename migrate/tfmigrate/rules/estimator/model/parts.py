"""Takes a model function apart into statements, each with the modes in which it runs."""

import ast
import itertools
from dataclasses import dataclass, field

from tfmigrate.analysis.effects import Effect, effect_of
from tfmigrate.analysis.estimators import SIGNATURES, SPEC, arguments
from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.modes import ALL_MODES, EVAL, PREDICT, TRAIN, Modes, ModeTests
from tfmigrate.analysis.modules import (
    ancestors,
    block_of,
    contains,
    is_called,
    module_of,
    parameters,
    parent,
    reaching,
    scope_of,
    taker_of,
)
from tfmigrate.analysis.node_forms import is_store
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.signatures import Unbindable, bind, is_none
from tfmigrate.analysis.statements import MUTATORS, always_assigned, in_body, is_changed_in_place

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
_STATISTICS = "keras_support.update_statistics"


class Indivisible(Exception):
    """The function cannot be divided into methods with certainty. The message says why."""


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
    is_copy: bool = False  # Another method has the statement too, with its comments.


class Parts:
    def __init__(self, project: Project, function: ast.FunctionDef, tests: ModeTests) -> None:
        self.project, self.function, self.tests = project, function, tests
        self.scope = module_of(function).scopes[function]
        self.parts: list[Part] = []
        self.supported: set[str] = set()
        self.refusals: dict[str, ast.Raise | ast.Assert] = {}  # What ended each other mode.
        self.training_aliases: set[str] = set()
        self._specs: dict[tuple[str, str], ast.Call] = {}  # By variable and mode.
        self._headers: list[ast.stmt] = []
        body = function.body[ast.get_docstring(function) is not None :]
        self._walk(body, ALL_MODES)
        if not self.supported:
            raise Indivisible("it returns no spec")
        for part in self.parts:
            self._describe(part)
        self._add_closure_reads()
        self._drop_evaluation_without_loss()
        owner = parameters(function)[0].arg if is_method(function) else None
        if any(owner in part.writes for part in self.parts):
            raise Indivisible(f"it keeps values of a step on `{owner}`")

    def _walk(self, block: list[ast.stmt], modes: Modes) -> Modes:
        """Returns the modes in which control leaves the block at its end."""
        for statement in block:
            if modes:
                modes = self._statement(statement, modes)
        return modes

    def _statement(self, statement: ast.stmt, modes: Modes) -> Modes:
        if isinstance(statement, ast.If | ast.Assert):
            chosen = self.tests.true_in(statement.test, modes)
            chosen = self._by_labels(statement, modes) if chosen is None else chosen
            if chosen is not None:
                self._headers.append(statement)
                if isinstance(statement, ast.Assert):
                    self.refusals |= dict.fromkeys(modes - chosen, statement)
                    return chosen
                taken = self._walk(statement.body, chosen)
                return taken | self._walk(statement.orelse, modes - chosen)
        if isinstance(statement, ast.Raise):
            self.refusals |= dict.fromkeys(modes, statement)
            return frozenset()
        if isinstance(statement, ast.Return):
            self._headers.append(statement)
            self._returned(statement.value, modes)
            return frozenset()
        if isinstance(statement, ast.Pass) or self._is_bookkeeping(statement, modes):
            self._headers.append(statement)
            return modes
        for node in own_nodes(statement):
            if isinstance(node, ast.Return) or self.project.called(node) == SPEC:
                kind = type(statement).__name__.lower()
                place = "an `if` that more than the mode decides" if kind == "if" else f"a `{kind}`"
                made = hasattr(statement, "body")
                raise Indivisible(f"it ends inside {place}" if made else "it works on its spec")
            if isinstance(node, ast.Nonlocal | ast.Global | ast.Yield):
                raise Indivisible(f"it has a `{type(node).__name__.lower()}`")
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Del):
                raise Indivisible(f"it deletes `{node.id}` only in some cases")
        is_update = self.project.called(getattr(statement, "value", None)) == _STATISTICS
        only_trains = is_update and isinstance(statement, ast.Expr) and TRAIN in modes
        self._add(Part(statement, frozenset([TRAIN]) if only_trains else modes))
        return modes

    def _by_labels(self, statement: ast.If | ast.Assert, modes: Modes) -> Modes | None:
        """The modes in which `labels is None`, or its opposite, holds.

        Prediction never has labels. Another mode without them would have failed, if it then gave
        a spec without a loss.
        """
        match statement:
            case ast.If(ast.Compare(ast.Name("labels") as name, [op], [ast.Constant(None)])):
                pass
            case _:
                return None
        is_given = all(isinstance(each, ast.arg) for each in reaching(name))
        if not is_given or not isinstance(op, ast.Is | ast.IsNot):
            return None
        block = block_of(statement)
        otherwise = statement.orelse or block[block.index(statement) + 1 :]
        without = statement.body if isinstance(op, ast.Is) else otherwise
        ends = [x for each in without for x in own_nodes(each) if isinstance(x, ast.Return)]
        spec = ends[0].value if without and ends == without[-1:] else None
        if not isinstance(spec, ast.Call) or self.project.called(spec) != SPEC:
            return None
        fields = arguments(spec, SPEC)
        if fields is None or not is_none(fields.get("loss")):
            return None
        return modes & {PREDICT} if isinstance(op, ast.Is) else modes - {PREDICT}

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
                raise Indivisible("its spec comes from another function")
            specs.setdefault(spec, set()).add(mode)
        for spec, spec_modes in specs.items():
            try:
                fields = bind(spec, SIGNATURES[SPEC])
            except Unbindable as error:
                raise Indivisible(f"a spec cannot be read: {error}") from None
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
        if part.reads & specs:
            raise Indivisible("it works on its spec")
        if part.role and self._is_overwritten(part):
            raise Indivisible("it changes a variable after giving it to a spec")

    def _describe_name(self, part: Part, node: ast.Name) -> None:
        above = parent(node)
        if isinstance(node.ctx, ast.Store):
            part.writes.add(node.id)
            if isinstance(above, ast.AugAssign):
                part.reads.add(node.id)
            if node.id in always_assigned([part.node]):
                part.assigns.add(node.id)
            return
        if node.id not in self.training_aliases and not _is_loop_variable(part.node, node):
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

    def _drop_evaluation_without_loss(self) -> None:
        """With `loss = None` outside training, an evaluation failed. So nothing need guard it."""
        own = [part for part in self.parts if EVAL in part.modes]
        root = next((part for part in own if part.role == "loss"), None)
        if root is None or not isinstance(root.node, ast.Name):
            return
        writers = [part.node for part in own if root.node.id in part.writes]
        is_none_there = bool(writers) and all(
            isinstance(x, ast.Assign) and is_none(x.value) for x in writers
        )
        if is_none_there and all(TRAIN in part.modes for part in own):
            root.modes -= {EVAL}
            self.supported.discard(EVAL)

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
                    name = min(later.assigns & free)
                    raise Indivisible(f"a function inside it reads `{name}`, which is set later")


def _is_loop_variable(statement: ast.AST, read: ast.Name) -> bool:
    """Whether a loop within `statement` has set the variable where it is read."""
    inside = itertools.takewhile(lambda x: contains(statement, x), ancestors(read))
    loops = (x for x in inside if isinstance(x, ast.For) and in_body(x, read))
    names = (x for loop in loops for x in ast.walk(loop.target) if is_store(x))
    return any(getattr(name, "id", "") == read.id for name in names)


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

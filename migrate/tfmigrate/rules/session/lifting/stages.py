"""Tells the statements that stay in the constructor from those that compute from the inputs."""

import ast
import re
from dataclasses import dataclass
from typing import Any

from tfmigrate.analysis.modules import (
    ancestors,
    assigned_value,
    default_of,
    function_of,
    is_decorated,
    module_of,
    parameters,
    parent,
    scope_of,
    statement_of,
)
from tfmigrate.analysis.node_forms import identifier, is_store, method_name, receiver
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.recursion import reachable
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.engine.context import Context, Unsupported
from tfmigrate.rules.session.lifting.pieces import OPTIMIZERS, Key, Level, Piece, keys_in
from tfmigrate.rules.session.model_blocks import is_reserved
from tfmigrate.rules.session.own_classes import constructor_of, may_be_of

_FIXED = ast.Return | ast.Yield | ast.Delete | ast.Global | ast.Nonlocal | ast.Try | ast.alias


def refuse(cause: str, node: Any = None) -> Unsupported:
    return Unsupported(cause + (f" (line {module_of(node).origin(node)})" if node else ""))


@dataclass(eq=False)
class Step:
    """A step as `step_homes` wrote it."""

    node: ast.FunctionDef
    inputs: dict[Key, ast.arg]
    updates: list[ast.expr]
    result: ast.expr | None

    @classmethod
    def of(cls, project: Project, node: Any) -> "Step":
        step, given = cls(node, {}, [], None), {x.arg: x for x in parameters(node)[1:]}
        for statement in node.body:
            value = getattr(statement, "value", None)
            name = project.called(value).rpartition(".")[2]
            if isinstance(statement, ast.Return):
                step.result = value
            elif name == "run_updates" and value:
                step.updates = value.args
            elif name == "take_inputs" and value:
                for key, word in zip(value.args[0].keys, value.args[0].values, strict=True):
                    if ast.unparse(key) not in (f"self.{x}" for x in _spellings(word.id)):
                        raise refuse(f"the input `{ast.unparse(key)}` is no attribute of its own")
                    step.inputs[Key(key.attr)] = given.pop(word.id)
            else:
                raise refuse(f"the step `{node.name}` adds to the graph")
        if given:
            raise refuse(f"the step `{node.name}` is told what to compute")
        # A lifted step is traced with the constructor, when a global may not yet have its value.
        for root in filter(None, [*step.updates, step.result]):
            for read in (x for x in ast.walk(root) if isinstance(x, ast.Name)):
                if scope_of(read).owner_of(read.id) is module_of(read).scope:
                    raise refuse(f"the step `{node.name}` reads the global `{read.id}`")
        return step

    @property
    def mentions(self) -> list[tuple[Key, Any]]:
        roots = filter(None, [*self.updates, self.result])
        return [each for root in roots for each in keys_in(root, self.node)]

    def runs(self, key: Key) -> bool:
        items = [*self.updates, *getattr(self.result, "elts", [self.result])]
        return any(node in items for each, node in self.mentions if each == key)

    def is_optional(self, key: Key) -> bool:
        return key not in self.inputs or default_of(self.inputs[key]) is not None


def _spellings(word: str) -> tuple[str, ...]:
    return word, f"{word}_", f"_{word}"


class Stages:
    """`early` pieces stay, `late` ones move to methods, and the `tail` follows their tracing."""

    def __init__(self, project: Project, classes: list[ast.ClassDef], written: bool) -> None:
        """`classes` are a model's, the base first. The program has `written` that, or we have."""
        self.project, self.classes = project, classes
        self.own_class = classes[0] if written else None
        self.pieces: list[Piece] = []
        self.last: dict[Key, Piece] = {}
        self.continued: dict[ast.stmt, Any] = {}  # The calls of those methods, with each.
        self.functions: list[Any] = []  # The constructors, and the methods that continue them.
        for owner in classes:
            self._read(constructor_of(owner))
        methods = [x for each in classes for x in each.body if is_decorated(x, "compiled_step")]
        self.steps = [Step.of(project, each) for each in methods]
        self._refuse_feeds()
        self.inputs = self._inputs()
        self.pinned = self._pinned()
        self.late: list[Piece] = []
        self.tail: list[Piece] = []
        self._divide(set())

    def _read(self, function: Any) -> None:
        if function is None:
            raise refuse("it is in use before its graph is built")
        self.functions.append(function)
        for statement in function.body:
            if method := self._building_method(statement, function):
                self.continued[statement] = method
                self._read(method)
                continue
            if any(isinstance(x, _FIXED) for x in own_nodes(statement)):
                raise refuse("its code imports, returns, deletes or catches", statement)
            if (
                isinstance(statement, ast.Expr)
                and "super().__init__" in ast.unparse(statement)[:16]
            ):
                continue
            piece = Piece(self.project, statement, function, len(self.pieces))
            piece.sources = {key: self.last[key] for key in piece.reads if key in self.last}
            self.last |= dict.fromkeys(piece.binds, piece)
            self.pieces.append(piece)

    def _building_method(self, statement: ast.stmt, function: ast.FunctionDef) -> Any:
        """The method that this statement calls, if that is only a part of the constructor."""
        name = method_name(getattr(statement, "value", None))
        if ast.unparse(statement) != f"self.{name}()":
            return None
        uses = [may_be_of(self.project, x, self.classes) for x in self.project.attributes(name)]
        if len(uses) - uses.count(False) > 1:
            return None
        found = [x for x in self.project.methods_by_name.get(name, ()) if parent(x) in self.classes]
        if len(found) != 1 or found[0].decorator_list or parent(found[0]) is not parent(function):
            return None
        is_plain = not any(isinstance(x, _FIXED) for each in found[0].body for x in own_nodes(each))
        return found[0] if is_plain and _parameter_names(found[0]) == ["self"] else None

    def _refuse_feeds(self) -> None:
        names = [each.node.name for each in self.steps]
        for call, method in self.project.method_calls(*names):
            is_fed = "feed" in map(identifier, call.keywords)
            if is_fed and may_be_of(self.project, method, self.classes) is not False:
                raise refuse(f"the feed of `{method.attr}` is put together at run time", call)
        if not names:
            raise refuse("its steps are in other functions, if it has any")

    def binders(self, key: Key) -> list[Piece]:
        return [each for each in self.pieces if key in each.binds]

    def _inputs(self) -> dict[Key, str]:
        """With the name of the parameter for each."""
        found = {key: arg.arg for step in self.steps for key, arg in step.inputs.items()}
        for key, word in found.items():
            stores = [
                x for p in self.binders(key) for k, x in p.mentions if k == key and is_store(x)
            ]
            made = [self.project.called(assigned_value(each)) for each in stores]
            if len(made) != 1 or made[0] not in tf1_names.INPUTS:
                raise refuse(f"`{key.name}` is fed, and is not made here as a plain input")
            if any(x.name in _spellings(word) and x != key for x in self.last) and word != key.name:
                raise refuse(f"`{word}` has two meanings")
        fed = {self.last[key] for key in found}
        for piece in filter(_takes_batch, self.pieces):
            if fed.isdisjoint(reachable([piece], lambda x: x.sources.values())):
                found |= {
                    x: x.name for x in piece.binds if self._can_be_input(x) and x not in found
                }
        if not found:
            raise refuse("none of its steps is given inputs")
        return dict(sorted(found.items(), key=lambda item: self.last[item[0]].index))

    def _can_be_input(self, key: Key) -> bool:
        is_taken = key.function and (
            Key(key.name) in self.last or is_reserved(self.project, key.name)
        )
        is_read = any(key in piece.reads for piece in self.pieces)
        return is_read and len(self.binders(key)) == 1 and not is_taken

    def _pinned(self) -> dict[Key, ast.AST]:
        """The attributes that other code uses, each with such a use."""
        inside = {*self.functions, *(each.node for each in self.steps)}
        found: dict[Key, ast.AST] = {}
        for key in (each for each in self.last if each.function is None):
            is_open = self.own_class is parent(self.last[key].function)
            for node in self.project.attributes(key.name):
                is_own = may_be_of(self.project, node, self.classes)
                if inside.isdisjoint(ancestors(node)) and (is_own or (is_open and is_own is None)):
                    found[key] = node
        code = ast.walk(self.own_class) if self.own_class else ()
        if any(identifier(x) in ("getattr", "setattr", "vars", "__dict__") for x in code):
            raise refuse("it reaches its attributes by their names")
        return found

    def _divide(self, sunk: set[Piece]) -> None:
        """`sunk` are those that go along with the late ones, though they read no input."""
        self.late, self.tail = [], self._tail()
        for piece in self.pieces[: len(self.pieces) - len(self.tail)]:
            computes = any(k in self.inputs or x in self.late for k, x in piece.sources.items())
            if computes or piece in sunk or not all(map(piece.may_pass, self.late)):
                self.late.append(piece)
        rebound = {x for piece in self.late for key in piece.binds for x in self.binders(key)}
        makers = (x for x in self.early if any(self._is_shared_optimizer(x, k) for k in x.binds))
        if more := {*rebound, *makers} - {*self.late, *self.tail}:
            return self._divide(sunk | more)
        self._refuse_entanglements()

    @property
    def early(self) -> list[Piece]:
        return [x for x in self.pieces if x not in self.late and x not in self.tail]

    def _tail(self) -> list[Piece]:
        """What ends the constructor without computing anything, such as a saver."""
        computed = set(self.inputs)
        for piece in self.pieces:
            computed.update(piece.binds if computed.intersection(piece.reads) else ())
        computed.update(key for step in self.steps for key, _ in step.mentions)
        found: list[Piece] = []
        for piece in reversed(self.pieces):
            is_last = parent(piece.function) is self.classes[-1]
            if not is_last or computed.intersection([*piece.reads, *piece.binds]):
                break
            found.insert(0, piece)
        while found and not self._needs_whole_model(found[0]):
            found.pop(0)
        return found

    def _needs_whole_model(self, piece: Piece) -> bool:
        is_used = any(x in self.pinned and not piece.makes_weight(x) for x in piece.binds)
        saves = any(re.search("Saver|Writer|_initializer", name) for name in piece.called)
        starts = method_name(getattr(piece.node, "value", None)) == "initialize"
        return saves or starts or (is_used and piece.level > Level.PURE)

    def _is_shared_optimizer(self, maker: Piece, key: Key) -> bool:
        """One that is an attribute updates wherever it is applied, so all that must be meant."""
        if "optimi" not in f"{key.name} {' '.join(maker.called)} {ast.unparse(maker.node)}".lower():
            return False
        users = [x for x in self.late if x.applications and key in x.reads]
        return bool(users) and not all(self.plain_update(each, key) for each in users)

    def plain_update(self, piece: Piece, optimizer: Key | None = None) -> Any:
        """Its `x = optimizer.minimize(...)`, if only steps use `x`, and all that need it run it."""
        if len(piece.applications) != 1 or len(piece.binds) != 1:
            return None
        call, key = piece.applications[0], piece.binds[0]
        statement, owner = parent(call), receiver(call)
        if not isinstance(statement, ast.Assign) or function_of(call) is not piece.function:
            return None
        around = (x for x in ancestors(statement) if scope_of(x) is scope_of(statement))
        if not all(isinstance(each, ast.With) for each in around) or key in self.pinned:
            return None
        named = [k for k, x in piece.mentions if x is owner]
        made = self.last[named[0]].value if named and named[0] in self.last else owner
        if not self.project.called(made).startswith(OPTIMIZERS) or optimizer not in (None, *named):
            return None
        users = [step for step in self.steps if key in dict(step.mentions)]
        is_read = any(each.sources.get(key) is piece for each in self.pieces)
        is_run = users and all(step.runs(key) for step in users) and self.last[key] is piece
        return statement if is_run and not is_read else None

    def _refuse_entanglements(self) -> None:
        late_keys = {key: piece for piece in self.late for key in piece.binds}
        for piece in (each for each in self.tail if each.function.name != "__init__"):
            if any(key.function for key, _ in piece.mentions):  # It moves to the constructor.
                raise refuse("the model is run or saved before it is complete", piece.node)
        for key, piece in late_keys.items():
            is_parameter = key.function and key.name in _parameter_names(key.function)
            if key in self.inputs or is_parameter:
                raise refuse(f"`{key.name}` is made or changed amid the computing", piece.node)
            if key in self.pinned and not piece.makes_weight(key):
                raise refuse(f"`{key.name}` is used outside the steps", self.pinned[key])
        for key in self.inputs.keys() & self.pinned.keys():
            if any(self.pinned[key] in self.project.code_reached([x.node]) for x in self.pieces):
                raise refuse(f"a method takes `{key.name}` from the object", self.pinned[key])
        for piece in self.pieces:
            self._refuse_hidden_reads(piece, late_keys)

    def _refuse_hidden_reads(self, piece: Piece, late_keys: dict[Key, Piece]) -> None:
        is_late = piece in self.late
        for key, node in piece.mentions:
            source, binders = piece.sources.get(key), self.binders(key)
            is_closed = function_of(node) is not piece.function
            is_stale = is_late and source not in self.late and key not in piece.binds
            if (is_closed and len(binders) > 1) or (not is_late and key in late_keys):
                raise refuse(
                    f"`{key.name}` is read where its value is not known", statement_of(node)
                )
            if is_stale and binders and not is_closed and source is not binders[-1]:
                raise refuse(f"`{key.name}` changes after it is used", statement_of(node))
            if is_stale and is_closed and source is None and key in late_keys:
                raise refuse(f"`{key.name}` is read before it is made", statement_of(node))
        for key in piece.changes:
            holders = (
                x for x in self.pieces[: piece.index] if key in x.reads and key not in x.binds
            )
            if any(holders):
                raise refuse(f"`{key.name}` changes after it is used", piece.node)
        if is_late and isinstance(piece.node, ast.ClassDef):
            raise refuse("a class is defined amid the computing", piece.node)
        if is_late and piece.level is Level.ANY and self._drives(piece):
            raise refuse("the model is run or saved before it is complete", piece.node)

    def _drives(self, piece: Piece) -> bool:
        names = ("initialize", "restore", "save", *(each.node.name for each in self.steps))
        return any(method_name(x) in names for x in self.project.code_reached([piece.node]))


def stages_of(context: Context, model: ast.ClassDef) -> Stages:
    classes = context.project.lineage(model)[::-1]
    original = context.run.originals[module_of(classes[0]).path]
    return Stages(context.project, classes, classes[0].name in original.identifiers)


def _takes_batch(piece: Piece) -> bool:
    """Whether it only takes the next element of a dataset or a queue."""
    called = [x.removeprefix("keras_support.") for x in piece.called if "keras_support" in x]
    batches = any(re.fullmatch(r"v1\.(Batches|batched.*|bucketed.*)", x) for x in called)
    reads = batches or re.fullmatch("get_next|dequeue(_many|_up_to)?", method_name(piece.value))
    kinds = r"v1\.(Batches.*|batched.*|bucketed.*|produce_\w+|\w+_reader)"
    is_input = all(re.fullmatch(kinds, x) for x in called)
    is_iterator = piece.project.called(piece.value).startswith("keras_support.v1.Batches")
    return piece.value is not None and bool(reads) and is_input and not is_iterator


def _parameter_names(function: Any) -> list[str]:
    return [each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)]

"""Which expressions may hold a session, and which a tensor or another piece of a graph."""

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from tfmigrate.analysis.flow import Instance
from tfmigrate.analysis.modules import (
    Comprehension,
    assigned_value,
    default_of,
    function_of,
    parent,
    reaching,
    returns_of,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import CLASSIC_DIVISIONS
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.estimator_side import EstimatorSide
from tfmigrate.analysis.signatures import is_none

# What a piece of a graph tells without adding to it.
PLAIN_MEMBERS = {
    *"eval run get_shape as_list shape name dtype graph device op ref save restore".split(),
    *"last_checkpoints get_slot_names output_types output_shapes load should_stop".split(),
    *tf1_names.LOOKUPS,
}
CONTAINER_METHODS = {*dir(dict), *dir(list), *dir(str)}
_PASSING = {
    f"builtins.{name}"
    for name in ("list", "tuple", "dict", "zip", "enumerate", "reversed", "sorted", "sum")
} | {*CLASSIC_DIVISIONS}
_SESSION_NAME = re.compile(r"(.*_)?sess(ion)?\d*")


def last_name(node: ast.AST) -> str:
    """The identifier that an expression ends in, or ""."""
    return str(getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "arg", ""))


class Values:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.estimator_side = EstimatorSide(project, self.sources)
        self._tensors: dict[ast.AST, bool] = {}
        self._sessions: dict[ast.AST, bool] = {}

    @functools.cached_property
    def _stored(self) -> dict[object, list[ast.expr]]:
        """What is put in each attribute name, and into the container in each variable."""
        found: dict[object, list[ast.expr]] = defaultdict(list)
        for module in self.project.modules.values():
            for node in [*module.all(ast.Attribute), *module.all(ast.Subscript)]:
                if isinstance(node.ctx, ast.Store):  # type: ignore[attr-defined]
                    found[self._holder(node)] += self._given(node)
            for call in module.all(ast.Call):
                if last_name(call.func) in ("append", "extend", "add", "update"):
                    found[self._holder(getattr(call.func, "value", call))] += call.args
        return found

    def _holder(self, node: ast.AST) -> object:
        while isinstance(node, ast.Subscript):
            node = node.value
        symbol = self.project.names.resolve(node)
        return symbol if isinstance(symbol, Variable) else getattr(node, "attr", None)

    def sources(self, node: ast.AST) -> Iterator[ast.AST]:
        """The expressions from which a name, a parameter or an attribute may have its value."""
        if isinstance(node, ast.arg):
            yield from self.project.flow.passed.get(node, ())
            return
        if isinstance(getattr(node, "ctx", None), ast.Store):
            yield from self._given(node)
        symbol = self.project.names.resolve(node)
        if isinstance(symbol, Variable):
            near = reaching(node) if isinstance(node, ast.Name) else []
            imported = not near or any(isinstance(each, ast.alias) for each in near)
            for binding in symbol.bindings if imported else near:
                yield from [binding] if isinstance(binding, ast.arg) else self._given(binding)
        if (holder := self._holder(node)) and not isinstance(symbol, str):
            yield from self._stored.get(holder, ())

    def _given(self, target: ast.AST) -> list[ast.expr]:
        """As `_bound_from`, but of a function's several results only the one that `target` gets."""
        group = parent(target)
        call = getattr(parent(group), "value", None)
        if isinstance(group, ast.Tuple) and isinstance(call, ast.Call):
            results = list(self._results(call))
            parts = [getattr(each, "elts", []) for each in results]
            starred = any(isinstance(x, ast.Starred) for each in [*parts, group.elts] for x in each)
            if parts and not starred and all(len(each) == len(group.elts) for each in parts):
                return [each[group.elts.index(target)] for each in parts]  # type: ignore[arg-type]
        return _bound_from(target)

    def _results(self, call: ast.Call) -> Iterator[ast.expr]:
        for function in self.project.functions(call.func):
            yield from returns_of(function.node)

    def is_session(self, node: ast.AST) -> bool:
        """Whether `node` may be a session: by where it comes from, or else by its name."""
        if node not in self._sessions:
            self._sessions[node] = False  # Ends a cycle.
            self._sessions[node] = self._is_session(node)
        return self._sessions[node]

    def _is_session(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            default = self.project.called(node) in (tf1_names.DEFAULT_SESSION, tf1_names.MODEL)
            entered = last_name(node.func) == "as_default" and self.is_session(node.func.value)  # type: ignore[attr-defined]
            made = default or entered or self.makes_session(node)
            return made or any(map(self.is_session, self._results(node)))
        if isinstance(node, ast.BoolOp | ast.IfExp):
            options = node.values if isinstance(node, ast.BoolOp) else [node.body, node.orelse]
            return any(map(self.is_session, options))
        if isinstance(node, ast.Subscript):
            return self._holds_sessions(node.value)
        if isinstance(node, ast.Name) and any(map(self._holds_sessions, _looped_over(node))):
            return True
        if not isinstance(node, ast.Name | ast.Attribute | ast.arg) or self.project.name_of(node):
            return False
        if isinstance(node, ast.Attribute) and self._is_model_of_callback(node):
            return True
        sources = list(self.sources(node))
        if any(map(self.is_session, sources)):
            return True
        own = any(isinstance(value, Instance) for value in self.project.flow.values(node))
        foreign = any(self.project.called(source) for source in sources)
        return bool(_SESSION_NAME.fullmatch(last_name(node))) and not own and not foreign

    def _holds_sessions(self, container: ast.AST) -> bool:
        named = isinstance(container, ast.Name | ast.Attribute)
        items: list[ast.AST] = []
        for each in self.sources(container) if named else [container]:
            if isinstance(each, ast.ListComp | ast.DictComp):
                items.append(each.value if isinstance(each, ast.DictComp) else each.elt)
            else:  # What is written out in it, or else was appended to it.
                items += getattr(each, "elts", None) or getattr(each, "values", None) or [each]
        return any(self.is_session(each) for each in items if each is not container)

    def _is_model_of_callback(self, node: ast.Attribute) -> bool:
        own = node.attr == "model" and isinstance(node.value, ast.Name)
        return own and self.is_callback_method(function_of(node))

    def is_callback_method(self, function: ast.AST) -> bool:
        owner = parent(function) if isinstance(function, ast.FunctionDef) else None
        bases = self.project.outside_bases(owner) if isinstance(owner, ast.ClassDef) else []
        return tf1_names.LOOP_CALLBACK in bases

    def is_given_session(self, binding: ast.AST) -> bool:
        """Whether `binding` would still be known for a session under another name."""
        return any(map(self.is_session, self.sources(binding)))

    def makes_session(self, call: ast.Call) -> bool:
        name = self.project.called(call)
        known = name in (*tf1_names.PLAIN_SESSIONS, *tf1_names.MONITORED_SESSIONS)
        supervised = last_name(call.func) in tf1_names.SUPERVISED_SESSIONS
        return known or supervised or self.is_test_session(call)

    def is_test_session(self, call: ast.Call) -> bool:
        return last_name(call.func) in tf1_names.TEST_SESSIONS and self.is_test_case(call.func)

    def is_test_case(self, method: ast.expr) -> bool:
        """Whether `method` is one that a class has from `tf.test.TestCase`."""
        if not isinstance(method, ast.Attribute) or self.project.functions(method):
            return False
        owners = [x.node for x in self.project.flow.values(method.value) if isinstance(x, Instance)]
        bases = [base for owner in owners for base in self.project.outside_bases(owner)]
        return any(base.startswith("tf.") and base.endswith("TestCase") for base in bases)

    def is_made_by(self, node: ast.AST, *names: str) -> bool:
        """Whether `node` may be an instance of one of these classes."""
        if self.project.called(node) in names:
            return True
        if any(made.name in names for made in self.project.made(node)):
            return True
        named = isinstance(node, ast.Name | ast.Attribute)
        sources = list(self.sources(node)) if named else []
        sources += [x for each in sources if isinstance(each, ast.arg) for x in self.sources(each)]
        return any(self.project.called(each) in names for each in sources)

    def is_graph_piece(self, node: ast.AST) -> bool:
        """Whether `node` may be or hold a tensor, an op, a variable, an optimizer or the like."""
        if node not in self._tensors and not self.estimator_side.describes(node):
            self._tensors[node] = False  # Ends a cycle.
            self._tensors[node] = self._makes_piece(node) or any(
                map(self.is_graph_piece, self._ingredients(node))
            )
        return self._tensors.get(node, False)

    def _makes_piece(self, node: ast.AST) -> bool:
        found = isinstance(node, ast.Call) and last_name(node.func) in tf1_names.LOOKUPS
        return found or tf1_names.adds_to_graph(self.project.called(node))

    def _ingredients(self, node: ast.AST) -> Iterable[ast.AST]:
        if isinstance(node, ast.Call):
            return self._call_ingredients(node)
        if isinstance(node, ast.Name | ast.arg):
            return self.sources(node)
        if isinstance(node, ast.Attribute):
            plain = node.attr in PLAIN_MEMBERS - {"op"}
            return [] if plain else [*self.sources(node), node.value]
        if isinstance(node, Comprehension):
            return [node.value if isinstance(node, ast.DictComp) else node.elt]
        if isinstance(node, ast.Subscript | ast.Starred):
            return [node.value]
        if isinstance(node, ast.IfExp):
            return [node.body, node.orelse]
        if isinstance(node, ast.Dict):
            return node.values
        composed = ast.BinOp | ast.UnaryOp | ast.BoolOp | ast.List | ast.Tuple
        children = ast.iter_child_nodes(node) if isinstance(node, composed) else []
        ordered = isinstance(node, ast.Compare) and isinstance(node.ops[0], ORDERINGS)
        return [node.left] if ordered else [x for x in children if isinstance(x, ast.expr)]  # type: ignore[attr-defined]

    def _call_ingredients(self, call: ast.Call) -> list[ast.AST]:
        name, arguments = self.project.called(call), [*call.args, *(x.value for x in call.keywords)]
        if name:
            return list(arguments) if name in _PASSING else []
        if self.project.flow.values(call.func):
            return list(self._results(call))
        if last_name(call.func) in PLAIN_MEMBERS or last_name(call.func) == "format":
            return []
        return [call.func, *arguments]  # A layer, an activation or a method of a piece.


ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def _looped_over(name: ast.Name) -> Iterator[ast.AST]:
    """The containers whose items `name` takes in turn."""
    for binding in reaching(name) if isinstance(name.ctx, ast.Load) else []:
        above = parent(binding)
        if isinstance(above, ast.For | ast.comprehension):
            yield above.iter
        elif isinstance(above, ast.Tuple):
            pairing = getattr(parent(above), "iter", None)
            kind = last_name(pairing.func) if isinstance(pairing, ast.Call) else ""
            at = [each is binding for each in above.elts].index(True) - (kind == "enumerate")
            if isinstance(pairing, ast.Call) and kind in ("zip", "enumerate") and at >= 0:
                yield from pairing.args[at : at + 1]


def has_fallback(session: ast.arg) -> bool:
    """Whether the function may be given no session, and then finds one elsewhere."""
    default = default_of(session)
    tests = ast.BoolOp | ast.Compare | ast.If | ast.IfExp | ast.UnaryOp
    tested = any(isinstance(parent(use), tests) for use in uses_of(session, session.arg))
    return default is not None and is_none(default) and tested


def _bound_from(target: ast.AST) -> list[ast.expr]:
    """The expression that `target` is given, or of which it is given a part."""
    if (value := assigned_value(target)) is not None:
        return [value]
    above = parent(target)
    while isinstance(above, ast.Tuple | ast.List | ast.Starred):
        above = parent(above)
    for field in ("iter", "context_expr", "value"):
        if isinstance(getattr(above, field, None), ast.expr):
            return [getattr(above, field)]
    return []

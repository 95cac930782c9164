"""Which expressions may hold a session, and which a tensor or another piece of a graph."""

import ast
import re
from collections.abc import Iterable, Iterator

from tfmigrate.analysis.flow import Instance
from tfmigrate.analysis.modules import (
    Comprehension,
    default_of,
    function_of,
    parent,
    reaching,
    uses_of,
)
from tfmigrate.analysis.node_forms import CLASSIC_DIVISIONS, all_arguments, identifier, is_store
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import recursive
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.estimator_side import EstimatorSide
from tfmigrate.analysis.signatures import is_none
from tfmigrate.analysis.tracer import bound_to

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
_SESSIONS = (*tf1_names.PLAIN_SESSIONS, *tf1_names.MONITORED_SESSIONS)
_SESSION_NAME = re.compile(r"(.*_)?sess(ion)?\d*")


class Values:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.estimator_side = EstimatorSide(project)

    @recursive(False)
    def is_session(self, node: ast.AST) -> bool:
        """Whether `node` may be a session: by where it comes from, or else by its name."""
        if isinstance(node, ast.Call):
            default = self.project.called(node) in (tf1_names.DEFAULT_SESSION, tf1_names.MODEL)
            entered = identifier(node.func) == "as_default" and self.is_session(node.func.value)  # type: ignore[attr-defined]
            made = default or entered or self.makes_session(node)
            return made or any(map(self.is_session, self.project.results(node.func)))
        if isinstance(node, ast.BoolOp | ast.IfExp):
            options = node.values if isinstance(node, ast.BoolOp) else [node.body, node.orelse]
            return any(map(self.is_session, options))
        if isinstance(node, ast.Subscript):
            return self._holds_sessions(node.value)
        if isinstance(node, ast.Name) and any(map(self._holds_sessions, self._looped_over(node))):
            return True
        if not isinstance(node, ast.Name | ast.Attribute | ast.arg) or self.project.name_of(node):
            return False
        if isinstance(node, ast.Attribute) and self._is_model_of_callback(node):
            return True
        sources = list(self.project.ingredients(node))
        if any(map(self.is_session, sources)):
            return True
        if isinstance(node, ast.arg) and self._is_handed_a_session(node):
            return True
        if not _SESSION_NAME.fullmatch(identifier(node)):
            return False
        own = any(isinstance(value, Instance) for value in self.project.flow.values(node))
        return not own and not any(map(self.project.called, sources))

    def _is_handed_a_session(self, parameter: ast.arg) -> bool:
        """TensorFlow itself calls an `init_fn`, with the session as the last argument."""
        function = parent(parent(parameter))
        given = (x.value for x in self.project.keywords("init_fn"))
        if not any(x.node is function for each in given for x in self.project.functions(each)):
            return False
        members = (getattr(parent(x), "attr", "") for x in uses_of(parameter, parameter.arg))
        return "run" in members

    def _holds_sessions(self, container: ast.AST) -> bool:
        named = isinstance(container, ast.Name | ast.Attribute)
        items: list[ast.AST] = []
        for each in self.project.ingredients(container) if named else [container]:
            if isinstance(each, ast.ListComp | ast.DictComp):
                items.append(each.value if isinstance(each, ast.DictComp) else each.elt)
            else:  # What is written out in it, or else was appended to it.
                items += getattr(each, "elts", None) or getattr(each, "values", None) or [each]
        return any(self.is_session(each) for each in items if each is not container)

    def _looped_over(self, name: ast.Name) -> Iterator[ast.AST]:
        """The containers whose items `name` takes in turn, be it through `zip` or `enumerate`."""
        for loop in filter(None, map(bound_to, reaching(name) if not is_store(name) else [])):
            is_paired = len(loop.steps) == 2 and self.project.called(loop.node)
            routes = self.project.earlier(loop) if is_paired else [loop]
            yield from (each.node for each in routes if each.steps == (None,))

    def _is_model_of_callback(self, node: ast.Attribute) -> bool:
        own = node.attr == "model" and isinstance(node.value, ast.Name)
        return own and self.is_callback_method(function_of(node))

    def is_callback_method(self, function: ast.AST) -> bool:
        owner = parent(function) if isinstance(function, ast.FunctionDef) else None
        bases = self.project.outside_bases(owner) if isinstance(owner, ast.ClassDef) else []
        return tf1_names.LOOP_CALLBACK in bases

    def is_given_session(self, binding: ast.AST) -> bool:
        """Whether `binding` would still be known for a session under another name."""
        return any(map(self.is_session, self.project.ingredients(binding)))

    def makes_session(self, call: ast.Call) -> bool:
        known = self.project.called(call) in _SESSIONS
        supervised = identifier(call.func) in tf1_names.SUPERVISED_SESSIONS
        return known or supervised or self.is_test_session(call)

    def is_test_session(self, call: ast.Call) -> bool:
        return identifier(call.func) in tf1_names.TEST_SESSIONS and self.is_test_case(call.func)

    def is_test_case(self, method: ast.expr) -> bool:
        """Whether `method` is one that a class has from `tf.test.TestCase`."""
        if not isinstance(method, ast.Attribute) or self.project.functions(method):
            return False
        owners = [x.node for x in self.project.flow.values(method.value) if isinstance(x, Instance)]
        bases = [base for owner in owners for base in self.project.outside_bases(owner)]
        return any(base.startswith("tf.") and base.endswith("TestCase") for base in bases)

    def is_made_by(self, node: ast.AST, *names: str) -> bool:
        """Whether `node` may be an instance of one of these classes."""
        project = self.project
        if project.called(node) in names or project.is_made_by(node, *names):
            return True
        sources = (
            list(project.ingredients(node)) if isinstance(node, ast.Name | ast.Attribute) else []
        )
        passed = [
            x for each in sources if isinstance(each, ast.arg) for x in project.ingredients(each)
        ]
        return any(project.called(each) in names for each in [*sources, *passed])

    @recursive(False)
    def is_graph_piece(self, node: ast.AST) -> bool:
        """Whether `node` may be or hold a tensor, an op, a variable, an optimizer or the like."""
        if self.estimator_side.describes(node):
            return False
        return self._makes_piece(node) or any(map(self.is_graph_piece, self._ingredients(node)))

    def _makes_piece(self, node: ast.AST) -> bool:
        found = isinstance(node, ast.Call) and identifier(node.func) in tf1_names.LOOKUPS
        return found or tf1_names.adds_to_graph(self.project.called(node))

    def _ingredients(self, node: ast.AST) -> Iterable[ast.AST]:
        if isinstance(node, ast.Call):
            return self._call_ingredients(node)
        if isinstance(node, ast.Name | ast.arg):
            return self.project.ingredients(node)
        if isinstance(node, ast.Attribute):
            plain = node.attr in PLAIN_MEMBERS - {"op"}
            return [] if plain else [*self.project.ingredients(node), node.value]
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
        name, arguments = self.project.called(call), all_arguments(call)
        if name:
            return list(arguments) if name in _PASSING else []
        if self.project.flow.values(call.func):
            return list(self.project.results(call.func))
        if identifier(call.func) in PLAIN_MEMBERS or identifier(call.func) == "format":
            return []
        return [call.func, *arguments]  # A layer, an activation or a method of a piece.


ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def has_fallback(session: ast.arg) -> bool:
    """Whether the function may be given no session, and then finds one elsewhere."""
    default = default_of(session)
    tests = ast.BoolOp | ast.Compare | ast.If | ast.IfExp | ast.UnaryOp
    tested = any(isinstance(parent(use), tests) for use in uses_of(session, session.arg))
    return default is not None and is_none(default) and tested

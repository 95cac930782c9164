"""Which of the project's functions a call enters, and what kind of object it makes."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from pathlib import PurePosixPath

from tfmigrate.analysis.bindings import live_bindings
from tfmigrate.analysis.modules import Module, bindings_of, module_of, parameters
from tfmigrate.analysis.node_forms import argument, last_name, receiver
from tfmigrate.analysis.project import Project, place
from tfmigrate.analysis.recursion import cached, grouped, reachable
from tfmigrate.analysis.tracer import Route
from tfmigrate.analysis.values import Class, Function, Instance

ADD_A_VARIABLE = ("add_weight", "add_variable", "get_variable")
_KERAS = re.compile(
    r"^(?:tf\.(?:python\.)?keras\.|tf_keras\.|tf\.(?=(?:losses|metrics|optimizers)\.[A-Z]))"
)
_MODEL = re.compile(
    r"keras\.(?:models\.|saving\.)?(?:Model|Sequential|load_model|clone_model|model_from_json)"
    r"|keras\.applications\.(?:\w+\.)?[A-Z]\w*"
)
_HOLDS_WEIGHTS = re.compile(r"keras\.(?:layers\.[A-Z]\w*|Layer|Variable)|tf\.(?:Module|Variable)")
_MAKES_VARIABLES = re.compile(
    r"keras\.metrics\.[A-Z]\w*|tf\.layers\.(?:dense|conv\w+|batch_normalization)"
)
_WEIGHTLESS = re.compile(
    r"Input|Dropout|Pool|Flatten|Reshape|Concat|Activation|ReLU|Lambda|Add$|Lookup|Hash|Encoding"
    r"|Rescaling|Resizing|Padding|Multiply|Discretization|Softmax|Dot$"
)
_WRAPS_A_FUNCTION = ("tf.function", "tf.recompute_grad", "tf.autograph.experimental.do_not_convert")


class CallGraph(Project):
    def __init__(self, modules: dict[PurePosixPath, Module], root_name: str) -> None:
        super().__init__(modules, root_name)
        self._barren: set[ast.AST] = set()  # Functions under which no variable is made.

    def functions(self, node: ast.AST | None) -> list[Function]:
        return [each for each in super().functions(node) if _may_mean(node, each.node)]

    @cached
    def callers(self, function: ast.AST) -> list[ast.Call]:
        return [call for call in super().callers(function) if _may_mean(call.func, function)]

    @cached
    def callees(self, callee: ast.AST | None) -> list[ast.AST]:
        """The project's functions that a call of `callee` enters."""
        if callee is None or self.name_of(callee):
            return []
        values = self.flow.values(callee)
        found: list[ast.AST] = [each.node for each in self.functions(callee)] if values else []
        for value in values:
            if isinstance(value, Class):
                found += self.methods(value.node, "__init__")
            elif isinstance(value, Instance):
                found += self.methods(value.node, "__call__", "call", "build")
        if found:
            return found
        for origin in self.values_of(callee):
            if isinstance(origin, ast.Call) and self.called(origin) in _WRAPS_A_FUNCTION:
                found += (each.node for each in self.functions(argument(origin, 0, "func")))
            for binding in self.bindings(origin) if self._decorated else ():
                found += self._decorated.get(binding, [])
        return found

    @cached_property
    def _decorated(self) -> dict[ast.AST, list[ast.AST]]:
        """The functions that each of the project's decorators gets, by its parameter."""
        found: dict[ast.AST, list[ast.AST]] = defaultdict(list)
        for function in self.all(ast.FunctionDef):
            for decorator in (x for y in function.decorator_list for x in self.functions(y)):
                for parameter in parameters(decorator.node)[decorator.bound :][:1]:
                    found[parameter].append(function)
        return dict(found)

    def methods(self, definition: ast.ClassDef, *names: str) -> list[ast.AST]:
        members = (member for each in self.lineage(definition) for member in each.body)
        return [x for x in members if isinstance(x, ast.FunctionDef) and x.name in names]

    def called_from(self, functions: Iterable[ast.AST]) -> list[ast.AST]:
        """These functions, and those that they are seen to call. `Project.reach` is wider."""
        return reachable(functions, self._called_by)

    @cached
    def _called_by(self, function: ast.AST) -> list[ast.AST]:
        return [x for call in calls_in([function]) for x in self.callees(call.func)]

    def calls_under(self, code: Iterable[ast.AST]) -> Iterator[ast.Call]:
        """The calls among these nodes, and those of the functions that they enter."""
        own = [node for node in code if isinstance(node, ast.Call)]
        yield from own
        yield from calls_in(self.called_from(x for call in own for x in self.callees(call.func)))

    def makes_variables(self, calls: Iterable[ast.Call]) -> bool:
        """Whether one of these calls makes a variable, itself or further down."""
        entered: dict[ast.AST, None] = {}
        pending = list(calls)
        for call in pending:
            if self.makes_variable(call):
                return True
            for function in self.callees(call.func):
                if function not in entered and function not in self._barren:
                    entered[function] = None
                    pending += calls_in([function])
        self._barren.update(entered)
        return False

    def named_calls(self, *names: str) -> list[ast.Call]:
        """The calls of a method or function of that name, whoever defines it."""
        return [call for name in names for call in self.calls_by_last_name.get(name, [])]

    @cached_property
    def calls_by_last_name(self) -> dict[str, list[ast.Call]]:
        return grouped(self.all(ast.Call), last_name)

    def classes(self, call: ast.AST) -> list[ast.ClassDef]:
        """The project's classes that `call` makes an object of."""
        values = self.flow.values(call.func) if isinstance(call, ast.Call) else []
        return [value.node for value in values if isinstance(value, Class)]

    def constructors(self, call: ast.AST) -> list[ast.AST]:
        return [method for each in self.classes(call) for method in self.methods(each, "__init__")]

    def library_classes(self, call: ast.AST) -> list[str]:
        """What `call` makes an object of, itself or by way of a subclass."""
        if name := self.called(call):
            return [name]
        chosen = [each.name for each in self.made(call) if each.node is call]
        return chosen + [base for each in self.classes(call) for base in self.outside_bases(each)]

    @cached
    def kinds(self, call: ast.AST) -> list[str]:
        """The same, with every way to reach Keras spelled `keras.`."""
        return [_KERAS.sub("keras.", name) for name in self.library_classes(call)]

    def is_a(self, maker: ast.AST, family: str) -> bool:
        pattern = rf"keras\.{family}\.(?:(?:legacy\.|experimental\.)?[A-Z]|get$)"
        return any(re.match(pattern, kind) for kind in self.kinds(maker))

    def is_model(self, maker: ast.AST) -> bool:
        return any(map(_MODEL.fullmatch, self.kinds(maker)))

    def holds_weights(self, maker: ast.AST) -> bool:
        return any(_MODEL.fullmatch(x) or _HOLDS_WEIGHTS.fullmatch(x) for x in self.kinds(maker))

    @cached
    def makes_variable(self, call: ast.Call) -> bool:
        name = last_name(call)
        if name in ADD_A_VARIABLE:
            return True
        makes_one = any(map(_makes_variable, self.library_classes(call)))
        return makes_one and not _WEIGHTLESS.search(name)

    @cached
    def makers(self, node: ast.AST) -> list[Route]:
        """The calls that may have made the object `node`."""
        followed = [end for end in self.ends(Route(node)) if not isinstance(end.node, ast.Constant)]
        if followed and all(self.kinds(end.node) for end in followed):
            return followed
        # The flow analysis also sees into containers, but merges all callers.
        classes = {x.node for x in self.flow.values(node) if isinstance(x, Instance)}
        found: list[ast.AST] = [each.node for each in self.made(node)]
        found += (call for each in classes for call in self.instantiations(each))
        return [Route(call) for call in sorted(found, key=place)] or followed

    def calls_on(self, makers: Collection[ast.AST], *methods: str) -> list[ast.Call]:
        """The calls of these methods on an object that one of `makers` may have made."""
        calls = self.named_calls(*methods)
        return [x for x in calls if any(y.node in makers for y in self.makers(receiver(x) or x))]

    def instantiations(self, definition: ast.ClassDef) -> list[ast.Call]:
        return self.flow.constructions.get(definition, [])

    def keras_methods(self, *names: str) -> Iterator[tuple[ast.ClassDef, ast.AST]]:
        """These methods of the project's Keras classes, which Keras itself calls."""
        for definition in self.all(ast.ClassDef):
            if any("keras" in base for base in self.outside_bases(definition)):
                yield from ((definition, method) for method in self.methods(definition, *names))


@cache
def _makes_variable(name: str) -> bool:
    kind = _KERAS.sub("keras.", name)
    return any(pattern.fullmatch(kind) for pattern in (_MODEL, _HOLDS_WEIGHTS, _MAKES_VARIABLES))


def _may_mean(name: ast.AST | None, function: ast.AST) -> bool:
    """The flow analysis merges the functions that are defined under one name."""
    if not isinstance(name, ast.Name) or function not in bindings_of(name):
        return True
    found = live_bindings(name)
    return function in found or not all(isinstance(x, ast.FunctionDef) for x in found)


def calls_in(functions: Iterable[ast.AST]) -> Iterator[ast.Call]:
    for function in functions:
        yield from [x for x in module_of(function).code_in[function] if type(x) is ast.Call]

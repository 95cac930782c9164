"""A function, or the constructor of a class, that may become a layer; and the calls of it."""

import ast
import enum
import re
from dataclasses import dataclass, field

from tfmigrate.analysis.modules import default_of, function_of, parameters, parent
from tfmigrate.analysis.node_forms import identifier

# Such a value differs between training and evaluation, or between two calls of one layer.
MODE_WORDS = re.compile(
    r"(?i)(^|_)(is_?)?(train(ing)?|mode|phase|reuse|testing|inference)(_(ph|pl|flag|now))?_?$"
    r"|^is_?(test|eval|predict)"
)


class Level(enum.IntEnum):
    """How early a value is known."""

    FIXED = 0  # When the model is made.
    SIZE = 1  # When a tensor's static shape is.
    UNKNOWN = 2  # It is no tensor as far as can be seen.
    VARYING = 3  # It is a tensor, or depends on the mode.


@dataclass(eq=False)
class Parameter:
    """A helper's own, or else a variable or an attribute of `self` that it reads from outside."""

    name: str
    node: ast.arg | None
    outside: ast.expr | None = None  # One read of what is outside.
    in_constructor: bool = False
    in_call: bool = False
    attribute: str = ""  # Where the layer keeps it, if `build` or `call` reads it.

    @property
    def default(self) -> ast.expr | None:
        return default_of(self.node) if self.node else None


@dataclass(frozen=True)
class Argument:
    keyword: str | None  # "**" for a mapping that is unpacked.
    value: ast.expr


@dataclass
class OwnScope:
    """The `with variable_scope(...)` that holds all that a helper makes."""

    block: ast.With
    name: ast.expr | None
    default_name: ast.expr | None
    options: list[ast.keyword]
    is_name_scope: bool  # It names only ops, and what a `tf.Variable` was.
    switch: ast.If | None = None  # An `if reuse: scope.reuse_variables()` at its start.
    naming: Parameter | None = None  # It does nothing but give the name, and becomes `name`.
    reusing: Parameter | None = None  # It does nothing but give `reuse`, which the base takes.


@dataclass(eq=False)
class Helper:
    function: ast.FunctionDef
    # The calls that can be rewritten, each with its arguments by parameter.
    calls: dict[ast.Call, dict[str, Argument]] = field(default_factory=dict)
    imports: list[ast.alias] = field(default_factory=list)
    is_needed_as_function: bool = False
    parameters: dict[str, Parameter] = field(default_factory=dict)  # Outside ones by their text.
    scope: OwnScope | None = None
    class_name: str = ""  # Once it is decided that it becomes a layer.

    def __post_init__(self) -> None:
        own = [*parameters(self.function)[self.takes_self :], *self.function.args.kwonlyargs]
        self.parameters = {each.arg: Parameter(each.arg, each) for each in own}

    @property
    def takes_self(self) -> bool:
        return isinstance(parent(self.function), ast.ClassDef)

    @property
    def is_network(self) -> bool:
        """Whether it is the constructor of a class, which becomes the layer."""
        return self.function.name == "__init__"

    @property
    def is_top_level(self) -> bool:
        return not self.takes_self and isinstance(function_of(self.function), ast.Module)

    @property
    def name(self) -> str:
        return str(parent(self.function).name if self.is_network else self.function.name)

    def outside(self, read: ast.expr) -> Parameter:
        """The parameter that brings in a variable, or an attribute of `self`."""
        text = ast.unparse(read)
        if text not in self.parameters:
            self.parameters[text] = Parameter(identifier(read).lstrip("_") or "value", None, read)
        return self.parameters[text]

    def bind(self, call: ast.Call) -> dict[str, Argument] | None:
        """The arguments by parameter, if all are written out and fit."""
        names = [each.arg for each in parameters(self.function)[self.takes_self :]]
        if len(call.args) > len(names) or any(isinstance(x, ast.Starred) for x in call.args):
            return None
        given = {name: Argument(None, value) for name, value in zip(names, call.args, strict=False)}
        for each in call.keywords:
            known = each.arg in self.parameters or self.function.args.kwarg is not None
            if each.arg is None or each.arg in given or not known:
                return None
            given[each.arg] = Argument(each.arg, each.value)
        own = (x for x in self.parameters.values() if x.node)
        return given if all(x.name in given or x.default for x in own) else None

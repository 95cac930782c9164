"""Whether an expression of a Python 2 module is certain to hold floats, or integers."""

import ast
import functools
import re
from collections.abc import Callable

from tfmigrate.analysis.modules import (
    Module,
    assigned_value,
    bindings_of,
    module_of,
    parent,
    reaching,
)
from tfmigrate.analysis.node_forms import all_arguments, keyword_value, positional, receiver
from tfmigrate.project.python2.port import called_builtin

_GIVE_FLOATS = re.compile(
    r"(.*\.)?(ceil|exp|floor|log|log10|log2|log1p|mean|median|norm|sigmoid|softmax|sqrt|std|var"
    r"|time|clock|total_seconds|to_float|to_double|float|float16|float32|float64|linspace|tanh"
    r"|l2_loss|\w*cross_entropy\w*|random_normal|truncated_normal)|round|math\.(pow|sin|cos|fabs)"
    r"|(.*\.)?random\.(rand|randn|random|normal|uniform)|tf\.(losses\.\w+|layers\.(dense|conv\w+))"
)
_FLOATS_BY_DEFAULT = re.compile(r"(np|numpy|tf)\.(zeros|ones|empty|eye)")
# The result has the type of the first argument, or of the object if it is a method.
_KEEP_TYPE = re.compile(
    r"(.*\.)?(abs|array|asarray|constant|dot|matmul|multiply|square|sum|reshape|transpose|squeeze"
    r"|expand_dims|Variable|reduce_(sum|mean|max|min))|(.*\.)(max|min|copy|flatten)"
)
_FLOAT_TYPE = re.compile(r"""['"]?((np|numpy|tf)\.)?(float(16|32|64|_)?|double)['"]?""")
_BUDGET = 200  # Of expressions to look at, since variables may lead far.


def is_float(node: ast.expr) -> bool:
    return _Search().is_float(node)


def is_integer(node: ast.expr) -> bool:
    return _Search().is_integer(node)


@functools.lru_cache(maxsize=1)
def _flag_kinds(module: Module) -> dict[str, str]:
    """The "float" of `DEFINE_float("rate", ...)`, by the flag's name."""
    return {
        getattr(positional(parent(method)), "value", ""): kind
        for kind in ("float", "integer")
        for method in module.attributes.get(f"DEFINE_{kind}", ())
    }


def _flag_kind(node: ast.Attribute) -> str:
    is_flag = ast.unparse(node.value).endswith("FLAGS")
    return _flag_kinds(module_of(node)).get(node.attr, "") if is_flag else ""


class _Search:
    def __init__(self) -> None:
        self._open: set[ast.AST] = set()
        self._budget = _BUDGET

    def is_float(self, node: ast.AST | None) -> bool:
        self._budget -= 1
        match node if self._budget > 0 else None:
            case ast.Constant(value=value):
                return isinstance(value, float)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd(), operand=operand):
                return self.is_float(operand)
            case ast.BinOp(left=left, right=right) | ast.AugAssign(target=left, value=right):
                return self.is_float(right) or self.is_float(left)
            case ast.Subscript(value=whole):
                return self.is_float(whole)
            case ast.Attribute() as attribute:
                constant = ast.unparse(attribute) in ("math.pi", "math.e", "np.pi", "np.e")
                return constant or _flag_kind(attribute) == "float"
            case ast.Call() as call:
                return self._gives_float(call)
            case ast.Name() as name:
                return self._always(name, self.is_float)
        return False

    def _gives_float(self, call: ast.Call) -> bool:
        name, dtype = ast.unparse(call.func), keyword_value(call, "dtype")
        if name.endswith(".astype") or name == "tf.placeholder":
            dtype = dtype or positional(call)
        elif name in ("tf.cast", "np.array", "np.asarray") or _FLOATS_BY_DEFAULT.fullmatch(name):
            dtype = dtype or positional(call, 1)
        if dtype is not None:
            return bool(_FLOAT_TYPE.fullmatch(ast.unparse(dtype)))
        if _GIVE_FLOATS.fullmatch(name) or _FLOATS_BY_DEFAULT.fullmatch(name):
            return True
        if not _KEEP_TYPE.fullmatch(name):
            return False
        is_function = "." not in name or name.startswith(("np.", "numpy.", "tf."))
        return self.is_float(
            next(iter(all_arguments(call)), None) if is_function else receiver(call)
        )

    def is_integer(self, node: ast.AST | None) -> bool:
        self._budget -= 1
        match node if self._budget > 0 else None:
            case ast.Constant(value=value):
                return isinstance(value, int)
            case ast.UnaryOp(operand=operand):
                return self.is_integer(operand)
            case (
                ast.BinOp(left=left, op=op, right=right)
                | ast.AugAssign(target=left, op=op, value=right)
            ) if not isinstance(op, ast.Pow):
                return self.is_integer(right) and self.is_integer(left)
            case ast.Subscript(value=ast.Attribute(attr="shape")):
                return True
            case ast.Attribute() as attribute:
                return _flag_kind(attribute) == "integer"
            case ast.For(iter=counted) | ast.comprehension(iter=counted):
                return called_builtin(counted) in ("range", "xrange")
            case ast.Name() as name:
                return self._always(name, self.is_integer)
        return called_builtin(node) in ("int", "len", "long", "ord")

    def _always(self, name: ast.Name, holds: Callable[[ast.AST | None], bool]) -> bool:
        """What a loop feeds back into a variable is of the type that the other bindings give."""
        bindings = reaching(name)
        new = [each for each in bindings if each not in self._open]
        self._open.update(new)
        found = all(holds(assigned_value(each) or parent(each)) for each in new)
        self._open.difference_update(new)
        return found and self._has_start(name)

    @staticmethod
    def _has_start(name: ast.Name) -> bool:
        """Not so for a name that a star import or another module supplies."""
        return any(not isinstance(parent(each), ast.AugAssign) for each in bindings_of(name))

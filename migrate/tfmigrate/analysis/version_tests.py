"""Evaluates the tests by which a program tells one TensorFlow from another."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from tfmigrate.analysis import catalog
from tfmigrate.analysis.modules import assigned_value, parameters
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.project import Project

_VERSION_NAMES = ("tf.__version__", "tf.VERSION", "tf.version.VERSION")
_PARSERS = ("LooseVersion", "StrictVersion", "Version", "parse", "parse_version")
_BUILTINS: dict[str, Callable[..., Any]] = {
    f"builtins.{each.__name__}": each for each in (int, float, str, tuple, list, map, bool)
}
_STRING_METHODS = ("startswith", "endswith", "split", "rsplit", "replace", "partition", "lower")
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}


class _Unknown(Exception):
    pass


def existed(name: str, flavor: str, release: str) -> bool:
    """Whether TensorFlow `release` had a name that is reached through `flavor`."""
    if catalog.within(name, "tf.contrib"):
        return release.startswith("1") and catalog.existed_in_tf1(name)
    if catalog.within(name, "tf.estimator"):
        return release != catalog.versions()["current"]
    if flavor == "v1" or catalog.within(name, "tf.python") or (release[0] == "1" and not flavor):
        return catalog.existed_in_tf1(name)
    return catalog.exists(name) or (flavor == "v2" and name == "tf")


def verdict(project: Project, test: ast.expr, release: str) -> bool | None:
    """The truth of `test` on TensorFlow `release`, if the version alone decides it."""
    evaluation = _Evaluation(project, release)
    try:
        value = evaluation.value(test)
    except (_Unknown, ValueError, TypeError, IndexError, AttributeError):
        return None
    return value if evaluation.asked and isinstance(value, bool) else None


class _Evaluation:
    def __init__(self, project: Project, release: str) -> None:
        self.project, self.release = project, release
        self.asked = False  # The version was looked at.
        self.locals: dict[str, Any] = {}
        self.budget = 200  # Ends a cycle.

    def value(self, node: ast.expr | None) -> Any:
        self.budget -= 1
        match node if self.budget > 0 else None:
            case ast.Constant(value):
                return value
            case ast.Name() | ast.Attribute():
                return self._named(node)
            case ast.Tuple(elements) | ast.List(elements):
                values = [self.value(each) for each in elements]
                return values if isinstance(node, ast.List) else tuple(values)
            case ast.UnaryOp(ast.Not(), operand):
                return not self.value(operand)
            case ast.BoolOp(op, operands):
                return self._either(operands, decisive=isinstance(op, ast.Or))
            case ast.Compare(
                member, [ast.In() | ast.NotIn() as op], [ast.Call(args=[owner]) as x]
            ) if self.project.called(x) == "builtins.dir":
                return self._has(owner, self.value(member)) == isinstance(op, ast.In)
            case ast.Compare(left, ops, others) if all(type(op) in _COMPARISONS for op in ops):
                values = [self.value(each) for each in (left, *others)]
                pairs = zip(ops, values, values[1:], strict=False)
                return all(_COMPARISONS[type(op)](a, b) for op, a, b in pairs)
            case ast.Subscript(whole, index):
                return self.value(whole)[self.value(index)]
            case ast.Slice(lower, upper, None):
                return slice(lower and self.value(lower), upper and self.value(upper))
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]) if not loop.ifs:
                name = getattr(loop.target, "id", "")
                return [self._with({name: each}, item) for each in self.value(loop.iter)]
            case ast.Call(keywords=[]) as call:
                return self._call(call)
        raise _Unknown

    def _named(self, node: Any) -> Any:
        if getattr(node, "id", None) in self.locals:
            return self.locals[node.id]
        name, symbol = self.project.name_of(node), self.project.names.resolve(node)
        if name in _VERSION_NAMES:
            self.asked = True
            return self.release
        if name in _BUILTINS:
            return _BUILTINS[name]
        if isinstance(symbol, Variable) and len(symbol.bindings) == 1:
            return self.value(assigned_value(symbol.bindings[0]))
        if getattr(node, "attr", "") in ("major", "minor"):
            return self.value(node.value)[node.attr == "minor"]
        raise _Unknown

    def _either(self, operands: list[ast.expr], decisive: bool) -> bool:
        """An unknown operand does not matter if a later one decides, and it calls nothing."""
        unknown = False
        for operand in operands:
            known = verdict(self.project, operand, self.release)
            self.asked |= known is not None
            if known is decisive:
                return decisive
            if known is None and any(isinstance(each, ast.Call) for each in ast.walk(operand)):
                raise _Unknown
            unknown |= known is None
        if unknown:
            raise _Unknown
        return not decisive

    def _call(self, call: ast.Call) -> Any:
        name = self.project.name_of(call.func)
        if name in ("tf.python.tf2.enabled", "tf.__internal__.tf2.enabled"):
            self.asked = True
            return not self.release.startswith("1")
        if name == "builtins.hasattr" and len(call.args) == 2:
            return self._has(call.args[0], self.value(call.args[1]))
        if name in _BUILTINS:
            return _BUILTINS[name](*map(self.value, call.args))
        if name.rpartition(".")[2] in _PARSERS and len(call.args) == 1:
            numbers = re.findall(r"\d+", self.value(call.args[0]))
            return (*map(int, numbers), 0, 0)[:3]
        if isinstance(call.func, ast.Attribute) and call.func.attr in _STRING_METHODS:
            return getattr(self.value(call.func.value), call.func.attr)(*map(self.value, call.args))
        symbol = self.project.names.resolve(call.func)
        function = symbol.definition if isinstance(symbol, Variable) else None
        if isinstance(function, ast.FunctionDef):
            match function.body:
                case [ast.Return(result)] | [ast.Expr(ast.Constant()), ast.Return(result)]:
                    names = [each.arg for each in parameters(function)]
                    arguments = zip(names, map(self.value, call.args), strict=True)
                    return self._with(dict(arguments), result)
        raise _Unknown

    def _has(self, owner: ast.expr, member: str) -> bool:
        name = self.project.name_of(owner)
        public = catalog.within(name, "tf") and not catalog.within(name, "tf.python", "tf.core")
        # The catalog lists the members of modules only, and of contrib only its first level.
        deep = catalog.within(name, "tf.contrib") and name != "tf.contrib"
        if not public or deep or not name.rpartition(".")[2].islower():
            raise _Unknown
        self.asked = True
        if name == "tf.compat" and member in ("v1", "v2"):
            return True
        return existed(f"{name}.{member}", self.project.flavor_of(owner), self.release)

    def _with(self, bound: dict[str, Any], node: ast.expr | None) -> Any:
        outer, self.locals = self.locals, self.locals | bound
        try:
            return self.value(node)
        finally:
            self.locals = outer

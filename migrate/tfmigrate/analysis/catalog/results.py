"""What the runtime's functions return and its attributes hold, by their annotations."""

import ast
from dataclasses import dataclass

from tfmigrate.analysis.catalog import runtime
from tfmigrate.analysis.catalog.runtime import Found, Kind, Lineage

_SEQUENCES = ("list", "Sequence", "Iterable", "Iterator", "set")
_MAPPINGS = ("dict", "Mapping")
_CONTEXTS = ("AbstractContextManager",)


@dataclass(frozen=True)
class Object:
    lineage: Lineage
    exact: bool = True  # If not, it was only declared so, and may be of a class that extends it.


@dataclass(frozen=True)
class Holder:
    """A container. A tuple has one entry for each place, and any other has one for all."""

    items: tuple[tuple["Object | Holder", ...], ...]
    is_tuple: bool = False


def results(found: Found) -> tuple[Object | Holder, ...]:
    """What calling a function gives, or reading any other member."""
    node, types = found.member.node, found.member.types
    if node and any("contextmanager" in ast.unparse(each) for each in node.decorator_list):
        types = tuple(each.slice for each in types if isinstance(each, ast.Subscript))
    return tuple(value for each in types for value in declared(each, found.module))


def declared(node: ast.expr, module: str) -> tuple[Object | Holder, ...]:
    match node:
        case ast.Constant(str(text)):
            return declared(ast.parse(text, mode="eval").body, module)
        case ast.BinOp(left, ast.BitOr(), right):
            return declared(left, module) + declared(right, module)
        case ast.Subscript(generic, inner):
            return _generic(ast.unparse(generic).rpartition(".")[2], inner, module)
        case ast.Call(function):
            made = runtime.resolve(module, ast.unparse(function))
            return (Object(runtime.lineage_of(made)),) if isinstance(made, Kind) else ()
        case ast.Name() | ast.Attribute():
            kind = runtime.resolve(module, ast.unparse(node))
            if isinstance(kind, Kind):
                return (Object(runtime.lineage_of(kind), exact=kind.name == runtime.VARIABLE),)
            alias = runtime.assigned_to(module, node.id) if isinstance(node, ast.Name) else None
            return declared(alias, module) if isinstance(alias, ast.Subscript | ast.BinOp) else ()
    return ()


def _generic(name: str, inner: ast.expr, module: str) -> tuple[Object | Holder, ...]:
    parts = inner.elts if isinstance(inner, ast.Tuple) else [inner]
    items = tuple(declared(part, module) for part in parts)
    if name in _CONTEXTS or not any(items):
        return items[0]
    if name == "tuple" and ast.unparse(parts[-1]) != "...":
        return (Holder(items, is_tuple=True),)
    if name in (*_SEQUENCES, "tuple"):
        return (Holder(items[:1]),)
    return (Holder(items[1:]),) if name in _MAPPINGS else ()

"""What converted code runs on: the members and parameters of keras_support, and of Keras.

Those of keras_support are read from its sources, so they cannot be out of date. Those of Keras are
in keras_members.json, which scripts/catalog/derive_members.py writes.
"""

import ast
import functools
from dataclasses import dataclass, field
from typing import NamedTuple

from tfmigrate.analysis import catalog
from tfmigrate.analysis.catalog import support
from tfmigrate.analysis.catalog.describing import (
    FUNCTIONS,
    METHOD,
    STATIC,
    VALUE,
    Described,
    Member,
    assigned_names,
    describe_class,
    describe_function,
)
from tfmigrate.analysis.recursion import reachable

SUPPORT = "keras_support"
VARIABLE = "tf.Variable"
_TABLE = "keras_members.json"
_EMPTY_BASES = ("object", "abc.ABC", "typing.Protocol")
_NAMED_TUPLE = "typing.NamedTuple"
_OF_NAMED_TUPLES = ("count", "index", "_asdict", "_field_defaults", "_fields", "_make", "_replace")


@dataclass(eq=False)
class Kind:
    """A class, with the members that it defines itself."""

    name: str
    module: str
    described: Described
    ancestors: list["Kind"] = field(default_factory=list)  # In the order of look-up.
    is_record: bool = False  # Its fields are its constructor's parameters.

    @property
    def is_ours(self) -> bool:
        return self.name.startswith(SUPPORT)

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


Lineage = tuple[Kind, ...]


class Found(NamedTuple):
    member: Member
    module: str  # Where the names in it are to be looked up.
    owner: Kind | None = None
    later: Lineage = ()  # The classes that `super()` would ask.


@dataclass(frozen=True)
class Missing:
    owner: str
    member: str


Meaning = Kind | Found | Missing | str | None  # A string is a module, or a name from elsewhere.


def lineage_of(*kinds: Kind) -> Lineage:
    """As Python orders the bases of a class: each comes after all that extend it."""
    listed = [each for kind in kinds for each in (kind, *kind.ancestors)]
    return tuple(reversed(dict.fromkeys(reversed(listed))))


def find(lineage: Lineage, name: str) -> Found | None:
    """An attribute that is assigned gives way to a property or a method of that name."""
    found = [
        Found(kind.described.members[name], kind.module, kind, lineage[index + 1 :])
        for index, kind in enumerate(lineage)
        if name in kind.described.members
    ]
    for each in found:
        source = each.member.passes_to if each.member.kind == VALUE else ""
        equivalent = resolve(each.module, source) if source else None
        if isinstance(equivalent, Found) and equivalent.member.kind in FUNCTIONS:
            return each._replace(
                member=equivalent.member._replace(kind=METHOD), module=equivalent.module
            )
        if each.member.kind != VALUE or source:
            return each
    return found[0] if found else None


def takes_any_name(lineage: Lineage) -> bool:
    return any(kind.described.takes_any_name for kind in lineage)


@functools.cache
def look_up(name: str) -> Meaning:
    """What a full name means, or None if that is not known."""
    name = name.removeprefix("tf.") if name.startswith("tf.keras.") else name
    if name in catalog.table(_TABLE)["names"]:
        return _keras_class(catalog.table(_TABLE)["names"][name])
    if name in support.modules():
        return name
    prefix, _, last = name.rpartition(".")
    owner = look_up(prefix) if prefix else name
    if isinstance(owner, Kind):
        lineage = lineage_of(owner)
        unknown = last.startswith("__") or takes_any_name(lineage)
        return find(lineage, last) or (None if unknown else Missing(owner.name, last))
    if isinstance(owner, str):
        return _in_module(owner, last) if owner in support.modules() else name
    return owner if isinstance(owner, Missing) else None


def resolve(module: str, written: str) -> Meaning:
    """What a dotted name means in a module of keras_support."""
    first, dot, rest = written.partition(".")
    if module not in support.modules() or not all(map(str.isidentifier, written.split("."))):
        return None
    target = top_level(module).get(first)
    if target is None:
        return written
    return look_up((target if isinstance(target, str) else f"{module}.{first}") + dot + rest)


def assigned_to(module: str, name: str) -> ast.expr | None:
    """The value of a module's variable, such as an alias of a type."""
    target = top_level(module).get(name)
    if isinstance(target, str):
        source, _, name = target.rpartition(".")
        return assigned_to(source, name) if source in support.modules() else None
    return target if isinstance(target, ast.expr) else None


@functools.cache
def descendants(kind: Kind) -> list[Kind]:
    """The classes of keras_support that extend one of its own."""
    return reachable([kind], _named_beside)[1:]


def _named_beside(kind: Kind) -> list[Kind]:
    """Those that extend it, in the files that name it. A maker of classes may serve any file."""
    name, texts = kind.short_name.encode(), _texts()
    is_mixed_in = any(b"type[%s]" % name in text for text in texts.values())
    modules = (module for module, text in texts.items() if is_mixed_in or name in text)
    found = (look_up(f"{module}.{each}") for module in modules for each in top_level(module))
    return [x for x in found if isinstance(x, Kind) and x.is_ours and kind in x.ancestors]


@functools.cache
def _texts() -> dict[str, bytes]:
    return {module: support.source_of(module) for module in support.modules()}


@functools.cache
def plain_members() -> frozenset[str]:
    """Those of tensors, arrays, datasets and Python's own values, which no analysis follows."""
    builtin = (name for kind in (dict, list, set, str, float) for name in dir(kind))
    return frozenset([*catalog.table(_TABLE)["plain"].split(), *builtin])


@functools.cache
def top_level(module: str) -> dict[str, ast.AST | str]:
    """Each name's definition or value, or the full name that it was imported from."""
    package = ".".join([SUPPORT, *support.modules()[module].parent.parts])
    found: dict[str, ast.AST | str] = {}
    statements = ast.parse(support.source_of(module)).body
    for node in statements:
        if isinstance(node, ast.If):
            statements += node.body
        elif isinstance(node, ast.Import):
            for alias in node.names:
                full = "tf" if alias.name == "tensorflow" else alias.name
                found[alias.asname or alias.name] = full
        elif isinstance(node, ast.ImportFrom):
            found |= support.imported_from(node, package)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = node
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            found |= dict.fromkeys(assigned_names(node), node.value)
    return found


def _in_module(module: str, name: str) -> Meaning:
    match top_level(module).get(name):
        case None:
            return None if name.startswith("__") else Missing(module, name)
        case str(imported):
            return None if imported == f"{module}.{name}" else look_up(imported)
        case ast.ClassDef() as node:
            return _support_class(module, node)
        case ast.FunctionDef() as node:
            return Found(describe_function(node)._replace(kind=STATIC), module)
        case ast.Name() | ast.Attribute() as alias:
            return resolve(module, ast.unparse(alias))
        case ast.Call() as call:
            return _made_class(module, name, call)
    return None


def _support_class(module: str, node: ast.ClassDef) -> Kind:
    kind = Kind(support.public_name(f"{module}.{node.name}"), module, describe_class(node))
    decorators = " ".join(map(ast.unparse, node.decorator_list))
    kind.is_record = "dataclass" in decorators
    fields = ["_"] * ("kw_only=True" in decorators) + kind.described.fields
    if "_" in fields:  # Those after `_: KW_ONLY` are marked with a star.
        start = fields.index("_")
        kind.described.fields = fields[:start] + [f"*{x.lstrip('*')}" for x in fields[start + 1 :]]
    bases = [resolve(module, ast.unparse(base)) for base in node.bases]
    kind.ancestors += lineage_of(*(base for base in bases if isinstance(base, Kind)))
    if _NAMED_TUPLE in bases:
        kind.is_record = True
        kind.described.members |= dict.fromkeys(_OF_NAMED_TUPLES, Member(VALUE))
    elif not all(isinstance(base, Kind) or base in _EMPTY_BASES for base in bases):
        kind.described.takes_any_name = True
        kind.described.members.setdefault("__init__", Member(METHOD))
    return kind


def _made_class(module: str, name: str, call: ast.Call) -> Kind | None:
    """A function that returns a `type[X]` mixes X into the class that it is given."""
    maker = resolve(module, ast.unparse(call.func))
    match maker.member.types if isinstance(maker, Found) else ():
        case [ast.Subscript(ast.Name("type"), mixed)]:
            bases = (resolve(module, ast.unparse(each)) for each in [mixed, *call.args])
            ancestors = lineage_of(*(base for base in bases if isinstance(base, Kind)))
            described = Described({"__init__": Member(METHOD, "self, *_, **__", "super")})
            return Kind(f"{module}.{name}", module, described, list(ancestors))
    return None


@functools.cache
def _keras_class(name: str) -> Kind:
    row = catalog.table(_TABLE)["classes"][name]
    members = {each: Member(kind) for kind, names in row["names"].items() for each in names.split()}
    members |= {each: Member(*facts) for each, facts in row["functions"].items()}
    described = Described(members, takes_any_name=row.get("takes_any_name", False))
    return Kind(name, "", described, list(map(_keras_class, row["ancestors"].split())))

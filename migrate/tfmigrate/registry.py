"""How a rule announces itself. Importing a module of `rules` or `restructure` is enough."""

import ast
import enum
import functools
import importlib
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tfmigrate.context import Call, Context, Site

F = TypeVar("F", bound=Callable[..., Any])


class Phase(enum.IntEnum):
    """Each pass sees the text that the one before left. `Phase.X + 1` makes a pass in between."""

    PREPARE = 100  # Brings legacy code into the forms that later passes know. It stays TF1 code.
    API = 300  # One legacy name at a time. After this, plain `tf` is current TensorFlow.
    RESTRUCTURE = 400  # Model functions become classes, and Estimators their instances.
    LIFT = 500  # Layers, metrics and optimizers move to where Keras code has them.
    FINISH = 600  # Unused imports go, and what is left is reported.


@dataclass(frozen=True)
class CallRule:
    convert: Callable[[Call], str | None]
    signature: str
    unpacking: bool
    any_version: bool


@dataclass(frozen=True)
class NameRule:
    convert: Callable[[Site], str | None]
    any_version: bool


@dataclass(frozen=True)
class NodeRule:
    convert: Callable[[Site], str | None]
    members: frozenset[str]


@dataclass
class Rules:
    """The rules of one pass. `calls` and `names` are keyed by full name, or by "prefix.*"."""

    calls: dict[str, CallRule] = field(default_factory=dict)
    names: dict[str, NameRule] = field(default_factory=dict)
    nodes: dict[type, list[NodeRule]] = field(default_factory=lambda: defaultdict(list))
    whole: list[Callable[[Context], None]] = field(default_factory=list)


_PASSES: dict[int, Rules] = defaultdict(Rules)


def _add(table: dict[str, Any], name: str, rule: Any) -> None:
    if name in table:
        raise ValueError(f"Two rules convert {name}")
    table[name] = rule


def calls(
    *names: str,
    signature: str,
    unpacking: bool = False,
    any_version: bool = False,
    phase: int = Phase.API,
) -> Callable[[F], F]:
    """Convert calls of these names: return the new text, or None to leave it to `name_rule`s.

    In the API pass the rule sees only names with their TF1 meaning, unless `any_version` is set.
    With `unpacking`, it also sees calls that have a `**` argument.
    """

    def register(convert: F) -> F:
        for name in names:
            _add(_PASSES[phase].calls, name, CallRule(convert, signature, unpacking, any_version))
        return convert

    return register


def name_rule(*names: str, any_version: bool = False, phase: int = Phase.API) -> Callable[[F], F]:
    """Convert these names wherever no call rule does: as values, base classes or functions.

    For `tf.a.b`, rules are asked until one returns text: "tf.a.b", then "tf.a" (about that part of
    the expression), then "tf.a.b.*", "tf.a.*" and "tf.*" (each about the whole name).
    """

    def register(convert: F) -> F:
        for name in names:
            _add(_PASSES[phase].names, name, NameRule(convert, any_version))
        return convert

    return register


def node_rule(
    *kinds: type[ast.AST], members: Iterable[str] = (), phase: int = Phase.API
) -> Callable[[F], F]:
    """Look at every node of these kinds, after its insides. Return new text for it, or None.

    With `members`, look only at `x.member` or `x.member(...)`, which are found through an index.
    """

    def register(convert: F) -> F:
        for kind in kinds:
            _PASSES[phase].nodes[kind].append(NodeRule(convert, frozenset(members)))
        return convert

    return register


def project_rule(phase: int) -> Callable[[F], F]:
    """Look at the whole project once, after the pass's other rules."""

    def register(convert: F) -> F:
        _PASSES[phase].whole.append(convert)
        return convert

    return register


@functools.cache
def passes() -> dict[int, Rules]:
    for package in ("tfmigrate.rules", "tfmigrate.restructure"):
        for found in pkgutil.walk_packages(
            importlib.import_module(package).__path__, f"{package}."
        ):
            importlib.import_module(found.name)
    return dict(sorted(_PASSES.items()))

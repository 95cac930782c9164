"""How a rule announces itself, and how the list in `passes` gives each rule its pass."""

import ast
import importlib
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tfmigrate.engine.context import Call, Context, Site

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class CallRule:
    convert: Callable[[Call], str | None]
    names: Sequence[str]
    signature: str
    unpacking: bool
    any_version: bool


@dataclass(frozen=True)
class NameRule:
    convert: Callable[[Site], str | None]
    names: Sequence[str]
    any_version: bool


@dataclass(frozen=True)
class NodeRule:
    convert: Callable[[Site], str | None]
    kinds: Sequence[type[ast.AST]]
    members: frozenset[str]
    words: Sequence[str]


@dataclass(frozen=True)
class ProjectRule:
    convert: Callable[[Context], None]


Rule = CallRule | NameRule | NodeRule | ProjectRule

# The rules of each module, in the order of its source.
DECLARED: dict[str, list[Rule]] = defaultdict(list)
CONVERTED_NAMES: set[str] = set()  # All that a call rule or a name rule answers to.


@dataclass
class Pass:
    """Rules that see the same text, and whose edits are applied together."""

    name: str
    reason: str  # For its place among the passes.
    members: Sequence[str]  # Each is "module" or "module:function".
    # Its rules see only names with their TF1 meaning. After it, plain `tf` is current TensorFlow.
    ends_tf1: bool = False
    sees: Callable[[Site], bool] = lambda _: True  # Which nodes its rules are asked about.
    rounds: int = 1  # It runs again while it changes something, at most so often.
    # `calls` and `names` are keyed by full name, or by "prefix.*".
    calls: dict[str, CallRule] = field(default_factory=dict)
    names: dict[str, NameRule] = field(default_factory=dict)
    nodes: dict[type, list[NodeRule]] = field(default_factory=dict)
    whole: list[Callable[[Context], None]] = field(default_factory=list)

    def add(self, rule: Rule) -> None:
        if isinstance(rule, ProjectRule):
            self.whole.append(rule.convert)
        elif isinstance(rule, NodeRule):
            for kind in rule.kinds:
                self.nodes.setdefault(kind, []).append(rule)
        else:
            table: dict[str, Any] = self.calls if isinstance(rule, CallRule) else self.names
            for name in rule.names:
                if name in table:
                    raise ValueError(f"Two rules of the pass {self.name} convert {name}")
                table[name] = rule


def with_rules(package: str, *passes: Pass) -> Sequence[Pass]:
    """Give each pass the rules that it lists. Every rule in `package` must get exactly one."""
    for found in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(found.name)
    listed = {member for each in passes for member in each.members}
    waiting: dict[str, list[Rule]] = defaultdict(list)
    for module, rules in DECLARED.items():
        short = module.removeprefix(f"{package}.")
        for rule in rules:
            alone = f"{short}:{rule.convert.__name__}"
            waiting[alone if alone in listed else short].append(rule)
    for each in passes:
        for member in each.members:
            if member not in waiting:
                raise ValueError(f"The pass {each.name} lists {member}, which has no rule left")
            for rule in waiting.pop(member):
                each.add(rule)
    if waiting:
        raise ValueError(f"No pass lists the rules of {', '.join(waiting)}. See passes.py.")
    return passes


def _declaring(make: Callable[[Any], Rule]) -> Callable[[F], F]:
    def declare(convert: F) -> F:
        # A table's rules belong to the module that holds it, not to the helper that makes them.
        frame = sys._getframe()
        while frame.f_code.co_name != "<module>" and frame.f_back:
            frame = frame.f_back
        DECLARED[frame.f_globals["__name__"]].append(make(convert))
        return convert

    return declare


def calls(
    *names: str, signature: str, unpacking: bool = False, any_version: bool = False
) -> Callable[[F], F]:
    """Convert calls of these names: return the new text, or None to leave it to `name_rule`s.

    In the pass `api` the rule sees only names with their TF1 meaning, unless `any_version` is set.
    With `unpacking`, it also sees calls that have a `**` argument.
    """
    CONVERTED_NAMES.update(names)
    return _declaring(lambda convert: CallRule(convert, names, signature, unpacking, any_version))


def calls_in(signatures: Mapping[str, str], any_version: bool = False) -> Callable[[F], F]:
    """As `calls`, for names that each have a signature of their own."""

    def declare(convert: F) -> F:
        for name, signature in signatures.items():
            calls(name, signature=signature, any_version=any_version)(convert)
        return convert

    return declare


def name_rule(*names: str, any_version: bool = False) -> Callable[[F], F]:
    """Convert these names wherever no call rule does: as values, base classes or functions.

    For `tf.a.b`, rules are asked until one returns text: "tf.a.b", then "tf.a" (about that part of
    the expression), then "tf.a.b.*", "tf.a.*" and "tf.*" (each about the whole name).
    """
    CONVERTED_NAMES.update(names)
    return _declaring(lambda convert: NameRule(convert, names, any_version))


def node_rule(
    *kinds: type[ast.AST], members: Iterable[str] = (), words: Sequence[str] = ()
) -> Callable[[F], F]:
    """Look at every node of these kinds, after its insides. Return new text for it, or None.

    With `members`, look only at `x.member` or `x.member(...)`, which are found through an index.
    With `words`, look only in the files whose text has one of them.
    """
    return _declaring(lambda convert: NodeRule(convert, kinds, frozenset(members), words))


def project_rule(convert: F) -> F:
    """Look at the whole project once, after the pass's other rules."""
    return _declaring(ProjectRule)(convert)

"""The statements of a constructor: what each reads and binds, and which may trade places."""

import ast
import enum
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.effects import Effect, effect_of_name
from tfmigrate.analysis.indexing import walk
from tfmigrate.analysis.modules import (
    Definition,
    assigned_value,
    bindings_of,
    function_of,
    parent,
    position,
    scope_of,
)
from tfmigrate.analysis.node_forms import is_store, keyword_value, method_name, positional, receiver
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.sessions import tf1_names

APPLICATIONS = ("minimize", "apply_gradients")
OPTIMIZERS = "keras_support.optimizers."
NEW_WEIGHT, _STEP = "keras_support.v1.new_weight", "keras_support.get_global_step"
_GET_WEIGHT, _NAME_SCOPE = "keras_support.v1.get_weight", "keras_support.v1.name_scope"
_WEIGHTS = (NEW_WEIGHT, _STEP, _GET_WEIGHT)
_IN_ORDER = (".trainable_weights", ".all_weights", ".get_collection", "_variables", ".set_seed")
_CHANGING = {*"append extend insert update add setdefault pop remove clear sort reverse".split()}
_READING = {*dir(dict), *dir(list), *dir(str), "get_shape", "as_list", "astype", "reshape"}
_OF_MODELS = (
    *APPLICATIONS,
    "compute_gradients",
    "apply",
    "average",
    "zero_state",
    "reuse_variables",
)
_IMPURE = re.compile(r"numpy\.random\.|os\.(?!path\.)|builtins\.(next|open|setattr|input)$")
_MAKES_OPS = re.compile(
    r"tf\.(?!compat|contrib|keras|Variable|name_scope|print|get_logger|random\.set_seed|io\.gfile)"
    r"|keras\.(initializers|regularizers|activations|ops|optimizers\.schedules)\."
    r"|keras_support\.(initializers|regularizers|python2|v1\.ops)\."
)
_LISTING = re.compile(r"\.(all_weights|WeightSaver|weights_initializer|get_collection|slim\.get_)")
# What only ever depends on its own kind. Any other state may depend on all.
_KINDS = {
    "summaries": r"keras_support\.v1\.(\w+_summary|\w+_summaries)",
    "losses": r"keras_support\.losses\.(?!.*(total|regularization))\w+",
    "metrics": r"keras_support\.metrics\..+",
    "output": r"builtins\.print|logging\..+",
    "trained": r"keras_support\.trainable_weights",
    "updates": r"keras_support\.(gradients|get_global_step)",
}
_ALL = "*"
_CHECKS_ALL = "keras_support.v1.ops.check_all_numerics"  # It reads every op before it.
_CONTAINERS = ast.List | ast.Dict | ast.ListComp | ast.DictComp


class Key(NamedTuple):
    """A variable of a constructor, or else an attribute of the model."""

    name: str
    function: ast.AST | None = None


class Level(enum.IntEnum):
    PURE = 0  # Makes ops, and nothing else.
    STATE = 1  # Makes or finds variables, names or collections, or prints.
    ANY = 2  # May change Python objects too.


def _root(node: Any) -> Any:
    while isinstance(node, ast.Subscript | ast.Attribute) and not _is_own(node):
        node = node.value
    return node


def _is_own(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"


def keys_in(root: ast.AST, function: ast.AST) -> Iterator[tuple[Key, Any]]:
    """The variables of `function` and the attributes of its object, where `root` names them."""
    node: Any
    for node in walk(root):
        name = node.value if _is_own(node) else node
        owner = scope_of(name).owner_of(name.id) if isinstance(name, ast.Name) else None
        if owner is None or owner.node is not function:
            continue
        if name is not node:
            yield Key(node.attr), node
        elif name.id != "self":
            yield Key(name.id, function), node


def _changed_by(node: ast.AST) -> Any:
    """The name of the object that `node` changes in place, if it does so."""
    if method_name(node) in _CHANGING:
        return _root(receiver(node))
    is_item = isinstance(node, ast.Subscript | ast.Attribute) and is_store(node)
    return _root(node.value) if is_item and not _is_own(node) else None  # type: ignore[attr-defined]


@dataclass(eq=False)
class Piece:
    project: Project
    node: Any
    function: ast.FunctionDef
    index: int
    sources: dict[Key, "Piece"] = field(default_factory=dict)  # What last bound each of `reads`.

    def __post_init__(self) -> None:
        self.mentions = sorted(keys_in(self.node, self.function), key=lambda x: position(x[1]))
        changed = {x for node in own_nodes(self.node) if (x := _changed_by(node))}
        self.changes = [key for key, node in self.mentions if node in changed]
        stored = [key for key, node in self.mentions if is_store(node)]
        if isinstance(self.node, Definition):
            stored = [Key(self.node.name, self.function)]
        self.binds = list(dict.fromkeys([*stored, *self.changes]))
        self.reads = list(dict.fromkeys(self._reads([self.node], set())))

    def _reads(self, block: list[ast.stmt], bound: set[Key]) -> Iterator[Key]:
        """Those whose earlier values it may read, or keep."""
        for statement in block:
            inner = statement.body if isinstance(statement, ast.With) else []
            heads = [*statement.items] if isinstance(statement, ast.With) else [statement]
            found = [x for head in heads for x in keys_in(head, self.function)]
            is_sure = isinstance(statement, ast.Assign | ast.With)
            yield from (k for k, x in found if k not in bound and not (is_sure and is_store(x)))
            bound.update(key for key, node in found if is_sure and is_store(node))
            yield from self._reads(inner, bound)

    @functools.cached_property
    def _code(self) -> list[ast.AST]:
        return (
            [] if isinstance(self.node, Definition) else [*self.project.code_reached([self.node])]
        )

    @functools.cached_property
    def called(self) -> set[str]:
        return set(map(self.project.called, self._code))

    @functools.cached_property
    def level(self) -> Level:
        return max(map(self._level_of, self._code), default=Level.PURE)

    @functools.cached_property
    def touches(self) -> set[str]:
        """The kinds of state that it makes or looks at."""
        return {self._kind_of(x) for x in self._code if self._level_of(x) > Level.PURE}

    def _kind_of(self, node: ast.AST) -> str:
        name = self.project.called(node)
        if name.endswith(".name_scope") and isinstance(text := constant(positional(node)), str):
            return "scope " + re.sub(r"(_\d+)*/?$", "", text)
        if not name and method_name(node) in (*APPLICATIONS, "compute_gradients"):
            return "updates"
        return next((kind for kind, x in _KINDS.items() if re.fullmatch(x, name)), _ALL)

    @property
    def only_looks(self) -> bool:
        """Whether it lists weights, so that it may as well run more than once."""
        return self.touches == {"trained"} and bool(self.binds) and not self.changes

    @functools.cached_property
    def applications(self) -> list[Any]:
        """The calls that may have an optimizer make an update."""
        helpers = (".optimize_loss", ".create_train_op")
        named = (x for x in self._code if self.project.called(x).endswith(helpers))
        return [*named, *(x for x in self._code if method_name(x) in APPLICATIONS)]

    def _level_of(self, node: ast.AST) -> Level:
        name, function = self.project.called(node), function_of(node)
        if isinstance(node, ast.Global | ast.Nonlocal) or name == _CHECKS_ALL:
            return Level.ANY
        if not name and (changed := _changed_by(node)):
            return Level.PURE if _is_fresh(changed) else Level.ANY
        if _is_own(node) and is_store(node) and function is not self.function:
            return Level.PURE if getattr(function, "name", "") == "__init__" else Level.ANY
        if name.startswith(OPTIMIZERS) or not isinstance(node, ast.Call):
            is_passed = not name and self.project.name_of(node).startswith("keras_support.")
            return Level.STATE if is_passed and _is_argument(node) else Level.PURE
        if name.startswith(("keras_support.", "tf.", "keras.", "logging.", "builtins.print")):
            return Level.PURE if _MAKES_OPS.match(name) else Level.STATE
        if name:
            return (
                Level.ANY
                if effect_of_name(name) > Effect.NONE or _IMPURE.match(name)
                else Level.PURE
            )
        if self.project.functions(node.func) or method_name(node) in _READING:
            return Level.PURE
        return Level.ANY if method_name(node) not in ("", *_OF_MODELS) else Level.STATE

    @property
    def value(self) -> Any:
        return self.node.value if isinstance(self.node, ast.Assign) else None

    def makes_weight(self, key: Key) -> bool:
        values = [assigned_value(x) for each, x in self.mentions if each == key and is_store(x)]
        return bool(values) and all(self.project.called(x) in _WEIGHTS for x in values)

    @property
    def makes_only_inputs(self) -> bool:
        names = {x for x in self.called if x.startswith("keras_support.")}
        others = (x for x in names if x not in tf1_names.INPUTS and not x.endswith(".name_scope"))
        return not any(others) and self.level < Level.ANY and bool(names & {*tf1_names.INPUTS})

    @property
    def is_counter(self) -> bool:
        """Whether it only makes a global step."""
        name = self.project.called(self.value)
        is_fixed = getattr(keyword_value(self.value, "trainable"), "value", True) is False
        is_number = isinstance(positional(self.value), ast.Constant)
        return name == _STEP or (name == NEW_WEIGHT and is_fixed and is_number)

    @property
    def weight_name(self) -> str:
        """The name that it asks for, if it only makes one weight, whose place means nothing."""
        statement = self.node
        if isinstance(statement, ast.With) and self.called.isdisjoint([_NAME_SCOPE]):
            statement = statement.body[0]  # Under a device, perhaps.
        call = getattr(statement, "value", None)
        made = [x for x in self._code if self._level_of(x) > Level.PURE]
        if made != [call] or self.project.calls_any(_IN_ORDER):
            return ""
        if self.project.called(call) == NEW_WEIGHT and positional(call, 1) is None:
            name = constant(keyword_value(call, "name"), "Variable")
        else:
            name = constant(positional(call)) if self.project.called(call) == _GET_WEIGHT else ""
        return name if isinstance(name, str) else ""

    def leaves_free(self, name: str) -> bool:
        """Whether it surely makes no scope or weight of this name, and asks for none."""
        known = (NEW_WEIGHT, _GET_WEIGHT, _NAME_SCOPE, *tf1_names.INPUTS)
        stateful = (self.project.called(x) for x in self._code if self._level_of(x) > Level.PURE)
        written = [x.value for x in self._code if isinstance(x, ast.Constant)]
        is_plain = not name[-1:].isdigit() and name != "Variable" and name not in written
        return is_plain and all(each in known for each in stateful)

    def may_pass(self, earlier: "Piece") -> bool:
        """Whether it makes the same model if it runs before that statement."""
        if self.makes_only_inputs:
            return earlier.called.isdisjoint(tf1_names.INPUTS)
        if self.is_counter:
            rivals = {_STEP} if keyword_value(self.value, "name") else {_STEP, NEW_WEIGHT}
            is_asked = any("global_step" in x or _LISTING.search(x) for x in earlier.called)
            return not (is_asked or rivals & earlier.called or earlier.applications)
        if self.level is Level.PURE and self.project.called(self.value).startswith(OPTIMIZERS):
            return True
        if Level.ANY in (self.level, earlier.level):
            return False
        if self.weight_name and earlier.leaves_free(self.weight_name.partition("/")[0]):
            return True
        ours, theirs = self.touches, earlier.touches
        return not (ours and theirs) or not (ours & theirs - {"trained"} or _ALL in ours | theirs)


def _is_argument(node: ast.AST) -> bool:
    """Such as a layer function that is handed to another."""
    above = parent(node)
    return isinstance(above, ast.keyword) or (isinstance(above, ast.Call) and node in above.args)


def _is_fresh(name: ast.AST) -> bool:
    """Whether it is a container that its function wrote out, and that nothing holds meanwhile."""
    bindings = bindings_of(name) if isinstance(name, ast.Name) else []
    is_own = all(scope_of(each) is scope_of(name) for each in bindings)
    made = (isinstance(assigned_value(each), _CONTAINERS) for each in bindings)
    return bool(bindings) and is_own and all(made)

"""Every name that no other rule took becomes its current equivalent, arguments included."""

import ast
from collections.abc import Iterable

from tfmigrate.analysis import catalog
from tfmigrate.analysis.catalog.remedies import STILL_SOUND
from tfmigrate.analysis.modules import is_called, parent
from tfmigrate.analysis.node_forms import has_starred
from tfmigrate.analysis.unpacked import may_unpack
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Call, Site, Unsupported
from tfmigrate.engine.registry import calls, name_rule
from tfmigrate.engine.spelling import as_v1, respelled

# These chose a kernel, a check or the wording of an error, and never a result.
_DISPENSABLE = {
    *("data", "optimize", "seed2", "summarize", "use_cudnn_on_gpu"),
    *("validate_indices", "verify_shape"),
}
# A name that is looked up in one of these at run time is most likely gone, or another thing.
_REBUILT_MODULES = ("tf.initializers", "tf.losses", "tf.metrics", "tf.summary", "tf.train")


def _means_tf1(site: Site, node: ast.AST) -> bool:
    """A name that only TF1 had is TF1's, in whatever file."""
    gone = not site.project.flavor_of(node) and not catalog.exists(site.name)
    return gone or site.context.is_tf1(node)


@calls("tf.*", signature="", any_version=True)
def adapt_call(call: Call) -> str | None:
    changes, equivalent = catalog.adaptation(call.name), catalog.equivalent(call.name)
    if changes is None or equivalent is None:
        return None
    retired = any(each.arg in _retired(changes) for each in call.node.keywords)
    if not retired and not _means_tf1(call, call.node.func):
        return None
    if hidden := [x for x in _retired(changes) if may_unpack(call.project, call.node, x)]:
        cause = f"{call.name} no longer takes `{hidden[0]}`, which its `**` argument may hold"
        raise Unsupported(cause, "Write the arguments out, and convert again.")
    if has_starred(call.node.args):
        return None
    return adapted(call.context.call(call.node, ", ".join(changes.old), unpacking=True))


def _retired(changes: catalog.Adaptation) -> list[str]:
    return [name for name in (*changes.renamed, *changes.lost) if name not in changes.new]


def old_signatures(*names: str) -> dict[str, str]:
    """TF1's, of functions that can be `adapted`."""
    return {x: ", ".join(changes.old) for x in names if (changes := catalog.adaptation(x))}


def adapted(call: Call, drop: Iterable[str] = ()) -> str:
    """A call that is bound to TF1's parameters, as a call of its equivalent."""
    changes, equivalent = catalog.adaptation(call.name), catalog.equivalent(call.name)
    assert changes is not None and equivalent is not None
    dropped = set(drop)
    for name in call.arguments.keys() & changes.lost.keys() - dropped:
        if name not in _DISPENSABLE and ast.unparse(call.arguments[name]) != changes.lost[name]:
            raise Unsupported(f"the argument `{name}` of {call.name} has no equivalent")
        dropped.add(name)
    # TF1 took two names for some parameters, and None for the one that was not meant.
    doubled = {*changes.renamed, *changes.renamed.values()}
    if len(call.arguments) > 1:  # A lone None is meant, as in `tf.device(None)`.
        dropped |= {name for name in call.arguments.keys() & doubled if not call.given(name)}
    values = {}
    for old, new in changes.renamed.items():
        if {old, new} <= call.arguments.keys() - dropped:
            if not isinstance(call.arguments[old], ast.Name | ast.Attribute):
                raise Unsupported(f"{call.name} is given both `{old}` and `{new}`")
            values[new] = f"{call.operand(new, texts.SUM)} if {call[old]} is None else {call[old]}"
            dropped.add(old)
    kept = [changes.renamed.get(name, name) for name in call.arguments if name not in dropped]
    in_place = [*(a == b for a, b in zip(kept, changes.new, strict=False)), False].index(False)
    return call.rewrite(
        respelled(call, call.node.func, equivalent),
        drop=dropped,
        rename={old: new for old, new in changes.renamed.items() if old in call.arguments},
        values=values,
        by_position=min(in_place, len(call.node.args)),
        add={name: value for name, value in changes.defaults.items() if name not in kept},
    )


@name_rule("tf.*", any_version=True)
def rename(site: Site) -> str | None:
    name, flavor = site.name, site.project.flavor_of(site.node)
    if name == "tf" or catalog.within(name, "tf.contrib", "tf.python", *catalog.UNLISTED_MODULES):
        return None
    if not _means_tf1(site, site.node):
        return respelled(site, site.node, name) if flavor else None
    equivalent = catalog.equivalent(name)
    if equivalent is not None and _takes_same_arguments(site):
        return respelled(site, site.node, equivalent)
    if catalog.is_module(name) and name not in _REBUILT_MODULES:
        return respelled(site, site.node, name)
    if catalog.within(name, "tf.keras", "tf.raw_ops") or ".__" in name:
        return respelled(site, site.node, name)
    # Later passes convert or report it. Until then it must not come to mean something else.
    return as_v1(site, name) if flavor or name in STILL_SOUND or catalog.exists(name) else None


def _takes_same_arguments(site: Site) -> bool:
    """Whether a function whose calls cannot be seen may be swapped for its equivalent."""
    changes = catalog.adaptation(site.name)
    if changes is None:
        return True
    above = parent(site.node)
    if site.project.called(above) == "functools.partial" and above.args[:1] == [site.node]:
        if any(each.arg in changes.lost for each in above.keywords):
            return False
        for keyword in above.keywords:
            if keyword.arg in changes.renamed:
                site.editor.rename(keyword, changes.renamed[keyword.arg])
    elsewhere = (parent(each) for name in _retired(changes) for each in site.project.keywords(name))
    functions = (call.func for call in elsewhere if isinstance(call, ast.Call))
    if any(site.node in site.project.trail(function) for function in functions):
        return False
    old = [changes.renamed.get(name, name) for name in changes.old if name != "name"]
    new = [name for name in changes.new if name != "name"]
    # An argument that is gone is refused by name, but one that moved would be taken for another.
    placed = old if is_called(site.node) else old[:3]
    moved = any(a != b and a in new for a, b in zip(placed, new, strict=False) if old.count(a) == 1)
    return not moved and not changes.defaults

"""Walks a file from its leaves up, and hands each node to the rules that asked for it."""

import ast
import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from tfmigrate.analysis.modules import Module, is_called, parent
from tfmigrate.analysis.names import Names, canonical
from tfmigrate.analysis.node_forms import assigned_name
from tfmigrate.engine.codes import NOT_CONVERTED
from tfmigrate.engine.context import Call, Context, Site, Unsupported
from tfmigrate.engine.registry import CallRule, NameRule, NodeRule, Pass

_ONLY_TF1 = ("tf.contrib", "tf.python.")


class Dispatch:
    def __init__(self, context: Context, rules: Pass) -> None:
        self.context, self.rules = context, rules
        self.project = context.project
        self._heads = {key.removesuffix(".*") for key in [*rules.calls, *rules.names]}

    def run(self, module: Module) -> None:
        named, asking = self._named_nodes(module), self._node_rules(module)
        if not named and not asking:
            return
        if self.rules.calls or self.rules.names:
            nodes = [node for node in module.leaves_first if node in asking or node in named]
        else:
            nodes = sorted(asking, key=_end_first)
        for node in nodes:
            if node in named and isinstance(node, ast.Call):
                self._call(node)
            elif node in named:
                self._name(node)
            for rule in asking.get(node, ()):
                self._try(rule.convert, Site(self.context, node))

    def _node_rules(self, module: Module) -> dict[ast.AST, list[NodeRule]]:
        """For each node that some ask about, those rules."""
        found: dict[ast.AST, list[NodeRule]] = {}
        for kind, listed in self.rules.nodes.items():
            rules = [x for x in listed if not x.words or any(w in module.text for w in x.words)]
            if general := [rule for rule in rules if not rule.members]:
                found.update(dict.fromkeys(module.all(kind), general))
            members = {member for rule in rules for member in rule.members}
            for member in sorted(members.intersection(module.attributes)) if members else ():
                asking = [rule for rule in rules if not rule.members or member in rule.members]
                found.update(dict.fromkeys(_uses_of_member(module, member, kind), asking))
        return found

    def _named_nodes(self, module: Module) -> set[ast.AST]:
        """The calls and other uses of names that some rule of this pass may match."""
        found: set[ast.AST] = set()
        if self.rules.calls or self.rules.names:
            for symbol, nodes in self.project.names.kept(_outside_uses, module).items():
                if not self._heads.isdisjoint(_prefixes(symbol)):
                    found.update(nodes)
        return found

    def _applies(self, rule: CallRule | NameRule, node: ast.AST, name: str) -> bool:
        always = rule.any_version or not self.rules.ends_tf1 or not name.startswith("tf")
        return always or self.context.is_tf1(node) or name.startswith(_ONLY_TF1)

    def _call(self, node: ast.Call) -> None:
        name = self.project.name_of(node.func)
        rule = self.rules.calls.get(name)
        if rule is not None and self._applies(rule, node.func, name):
            try:
                call = self.context.call(node, rule.signature, unpacking=rule.unpacking)
            except Unsupported as refusal:
                # A rule for the name itself stands for a function that takes the same arguments.
                if name not in self.rules.names:
                    self._give_up(node, refusal)
                    return
            else:
                if self._try(rule.convert, call):
                    return
        self._name(node.func)

    def _name(self, whole: Any) -> None:
        node = whole
        while isinstance(node, ast.Name | ast.Attribute):
            if self._ask(self.project.name_of(node), node):
                return
            node = getattr(node, "value", None)
        prefix = self.project.name_of(whole)
        while prefix:
            if self._ask_about_call(f"{prefix}.*", whole) or self._ask(f"{prefix}.*", whole):
                return
            prefix = prefix.rpartition(".")[0]

    def _ask_about_call(self, family: str, function: ast.AST) -> bool:
        """A call rule for "prefix.*" knows no one signature, so it binds the arguments itself."""
        call, rule = parent(function), self.rules.calls.get(family)
        if rule is None or not is_called(function):
            return False
        name = self.project.name_of(function)
        applies = self._applies(rule, function, name)
        return applies and self._try(rule.convert, Call(self.context, call, name))

    def _ask(self, key: str, node: ast.AST) -> bool:
        """Whether there is a name rule under `key`, and it dealt with `node`."""
        rule, name = self.rules.names.get(key), self.project.name_of(node)
        if rule is None or not self._applies(rule, node, name):
            return False
        return self._try(rule.convert, Site(self.context, node, name))

    def _try(self, convert: Callable[[Any], str | None], site: Site) -> bool:
        """Whether the rule dealt with the node, by converting it or by giving up."""
        try:
            text = convert(site) if self.rules.sees(site) else None
        except Unsupported as refusal:
            self._give_up(site.node, refusal)
            return True
        if text is not None and text != site.text():
            site.editor.replace(site.node, text)
            if site.name:
                self.context.run.mechanical[site.name] += 1
        return text is not None

    def _give_up(self, node: ast.AST, refusal: Unsupported) -> None:
        self.context.report(refusal.code or NOT_CONVERTED, node, refusal.cause, refusal.remedy)
        function = node.func if isinstance(node, ast.Call) else node
        name = self.project.name_of(function)
        in_compat = name.startswith("tf.") and not name.startswith((*_ONLY_TF1, "tf.estimator"))
        if self.rules.ends_tf1 and in_compat and self.context.is_tf1(function):
            # Plain `tf` is about to change its meaning, and this name must keep the old one.
            spelled = self.context.spell(node, f"tf.compat.v1{name[2:]}")
            self.context.editor(node).replace(function, spelled)


def _outside_uses(names: Names, module: Module) -> dict[str, list[ast.AST]]:
    """The calls of each name from outside, and its other whole uses except as an alias's value."""
    found: dict[str, list[ast.AST]] = defaultdict(list)
    node: Any
    for node in [*module.all(ast.Name), *module.all(ast.Attribute)]:
        symbol, above = names.resolve(node), node.tfm_parent
        if type(symbol) is not str:
            continue
        if type(above) is ast.Call and above.func is node:
            found[symbol].append(above)
        elif type(above) is ast.Attribute and type(above.ctx) is ast.Load:
            continue
        elif type(node.ctx) is ast.Load and not _makes_alias(names, above):
            found[symbol].append(node)
    return found


def _makes_alias(names: Names, statement: ast.AST) -> bool:
    target = assigned_name(statement)
    return target is not None and isinstance(names.resolve(target), str)


@functools.lru_cache(maxsize=2**14)
def _prefixes(symbol: str) -> frozenset[str]:
    """Every name under which a rule could be asked about `symbol`, or a part of it."""
    found = set()
    for name in (symbol, canonical(symbol)[0]):
        while name:
            found |= {name, canonical(name)[0]}
            name = name.rpartition(".")[0]
    return frozenset(found)


def _uses_of_member(module: Module, member: str, kind: type) -> Sequence[ast.AST]:
    uses = module.attributes[member]
    if kind is ast.Attribute:
        return uses
    return [parent(use) for use in uses if is_called(use)]


def _end_first(node: Any) -> tuple[int, int, int, int]:
    return node.end_lineno, node.end_col_offset, -node.lineno, -node.col_offset

"""Walks a file from its leaves up, and hands each node to the rules that asked for it."""

import ast
from collections.abc import Callable, Iterator
from typing import Any

from tfmigrate.analysis.modules import Module, parent
from tfmigrate.analysis.signatures import Unbindable, bind
from tfmigrate.context import Call, Context, Site, Unsupported
from tfmigrate.findings import Code, Severity
from tfmigrate.registry import CallRule, NameRule, Phase, Rules

NOT_CONVERTED = Code(
    "TFM100",
    Severity.ERROR,
    "A construct was not converted",
    "It has no equivalent that is known to compute the same, so it was left as it was.",
    "Rewrite it by hand, then remove the TODO.",
)


class Dispatch:
    def __init__(self, context: Context, rules: Rules, phase: int) -> None:
        self.context, self.rules, self.phase = context, rules, phase
        self.project = context.project

    def run(self, module: Module) -> None:
        named = bool(self.rules.calls or self.rules.names)
        for node in _leaves_first(module) if named else _only(module, self.rules):
            if named and isinstance(node, ast.Call):
                self._call(node)
            elif named and isinstance(node, ast.Name | ast.Attribute) and self._is_use(node):
                self._name(node)
            for convert in self.rules.nodes.get(type(node), ()):
                self._try(convert, Site(self.context, node))

    def _is_use(self, node: ast.Name | ast.Attribute) -> bool:
        """Whether `node` is a whole dotted name that is neither called nor made an alias."""
        above = parent(node)
        if isinstance(above, ast.Attribute) and isinstance(above.ctx, ast.Load):
            return False
        if not isinstance(node.ctx, ast.Load) or not self.project.name_of(node):
            return False
        if isinstance(above, ast.Assign) and len(above.targets) == 1:
            target = above.targets[0]
            return not (self.project.name_of(target) and isinstance(target, ast.Name))
        return not (isinstance(above, ast.Call) and above.func is node)

    def _applies(self, rule: CallRule | NameRule, node: ast.AST, name: str) -> bool:
        always = rule.any_version or self.phase != Phase.API or not name.startswith("tf")
        return always or self.context.is_tf1(node) or name.startswith(("tf.contrib", "tf.python."))

    def _call(self, node: ast.Call) -> None:
        name = self.project.name_of(node.func)
        if not name:
            return
        rule = self.rules.calls.get(name)
        if rule is not None and self._applies(rule, node.func, name):
            try:
                arguments = bind(node, rule.signature, rule.unpacking)
            except Unbindable as error:
                # A rule for the name itself stands for a function that takes the same arguments.
                if name not in self.rules.names:
                    self._give_up(node, Unsupported(f"{name} was not converted: {error}"))
                    return
            else:
                if self._try(rule.convert, Call(self.context, node, name, arguments)):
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
        if rule is None or not isinstance(call, ast.Call) or call.func is not function:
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
            text = convert(site)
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
        in_compat = name.startswith("tf.") and not name.startswith(
            ("tf.contrib", "tf.python.", "tf.estimator")
        )
        if self.phase == Phase.API and in_compat and self.context.is_tf1(function):
            # Plain `tf` is about to change its meaning, and this name must keep the old one.
            spelled = self.context.spell(node, f"tf.compat.v1{name[2:]}")
            self.context.editor(node).replace(function, spelled)


def _leaves_first(module: Module) -> Iterator[ast.AST]:
    """Nodes in source order, each after those inside it."""
    open_nodes: list[ast.AST] = []
    for node in module.nodes:
        while open_nodes and open_nodes[-1] is not parent(node):
            yield open_nodes.pop()
        open_nodes.append(node)
    yield from reversed(open_nodes)


def _only(module: Module, rules: Rules) -> list[ast.AST]:
    kinds: list[type[Any]] = list(rules.nodes)
    nodes = [node for kind in kinds for node in module.all(kind)]
    return sorted(nodes, key=lambda x: (x.end_lineno, x.end_col_offset, -x.lineno, -x.col_offset))

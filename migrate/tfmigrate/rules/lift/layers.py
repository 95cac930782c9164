"""Turns the layers and weights that can be lifted into attributes of the model."""

import ast
import functools
import re
from collections import Counter, defaultdict

from tfmigrate.analysis.modules import bindings_of, contains, function_of, parent, uses_of
from tfmigrate.analysis.node_forms import assigned_name
from tfmigrate.analysis.signatures import is_none
from tfmigrate.editing import text as texts
from tfmigrate.editing.naming import free_name
from tfmigrate.engine.context import Call, constant
from tfmigrate.rules.lift.candidates import (
    GET_WEIGHT,
    KEEP_LAYER,
    SCOPE,
    WEIGHT_SIGNATURE,
    Candidate,
    Candidates,
    plain_scope_name,
)
from tfmigrate.rules.lift.model_class import ModelClass

# Signs that a size may be a string, which TF1 accepted and Keras does not.
_LISTS_OF_TEXT = r"""\.split\(['"]|DEFINE_list"""


class LayerLifter:
    def __init__(self, model: ModelClass) -> None:
        self.model, self.project, self.editor = model, model.project, model.editor
        self.found = Candidates(model)
        self.lifted = self.found.liftable()
        self._moved: list[ast.AST] = [each.made for each in self.lifted]
        self._lists: dict[ast.For, dict[str, str]] = defaultdict(dict)  # Attribute by variable.

    def lift(self) -> bool:
        """Returns whether the model no longer makes anything as it runs."""
        for each, name in zip(self.lifted, self._names(), strict=True):
            made = self.editor.at_margin(self._constructor(each, name), each.made)
            if each.loop is None:
                self._lift_one(each, name, made)
            else:
                self._lift_list(each, each.loop, made)
        for loop, lists in self._lists.items():
            self._rewrite_loop(loop, lists)
        left = set(self.found.makers).difference(self._moved)
        scopes = self.model.calls(SCOPE)
        emptied = [scope for scope in scopes if self._is_emptied(scope, left)]
        for scope in emptied:
            self.editor.replace(scope.func, self.model.context.spell(scope, "tf.name_scope"))
        settings = {statement for each in self.lifted for statement in each.settings}
        self.model.settings |= settings
        self.model.remove_unused(settings, self._moved)
        return not left and not self.found.has_unknown_code and emptied == scopes

    def _names(self) -> list[str]:
        """Each one's TF1 name within its scope; "" where that is not a constant."""
        looped = {x.family for x in self.lifted if x.loop and is_none(x.name)}
        counts: Counter[str] = Counter()
        names = []
        for each in self.lifted:
            name = constant(each.name)
            if each.maker and name is None and each.family not in looped:
                number = counts[each.prefix + each.family]
                counts[each.prefix + each.family] += 1
                name = f"{each.family}_{number}" if number else each.family
            names.append(name if isinstance(name, str) else "")
        return names

    def _lift_one(self, each: Candidate, name: str, made: str) -> None:
        is_weight = each.maker == GET_WEIGHT
        # The user's variable names it, if that holds its result and nothing else.
        target = assigned_name(parent(each.made if is_weight else parent(each.made)))
        own = [target.id] if target and len(bindings_of(target)) == 1 and len(target.id) > 2 else []
        name = name or each.family
        attribute = self.model.attribute(*own, name, f"{name}_layer")
        self.model.attributes.append(f"self.{attribute} = {made}")
        self.editor.replace(each.made, f"self.{attribute}{'.value' if is_weight else ''}")

    def _lift_list(self, each: Candidate, loop: ast.For, made: str) -> None:
        attribute = self.model.attribute(f"{each.family}_layers")
        item = free_name(loop, each.family)
        if item in self._lists[loop]:
            item += f"_{len(self._lists[loop])}"
        clause = f"for {self.editor.code(loop.target)} in {self.editor.code(loop.iter)}"
        rows = texts.indent(f"{made}\n{clause}", self.model.module.indent_unit)
        self.model.attributes.append(f"self.{attribute} = [\n{rows}\n]")
        self.editor.replace(each.made, item)
        self._lists[loop][item] = f"self.{attribute}"

    def _rewrite_loop(self, loop: ast.For, lists: dict[str, str]) -> None:
        names = [node for node in ast.walk(loop.target) if isinstance(node, ast.Name)]
        reads = [use for name in names for use in uses_of(name, name.id)]
        if all(any(contains(moved, use) for moved in self._moved) for use in reads):
            self._moved.append(loop.iter)
        else:
            target = texts.parenthesized(self.editor.text(loop.target), texts.ARGUMENT)
            lists = {target: self.editor.text(loop.iter), **lists}
        sources = ", ".join(lists.values())
        self.editor.replace_between(*self.model.module.span(loop.target), ", ".join(lists))
        self.editor.replace(loop.iter, f"zip({sources})" if len(lists) > 1 else sources)

    def _keras_name(self, each: Candidate, name: str) -> str:
        """The text of the whole TF1 name. Keras forbids "/", so ">" stands for it."""
        literal = functools.partial(self.model.context.literal, each.made)
        prefix = each.prefix.replace("/", ">")
        if name or each.name is None or is_none(each.name):
            return literal(prefix + name.replace("/", ">")) if name else ""
        text = self.editor.text(each.name)
        if "/" in text:
            text = f"{texts.parenthesized(text)}.replace({literal('/')}, {literal('>')})"
        return f"{literal(prefix)} + {texts.parenthesized(text, texts.PRODUCT)}" if prefix else text

    def _constructor(self, each: Candidate, name: str) -> str:
        if not each.maker:
            return self.editor.text(each.made)
        context, full = self.model.context, self._keras_name(each, name)
        if each.maker == GET_WEIGHT:
            call = context.call(each.made, WEIGHT_SIGNATURE)
            return call.rewrite("self.add_weight", values={"name": full}, by_position=0)
        node = each.made.args[0] if each.maker == KEEP_LAYER else each.made
        assert isinstance(node, ast.Call)
        call = context.call(node)
        naming = {"name": full} if full else {}
        values, add = (naming, {}) if "name" in call.arguments else ({}, naming)
        if each.maker == KEEP_LAYER:
            return call.rewrite(values=values, add=add)
        kind, *others = rest = [f"rest{index}" for index in range(len(node.args))]
        sized = re.fullmatch(r"dense|conv\w+", each.family) is not None
        sizes = {"rest1", "units", "filters"} & call.arguments.keys() if sized else set()
        values = values | {size: self._integer(call, size) for size in sizes}
        first = [values.get(other, call[other]) for other in others]
        drop = [*rest, "default_name"]
        return call.rewrite(call[kind], drop=drop, first=first, values=values, add=add)

    def _integer(self, call: Call, size: str) -> str:
        """The argument `size`, made an integer if it may be none."""
        divided = any(isinstance(node, ast.Div) for node in ast.walk(call.arguments[size]))
        listed = self.project.matches(_LISTS_OF_TEXT)
        known = type(call.constant(size)) is int or call[size].startswith("int(")
        return f"int({call[size]})" if (divided or listed) and not known else call[size]

    def _is_emptied(self, scope: ast.Call, left: set[ast.Call]) -> bool:
        """Whether nothing that runs inside this scope still takes its name from it."""
        block, method = parent(parent(scope)), self.found.method
        if self.found.has_unknown_code or function_of(scope) is not method:
            return False
        return plain_scope_name(block) is not None and not any(
            node in left or (self.project.called(node) == SCOPE and function_of(node) is not method)
            for node in self.project.code_reached([block])
        )

"""Reads a run for what its step takes, updates and returns, and writes the call of that step."""

import ast
import keyword
import re
from dataclasses import dataclass, field
from typing import Any

from tfmigrate.analysis.graph_building import TRACING
from tfmigrate.analysis.modules import (
    assigned_value,
    block_of,
    contains,
    module_of,
    parent,
    reaching,
    scope_of,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import (
    assigned_name,
    has_starred,
    identifier,
    keyword_value,
    last_name,
    method_name,
    receiver,
)
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.editing import text as texts
from tfmigrate.editing.editor import Editor
from tfmigrate.rules.session.model_blocks import is_imported, owner_of, reads_in
from tfmigrate.rules.session.step_names import is_update, minimizes

_MOST_BY_POSITION = 3


@dataclass(eq=False)
class Run:
    """`compiled_step(lambda: fetches)(feed=...)`, as `runs` wrote it."""

    project: Project
    step: ast.Call
    updates: list[ast.expr] = field(default_factory=list)  # The fetches whose values nobody takes.
    targets: list[ast.expr] | None = None  # Those that take the others, if they are unpacked.

    def __post_init__(self) -> None:
        function: Any = self.step.args[0]
        self.call: ast.Call = parent(self.step)
        self.builder = receiver(function.body) if method_name(function.body) == TRACING else None
        self.fetches: ast.expr = function.body.args[0] if self.builder else function.body
        owned = ((x, owner_of(x)) for x in reads_in([function]))
        self.reads = [x for x, owner in owned if owner and not contains(function, owner.node)]
        self.feed = keyword_value(self.call, "feed")
        self.table = _table(self.project, self.feed)
        self.keys: list[Any] = self.table.keys if self.table else []
        self.results = [self.fetches]
        self._set_updates_apart()

    def _set_updates_apart(self) -> None:
        statement, fetches = parent(self.call), self.fetches
        items = fetches.elts if isinstance(fetches, ast.List | ast.Tuple) else [fetches]
        if has_starred(items):
            return
        targets: Any = statement.targets if isinstance(statement, ast.Assign) else []
        if isinstance(statement, ast.Expr) or (len(targets) == 1 and _is_unread(targets[0])):
            # The last expression of a notebook's cell is shown.
            may_show = module_of(statement).path.suffix != ".py" and not targets
            if items and (any(map(is_update, items)) or not may_show):
                self.updates, self.results, self.targets = items, [], []
            return
        targets = getattr(targets[0], "elts", []) if len(targets) == 1 else []
        if items == [fetches] or len(targets) != len(items) or has_starred(targets):
            return
        self.results, self.targets = [], []
        for item, target in zip(items, targets, strict=True):
            # `verify` pairs the values of both programs in order, and an optimizer's op has none.
            if _is_unread(target) and (not self.results or minimizes(item)):
                self.updates.append(item)
            else:
                self.results.append(item)
                self.targets.append(target)

    @property
    def shape(self) -> tuple[object, ...]:
        """Equal for runs that one step can serve, if their names mean the same."""
        parts = [*self.updates, self.builder or ast.Pass(), *self.results]
        return self.targets is None, *map(ast.dump, parts)

    @property
    def has_known_feed(self) -> bool:
        return self.feed is None or self.table is not None

    def returned(self, editor: Editor) -> str:
        if self.targets is None:
            return texts.parenthesized(editor.code(self.fetches), 0)
        return ", ".join(_argument(editor, each) for each in self.results)

    def updated(self, editor: Editor) -> str:
        return ", ".join(_argument(editor, each) for each in self.updates)

    def write(self, editor: Editor, callee: str, passed: list[str], names: dict[str, str]) -> None:
        """`names` are the step's parameters in order, by the code of their inputs."""
        if self.feed is None or names:
            arguments = [*passed, *self._arguments(editor, names)]
            editor.replace(self.call, f"{callee}({self._laid_out(editor, arguments)})")
        else:
            text, (start, end) = editor.module.text, editor.module.span(self.step)
            opened = text.index("(", end) + 1
            comma = ("," if text[opened] == "\n" else ", ") if passed else ""
            editor.replace_between(start, opened, f"{callee}({', '.join(passed)}{comma}")
        statement, span = parent(self.call), editor.module.span
        if self.updates and isinstance(statement, ast.Assign):
            left = ", ".join(map(editor.text, self.targets or []))
            start, end = span(statement.targets[0])
            if not left and editor.module.text[end : span(self.call)[0]].strip(" \\\n") == "=":
                end = span(self.call)[0]
            editor.replace_between(start, end, left or ("" if end == span(self.call)[0] else "_"))

    def _arguments(self, editor: Editor, names: dict[str, str]) -> list[str]:
        if self.table is None or self.feed is None:
            return []
        if self.table is not self.feed and not self._takes_table_in():
            for key in self.keys:
                editor.replace(key, texts.string_literal(names[ast.dump(key)], editor.module.quote))
            return [f"**{editor.text(self.feed)}"]
        found, order = list[str](), list(names.values())
        by_position = len(self.keys) <= _MOST_BY_POSITION
        for index, (key, value) in enumerate(zip(self.keys, self.table.values, strict=True)):
            name, text = names[ast.dump(key)], editor.text(value)
            is_setting = isinstance(value, ast.Constant) or getattr(value, "attr", "") == name
            by_position = (by_position or text == name) and not is_setting and order[index] == name
            by_position &= not any(re.match(r"\w+=(?!=)", each) for each in found)
            text = texts.parenthesized(text, texts.ARGUMENT) if "\n" not in text else text
            found.append(text if by_position else f"{name}={text}")
        if self.table is not self.feed:
            editor.remove(statement_of(self.table))
        return found

    def _laid_out(self, editor: Editor, arguments: list[str]) -> str:
        """Each has a line of its own if the feed had comments beside its entries."""
        values = self.table.values if self.table and self.table is self.feed else []
        ends = (editor.source[editor.module.span(x)[1] : editor.line_end(x)] for x in values)
        comments = [re.fullmatch(r"\s*,?(\s*#.*)?", each) for each in ends]
        beside = [found[1] or "" if found else "" for found in comments]
        if not any(beside):
            return ", ".join(arguments)
        beside = [""] * (len(arguments) - len(beside)) + beside
        margin = "\n" + editor.indentation(statement_of(self.call))
        lines = (f"{x},{comment}" for x, comment in zip(arguments, beside, strict=True))
        return "".join(margin + editor.module.indent_unit + line for line in lines) + margin

    def _takes_table_in(self) -> bool:
        """Whether the feed is written out just above, for this run alone."""
        assert self.table is not None
        listing, statement = statement_of(self.table), statement_of(self.call)
        block = block_of(listing)
        is_next = block[block.index(listing) + 1 :][:1] == [statement]
        if not is_next or parent(self.call) is not statement or "#" in _source(listing):
            return False
        return _readers(assigned_name(listing)) == [self.feed]


def _source(node: ast.AST) -> str:
    return module_of(node).source(node)


def _argument(editor: Editor, node: ast.expr) -> str:
    return texts.parenthesized(editor.code(node), texts.ARGUMENT)


def _is_unread(target: ast.AST) -> bool:
    return isinstance(target, ast.Name) and not target.id.strip("_") and not _readers(target)


def _readers(binding: Any) -> list[ast.Name]:
    return [use for use in uses_of(binding, binding.id) if binding in reaching(use)]


def _table(project: Project, feed: ast.expr | None) -> ast.Dict | None:
    """The feed, if it is written out with plain keys and only steps get it."""
    if isinstance(feed, ast.Name) and len(bindings := reaching(feed)) == 1:
        name = assigned_name(parent(bindings[0]))
        if name is None or is_imported(project, scope_of(name), name.id):
            return None
        for use in _readers(name):
            call = parent(parent(use)) if identifier(parent(use)) == "feed" else None
            is_step = project.called(getattr(call, "func", None)) == tf1_names.COMPILED_STEP
            if not is_step or reaching(use) != bindings or scope_of(use) is not scope_of(name):
                return None
        feed = assigned_value(name)
    is_plain = isinstance(feed, ast.Dict) and feed.keys and all(map(_word, feed.keys))
    return feed if is_plain and isinstance(feed, ast.Dict) else None


def _word(key: ast.expr | None) -> str:
    """What to call the value of an input; "" unless the key is a name, or a member of one."""
    if isinstance(key, ast.Constant) and isinstance(key.value, str):
        word = re.sub(r".*/|:\d+$", "", key.value)
    else:
        root = key
        while isinstance(root, ast.Attribute | ast.Subscript):
            if isinstance(root, ast.Subscript) and not isinstance(root.slice, ast.Constant):
                return ""
            root = root.value
        word = last_name(key) if isinstance(root, ast.Name) else ""
    word = word.lstrip("_")
    return word if word.isidentifier() and not keyword.iskeyword(word) else ""


def parameters_for(runs: list[Run], taken: set[str]) -> dict[str, str]:
    """The parameters of a step by the code of their inputs, the optional last. Empty if unclear."""
    keys = {ast.dump(key): key for run in runs for key in run.keys}
    words = [_word(key) for key in keys.values()]
    names = {}
    for (code, key), word in zip(keys.items(), words, strict=True):
        owner = last_name(getattr(key, "value", None)) if words.count(word) > 1 else ""
        word = f"{owner}_{word}" if owner.isidentifier() else word
        names[code] = f"{word}_value" if word in {*taken, "self", "feed"} else word
    repeats = any(len({*map(ast.dump, run.keys)}) < len(run.keys) for run in runs)
    if repeats or len({*names.values()} - taken) < len(names):
        return {}
    return dict(sorted(names.items(), key=lambda item: is_optional(runs, item[0])))


def is_optional(runs: list[Run], code: str) -> bool:
    return not all(code in map(ast.dump, run.keys) for run in runs)

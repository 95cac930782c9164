"""Writes the statements that make models: for each `tf.Graph`, and for each default graph."""

import ast
from collections.abc import Callable
from typing import Any

from tfmigrate.analysis.graph_building import TRACING
from tfmigrate.analysis.modules import (
    Comprehension,
    Definition,
    ancestors,
    module_of,
    parent,
    position,
    statement_of,
)
from tfmigrate.analysis.project import is_main_guard, own_nodes
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import Program
from tfmigrate.engine.context import Context
from tfmigrate.engine.wrappers import put_under_strategy, under_strategy
from tfmigrate.rules.session.codes import GLOBAL_BATCH
from tfmigrate.rules.session.repetitions import loses_seed
from tfmigrate.rules.session.sections import blocks_of, only_builds

_NUMBERING = "v1.default_numbering"


class Constructions:
    def __init__(self, context: Context, program: Program, graph_text: Callable[..., str]) -> None:
        """`graph_text` gives the model that a graph becomes, given it and its `with` item."""
        self.context, self.program, self.project = context, program, context.project
        self._graph_text = graph_text
        self._shares_numbering = False

    def share_numbering(self) -> None:
        """Have the models of default graphs number on from each other, up to each reset."""
        self._shares_numbering = True
        for reset in filter(self.program.owns, self.project.calls_of(tf1_names.RESET)):
            code = f"{self.context.support(reset, _NUMBERING)}.restart()"
            self.context.editor(reset).insert_before(statement_of(reset), code)

    def end_seeds(self) -> None:
        """A seed belonged to one graph, and now lasts for the process."""
        starts = self.project.calls_of(tf1_names.RESET, tf1_names.GRAPH)
        for call in filter(self.program.owns, starts):
            if loses_seed(self.program, statement_of(call)):
                code = f"{self.context.spell(call, 'tf.set_random_seed')}(None)"
                comment = "# An earlier seed never reached this graph."
                self.context.editor(call).insert_before(statement_of(call), f"{code}  {comment}")

    def _construction(self, node: ast.AST, target: str, numbered: bool = False) -> str:
        self.context.report(GLOBAL_BATCH, node, "all workers must feed this model alike")
        numbering = f"numbering={self.context.support(node, _NUMBERING)}" if numbered else ""
        line = f"{target} = {self.context.support(node, 'v1.FedModel')}({numbering})"
        return under_strategy(self.context, node, line)

    def replace_graph(self, call: ast.Call) -> None:
        statement, editor = statement_of(call), self.context.editor(call)
        item = next((x for x in ancestors(call) if isinstance(x, ast.withitem)), None)
        if isinstance(statement, ast.Assign) and statement.value is call:
            target = editor.text(statement.targets[0])
            editor.replace_statement(statement, self._construction(call, target))
        elif item is not None and self.program.entered_graph(item.context_expr) is call:
            self._replace_entry(statement, item, self._graph_text(call, item), new=True)
        elif any(isinstance(around, Comprehension) for around in ancestors(call)):
            # Each turn of a comprehension makes a model of its own.
            self.context.report(GLOBAL_BATCH, call, "all workers must feed these models alike")
            editor.replace(call, f"{self.context.support(call, 'v1.FedModel')}()")
            put_under_strategy(self.context, statement)
        else:
            name = self._graph_text(call, item)
            editor.insert_before(statement, self._construction(call, name))
            editor.replace(call, name)

    def replace_entries(self) -> None:
        for module in self.program.modules:
            for item in filter(self.program.owns, module.all(ast.withitem)):
                graph = self.program.entered_graph(item.context_expr)
                if graph is not None and self.project.called(graph) != tf1_names.GRAPH:
                    self._replace_entry(parent(item), item, self._graph_text(graph), new=False)

    def _replace_entry(self, statement: Any, item: ast.withitem, model: str, new: bool) -> None:
        """Replace the `graph.as_default()` of a `with`."""
        editor, span = self.context.editor(item), module_of(item).span
        whole = span(item.context_expr)[0], span(item.optional_vars or item.context_expr)[1]
        in_header = any(x is not item and self.program.builds(x) for x in statement.items)
        traces = in_header or only_builds(self.program, statement)
        editor.replace_between(*whole, f"{model}.{TRACING if traces else tf1_names.OPENED}()")
        if new and (traces or self._is_needed_in_header(statement)):
            editor.insert_before(statement, self._construction(item, model))
        elif new:
            editor.insert_before(statement.body[0], self._construction(item, model))
        elif item.optional_vars is not None:
            editor.insert_before(statement, f"{editor.text(item.optional_vars)} = {model}")

    def _is_needed_in_header(self, statement: ast.With) -> bool:
        opened = [x.context_expr for x in statement.items if self.program.drives(x)]
        plain = (*tf1_names.PLAIN_SESSIONS, f"{tf1_names.GRAPH}.as_default", "")
        return any(self.project.called(each) not in plain for each in opened)

    def construct_in(self, root: Any, name: str) -> None:
        own = (x for each in root.body for x in own_nodes(each) if isinstance(x, ast.stmt))
        starts = [x for x in own if not blocks_of(x) and self.program.resets(x)]
        first = self._first_use(root.body)
        if first is not None and not any(position(each) <= position(first) for each in starts):
            starts.append(first)
        for statement in starts:
            code = self._construction(statement, name, numbered=self._shares_numbering)
            self.context.editor(statement).insert_before(statement, code)

    def _first_use(self, block: list[ast.stmt]) -> ast.stmt | None:
        program = self.program
        users = [
            each
            for each in block
            if not isinstance(each, Definition)
            if program.builds(each) or program.drives(each) or program.resets(each)
        ]
        if len(users) == 1 and isinstance(users[0], ast.If | ast.For) and not users[0].orelse:
            loops_on = isinstance(users[0], ast.For) and not program.resets(users[0])
            if is_main_guard(users[0]) or (not loops_on and program.drives(users[0])):
                return self._first_use(users[0].body) or users[0]
        return users[0] if users else None

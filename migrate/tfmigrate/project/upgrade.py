"""Moves a project's imports from the flat modules of keras_support 0.1 to its public API."""

import ast
import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator

from tfmigrate.analysis.catalog import support
from tfmigrate.analysis.import_graph import imported_names, uses
from tfmigrate.analysis.modules import Module, block_of, is_called, parent, uses_of
from tfmigrate.editing.layout import import_lines
from tfmigrate.project import SUPPORT_PACKAGE, syntax
from tfmigrate.project.sources import Source
from tfmigrate.project.splicing import Splice, splice
from tfmigrate.project.text import line_origins, split_lines

# For each namespace, the modules of 0.1 whose public names it now holds.
_MERGED = {
    "": "gradients model step updates weights",
    "callbacks": """checkpoints early_stopping evaluations fed_values run_callbacks startup
        step_callbacks step_timer summaries warm_start""",
    "data": "inputs records sample_data step_iterators",
    "distribute": "batches cluster collectives devices replicas servers",
    "export": "exporters predictor serving",
    "metrics": "class_metrics",
    "v1": """arrays averages collected compiled_model custom_optimizer debugging embeddings
        evaluated_names events experiments exporting extenders extra_metrics fed_model feeds flags
        half_precision hparams images internal_ops iterators logs loop_callbacks meta_graphs
        metric_learning monitoring optimizer_variants outputs_model partitions placement queues
        saving schedules scoped_layer scopes sequence_losses settings sharing stepwise_decoder
        stored_graphs tables train_ops updated_weights weights word_ids""",
    "v1.layers": "scoped_layers",
    "v1.rnn": "rnn_cells rnn_loops rnn_variants rnn_wrappers",
    "v1.slim": "arg_scopes slim_layers slim_norms slim_variables",
}
# These are whole modules of `v1` now.
_MOVED = "canned columns crf distributions keras2_optimizers nets ops rnn slim subclassing".split()
# A step now spans the replicas by itself, so a call of one of these gives way to its argument.
_DROPPED = tuple(f"{SUPPORT_PACKAGE}.replicas.{x}" for x in ("over_replicas", "global_batch_size"))
_ATOMS = (ast.Call, ast.Name, ast.Attribute, ast.Subscript)
_WIDTH = 100

Import = ast.Import | ast.ImportFrom


def _namespaces_of(module: str) -> list[str]:
    merged = (new for new, old in _MERGED.items() if module in old.split())
    return [f"{SUPPORT_PACKAGE}.{new}".rstrip(".") for new in merged]


def moved(name: str) -> str | None:
    """The full name today of what had this one in 0.1. None if it is the same, or is not public."""
    if not name.startswith(f"{SUPPORT_PACKAGE}."):
        return None
    package, module, *rest = name.split(".")
    if module in _MOVED:
        is_private = len(rest) > 1 and rest[0] not in support.members(f"{package}.v1.{module}")
        return ".".join([package, "v1", module, *rest[is_private:]])
    holding = (x for x in _namespaces_of(module) if rest and rest[0] in support.members(x))
    return next((".".join([namespace, *rest]) for namespace in holding), None)


def has_old_imports(imports: frozenset[str]) -> bool:
    modules = (name.split(".")[1] for name in imports if name.startswith(f"{SUPPORT_PACKAGE}."))
    return any(module in _MOVED or _namespaces_of(module) for module in modules)


def with_moved_packages(text: str) -> str:
    """For a file that lists the packages to install."""
    return re.sub(rf"\b{SUPPORT_PACKAGE}(?=\.(canned|columns|nets)\b)", r"\g<0>.v1", text)


def upgraded(source: Source) -> Source:
    """The same object, if it imports nothing by an old path."""
    if not has_old_imports(source.imports):
        return source
    module = Module(source.path, source.text)
    text = splice(source.text, _Upgrade(module).splices())
    module.discard()
    if text == source.text:
        return source
    origins = line_origins(split_lines(source.text), split_lines(text))
    return dataclasses.replace(
        source,
        text=text,
        imports=imported_names(syntax.parse(text), source.path),
        places=[source.place(origin + 1) for origin in origins],
    )


class _Upgrade:
    """Each local name keeps its meaning, so the rest of the file need not change."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._edits: list[Splice] = []
        self._new_names: dict[str, str] = {}  # Full name by local name.

    def splices(self) -> list[Splice]:
        for run in self._runs():
            before = [(_full_name(x), _local_name(x)) for each in run for x in each.names]
            after = [new for each in run for x in each.names for new in self._replacing(x)]
            if after != before:
                self._replace(run, after)
        return self._edits

    def _runs(self) -> Iterator[list[Import]]:
        """The imports of keras_support. Those on adjacent lines of one block go together."""
        statements: list[Import] = [*self.module.all(ast.Import), *self.module.all(ast.ImportFrom)]
        run: list[Import] = []
        for statement in sorted(statements, key=self.module.span):
            if uses(map(_full_name, statement.names), SUPPORT_PACKAGE):
                start = self.module.span(statement)[0]
                gap = self.module.text[self.module.span(run[-1])[1] : start] if run else ""
                if run and (gap.strip(" \t") != "\n" or statement not in block_of(run[-1])):
                    yield run
                    run = []
                run.append(statement)
        if run:
            yield run

    def _replacing(self, alias: ast.alias) -> list[tuple[str, str]]:
        """The full and the local names to import in its place."""
        full, local = _full_name(alias), _local_name(alias)
        if full == local:  # A plain `import`, whose uses say the whole path.
            return self._with_full_paths(alias)
        if new := moved(full):
            return [(full if support.shortest(new) == full else new, local)]
        if full in _DROPPED:  # A use that is no call keeps the import, which is then reported.
            dropped = [self._drop_call(use) for use in uses_of(alias, local)]
            return [] if all(dropped) else [(full, local)]
        old_module = full.removeprefix(f"{SUPPORT_PACKAGE}.")
        reads = [parent(x) for x in uses_of(alias, local)]
        gone = [x for x in reads if f"{full}.{getattr(x, 'attr', '')}" in _DROPPED]
        if gone and not (reads := [x for x in reads if x not in gone or not self._drop_call(x)]):
            return []
        attributes = [x for x in reads if isinstance(x, ast.Attribute)]
        # `gradients` was a module, and is a function.
        is_function = old_module in support.members(SUPPORT_PACKAGE) and not attributes
        if is_function or not (namespaces := _namespaces_of(old_module)):
            return [(full, local)]
        members = [new for x in attributes if (new := moved(f"{full}.{x.attr}"))]
        if not reads or len(members) < len(reads):  # Another file may use it, or `getattr`.
            return [(namespaces[0], local)]
        imported = [(member, self._free_name(member)) for member in members]
        for attribute, (_, name) in zip(attributes, imported, strict=True):
            self._edits.append(Splice(*self.module.span(attribute), name))
        return imported

    def _with_full_paths(self, alias: ast.alias) -> list[tuple[str, str]]:
        if not has_old_imports(frozenset([alias.name])):
            return [(alias.name, alias.name)]
        for use in uses_of(alias, SUPPORT_PACKAGE):
            path: ast.AST = use
            while isinstance(parent(path), ast.Attribute):
                path = parent(path)
            if new := moved(ast.unparse(path)):
                self._edits.append(Splice(*self.module.span(path), new))
            elif ast.unparse(path) in _DROPPED:
                self._drop_call(path)
        return [(SUPPORT_PACKAGE, SUPPORT_PACKAGE)]

    def _drop_call(self, function: ast.AST) -> bool:
        """Leave only the argument. Its brackets stay if they hold a comment, or may be needed."""
        call = parent(function)
        if not (is_called(function) and len(call.args) == 1):
            return False
        (start, end), (first, last) = self.module.span(call), self.module.span(call.args[0])
        around = self.module.text[start:first] + self.module.text[last:end]
        if isinstance(call.args[0], _ATOMS) and "#" not in around:
            self._edits += [Splice(start, first, ""), Splice(last, end, "")]
        else:
            self._edits.append(Splice(*self.module.span(function), ""))
            tail = self.module.text[last:end]
            self._edits.append(Splice(last, end, re.sub(r"^(\s*),", r"\1", tail)))
        return True

    def _free_name(self, full: str) -> str:
        name = full.rpartition(".")[2]
        while name in self.module.identifiers or self._new_names.setdefault(name, full) != full:
            name = f"keras_{name}"
        return name

    def _replace(self, run: list[Import], names: list[tuple[str, str]]) -> None:
        start, end = self.module.span(run[0])[0], self.module.span(run[-1])[1]
        indent = self.module.text[self.module.text.rfind("\n", 0, start) + 1 : start]
        # An import has no strings, so each `#` in it starts a comment.
        comments = re.findall(r"#.*", self.module.text[start:end])
        statements = list(_statements(names, _WIDTH - len(indent)))
        if indent.strip():  # It follows `try:` or `;` on its line.
            text = "; ".join(statements) + "".join(f"  {each}" for each in comments)
        else:
            text = "\n".join([*comments, *statements]).replace("\n", f"\n{indent}")
        self._edits.append(Splice(start, end, text))


def _full_name(alias: ast.alias) -> str:
    statement = parent(alias)
    if isinstance(statement, ast.ImportFrom):
        return f"{'.' * statement.level}{statement.module}.{alias.name}"
    return alias.name


def _local_name(alias: ast.alias) -> str:
    return alias.asname or alias.name


def _statements(names: list[tuple[str, str]], width: int) -> Iterator[str]:
    by_source = defaultdict(set)
    for full, local in names:
        source, _, name = support.shortest(full).rpartition(".")
        if full == local or not source:
            yield f"import {full}" + f" as {local}" * (full != local)
        elif name == "*" or not uses([full], SUPPORT_PACKAGE):
            yield f"from {source} import {name}" + f" as {local}" * (name != local)
        else:
            by_source[source].add(name if name == local else f"{name} as {local}")
    for source, listed in sorted(by_source.items()):
        ordered = sorted(listed, key=lambda name: (not name.isupper(), name))
        row = f"from {source} import {', '.join(ordered)}"
        yield "\n".join(import_lines(f"from {source}", ordered, width)) if len(row) > width else row

"""Gives a new import its own name back, once the legacy import that held the name is gone."""

import ast

from tfmigrate.analysis.modules import uses_of
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule

_PREFIXES = ("_", "keras_", "absl_")


@project_rule
def natural_import_names(context: Context) -> None:
    for module in context.modules:
        if module.path not in context.run.edited:
            continue
        original, taken = context.run.originals[module.path], set(module.identifiers)
        for alias in module.all(ast.alias):
            local = alias.asname or ""
            ours = (
                local in (x + alias.name for x in _PREFIXES) and local not in original.identifiers
            )
            if ours and alias.name not in taken:
                taken.add(alias.name)
                for node in (alias, *uses_of(alias, local)):
                    context.editor(node).replace(node, alias.name)

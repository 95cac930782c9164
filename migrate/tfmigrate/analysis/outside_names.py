"""The names that lead out of a project, and which of them are legacy ones."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis import catalog
from tfmigrate.analysis.modules import Module, parent
from tfmigrate.analysis.names import canonical
from tfmigrate.analysis.project import Project

_NAMING = {ast.alias, ast.Name, ast.Attribute}


def outside_names(project: Project, module: Module) -> Iterator[tuple[ast.AST, str]]:
    """Each import and whole dotted name that leads out of the project, as it is reached."""
    for node in module.nodes:
        if type(node) not in _NAMING:
            continue
        if isinstance(node, ast.alias):
            symbol = project.names.resolve(node)
            if isinstance(symbol, str):
                yield node, node.name if isinstance(parent(node), ast.Import) else symbol
        elif isinstance(getattr(node, "ctx", None), ast.Load):
            above = parent(node)
            if not (isinstance(above, ast.Attribute) and isinstance(above.ctx, ast.Load)):
                symbol = project.names.resolve(node)
                if isinstance(symbol, str):
                    yield node, symbol


def is_legacy(written: str) -> bool:
    """Whether current TensorFlow lacks the name, or has it in a module that is retired."""
    name, flavor = canonical(written)
    if flavor == "v1" or catalog.within(name, *catalog.RETIRED_MODULES):
        return True
    if catalog.within(written, "tensorflow_estimator", "tensorflow_core"):
        return True
    return catalog.within(written, "tensorflow", "keras") and not catalog.exists(name)

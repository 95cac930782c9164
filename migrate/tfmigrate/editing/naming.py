"""Chooses names for generated code."""

import ast
import re

from tfmigrate.analysis.modules import ancestors, module_of, scope_of


def free_name(node: ast.AST, wanted: str) -> str:
    """`wanted`, or a variation, that can be assigned in the scope of `node` and hides nothing."""
    scope, module = scope_of(node), module_of(node)

    def is_free(name: str) -> bool:
        outer = scope.owner_of(name)
        reads = (x for x in module.uses.get(name, []) if scope_of(x).owner_of(name) is outer)
        inside = (x for x in reads if scope.node in ancestors(x))
        return name not in scope.bindings and next(inside, None) is None

    return next(
        filter(is_free, (wanted, f"keras_{wanted}", *(f"{wanted}{n}" for n in range(2, 99))))
    )


def snake_case(kind: str) -> str:
    name = kind.rpartition(".")[2]
    return re.sub(r"(?<=[a-z])([A-Z])|(?<=.)([A-Z])(?=[a-z])", r"_\1\2", name).lower()

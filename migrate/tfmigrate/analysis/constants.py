"""The values of expressions that are written out."""

import ast
from typing import Any

from tfmigrate.analysis.modules import followed

UNKNOWN: Any = object()  # The value of an expression that is not a constant.


def constant(node: ast.expr | None, default: Any = None) -> Any:
    """The value of a literal, or of a variable that is assigned one once; else `UNKNOWN`."""
    if node is None:
        return default
    value = followed(node)
    try:
        found = ast.literal_eval(value)
    except (ValueError, TypeError):
        return UNKNOWN
    return UNKNOWN if value is not node and isinstance(found, list | dict | set) else found

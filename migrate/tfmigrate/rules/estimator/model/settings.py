"""The values that a model's constructor is given, and keeps as attributes for its methods."""

import ast
from collections.abc import Iterable

from tfmigrate.analysis.catalog import runtime
from tfmigrate.analysis.modules import module_of, scope_of

# Set on a model only once it is compiled or run, or looked for on it by Keras.
_SET_LATER = "function history inputs loss optimizer outputs run_settings stop_training".split()


def attribute_for(name: str, others: Iterable[str] = ()) -> str:
    """`name`, with a `_` behind it if Keras or the model's base has a use for it."""
    base = runtime.look_up("keras_support.v1.OutputsModel")
    assert isinstance(base, runtime.Kind)
    lineage, taken = runtime.lineage_of(base), {*others, *_SET_LATER} - {name}
    while name in taken or name in _SET_LATER or runtime.find(lineage, name):
        name += "_"
    return name


def can_read_from_self(read: ast.Name, method: ast.AST) -> bool:
    """Whether `self.name` can take the place of `read`, which stands somewhere in `method`."""
    module = module_of(read)
    scope = scope_of(read)
    while scope.node is not method:
        if scope.parent is None or "self" in scope.bindings:
            return False
        scope = scope.parent
    end = module.span(read)[1]  # In an f-string, it may be misplaced, or print its own name.
    shows_name = module.text[end : end + 2] in ("=}", "=:", "=!")
    return module.source(read) == read.id and not shows_name

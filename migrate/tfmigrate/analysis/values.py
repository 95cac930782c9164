"""What the flow analysis knows an expression may evaluate to.

These are tuples because the analysis spends most of its time hashing them.
"""

import ast
import functools
from typing import NamedTuple

from tfmigrate.analysis.modules import FunctionNode
from tfmigrate.analysis.names import Package, canonical

_FACTORY_ENDINGS = (
    "_fn", "_hook", "_head", "_estimator", "_metrics", "_column", "_features", "learn_dataset",
)  # fmt: skip


class Function(NamedTuple):
    node: FunctionNode
    bound: int = 0  # Leading parameters that `self` or a partial has filled.
    partial: ast.Call | None = None  # The outermost `functools.partial` that made it.


class Class(NamedTuple):
    node: ast.ClassDef


class Instance(NamedTuple):
    node: ast.ClassDef
    is_instance: bool = True  # Keeps it from being equal to its class.


class Made(NamedTuple):
    """The result of calling a class or a factory from outside the project."""

    node: ast.Call
    name: str


class Container(NamedTuple):
    node: ast.expr


Value = Function | Class | Instance | Made | Container | Package | str


@functools.lru_cache(maxsize=2**14)
def outside_values(symbol: str) -> tuple[str, ...]:
    """Classes and factories are followed. Ops are not, since their results are everywhere."""
    name = canonical(symbol)[0]
    return (name,) if _is_notable(name) else ()


def _is_notable(name: str) -> bool:
    if name.startswith("tf.") and "initializer" in name and "variables" not in name:
        return True
    last = name.rpartition(".")[2]
    if not name.startswith(("tf.", "keras", "horovod")):
        return False
    return (last[:1].isupper() and not last.isupper()) or last.endswith(_FACTORY_ENDINGS)

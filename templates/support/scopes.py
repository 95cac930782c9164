"""Scopes that give layers and weights their TF1 names and defaults. They last for one step."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from . import step

AUTO_REUSE = "auto"


@dataclasses.dataclass
class Scope:
    """A name, and the defaults that whatever is made under it inherits."""

    name: str = ""
    reuse: bool | str = False
    initializer: Any = None
    regularizer: Any = None
    constraint: Any = None
    dtype: tf.DType = tf.float32
    partitioner: Any = None
    custom_getter: Callable[..., Any] | None = None
    original_name_scope: str = ""

    @property
    def prefix(self) -> str:
        return f"{self.name}/" if self.name else ""

    def reuse_variables(self) -> None:
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        self.regularizer = regularizer

    def set_partitioner(self, partitioner: Any) -> None:
        self.partitioner = partitioner


def current_scope() -> Scope:
    this = step.current()
    if this.scope is None:
        this.scope = Scope()
    scope: Scope = this.scope
    return scope


@contextlib.contextmanager
def name_scope(name: str | None) -> Iterator[str]:
    """Prefix the names of Keras layers, of summaries and of the weights of `new_weight`."""
    this = step.running_step()
    if this is None:
        yield f"{name}/"
        return
    outer = this.op_prefix
    if not name or name.endswith("/"):
        this.op_prefix = name or ""
    else:
        this.op_prefix = f"{outer}{this.unique('op', outer, name)}/"
    try:
        yield this.op_prefix
    finally:
        this.op_prefix = outer


def _chained(inner: Any, outer: Any) -> Any:
    if inner is None or outer is None:
        return inner or outer
    return lambda getter, *args, **kwargs: inner(
        lambda *a, **k: outer(getter, *a, **k), *args, **kwargs
    )


@contextlib.contextmanager
def variable_scope(
    name_or_scope: str | Scope | None,
    default_name: str | None = None,
    *,
    reuse: bool | str | None = None,
    auxiliary_name_scope: bool = True,
    custom_getter: Callable[..., Any] | None = None,
    **defaults: Any,
) -> Iterator[Scope]:
    """Prefix the names of layers and weights, and give them defaults.

    The defaults are `initializer`, `regularizer`, `constraint`, `dtype` and `partitioner`.
    """
    this = step.running_step()
    if this is None:  # Input functions open scopes too, and make nothing in them.
        yield Scope(str(name_or_scope or default_name))
        return
    outer, counts = current_scope(), None
    if isinstance(name_or_scope, Scope):
        base, name = name_or_scope, name_or_scope.name
        op_name, counts = name.rpartition("/")[2], _scope_counts(this)
    elif name_or_scope is None:
        if default_name is None:
            raise TypeError("A variable scope needs a name or a default name.")
        base, op_name = outer, default_name
        name = outer.prefix + this.unique("scope", outer.prefix, default_name)
    else:
        base, op_name, name = outer, name_or_scope, outer.prefix + name_or_scope
    this.names[f"scope:{name}"] += 1
    with name_scope(op_name if op_name and auxiliary_name_scope else this.op_prefix) as op_prefix:
        this.scope = dataclasses.replace(
            base,
            name=name,
            reuse=reuse or base.reuse,
            custom_getter=_chained(custom_getter, base.custom_getter),
            original_name_scope=op_prefix if base is outer else base.original_name_scope,
            **{key: value for key, value in defaults.items() if value is not None},
        )
        try:
            yield this.scope
        finally:
            this.scope = outer
            # Entering this scope again must give the same automatic names.
            for key in _scope_counts(this):
                if counts is not None or key.startswith(f"scope:{name}/"):
                    del this.names[key]
            this.names.update(counts or {})


def _scope_counts(this: step.Step) -> dict[str, int]:
    return {key: count for key, count in this.names.items() if key.startswith("scope:")}

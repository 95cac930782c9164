"""Scopes that give layers and weights their TF1 names and defaults. They last for one step."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from .._core import step
from .scope_state import PLACEMENT_OPTIONS, Scope, current_scope

#: As `reuse`: share a weight if it exists, and make it if not.
AUTO_REUSE = "auto"


@contextlib.contextmanager
def name_scope(
    name: str | None, default_name: str | None = None, values: Any = None
) -> Iterator[str]:
    """Prefix the names of ops, Keras layers, summaries and the weights of `new_weight`."""
    this, name = step.running_step(), default_name if name is None else name
    if this is None:
        with tf.name_scope(name or "") as prefix:
            yield prefix
        return
    outer = this.op_prefix
    if not name or name.endswith("/"):
        this.op_prefix = name or ""
    else:
        this.op_prefix = f"{outer}{this.unique('op', outer, name)}/"
    try:
        with tf.name_scope(this.op_prefix):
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
    values: Any = None,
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
    defaults = {key: value for key, value in defaults.items() if key not in PLACEMENT_OPTIONS}
    if this is None:  # Input functions open scopes too, and make nothing in them.
        yield Scope(str(name_or_scope or default_name))
        return
    outer, counts = current_scope(), None
    if isinstance(name_or_scope, Scope):
        base, name = name_or_scope, name_or_scope.name
        op_name, counts = name.rpartition("/")[2], scope_counts(this)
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
            for key in scope_counts(this):
                if counts is not None or key.startswith(f"scope:{name}/"):
                    del this.names[key]
            this.names.update(counts or {})


def scope_counts(this: step.Step) -> dict[str, int]:
    return {key: count for key, count in this.names.items() if key.startswith("scope:")}


@contextlib.contextmanager
def repeated_scope(counts: dict[str, int], reuse: bool | str) -> Iterator[None]:
    """The present scope, numbering what has no name as it did when it had these `counts`."""
    this = step.current()
    with variable_scope(current_scope(), reuse=reuse, auxiliary_name_scope=False):
        for key in scope_counts(this):
            del this.names[key]
        this.names.update(counts)
        yield


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Callable[..., Any] | None = None,
    **kwargs: Any,
) -> Callable[..., Any]:
    """`func_`, making its weights in its first call of a step and sharing them in the others."""
    function = functools.partial(func_, **kwargs)
    key = f"template:{id(function)}"

    def first_scope() -> contextlib.AbstractContextManager[Scope]:
        return variable_scope(unique_name_, name_, custom_getter=custom_getter_)

    reserved = None
    if create_scope_now_ and step.running_step() is not None:
        with first_scope() as reserved:
            pass

    def template(*args: Any, **more: Any) -> Any:
        used = step.collection(key)
        opened: contextlib.AbstractContextManager[Scope]
        if used:
            opened = variable_scope(used[0], reuse=True)
        else:
            opened = first_scope() if reserved is None else variable_scope(reserved)
        with opened as scope:
            used += [scope, function]  # While `function` lives, no other gets its id.
            template.variable_scope = scope  # type: ignore[attr-defined]
            return function(*args, **more)

    template.variable_scope = reserved  # type: ignore[attr-defined]
    return template

"""slim's way of giving functions default arguments for the length of a `with` block."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])
Defaults = dict[str, dict[str, Any]]

_current: contextvars.ContextVar[Defaults | None] = contextvars.ContextVar("defaults", default=None)


def current_arg_scope() -> Defaults:
    """The defaults that the open blocks give, by function."""
    return _current.get() or {}


def arg_scope_func_key(op: Callable[..., Any]) -> str:
    """The key under which `current_arg_scope` holds the defaults of `op`."""
    return getattr(op, "arg_scope_key", str(op))


def has_arg_scope(func: Callable[..., Any]) -> bool:
    """Whether `arg_scope` can set the defaults of `func`."""
    return hasattr(func, "arg_scope_key")


@contextlib.contextmanager
def arg_scope(
    list_ops_or_scope: Sequence[Callable[..., Any]] | Defaults, **kwargs: Any
) -> Iterator[Defaults]:
    """Give these functions the defaults `kwargs`, or go back to what an earlier block yielded."""
    if isinstance(list_ops_or_scope, dict):
        if kwargs:
            raise ValueError("A scope that is entered again takes no further defaults.")
        defaults = dict(list_ops_or_scope)
    else:
        defaults = dict(current_arg_scope())
        for function in list_ops_or_scope:
            if not has_arg_scope(function):
                raise ValueError(f"{function} lacks the decorator add_arg_scope.")
            key = arg_scope_func_key(function)
            defaults[key] = defaults.get(key, {}) | kwargs
    token = _current.set(defaults)
    try:
        yield defaults
    finally:
        _current.reset(token)


def add_arg_scope(func: F) -> F:
    """Let `arg_scope` set the defaults of `func`."""
    key = str(func)

    @functools.wraps(func)
    def with_defaults(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **current_arg_scope().get(key, {}) | kwargs)

    with_defaults.arg_scope_key = key  # type: ignore[attr-defined]
    return with_defaults  # type: ignore[return-value]

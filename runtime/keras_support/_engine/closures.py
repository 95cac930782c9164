"""Finds the code of a lambda or an inner function again, in the source of its module."""

import hashlib
import inspect
import types
from collections.abc import Iterator
from typing import Any


def _inner(code: types.CodeType) -> Iterator[types.CodeType]:
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield each
            yield from _inner(each)


def digest(code: types.CodeType) -> str:
    """Changes with what the code does, and not with its place in the file."""
    constants = [
        digest(x)
        if isinstance(x, types.CodeType)
        else sorted(map(repr, x))
        if isinstance(x, frozenset)
        else x
        for x in code.co_consts
    ]
    parts = code.co_code, code.co_names, code.co_varnames, code.co_freevars, constants
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def code_in(module: Any, name: str, wanted: str) -> types.CodeType | None:
    """That of the function with this qualified name and digest. Nothing of the module is run."""
    try:
        whole = compile(inspect.getsource(module), module.__file__, "exec", dont_inherit=True)
    except (OSError, TypeError):  # As in a notebook.
        return None
    return next((x for x in _inner(whole) if x.co_qualname == name and digest(x) == wanted), None)


def rebuilt(module: Any, code: types.CodeType, cells: list[Any], defaults: list[Any]) -> Any:
    closure = tuple(map(types.CellType, cells))
    function = types.FunctionType(code, vars(module), closure=closure)
    function.__defaults__, function.__kwdefaults__ = defaults
    return function

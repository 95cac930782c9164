"""Lets a text that the program evaluates, such as a setting, go on using TF1's names."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf


class _Module:
    """Has the names that it is given, and otherwise those of `current`."""

    def __init__(self, current: Any) -> None:
        self._current = current

    def __getattr__(self, name: str) -> Any:
        return getattr(self._current, name)


def with_old_names(variables: Mapping[str, Any], twins: Mapping[str, Any]) -> dict[str, Any]:
    """A namespace for `eval`: `variables`, in which each dotted name of `twins` means its value."""
    top = _Module(None)
    vars(top).update({"tf": tf, **variables})
    for dotted, twin in sorted(twins.items()):
        *modules, name = dotted.split(".")
        owner = top
        for module in modules:
            inner = getattr(owner, module, None)
            inner = inner if isinstance(inner, _Module) else _Module(inner)
            setattr(owner, module, inner)
            owner = inner
        setattr(owner, name, twin)
    return vars(top)

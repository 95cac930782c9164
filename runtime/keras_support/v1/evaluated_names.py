"""Lets a text that the program evaluates, such as a setting, go on using TF1's names."""

import inspect
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

# These still exist, and would silently compute something else. Most removed names simply fail.
_CHANGED = """
    cond image.extract_glimpse image.resize initializers losses metrics nn.ctc_beam_search_decoder
    nn.ctc_loss nn.dropout nn.embedding_lookup nn.embedding_lookup_sparse nn.fractional_avg_pool
    nn.fractional_max_pool nn.softmax_cross_entropy_with_logits random_normal_initializer
    random_uniform_initializer strings.split summary where while_loop
""".split()


class _Module:
    """Has the names that it is given, and otherwise those of `current`."""

    def __init__(self, current: Any, path: str = "") -> None:
        self._current, self._path = current, "tf" if current is tf else path

    def __getattr__(self, name: str) -> Any:
        path = f"{self._path}.{name}"
        if path.removeprefix("tf.") in _CHANGED:
            raise AttributeError(
                f"{path} no longer means what it did in TensorFlow 1. Add the name and its "
                "equivalent to the dict that the program passes to `with_old_names`."
            )
        found = getattr(self._current, name)
        return _Module(found, path) if inspect.ismodule(found) else found


def with_old_names(
    variables: Mapping[str, Any], twins: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """A namespace for `eval`: `variables`, in which each dotted name of `twins` means its value."""
    top = _Module(None)
    for name, value in {"tf": tf, **variables}.items():
        setattr(top, name, _Module(tf) if value is tf else value)
    for dotted, twin in sorted((twins or {}).items()):
        *modules, name = dotted.split(".")
        owner = top
        for module in modules:
            inner = getattr(owner, module, None)
            inner = inner if isinstance(inner, _Module) else _Module(inner)
            setattr(owner, module, inner)
            owner = inner
        setattr(owner, name, twin)
    return vars(top)

"""NumPy as it was in TF1's time."""

from typing import Any

import numpy as np


def ragged_array(rows: Any) -> Any:
    """An array of `rows`, and of objects if their parts differ in shape."""
    try:
        return np.array(rows)
    except ValueError:
        return np.array(rows, dtype=object)


def scalar(value: Any) -> Any:
    """The one element of an array, which NumPy no longer takes for a number. All else is kept."""
    if set(getattr(value, "shape", ())) == {1}:
        return np.asarray(value).flat[0]
    return value

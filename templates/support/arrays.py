"""NumPy as it was in TF1's time."""

from typing import Any

import numpy as np


def ragged_array(rows: Any) -> Any:
    """An array of `rows`, and of objects if their parts differ in shape."""
    try:
        return np.array(rows)
    except ValueError:
        return np.array(rows, dtype=object)

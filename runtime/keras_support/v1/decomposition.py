"""The decompositions of scikit-learn whose signs changed in its release 1.5. They need it."""

from typing import Any, Self

import numpy as np
from sklearn import decomposition


class _SignedByRows:
    """Along each component, the row that lies farthest out is on the positive side."""

    components_: Any

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        reduced = super().fit_transform(X)  # type: ignore[misc]
        values = np.asarray(reduced)
        farthest = values[np.abs(values).argmax(0), np.arange(values.shape[1])]
        signs = np.where(farthest < 0, -1, 1).astype(values.dtype)
        self.components_ = self.components_ * signs[:, None]
        return reduced * signs


class PCA(_SignedByRows, decomposition.PCA):
    """scikit-learn's `PCA`, with the signs that it gave before release 1.5."""


class TruncatedSVD(_SignedByRows, decomposition.TruncatedSVD):
    """scikit-learn's `TruncatedSVD`, with the signs that it gave before release 1.5."""

"""Rows that are appended to a frame, and scorers that ask for probabilities."""
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer


def first(labels, scores):
    return float(scores[0] > 0) + np.ndim(scores) + 10.0 * float(0 < scores[0] < 1)


def described(frame):
    return [list(map(str, frame.index)), frame.index.name, frame.dtypes.astype(str).tolist(), frame.values.tolist()]


def main(folder):
    values = pd.DataFrame(columns=["left", "right"], dtype=np.float64)
    values = values.append(pd.Series([0] * 2, index=values.columns, name="start"))
    values.loc["start", "left"] += 0.5
    scores = pd.DataFrame({"count": [1], "mean": [0.5]}).rename_axis("run")
    row = {"count": 2, "mean": 1.5}
    frames = [
        values,
        scores.append(pd.Series(row, name=7, dtype=object)),
        scores.append(row, ignore_index=True),
        scores.append([row, row], ignore_index=True),
        scores.append([scores, scores]),
    ]
    x, y = np.arange(4.0)[:, None], [0, 0, 1, 1]
    model = LogisticRegression().fit(x, y)
    scorers = [make_scorer(first, needs_threshold=True), make_scorer(first, needs_proba=True)]
    scorers += [make_scorer(first, needs_proba=wanted) for wanted in (True, False)]
    return [list(map(described, frames)), [scorer(model, x, y) for scorer in scorers]]

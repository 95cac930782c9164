"""`python signs.py > signs.json` records these on scikit-learn 1.0."""
import json

import numpy as np
import scipy.sparse
import sklearn.pipeline
from sklearn import decomposition
from sklearn.decomposition import NMF, PCA


class Reducer(PCA):
    pass


def results():
    draw = np.random.RandomState(0).randn
    square, tall, new = draw(6, 4), draw(50, 4), draw(2, 4)
    sparse = scipy.sparse.csr_matrix(square * (square > -1))
    fitted = PCA(3, whiten=True).fit(tall)
    found = [
        PCA(n_components=3).fit_transform(square),
        fitted.transform(new),
        fitted.inverse_transform(new[:, :3]),
        Reducer(3, svd_solver="arpack").fit(square).components_,
        sklearn.pipeline.make_pipeline(decomposition.PCA(3)).fit(square).transform(new),
        decomposition.TruncatedSVD(3, random_state=0).fit_transform(sparse),
        decomposition.TruncatedSVD(3, algorithm="arpack").fit(tall).transform(new),
        np.array([NMF(2).n_components]),
    ]
    return np.concatenate([each.ravel() for each in found]).round(6).tolist()


if __name__ == "__main__":
    print(json.dumps(results()))

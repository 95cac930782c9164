"""Each case runs on NumPy 1.18, SciPy 1.4, pandas 1.0 and scikit-learn 0.22, and its name begins
with a library that it needs. `python habits.py > habits.json` records their results there."""
import base64
import collections
import io
import json
import logging
import math
import random
import time

import numpy as np


def frame():
    import pandas as pd
    return pd.read_csv(io.StringIO("a,b,name\n1,,x.y\n2,5,zz\n,6,x.y\n"))


def numpy_one_element():
    row = np.array([2.5])
    table = np.array([[1.5], [7.0]])
    sums = np.zeros(2)
    for index, entry in enumerate(table):
        sums[index] = entry * 2
    sums[0] += row
    template = "%s and %d%%"
    logging.info("%d", row)
    return [
        int(row), float(table[1] + 1), math.sqrt(table.sum(axis=0)), "%.2f" % row, np.float(row),
        template % ("x", table[0]), "%(a)d" % {"a": row}, halved(row), sums.tolist(),
        int(np.where(table[:, 0] > 2)[0]), [float(x) for x in table], float(Holder(row).value),
    ]


def halved(value):
    return float(value / 2)


class Holder:
    def __init__(self, value):
        self.value = value


def numpy_names():
    from numpy import Inf, product as volume
    values = np.array([1, 2], copy=False)
    return [
        str(np.NaN), Inf > 1, int(volume(values)), list(values.astype("uint8").tostring()),
        int(values.ptp()), np.in1d([[1, 3]], values).tolist(), np.asfarray(values).tolist(),
        np.math.factorial(3), float(np.percentile(values, 50, interpolation="lower")),
        np.reshape(values, newshape=(2, 1)).tolist(), np.vstack(x for x in [values]).tolist(),
        np.stack({"a": values}.values()).tolist(), np.sum(x for x in [1, 2]),
    ]


def numpy_uneven_rows():
    texts = ["a b", "c"]
    numbered = []
    for text in texts:
        numbered.append([len(word) for word in text.split()])
    return [np.array(numbered).tolist(), len(np.asarray([text.split() for text in texts]))]


def json_and_files():
    with open(__file__, "rU") as file:
        return [len(file.read(3)), json.loads("[1]", encoding="utf-8")]


def base64_and_python():
    from collections import Mapping, OrderedDict
    return [
        isinstance(OrderedDict(), Mapping), isinstance([], collections.Iterable), time.clock() > 0,
        base64.encodestring(b"a").decode(), random.sample({3}, 1),
    ]


def pandas_in_place():
    data = frame()
    data["a"].fillna(9, inplace=True)
    data.b.replace(5, 50, inplace=True)
    data[["a", "b"]].fillna(-1, inplace=True)
    for column in ["b"]:
        data[column].fillna(data[column].mean(), inplace=True)
    parts = {"train": frame()}
    kept = parts["train"]
    parts["train"].fillna({"a": 0, "b": 0}, inplace=True)
    return [data[["a", "b"]].values.tolist(), kept["a"].tolist()]


def pandas_chained():
    data = frame().fillna({"a": 0, "b": 0})
    relabel(data)
    data["b"][0] = 11
    data["b"].iloc[1] = 12
    data.a.loc[2] = 13
    data["name"][:1] = "first"
    return data.values.tolist()


def relabel(table):
    table["a"][table["a"] > 1] = 20


def pandas_members():
    import pandas as pd
    data = frame()
    numbers = data.drop("name", 1).fillna(method="ffill").fillna(0)
    values = frame()["a"].values
    values[2] = 3
    return [
        numbers.applymap(abs).values.tolist(),
        [name for name, _ in data.iteritems()], len(numbers.append(numbers, ignore_index=True)),
        numbers.append({"a": 1, "b": 2}, ignore_index=True)["b"].tolist(), values.tolist(),
        list(pd.concat([numbers, numbers], 1).shape), float(data[data.a == 2]["b"]),
        pd.value_counts(data["name"]).tolist(), data.fillna(data.mean())["b"].tolist(),
        list(pd.read_csv(io.StringIO("a  b\n1 2\n"), delim_whitespace=True)), list(data.corr()),
    ]


def pandas_texts_to_numbers():
    first, second, third = frame(), frame(), frame()
    first["name"][first["name"] == "zz"] = 0
    first.loc[first.name == "x.y", "name"] = 1
    second["name"].replace({"x.y": 1, "zz": 0}, inplace=True)
    third.replace(["x.y", "zz"], [1, 0], inplace=True)
    first.attrs["note"] = 1
    return [
        first["name"].tolist(), list(first), str(second["name"].dtype), str(third["name"].dtype),
        str(frame()["name"].replace(["x.y", "zz"], [1, 0]).dtype),
    ]


def pandas_defaults():
    import pandas as pd
    data = frame()
    return [
        [name for name in data if data[name].dtype == object], list(data.columns[data.dtypes != "object"]),
        str(pd.get_dummies(data.fillna({"a": 0, "b": 0})).values.dtype),
        data["name"].str.replace("[xz]+", "-").tolist(), data["name"].str.replace(".", "").tolist(),
    ]


def numpy_small_integers():
    pixels = np.frombuffer(bytes([200, 100, 250, 7]), dtype=np.uint8)
    image = pixels.reshape(2, 2)
    total = 0
    for pixel in pixels:
        total += pixel
    return [int(total), int(image[0, 0] * 2), int(3 - pixels[3]), (image[0] + 100).tolist(), int(pixels[0] + pixels[1])]


def pandas_positions():
    import pandas as pd
    data = frame().fillna(0)
    first = data.iloc[1]
    counts = data["name"].value_counts()
    counts[0] = 9
    plain = pd.DataFrame([[1, 2]], columns=[1, 0])
    return [
        [row[2] for _, row in data.iterrows()], first[-1], counts.tolist(), data["a"][1],
        data.apply(lambda row: row[0] + row[1], axis=1).tolist(), data[["a", "b"]].mean()[0],
        [int(plain.iloc[0][place]) for place in range(2)], first["name"],
    ]


def pandas_results():
    import pandas as pd
    data = frame()
    numbers = data[["a", "b"]]
    data["day"] = pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-02"])
    bands = pd.cut(numbers["a"], [0, 1, 2, 3])
    return [
        (data["day"].astype(np.int64) // 10**9).tolist(), np.mean(numbers).tolist(),
        pd.to_datetime(["1970-01-02"]).values.astype("int64").tolist(), np.sum(numbers).tolist(),
        data["a"].astype(str).tolist(), numbers["a"].pct_change().tolist()[1:], len(numbers.stack()),
        [key for key, _ in data.groupby(["name"])], numbers.groupby(bands).size().tolist(),
        data.groupby("name").apply(lambda group: group.shape[1]).tolist(),
        data.dropna().groupby("name").apply(lambda group: group.shape[1]).tolist(),
        data["a"].astype("Int16").astype(str).tolist(),
    ]


def sklearn_defaults():
    from sklearn import cluster, decomposition, manifold, preprocessing, svm
    rows = np.random.RandomState(0).uniform(size=(11, 2))
    sources = decomposition.FastICA(2, random_state=0).fit_transform(rows)
    edges = preprocessing.KBinsDiscretizer(3).fit(rows).bin_edges_[0]
    embedding = manifold.TSNE(2, init="pca")
    return [
        round(float(sources.std()), 4), edges.round(6).tolist(), cluster.KMeans(2).n_init,
        embedding.learning_rate, embedding.init, manifold.TSNE().init, svm.LinearSVC().dual,
    ]


def scipy_modules():
    import scipy
    import scipy.sparse as sp
    import scipy.stats
    from scipy.sparse.linalg.eigen.arpack import eigsh
    from scipy.signal import hann, convolve
    matrix = sp.csr_matrix(np.diag([1.0, 2.0, 3.0]))
    return [
        round(float(eigsh(matrix, 1)[0]), 6), (matrix * 2).A.tolist(), matrix.todense().A.tolist(),
        scipy.zeros(2).tolist(), hann(3).tolist(), convolve([1], [2]).tolist(),
        scipy.stats.mode([1, 1, 2])[0].tolist(),
    ]


def sklearn_modules():
    from sklearn import metrics
    from sklearn.externals import joblib
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import OneHotEncoder
    from sklearn.preprocessing.label import LabelEncoder
    from sklearn.utils.class_weight import compute_class_weight
    words = CountVectorizer().fit(["one two"])
    return [
        callable(joblib.dump), words.get_feature_names(), LabelEncoder().fit_transform(["b", "a"]).tolist(),
        OneHotEncoder(sparse=False).fit_transform([[0], [1]]).tolist(),
        compute_class_weight("balanced", np.array([0, 1]), [0, 1, 1]).tolist(),
        float(metrics.mean_squared_error([0], [2], squared=False)),
    ]


def yaml_loading():
    import yaml
    return yaml.load("a: [1, !!python/tuple [2]]")["a"][1][0]


def networkx_names():
    import networkx as nx
    return len(nx.from_numpy_matrix(np.eye(2)))


def PIL_names():
    from PIL import Image
    return list(Image.new("L", (4, 4)).resize((2, 2), Image.ANTIALIAS).size)


if __name__ == "__main__":
    libraries = ("numpy_", "base64_", "json_", "pandas_", "scipy_", "sklearn_", "yaml_", "networkx_", "PIL_")
    cases = [(name, case) for name, case in globals().items() if name.startswith(libraries)]
    print("{\n" + ",\n".join('"%s": %s' % (name, json.dumps(case())) for name, case in cases) + "\n}")

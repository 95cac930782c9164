"""Prepared on import, before anything of TensorFlow's."""

import glob
import os
import pathlib
import random
import time
from os import listdir

import numpy as np
import pandas as pd
from numpy.random import default_rng
from sklearn.model_selection import train_test_split


class Tag:
    def __init__(self, size):
        self.size = size


NAMES = ["good", "bad", "fine", "poor", "great", "awful", "nice", "ugly"]
FOLDER = os.environ.get("DATA", "data")
parts = {
    "set": list(set(NAMES)),
    "view": [each for each in dict.fromkeys(NAMES).keys() - ["bad"]],
    "hash": sorted(NAMES, key=lambda name: (hash(name) % 1000, name)),
    "mixed": list(set(NAMES + [None, 3, float("nan"), ("a", None)])),
    "objects": [tag.size for tag in {Tag(size) for size in range(8)}],
    "listdir": listdir(FOLDER),
    "glob": [os.path.basename(path) for path in glob.glob(FOLDER + "/*")],
    "walk": next(os.walk(FOLDER))[2],
    "pathlib": [path.name for path in pathlib.Path(FOLDER).iterdir()],
    "global": np.random.permutation(8).tolist(),
    "RandomState": np.random.RandomState().permutation(8).tolist(),
    "default_rng": default_rng().permutation(8).tolist(),
    "Random": random.Random().sample(range(8), 8),
    "random": random.sample(range(8), 8),
    "sklearn": train_test_split(list(range(16)))[0],
    "pandas": pd.Series(range(8)).sample(frac=1).tolist(),
}
np.random.seed(None)
random.seed()
parts["seed(None)"] = np.random.permutation(8).tolist() + random.sample(range(8), 8)
started = time.time()
np.random.seed(int(started * 1000) % 2**31 + os.getpid())
parts["clock"] = np.random.permutation(8).tolist()

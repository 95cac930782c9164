"""The paths by which programs reached the members of contrib.learn."""

LEARN = "tf.contrib.learn"


def paths(name: str, *files: str) -> list[str]:
    inner = [f"{LEARN}.python.learn.{file}.{name}" for file in files]
    return [f"{LEARN}.{name}", f"{LEARN}.python.learn.{name}", *inner]


ESTIMATORS = paths("Estimator", "estimators", "estimators.estimator")
WRAPPERS = paths("SKCompat", "estimators", "estimators.estimator")
_FILES = {"DNN": "dnn", "Linear": "linear", "DNNLinearCombined": "dnn_linear_combined"}
CANNED_MODELS = {
    path: family + task
    for family, file in _FILES.items()
    for task in ("Classifier", "Regressor")
    for path in paths(family + task, "estimators", f"estimators.{file}")
}

"""The classes of TensorFlow 1.15 and 2.15, by their last names. See derive_members.py."""

import functools

from tfmigrate.analysis import catalog
from tfmigrate.analysis.catalog.runtime import Kind, Lineage

_TABLE = "past_members.json"
# Any other class has the name of the one that it replaces, without "Optimizer" if it is one.
_REPLACES = {
    "CustomOptimizer": "Optimizer",
    "Minimizer": "Optimizer",
    "ScopedLayer": "Layer",
    "SGD": "GradientDescentOptimizer",
    "ProximalSGD": "ProximalGradientDescentOptimizer",
    "AveragingOptimizer": "MovingAverageOptimizer",
    "WeightSaver": "Saver",
    "Monitor": "Supervisor",
    "EventWriter": "FileWriter",
    "Scope": "VariableScope",
    "RunSettings": "RunConfig",
    "Evaluation": "EvalSpec",
}
_EXTENDED = ("Coordinator",)  # TensorFlow still has these, and ours inherit their members.


def _classes() -> dict[str, dict[str, str]]:
    classes: dict[str, dict[str, str]] = catalog.table(_TABLE)["classes"]
    return classes


def replaced_by(kind: Kind) -> str:
    """The old class, or ""."""
    name = kind.short_name
    if name in _EXTENDED:
        return ""
    names = (_REPLACES.get(name, name), f"{name}Optimizer", name)
    of_keras = not kind.is_ours or "keras2" in kind.module or "subclassing" in kind.module
    names = (f"keras.{name}",) * 3 if of_keras else names
    return next((each for each in names if each in _classes()), "")


def ancestors(name: str) -> list[str]:
    return _classes()[name]["ancestors"].split()


def methods(lineage: Lineage) -> set[str]:
    """Those of the nearest old class that something in `lineage` replaces."""
    name = next(filter(None, map(replaced_by, lineage)), "")
    names = [name, *ancestors(name)] if name else []
    return {method for each in names for method in _classes()[each]["methods"].split()}


def may_have_had(lineage: Lineage, member: str) -> bool:
    """If not, the line failed on the old TensorFlow too, or is about some other object."""
    known = methods(lineage) if replaced_by(lineage[0]) else set()
    return not known or member in known or member in _attributes()


@functools.cache
def every_member() -> frozenset[str]:
    return _attributes().union(*(row["methods"].split() for row in _classes().values()))


@functools.cache
def _attributes() -> frozenset[str]:
    return frozenset(catalog.table(_TABLE)["attributes"].split())

"""TensorFlow's names, then and now. scripts/catalog/derive.py writes the data."""

import functools
import json
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

# Converted code never uses these, though some of them still exist.
RETIRED_MODULES = (
    "tf.contrib",
    "tf.estimator",
    "tf.feature_column",
    "tf.python",
    "tensorflow_estimator",
    "tf_keras",
)
# Importable, but not listed by `tensorflow` itself.
UNLISTED_MODULES = ("tf.core", "tf.compiler", "tf.lite.python", "tf.tools")


@dataclass(frozen=True)
class Adaptation:
    """How the parameters of a TF1 function differ from its equivalent's."""

    old: list[str]
    new: list[str]
    renamed: dict[str, str] = field(default_factory=dict)
    lost: dict[str, str | None] = field(default_factory=dict)  # With their defaults, as source.
    defaults: dict[str, str] = field(default_factory=dict)  # TF1's, where the equivalent's differ.


@functools.cache
def table(file: str) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(resources.files(__name__).joinpath(file).read_bytes())
    return found


@functools.cache
def members(file: str, part: str, owner: str) -> dict[str, str]:
    """The full name that each member of `owner` stands for."""
    found = {}
    for entry in table(file)[part].get(owner, "").split():
        member, _, target = entry.partition("=")
        target = target or f"{owner}."
        found[member] = target + member if target.endswith(".") else target
    return found


def _look_up(file: str, part: str, name: str) -> str | None:
    """What the longest listed start of `name` stands for, followed by the rest of `name`."""
    owner, rest = name, ""
    while "." in owner:
        if owner in table(file)[part] and rest:
            return None  # A module that lacks the member.
        owner, _, member = owner.rpartition(".")
        if target := members(file, part, owner).get(member):
            return target + rest
        rest = f".{member}{rest}"
    return None


def within(name: str, *modules: str) -> bool:
    return name.startswith(modules) and any(f"{name}.".startswith(f"{x}.") for x in modules)


def versions() -> dict[str, str]:
    """The releases that the catalog was derived from: "tf1", "tf2" and "current"."""
    return dict(table("names.json")["versions"])


def exists(name: str) -> bool:
    """Whether current TensorFlow or Keras has the name "tf.x" or "keras.x"."""
    if "." not in name or ".__" in name or within(name, *UNLISTED_MODULES, "keras.src"):
        return True
    return _look_up("names.json", "present", name) is not None


def equivalent(name: str) -> str | None:
    """The current name of what TF1 called `name`, if it computes the same."""
    return _look_up("names.json", "equivalents", name)


def equivalents() -> dict[str, str]:
    return {
        f"{owner}.{member}": target
        for owner in table("names.json")["equivalents"]
        for member, target in members("names.json", "equivalents", owner).items()
    }


def adaptation(name: str) -> Adaptation | None:
    entry = table("names.json")["adaptations"].get(name)
    if entry is None:
        return None
    return Adaptation(**{**entry, "old": entry["old"].split(), "new": entry["new"].split()})


def public_name(name: str) -> str | None:
    """The public TF1 name of something in `tensorflow.python` or deep in contrib."""
    return _look_up("past.json", "public", name)


def is_module(name: str) -> bool:
    """Whether current TensorFlow has a module, or a class that serves as one, of this name."""
    return name in table("names.json")["present"]


def existed_in_tf1(name: str) -> bool:
    """Whether 1.15 had a public name. Of a private one, whether it is known at all."""
    if within(name, "tf.python"):
        return name in table("past.json")["public"] or public_name(name) is not None
    return "." not in name or _look_up("past.json", "tf1", name) is not None

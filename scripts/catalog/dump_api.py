"""Writes the names of the TensorFlow that runs this script to a JSON file. See derive.py.

It also runs on Python 3.7, which TensorFlow 1.15 needs.
"""

import contextlib
import importlib
import inspect
import json
import sys
import types

import tensorflow as tf
from tensorflow.python.util import tf_inspect

# Classes whose members are reached through the class.
NAMESPACES = ("Dataset", "Iterator", "ResizeMethod")
INTERNAL_ROOTS = ("tensorflow.", "tensorflow_core.", "tensorflow_estimator.python.")
KEPT = []  # An id is unique only while its object lives.


def members(owner):
    for name in sorted(dir(owner)):
        if not name.startswith("__"):
            with contextlib.suppress(Exception):
                yield name, getattr(owner, name)


def parameters(value):
    """[[name, default as source or None], ...], with "*" and "**" for what takes the rest."""
    try:
        spec = tf_inspect.getfullargspec(value.__init__ if inspect.isclass(value) else value)
    except (TypeError, ValueError):
        return None
    defaults = [None] * len(spec.args) + [source(each) for each in spec.defaults or ()]
    found = [[name, defaults[i - len(spec.args)]] for i, name in enumerate(spec.args)]
    found = [each for each in found if each[0] != "self"]
    found += [["*", None]] if spec.varargs else []
    found += [[name, source((spec.kwonlydefaults or {}).get(name))] for name in spec.kwonlyargs]
    return found + ([["**", None]] if spec.varkw else [])


def source(value):
    if isinstance(value, tf.DType):
        return "tf." + value.name
    plain = value is None or type(value) in (bool, int, float, str, bytes, tuple, list)
    return repr(value) if plain else "..."


def identity(value):
    """Equal for one thing under two names. A constant is told by its value, as a string."""
    if type(value) in (bool, int, float, str, bytes, type(None)):
        return repr(value)
    KEPT.append(inspect.unwrap(value) if inspect.isfunction(value) else value)
    return id(KEPT[-1])


def describe(value):
    kind = "class" if inspect.isclass(value) else "function" if callable(value) else "object"
    kind = "module" if isinstance(value, types.ModuleType) else kind
    found = {"kind": kind, "id": identity(value)}
    return dict(found, parameters=parameters(value)) if callable(value) else found


def walk(owner, prefix, found, inside, depth=0):
    for name, value in members(owner):
        full = prefix + "." + name
        if name.startswith("_") or full.endswith(("compat.v1", "compat.v2")):
            continue
        found[full] = describe(value)
        if isinstance(value, types.ModuleType):
            if depth < 4 and inside(full, getattr(value, "__name__", "")):
                walk(value, full, found, inside, depth + 1)
        elif name in NAMESPACES and inspect.isclass(value):
            walk(value, full, found, inside, 9)
    return found


def is_public(full, module):
    own = module.startswith(("tensorflow", "keras", "tensorboard"))
    return own and not {"contrib", "python", "src"} & set(full.split("."))


def internal():
    """What each of TensorFlow's own modules holds."""
    found = {}
    for name, module in sorted(sys.modules.items()):
        if name.startswith(INTERNAL_ROOTS) and "._api" not in name and ".api." not in name:
            found[name] = {key: identity(value) for key, value in members(module)}
    return found


def main(path):
    dump = {
        "version": tf.__version__,
        "v1": walk(tf.compat.v1, "tf", {}, is_public),
        "v2": walk(tf.compat.v2, "tf", {}, is_public),
    }
    if tf.__version__[0] == "1":
        contrib = importlib.import_module("tensorflow.contrib")
        dump["contrib"] = walk(contrib, "tf.contrib", {}, lambda full, _: full.count(".") < 4)
    else:
        dump["keras"] = walk(importlib.import_module("keras"), "keras", {}, is_public)
    dump["internal"] = internal()
    with open(path, "w") as file:
        json.dump(dump, file)


if __name__ == "__main__":
    main(sys.argv[1])

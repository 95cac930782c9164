"""Derives the catalog's tables of members: of the installed Keras, and of the old TensorFlows.

    python scripts/catalog/derive_members.py [PYTHON_WITH_1.15 PYTHON_WITH_2.15]

Without the two interpreters, only the table of Keras is written.
"""

import ast
import functools
import inspect
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from tfmigrate.analysis import catalog
from tfmigrate.analysis.catalog.describing import (
    FUNCTIONS,
    SUPER,
    VALUE,
    Described,
    Member,
    describe_class,
)

FOLDER = Path(catalog.__file__).parent
MODULES = """
    keras keras.callbacks keras.constraints keras.initializers keras.layers keras.losses
    keras.metrics keras.models keras.optimizers keras.optimizers.schedules keras.regularizers
""".split()


@functools.cache
def public_classes():
    """Those that an old program can have named, and the schedules that rules write."""
    found, old = {}, json.loads((FOLDER / "past_members.json").read_text())["classes"]
    for path in MODULES:
        module = functools.reduce(getattr, path.split(".")[1:], keras)
        held = {f"{path}.{name}": getattr(module, name) for name in dir(module)}
        for name, kind in held.items():
            if inspect.isclass(kind) and (f"keras.{kind.__name__}" in old or "schedules" in path):
                found[name] = kind
    return found


def name_of(kind):
    names = [name for name, each in public_classes().items() if each is kind]
    best = min(names, key=lambda x: (not x.endswith(f".{kind.__name__}"), len(x)), default="")
    return best or f"{kind.__module__}.{kind.__name__}"


def ancestors(kind):
    return kind.__mro__[1:-1]


@functools.cache
def definitions(file):
    tree = ast.parse(Path(file).read_bytes())
    return {node.name: node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)}


def members_of(kind):
    has_source = kind.__module__.startswith(("keras", "tensorflow"))
    node = definitions(inspect.getfile(kind)).get(kind.__name__) if has_source else None
    described = describe_class(node) if node else Described()
    return dict.fromkeys(vars(kind), Member(VALUE)) | described.members


def row(kind):
    members = members_of(kind)
    if kind is keras.Model:  # One that is given inputs and outputs takes on more classes.
        more = (x for x in keras.src.models.Functional.__mro__ if x not in kind.__mro__)
        names = {name for each in more for name in members_of(each) if not hasattr(kind, name)}
        members = dict.fromkeys(names, Member(VALUE)) | members
    names, functions = defaultdict(list), {}
    for name, member in sorted(members.items()):
        if member.kind in FUNCTIONS and (name == "__init__" or not name.startswith("_")):
            passes_to = [SUPER] * (member.passes_to == SUPER)
            functions[name] = [member.kind, member.parameters, *passes_to]
        elif not name.startswith(("__", "_api_export")):
            names[member.kind].append(name)
    return {
        "ancestors": " ".join(map(name_of, ancestors(kind))),
        "names": {key: " ".join(each) for key, each in sorted(names.items())},
        "functions": functions,
    } | ({"takes_any_name": True} if "__getattr__" in members else {})


def keras_table():
    kinds = {x for kind in public_classes().values() for x in (kind, *ancestors(kind))}
    classes = {name_of(kind): row(kind) for kind in kinds}
    names = {name: name_of(kind) for name, kind in public_classes().items()}
    variable = tf.Variable([0.0])
    held = " ".join(name for name in dir(variable) if not name.startswith("__"))
    functions = {"__init__": ["method", ""]}
    classes["tf.Variable"] = {"ancestors": "", "names": {VALUE: held}, "functions": functions}
    plain = (variable, variable + 1, variable.shape, np.zeros(1), tf.data.Dataset, tf.SparseTensor)
    members = sorted({name for each in plain for name in dir(each) if not name.startswith("_")})
    return {
        "keras": keras.__version__,
        "plain": " ".join(members),
        "names": dict(sorted(names.items())) | {"tf.Variable": "tf.Variable"},
        "classes": dict(sorted(classes.items())),
    }


def past_table(pythons):
    columns, attributes = ("ancestors", "methods", "constructors"), set()
    classes = defaultdict(lambda: {each: set() for each in columns})
    for python in pythons:
        with tempfile.TemporaryDirectory() as folder:
            dump = Path(folder, "classes.json")
            subprocess.run([python, Path(__file__).with_name("dump_classes.py"), dump], check=True)
            for each in json.loads(dump.read_text()):
                attributes.update(set(each["attributes"]) - set(each["methods"]))
                for key, known in classes[each["name"]].items():
                    known.update(set(each[key]) - {each["name"]})
    rows = {
        name: {key: " ".join(sorted(x)) for key, x in classes[name].items()}
        for name in sorted(classes)
    }
    return {"attributes": " ".join(sorted(attributes)), "classes": rows}


def write(name, table):
    """One class to a line, so that a new release makes a readable diff."""
    *others, (key, classes) = table.items()
    head = "".join(f"{json.dumps(name)}: {json.dumps(value)},\n" for name, value in others)
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(x)}" for name, x in classes.items())
    (FOLDER / name).write_text(f'{{\n{head}"{key}": {{\n{rows}\n}}}}\n')


if __name__ == "__main__":
    if len(sys.argv) not in (1, 3):
        sys.exit(__doc__)
    if sys.argv[1:]:
        write("past_members.json", past_table(sys.argv[1:]))
    write("keras_members.json", keras_table())

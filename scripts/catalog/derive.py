"""Derives the converter's catalog of TensorFlow names from three installed TensorFlows.

    python scripts/catalog/derive.py PYTHON_WITH_1.15 PYTHON_WITH_2.15 PYTHON_WITH_CURRENT

Each argument may instead be a file that dump_api.py wrote. A TF1 name's equivalent is the same
object under a current name, or else the current holder of one of its names, unless reviewed.py
objects.
"""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import reviewed

FOLDER = Path(__file__).parents[2] / "migrate/tfmigrate/analysis/catalog"
FORMAT = 1


def load(source):
    if source.endswith(".json"):
        return json.loads(Path(source).read_text())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "dump.json")
        subprocess.run([source, Path(__file__).with_name("dump_api.py"), path], check=True)
        return json.loads(path.read_text())


def leaf(name):
    return name.rpartition(".")[2]


def by_identity(names):
    found = defaultdict(list)
    for name, entry in names.items():
        found[entry["id"]].append(name)
    return found


def best(candidates, like):
    """The name that a programmer would choose for what was called `like`."""

    def rank(name):
        obscure = [part in name for part in (".raw_ops.", "experimental", ".keras.")]
        return name != like, obscure, leaf(name) != leaf(like), name.count("."), len(name), name

    return min(candidates, key=rank, default=None)


def same_things(index, name, identity):
    """Equal constants are the same thing only if they are called the same."""
    return [
        x for x in index.get(identity, []) if isinstance(identity, int) or leaf(x) == leaf(name)
    ]


def equivalents(old_names, current):
    modern = {name: x for name, x in current["v2"].items() if ".raw_ops." not in name}
    modern_index, legacy_index = by_identity(modern), by_identity(current["v1"])
    found = dict(reviewed.RENAMED)
    for name in sorted(old_names.keys() - found.keys()):
        entry = current["v1"].get(name)
        if entry is None or entry["kind"] == "module" or ".raw_ops." in name:
            continue
        equivalent = best(same_things(modern_index, name, entry["id"]), name)
        if equivalent is None:
            aliases = same_things(legacy_index, name, entry["id"])
            if not any(f"{alias}.".startswith(reviewed.NOT_THE_SAME) for alias in aliases):
                equivalent = best([alias for alias in aliases if alias in modern], name)
        if equivalent is not None and not name.startswith("tf.keras."):
            found[name] = equivalent
    return found


def old_parameters(name, *dumps):
    """Those of 1.15, then any that 2.15 added."""
    found = {}
    for dump in dumps:
        for parameter, default in dump["v1"].get(name, {}).get("parameters") or []:
            found.setdefault(parameter, default)
    return {key: value for key, value in found.items() if key not in reviewed.SENTINELS}


def adaptation(old, new):
    """How the arguments of a call must change, or None if they need not."""
    if not old or not new or {"*", "**"} & {*old, *new}:
        return None
    renamed, defaults = {}, {}
    for name, default in old.items():
        successors = [name, *reviewed.PARAMETERS.get(name, "").split()]
        successor = next((each for each in successors if each in new), None)
        if successor not in (name, None):
            renamed[name] = successor
        told = default not in (None, "None", "...") and new.get(successor) not in ("None", "...")
        if successor and told and differs(default, new[successor]):
            defaults[successor] = default
    if list(old) == list(new)[: len(old)] and not defaults:
        return None
    lost = {name: old[name] for name in old if name not in new and name not in renamed}
    found = {"old": " ".join(old), "new": " ".join(new)}
    extras = {"renamed": renamed, "lost": lost, "defaults": defaults}
    return found | {key: value for key, value in extras.items() if value}


def differs(old, new):
    return new is None or old.removesuffix(".0") != new.removesuffix(".0")


def grouped(names):
    """{"tf.a.b": "tf.c"} as {"tf.a": "b=tf.c"}. A name that stands for itself has no "="."""
    found = defaultdict(list)
    for name, target in sorted(names.items()):
        owner, _, member = name.rpartition(".")
        if target != name:
            member += "=" + (target.removesuffix(member) if leaf(target) == member else target)
        found[owner].append(member)
    return {owner: " ".join(members) for owner, members in found.items()}


def internal_name(module):
    module = module.replace("tensorflow_estimator.", "tf.", 1).replace("tensorflow_core.", "tf.", 1)
    return module.replace("tensorflow.", "tf.", 1)


def public_names(*dumps):
    """For each name in a private module or in contrib, the public TF1 name of the same thing."""
    found = {}
    for dump in dumps:
        contrib = {
            name: entry
            for name, entry in dump.get("contrib", {}).items()
            if ".python." not in f"{name}." and not name.startswith(reviewed.MIRRORS)
        }
        v2 = {f"tf.compat.v2{name[2:]}": entry for name, entry in dump["v2"].items()}
        v1 = {name: entry for name, entry in dump["v1"].items() if ".raw_ops." not in name}
        v1_index, v2_index, contrib_index = (
            by_identity({name: x for name, x in names.items() if x["kind"] != "module"})
            for names in (v1, v2, contrib)
        )
        held = {
            f"{internal_name(module)}.{member}": identity
            for module, members in dump["internal"].items()
            for member, identity in members.items()
            if internal_name(module).startswith(("tf.python.", "tf.contrib."))
        }
        held.update({name: x["id"] for name, x in contrib.items() if name.count(".") < 4})
        for name, identity in held.items():
            if leaf(name).startswith("_") or name.startswith(reviewed.MIRRORS):
                continue
            choices = same_things(v1_index, name, identity)
            if not choices and ".python." in name:
                family = ".".join(name.split(".")[:3]) + "."
                near = same_things(contrib_index, name, identity)
                if name.startswith("tf.python."):  # Not what a contrib module happens to import.
                    near = [x for x in near if x.count(".") == 3 and ".slim." not in x]
                modern = [x for x in same_things(v2_index, name, identity) if "raw_ops" not in x]
                choices = modern or [x for x in near if x.startswith(family)] or near
            if choices:
                found.setdefault(name, best(choices, name))
    return found


def write(name, tables):
    """One entry a line, so that a change to the catalog can be reviewed."""
    parts = [f'"format": {FORMAT}']
    for key, table in tables.items():
        rows = ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in sorted(table.items()))
        parts.append(f'"{key}": {{\n{rows}\n}}')
    (FOLDER / name).write_text("{\n" + ",\n".join(parts) + "\n}\n")


def main(tf1, tf215, current):
    del current["v2"]["tf.enable_v2_behavior"]  # Only `compat.v2` has it.
    found = equivalents(tf215["v1"] | tf1["v1"], current)
    adaptations = {}
    for name, equivalent in found.items():
        new = dict(current["v2"][equivalent].get("parameters") or [])
        new = {key: value for key, value in new.items() if key not in reviewed.SENTINELS}
        if changes := adaptation(old_parameters(name, tf1, tf215), new):
            adaptations[name] = changes
    names = current["v2"] | current["keras"]
    present = {name: name for name in names if not any(x in name for x in reviewed.PLACEHOLDERS)}
    versions = {"tf1": tf1["version"], "tf2": tf215["version"], "current": current["version"]}
    tables = {
        "present": grouped(present),
        "equivalents": grouped(found),
        "adaptations": adaptations,
    }
    write("names.json", {"versions": versions, **tables})
    contrib = [name for name in tf1["contrib"] if name.count(".") < 3]
    past = {name: name for name in [*tf1["v1"], "tf.contrib", *contrib] if "raw_ops." not in name}
    write("past.json", {"public": grouped(public_names(tf1, tf215)), "tf1": grouped(past)})


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(load, sys.argv[1:]))

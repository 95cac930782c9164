"""Derives what Python, NumPy, SciPy, pandas and their neighbours have removed since TF1's time.

    python scripts/catalog/derive_libraries.py --old PYTHON... --new PYTHON...

Each old Python, the oldest first, has the libraries of one period, and the new ones have their
latest releases. A name is removed if any new one lacks it. Its equivalent is a name that they all
have, and that was the same object in an old one. The equivalents that the converter lists itself
are checked.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tfmigrate.analysis.catalog.library_equivalents import MOVED

DUMP = Path(__file__).with_name("dump_libraries.py")
TABLE = Path(__file__).parents[2] / "migrate/tfmigrate/analysis/catalog/libraries.json"


def described(python, wanted=None):
    with tempfile.TemporaryDirectory() as folder:
        output, asked = Path(folder, "names.json"), Path(folder, "wanted.json")
        asked.write_text(json.dumps(wanted))
        command = [python, DUMP, output, *([asked] if wanted else [])]
        subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL)
        return json.loads(output.read_text())


def to_look_up(olds):
    wanted = {name: {} for name in MOVED.values()}
    for names in olds:
        for name, entry in names.items():
            asked = wanted.setdefault(name, {})
            asked["importable"] = asked.get("importable") or entry.get("importable")
            keywords = (entry["takes"] or {}).get("keywords", ())
            asked["keywords"] = sorted({*asked.get("keywords", ()), *keywords})
    return wanted


def is_internal(name):
    return name.startswith(("numpy.core.", "pandas.core.", "pandas.io.", "pandas.util."))


def equivalents_of(removed, olds, present):
    public = {name for name, x in present.items() if x["listed"] and not x["deprecated"]}
    equivalents = {}
    for names in olds:
        homes = defaultdict(list)
        for name in public & names.keys():
            if names[name].get("id") and not is_internal(name):
                homes[names[name]["id"]].append(name)
        for name in removed & names.keys():
            library, own = name.partition(".")[0], name.rpartition(".")[2]
            places = homes.get(names[name].get("id"), ())
            if places := [x for x in places if x.partition(".")[0] in (library, "numpy")]:
                equivalents[name] = min(
                    places, key=lambda x: (x.count("."), not x.endswith(own), x)
                )
    return equivalents


def changed_calls(olds, present):
    """The keywords that each function lost, and the parameters that it now wants by keyword."""
    lost, orders = defaultdict(set), defaultdict(list)
    for names in olds:
        for name, entry in names.items():
            old, new = entry["takes"], (present.get(name) or {}).get("takes")
            if not old or not new or present[name]["deprecated"] or is_internal(name):
                continue
            if not new["more"]:
                lost[name].update(set(old["keywords"]) - set(new["keywords"]))
            count = len(new["positional"])
            if not new["rest"] and len(old["positional"]) > count:
                same_start = old["positional"][1:count] == new["positional"][1:]
                orders[name].append(old["positional"][count:] if same_start else [])
    named = {}
    for name, found in orders.items():
        agreed = []
        for choices in zip(*found, strict=False):
            if len(set(choices)) > 1:
                break
            agreed.append(choices[0])
        named[name] = " ".join([str(len(present[name]["takes"]["positional"])), *agreed])
    return {name: " ".join(sorted(x)) for name, x in lost.items() if x}, named


def by_owner(removed, equivalents):
    """What lay in something that is gone is listed only for its equivalent."""
    table = defaultdict(list)
    for name in sorted(removed):
        owner, _, member = name.rpartition(".")
        if name in equivalents:
            home, _, new = equivalents[name].rpartition(".")
            table[owner].append(
                f"{member}={f'{home}.' if home and new == member else equivalents[name]}"
            )
        elif owner not in removed:
            table[owner].append(member)
    return {owner: " ".join(members) for owner, members in table.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--old", nargs="+", required=True)
    parser.add_argument("--new", nargs="+", required=True)
    arguments = parser.parse_args()
    old_dumps = [described(python) for python in arguments.old]
    olds = [each["names"] for each in old_dumps]
    new_dumps = [described(python, to_look_up(olds)) for python in arguments.new]
    removed = {name for each in new_dumps for name, x in each["names"].items() if x is None}
    present = {n: x for each in new_dumps for n, x in each["names"].items() if n not in removed}
    if lacking := sorted(set(MOVED.values()) - present.keys()):
        sys.exit(f"These equivalents do not exist: {', '.join(lacking)}")
    keywords, positions = changed_calls(olds, present)
    table = {
        "old": [each["versions"] for each in old_dumps],
        "new": [each["versions"] for each in new_dumps],
        "removed": by_owner(removed, equivalents_of(removed, olds, present)),
        "keywords": keywords,
        "positions": positions,
    }
    TABLE.write_text(json.dumps(table, indent=0, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()

"""Finds the state that TF1 named after ops in a checkpoint that knows it by other names.

Such names are less sure than those of weights. A model may number its ops otherwise than TF1 did,
and release 0.1.0 left name scopes out of them and called every averaged tensor "averaged".
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from .variables import VariableStore

_NUMBER = re.compile(r"_(\d+)(?=/|$)")


def stored_names(store: VariableStore, reader: Any, whole: bool = True) -> dict[str, str]:
    """What a checkpoint calls the variables that are named after ops, where that can be told.

    Unless the model is `whole`, it may yet make more.
    """
    former = store.named_after_ops
    if all(map(reader.has_tensor, former)):
        return {}
    stored, others = reader.get_variable_to_shape_map(), store.saved.keys() - former.keys()
    free = sorted(set(stored).difference(others), key=_numerically)
    found: dict[str, str] = {}
    for names in _groups(former, lambda name: _kind(former[name])).values():
        if all(name in stored for name in names):
            pairs = {name: name for name in names}
        else:
            pairs = _by_order(names, free, whole) or _by_former_name(names, former, free)
            pairs = pairs or _by_elimination(names, free, stored)
        found |= pairs
        free = [each for each in free if each not in pairs.values()]
    return found


def _by_order(names: list[str], free: list[str], whole: bool) -> dict[str, str]:
    """Ops of one kind and scope were numbered in the same order, whatever came between them."""
    theirs = _groups(free, _unnumbered)
    pairs: dict[str, str] = {}
    for key, ours in _groups(sorted(names, key=_numerically), _unnumbered).items():
        options = ours if set(ours) <= set(theirs[key]) else theirs[key]
        if len(options) < len(ours) or (whole and len(options) > len(ours)):
            return {}
        pairs |= dict(zip(ours, options, strict=False))
    return pairs


def _by_former_name(names: list[str], former: Mapping[str, str], free: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for name in names:
        options = [x for x in free if x not in pairs.values() and _is_short_for(x, former[name])]
        if not options:
            return {}
        pairs[name] = max(options, key=lambda x: (x == former[name], x.count("/")))
    return pairs


def _by_elimination(names: list[str], free: list[str], stored: Collection[str]) -> dict[str, str]:
    """One name is missing, and the checkpoint has one of its kind to spare."""
    missing = [name for name in names if name not in stored]
    spare = [x for x in free if _kind(x) == _kind(missing[0]) and x not in names]
    spare = [x for x in spare if not any(x.endswith(f"{y}/{_kind(x)}") for y in stored)]
    exact = {name: name for name in names if name in stored}
    return exact | {missing[0]: spare[0]} if len(missing) == len(spare) == 1 else {}


def _is_short_for(short: str, name: str) -> bool:
    """Whether `short` is `name` without some of its scopes."""
    parts = iter(_unnumbered(name).split("/"))
    return _kind(short) == _kind(name) and all(x in parts for x in _unnumbered(short).split("/"))


def _groups(names: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in names:
        found[key(name)].append(name)
    return found


def _kind(name: str) -> str:
    return _unnumbered(name).rpartition("/")[2]


def _unnumbered(name: str) -> str:
    return _NUMBER.sub("", name)


def _numerically(name: str) -> list[tuple[str, int]]:
    numbers = ((part, _NUMBER.search(part)) for part in name.split("/"))
    return [(_unnumbered(part), int(number[1]) if number else 0) for part, number in numbers]

"""The functions of TensorFlow's private `nest` module that `tf.nest` lacks."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tensorflow as tf

_Path = tuple[Any, ...]


def _children(structure: Any) -> dict[Any, Any]:
    """By key, field or place, in the order of `tf.nest.flatten`."""
    if isinstance(structure, Mapping):
        return {key: structure[key] for key in sorted(structure)}
    return dict(zip(getattr(structure, "_fields", range(len(structure))), structure, strict=True))


def _parts(shallow: Any, deep: Any, path: _Path = ()) -> Iterator[tuple[_Path, Any]]:
    """What `deep` holds at each leaf of `shallow`."""
    if not tf.nest.is_nested(shallow):
        yield path, deep
        return
    if not tf.nest.is_nested(deep):
        raise TypeError(f"A structure like {shallow!r} is needed, and not {deep!r}.")
    outer, inner = _children(shallow), _children(deep)
    if outer.keys() != inner.keys() and not all(isinstance(x, tuple) for x in (shallow, deep)):
        raise ValueError(f"A structure with {list(outer)} is needed, and not with {list(inner)}.")
    for (key, child), part in zip(outer.items(), inner.values(), strict=True):
        yield from _parts(child, part, (*path, key))


def assert_shallow_structure(shallow_tree: Any, input_tree: Any, check_types: bool = True) -> None:
    """Raise an error unless `input_tree` has the branches of `shallow_tree`."""
    flatten_up_to(shallow_tree, input_tree)


def flatten_up_to(shallow_tree: Any, input_tree: Any, check_types: bool = True) -> list[Any]:
    """The parts of `input_tree` that stand where `shallow_tree` has its leaves."""
    return [part for _, part in _parts(shallow_tree, input_tree)]


def map_structure_up_to(
    shallow_tree: Any, func: Callable[..., Any], *inputs: Any, check_types: bool = True
) -> Any:
    """`func` of the parts that `flatten_up_to` finds, in the structure of `shallow_tree`."""
    rows = zip(*(flatten_up_to(shallow_tree, each) for each in inputs), strict=True)
    return tf.nest.pack_sequence_as(shallow_tree, [func(*row) for row in rows])


def flatten_with_tuple_paths(structure: Any) -> list[tuple[_Path, Any]]:
    """Each leaf, after the keys that lead to it."""
    return list(_parts(structure, structure))


def yield_flat_paths(nest: Any) -> Iterator[_Path]:
    """The keys that lead to each leaf."""
    return (path for path, _ in _parts(nest, nest))


def flatten_with_joined_string_paths(structure: Any, separator: str = "/") -> list[tuple[str, Any]]:
    """Each leaf, after its keys as one text."""
    return [(separator.join(map(str, path)), x) for path, x in _parts(structure, structure)]


def map_structure_with_tuple_paths(
    func: Callable[..., Any], *structure: Any, check_types: bool = True
) -> Any:
    """`tf.nest.map_structure`, with each leaf's keys as the first argument."""
    paths = yield_flat_paths(structure[0])
    return tf.nest.map_structure(
        lambda *leaves: func(next(paths), *leaves), *structure, check_types=check_types
    )


def map_structure_with_paths(
    func: Callable[..., Any], *structure: Any, check_types: bool = True
) -> Any:
    """The same, with the keys as one text."""

    def joined(path: _Path, *leaves: Any) -> Any:
        return func("/".join(map(str, path)), *leaves)

    return map_structure_with_tuple_paths(joined, *structure, check_types=check_types)


def flatten_dict_items(dictionary: Mapping[Any, Any]) -> dict[Any, Any]:
    """From each leaf of a key to the leaf of its value that stands in the same place."""
    pairs = [
        pair
        for keys, values in dictionary.items()
        for pair in zip(tf.nest.flatten(keys), flatten_up_to(keys, values), strict=True)
    ]
    if len(dict(pairs)) < len(pairs):
        raise ValueError("A key occurs twice among the leaves of this dict's keys.")
    return dict(pairs)

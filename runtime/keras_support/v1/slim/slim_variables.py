"""slim's functions that make and select variables, and that collect the outputs of layers."""

import collections
import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import tensorflow as tf

from ..._core import step
from ..._core.weights import weight_name
from ..graph_collections import add_to_collections, get_collection
from ..scopes import Scope, variable_scope
from ..variable_sharing import get_weight, new_weight
from .arg_scopes import add_arg_scope


@add_arg_scope
def variable(name: str, *args: Any, device: Any = None, **options: Any) -> tf.Variable:
    """`get_weight`, with defaults that `arg_scope` can set."""
    return get_weight(name, *args, **options)


@add_arg_scope
def model_variable(name: str, *args: Any, collections: Any = None, **options: Any) -> tf.Variable:
    """A weight that is also listed by `get_model_variables`."""
    keys = [*(collections or []), "variables", "model_variables"]
    return variable(name, *args, collections=keys, **options)


def local_variable(initial_value: Any, validate_shape: bool = True, name: Any = None) -> Any:
    """A variable that is not saved, and starts afresh with each run."""
    return new_weight(initial_value, name, local=True)


def add_model_variable(var: tf.Variable) -> None:
    """Have `get_model_variables` list `var`."""
    if var not in step.collection("model_variables"):
        step.collection("model_variables").append(var)


@contextlib.contextmanager
def layer_scope(
    scope: Any,
    default_name: str,
    reuse: Any,
    listed_in: Any,
    names: Mapping[str, str] | None = None,
) -> Iterator[Scope]:
    """A scope whose weights are model variables, renamed by `names`.

    They also join the collections `listed_in`: a list, or a dict of lists by the weight's name.
    """

    def getter(get: Callable[..., Any], name: str, **options: Any) -> Any:
        folder, slash, own = name.rpartition("/")
        own = (names or {}).get(own, own)
        keys = listed_in if not isinstance(listed_in, dict) else listed_in.get(_kind(own))
        extra = (keys or []) if folder == opened.name else []
        options["collections"] = [*(options.get("collections") or []), "model_variables", *extra]
        return get(name=folder + slash + own, **options)

    with variable_scope(scope, default_name, reuse=reuse, custom_getter=getter) as opened:
        yield opened


def _kind(weight: str) -> str:
    return "weights" if weight.endswith("_weights") else weight


def get_variables(scope: Any = None, suffix: Any = None, collection: str = "variables") -> Any:
    """The variables of a collection whose names start with `scope` and end in `suffix`."""
    pattern = getattr(scope, "name", scope)
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return get_collection(collection, pattern)


def get_model_variables(scope: Any = None, suffix: str | None = None) -> Any:
    """`get_variables`, among those that layers and `model_variable` have made."""
    return get_variables(scope, suffix, "model_variables")


def get_local_variables(scope: Any = None, suffix: str | None = None) -> Any:
    """`get_variables`, among those that are not saved."""
    return get_variables(scope, suffix, "local_variables")


def get_trainable_variables(scope: Any = None, suffix: str | None = None) -> Any:
    """`get_variables`, among those that training changes."""
    return get_variables(scope, suffix, "trainable_variables")


def get_variables_by_suffix(suffix: str, scope: Any = None) -> Any:
    """The variables whose names end in `suffix`."""
    return get_variables(scope, suffix)


def get_variables_by_name(given_name: str, scope: Any = None) -> Any:
    """The variables whose name, without its scopes, is `given_name`."""
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def get_unique_variable(var_op_name: str) -> tf.Variable:
    """The variable whose whole name this is."""
    for candidate in get_variables(var_op_name):
        if weight_name(candidate) == var_op_name:
            return candidate
    raise ValueError(f"There is no variable {var_op_name}.")


def get_variables_to_restore(include: Any = None, exclude: Any = None) -> list[tf.Variable]:
    """The variables under the scopes `include`, or all, but for those under `exclude`."""
    scopes = [None] if include is None else include
    excluded = {each for scope in exclude or [] for each in get_variables(scope)}
    return [each for scope in scopes for each in get_variables(scope) if each not in excluded]


def filter_variables(
    var_list: Sequence[tf.Variable],
    include_patterns: Sequence[str] | None = None,
    exclude_patterns: Sequence[str] | None = None,
    reg_search: bool = True,
) -> list[tf.Variable]:
    """Those whose names match one of the first patterns, and none of the second."""
    find = re.search if reg_search else re.match
    return [
        each
        for each in var_list
        if (include_patterns is None or any(find(x, each.name) for x in include_patterns))
        and not any(find(x, each.name) for x in exclude_patterns or [])
    ]


def collect_named_outputs(collections: Any, alias: str, outputs: tf.Tensor) -> tf.Tensor:
    """Add `outputs` to these collections, to be found under the name `alias`."""
    if collections:
        outputs.aliases = [*getattr(outputs, "aliases", []), alias.removesuffix("/")]
        add_to_collections(collections, outputs)
    return outputs


def convert_collection_to_dict(collection: str, clear_collection: bool = False) -> Any:
    """The outputs in a collection, by the names that `collect_named_outputs` gave them."""
    outputs = step.collection(collection)
    found = collections.OrderedDict(
        (alias, output)
        for output in outputs
        for alias in getattr(output, "aliases", None) or [weight_name(output)]
    )
    if clear_collection:
        outputs.clear()
    return found


def last_dimension(shape: tf.TensorShape, min_rank: int = 1) -> int:
    """The size of the last axis, which must be known."""
    if shape.rank is None or shape.rank < min_rank or shape[-1] is None:
        raise ValueError(f"{shape} needs a rank of at least {min_rank} and a known last size.")
    return int(shape[-1])


def analyze_vars(variables: Sequence[tf.Variable], print_info: bool = False) -> tuple[int, int]:
    """The number of values in `variables`, and of their bytes."""
    sizes = [each.shape.num_elements() for each in variables]
    total = sum(size * each.dtype.size for size, each in zip(sizes, variables, strict=True))
    if print_info:
        for size, each in zip(sizes, variables, strict=True):
            print(f"{each.name} ({each.dtype.name} {each.shape}): {size} values")
        print(f"In all: {sum(sizes)} values, {total} bytes")
    return sum(sizes), total

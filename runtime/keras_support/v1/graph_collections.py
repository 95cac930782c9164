"""TF1's collections under a key that is known only when the code runs. They last for one step."""

from collections.abc import Callable, Iterable
from typing import Any

from .._core import step, weights
from .._distribute import updates


class GraphKeys:
    """The keys of the standard collections."""

    GLOBAL_VARIABLES = "variables"
    TRAINABLE_VARIABLES = "trainable_variables"
    LOCAL_VARIABLES = "local_variables"
    MODEL_VARIABLES = "model_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    REGULARIZATION_LOSSES = "regularization_losses"
    LOSSES = "losses"
    UPDATE_OPS = "update_ops"
    GLOBAL_STEP = "global_step"
    SUMMARIES = "summaries"
    WEIGHTS = "weights"
    BIASES = "biases"


_COMPUTED: dict[str, Callable[[Any], list[Any]]] = {
    "variables": weights.all_weights,
    "trainable_variables": weights.trainable_weights,
    "regularization_losses": weights.regularization_losses,
    "update_ops": updates.update_statistics,
    "global_step": lambda _: [step.get_global_step()],
}


def get_collection(key: str, scope: str | None = None) -> list[Any]:
    """What was collected under `key`; with `scope`, the items whose names match that pattern."""
    if key in _COMPUTED:
        return _COMPUTED[key](scope)
    deferred = step.collection(f"{key}:updates")  # Batch norm may name a collection of its own.
    if deferred:
        return updates.run_deferred(deferred, scope)
    items = step.collection(key)
    if not scope:
        return list(items)
    return [x for x in items if hasattr(x, "name") and weights.in_scope(x.name, scope)]


def add_to_collection(name: str, value: Any) -> None:
    """Keep `value` under `name` until this step ends."""
    step.collection(name).append(value)
    this = step.current()
    if name == GraphKeys.UPDATE_OPS and this.trace is not None:  # Elsewhere it has run already.
        this.statistics_updates.append((f"{this.op_prefix}update", value))


def add_to_collections(names: str | Iterable[str], value: Any) -> None:
    """`add_to_collection` for each of `names`."""
    for name in [names] if isinstance(names, str) else dict.fromkeys(names):
        add_to_collection(name, value)


def model_variables(scope: str | None = None) -> list[Any]:
    """The variables that slim's layers and `model_variable` have made."""
    return get_collection("model_variables", scope)


def local_variables(scope: str | None = None) -> list[Any]:
    """The variables that are not saved, such as a metric's totals."""
    return get_collection("local_variables", scope)


def moving_average_variables(scope: str | None = None) -> list[Any]:
    """The variables of which an `ExponentialMovingAverage` keeps a shadow."""
    return get_collection("moving_average_variables", scope)

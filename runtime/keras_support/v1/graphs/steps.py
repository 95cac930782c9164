"""Steps: functions that name some results of a `FedModel`, and compute them when called."""

import contextlib
import contextvars
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tensorflow as tf

from ..._distribute.step_trace import components
from . import feeds
from .fed_model import FedModel, for_real
from .running import Feed, graph_behind


@dataclasses.dataclass
class Wishes:
    """What the code of a step has asked for, besides its results."""

    feed: dict[Any, Any] = dataclasses.field(default_factory=dict)
    updates: list[Any] = dataclasses.field(default_factory=list)


_wishes: contextvars.ContextVar[Wishes | None] = contextvars.ContextVar("wishes", default=None)


@contextlib.contextmanager
def hearing_wishes() -> Iterator[Wishes]:
    wishes = Wishes()
    token = _wishes.set(wishes)
    try:
        yield wishes
    finally:
        _wishes.reset(token)


def _current_wishes(asker: str) -> Wishes:
    if (wishes := _wishes.get()) is None:
        raise RuntimeError(f"`{asker}` belongs in a function that is a `compiled_step`.")
    return wishes


def take_inputs(values: Mapping[Any, Any]) -> None:
    """Give inputs of the model their values for this `compiled_step`. None gives none."""
    given = ((key, value) for key, value in values.items() if value is not None)
    _current_wishes("take_inputs").feed.update(given)


def run_updates(*updates: Any) -> None:
    """Have this `compiled_step` make these updates, though it does not return them."""
    _current_wishes("run_updates").updates += updates


def computed(model: FedModel, results: Any, updates: list[Any], feed: Feed) -> Any:
    """The values of `results`, from one step of `model` that also makes `updates`."""
    if not updates:
        return for_real(lambda: model.take_step(results, feed))
    listed = type(results) in (list, tuple)  # A flat list is the quickest to fetch.
    fetches = [*updates, *(results if listed else [] if results is None else [results])]
    values = for_real(lambda: model.take_step(fetches, feed))[len(updates) :]
    return type(results)(values) if listed else next(iter(values), None)


def compiled_step(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function that names results of a model compute them.

    They come back as NumPy values in the same nest, with None for an update. The inputs come from
    `take_inputs`, or from the keyword `feed`. Only the updates that it returns or gives to
    `run_updates` run. A step that trains divides its batch, and all workers get the same values.
    """

    @functools.wraps(function)
    def wrapper(*args: Any, feed: Feed = None, **kwargs: Any) -> Any:
        with hearing_wishes() as wishes:
            results = function(*args, **kwargs)
        models = [each for each in args if isinstance(each, FedModel)]
        wanted = [] if models else components([wishes.updates, results])
        graphs = filter(None, map(graph_behind, wanted))
        model = next(iter([*models, *(graph.model for graph in graphs)]), None)
        if model is None:  # Variables alone need no model.
            return for_real(
                lambda: tf.nest.map_structure(lambda x: feeds.fetched_value(x, {}), results)
            )
        return computed(model, results, wishes.updates, {**wishes.feed, **(feed or {})})

    wrapper.step_code = function  # type: ignore[attr-defined]
    return wrapper

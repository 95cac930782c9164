"""Gives the ops that a block makes the gradients of other ops, or registered ones."""

import contextlib
import contextvars
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import tensorflow as tf

from .._core import step
from .._private import internals, trace_internals

F = TypeVar("F", bound=Callable[..., Any])

# The ops that TensorFlow now makes where it made these.
_SUCCESSORS = {"Add": "AddV2", "Select": "SelectV2", "BatchMatMul": "BatchMatMulV2"}
# For each open block, outermost first: what makes it hold in the graph that is being traced.
_open: contextvars.ContextVar[tuple[Callable[[], None], ...]] = contextvars.ContextVar(
    "overrides", default=()
)


def register_gradient(op_type: str) -> Callable[[F], F]:
    """`tf.RegisterGradient` for a model's code, which runs again for each trace."""

    def register(gradient: F) -> F:
        for name in (f"{op_type}_{x}" if x else op_type for x in itertools.count()):
            with contextlib.suppress(KeyError):  # The name is taken.
                tf.RegisterGradient(name)(gradient)
                break
        if step.running_step() is not None:
            step.collection(f"gradient:{op_type}").append(name)
        return gradient

    return register


def _registered(name: str) -> str:
    this = step.running_step()
    return str((this.collected.get(f"gradient:{name}") or [name])[-1]) if this else name


@contextlib.contextmanager
def gradient_override_map(op_type_map: Mapping[str, str]) -> Iterator[None]:
    """Inside this, an op of a key's type gets the gradient that is registered under the value.

    That holds in the loops and branches of the block too.
    """
    if internals.current_graph() is None:
        raise RuntimeError(
            "gradient_override_map needs ops that are being traced. Move the block into the "
            "model's code, and do not run that eagerly."
        )
    names = {kind: _registered(name) for kind, name in op_type_map.items()}
    names = {new: names[old] for old, new in _SUCCESSORS.items() if old in names} | names
    graphs: set[tf.Graph] = set()

    def cover() -> None:
        graph = internals.current_graph()
        if graph is not None and graph not in graphs:
            graphs.add(graph)
            stack.enter_context(graph.gradient_override_map(names))

    def before_op(_: str, tensor: Any) -> Any:
        for each in _open.get():
            each()
        return tensor

    with contextlib.ExitStack() as stack, trace_internals.replacing_inputs(before_op):
        stack.callback(_open.reset, _open.set((*_open.get(), cover)))
        before_op("", None)
        yield

"""The scope that a step is in: the prefix and the defaults of the weights that it makes."""

import dataclasses
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .._core import step
from .graph_collections import get_collection

# TF1's options for where and how a variable is stored. The strategy decides that now.
PLACEMENT_OPTIONS = frozenset(
    ("caching_device", "use_resource", "validate_shape", "synchronization", "aggregation")
)


@dataclasses.dataclass
class Scope:
    """A name, and the defaults that whatever is made under it inherits."""

    name: str = ""
    reuse: bool | str = False
    initializer: Any = None
    regularizer: Any = None
    constraint: Any = None
    dtype: tf.DType = tf.float32
    partitioner: Any = None
    custom_getter: Callable[..., Any] | None = None
    original_name_scope: str = ""
    # These chose where and how a variable was stored, which the strategy now decides.
    caching_device: Any = None
    use_resource: bool | None = None

    @property
    def prefix(self) -> str:
        return f"{self.name}/" if self.name else ""

    def reuse_variables(self) -> None:
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        self.regularizer = regularizer

    def set_partitioner(self, partitioner: Any) -> None:
        self.partitioner = partitioner

    def set_dtype(self, dtype: tf.DType) -> None:
        self.dtype = dtype

    def set_custom_getter(self, custom_getter: Callable[..., Any] | None) -> None:
        self.custom_getter = custom_getter

    def set_caching_device(self, caching_device: Any) -> None:
        self.caching_device = caching_device

    def set_use_resource(self, use_resource: bool | None) -> None:
        self.use_resource = use_resource

    def get_collection(self, name: str) -> list[Any]:
        return get_collection(name, self.prefix)

    def trainable_variables(self) -> list[tf.Variable]:
        return self.get_collection("trainable_variables")

    def global_variables(self) -> list[tf.Variable]:
        return self.get_collection("variables")


def open_attributes() -> list[Any]:
    """The attributes of the model that are being called. They keep the weights made inside."""
    return step.collection("open_attributes")


def for_this_step(purpose: str) -> dict[int, Any]:
    """Where a step keeps what it knows of layers that outlast it, by their ids."""
    found: list[dict[int, Any]] = step.collection(f"layers: {purpose}")
    found += [] if found else [{}]
    return found[0]


def current_scope() -> Scope:
    """The innermost open `variable_scope`, or the step's root."""
    this = step.current()
    if this.scope is None:
        this.scope = Scope()
    scope: Scope = this.scope
    return scope

"""The base of a program's own optimizers, with the methods that TF1 had them fill in."""

import abc
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from .._core import hooks, step, variables
from .._core.indexed_slices import sum_duplicates
from .._core.update_kernels import run_op
from .._distribute import updates
from ..optimizers.base_optimizer import Minimizer, Pairs


class _BaseOfAll(abc.ABCMeta):
    """TF1's stock optimizers had the same base as a program's own, and programs test for it."""

    def __subclasscheck__(cls, kind: type) -> bool:
        if cls is CustomOptimizer and issubclass(kind, Minimizer):
            return not hasattr(kind, "of_keras_2")
        return super().__subclasscheck__(kind)


class CustomOptimizer(Minimizer, metaclass=_BaseOfAll):
    """Override `apply_gradients`, or else `_create_slots` and the methods that apply one gradient.

    Those are `_resource_apply_dense` and `_resource_apply_sparse`, or the two without "resource".
    `compile` takes it like a Keras optimizer.
    """

    _name, _use_locking = "Optimizer", False
    built = False

    def __init__(self, use_locking: bool, name: str) -> None:
        self._name, self._use_locking = name, use_locking
        hooks.observer.optimizer(self)

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        is_rate = isinstance(value, keras.optimizers.schedules.LearningRateSchedule)
        is_ours = is_rate and hasattr(value, "begin_update") and step.running_step()
        return value(step.get_global_step()) if is_ours else value

    def build(self, variables: Any) -> None:
        """Keras's callbacks ask for this. The first update makes the state."""

    def get_name(self) -> str:
        return self._name

    def _create_slots(self, var_list: Sequence[tf.Variable]) -> None:
        """Make the state, with `_zeros_slot` and the like."""

    def _prepare(self) -> None:
        """Compute what all updates of a step share."""

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        """Update the state that belongs to no weight."""

    def _update_all(self, pairs: Pairs) -> None:
        self._create_slots([weight for _, weight in pairs])
        self._prepare()
        self._finish([self._update_one(*pair) for pair in pairs], self._name)

    def _update_one(self, gradient: Any, weight: tf.Variable) -> Any:
        # TF1 had two kinds of variable, and a program may serve either.
        if isinstance(gradient, tf.IndexedSlices):
            try:
                return self._resource_apply_sparse_duplicate_indices(
                    gradient.values, weight, gradient.indices
                )
            except NotImplementedError:
                return self._apply_sparse_duplicate_indices(gradient, weight)
        try:
            return self._resource_apply_dense(gradient, weight)
        except NotImplementedError:
            return self._apply_dense(gradient, weight)

    def _resource_apply_sparse_duplicate_indices(self, grad: Any, handle: Any, indices: Any) -> Any:
        rows = sum_duplicates(tf.IndexedSlices(grad, indices))
        return self._resource_apply_sparse(rows.values, handle, rows.indices)

    def _apply_sparse_duplicate_indices(self, grad: tf.IndexedSlices, var: tf.Variable) -> Any:
        return self._apply_sparse(sum_duplicates(grad), var)

    def _unwritten(self, *_: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} cannot apply this kind of gradient.")

    _apply_dense = _apply_sparse = _resource_apply_dense = _resource_apply_sparse = _unwritten

    def _zeros_slot(self, var: tf.Variable, slot_name: str, op_name: str) -> tf.Variable:
        return self._slot(var, slot_name, op_name)

    def _get_or_make_slot(self, var: Any, val: Any, slot_name: str, op_name: str) -> tf.Variable:
        return self._slot(var, slot_name, op_name, variables.constant_function(val))

    def _get_or_make_slot_with_initializer(
        self, var: Any, initializer: Any, shape: Any, dtype: Any, slot_name: str, op_name: str
    ) -> tf.Variable:
        if not callable(initializer):
            return self._get_or_make_slot(var, initializer, slot_name, op_name)
        kind = tf.as_dtype(dtype).name
        return self._slot(var, slot_name, op_name, lambda: initializer(tuple(shape), dtype=kind))

    def _create_non_slot_variable(
        self, initial_value: Any, name: str, colocate_with: Any = None
    ) -> tf.Variable:
        return self._scalar(name, initial_value)

    def _get_non_slot_variable(self, name: str, graph: Any = None) -> tf.Variable | None:
        return self._state().scalars.get(name)

    def _call_if_callable(self, param: Any) -> Any:
        return param() if callable(param) else param

    def _assert_valid_dtypes(self, tensors: Sequence[Any]) -> None:
        for tensor in tensors:
            if not tensor.dtype.is_floating:
                raise ValueError(f"Only floating point values can be trained, not {tensor.dtype}.")

    variables = Minimizer.state_variables


def update_kernel(name: str) -> Callable[..., Any]:
    """A kernel such as "ResourceApplyAdam", taking variables and positional arguments."""
    kernel = getattr(tf.raw_ops, name)

    @step.effect
    def apply(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip(inspect.signature(kernel).parameters, args, strict=False)) | kwargs
        weight = updates.tf_variable(given["var"])
        for key, value in given.items():
            if key not in _VALUES and isinstance(updates.tf_variable(value), tf.Variable):
                given[key] = updates.tf_variable(value).handle
        if not isinstance(weight, tf.Variable):  # It is a handle.
            return kernel(**given) if step.current().training else tf.no_op()
        if step.current().training:
            run_op(name, weight, **given)
        return weight.read_value()

    return apply


# The parameters that a kernel only reads, though they may be given variables.
_VALUES = {"lr", "alpha", "momentum", "beta1_power", "beta2_power", "global_step", "grad", "delta"}
_VALUES |= {"beta1", "beta2", "rho", "epsilon", "l1", "l2", "lr_power", "l2_shrinkage"}

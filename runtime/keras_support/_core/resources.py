"""What a SavedModel must hold beside its functions."""

import gc
from typing import Any

import tensorflow as tf


def read_by(functions: list[Any]) -> list[Any]:
    """The variables and lookup tables that `functions` read. Saving needs an owner for each."""
    variables = {id(variable): variable for each in functions for variable in each.variables}
    handles = {id(tensor) for each in functions for tensor in each.captured_inputs}
    kind = tf.saved_model.experimental.TrackableResource
    # A table may be a global of the program, and its handle does not lead back to it.
    tables = (each for each in gc.get_objects() if issubclass(type(each), kind))
    return [*variables.values(), *(x for x in tables if id(x.resource_handle) in handles)]

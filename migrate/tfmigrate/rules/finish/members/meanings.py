"""Members that a replacement has under their old names, but not with their old meanings.

A member that keras_support defines was written to match. One that it inherits from Keras was not:
the public ones that the old classes also had are compared here, and private ones are not trusted.
"""

from tfmigrate.analysis.catalog import past_classes, runtime
from tfmigrate.analysis.catalog.runtime import Found, Lineage

Change = tuple[str, str]  # The message, and the remedy if the code's own will not do.

_FOR_NAMES = "For its name, use keras_support.weight_name."
OP_OF_A_POSSIBLE_VARIABLE = ("if this is a variable, it no longer has an `op`", _FOR_NAMES)
_NO_GRAPH = "a variable belongs to no graph now"
_NOT_RECORDED = "a layer that is called on tensors no longer records them"
_CHANGED: dict[str, dict[str, Change]] = {
    runtime.VARIABLE: {
        "op": (f"{_NO_GRAPH}, and has no `op`", _FOR_NAMES),
        "graph": (f"{_NO_GRAPH}, so its `graph` is None", ""),
        "initial_value": ("a variable no longer keeps its `initial_value`", "Keep it yourself."),
        "eval": (f"{_NO_GRAPH}, so `eval` fails", "Use `numpy()`."),
        "to_proto": (f"{_NO_GRAPH}, so `to_proto` fails", ""),
    },
    "keras.Layer": {
        "add_metric": ("`add_metric` now raises an error", "Make the metric in `__init__`."),
    },
    "keras_support.optimizers.Optimizer": {
        "variables": ("`variables` is now Keras's own state", "Call `state_variables()`."),
        "set_weights": ("`set_weights` now sets only Keras's own state", ""),
    },
    "keras_support.v1.ScopedLayer": {
        "input": (_NOT_RECORDED, "Keep the tensor yourself."),
        "output": (_NOT_RECORDED, "Keep the tensor yourself."),
    },
}
# Private members of Keras that hold what they did.
_SAME = {"_name", "_trainable", "_activity_regularizer", "_build_input_shape"}


def change_in(lineage: Lineage, found: Found, member: str) -> Change | None:
    """How reading `member` differs from what it did."""
    assert found.owner is not None
    if found.owner.is_ours:
        return None
    for kind in lineage:
        if member in _CHANGED.get(kind.name, ()):
            return _CHANGED[kind.name][member]
    private = member.startswith("_") and member in past_classes.every_member()
    if private and member not in _SAME and found.owner.name != runtime.VARIABLE:
        return f"`{member}` is private to Keras, and may not hold what it did", ""
    return None

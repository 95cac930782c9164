"""The names that Keras and the support package use on layers and models."""

import functools

from tfmigrate.analysis.catalog import runtime

# Keras sets or looks for these on a model, though its class does not have them.
_ON_MODELS = ("history", "inputs", "loss", "optimizer", "outputs", "training")


@functools.cache
def _members(*classes: str) -> frozenset[str]:
    kinds = [each for each in map(runtime.look_up, classes) if isinstance(each, runtime.Kind)]
    assert len(kinds) == len(classes)
    names = (name for kind in runtime.lineage_of(*kinds) for name in kind.described.members)
    # Only layers of some kinds have an `activation`, and programs have many.
    return frozenset(name for name in names if not name.startswith("__")) - {"activation"}


def layer_members() -> frozenset[str]:
    return _members("keras_support.v1.scoped.Network")


def model_members() -> frozenset[str]:
    bases = ("keras_support.v1.StepModel", "keras_support.v1.OutputsModel")
    return _members(*bases).union(_ON_MODELS)

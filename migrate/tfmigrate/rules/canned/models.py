"""Makes the Keras model for a canned Estimator whose defaults have been written out."""

from tfmigrate.context import Call
from tfmigrate.restructure.construction import Construction, estimator_kind
from tfmigrate.rules.canned.defaults import HEADED_KINDS


def describe(call: Call) -> Construction:
    family = HEADED_KINDS[call.name]
    constructor = call.rewrite(
        call.support(f"canned.{family.model}"),
        drop=["model_dir", "config", "warm_start_from", *family.optimizers],
    )
    return Construction(constructor, [f"{name}={call[name]}" for name in family.optimizers])


for _name in HEADED_KINDS:
    estimator_kind(_name, signature="**kwargs")(describe)

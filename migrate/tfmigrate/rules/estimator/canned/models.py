"""Makes the Keras model for a canned Estimator whose defaults have been written out."""

from tfmigrate.analysis.modules import module_of
from tfmigrate.engine.context import Call
from tfmigrate.rules.estimator.canned.defaults import HEADED_KINDS, is_of_contrib
from tfmigrate.rules.estimator.construction import Construction, estimator_kind


@estimator_kind(*HEADED_KINDS, signature="**kwargs")
def describe(call: Call) -> Construction:
    family = HEADED_KINDS[call.name]
    module = "contrib_canned" if is_of_contrib(call) else "canned"
    constructor = call.rewrite(
        call.support(f"v1.{module}.{family.model}"),
        drop=["model_dir", "config", "warm_start_from", *family.optimizers],
    )
    optimizers = [f"{name}={call[name]}" for name in family.optimizers if call.given(name)]
    if any("\n" in each for each in optimizers):  # Their further lines are indented for this.
        start = f"\n{call.editor.indentation(call.statement)}{module_of(call.node).indent_unit}"
        optimizers = [",".join(start + each for each in optimizers)]
    return Construction(constructor, optimizers)

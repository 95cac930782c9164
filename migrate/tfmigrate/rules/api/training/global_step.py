"""The global step is the model's own counter."""

from tfmigrate.analysis.estimators import GLOBAL_STEP
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule


@calls(*GLOBAL_STEP, signature="graph=None")
def global_step(call: Call) -> str:
    return f"{call.support('get_global_step')}()"


@name_rule(*GLOBAL_STEP)
def global_step_function(site: Site) -> str:
    return site.support("get_global_step")

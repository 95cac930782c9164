"""The global step is the model's own counter."""

from tfmigrate.context import Call, Site
from tfmigrate.registry import calls, name_rule

GLOBAL_STEP = [
    f"{module}.{verb}_global_step"
    for module in ("tf.train", "tf.contrib.framework", "tf.contrib.slim")
    for verb in ("get", "get_or_create", "create")
]


@calls(*GLOBAL_STEP, signature="graph=None")
def global_step(call: Call) -> str:
    return f"{call.support('get_global_step')}()"


@name_rule(*GLOBAL_STEP)
def global_step_function(site: Site) -> str:
    return site.support("get_global_step")

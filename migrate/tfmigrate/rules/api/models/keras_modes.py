"""Writes out the mode of a tf.keras layer that is called without `training`.

In a model function it was inference, or the learning phase. Keras 3 would hand down the model's.
"""

import ast
import functools
import re

from tfmigrate.analysis.project import Project
from tfmigrate.analysis.sessions.tf1_names import LEARNING_PHASE
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import node_rule
from tfmigrate.rules.api.models.keras_layers import is_inside_layer, is_layer, keras_name
from tfmigrate.rules.api.models.statistics import NEVER_IN_TRAINING

_HAS_MODE = re.compile(r"layers\.(\w*Dropout\w*|GaussianNoise|BatchNormalization)")
_HAS_NO_MODE = re.compile(r"layers\.(Dense\w*|Conv\dD|\w*Pool\w*|Flatten|Reshape|Embedding)")


@functools.lru_cache(maxsize=1)
def _is_mode_fed(project: Project) -> bool:
    return any(LEARNING_PHASE in module.text for module in project.modules.values())


@node_rule(ast.Call)
def mode(site: Site) -> str | None:
    if len(site.node.args) != 1 or not is_layer(site, site.node.func) or is_inside_layer(site):
        return None
    if not (call := site.context.try_call(site.node, "inputs, **options")):
        return None
    kinds = [keras_name(made.name) for made in site.project.made(site.node.func)]
    if "training" in call.arguments or (kinds and all(map(_HAS_NO_MODE.fullmatch, kinds))):
        return None
    if site.project.calls_any("backend.set_learning_phase"):
        return call.rewrite(add={"training": f"{site.support('layers.learning_phase')}()"})
    if _is_mode_fed(site.project):
        return call.rewrite(add={"training": f"{site.support('v1.fed_learning_phase')}()"})
    if not any(map(_HAS_MODE.fullmatch, kinds)):
        return None
    site.report(NEVER_IN_TRAINING, "this layer is not given `training`")
    return call.rewrite(add={"training": "False"})

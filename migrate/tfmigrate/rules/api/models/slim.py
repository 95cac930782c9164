"""slim, tf_slim, contrib.layers and the variable functions of contrib.framework."""

import ast

from tfmigrate.engine.context import Site, Unsupported
from tfmigrate.engine.registry import name_rule, node_rule
from tfmigrate.engine.tables import equivalents, same_names, within
from tfmigrate.rules.api.models.contrib_paths import SLIM, framework_module, layers_module
from tfmigrate.rules.api.models.layers import BATCH_NORM_OPTION

_LAYERS = same_names(
    "v1.slim",
    """
    avg_pool2d avg_pool3d batch_norm bias_add conv1d conv2d conv2d_transpose conv3d
    conv3d_transpose convolution dropout flatten fully_connected layer_norm linear max_pool2d
    max_pool3d maxout one_hot_encoding relu relu6 repeat separable_conv2d softmax stack unit_norm
    """,
)
_LAYERS |= {
    name.replace("conv", "convolution"): target
    for name, target in _LAYERS.items()
    if "conv" in name and name != "convolution"
}
_VARIABLES = """
    add_model_variable filter_variables get_local_variables get_model_variables
    get_trainable_variables get_unique_variable get_variables get_variables_by_name
    get_variables_by_suffix get_variables_to_restore local_variable model_variable variable
"""
_ARG_SCOPES = "add_arg_scope arg_scope arg_scope_func_key current_arg_scope has_arg_scope"
_UTILITIES = "collect_named_outputs convert_collection_to_dict last_dimension"

NAMES = {
    **within(layers_module("layers"), _LAYERS),
    **within(layers_module("normalization"), same_names("v1.slim", "group_norm instance_norm")),
    **within(layers_module("encoders"), same_names("v1.slim", "embed_sequence")),
    **within(layers_module("utils"), same_names("v1.slim", _UTILITIES)),
    **within(framework_module("variables"), same_names("v1.slim", _VARIABLES)),
    **within(framework_module("arg_scope"), same_names("v1.slim", _ARG_SCOPES)),
    f"{SLIM}.model_analyzer.analyze_vars": "v1.slim.analyze_vars",
}
equivalents(NAMES)


@name_rule(f"{SLIM}.*")
def left_in_slim(site: Site) -> str | None:
    """The local name `slim` is about to mean keras_support's module, which lacks this one."""
    return site.spell(site.name) if site.text().startswith("slim.") else None


_LOST_OPTIONS = ("zero_debias_moving_mean", "renorm")


@node_rule(ast.keyword, ast.Dict, words=_LOST_OPTIONS)
def batch_norm_option(site: Site) -> None:
    """These reach `batch_norm` through scopes and dicts, so they are looked for everywhere."""
    node = site.node
    if isinstance(node, ast.keyword):
        given = {node.arg: node.value}
    else:
        given = {getattr(k, "value", None): v for k, v in zip(node.keys, node.values, strict=True)}
    for option in _LOST_OPTIONS:
        if getattr(given.get(option), "value", None) is True and _uses_slim(site):
            raise Unsupported(f"batch normalization is given `{option}`", code=BATCH_NORM_OPTION)


def _uses_slim(site: Site) -> bool:
    return not NAMES.keys().isdisjoint(site.project.called_names())

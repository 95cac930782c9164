"""The second derivative of `tf.nn.moments` has changed, which a gradient penalty sees."""

import ast

from tfmigrate.analysis.modules import followed
from tfmigrate.analysis.node_forms import keyword_value, positional
from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Context, constant
from tfmigrate.engine.registry import project_rule

OTHER_SECOND_DERIVATIVE = Code(
    "TFM304",
    Severity.WARNING,
    "A gradient penalty through this layer trains differently",
    "With an epsilon below 1.001e-5, Keras 2's LayerNormalization held the mean constant in its "
    "second derivative. Keras 3 has the exact one. Values and first gradients are the same.",
    "Nothing is needed unless a loss depends on a gradient through this layer. To keep the old "
    "numbers then, normalize with keras_support.moments.",
)
_LEAST_FUSED_EPSILON = 1.001e-5
_LAYERS = ("keras.layers.LayerNormalization", "tf.keras.layers.LayerNormalization")


@project_rule
def moments_differentiated_twice(context: Context) -> None:
    project = context.project
    if not _may_differentiate_twice(project):
        return
    for call in project.calls_of("tf.nn.moments"):
        context.editor(call).replace(call.func, context.support(call, "distribute.moments"))
    for call in project.calls_of(*_LAYERS):
        if not _was_fused(call):
            context.report(OTHER_SECOND_DERIVATIVE, call, "its second derivative has changed")


def _may_differentiate_twice(project: Project) -> bool:
    """Gradients by all the trainable weights are taken to be an optimizer's."""
    names = "keras_support.gradients", "keras_support.gradients_like"
    sources = (keyword_value(x, "xs") or positional(x, 1) for x in project.calls_of(*names))
    return not all(
        x and project.called(followed(x)).endswith(".trainable_weights") for x in sources
    )


def _was_fused(layer: ast.Call) -> bool:
    given = keyword_value(layer, "epsilon") or positional(layer, 1)
    epsilon = 1e-3 if given is None else constant(followed(given))
    return isinstance(epsilon, float) and epsilon >= _LEAST_FUSED_EPSILON

"""Ops whose gradients have changed, or their second derivatives, which a gradient penalty sees."""

import ast
import functools

from tfmigrate.analysis.modules import followed, parent
from tfmigrate.analysis.node_forms import all_arguments, keyword_value, positional
from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Context, Site, constant
from tfmigrate.engine.registry import calls, name_rule, node_rule, project_rule

OTHER_DERIVATIVE = Code(
    "TFM305",
    Severity.ERROR,
    "A derivative of a matrix has changed",
    "TensorFlow 1 transposed the gradient of an adjoint inverse by mistake, and so got the second "
    "derivative of a determinant wrong. Today's is undefined where singular values are equal.",
    "Remove the TODO if no loss depends on that derivative. Otherwise compute the determinant from "
    "`tf.linalg.lu` or `tf.linalg.cholesky`, and expect other numbers than TensorFlow 1 gave.",
    before="(slopes,) = tf.gradients(tf.matrix_determinant(x), [x])",
)
_LEAST_FUSED_EPSILON = 1.001e-5


def _is_old_model_code(site: Site) -> bool:
    return not site.was_converted and site.in_model


@name_rule("tf.math.xlogy", "tf.math.xlog1py", "tf.math.cumprod", "tf.nn.elu", "tf.dynamic_stitch")
def old_gradient(site: Site) -> str | None:
    if site.name == "tf.nn.elu" and not _may_differentiate_twice(site.project):
        return None
    if site.name == "tf.math.cumprod" and site.context.run.is_from_tf1:
        return None  # A factor of 0 gave NaN then, so no program relied on it.
    return site.support(f"v1.ops.{site.member}") if _is_old_model_code(site) else None


@node_rule(ast.Call)
def elu_in_layer(site: Site) -> None:
    project, call = site.project, site.node
    if not _has_old_elu(site):
        return
    if not project.called(call).startswith(("keras.", "tf.keras.", "keras_support.")):
        return
    for value in all_arguments(call):
        is_setting = value is keyword_value(call, "activation") and not project.name_of(value)
        if _is_elu(value):
            site.editor.replace(value, site.support("v1.ops.elu"))
        elif any(map(_is_elu, project.values_of(value))) or (
            is_setting and not isinstance(value, ast.Constant)
        ):
            site.editor.wrap(value, f"{site.support('v1.ops.with_old_elu')}({{}})")


@name_rule("keras.activations.elu", "tf.keras.activations.elu")
def elu_function(site: Site) -> str | None:
    return site.support("v1.ops.keras_elu") if _has_old_elu(site) else None


@name_rule("keras.layers.ELU", "tf.keras.layers.ELU")
def elu_layer(site: Site) -> str | None:
    differs = _may_differentiate_twice(site.project) and _is_old_model_code(site)
    return site.support("v1.subclassing.ELU") if differs else None


def _has_old_elu(site: Site) -> bool:
    is_old = not site.context.run.originals[site.editor.module.path].is_converted
    return is_old and _may_differentiate_twice(site.project)


def _is_elu(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value == "elu"


@name_rule("tf.linalg.det", "tf.linalg.slogdet", "tf.linalg.inv")
def matrix_derivative(site: Site) -> None:
    if site.name == "tf.linalg.inv":
        adjoint = keyword_value(parent(site.node), "adjoint") or positional(parent(site.node), 1)
        differs = site.context.run.is_from_tf1 and constant(adjoint, False)
    else:
        differs = _may_differentiate_twice(site.project)
    if differs and _is_old_model_code(site):
        site.report(OTHER_DERIVATIVE, f"a loss may depend on a changed derivative of {site.name}")


@calls(
    "keras.layers.LayerNormalization",
    "tf.keras.layers.LayerNormalization",
    signature="axis=-1, epsilon=0.001, center=True, scale=True, **more",
    unpacking=True,
)
def layer_normalization(call: Call) -> str | None:
    is_new = call.was_converted
    fuses = not call.context.run.is_from_tf1
    if is_new or not _may_differentiate_twice(call.project) or (fuses and _was_fused(call)):
        return None
    layer = call.support("v1.subclassing.LayerNormalization")
    return call.rewrite(layer, by_position=2, add={"fuses": "True"} if fuses else {})


@project_rule
def moments_differentiated_twice(context: Context) -> None:
    if _may_differentiate_twice(context.project):
        for call in context.project.calls_of("tf.nn.moments"):
            context.editor(call).replace(call.func, context.support(call, "distribute.moments"))


@functools.lru_cache(maxsize=1)
def _may_differentiate_twice(project: Project) -> bool:
    """Gradients by all the trainable weights are taken to be an optimizer's."""
    names = "keras_support.gradients", "keras_support.gradients_like"
    sources = (keyword_value(x, "xs") or positional(x, 1) for x in project.calls_of(*names))
    return not all(
        x and project.called(followed(x)).endswith(".trainable_weights") for x in sources
    )


def _was_fused(layer: Call) -> bool:
    given = layer.arguments.get("epsilon")
    epsilon = 1e-3 if given is None else constant(followed(given))
    is_plain = layer.constant("axis", -1) == -1 and not layer.arguments.keys() & {"dtype", "**"}
    return is_plain and isinstance(epsilon, float) and epsilon >= _LEAST_FUSED_EPSILON

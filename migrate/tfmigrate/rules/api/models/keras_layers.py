"""`tf.keras` layers and models that are made inside a model function."""

import ast
import re

from tfmigrate.analysis.flow import Class, Instance
from tfmigrate.analysis.modules import ancestors, is_called, parent
from tfmigrate.analysis.project import Project
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import node_rule

_MODELS = ("Sequential", "Model", "models.Sequential", "models.Model")
_BASES = {
    "layers.Layer": "v1.subclassing.Layer",
    "Model": "v1.subclassing.Model",
    "models.Model": "v1.subclassing.Model",
}
_WEIGHTLESS = re.compile(
    r"layers\.(\w*(Pool|Dropout|Cropping|Padding|UpSampling|Gaussian)\w*|Flatten|Reshape|Permute"
    r"|Activation|ReLU|LeakyReLU|ELU|Softmax|Lambda|Masking|RepeatVector|Add|Subtract|Multiply"
    r"|Average|Maximum|Minimum|Concatenate|Dot|Input\w*|DenseFeatures)"
)
_RECURRENT = re.compile(r"layers\.(LSTM|GRU|SimpleRNN|RNN|ConvLSTM2D|Bidirectional)")
_WEIGHT_LISTS = ("variables", "weights", "trainable_variables", "trainable_weights")


def keras_name(name: str) -> str:
    """A name under tf.keras without that prefix, or ""."""
    found = re.fullmatch(r"(?:tf\.(?:contrib\.|python\.)?)?keras\.(.*)", name)
    return found[1] if found else ""


def is_keras_1(site: Site) -> bool:
    """Whether the call is of tf.keras as TensorFlow 1 had it."""
    return site.context.is_tf1(site.node.func)


def may_be_compiled(project: Project) -> bool:
    """Whether a layer that is made outside a model function may be in `model_to_estimator`'s."""
    return bool(project.calls_of("tf.keras.estimator.model_to_estimator"))


def _is_layer_class(name: str) -> bool:
    if name.startswith("keras_support.v1.rnn.CuDNN"):
        return True
    name = keras_name(name)
    package, _, last = name.rpartition(".")
    return name in _MODELS or (package.startswith(("layers", "applications")) and last[0].isupper())


def _extends_keras(project: Project, node: ast.ClassDef) -> bool:
    bases = project.outside_bases(node)
    return any(_is_layer_class(x) or x.startswith("keras_support.v1.subclassing.") for x in bases)


def _makes_layer(project: Project, call: ast.AST) -> bool:
    if not isinstance(call, ast.Call):
        return False
    classes = [value for value in project.flow.values(call.func) if isinstance(value, Class)]
    own = bool(classes) and all(_extends_keras(project, each.node) for each in classes)
    return own or _is_layer_class(project.called(call))


def _has_owner(site: Site) -> bool:
    """Whether another layer holds the one that is made here."""
    above = parent(site.node)
    while isinstance(above, ast.List | ast.Tuple | ast.keyword):
        above = parent(above)
    if isinstance(above, ast.Call) and above.func is not site.node:
        called = site.project.called(above)
        if called == "keras_support.v1.keep_layer" or _is_layer_class(called):
            return True
    return is_inside_layer(site)


def is_inside_layer(site: Site) -> bool:
    classes = [each for each in ancestors(site.node) if isinstance(each, ast.ClassDef)]
    return bool(classes) and _extends_keras(site.project, classes[0])


def kept(site: Site, text: str) -> str:
    """`text`, which makes the same layer as the call at `site`, as a part of the model."""
    name = keras_name(site.project.called(site.node))
    if not _makes_layer(site.project, site.node) or _WEIGHTLESS.fullmatch(name):
        return text
    if not site.in_model and may_be_compiled(site.project):
        return text
    old_cell = _RECURRENT.fullmatch(name) and (site.context.run.source_version or "2")[0] == "1"
    around = site.project.called(parent(site.node))
    wrapped = around.endswith(("keras_support.v1.keep_layer", "layers.Bidirectional"))
    if wrapped or (_has_owner(site) and not old_cell):
        return text
    return f"{site.support('v1.keep_layer')}({text}{', names_cell=False' if old_cell else ''})"


@node_rule(ast.ClassDef)
def subclass(site: Site) -> None:
    methods = [each for each in site.node.body if isinstance(each, ast.FunctionDef)]
    for base in site.node.bases:
        equivalent = _BASES.get(keras_name(site.project.name_of(base)))
        used = (Site(site.context, each.body[0]).in_model for each in methods)
        if equivalent and (may_be_compiled(site.project) or any(used)):
            site.editor.replace(base, site.support(equivalent))


def is_layer(site: Site, node: ast.expr) -> bool:
    values = site.project.flow.values(node)
    own = (_extends_keras(site.project, x.node) for x in values if isinstance(x, Instance))
    stock = (_is_layer_class(made.name) for made in site.project.made(node))
    return (any(own) or any(stock)) and site.in_model


@node_rule(ast.Attribute, members=["updates", "apply", *_WEIGHT_LISTS])
def layer_attribute(site: Site) -> str | None:
    node, above = site.node, parent(site.node)
    if not isinstance(node.ctx, ast.Load):
        return None
    if not is_layer(site, node.value):
        return None
    if node.attr == "apply":
        return site.text(node.value) if is_called(node) and site.project.made(node.value) else None
    if node.attr == "updates":
        return f"{site.support('layers.update_layer_statistics')}({site.text(node.value)})"
    if site.project.called(above) == "keras_support.v1.subclassing.tf_variables":
        return None
    return f"{site.support('v1.subclassing.tf_variables')}({site.text()})"


@node_rule(ast.Call, members=["get_updates_for", "get_losses_for"])
def layer_method(site: Site) -> str | None:
    method = site.node.func
    if not site.in_model or len(site.node.args) != 1:
        return None
    layer, inputs = site.text(method.value), site.text(site.node.args[0])
    if method.attr == "get_losses_for":
        return f"{site.support('v1.subclassing.losses_for')}({layer}, {inputs})"
    return (
        "[]" if inputs == "None" else f"{site.support('layers.update_layer_statistics')}({layer})"
    )


@node_rule(ast.Attribute, members=["set_learning_phase", "hard_sigmoid"])
def backend_function(site: Site) -> str | None:
    if not site.in_model:
        return None
    if not keras_name(site.project.name_of(site.node)):
        return None
    module = "layers" if site.node.attr == "set_learning_phase" else "v1.subclassing"
    return site.support(f"{module}.{site.node.attr}")

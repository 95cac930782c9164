"""Keras 1's arguments, which the package `keras` still translated until 2.3."""

import ast
import re

from tfmigrate.analysis.node_forms import has_starred
from tfmigrate.engine.context import Site, constant
from tfmigrate.engine.registry import node_rule

_KERNEL = (
    "init>kernel_initializer W_regularizer>kernel_regularizer b_regularizer>bias_regularizer "
    "W_constraint>kernel_constraint b_constraint>bias_constraint bias>use_bias"
)
_LAYOUT = "border_mode>padding dim_ordering>data_format"
_CONVOLUTION = r"(?:Conv|Convolution|Deconv|Deconvolution)([23])D(?:Transpose)?"
# By the class's own name, "old>new".
_RENAMED = {
    "Dense": f"output_dim>units {_KERNEL}",
    r"Conv(olution)?1D": "nb_filter>filters filter_length>kernel_size subsample_length>strides "
    f"border_mode>padding {_KERNEL}",
    _CONVOLUTION: f"nb_filter>filters subsample>strides {_LAYOUT} {_KERNEL}",
    "Embedding": "init>embeddings_initializer W_regularizer>embeddings_regularizer "
    "W_constraint>embeddings_constraint",
    "SimpleRNN|GRU|LSTM": "output_dim>units init>kernel_initializer "
    "inner_init>recurrent_initializer inner_activation>recurrent_activation "
    "W_regularizer>kernel_regularizer b_regularizer>bias_regularizer "
    "U_regularizer>recurrent_regularizer dropout_W>dropout dropout_U>recurrent_dropout",
    r"\w+Pool(ing)?1D": "pool_length>pool_size stride>strides border_mode>padding",
    r"(\w+Pool(ing)?|UpSampling|ZeroPadding|Cropping)[23]D": _LAYOUT,
    "UpSampling1D": "length>size",
    r"\w*Dropout(\dD)?": "p>rate dim_ordering>data_format",
    "GaussianNoise": "sigma>stddev",
    "PReLU": "init>alpha_initializer",
    "BatchNormalization": "beta_init>beta_initializer gamma_init>gamma_initializer",
    "Model": "input>inputs output>outputs",
}
_FORMATS = {"tf": "channels_last", "th": "channels_first"}


@node_rule(ast.Call)
def arguments(site: Site) -> None:
    name = site.project.called(site.node)
    if not name.startswith("keras."):
        return
    member = name.rpartition(".")[2]
    listed = next((x for kind, x in _RENAMED.items() if re.fullmatch(kind, member)), "")
    renamed = dict(each.split(">") for each in listed.split())
    old = [each for each in site.node.keywords if each.arg in renamed]
    for keyword in old:
        if keyword.arg == "dim_ordering":
            if (layout := constant(keyword.value)) not in _FORMATS:
                continue  # It stays, and is reported.
            site.editor.replace(keyword.value, site.literal(_FORMATS[str(layout)]))
        site.editor.rename(keyword, renamed[keyword.arg])
    if convolution := re.fullmatch(_CONVOLUTION, member):
        _kernel_size(site, int(convolution[1]), is_keras_1=bool(old))


def _kernel_size(site: Site, rank: int, is_keras_1: bool) -> None:
    """In `Conv2D(64, 3, 3)` the second 3 was the kernel's width. Now it would be the stride."""
    sizes = site.node.args[1:]
    if len(sizes) != rank or has_starred(site.node.args) or site.was_converted:
        return
    if any(each.arg in ("padding", "strides", "data_format") for each in site.node.keywords):
        return
    # Beside TensorFlow 1, the package took nothing else by position in these places.
    is_old = is_keras_1 or site.context.run.is_from_tf1
    if is_old and not any(isinstance(each, ast.Tuple | ast.List) for each in sizes):
        span, listed = site.editor.module.span, ", ".join(map(site.argument, sizes))
        site.editor.replace_between(span(sizes[0])[0], span(sizes[-1])[1], f"({listed})")


@node_rule(ast.Call, members=["fit"])
def epochs(site: Site) -> None:
    for keyword in (each for each in site.node.keywords if each.arg == "nb_epoch"):
        made = site.project.made(site.node.func.value)
        if made and all(each.name.startswith(("keras.", "tf.keras.")) for each in made):
            site.editor.rename(keyword, "epochs")

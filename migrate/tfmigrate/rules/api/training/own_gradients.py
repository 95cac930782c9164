"""Gradients that a program defines or overrides, and the kernels that it writes them with."""

import ast

from tfmigrate.analysis.modules import followed, function_of, parent, statement_of, uses_of
from tfmigrate.analysis.node_forms import assigned_name, receiver
from tfmigrate.engine.context import Site, Unsupported, constant
from tfmigrate.engine.registry import name_rule, node_rule
from tfmigrate.engine.tables import Rewrite, equivalents, rewrites, within
from tfmigrate.rules.api.models.contrib_paths import layers_module

_OVERRIDE = "gradient_override_map"
# Layers, lookups, loops and branches are no longer made of these ops.
_REPLACED_OPS = ("BiasAdd", "FusedBatchNorm", "Gather", "Enter", "Exit", "Merge", "Switch")
_WINDOW = "ksize strides padding data_format"
_KERNELS = {
    "gen_nn_ops": {
        "avg_pool_grad": ("AvgPoolGrad", f"orig_input_shape grad {_WINDOW}"),
        "elu_grad": ("EluGrad", "gradients outputs"),
        "leaky_relu_grad": ("LeakyReluGrad", "gradients features alpha"),
        "max_pool3d_grad": ("MaxPool3DGrad", f"orig_input orig_output grad {_WINDOW}"),
        "max_pool_grad": ("MaxPoolGrad", f"orig_input orig_output grad {_WINDOW}"),
        "max_pool_grad_v2": ("MaxPoolGradV2", f"orig_input orig_output grad {_WINDOW}"),
        "max_pool_grad_with_argmax": (
            "MaxPoolGradWithArgmax",
            "input grad argmax ksize strides padding include_batch_in_index",
        ),
        "max_pool_v2": ("MaxPoolV2", f"input {_WINDOW}"),
        "relu6_grad": ("Relu6Grad", "gradients features"),
        "relu_grad": ("ReluGrad", "gradients features"),
        "selu_grad": ("SeluGrad", "gradients outputs"),
        "softplus_grad": ("SoftplusGrad", "gradients features"),
    },
    "gen_math_ops": {"sigmoid_grad": ("SigmoidGrad", "y dy"), "tanh_grad": ("TanhGrad", "y dy")},
}

equivalents(within(layers_module("rev_block_lib"), {"recompute_grad": "v1.recompute_grad"}))
equivalents({"tf.python.framework.function.Defun": "v1.defun"}, any_version=True)
for _module, _kernels in _KERNELS.items():
    for _name, (_op, _parameters) in _kernels.items():
        _names = [f"tf.python.ops.{_module}.{mark}{_name}" for mark in ("", "_")]
        rewrites(_names, Rewrite(f"tf.raw_ops.{_op}", f"{_parameters} name", 0))


@name_rule("tf.RegisterGradient", any_version=True)
def registration(site: Site) -> str | None:
    """A name can be registered only once, and a model's code now runs more often."""
    is_repeated = site.in_model and not isinstance(function_of(site.node), ast.Module)
    return site.support("v1.register_gradient") if is_repeated else None


@node_rule(ast.Call, members=[_OVERRIDE])
def override(site: Site) -> str | None:
    """Whichever graph was asked, it was the one that the block added its ops to."""
    method, project = site.node.func, site.project
    if project.functions(method) or project.name_of(method).startswith("keras_support."):
        return None
    call = site.context.call(site.node, "op_type_map", _OVERRIDE)
    for key in map(constant, getattr(followed(call.arguments["op_type_map"]), "keys", ())):
        if isinstance(key, str) and key.startswith(_REPLACED_OPS):
            raise Unsupported(
                f"the gradient of {key} is overridden, and converted code makes other ops for that",
                "Wrap the calls that are meant in `tf.custom_gradient`, and convert again.",
            )
    _forget_graph(site)
    return call.rewrite(site.support(f"v1.{_OVERRIDE}"))


def _forget_graph(site: Site) -> None:
    """Remove the variable of a default graph that served for nothing else, at its first use."""
    graph = receiver(site.node)
    if not isinstance(graph, ast.Name):
        return
    made = followed(graph)
    if site.project.called(made) != "tf.get_default_graph" and getattr(made, "attr", "") != "graph":
        return
    target = assigned_name(statement_of(made))
    uses = list(uses_of(target, target.id)) if target else []
    if uses[:1] == [graph] and all(getattr(parent(x), "attr", "") == _OVERRIDE for x in uses):
        site.editor.remove(statement_of(made))

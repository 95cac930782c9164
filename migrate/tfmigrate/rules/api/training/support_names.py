"""Legacy training names whose equivalents in keras_support take the same arguments."""

import ast
import re

from tfmigrate.analysis.modules import parent
from tfmigrate.engine.context import Site, Unsupported
from tfmigrate.engine.registry import name_rule
from tfmigrate.engine.tables import same_names, within

_PRIVATE = re.compile(
    r"_(resource_)?apply_\w+|_create_slots|_prepare|_finish|_zeros_slot|_get_beta_accumulators"
    r"|_(lr|learning_rate|beta[12]|epsilon|momentum|decay|rho)(_t|_tensor)?"
)
_OPTIMIZERS = {
    "GradientDescent": "SGD",
    "Momentum": "Momentum",
    "Adagrad": "Adagrad",
    "AdagradDA": "AdagradDA",
    "Adam": "Adam",
    "RMSProp": "RMSProp",
    "Adadelta": "Adadelta",
    "Ftrl": "Ftrl",
    "ProximalGradientDescent": "ProximalSGD",
    "ProximalAdagrad": "ProximalAdagrad",
}
OPTIMIZERS = {f"tf.train.{old}Optimizer": f"optimizers.{new}" for old, new in _OPTIMIZERS.items()}
_VARIANTS = ("AdaMax", "AdamW", "LARS", "LazyAdam", "MomentumW", "Nadam")
OPTIMIZERS |= {f"tf.contrib.opt.{x}Optimizer": f"v1.{x}" for x in _VARIANTS}

_LOSSES = """
    absolute_difference add_loss cosine_distance get_losses hinge_loss huber_loss log_loss
    mean_pairwise_squared_error mean_squared_error Reduction sigmoid_cross_entropy
    softmax_cross_entropy sparse_softmax_cross_entropy
"""
_CONTRIB_LOSSES = same_names("losses", "add_loss get_losses") | {
    "get_total_loss": "losses.total_loss"
}

EQUIVALENTS = {
    **OPTIMIZERS,
    **within(("tf.losses",), same_names("losses", _LOSSES)),
    "tf.losses.compute_weighted_loss": "losses.weighted_loss",
    "tf.losses.get_total_loss": "losses.total_loss",
    "tf.train.ExponentialMovingAverage": "v1.ExponentialMovingAverage",
    "tf.python.training.moving_averages.assign_moving_average": "v1.assign_moving_average",
    "tf.python.ops.metrics_impl.metric_variable": "metrics.metric_variable",
    "tf.train.Optimizer": "v1.CustomOptimizer",
    "tf.contrib.opt.MovingAverageOptimizer": "v1.AveragingOptimizer",
    "tf.contrib.layers.optimize_loss": "v1.optimize_loss",
    "tf.contrib.slim.optimize_loss": "v1.optimize_loss",
    "tf.contrib.training.clip_gradient_norms": "v1.clip_each_norm",
    "tf.contrib.slim.learning.clip_gradient_norms": "v1.clip_each_norm",
    "tf.contrib.training.multiply_gradients": "v1.multiply_gradients",
    "tf.contrib.slim.learning.multiply_gradients": "v1.multiply_gradients",
    "tf.contrib.estimator.clip_gradients_by_norm": "v1.ClippingOptimizer",
    "tf.contrib.seq2seq.sequence_loss": "v1.sequence_loss",
    "tf.contrib.legacy_seq2seq.sequence_loss": "v1.stepwise_loss",
    "tf.contrib.legacy_seq2seq.sequence_loss_by_example": ("v1.stepwise_loss_by_example"),
    **within(
        (
            "tf.contrib.losses.metric_learning",
            "tf.contrib.losses.python.metric_learning.metric_loss_ops",
        ),
        same_names("v1", "contrastive_loss npairs_loss pairwise_distance triplet_semihard_loss"),
    ),
    "tf.contrib.metrics.aggregate_metric_map": "metrics.split_pairs",
    "tf.contrib.slim.metrics.aggregate_metric_map": "metrics.split_pairs",
    **within(("tf.contrib.losses", "tf.contrib.slim.losses"), _CONTRIB_LOSSES),
}


@name_rule(*(name for name in EQUIVALENTS if name != "tf.train.ExponentialMovingAverage"))
def equivalent(site: Site) -> str:
    above = parent(site.node)
    if site.name in OPTIMIZERS and isinstance(above, ast.ClassDef):
        _check_subclass(site, above)
    return site.support(EQUIVALENTS[site.name])


def _check_subclass(site: Site, subclass: ast.ClassDef) -> None:
    """The Keras optimizers have the public methods of TF1's, and none of the private ones."""
    used = [x for x in ast.walk(subclass) if isinstance(x, ast.Attribute)]
    own = {x.attr for x in used if isinstance(x.ctx, ast.Store)}
    private = {x.attr for x in used if x.attr not in own}
    private |= {x.name for x in subclass.body if isinstance(x, ast.FunctionDef)}
    if inherited := sorted(filter(_PRIVATE.fullmatch, private)):
        raise Unsupported(
            f"{subclass.name} relies on `{inherited[0]}`, a private part of {site.name}",
            f"Extend keras_support.{EQUIVALENTS[site.name]}, and override its `update_step`.",
        )


@name_rule("tf.train.ExponentialMovingAverage", any_version=True)
def moving_average(site: Site) -> str | None:
    """The name lives on, but its shadows would not be the model's."""
    return equivalent(site) if site.in_model or site.context.is_tf1(site.node) else None

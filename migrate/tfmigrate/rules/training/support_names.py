"""Legacy training names whose twins in keras_support take the same arguments."""

from tfmigrate.context import Site
from tfmigrate.registry import name_rule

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

_LOSSES = (
    "absolute_difference",
    "add_loss",
    "cosine_distance",
    "get_losses",
    "hinge_loss",
    "huber_loss",
    "log_loss",
    "mean_pairwise_squared_error",
    "mean_squared_error",
    "Reduction",
    "sigmoid_cross_entropy",
    "softmax_cross_entropy",
    "sparse_softmax_cross_entropy",
)

TWINS = {
    **OPTIMIZERS,
    **{f"tf.losses.{name}": f"losses.{name}" for name in _LOSSES},
    "tf.losses.compute_weighted_loss": "losses.weighted_loss",
    "tf.losses.get_total_loss": "losses.total_loss",
    "tf.train.ExponentialMovingAverage": "averages.ExponentialMovingAverage",
    "tf.python.training.moving_averages.assign_moving_average": "averages.assign_moving_average",
    "tf.python.ops.metrics_impl.metric_variable": "metrics.metric_variable",
}


@name_rule(*(name for name in TWINS if name != "tf.train.ExponentialMovingAverage"))
def twin(site: Site) -> str:
    return site.support(TWINS[site.name])


@name_rule("tf.train.ExponentialMovingAverage", any_version=True)
def moving_average(site: Site) -> str | None:
    """The name lives on, but its shadows would not be the model's."""
    return twin(site) if site.in_model or site.context.is_tf1(site.node) else None

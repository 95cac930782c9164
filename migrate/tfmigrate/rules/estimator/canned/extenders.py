"""Functions that wrapped an Estimator now wrap the model."""

from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import name_rule


@name_rule(
    "tf.estimator.add_metrics",
    "tf.contrib.estimator.add_metrics",
    "tf.contrib.estimator.forward_features",
    any_version=True,
)
def extender(site: Site) -> str:
    return site.support(f"v1.{site.name.rpartition('.')[2]}")

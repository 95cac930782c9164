"""Functions that wrapped an Estimator now change the model."""

from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import name_rule

IN_PLACE = Code(
    "TFM704",
    Severity.WARNING,
    "The model is extended in place",
    "add_metrics and forward_features made a second Estimator. Now they change the model that "
    "they are given, and return it.",
    "Make two models if the program also needs the one without the additions.",
    before="model = tf.estimator.add_metrics(model, more_metrics)",
    after="model = add_metrics(model, more_metrics)",
)


@name_rule(
    "tf.estimator.add_metrics",
    "tf.contrib.estimator.add_metrics",
    "tf.contrib.estimator.forward_features",
    any_version=True,
)
def extender(site: Site) -> str:
    name = site.name.rpartition(".")[2]
    site.report(IN_PLACE, f"{name} now changes the model that it is given")
    return site.support(f"v1.{name}")

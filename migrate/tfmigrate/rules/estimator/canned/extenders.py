"""Functions that wrapped an Estimator now wrap the model."""

from tfmigrate.engine.tables import equivalents, same_names, within

equivalents(within(("tf.contrib.estimator",), same_names("v1", "add_metrics forward_features")))
equivalents({"tf.estimator.add_metrics": "v1.add_metrics"}, any_version=True)

"""`contrib.training.HParams` becomes a class of the support package."""

from tfmigrate.engine.tables import equivalents

equivalents({"tf.contrib.training.HParams": "v1.HParams"})

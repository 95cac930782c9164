"""`contrib.training.HParams` becomes a class of the support package."""

from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import name_rule


@name_rule("tf.contrib.training.HParams")
def hparams(site: Site) -> str:
    return site.support("v1.HParams")

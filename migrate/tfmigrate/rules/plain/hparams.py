"""`contrib.training.HParams` becomes a class of the support package."""

from tfmigrate.context import Site
from tfmigrate.registry import name_rule


@name_rule("tf.contrib.training.HParams")
def hparams(site: Site) -> str:
    return site.support("v1.HParams")

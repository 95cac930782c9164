"""TF1's helpers for training in 16-bit floats."""

from tfmigrate.context import Site
from tfmigrate.registry import name_rule

_TWINS = {
    "tf.tpu.bfloat16_scope": "bfloat16_scope",
    "tf.contrib.tpu.bfloat16_scope": "bfloat16_scope",
    "tf.contrib.mixed_precision.FixedLossScaleManager": "FixedLossScale",
    "tf.contrib.mixed_precision.ExponentialUpdateLossScaleManager": "DynamicLossScale",
    "tf.contrib.mixed_precision.LossScaleOptimizer": "LossScaleOptimizer",
}


@name_rule(*_TWINS)
def half_precision(site: Site) -> str:
    """Loss scaling, and float32 weights for bfloat16 arithmetic."""
    return site.support(f"v1.{_TWINS[site.name]}")

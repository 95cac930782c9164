"""TF1's helpers for training in 16-bit floats."""

from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import name_rule

_EQUIVALENTS = {
    "tf.tpu.bfloat16_scope": "bfloat16_scope",
    "tf.contrib.tpu.bfloat16_scope": "bfloat16_scope",
    "tf.contrib.mixed_precision.FixedLossScaleManager": "FixedLossScale",
    "tf.contrib.mixed_precision.ExponentialUpdateLossScaleManager": "DynamicLossScale",
    "tf.contrib.mixed_precision.LossScaleOptimizer": "LossScaleOptimizer",
}


@name_rule(*_EQUIVALENTS)
def half_precision(site: Site) -> str:
    """Loss scaling, and float32 weights for bfloat16 arithmetic."""
    return site.support(f"v1.{_EQUIVALENTS[site.name]}")

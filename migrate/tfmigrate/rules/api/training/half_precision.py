"""TF1's helpers for training in 16-bit floats: loss scaling, and float32 weights for bfloat16."""

from tfmigrate.engine.tables import equivalents, same_names, within

_MODULES = "tf.train.experimental", "tf.mixed_precision.experimental", "tf.mixed_precision"
_SCALING = """
    DynamicLossScale FixedLossScale LossScale MixedPrecisionLossScaleOptimizer
    disable_mixed_precision_graph_rewrite enable_mixed_precision_graph_rewrite
"""

equivalents(
    {
        "tf.tpu.bfloat16_scope": "v1.bfloat16_scope",
        "tf.contrib.tpu.bfloat16_scope": "v1.bfloat16_scope",
        "tf.contrib.mixed_precision.FixedLossScaleManager": "v1.FixedLossScale",
        "tf.contrib.mixed_precision.ExponentialUpdateLossScaleManager": "v1.DynamicLossScale",
        "tf.contrib.mixed_precision.LossScaleOptimizer": "v1.LossScaleOptimizer",
        **within(_MODULES, same_names("v1.loss_scaling", _SCALING)),
    }
)

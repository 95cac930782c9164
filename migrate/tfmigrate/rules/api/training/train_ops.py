"""The one-call train ops of contrib and slim, and first values from a checkpoint."""

from tfmigrate.engine.tables import Rewrite, rewrites

_START = "total_loss optimizer global_step update_ops variables_to_train"
_TUNING = "-summarize_gradients -gate_gradients -aggregation_method -colocate_gradients_with_ops"
_OF_CONTRIB = f"{_START} transform_grads_fn {_TUNING} check_numerics"
_OF_SLIM = f"{_START} clip_gradient_norm {_TUNING} gradient_multipliers check_numerics"

rewrites("tf.contrib.training.create_train_op", Rewrite("v1.train_on", _OF_CONTRIB, 5))
rewrites("tf.contrib.slim.learning.create_train_op", Rewrite("v1.train_on", _OF_SLIM, 5))
for _module, _path in (("train", "ckpt_dir_or_file"), ("contrib.framework", "checkpoint_dir")):
    _row = Rewrite("callbacks.init_from_checkpoint", f"{_path}>path assignment_map", 2)
    rewrites(f"tf.{_module}.init_from_checkpoint", _row)

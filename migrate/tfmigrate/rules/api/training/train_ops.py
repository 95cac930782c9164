"""The one-call train ops of contrib and slim, and first values from a checkpoint."""

from tfmigrate.engine.context import Call
from tfmigrate.engine.registry import calls

_START = "total_loss, optimizer, global_step, update_ops, variables_to_train"
_TUNING = "summarize_gradients, gate_gradients, aggregation_method, colocate_gradients_with_ops"


@calls(
    "tf.contrib.training.create_train_op",
    signature=f"{_START}, transform_grads_fn, {_TUNING}, check_numerics",
)
@calls(
    "tf.contrib.slim.learning.create_train_op",
    signature=f"{_START}, clip_gradient_norm, {_TUNING}, gradient_multipliers, check_numerics",
)
def create_train_op(call: Call) -> str:
    return call.rewrite(
        call.support("v1.train_on"),
        drop=_TUNING.split(", "),
        by_position=min(len(call.node.args), 5),
    )


@calls("tf.train.init_from_checkpoint", signature="ckpt_dir_or_file, assignment_map")
@calls("tf.contrib.framework.init_from_checkpoint", signature="checkpoint_dir, assignment_map")
def init_from_checkpoint(call: Call) -> str:
    names = {"ckpt_dir_or_file": "path", "checkpoint_dir": "path"}
    return call.rewrite(call.support("callbacks.init_from_checkpoint"), rename=names, by_position=2)

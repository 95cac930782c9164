"""Optimizers that wrap others, those of Keras 2, and what programs reach for inside them."""

import ast

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.modules import followed
from tfmigrate.analysis.node_forms import receiver
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Site, Unsupported
from tfmigrate.engine.registry import calls, name_rule, node_rule
from tfmigrate.engine.wrappers import unwrapped
from tfmigrate.rules.api.training.support_names import OPTIMIZERS

UNWRAPPED = Code(
    "TFM301",
    Severity.WARNING,
    "An optimizer's wrapper was removed",
    "The wrapper combined the gradients of several devices or workers. The strategy now does so, "
    "from every worker on every step: there are no backup workers, and no stale gradients.",
    "Run as many replicas as the wrapper aggregated, to keep the same global batch. The wrapper "
    "averaged, so divide a loss that sums over examples by that number.",
    before="optimizer = tf.train.SyncReplicasOptimizer(tf.train.AdamOptimizer(), 4)",
    after="optimizer = optimizers.Adam()",
)

_SYNC_REPLICAS = "tf.train.SyncReplicasOptimizer"


@calls(
    "tf.tpu.CrossShardOptimizer",
    "tf.contrib.tpu.CrossShardOptimizer",
    signature="opt, reduction=None, name=None, group_assignment=None",
)
@calls(
    _SYNC_REPLICAS,
    signature="opt, replicas_to_aggregate, total_num_replicas=None, variable_averages=None, "
    "variables_to_average=None, use_locking=False, name=None",
)
def unwrap(call: Call) -> str:
    call.refuse("variable_averages", "reduction", "group_assignment")
    if _accumulates(call):
        raise Unsupported(
            "each replica gave this optimizer the gradients of several batches for one update",
            "Multiply the batch size by that number, and pass as many replicas as there are.",
        )
    call.report(UNWRAPPED, f"{call.name} is gone: the strategy combines the replicas' gradients")
    return unwrapped(call, "opt")


def _accumulates(call: Call) -> bool:
    """Whether it evidently waits for more gradients than there are replicas."""
    if not (call.given("replicas_to_aggregate") and call.given("total_num_replicas")):
        return False
    awaited, total = (call.arguments[x] for x in ("replicas_to_aggregate", "total_num_replicas"))
    match followed(awaited), followed(total):
        case ast.Constant(int(gradients)), ast.Constant(int(replicas)):
            return gradients > replicas
        case ast.BinOp(left, ast.Mult(), right), _:
            factors = {ast.unparse(left): right, ast.unparse(right): left}
            other = factors.get(ast.unparse(total))
            return other is not None and not isinstance(constant(followed(other)), float)
        case _, count:
            return bool(constant(count) == 1)


@node_rule(ast.Call, members=["make_session_run_hook"])
def sync_replicas_hook(site: Site) -> str | None:
    wrapped = site.project.is_made_by(receiver(site.node), _SYNC_REPLICAS)
    return f"{site.spell('keras.callbacks.Callback')}()" if wrapped else None


@node_rule(ast.Attribute, members=["_lr", "_lr_t", "_learning_rate", "_learning_rate_tensor"])
def private_rate(site: Site) -> str | None:
    node = site.node
    if not any(made.name in OPTIMIZERS for made in site.project.made(node.value)):
        return None
    return f"{site.text(node.value)}.learning_rate"


@node_rule(ast.Call, members=["variables", "get_updates", "swapping_saver"])
def optimizer_method(site: Site) -> str | None:
    method, receiver = site.node.func.attr, site.node.func.value
    kinds = {made.name for made in site.project.made(receiver)}
    if method == "variables" and kinds & OPTIMIZERS.keys():  # Keras has a property of that name.
        return f"{site.text(receiver)}.state_variables()"
    if method == "swapping_saver" and "tf.contrib.opt.MovingAverageOptimizer" in kinds:
        raise Unsupported(
            "checkpoints now hold each weight and its average under their own names",
            "To evaluate the averages, pass the optimizer's `averages.variables_to_restore()` "
            "to keras_support.callbacks.restore_as.",
        )
    if method == "get_updates" and any(".optimizers." in kind and "tf." in kind for kind in kinds):
        raise Unsupported(
            "this Keras 2 optimizer has no equivalent that keeps its arithmetic and its variables",
            "Use one of keras_support.v1.keras2_optimizers, or pass the Keras 3 one to `compile`.",
        )
    return None


@name_rule("tf.python.training.training_ops.*", "tf.python.training.gen_training_ops.*")
def update_kernel(site: Site) -> str | None:
    words = site.name.rpartition(".")[2].removeprefix("resource_").split("_")
    if "apply" not in words[:2]:
        return None
    capitals = {"rms": "RMS", "da": "DA"}
    kernel = "Resource" + "".join(capitals.get(word, word.title()) for word in words)
    return f"{site.support('v1.update_kernel')}({site.literal(kernel)})"

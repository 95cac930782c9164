"""Optimizers that wrap others, those of Keras 2, and what programs reach for inside them."""

import ast

from tfmigrate.analysis.estimators import estimators
from tfmigrate.context import Call, Context, Site, Unsupported
from tfmigrate.findings import Code, Severity
from tfmigrate.registry import Phase, calls, name_rule, node_rule, project_rule
from tfmigrate.restructure.wrappers import unwrapped
from tfmigrate.rules.canned.defaults import HEADED_KINDS
from tfmigrate.rules.training.support_names import OPTIMIZERS

UNWRAPPED = Code(
    "TFM301",
    Severity.WARNING,
    "An optimizer's wrapper was removed",
    "The wrapper combined the gradients of several devices or workers. The strategy now does so, "
    "from every worker on every step: there are no backup workers, and no stale gradients.",
    "Run as many replicas as the wrapper aggregated, to keep the same global batch.",
    before="optimizer = tf.train.SyncReplicasOptimizer(tf.train.AdamOptimizer(), 4)",
    after="optimizer = optimizers.Adam()",
)

_SYNC_REPLICAS = "tf.train.SyncReplicasOptimizer"
_KERAS_2 = {
    f"tf.{module}.{name}": f"v1.keras2_optimizers.{name}"
    for module in ("keras.optimizers", "keras.optimizers.legacy", "optimizers", "optimizers.legacy")
    for name in ("Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "RMSprop", "SGD")
}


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
    call.report(UNWRAPPED, f"{call.name} is gone: the strategy combines the replicas' gradients")
    return unwrapped(call, "opt")


@node_rule(ast.Call, members=["make_session_run_hook"])
def sync_replicas_hook(site: Site) -> str | None:
    method = site.node.func
    wrapped = any(made.name == _SYNC_REPLICAS for made in site.project.made(method.value))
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
            "this Keras 2 optimizer has no twin that keeps its arithmetic and its variables",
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


@project_rule(Phase.PREPARE + 10)
def keras_2_optimizers(context: Context) -> None:
    """Those that a model function drives itself. One that `compile` is given stays a stock one."""
    project = context.project
    made = project.calls_of(*_KERAS_2)
    if not made:
        return
    compiled = {
        each.node
        for call, _ in project.method_calls("compile")
        for argument in [*call.args, *(keyword.value for keyword in call.keywords)]
        for each in project.made(argument)
    }
    driven = {
        each.node
        for call, method in project.method_calls("get_updates", "apply_gradients", "minimize")
        if estimators(project).in_model(call)
        for each in project.made(method.value)
    }
    canned = bool(project.calls_of(*HEADED_KINDS))  # These drive the optimizer that they are given.
    for call in made:
        in_model = canned or estimators(project).in_model(call)
        if call in driven or (call not in compiled and in_model):
            name = context.support(call, _KERAS_2[project.called(call)])
            context.editor(call).replace(call.func, name)

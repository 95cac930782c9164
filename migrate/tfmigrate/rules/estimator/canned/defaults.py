"""Writes out a canned Estimator's head and optimizers, while its version can still be told."""

import ast
from dataclasses import dataclass

from tfmigrate.analysis.modules import followed
from tfmigrate.analysis.node_forms import keyword_value
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import UNKNOWN, Call
from tfmigrate.engine.registry import calls
from tfmigrate.engine.source_version import meant_tf1

CANNED = Code(
    "TFM703",
    Severity.NOTE,
    "A canned Estimator becomes a Keras model",
    "Its loss reduction and optimizer depended on the TensorFlow version, and are now written out. "
    "The summaries of its activations and of its weights' sparsity are no longer recorded.",
    "Check that the source version is the one that the program ran on.",
    before="tf.estimator.DNNRegressor([16], columns)",
    after='canned.DNNModel([16], columns, head=canned.RegressionHead(loss_reduction="sum"))',
)
UNTRAINED_TABLE = Code(
    "TFM705",
    Severity.WARNING,
    "A canned Estimator did not train shared embeddings",
    "TensorFlow 2's canned Estimators left the tables of `shared_embeddings` at their first "
    "values, and so does the converted model. With compat.v1's Estimators they were trained.",
    "Use `shared_embedding_columns` to have the table trained. It has another name in checkpoints.",
    before="tf.estimator.DNNRegressor([16], tf.feature_column.shared_embeddings(ids, 8))",
)


@dataclass(frozen=True)
class Family:
    model: str  # Its class in keras_support.v1.canned.
    module: str  # Where TensorFlow defined it.
    parameters: str  # In TF1's order. TASK stands for those of a classifier or a regressor.
    general: str  # Those of the class that takes a head.
    optimizers: dict[str, tuple[str, float]]  # Each one's default kind and rate, by parameter.


_TOWER = "activation_fn dropout input_layer_partitioner config warm_start_from"
_BOTH = (
    "model_dir linear_feature_columns linear_optimizer dnn_feature_columns dnn_optimizer "
    "dnn_hidden_units dnn_activation_fn dnn_dropout"
)
FAMILIES = {
    "DNN": Family(
        "DNNModel",
        "dnn",
        f"hidden_units feature_columns model_dir TASK optimizer {_TOWER} loss_reduction batch_norm",
        f"head hidden_units feature_columns model_dir optimizer {_TOWER} batch_norm",
        {"optimizer": ("Adagrad", 0.05)},
    ),
    "Linear": Family(
        "LinearModel",
        "linear",
        "feature_columns model_dir TASK optimizer config partitioner warm_start_from "
        "loss_reduction sparse_combiner",
        "head feature_columns model_dir optimizer config partitioner sparse_combiner "
        "warm_start_from",
        {"optimizer": ("Ftrl", 0.2)},
    ),
    "DNNLinearCombined": Family(
        "WideDeepModel",
        "dnn_linear_combined",
        f"{_BOTH} TASK input_layer_partitioner config warm_start_from loss_reduction batch_norm "
        "linear_sparse_combiner",
        f"head {_BOTH} input_layer_partitioner config batch_norm linear_sparse_combiner",
        {"linear_optimizer": ("Ftrl", 0.005), "dnn_optimizer": ("Adagrad", 0.001)},
    ),
    "Baseline": Family(
        "BaselineModel",
        "baseline",
        "model_dir TASK optimizer config loss_reduction",
        "head model_dir optimizer config",
        {"optimizer": ("Ftrl", 0.3)},
    ),
}
HEADED_KINDS = {f"tf.estimator.{name}Estimator": family for name, family in FAMILIES.items()}
_TASKS = {
    "Classifier": "n_classes weight_column label_vocabulary",
    "Regressor": "label_dimension weight_column",
    "Estimator": "",
}
KINDS = {
    f"{home}.{name}{task}": (name, task)
    for name, family in FAMILIES.items()
    for task in _TASKS
    for home in (
        "tf.estimator",
        "tf.contrib.estimator",
        f"tf.python.estimator.canned.{family.module}",
    )
}
_OPTIMIZERS = ("Adagrad", "Adam", "Ftrl", "RMSProp", "SGD")


def _bound(call: Call, family: Family, task: str, tf1: bool) -> Call:
    """TensorFlow 2 dropped the partitioners, which moved the parameters after them."""
    listed = family.parameters.replace("TASK", _TASKS[task]) if _TASKS[task] else family.general
    names = [name for name in listed.split() if tf1 or not name.endswith("partitioner")]
    return call.context.call(call.node, ", ".join(names))


def is_of_contrib(call: Call) -> bool:
    """Whether this was a model of contrib.learn, which has other defaults."""
    return ".v1.contrib_canned." in call.project.called(keyword_value(call.node, "head"))


@calls(*KINDS, signature="*rest, **kwargs")
def explicit(call: Call) -> str | None:
    """Gives the family's Estimator that takes a head, which means the same in every version."""
    name, task = KINDS[call.name]
    given = (keyword_value(call.node, x) for x in FAMILIES[name].optimizers)
    is_done = any(call.project.called(x).startswith("keras_support.") for x in given)
    if is_done or is_of_contrib(call):
        return None
    family, tf1 = FAMILIES[name], meant_tf1(call)
    call = _bound(call, family, task, tf1)
    of_head = [*_TASKS[task].split(), "loss_reduction"]
    added = {"head": _head(call, task, of_head, tf1)} if _TASKS[task] else {}
    chosen = {
        parameter: _optimizer(call, family, parameter, tf1) for parameter in family.optimizers
    }
    added |= {key: text for key, text in chosen.items() if key not in call.arguments}
    call.report(CANNED, f"{name}{task} has the defaults of TensorFlow {1 if tf1 else 2}")
    if name != "Baseline" and call.project.calls_of("tf.feature_column.shared_embeddings"):
        call.report(UNTRAINED_TABLE, "the model does not train the tables of shared_embeddings")
    return call.rewrite(
        call.spell(f"tf.estimator.{name}Estimator"),
        drop=[*of_head, "partitioner", "input_layer_partitioner"],
        values=chosen,
        by_position=0,
        add=added,
    )


def reduction(call: Call, default: str) -> str:
    """The argument `loss_reduction`, by its Keras name where it has one."""
    if not call.given("loss_reduction"):
        return call.literal(default)
    member = call.project.name_of(call.arguments["loss_reduction"]).rpartition(".")[2]
    plain = member in ("SUM", "SUM_OVER_BATCH_SIZE")
    return call.literal(member.lower()) if plain else call["loss_reduction"]


def _head(call: Call, task: str, parameters: list[str], tf1: bool) -> str:
    options = [f"{name}={call[name]}" for name in parameters[:-1] if name in call.arguments]
    options.append(f"loss_reduction={reduction(call, 'sum' if tf1 else 'sum_over_batch_size')}")
    if task == "Regressor":
        return f"{call.support('v1.canned.RegressionHead')}({', '.join(options)})"
    options += [] if tf1 else ["version=2"]
    return f"{call.support('v1.canned.ClassificationHead')}({', '.join(options)})"


def _optimizer(call: Call, family: Family, parameter: str, tf1: bool) -> str:
    default, number = family.optimizers[parameter]
    kind, rate = call.constant(parameter, default), str(number)
    own_rates = family.model == "DNNModel" and not tf1  # Each Keras optimizer kept its default.
    if kind is None and family.model == "LinearModel":
        kind, rate = default, f"min({rate}, len({call['feature_columns']}) ** -0.5)"
    if kind in _OPTIMIZERS:
        if own_rates:
            rate = "0.01" if kind == "SGD" else "0.001"
        made = (
            f"optimizers.{kind}" if tf1 else f"v1.keras2_optimizers.{kind.replace('Prop', 'prop')}"
        )
        return f"{call.support(made)}(learning_rate={rate})"
    node = followed(call.arguments[parameter])
    maker = call.project.called(node)
    if kind is UNKNOWN and (isinstance(node, ast.Lambda) or "optimizer" in maker.lower()):
        return call[parameter]
    options = ([] if own_rates else [f"learning_rate={rate}"]) + ([] if tf1 else ["version=2"])
    return f"{call.support('v1.canned.get_optimizer')}({', '.join([call[parameter], *options])})"

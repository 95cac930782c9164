"""Reports batch normalization whose moving statistics the program never updates."""

import ast

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.api.models.keras_layers import keras_name
from tfmigrate.rules.api.models.slim import NAMES as SLIM_NAMES

STATISTICS_NEVER_MOVE = Code(
    "TFM205",
    Severity.WARNING,
    "Batch normalization never updates its moving statistics",
    "Nothing in the original runs the updates, so evaluation and prediction normalize with a mean "
    "of 0 and a variance of 1. That is most likely a fault, and the converted program keeps it.",
    'To train the statistics, pass updates="now" to BatchNormalization, or '
    "updates_collections=None to slim.batch_norm.",
    before="tf.layers.batch_normalization(x, training=training)",
    after='get_layer(BatchNormalization, updates="now")(x, training=training)',
)
NEVER_IN_TRAINING = Code(
    "TFM206",
    Severity.WARNING,
    "A layer is never in training mode",
    "It is called without `training`, so in the original dropout dropped nothing and batch "
    "normalization used its moving statistics. The converted program does the same.",
    "Pass `training=training` if the layer was meant to act in training.",
    before="tf.layers.dropout(x, 0.5)",
    after="Dropout(0.5)(x, training=False)",
)

# These run the collection of updates by themselves.
_RUNNERS = ("UPDATE_OPS", "optimize_loss", "create_train_op", "create_estimator_spec")
_TRAINING_PLACE = {"tf.layers.dropout": 4, "tf.layers.batch_normalization": 14}


def _is_left_alone(project: Project, call: ast.Call) -> bool:
    name = project.called(call)
    if keras_name(name) == "layers.BatchNormalization":
        return not project.mentions(".updates", "get_updates_for")
    if SLIM_NAMES.get(name) == "v1.slim.batch_norm":
        return not project.mentions("updates_collections", *_RUNNERS)
    normalizes = name in ("tf.layers.batch_normalization", "tf.layers.BatchNormalization")
    return normalizes and not project.mentions(*_RUNNERS)


def _lacks_mode(project: Project, call: ast.Call) -> bool:
    place = _TRAINING_PLACE.get(project.called(call))
    given = any(each.arg in ("training", None) for each in call.keywords)
    return place is not None and len(call.args) <= place and not given


@project_rule
def unused_training_behavior(context: Context) -> None:
    project = context.project
    names = [x for x in project.called_names() if "norm" in x.lower() or "dropout" in x]
    for call in project.calls_of(*names):
        if _lacks_mode(project, call):
            context.report(NEVER_IN_TRAINING, call, "this layer is not given `training`")
        elif _is_left_alone(project, call) and estimators(project).in_model(call):
            context.report(STATISTICS_NEVER_MOVE, call, "nothing runs this layer's updates")

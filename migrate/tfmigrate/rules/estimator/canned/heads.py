"""Heads, and the specs that they made for model functions."""

import ast

from tfmigrate.analysis.modules import parent
from tfmigrate.editing.naming import free_name
from tfmigrate.engine.context import Call, Site, Unsupported
from tfmigrate.engine.registry import calls_in, name_rule, node_rule
from tfmigrate.engine.tables import equivalents
from tfmigrate.rules.estimator.canned.defaults import reduction

_CORE, _CONTRIB = "tf.estimator.", "tf.contrib.estimator."
_PRIVATE = "tf.python.estimator.canned.head."
_BINARY = "weight_column, thresholds, label_vocabulary, loss_reduction, loss_fn, name"
_CLASSES = "n_classes, weight_column, label_vocabulary, loss_reduction, loss_fn, name"
_LABELS = (
    "n_classes, weight_column, thresholds, label_vocabulary, loss_reduction, loss_fn, "
    "classes_for_class_based_metrics, name"
)
_NEW_ORDER = "label_dimension, weight_column, loss_reduction"
_OLD_ORDER = "weight_column, label_dimension, loss_reduction"
_LINKED, _POISSON = "loss_fn, inverse_link_fn, name", "compute_full_loss, name"
_LOGISTIC = "weight_column, loss_reduction, name"

# Each head's class in keras_support.v1.canned, and the parameters that it had.
_HEADS = {
    f"{_CORE}BinaryClassHead": ("ClassificationHead", _BINARY),
    f"{_CORE}MultiClassHead": ("ClassificationHead", _CLASSES),
    f"{_CORE}MultiLabelHead": ("MultiLabelHead", _LABELS),
    f"{_CORE}RegressionHead": ("RegressionHead", f"{_NEW_ORDER}, {_LINKED}"),
    f"{_CORE}PoissonRegressionHead": ("PoissonRegressionHead", f"{_NEW_ORDER}, {_POISSON}"),
    f"{_CORE}LogisticRegressionHead": ("LogisticRegressionHead", _LOGISTIC),
    f"{_CONTRIB}binary_classification_head": ("ClassificationHead", _BINARY),
    f"{_CONTRIB}multi_class_head": ("ClassificationHead", _CLASSES),
    f"{_CONTRIB}multi_label_head": ("MultiLabelHead", _LABELS),
    f"{_CONTRIB}regression_head": ("RegressionHead", f"{_OLD_ORDER}, {_LINKED}"),
    f"{_CONTRIB}poisson_regression_head": ("PoissonRegressionHead", f"{_OLD_ORDER}, {_POISSON}"),
    f"{_CONTRIB}logistic_regression_head": ("LogisticRegressionHead", _LOGISTIC),
    f"{_PRIVATE}_binary_logistic_head_with_sigmoid_cross_entropy_loss": (
        "ClassificationHead",
        _BINARY,
    ),
    f"{_PRIVATE}_multi_class_head_with_softmax_cross_entropy_loss": (
        "ClassificationHead",
        _CLASSES,
    ),
    f"{_PRIVATE}_binary_logistic_or_multi_class_head": ("ClassificationHead", _CLASSES),
    f"{_PRIVATE}_regression_head": ("RegressionHead", f"{_OLD_ORDER}, {_LINKED}"),
}
_JOINED = (f"{_CORE}MultiHead", f"{_CONTRIB}multi_head")


@calls_in({name: parameters for name, (_, parameters) in _HEADS.items()}, any_version=True)
def head(call: Call) -> str:
    kind, parameters = _HEADS[call.name]
    chosen = reduction(call, "sum" if call.name.startswith(_PRIVATE) else "sum_over_batch_size")
    added = {} if "loss_reduction" in call.arguments else {"loss_reduction": chosen}
    if call.name in (f"{_CORE}BinaryClassHead", f"{_CORE}MultiLabelHead"):
        added["version"] = "2"
    return call.rewrite(
        call.support(f"v1.canned.{kind}"),
        values={"loss_reduction": chosen},
        by_position=int(parameters.startswith(("n_classes", "label_dimension"))),
        add=added,
    )


_INSTANCE = {
    "tf.python.estimator.canned.optimizers.get_optimizer_instance": "v1.canned.optimizer_instance"
}
equivalents(dict.fromkeys(_JOINED, "v1.canned.MultiHead") | _INSTANCE, any_version=True)


@name_rule(f"{_PRIVATE}_Head", f"{_CORE}Head", any_version=True)
def base_class(site: Site) -> str | None:
    """A head that makes its own spec inherited nothing that it used."""
    owner = parent(site.node)
    members = owner.body if isinstance(owner, ast.ClassDef) else []
    methods = [getattr(each, "name", "") for each in members]
    return "object" if "create_estimator_spec" in methods else None


_SPEC = "features, mode, logits, labels, optimizer, {}, regularization_losses"


@node_rule(ast.Call, members=["create_estimator_spec"])
def spec_of_head(site: Site) -> str | None:
    """The head's call moves to a statement of its own, and a plain spec takes its place."""
    method = site.node.func
    made = {each.name for each in site.project.made(method.value)}
    if not (made or site.project.functions(method)):
        made = {site.project.called(each) for each in site.project.calls_of(*_HEADS, *_JOINED)}
    if not made or made - {*_HEADS, *_JOINED}:
        return None
    if parent(site.node) is not site.statement or hasattr(site.statement, "body"):
        raise Unsupported(
            "a head makes its spec inside an expression",
            "Assign the spec to a variable in a statement of its own, and convert again.",
        )
    new_style = all(name.startswith(_CORE) for name in made)
    rest = "trainable_variables, train_op_fn, update_ops" if new_style else "train_op_fn"
    call = site.context.call(site.node, _SPEC.format(rest), "the head's spec")
    added = {"update_ops": "[]"} if new_style and "update_ops" not in call.arguments else {}
    outputs = free_name(site.node, "outputs")
    applied = call.rewrite(site.text(method.value), by_position=4, add=added)
    applied = site.editor.at_margin(f"{outputs} = {applied}", site.node)
    site.editor.insert_before(site.statement, applied, above_comments=False)
    fields = {"predictions": "predictions", "loss": "loss", "train_op": "train_op"}
    fields["eval_metric_ops"] = "metrics"
    listed = ", ".join(f"{key}={outputs}.{field}" for key, field in fields.items())
    return f"{site.spell('tf.estimator.EstimatorSpec')}({call['mode']}, {listed})"

"""`model_to_estimator` becomes a model that trains a copy of the Keras model on all workers."""

from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Unsupported
from tfmigrate.engine.registry import calls
from tfmigrate.engine.source_version import meant_tf1
from tfmigrate.rules.estimator.construction import Construction, estimator_kind

OBJECT_CHECKPOINTS = Code(
    "TFM706",
    Severity.WARNING,
    "Checkpoints of model_to_estimator change their format",
    "TensorFlow 2 saved this model by object, and the converted program saves it by the names of "
    "its variables. Neither program can resume from the other's checkpoints.",
    "Use a new model directory. To keep trained weights, load them into the Keras model first.",
    before="tf.keras.estimator.model_to_estimator(model, checkpoint_format='checkpoint')",
)

_NAME = "tf.keras.estimator.model_to_estimator"
_SIGNATURE = (
    "keras_model=None, keras_model_path=None, custom_objects=None, model_dir=None, config=None, "
    "checkpoint_format=None, metric_names_map=None, export_outputs=None, *, version=None"
)


@calls(_NAME, signature=_SIGNATURE)
def with_version(call: Call) -> str | None:
    """Notes the version in the call, while it can still be told."""
    if call.given("version"):
        return None
    call.refuse("metric_names_map", "export_outputs")
    tf1 = meant_tf1(call)
    if call.constant("checkpoint_format", "saver" if tf1 else "checkpoint") != "saver":
        call.report(OBJECT_CHECKPOINTS, "the model cannot resume from its old checkpoints")
    # The names of the metrics went by the release, also under compat.v1.
    version = call.context.run.source_version or ("1" if tf1 else "2")
    return call.rewrite(add={"version": version[0]})


@estimator_kind(_NAME, signature=_SIGNATURE)
def compiled_model(call: Call) -> Construction:
    if not call.given("version"):
        raise Unsupported("model_to_estimator is left until this line's other finding is mended")
    model = call.get("keras_model")
    if not call.given("keras_model"):
        options = [call["keras_model_path"], *filter(None, [call.get("custom_objects", "")])]
        model = f"{call.spell('keras.models.load_model')}({', '.join(options)})"
    version = "" if call["version"] == "1" else ", version=2"
    return Construction(f"{call.support('v1.CompiledModel')}({model}{version})")

"""What applied feature columns becomes a Keras layer."""

from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule
from tfmigrate.rules.api.columns.feature_columns import HOMES, column_name, everywhere

_KERAS_LAYERS = {
    "tf.keras.layers.DenseFeatures": "DenseFeatures",
    "tf.keras.experimental.SequenceFeatures": "SequenceFeatures",
    "tf.python.keras.layers.DenseFeatures": "DenseFeatures",
    "tf.python.feature_column.dense_features.DenseFeatures": "DenseFeatures",
    "tf.python.feature_column.dense_features_v2.DenseFeatures": "DenseFeatures",
    "keras.layers.DenseFeatures": "DenseFeatures",
} | {f"{home}.DenseFeatures": "DenseFeatures" for home in HOMES[2:]}


def _scoped_layer(call: Call, kind: str) -> str | None:
    """Calls that ask for the variables are left to the function of the same name."""
    asked = map(call.given, ("weight_collections", "cols_to_vars", "cols_to_output_tensors"))
    # Comments between the arguments survive only if the call keeps its shape.
    if not call.in_model or any(asked) or "#" in call.text():
        return None
    options = [f"{x}={call[x]}" for x in ("units", "sparse_combiner", "trainable") if call.given(x)]
    default_name = f"default_name={call.literal(call.name.rpartition('.')[2])}"
    listed = ", ".join([column_name(call, kind), call["feature_columns"], *options, default_name])
    return f"{call.support('v1.get_layer')}({listed})({call['features']})"


@calls(
    *everywhere("input_layer"),
    signature="features, feature_columns, weight_collections=None, trainable=True, "
    "cols_to_vars=None, cols_to_output_tensors=None",
    any_version=True,
)
def input_layer(call: Call) -> str | None:
    return _scoped_layer(call, "DenseFeatures")


@calls(
    *everywhere("sequence_input_layer"),
    signature="features, feature_columns, weight_collections=None, trainable=True",
    any_version=True,
)
def sequence_input_layer(call: Call) -> str | None:
    return _scoped_layer(call, "SequenceFeatures")


@calls(
    *everywhere("linear_model"),
    signature="features, feature_columns, units=1, sparse_combiner='sum', "
    "weight_collections=None, trainable=True, cols_to_vars=None",
    any_version=True,
)
def linear_model(call: Call) -> str | None:
    return _scoped_layer(call, "LinearFeatures")


@name_rule(*_KERAS_LAYERS, any_version=True)
def layer_class(site: Site) -> str:
    return site.support(f"v1.columns.{_KERAS_LAYERS[site.name]}")


@calls(
    *_KERAS_LAYERS,
    signature="feature_columns, trainable=True, name=None, partitioner=None, **kwargs",
    unpacking=True,
    any_version=True,
)
def keras_layer(call: Call) -> str:
    if call.in_model and call.given("name") and call.context.is_tf1(call.node.func):
        # TF1's version shared its tables through the variable scope.
        get_layer = call.support("v1.get_layer")
        return call.rewrite(
            get_layer, first=[layer_class(call)], drop=["partitioner"], by_position=2
        )
    layer = call.rewrite(layer_class(call), drop=["partitioner"])
    return f"{call.support('v1.keep_layer')}({layer})" if call.in_model else layer

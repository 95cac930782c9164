"""What applied feature columns becomes a Keras layer."""

from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, calls_in, name_rule
from tfmigrate.engine.tables import within
from tfmigrate.rules.api.columns.feature_columns import HOMES, column_name

_DENSE_HOMES = (
    *("keras.layers", "tf.keras.layers", "tf.python.keras.layers", *HOMES[2:]),
    *("tf.python.feature_column.dense_features", "tf.python.feature_column.dense_features_v2"),
)
_KERAS_LAYERS = [f"{home}.DenseFeatures" for home in _DENSE_HOMES]
_KERAS_LAYERS.append("tf.keras.experimental.SequenceFeatures")
_STORED = "weight_collections, trainable, cols_to_vars"
# For each function: its layer, and its parameters after the features and the columns.
_FUNCTIONS = {
    "input_layer": ("DenseFeatures", f"{_STORED}, cols_to_output_tensors"),
    "sequence_input_layer": ("SequenceFeatures", "weight_collections, trainable"),
    "linear_model": ("LinearFeatures", f"units, sparse_combiner, {_STORED}"),
}
_SIGNATURES = {name: f"features, feature_columns, {rest}" for name, (_, rest) in _FUNCTIONS.items()}


@calls_in(within(HOMES, _SIGNATURES), any_version=True)
def scoped_layer(call: Call) -> str | None:
    """Calls that ask for the variables are left to the function of the same name."""
    asked = map(call.given, ("weight_collections", "cols_to_vars", "cols_to_output_tensors"))
    # Comments between the arguments survive only if the call keeps its shape.
    if not call.in_model or any(asked) or "#" in call.text():
        return None
    options = [f"{x}={call[x]}" for x in ("units", "sparse_combiner", "trainable") if call.given(x)]
    kind, default_name = _FUNCTIONS[call.member][0], f"default_name={call.literal(call.member)}"
    listed = ", ".join([column_name(call, kind), call["feature_columns"], *options, default_name])
    return f"{call.support('v1.get_layer')}({listed})({call['features']})"


@name_rule(*_KERAS_LAYERS, any_version=True)
def layer_class(site: Site) -> str:
    return site.support(f"v1.columns.{site.member}")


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

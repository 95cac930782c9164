"""Graph collections, which become queries of the model and lists that last for one step."""

import ast

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import followed, function_of, parent
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import UNKNOWN, Call, Site, Unsupported, constant
from tfmigrate.engine.registry import calls, name_rule, node_rule
from tfmigrate.engine.tables import equivalents

GRAPH_COLLECTION = Code(
    "TFM201",
    Severity.ERROR,
    "A collection steered the graph's machinery",
    "Sessions, savers and queue runners read this collection, and none of them runs any more.",
    "Do the work directly: `trainable=` freezes a weight, and a callback saves other state.",
    before="tf.get_collection_ref(tf.GraphKeys.TRAINABLE_VARIABLES).remove(table)",
    after='table = get_weight("table", shape, trainable=False)',
)

_KEYS = {
    "GLOBAL_VARIABLES": "variables",
    "VARIABLES": "variables",
    "TABLE_INITIALIZERS": "table_initializer",
    "EVAL_STEP": "eval_step",
    "ASSET_FILEPATHS": "asset_filepaths",
    **{
        name: name.lower()
        for name in """
        LOCAL_VARIABLES METRIC_VARIABLES MODEL_VARIABLES TRAINABLE_VARIABLES SUMMARIES
        QUEUE_RUNNERS MOVING_AVERAGE_VARIABLES REGULARIZATION_LOSSES SAVERS WEIGHTS BIASES
        ACTIVATIONS UPDATE_OPS LOSSES SAVEABLE_OBJECTS GLOBAL_STEP TRAIN_OP INIT_OP LOCAL_INIT_OP
        SUMMARY_OP READY_OP
        """.split()
    },
}
_QUERIES = {
    "variables": "all_weights",
    "trainable_variables": "trainable_weights",
    "regularization_losses": "regularization_losses",
    "update_ops": "update_statistics",
}
_MACHINERY = ("queue_runners", "savers", "saveable_objects", "init_op", "local_init_op", "ready_op")

equivalents(
    {
        "tf.trainable_variables": "trainable_weights",
        "tf.global_variables": "all_weights",
        "tf.all_variables": "all_weights",
        "tf.model_variables": "v1.model_variables",
        "tf.local_variables": "v1.local_variables",
        "tf.moving_average_variables": "v1.moving_average_variables",
        "tf.get_collection": "v1.get_collection",
        "tf.add_to_collection": "v1.add_to_collection",
        "tf.add_to_collections": "v1.add_to_collections",
    }
)


@name_rule(*(f"tf.GraphKeys.{name}" for name in _KEYS))
def graph_key(site: Site) -> str:
    return site.literal(_KEYS[site.member])


@name_rule("tf.GraphKeys")
def graph_keys_as_value(site: Site) -> str | None:
    whole = not isinstance(parent(site.node), ast.Attribute)
    return site.support("v1.GraphKeys") if whole else None


@node_rule(ast.Attribute, members=["get_collection", "get_collection_ref", "add_to_collection"])
def default_graph_method(site: Site) -> str | None:
    """The default graph's collections are those of the plain functions."""
    node = site.node
    of_graph = site.project.called(node.value) == "tf.get_default_graph"
    return site.spell(f"tf.compat.v1.{node.attr}") if of_graph else None


def key_of(call: Call, parameter: str) -> object:
    """The collection's key, or `UNKNOWN`."""
    if parameter not in call.arguments:
        return UNKNOWN
    node = followed(call.arguments[parameter])
    owner, _, member = call.project.name_of(node).rpartition(".")
    key = _KEYS.get(member, UNKNOWN) if owner == "tf.GraphKeys" else constant(node)
    if key in _MACHINERY:
        raise Unsupported(f"nothing reads or fills the collection {key}", code=GRAPH_COLLECTION)
    return key


@calls("tf.get_collection", signature="key, scope")
def get_collection(call: Call) -> str | None:
    key = key_of(call, "key")
    if key not in _QUERIES:
        return None
    scope = [call["scope"]] if call.given("scope") else []
    return call.rewrite(call.support(_QUERIES[str(key)]), drop=["key", "scope"], first=scope)


@calls("tf.get_collection_ref", signature="key")
def get_collection_ref(call: Call) -> str:
    key = key_of(call, "key")
    if key not in _QUERIES:
        return f"{call.support('collection')}({call['key']})"
    if isinstance(parent(call.node), ast.For | ast.comprehension):
        return f"{call.support(_QUERIES[str(key)])}()"
    raise Unsupported(f"the collection {key} may be changed in place", code=GRAPH_COLLECTION)


@calls("tf.add_to_collection", signature="name, value")
def add_to_collection(call: Call) -> str | None:
    """Tables now initialize themselves and keep their files."""
    key, found = key_of(call, "name"), estimators(call.project)
    if key in ("table_initializer", "asset_filepaths"):
        return call.drop()
    if function_of(call.node) in found.input_code and not found.in_model(call.node):
        call.report(
            GRAPH_COLLECTION,
            "an input function adds to a collection, but now runs apart from the model's steps",
            "Return a tensor among the features. Keep a table or the like in a dict at the top of "
            "a module, where the model reads it. Then remove the TODO.",
        )
    return None

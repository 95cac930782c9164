"""Feature columns keep their names, and come from keras_support.columns."""

import ast

from tfmigrate.analysis.modules import module_of, parent
from tfmigrate.context import Call, Site, Unsupported
from tfmigrate.findings import Code, Severity
from tfmigrate.registry import calls, name_rule

RANGE_CHECK = Code(
    "TFM701",
    Severity.WARNING,
    "Ids out of range are no longer an error",
    "TensorFlow 1 stopped at an identity column's id that was out of range, and TensorFlow 2 did "
    "not. Nothing tells which this code ran on. Ids in range give the same numbers either way.",
    "Pass --source-version, or remove check_range=False to get the error.",
    before='tf.feature_column.categorical_column_with_identity("day", 7)',
    after='columns.categorical_column_with_identity("day", 7, check_range=False)',
)
UNKNOWN_VERSION = Code(
    "TFM702",
    Severity.ERROR,
    "The meaning depends on the TensorFlow version",
    "TensorFlow 1 and 2 gave this call different defaults, such as a summed or an averaged loss "
    "and a learning rate of 0.05 or 0.001, and nothing tells which this code ran on.",
    "Convert again with --source-version 1.15 or --source-version 2.15.",
    before="tf.estimator.DNNClassifier([16], columns)",
)

_PRIVATE = "tf.python.feature_column"
HOMES = (
    "tf.feature_column",
    "tf.contrib.feature_column",
    *(f"{_PRIVATE}.feature_column{suffix}" for suffix in ("", "_v2", "_lib")),
    f"{_PRIVATE}.sequence_feature_column",
)
_SOURCES = ("hash_bucket", "identity", "vocabulary_file", "vocabulary_list")
_FUNCTIONS = (
    *(f"{kind}categorical_column_with_{x}" for kind in ("", "sequence_") for x in _SOURCES),
    *"""bucketized_column crossed_column embedding_column indicator_column input_layer linear_model
    make_parse_example_spec numeric_column sequence_input_layer sequence_numeric_column
    shared_embedding_columns shared_embeddings weighted_categorical_column""".split(),
)
# Programs name the classes to tell columns apart.
_CLASSES = [
    f"{kind}Column"
    for kind in """Bucketized Categorical Crossed Dense Embedding HashedCategorical
    IdentityCategorical Indicator Numeric SequenceCategorical SequenceNumeric SharedEmbedding
    VocabularyFileCategorical VocabularyListCategorical WeightedCategorical""".split()
]
_TWINS = (
    {name: name for name in _FUNCTIONS}
    | {f"{mark}{name}": name for name in _CLASSES for mark in ("", "_")}
    | {"FeatureColumn": "Column", "_FeatureColumn": "Column"}
)


def meant_tf1(call: Call) -> bool:
    """Whether the called name has its TF1 meaning. Gives up if nothing tells."""
    version, flavor = call.context.run.source_version, call.project.flavor_of(call.node.func)
    if flavor or call.name.startswith(("tf.contrib.", "tf.python.")):
        return flavor != "v2"
    if version is None:
        cause = f"{call.name} differs between TensorFlow 1 and 2, and the version is unknown"
        raise Unsupported(cause, code=UNKNOWN_VERSION)
    # The rest of the file is no longer TF1 if an earlier run left this call for want of a version.
    asked = f"TODO(tfmigrate {UNKNOWN_VERSION.id})" in module_of(call.node).text
    return call.context.is_tf1(call.node.func) or (asked and version.startswith("1"))


def everywhere(*members: str) -> list[str]:
    return [f"{home}.{member}" for home in HOMES for member in members]


def column_name(site: Site, member: str) -> str:
    """How to write a member of keras_support.columns. An alias such as `fc` now stands for it."""
    used = getattr(getattr(site.node, "func", site.node), "value", None)
    if isinstance(used, ast.Name) and _can_follow(site, used):
        site.support("columns")
        site.context.imports[module_of(used)].wanted[used.id] = "keras_support.columns"
        site.editor.replace(used, used.id)  # A file without edits keeps its imports.
        return f"{used.id}.{member}"
    return site.support(f"columns.{member}")


def _can_follow(site: Site, alias: ast.Name) -> bool:
    """Whether the file binds `alias` once, at its top, and uses only members that have twins."""
    module = module_of(alias)
    bindings = [x for scope in module.scopes.values() for x in scope.bindings.get(alias.id, ())]
    if len(bindings) != 1 or parent(parent(bindings[0])) is not module.tree:
        return False
    uses = [x for x in module.all(ast.Name) if x.id == alias.id and x is not bindings[0]]
    return site.project.name_of(alias) in HOMES and all(
        getattr(parent(use), "attr", "") in _TWINS for use in uses
    )


@name_rule(*everywhere(*_TWINS), any_version=True)
def twin(site: Site) -> str | None:
    member = site.name.rpartition(".")[2]
    # A subclass would be written against TensorFlow's private protocol.
    if isinstance(parent(site.node), ast.ClassDef):
        return None
    return column_name(site, _TWINS[member])


@name_rule(
    "tf.estimator.classifier_parse_example_spec",
    "tf.estimator.regressor_parse_example_spec",
    any_version=True,
)
def parse_spec(site: Site) -> str:
    return site.support(f"columns.{site.name.rpartition('.')[2]}")


def _function(call: Call) -> str:
    return column_name(call, call.name.rpartition(".")[2])


@calls(
    *everywhere("categorical_column_with_identity", "sequence_categorical_column_with_identity"),
    signature="key, num_buckets, default_value=None",
    unpacking=True,
    any_version=True,
)
def identity(call: Call) -> str | None:
    version = call.context.run.source_version
    if call.given("default_value") or (version or "").startswith("1"):
        return None
    if version is None:
        call.report(RANGE_CHECK, "An id that is out of range now passes, as in TensorFlow 2.")
    return call.rewrite(_function(call), add={"check_range": "False"})


@calls(
    "tf.feature_column.categorical_column_with_vocabulary_file",
    signature="key, vocabulary_file, vocabulary_size=None, *rest, num_oov_buckets=0, "
    "default_value=None, dtype=None, file_format=None",
    any_version=True,
)
def vocabulary_file(call: Call) -> str | None:
    """TensorFlow 2 took the arguments after the size in the opposite order."""
    call.refuse("file_format")
    if "rest0" not in call.arguments or meant_tf1(call):
        return None
    names = {"rest0": "dtype", "rest1": "default_value", "rest2": "num_oov_buckets"}
    return call.rewrite(_function(call), rename=names)

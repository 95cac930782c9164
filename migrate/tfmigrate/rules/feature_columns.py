"""Feature columns keep their names, and come from keras_support.v1.columns."""

import ast
import functools

from tfmigrate.analysis.modules import Module, module_of, parent
from tfmigrate.analysis.project import Project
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
    """How to write a member of `columns`. An alias such as `fc` now stands for it."""
    module, ordinary = module_of(site.node), site.support(f"v1.columns.{member}")
    alias = _movable_alias(site.project, module)
    if alias is None:
        return ordinary
    site.context.imports[module].wanted[alias] = "keras_support.v1.columns"
    if site.text().startswith(f"{alias}."):  # A file without edits would keep its imports.
        use = next(x for x in ast.walk(site.node) if getattr(x, "id", "") == alias)
        site.editor.replace(use, alias)
    return f"{alias}.{member}"


@functools.lru_cache(maxsize=1)
def _movable_alias(project: Project, module: Module) -> str | None:
    """A name that the file binds once, at its top, and uses only for members that have twins."""
    for name, (binding, *_) in module.scope.bindings.items():
        if project.name_of(binding) not in HOMES or parent(parent(binding)) is not module.tree:
            continue
        bindings = [x for scope in module.scopes.values() for x in scope.bindings.get(name, ())]
        uses = [x for x in module.all(ast.Name) if x.id == name and x is not binding]
        if len(bindings) == 1 and all(_has_twin(parent(use)) for use in uses):
            return name
    return None


def _has_twin(member: ast.AST) -> bool:
    return getattr(member, "attr", "") in _TWINS and not isinstance(parent(member), ast.ClassDef)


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
    return site.support(f"v1.columns.{site.name.rpartition('.')[2]}")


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

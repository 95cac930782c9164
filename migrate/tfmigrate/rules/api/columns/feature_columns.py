"""Feature columns keep their names, and come from keras_support.v1.columns."""

import ast
import functools

from tfmigrate.analysis.modules import Module, module_of, parent
from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule
from tfmigrate.engine.source_version import meant_tf1
from tfmigrate.engine.tables import equivalents, same_names, within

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
_EQUIVALENTS = (
    {name: name for name in _FUNCTIONS}
    | {f"{mark}{name}": name for name in _CLASSES for mark in ("", "_")}
    | {"FeatureColumn": "Column", "_FeatureColumn": "Column"}
)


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
    """A name that the file binds once, at its top, and uses only for members that convert."""
    for name, (binding, *_) in module.scope.bindings.items():
        if project.name_of(binding) not in HOMES or parent(parent(binding)) is not module.tree:
            continue
        bindings = [x for scope in module.scopes.values() for x in scope.bindings.get(name, ())]
        uses = [x for x in module.all(ast.Name) if x.id == name and x is not binding]
        if len(bindings) == 1 and all(_has_equivalent(parent(use)) for use in uses):
            return name
    return None


def _has_equivalent(member: ast.AST) -> bool:
    is_base = isinstance(parent(member), ast.ClassDef)
    return getattr(member, "attr", "") in _EQUIVALENTS and not is_base


@name_rule(*everywhere(*_EQUIVALENTS), any_version=True)
def equivalent(site: Site) -> str | None:
    # A subclass would be written against TensorFlow's private protocol.
    if isinstance(parent(site.node), ast.ClassDef):
        return None
    return column_name(site, _EQUIVALENTS[site.member])


_PARSE_SPECS = "classifier_parse_example_spec regressor_parse_example_spec"
equivalents(within(("tf.estimator",), same_names("v1.columns", _PARSE_SPECS)), any_version=True)


@calls(
    *everywhere("categorical_column_with_identity", "sequence_categorical_column_with_identity"),
    signature="key, num_buckets, default_value=None",
    unpacking=True,
    any_version=True,
)
def identity(call: Call) -> str | None:
    if call.given("default_value") or call.context.run.is_from_tf1:
        return None
    if call.context.run.source_version is None:
        call.report(RANGE_CHECK, "An id that is out of range now passes, as in TensorFlow 2.")
    return call.rewrite(column_name(call, call.member), add={"check_range": "False"})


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
    return call.rewrite(column_name(call, call.member), rename=names)

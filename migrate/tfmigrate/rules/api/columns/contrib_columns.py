"""The columns of contrib.layers keep their names, and come from `v1.contrib_columns`."""

import ast

from tfmigrate.analysis.modules import parent
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule
from tfmigrate.engine.tables import equivalents, same_names, within
from tfmigrate.rules.api.models.contrib_paths import layers_module

_TARGET = "v1.contrib_columns"
_DEFINED_IN = (*layers_module("feature_column"), "tf.contrib.layers.feature_column")
_APPLIED_IN = (*layers_module("feature_column_ops"), "tf.contrib.layers.feature_column_ops")
_LEARN = "tf.contrib.learn", "tf.contrib.learn.python.learn.estimators.estimator"
_SPARSE = [
    f"sparse_column_with_{source}"
    for source in ("hash_bucket", "integerized_feature", "keys", "vocabulary_file")
]
_DEFINING = """
    bucketized_column create_feature_spec_for_parsing crossed_column embedding_column
    one_hot_column real_valued_column shared_embedding_columns weighted_sparse_column
"""
_APPLYING = """
    infer_real_valued_columns input_from_feature_columns joint_weighted_sum_from_feature_columns
    parse_feature_columns_from_examples sequence_input_from_feature_columns
    weighted_sum_from_feature_columns SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY
"""
_INFERRING = "infer_real_valued_columns_from_input infer_real_valued_columns_from_input_fn"
# Programs name the classes to tell columns apart.
_CLASSES = {
    f"_{kind}Column": f"{_TARGET}.{kind}Column"
    for kind in "Bucketized Crossed Embedding OneHot RealValued Sparse WeightedSparse".split()
} | {"_FeatureColumn": f"{_TARGET}.ContribColumn"}

equivalents(
    {
        **within(_DEFINED_IN, same_names(_TARGET, " ".join([_DEFINING, *_SPARSE]))),
        **within(_APPLIED_IN, same_names(_TARGET, _APPLYING)),
        **within(_LEARN, same_names(_TARGET, _INFERRING)),
    }
)


@calls(*within(_DEFINED_IN, dict.fromkeys(_SPARSE)), signature="*rest, **options", unpacking=True)
def sparse_column(call: Call) -> str | None:
    """Columns were sorted by their text, in which Python 2 showed no kind of sparse column."""
    if call.editor.module.path not in call.context.run.python2:
        return None
    return call.rewrite(call.support(f"{_TARGET}.{call.member}"), add={"python2": "True"})


@name_rule(*within(_DEFINED_IN, _CLASSES))
def column_class(site: Site) -> str | None:
    """A subclass would be written against contrib's private protocol."""
    is_base = isinstance(parent(site.node), ast.ClassDef)
    return None if is_base else site.support(_CLASSES[site.member])

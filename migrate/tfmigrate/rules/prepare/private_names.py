"""Respells private and contrib names as their public TF1 equivalents, which other rules know."""

import ast
import functools

from tfmigrate.analysis import catalog
from tfmigrate.editing.editor import REMOVED_LINE
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import CONVERTED_NAMES, name_rule, node_rule
from tfmigrate.engine.spelling import as_v1

# Wrappers, older names and base classes, which the catalog cannot tell by identity.
_EQUIVALENTS = {
    "contrib.eager.defun": "function",
    "contrib.eager.in_eager_mode": "executing_eagerly",
    "contrib.eager.py_func": "py_function",
    "contrib.eager.Variable": "Variable",
    "contrib.framework.list_variables": "train.list_variables",
    "contrib.framework.load_checkpoint": "train.load_checkpoint",
    "contrib.framework.load_variable": "train.load_variable",
    "contrib.framework.nest.is_sequence": "nest.is_nested",
    "contrib.framework.reduce_sum_n": "add_n",
    "contrib.learn.ModeKeys.EVAL": "estimator.ModeKeys.EVAL",
    "contrib.learn.ModeKeys.INFER": "estimator.ModeKeys.PREDICT",
    "contrib.learn.ModeKeys.TRAIN": "estimator.ModeKeys.TRAIN",
    "contrib.lookup.MutableHashTable": "lookup.experimental.MutableHashTable",
    "contrib.stateless.stateless_multinomial": "random.stateless_multinomial",
    "contrib.training.checkpoints_iterator": "train.checkpoints_iterator",
    "contrib.training.python.training.evaluation.checkpoints_iterator": "train."
    "checkpoints_iterator",
    "pywrap_tensorflow.NewCheckpointReader": "train.NewCheckpointReader",
    "python.eager.context.executing_eagerly": "executing_eagerly",
    "python.eager.context.in_eager_mode": "executing_eagerly",
    "python.framework.ops.colocate_with": "colocate_with",
    "python.framework.ops.internal_convert_to_tensor": "convert_to_tensor",
    "python.framework.tensor_util.constant_value": "get_static_value",
    "python.lib.io.file_io.FileIO": "gfile.GFile",
    "python.ops.data_flow_ops.parallel_dynamic_stitch": "dynamic_stitch",
    "python.ops.gen_array_ops.identity": "identity",
    "python.ops.gen_array_ops.reshape": "reshape",
    "python.ops.gen_math_ops._max": "reduce_max",
    "python.ops.gen_math_ops._range": "range",
    "python.ops.gen_math_ops.cast": "cast",
    "python.ops.math_ops.bincount": "math.bincount",
    "python.ops.lookup_ops.HashTable": "contrib.lookup.HashTable",
    "python.ops.lookup_ops.index_table_from_file": "contrib.lookup.index_table_from_file",
    "python.ops.lookup_ops.index_table_from_tensor": "contrib.lookup.index_table_from_tensor",
    "python.ops.lookup_ops.index_to_string_table_from_file": "contrib.lookup."
    "index_to_string_table_from_file",
    "python.ops.lookup_ops.index_to_string_table_from_tensor": "contrib.lookup."
    "index_to_string_table_from_tensor",
    "python.ops.resource_variable_ops.ResourceVariable": "Variable",
    "python.util.nest.is_sequence": "nest.is_nested",
}
# Private modules that hold the same members as a public one.
_MODULES = {
    "tf.python.estimator.estimator_lib": "tf.estimator",
    "tf.python.keras.api._v1.keras": "tf.keras",
    "tf.python.keras": "tf.keras",
    "tf.python.platform.flags": "tf.flags",
    "tf.python.platform.tf_logging": "tf.logging",
    "tf.contrib.framework.nest": "tf.nest",
    "tf.contrib.keras.api.keras": "tf.keras",
    "tf.contrib.keras": "tf.keras",
}
# Copies of TensorFlow's own files carry these, which served its documentation and its API list.
_ANNOTATIONS = (
    "tf.contrib.framework.deprecated",
    "tf.python.util.deprecation.deprecated",
    "tf.python.util.tf_export.",
)


@name_rule("tf.python.*", "tf.contrib.*", "tf.pywrap_tensorflow.*", "tensorflow_estimator.*")
def public_equivalent(site: Site) -> str | None:
    name = site.name.replace("tensorflow_estimator.python.", "tf.python.", 1)
    public = None if _has_rule(site.name) else _public(name)
    if public is None or public == site.name:
        return None
    is_whole = public.startswith(("tf.contrib.", "tf.compat.v2"))
    return site.spell(public) if is_whole else as_v1(site, public)


@node_rule(ast.FunctionDef, ast.ClassDef)
def annotations(site: Site) -> None:
    for decorator in site.node.decorator_list:
        if site.project.called(decorator).startswith(_ANNOTATIONS):
            starts = site.editor.module.line_starts
            first, end = starts[decorator.lineno - 1], site.editor.line_end(decorator)
            site.editor.replace_between(first, end, REMOVED_LINE)


def _public(name: str) -> str | None:
    if known := _EQUIVALENTS.get(name.removeprefix("tf.")):
        return f"tf.{known}"
    if public := catalog.public_name(name):
        return public
    for private, public in _MODULES.items():
        if catalog.within(name, private):
            member = public + name.removeprefix(private)
            return member if catalog.existed_in_tf1(member) or catalog.exists(member) else None
    return None


@functools.cache
def _has_rule(name: str) -> bool:
    """Whether a later pass converts the name as it stands."""
    parts = name.split(".")
    starts = [".".join(parts[:end]) for end in range(3, len(parts) + 1)]
    return not CONVERTED_NAMES.isdisjoint([*starts, *(f"{start}.*" for start in starts)])

"""The private members through which programs applied a feature column by hand."""

import ast

from tfmigrate.analysis.node_forms import all_arguments, method_name
from tfmigrate.engine.context import Call, Site, Unsupported
from tfmigrate.engine.registry import calls, node_rule
from tfmigrate.rules.api.columns.feature_columns import HOMES, everywhere

_ATTRIBUTES = {"_num_buckets": "num_buckets", "_parse_example_spec": "parse_example_spec"}
_WITH_WEIGHTS = ("_get_dense_tensor", "_get_sequence_dense_tensor", "_transform_feature")


def _is_of_column(site: Site, member: ast.Attribute) -> bool:
    """Columns travel too far to be followed, but nothing else has members of these names."""
    if getattr(member.value, "id", "") == "self" or site.project.functions(member):
        return False
    return any(name.startswith(HOMES) for name in site.project.called_names())


@calls(
    *everywhere("_LazyBuilder", "FeatureTransformationCache"),
    signature="features",
    any_version=True,
)
def cache(call: Call) -> str:
    return call["features"]


@node_rule(ast.Attribute, members=_ATTRIBUTES)
def attribute(site: Site) -> str | None:
    node = site.node
    if isinstance(node.ctx, ast.Load) and _is_of_column(site, node):
        return f"{site.text(node.value)}.{_ATTRIBUTES[node.attr]}"
    return None


@node_rule(ast.Call, members=["_get_sparse_tensors", *_WITH_WEIGHTS])
def method(site: Site) -> str | None:
    name, member = method_name(site.node), site.node.func
    if not _is_of_column(site, member):
        return None
    if name in _WITH_WEIGHTS:
        raise Unsupported(
            f"a column's private `{name}` has no equivalent",
            "Apply the column with `input_layer` or `sequence_input_layer`, and convert again.",
        )
    features = site.text(all_arguments(site.node)[0])
    return f"{site.text(member.value)}.ids_and_weights({features})"

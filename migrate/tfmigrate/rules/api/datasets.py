"""`contrib.data`, and the members that TF1's datasets had."""

import ast

from tfmigrate.analysis import catalog
from tfmigrate.analysis.modules import parent
from tfmigrate.analysis.node_forms import method_name
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule, node_rule
from tfmigrate.engine.spelling import as_v1
from tfmigrate.engine.tables import Rewrite, equivalents, rewrites

_WHOLE_BATCHES = {
    "tf.contrib.data.batch_and_drop_remainder": "batch",
    "tf.contrib.data.padded_batch_and_drop_remainder": "padded_batch",
}
_METHODS = {"map_with_legacy_function": "map", "filter_with_legacy_function": "filter"}

_EXPERIMENTAL = "tf.compat.v1.data.experimental"
_LEGACY_MAP_AND_BATCH = "tf.data.experimental.map_and_batch_with_legacy_function"


@name_rule("tf.contrib.data.*")
def contrib_data(site: Site) -> str | None:
    member = site.name.removeprefix("tf.contrib.data")
    moved = [f"tf.data{member}"] if member[1:2].isupper() else []
    for name in [*moved, f"tf.data.experimental{member}"]:
        if member and (catalog.equivalent(name) or member.startswith(".Iterator")):
            return as_v1(site, name)
    return None


# One of the orders that it allowed, and the same on every worker.
rewrites(
    "tf.contrib.data.sloppy_interleave",
    Rewrite(f"{_EXPERIMENTAL}.parallel_interleave", "map_func cycle_length block_length"),
)


equivalents({_LEGACY_MAP_AND_BATCH: f"{_EXPERIMENTAL}.map_and_batch"})


@calls(*_WHOLE_BATCHES, signature="*args, **options")
def whole_batches(call: Call) -> str:
    method, applied = _WHOLE_BATCHES[call.name], parent(call.node)
    whole = {"drop_remainder": "True"}
    if method_name(applied) != "apply":
        return f"lambda dataset: {call.rewrite(f'dataset.{method}', add=whole)}"
    batching = call.rewrite(method, add=whole)
    module = call.editor.module
    start = module.span(applied.func)[1] - len("apply")
    call.editor.defer(
        call.node, lambda: call.editor.replace_between(start, module.span(applied)[1], batching)
    )
    return call.text()


@node_rule(ast.Attribute, members=_METHODS)
def legacy_method(site: Site) -> None:
    site.editor.rename(site.node, _METHODS[site.node.attr])


@node_rule(ast.Attribute, members=["output_shapes", "output_types"])
def element_structure(site: Site) -> str | None:
    node = site.node
    if not isinstance(node.ctx, ast.Load):
        return None
    if site.project.name_of(node) or site.project.flow.values(node.value):
        made = [each.name for each in site.project.made(node.value)]
        if not any(name.startswith("tf.data.") for name in made):
            return None  # An object of the project's own, which may define these itself.
    if "tensorflow" not in site.editor.module.text or ast.unparse(node.value) in ("self", "cls"):
        return None
    return f"{site.support(f'v1.ops.{node.attr}')}({site.argument(node.value)})"

"""A mask as wide as its longest sequence must fit a batch that was padded for all replicas."""

import ast

from tfmigrate.analysis.modules import module_of
from tfmigrate.analysis.node_forms import keyword_value
from tfmigrate.analysis.signatures import is_none
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import node_rule


@node_rule(ast.Call)
def sequence_mask(site: Site) -> None:
    call = site.node
    if site.project.called(call) != "tf.sequence_mask" or not site.in_model:
        return
    width = call.args[1] if len(call.args) > 1 else keyword_value(call, "maxlen")
    if is_none(width) and not site.context.run.originals[module_of(call).path].is_converted:
        site.editor.replace(call.func, site.support("distribute.sequence_mask"))

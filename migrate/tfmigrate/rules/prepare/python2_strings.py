"""In Python 2, the strings that TensorFlow gave a program were its texts. Now they are bytes."""

import ast
import re

from tfmigrate.analysis.modules import parent
from tfmigrate.analysis.node_forms import argument, keyword_value, last_name
from tfmigrate.analysis.origins import origins
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, node_rule

_HAS_STRINGS = (
    r"tf\.(string|as_string|read_file)|TextLine|decode_csv|[cC]sv_?[dD]ataset|WholeFile|list_files"
    r"|label_vocabulary|index_to_string|string_input_producer|bytes_list"
)
_MAY_GIVE_STRINGS = re.compile(
    r"\w*string\w*|get_next|lookup|(shuffle_)?batch|read(_file)?|parse_\w+|decode_csv|\w*join"
)
_ANY_ITEM = ast.Constant(None)


def _was_python2(site: Site) -> bool:
    is_ported = site.editor.module.path in site.context.run.python2
    return is_ported and site.project.matches(_HAS_STRINGS)


def _as_text(site: Site, node: ast.expr) -> None:
    site.editor.wrap(node, f"{site.support('python2.classic_strings')}({{}})")


@node_rule(ast.Call, members=["run", "eval"])
def fetched_strings(site: Site) -> None:
    if not _was_python2(site) or isinstance(parent(site.node), ast.Expr):
        return
    made = (x.node for steps in ((), (_ANY_ITEM,)) for x in origins(site.project, site.node, steps))
    if any(
        _MAY_GIVE_STRINGS.fullmatch(last_name(each)) or "tf.string" in ast.unparse(each)
        for each in made
        if isinstance(each, ast.Call)
    ):
        _as_text(site, site.node)


@node_rule(ast.Subscript)
def stored_string(site: Site) -> None:
    match site.node:
        case ast.Subscript(
            ast.Attribute(ast.Attribute(attr="bytes_list"), "value"), ctx=ast.Load()
        ):
            if _was_python2(site):
                _as_text(site, site.node)


@node_rule(ast.Call, members=["predict"])
def predicted_strings(site: Site) -> None:
    if keyword_value(site.node, "stream") and _was_python2(site):
        _as_text(site, site.node)


@calls("tf.numpy_function", signature="func, *rest, **more", unpacking=True)
def passed_strings(call: Call) -> None:
    if _was_python2(call) and (function := argument(call.node, 0, "func")):
        _as_text(call, function)

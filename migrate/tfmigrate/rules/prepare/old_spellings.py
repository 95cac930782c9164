"""Older and roundabout ways to write a TF1 call become the one way that later rules know."""

import ast

from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.modules import function_of, parameters, parent, uses_of
from tfmigrate.analysis.node_forms import argument, has_starred
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import program_of
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule, node_rule
from tfmigrate.engine.spelling import as_v1

# slim's star imports also handed on the modules that its own files import.
_IN_SLIM = {
    **{
        name: f"python.ops.{name}"
        for name in """
        array_ops clip_ops control_flow_ops init_ops math_ops nn nn_ops parsing_ops random_ops
        sparse_ops string_ops variable_scope
        """.split()
    },
    "dtypes": "python.framework.dtypes",
    "logging": "python.platform.tf_logging",
    "moving_averages": "python.training.moving_averages",
    "nest": "python.util.nest",
    "tensor_shape": "python.framework.tensor_shape",
    "vs": "python.ops.variable_scope",
}
_VARIABLE_MAKERS = (
    *tf1_names.VARIABLES,
    *(
        f"tf.{module}.{verb}_global_step"
        for module in ("train", "contrib.framework", "contrib.slim")
        for verb in ("create", "get", "get_or_create")
    ),
)


@name_rule(*(f"tf.contrib.slim.{name}" for name in _IN_SLIM))
def module_in_slim(site: Site) -> str:
    return site.spell(f"tf.{_IN_SLIM[site.member]}")


@calls("tf.op_scope", signature="values, name, default_name")
def op_scope(call: Call) -> str:
    given = [call.get("name", "None"), call.get("default_name", "None"), call["values"]]
    return f"{as_v1(call, 'tf.name_scope')}({', '.join(given)})"


@calls(
    "tf.variable_op_scope",
    signature="values, name_or_scope, default_name, initializer, regularizer, caching_device, "
    "partitioner, custom_getter, reuse, dtype, use_resource, constraint",
)
def variable_op_scope(call: Call) -> str:
    first = [call["name_or_scope"], call.get("default_name", "None"), call["values"]]
    function, moved = as_v1(call, "tf.variable_scope"), ["values", "name_or_scope", "default_name"]
    return call.rewrite(function, drop=moved, first=first)


@node_rule(ast.Call, members=["concat", "split"])
def axis_first(site: Site) -> str | None:
    """Until TensorFlow 1.0 the axis came first. Since then, a number there is an error."""
    name, given = site.project.called(site.node), site.node.args
    count = {"tf.concat": 2, "tf.split": 3}.get(name)
    if len(given) != count or has_starred(given) or not _is_number(given[0]):
        return None
    if not _is_number(given[-1]):
        first, last = site.argument(given[0]), site.argument(given[-1])
        site.editor.replace(given[0], last)
        site.editor.replace(given[-1], first)
    return None


def _is_number(node: ast.expr) -> bool:
    node = node.operand if isinstance(node, ast.UnaryOp) else node
    return isinstance(node, ast.Constant) and type(node.value) is int


@node_rule(ast.Call, members=["eval"])
def session_by_position(site: Site) -> str | None:
    """A variable's `eval` takes the session first, where a tensor's takes the feed."""
    call, values = site.node, program_of(site.project).values
    if len(call.args) != 1 or call.keywords or not values.is_session(call.args[0]):
        return None
    if not values.is_made_by(call.func.value, *_VARIABLE_MAKERS):
        return None
    return f"{site.text(call.func)}(session={site.argument(call.args[0])})"


@calls("tf.python.eager.context.in_graph_mode", signature="")
def in_graph_mode(call: Call) -> str:
    return f"not {call.spell('tf.executing_eagerly')}()"


@node_rule(ast.Call, members=["Variable"])
def passed_on_value(site: Site) -> str | None:
    """A wrapper's `tf.Variable(*args)`, where every caller gives the first value and no more."""
    function, given = function_of(site.node), site.node.args
    if not isinstance(function, ast.FunctionDef) or site.project.called(site.node) != "tf.Variable":
        return None
    rest = function.args.vararg
    if rest is None or list(map(ast.unparse, given)) != [f"*{rest.arg}"]:
        return None
    count = len(parameters(function)) + 1 - is_method(function)
    counts = {0 if has_starred(x.args) else len(x.args) for x in site.project.callers(function)}
    if counts != {count} or len(uses_of(rest, rest.arg)) > 1:
        return None
    return site.text().replace(f"*{rest.arg}", f"{rest.arg}[0]", 1)


@calls(*tf1_names.PLAIN_SESSIONS, signature="*given, **named")
def default_session(call: Call) -> str | None:
    """A session that is a parameter's default, where every caller passes its own."""
    listed = parent(call.node)
    if not isinstance(listed, ast.arguments) or call.node not in listed.defaults:
        return None
    function = parent(listed)
    place = listed.defaults.index(call.node) - len(listed.defaults)
    name = parameters(function)[place].arg
    place += len(parameters(function)) - is_method(function)
    callers = call.project.callers(function)
    return "None" if callers and all(argument(x, place, name) for x in callers) else None

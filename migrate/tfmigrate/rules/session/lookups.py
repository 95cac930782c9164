"""Tensors that a program finds by name, and graphs that it stores or loads.

A name is looked up in the model when the program runs. That is sound for a name that the program
gave, or that a stored graph holds. TF1's automatic names may now belong to other ops.
"""

import ast
import functools
import re

from tfmigrate.analysis.modules import (
    Comprehension,
    assigned_value,
    followed,
    parent,
    reaching,
    taker_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import all_arguments, identifier, receiver
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import Program, program_of
from tfmigrate.engine.context import Call, Site, Unsupported, constant
from tfmigrate.engine.registry import calls, node_rule
from tfmigrate.rules.session.codes import BY_NAME, GRAPH_DIFFERS

_IMPORT, _EXPORT = "tf.train.import_meta_graph", "tf.train.export_meta_graph"
_FREEZE = "tf.graph_util.convert_variables_to_constants"
_LAYER_WEIGHTS = {"kernel", "bias", "gamma", "beta", "moving_mean", "moving_variance"}
# The `name` of these is a scope, or is dropped.
_SCOPING = tuple(f"tf.{x}." for x in ("layers", "keras", "contrib", "train", "metrics", "losses"))
# Converted code has more ops of these kinds, so which one has such a name is not known.
_MADE_UP = re.compile(
    r"(add|sub|mul|truediv|concat|strided_slice|Add|Sub|Mul|MatMul|BiasAdd|Mean|Sum|Reshape"
    r"|Identity|Cast|Squeeze|Relu)(_\d+)?|(Softmax|Sigmoid|Tanh|ArgMax)_\d+"
)
_NAME_POSITIONS = {"tf.placeholder": 2, "tf.get_variable": 0, "tf.identity": 1}


@functools.lru_cache(maxsize=1)
def _given_names(program: Program) -> set[object]:
    found: set[object] = set(_LAYER_WEIGHTS)
    for call in (call for module in program.modules for call in module.all(ast.Call)):
        name = program.project.called(call)
        if name.startswith("tf.") and not name.startswith(_SCOPING):
            at = _NAME_POSITIONS.get(name, len(call.args))
            given = [*call.args[at : at + 1], *(x.value for x in call.keywords if x.arg == "name")]
            found.update(x.rpartition("/")[2] for x in map(constant, given) if isinstance(x, str))
    return found


def _loads_graph(site: Site) -> bool:
    loaders = (*tf1_names.GRAPH_IMPORTS, *tf1_names.EXPORT_LOADERS, _IMPORT)
    return site.project.calls_near(site.node, *loaders)


def _has_tf1s_names(site: Site) -> bool:
    """Whether a meta graph is imported that this program did not save itself."""
    project = site.project
    has_several = len(program_of(project).sessions.all) > 1
    saves = has_several and project.calls_of(tf1_names.SAVER, _EXPORT)
    return project.calls_near(site.node, _IMPORT) and not saves


def _is_made_up(site: Site, name: object) -> bool:
    last = re.sub(r".*/|:\d+$", "", str(name))
    return bool(_MADE_UP.fullmatch(last)) and last not in _given_names(program_of(site.project))


def _doubt(site: Site, name: ast.expr) -> str:
    """Why `name` may not find what it found in TF1, or ""."""
    if _has_tf1s_names(site):
        return ""
    if site.project.calls_of(_FREEZE, _IMPORT) and _is_made_up(site, constant(name)):
        return "was made up by TF1, and may now be another op's"
    if _loads_graph(site) or identifier(name) == "name":
        return ""
    text = constant(name)
    if not isinstance(text, str):
        return "is chosen at run time"
    given = re.sub(r".*/|:\d+$", "", text) in _given_names(program_of(site.project))
    return "" if given else "was made up by TF1, and may now be another op's"


def _items(node: ast.expr) -> list[ast.expr]:
    value = followed(node)
    if isinstance(value, Comprehension):
        return _items(value.value if isinstance(value, ast.DictComp) else value.elt)
    inner = getattr(value, "elts", None) or (value.values if isinstance(value, ast.Dict) else None)
    return [item for each in inner for item in _items(each)] if inner else [value]


def _is_text(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_text(node.left) or _is_text(node.right)
    if isinstance(node, ast.Call) and identifier(node.func) == "format":
        return True
    literal = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return literal or isinstance(node, ast.JoinedStr) or getattr(node, "attr", "") == "name"


def has_names(site: Site, fetches: ast.expr) -> bool:
    """Whether `fetches` may hold names. One that cannot be trusted is reported."""
    names = list(filter(_is_text, _items(fetches)))
    for name in names:
        if doubt := _doubt(site, name):
            site.report(BY_NAME, f"the fetched name {ast.unparse(name)} {doubt}")
    is_piece = program_of(site.project).values.is_graph_piece
    return bool(names) or (_loads_graph(site) and not all(map(is_piece, _items(fetches))))


def _model_for(site: Site, graph: ast.expr) -> str:
    """The model that stands for a graph."""
    owner = graph.value if isinstance(graph, ast.Attribute) and graph.attr == "graph" else graph
    return site.text(owner if program_of(site.project).values.is_session(owner) else graph)


@node_rule(ast.Call, members=["get_operations", "as_graph_def", *tf1_names.LOOKUPS])
def graph_method(site: Site) -> str | None:
    call, method = site.node, site.node.func
    if site.project.functions(method):
        return None
    if method.attr == "get_operations" and site.project.calls_near(call, _IMPORT):
        site.report(GRAPH_DIFFERS, "this now lists the imported ops outside loops and branches")
        return f"{site.support('v1.operations_of')}({_model_for(site, method.value)})"
    if method.attr == "get_operations":
        raise Unsupported("get_operations looks inside the graph", code=BY_NAME)
    if method.attr == "as_graph_def":
        is_frozen = site.project.called(taker_of(call)) == _FREEZE  # It no longer takes a graph.
        return None if is_frozen else _graph_def(site, _model_for(site, method.value))
    if len(given := all_arguments(call)) != 1:
        return None
    if doubt := _doubt(site, given[0]):
        raise Unsupported(f"the name {ast.unparse(given[0])} {doubt}", code=BY_NAME)
    return f"{_model_for(site, method.value)}.find({site.text(given[0])})"


def _graph_def(site: Site, model: str) -> str:
    site.report(GRAPH_DIFFERS, "this is now the graph of the Keras model, without its variables")
    return f"{site.support('v1.graph_of')}({model})"


@node_rule(ast.Attribute, members=["graph", "graph_def"])
def graph_of_session(site: Site) -> str | None:
    node = site.node
    if not isinstance(node.ctx, ast.Load):
        return None
    if not program_of(site.project).values.is_session(node.value) or _is_taken_care_of(site):
        return None
    if node.attr == "graph_def" or site.project.called(parent(node)).endswith("write_graph"):
        return _graph_def(site, site.text(node.value))
    if _is_only_searched(node):
        return site.text(node.value)
    raise Unsupported("a model has no graph to hand out", code=BY_NAME)


def _is_taken_care_of(site: Site) -> bool:
    """Whether the code around a session's graph goes, or is converted as a whole."""
    above = parent(site.node)
    call = parent(above) if isinstance(above, ast.keyword | ast.Attribute) else above
    known = (*tf1_names.WRITERS, *tf1_names.PLAIN_SESSIONS, _IMPORT, _EXPORT, _FREEZE)
    methods = ("add_graph", "finalize", "get_operations", "as_graph_def", *tf1_names.LOOKUPS)
    return site.project.called(call) in known or identifier(getattr(call, "func", call)) in methods


@calls(tf1_names.DEFAULT_GRAPH, signature="")
def default_graph(call: Call) -> str | None:
    """Those of code that drives a model are that model already."""
    return f"{call.support('v1.traced_model')}()" if _is_only_searched(call.node) else None


def _is_only_searched(graph: ast.AST) -> bool:
    """Whether all that is done with a graph, or with the variable given it, can be done now."""
    above = parent(graph)
    if isinstance(above, ast.Assign) and isinstance(target := above.targets[0], ast.Name):
        return all(map(_is_only_searched, uses_of(target, target.id)))
    known = (*tf1_names.LOOKUPS, "as_graph_def", "finalize", "get_operations")
    return getattr(above, "attr", "") in known


@calls(
    _FREEZE,
    signature="sess, input_graph_def, output_node_names, variable_names_whitelist, "
    "variable_names_blacklist",
)
def freeze(call: Call) -> str:
    call.refuse("variable_names_whitelist", "variable_names_blacklist")
    source = followed(call.arguments.get("input_graph_def", call.node))
    if isinstance(source, ast.Name) and len(bindings := reaching(source)) == 1:
        source = assigned_value(bindings[0]) or source  # The result may be given the same name.
    own = identifier(getattr(source, "func", source)) in ("graph_def", "as_graph_def")
    if not own:
        raise Unsupported("this freezes a stored or edited graph", code=BY_NAME)
    for each in _items(call.arguments["output_node_names"]):
        listed = followed(receiver(each) or each)  # As in `"a,b".split(",")`.
        for name in str(constant(listed)).split(","):
            if _is_made_up(call, name) and not _has_tf1s_names(call):
                raise Unsupported(f"TF1 made up {name}, which may now be another op", code=BY_NAME)
    call.report(GRAPH_DIFFERS, "the outputs to freeze are now looked up among the model's ops")
    return f"{call.support('v1.freeze')}({call['sess']}, {call['output_node_names']})"


@calls(*tf1_names.EXPORT_LOADERS, signature="sess, tags, export_dir, import_scope")
def load_export(call: Call) -> str | None:
    if "export_dir" not in call.arguments:
        return None  # The `load` of TensorFlow 2.
    call.refuse("import_scope")
    arguments = ", ".join(call[each] for each in ("sess", "tags", "export_dir"))
    return f"{call.support('v1.load_export')}({arguments})"


@calls(_IMPORT, signature="meta_graph_or_file, clear_devices, import_scope, input_map, graph")
def import_meta_graph(call: Call) -> str:
    call.refuse("graph")
    if program_of(call.project).values.estimator_side.calls:
        raise Unsupported(
            "the .meta file of a converted Estimator's checkpoint holds no graph",
            "Export the Estimator, and load that with `load_export`.",
            BY_NAME,
        )
    call.report(
        GRAPH_DIFFERS,
        "this reads what TF1 or a converted Session program saved, but no converted Estimator's "
        "graph, and the graph's queues, datasets and `py_func`s become inputs",
    )
    function = call.support("v1.import_meta_graph")
    return call.rewrite(function, drop=["clear_devices", "graph"], by_position=1)


@calls(
    _EXPORT,
    signature="filename, meta_info_def, graph_def, saver_def, collection_list, as_text, graph, "
    "export_scope, clear_devices, clear_extraneous_savers, strip_default_attrs",
)
def export_meta_graph(call: Call) -> str:
    refused = ["meta_info_def", "graph_def", "saver_def", "graph", "export_scope"]
    call.refuse(*refused)
    call.report(GRAPH_DIFFERS, "this now writes the graph of the Keras model")
    idle = ["collection_list", "clear_devices", "clear_extraneous_savers", "strip_default_attrs"]
    return call.rewrite(call.support("v1.export_meta_graph"), drop=[*refused, *idle], by_position=1)

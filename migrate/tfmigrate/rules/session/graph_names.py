"""Inputs, savers, summaries and iterators of Session programs."""

import ast
import functools
import re

from tfmigrate.analysis.graph_building import is_traced
from tfmigrate.analysis.modules import followed
from tfmigrate.analysis.node_forms import identifier
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import Program, program_of
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule, node_rule
from tfmigrate.engine.tables import Rewrite, rewrites
from tfmigrate.engine.wrappers import dissolve_device_block
from tfmigrate.rules.session.codes import SETTINGS_DROPPED, WHOLE_BATCH
from tfmigrate.rules.session.edits import STEP_GETTERS, drop_call

_EQUIVALENTS = {
    "tf.placeholder": "v1.model_input",
    "tf.placeholder_with_default": "v1.optional_input",
    **dict.fromkeys(("tf.sparse_placeholder", "tf.sparse.placeholder"), "v1.sparse_input"),
    "tf.SparseTensorValue": "v1.SparseValue",
    **dict.fromkeys(tf1_names.ALL_WEIGHTS, "v1.weights_initializer"),
    **dict.fromkeys(tf1_names.SOME_WEIGHTS, "v1.weights_initializer"),
    **dict.fromkeys(tf1_names.ALL_METRICS, "v1.metrics_initializer"),
    "tf.report_uninitialized_variables": "v1.uninitialized_weights",
    tf1_names.SAVER: "v1.WeightSaver",
    **dict.fromkeys(tf1_names.WRITERS, "v1.EventWriter"),
    **dict.fromkeys(("tf.Summary", "tf.summary.Summary"), "v1.Summary"),
    **{f"tf.summary.{x}": f"v1.{x}_summary" for x in ("scalar", "histogram", "image")},
    **{f"tf.{x}_summary": f"v1.{x}_summary" for x in ("scalar", "histogram", "image")},
    **dict.fromkeys(("tf.summary.merge", "tf.merge_summary"), "v1.merge_summaries"),
    **dict.fromkeys(("tf.summary.merge_all", "tf.merge_all_summaries"), "v1.all_summaries"),
    **dict.fromkeys(("tf.data.Iterator", "tf.contrib.data.Iterator"), "v1.Batches"),
    "tf.data.make_one_shot_iterator": "v1.Batches",
    "tf.data.get_output_types": "v1.output_types",
    "tf.data.get_output_shapes": "v1.output_shapes",
}
_SAVE = Rewrite(
    "",
    "sess>model save_path global_step latest_filename -meta_graph_suffix write_meta_graph "
    "write_state -strip_default_attrs -save_debug_info",
    by_position=4,
)
_SERVICES = ("start_queue_runners", "start_standard_services")

_METHODS = (
    *("make_one_shot_iterator", "make_initializable_iterator", "add_graph", "add_run_metadata"),
    *("finalize", "load", "save", "restore", *_SERVICES),
)
_LOOPS = (
    "tf.while_loop",
    "tf.scan",
    "tf.map_fn",
    "tf.nn.raw_rnn",
    "tf.contrib.seq2seq.dynamic_decode",
)


@name_rule(*_EQUIVALENTS)
def equivalent(site: Site) -> str:
    return site.support(_EQUIVALENTS[site.name])


@node_rule(ast.Assign)
def alias(site: Site) -> None:
    """Uses of an alias are converted themselves, but other files may import it."""
    name = site.project.name_of(site.node.value)
    if name in _EQUIVALENTS and site.project.name_of(site.node.targets[0]):
        site.editor.replace(site.node.value, site.support(_EQUIVALENTS[name]))


@name_rule(*_LOOPS)
def loop(site: Site) -> None:
    site.report(WHOLE_BATCH, "every replica runs this loop on all rows, unless it keeps them apart")


_SAVER = Rewrite(
    "v1.WeightSaver",
    "var_list !reshape -sharded max_to_keep keep_checkpoint_every_n_hours -name "
    "-restore_sequentially !saver_def !builder !defer_build !allow_empty -write_version "
    "pad_step_number -save_relative_paths -filename",
    by_position=1,
)
_WRITER = "logdir -graph max_queue flush_secs -graph_def filename_suffix -session"
rewrites(tf1_names.SAVER, _SAVER)
rewrites(tf1_names.WRITERS, Rewrite("v1.EventWriter", _WRITER, 1))


@calls("tf.train.global_step", signature="sess, global_step_tensor")
def global_step(call: Call) -> str:
    counter = call.require("global_step_tensor")
    is_variable = call.project.called(followed(counter)) in tf1_names.VARIABLES
    if is_variable and not is_traced(call.project, call.node):
        return f"int({call.operand('global_step_tensor')}.numpy())"
    return f"int({call.operand('sess')}.value_of({call['global_step_tensor']}))"


@calls("tf.data.make_initializable_iterator", signature="dataset, shared_name")
def initializable_iterator(call: Call) -> str:
    return f"{call.support('v1.Batches')}({call['dataset']}, started=False)"


@calls(*STEP_GETTERS, signature="graph")
def absent_step(call: Call) -> str | None:
    """It was None unless the program made one, and the checkpoints then have none."""
    program = program_of(call.project)
    if program.owns(call.node):
        if call.project.calls_of("tf.train.import_meta_graph"):  # Only its file tells.
            return f"{call.support('v1.existing_global_step')}()"
        return None if _has_step(program) else "None"
    shared = is_traced(call.project, call.node)  # With an Estimator, which always had one.
    return f"{call.support('v1.existing_global_step')}()" if shared else None


@functools.lru_cache(maxsize=1)
def _has_step(program: Program) -> bool:
    made = r"create_global_step|GLOBAL_STEP|['\"]global_step['\"]"
    return any(re.search(made, module.text) for module in program.modules)


@calls("tf.is_variable_initialized", signature="variable")
def is_initialized(call: Call) -> str:
    """A variable is now made with its first value."""
    return f"{call.spell('tf.constant')}(True)"


@calls(
    "tf.train.replica_device_setter",
    signature="ps_tasks, ps_device, worker_device, merge_devices, cluster, ps_ops, ps_strategy",
)
def device_setter(call: Call) -> str:
    message = "there are no parameter servers: every worker holds the weights, and updates are "
    call.report(SETTINGS_DROPPED, f"{message}synchronous")
    dissolve_device_block(call)
    return "None"


@calls(tf1_names.RESET, signature="")
def reset(call: Call) -> str:
    return drop_call(call)


@node_rule(ast.Call, members=_METHODS)
def method_call(site: Site) -> str | None:
    method, values = site.node.func, program_of(site.project).values
    if site.project.functions(method) or site.project.name_of(method):
        return None
    owner = site.text(method.value)
    if method.attr in ("make_one_shot_iterator", "make_initializable_iterator"):
        started = "" if "one_shot" in method.attr else ", started=False"
        return f"{site.support('v1.Batches')}({owner}{started})"
    if method.attr in ("add_graph", "add_run_metadata"):
        return drop_call(site)
    if method.attr == "finalize":
        default = site.project.called(method.value) == tf1_names.DEFAULT_GRAPH
        of_graph = default or identifier(method.value) == "graph" or values.is_session(method.value)
        return drop_call(site) if of_graph else None
    if method.attr in _SERVICES and values.is_made_by(method.value, tf1_names.SUPERVISOR):
        return drop_call(site) if isinstance(site.statement, ast.Expr) else "[]"
    if method.attr == "load" and values.is_made_by(method.value, *tf1_names.VARIABLES):
        return f"{owner}.assign({site.text(site.node.args[0])})" if site.node.args else None
    savers = tf1_names.SAVER, "tf.train.import_meta_graph"
    if method.attr in ("save", "restore") and values.is_made_by(method.value, *savers):
        call = site.context.call(site.node, _SAVE.signature, "this use of a saver")
        return _SAVE(call, site.text(method))
    return None


@node_rule(ast.Attribute, members=["_sess", "initializer", "output_types", "output_shapes"])
def member(site: Site) -> str | None:
    program, node = program_of(site.project), site.node
    if not isinstance(node.ctx, ast.Load):
        return None
    if node.attr == "_sess":  # Programs unwrapped a monitored session to give it to a saver.
        while getattr(node, "attr", "") == "_sess":
            node = node.value
        return site.text(site.node.value) if program.values.is_session(node) else None
    if program.is_variable_initializer(node):
        return f"{site.support('v1.weights_initializer')}([{site.text(node.value)}])"
    if node.attr in ("output_types", "output_shapes") and program.values.is_graph_piece(node.value):
        return f"{site.support(f'v1.{node.attr}')}({site.text(node.value)})"
    return None

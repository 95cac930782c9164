"""Input producers, readers, batching, and the queues that a program fills by itself."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from tfmigrate.analysis.node_forms import all_arguments, method_name
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.roles import knows_roles
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import program_of
from tfmigrate.engine.context import Call, Context, Site, Unsupported
from tfmigrate.engine.registry import calls, calls_in, name_rule, node_rule, project_rule
from tfmigrate.engine.tables import Rewrite, rewrites, within
from tfmigrate.rules.session.codes import QUEUES, QUEUES_FED, QUEUES_REPLACED
from tfmigrate.rules.session.edits import drop_call

_PRODUCER = "num_epochs shuffle seed -capacity -shared_name -name"
_NAMES = "-shared_name -name"
_IN_ORDER = f"enqueue_many shapes dynamic_pad allow_smaller_final_batch {_NAMES}"
_SHUFFLED = f"seed enqueue_many shapes allow_smaller_final_batch {_NAMES}"
_BUFFER = "-capacity min_after_dequeue>shuffle_buffer"
_BUCKETS = (
    "-num_threads -capacity -bucket_capacities shapes dynamic_pad allow_smaller_final_batch "
    f"keep_input {_NAMES}"
)
_REPLACED = QUEUES_REPLACED, "these batches now come in a fixed order, with no threads"


def _batching(target: str, parameters: str, by_position: int = 2) -> Rewrite:
    return Rewrite(f"v1.{target}", parameters, by_position, report=_REPLACED)


_READERS = {
    "tf.TextLineReader": Rewrite("v1.line_reader", "skip_header_lines -name"),
    "tf.TFRecordReader": Rewrite("v1.example_reader", "-name !options"),
    "tf.WholeFileReader": Rewrite("v1.file_reader", "-name"),
    "tf.FixedLengthRecordReader": Rewrite(
        "v1.fixed_length_reader",
        "record_bytes header_bytes footer_bytes !hop_bytes -name !encoding",
    ),
}
_IN_TRAIN = {
    "slice_input_producer": Rewrite("v1.produce_slices", f"tensor_list {_PRODUCER}"),
    "string_input_producer": Rewrite("v1.produce_files", f"string_tensor {_PRODUCER}"),
    "range_input_producer": Rewrite("v1.produce_range", f"limit {_PRODUCER}"),
    "input_producer": Rewrite(
        "v1.produce_files",
        "input_tensor>string_tensor !element_shape num_epochs shuffle seed -capacity",
        1,
    ),
    "batch": _batching("batched", f"tensors batch_size -num_threads -capacity {_IN_ORDER}"),
    "shuffle_batch": _batching("batched", f"tensors batch_size {_BUFFER} -num_threads {_SHUFFLED}"),
    "maybe_batch": _batching(
        "batched", f"tensors keep_input batch_size -num_threads -capacity {_IN_ORDER}", 1
    ),
    "maybe_shuffle_batch": _batching(
        "batched", f"tensors batch_size {_BUFFER} keep_input -num_threads {_SHUFFLED}"
    ),
    "batch_join": _batching("batched_in_turn", f"tensors_list batch_size -capacity {_IN_ORDER}"),
    "shuffle_batch_join": _batching(
        "batched_in_turn", f"tensors_list batch_size {_BUFFER} {_SHUFFLED}"
    ),
    "maybe_batch_join": _batching(
        "batched_in_turn", f"tensors_list keep_input batch_size -capacity {_IN_ORDER}", 1
    ),
    "maybe_shuffle_batch_join": _batching(
        "batched_in_turn", f"tensors_list batch_size {_BUFFER} keep_input {_SHUFFLED}"
    ),
}
_IN_CONTRIB = {
    "bucket": _batching("bucketed", f"tensors which_bucket batch_size -num_buckets {_BUCKETS}", 3),
    "bucket_by_sequence_length": _batching(
        "bucketed_by_length", f"input_length tensors batch_size bucket_boundaries {_BUCKETS}", 4
    ),
}
_PREFETCH = Rewrite("v1.prefetched", f"tensors -capacity -num_threads dynamic_pad {_NAMES}")
_OF_RUNNERS = ("tf.train", "tf.train.queue_runner")
_RUNNERS = [f"{module}.QueueRunner" for module in _OF_RUNNERS]
_RUNNER = Rewrite(
    "v1.QueueRunner",
    "queue enqueue_ops !close_op !cancel_op -queue_closed_exception_types !queue_runner_def",
    report=(QUEUES_REPLACED, "this runner has no threads: its updates run when a step needs them"),
)
_KINDS = {
    "FIFOQueue": f"capacity dtypes shapes names {_NAMES}",
    "PaddingFIFOQueue": f"capacity dtypes shapes names {_NAMES}",
    "RandomShuffleQueue": f"capacity min_after_dequeue dtypes shapes names seed {_NAMES}",
}
_PRODUCERS = [f"tf.train.{kind}input_producer" for kind in ("", "range_", "string_")]
_METHODS = "enqueue enqueue_many dequeue dequeue_many dequeue_up_to".split()
_BRANCHING = ("tf.cond", "tf.case", "tf.while_loop", "tf.map_fn", "tf.scan")

for _name, _row in {
    **_READERS,
    **within(("tf.train",), _IN_TRAIN),
    **within(("tf.contrib.training",), _IN_CONTRIB),
    **within(tf1_names.SLIM_DATA, {"prefetch_queue.prefetch_queue": _PREFETCH}),
    **dict.fromkeys(_RUNNERS, _RUNNER),
}.items():
    rewrites(_name, _row)


@name_rule(*_READERS)
def reader_class(site: Site) -> str:
    """slim's datasets are given the class, and call it."""
    return site.support(_READERS[site.name].target)


@calls_in({name: Rewrite("", _KINDS[name.split(".")[-1]]).signature for name in tf1_names.QUEUES})
def queue(call: Call) -> str:
    if call.project.mentions("timeout_in_ms", "operation_timeout_in_ms"):
        remedy = "Remove the timeout, and have the feeder run `queue.close()` when it has no more."
        raise Unsupported("a step that waits for a queue has no timeout", remedy, code=QUEUES)
    call.report(QUEUES_FED, "on a cluster, every worker fills this queue with the same examples")
    row = Rewrite(f"v1.{call.member}", _KINDS[call.member])
    return replace(row, add={"may_be_sharded": "True"} if knows_roles(call.project) else None)(call)


@name_rule(*tf1_names.QUEUES, *_RUNNERS)
def queue_class(site: Site) -> None:
    raise Unsupported(f"{site.name} is extended, or is not plainly called", code=QUEUES)


@calls(*(f"{module}.add_queue_runner" for module in _OF_RUNNERS), signature="qr, collection")
def add_runner(call: Call) -> str:
    if not program_of(call.project).values.is_made_by(call.require("qr"), *_RUNNERS):
        raise Unsupported("this runner is not known to be a QueueRunner", code=QUEUES)
    return f"{call.support('v1.add_queue_runner')}({call['qr']})"


@calls(
    *(f"{module}.start_queue_runners" for module in _OF_RUNNERS),
    signature="sess, coord, daemon, start, collection",
)
def start_threads(call: Call) -> str:
    return drop_call(call) if isinstance(call.statement, ast.Expr) else "[]"


@name_rule("tf.train.Coordinator")
def coordinator(site: Site) -> str | None:
    """Without feeders, all workers come to ask for a stop at the same step."""
    return site.support("v1.Coordinator") if site.project.calls_of(*tf1_names.QUEUES) else None


@node_rule(ast.Call, members=["dequeue", "dequeue_many", "dequeue_up_to"])
def next_produced(site: Site) -> str | None:
    method = site.node.func
    if site.project.functions(method) or site.project.name_of(method):
        return None
    if not program_of(site.project).values.is_made_by(method.value, *_PRODUCERS):
        return None
    produced = site.text(method.value)
    if method.attr != "dequeue":
        count = site.context.call(site.node, "n, name", "the producer")["n"]
        whole = ", drop_remainder=True" * (method.attr == "dequeue_many")
        produced += f".batch({count}{whole})"
    return f"{site.support('v1.next_of')}({produced})"


@project_rule
def queues_in_branches(context: Context) -> None:
    project = context.project
    for call in _uses_in_branches(project) if project.calls_of(*tf1_names.QUEUES) else ():
        if program_of(project).owns(call):
            remedy = "Use the queue outside the branch, and choose among the steps in Python."
            context.report(QUEUES, call, "a queue is used inside a branch or a loop", remedy)


def _uses_in_branches(project: Project) -> Iterator[ast.AST]:
    given = [x for call in project.calls_of(*_BRANCHING) for x in all_arguments(call)]
    nodes = [node for each in given if not isinstance(each, ast.Call) for node in ast.walk(each)]
    yield from (x for x in given if isinstance(x, ast.Attribute) and x.attr in _METHODS)
    functions = [each.node for node in nodes for each in project.functions(node)]
    code = dict.fromkeys(x for each in project.reach(functions) for x in ast.walk(each))
    yield from (x for x in code if method_name(x) in _METHODS)

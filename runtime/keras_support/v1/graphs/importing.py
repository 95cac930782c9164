"""Adds the graph in a checkpoint's .meta file to a `FedModel`."""

import dataclasses
import functools
import os
import uuid
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import tensorflow as tf
from google.protobuf import message, text_format

from ..._core import checkpoint_files, hooks, step, variables
from ..._core.draws import Draws
from ..._private import internals
from ..._private.protos import graph_pb2, meta_graph_pb2, variable_pb2
from .fed_model import FedModel, traced_model
from .meta_graphs import VARIABLE_LISTS, all_nodes, no_value
from .rebuilding import Builder
from .saving import WeightSaver
from .stored_flow import Node, behind, nodes_of, port_of
from .stored_ops import Held, Made, stored_shape, tensor_of

_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_MACHINERY = ("cond_context", "while_context", "queue_runners", "savers", "table_initializer")
# What the saving program's threads or Python code gave. The attribute lists the results' types.
_FED_INSTEAD = {
    "IteratorGetNext": "output_types",
    **dict.fromkeys(("PyFunc", "PyFuncStateless", "EagerPyFunc"), "Tout"),
    **{f"QueueDequeue{x}{y}": "component_types" for x in ("", "Many", "UpTo") for y in ("", "V2")},
}


def import_meta_graph(
    meta_graph_or_file: Any,
    *,
    import_scope: str | None = None,
    input_map: Mapping[str, Any] | None = None,
) -> WeightSaver | None:
    """Add a stored graph's variables, ops and collections to the model that is being traced.

    The model's `find` knows them by their names, after `import_scope`. `input_map` gives tensors
    to use in the place of stored ones. Devices are cleared. Returns the graph's saver.
    """
    is_read = isinstance(meta_graph_or_file, meta_graph_pb2.MetaGraphDef)
    meta = meta_graph_pb2.MetaGraphDef()
    meta.CopyFrom(meta_graph_or_file if is_read else _read(os.fsdecode(meta_graph_or_file)))
    model = traced_model()
    graph = model.trace.graph
    with graph.name_scope(None), graph.control_dependencies(None):
        return _Import(model, meta, import_scope).run(input_map or {})


def _read(path: str) -> meta_graph_pb2.MetaGraphDef:
    if not tf.io.gfile.exists(path):
        raise OSError(f"File {path} does not exist. Give the path of a checkpoint's .meta file.")
    with tf.io.gfile.GFile(path, "rb") as file:
        content = file.read()
    if content == checkpoint_files.NO_GRAPH:
        raise ValueError(
            f"{path} holds no graph, as that of a converted Estimator or of an earlier release "
            "does not. Build the model with its code and restore the checkpoint into it, or import "
            "a .meta file that TF1 wrote for the same model."
        )
    try:
        return meta_graph_pb2.MetaGraphDef.FromString(content)
    except message.DecodeError:
        try:
            return text_format.Parse(content, meta_graph_pb2.MetaGraphDef())
        except (text_format.ParseError, UnicodeDecodeError):
            raise OSError(f"{path} is no meta graph. Give a checkpoint's .meta file.") from None


class _Import:
    def __init__(self, model: FedModel, meta: Any, scope: str | None) -> None:
        self.model, self.meta, self.graph, self.step = (
            model,
            meta,
            model.trace.graph,
            step.current(),
        )
        self.prefix = f"{self.graph.unique_name(scope.rstrip('/'))}/" if scope else ""
        self.described = {
            port_of(each.variable_name)[0]: each
            for key in VARIABLE_LISTS
            for each in self._variables_in(key)
        }
        self.lists = {
            key: {port_of(each.variable_name)[0] for each in self._variables_in(key)}
            for key in VARIABLE_LISTS
        }
        self.variables: dict[str, tf.Variable] = {}
        self.starts: dict[str, tf.Tensor] = {}

    def _variables_in(self, key: str) -> Iterator[Any]:
        stored = self.meta.collection_def.get(key)
        return map(variable_pb2.VariableDef.FromString, stored.bytes_list.value if stored else ())

    def run(self, input_map: Mapping[str, Any]) -> WeightSaver | None:
        trace = self.model.trace
        self._add_functions()
        every = nodes_of(self.meta.graph_def.node)
        restore = self.meta.saver_def.restore_op_name
        saver_scope = restore.rpartition("/")[0]
        nodes = [x for x in every if not (saver_scope and x.name.startswith(f"{saver_scope}/"))]
        if unknown := {port_of(key)[0] for key in input_map} - {node.name for node in nodes}:
            raise ValueError(f"The input_map names {sorted(unknown)}, which the graph lacks.")
        # As in TF1, a name that the model has already stays with what has it.
        taken = {op.name for op in self.graph.get_operations()} | self.model.store.saved.keys()
        taken |= {port_of(name)[0] for name in trace.inputs}
        names = {x.name: self.graph.unique_name(self.prefix + x.name.rstrip("/")) for x in nodes}
        for node in nodes:
            self.step.unique("op", "", self.prefix + node.name)
        self._add_listed_variables({node.name: node for node in nodes})
        replaced = {port_of(key): tf.convert_to_tensor(x) for key, x in input_map.items()}
        with self.graph.name_scope("imported"):
            builder = Builder(self._special, replaced, {k: f"{x}/" for k, x in names.items()})
            builder.build_all(nodes)
            self._name(builder, names, taken)
            self._start_variables(builder)
            self._collect(builder)
        self.model.note_change()  # The variables do not have their first values yet.
        return self._saver(saver_scope, behind([restore], every))

    def _add_listed_variables(self, nodes: Mapping[str, Node]) -> None:
        """In the order of their collections, since programs take them by their places."""
        for node in filter(None, map(nodes.get, self.described)):
            if (
                node.op in _VARIABLES
                and tf.TensorShape(node.attr["shape"].shape).is_fully_defined()
            ):
                self._variable(node)

    def _add_functions(self) -> None:
        """Under new names, since those of today's branches and loops are only serial numbers."""
        stored = self.meta.graph_def
        suffix = zlib.crc32(stored.library.SerializeToString(deterministic=True))
        names = {x.signature.name: f"{x.signature.name}_{suffix}" for x in stored.library.function}
        for node in all_nodes(stored) if names else ():
            node.op = names.get(node.op, node.op)
            for value in node.attr.values():
                for called in (x for x in (value.func, *value.list.func) if x.name in names):
                    called.name = names[called.name]
            if node.op.endswith("PartitionedCall"):  # It was known to the saving process alone.
                node.attr.pop("_gradient_op_type", None)
        for function in stored.library.function:
            function.signature.name = names[function.signature.name]
        for pair in stored.library.gradient:
            pair.function_name = names[pair.function_name]
            pair.gradient_func = names[pair.gradient_func]
        known = {*names.values(), *dir(tf.raw_ops)}  # An input pipeline may have ops that are gone.
        usable = [x for x in stored.library.function if known >= {node.op for node in x.node_def}]
        library = {"function": usable, "gradient": stored.library.gradient}
        if usable:
            tf.graph_util.import_graph_def(graph_pb2.GraphDef(library=library), name="")

    def _special(self, node: Node, name: str) -> Made | None:
        shared = node.attr["shared_name"].s if "shared_name" in node.attr else None
        if node.op in _VARIABLES and (node.name in self.described or node.op != "VarHandleOp"):
            held = Held(self._variable(node), node.op == "VarHandleOp")
            read = held.value(name)
            return Made([dataclasses.replace(held, read=read)], read.op)
        if node.op == "Placeholder":
            # Graphs from before TensorFlow 1.2 have `[]` for any shape that is not fully known.
            stated = node.attr["shape"].shape if "shape" in node.attr else None
            is_old = self.meta.graph_def.versions.producer < 22
            shape = stored_shape(node) if is_old else tf.TensorShape(stated)
            return self._inputs(name, [(node.attr["dtype"].type, shape)])
        if node.op in _FED_INSTEAD:
            types = node.attr[_FED_INSTEAD[node.op]].list.type
            return self._inputs(name, [(x, stored_shape(node, i)) for i, x in enumerate(types)])
        if node.op == "HashTableV2":  # All steps must find the same one, and no other model.
            types = {key: node.attr[key].type for key in ("key_dtype", "value_dtype")}
            table = tf.raw_ops.HashTableV2(shared_name=uuid.uuid4().hex, name=name, **types)
            return Made([table], table.op)
        if shared is not None and node.op != "VarHandleOp":
            raise ValueError("its state belonged to the session that saved it")
        return None

    def _inputs(self, name: str, kinds: list[tuple[Any, tf.TensorShape]]) -> Made:
        if not kinds or internals.current_graph() is not self.graph:
            raise ValueError("it needs the code of the program that saved it, and cannot be fed")
        names = [name, *(f"{name}{index}/" for index in range(1, len(kinds)))]
        inputs = [
            tf.raw_ops.Placeholder(dtype=dtype, shape=shape, name=each)
            for each, (dtype, shape) in zip(names, kinds, strict=True)
        ]
        return Made(inputs, inputs[0].op)

    def _variable(self, node: Node) -> tf.Variable:
        if node.name in self.variables:
            return self.variables[node.name]
        shape, dtype = (
            tf.TensorShape(node.attr["shape"].shape),
            tf.as_dtype(node.attr["dtype"].type),
        )
        if not shape.is_fully_defined():
            raise ValueError("its shape is not known")
        name, store = self.prefix + node.name, self.model.store
        is_copy = name in store.saved
        while name in store.saved or name in store.local:
            name = self.step.unique("op", "", self.prefix + node.name)
        is_local = node.name in self.lists["local_variables"]

        def start() -> Any:
            if node.name in self.starts:
                return variables.constant_function(self.starts[node.name])
            return functools.partial(no_value, shape, dtype)

        trains = node.name in self.lists["trainable_variables"] and not is_copy
        with variables.named(name, is_local):
            variable = tf.Variable(Draws(start), shape=shape, dtype=dtype, trainable=trains)
        if is_copy or not (is_local or node.name in self.lists["variables"]):
            self.model.trace.unlisted.add(id(variable))
            del self.step.variables[name]
        elif not is_local:
            self.model.owned.keep_weight(name, variable)
        self.step.unshared.add(name)
        self.step.unique("scope", "", name)  # A new optimizer must not take an old one's slots.
        self.variables[node.name] = variable
        return variable

    def _name(self, builder: Builder, names: Mapping[str, str], taken: set[str]) -> None:
        known = self.model.trace.imported
        found: dict[str, Any] = {}
        for name, op in builder.ops.items():
            first = builder.values.get((name, 0))
            found[name] = (
                first.read.op if isinstance(first, Held) and first.read is not None else op
            )
        for (name, index), value in builder.values.items():
            if not isinstance(value, Held):
                found[f"{name}:{index}"] = tensor_of(value)
            else:
                is_read = name not in self.variables and value.read is not None
                found[f"{name}:{index}"] = value.read if is_read else value.variable
        failing = {x: self._failing(x) for x in dict.fromkeys(builder.left_out.values())}
        for name, reason in builder.left_out.items():
            found |= {name: failing[reason].op, f"{name}:0": failing[reason]}
        for name, each in found.items():
            if self.prefix + port_of(name)[0] not in taken:
                known.setdefault(self.prefix + name, each)

    def _start_variables(self, builder: Builder) -> None:
        writes = {x.name: x for x in self.meta.graph_def.node if x.op.startswith("Assign")}
        trace = self.model.trace
        for name, variable in self.variables.items():
            described = self.described.get(name)
            write = writes.get(port_of(described.initializer_name)[0]) if described else None
            start = builder.values.get(port_of(write.input[1])) if write else None
            if start is None:
                continue
            value = tensor_of(start)
            value.set_shape(variable.shape)
            step.collection("first_values").append((variable, value))
            if value.op.type not in ("Const", "Fill") and trace.needs_feed(value):
                trace.fed_first_values[id(variable)] = value
                continue
            self.starts[name] = value
            draws = trace.variables[id(variable.handle)].first_value
            draws.rewind()
            if name in self.lists["local_variables"]:  # No checkpoint has it.
                variables.outside_step(functools.partial(_restart, variable, draws))
            else:
                hooks.observer.initialized(variable, draws)

    def _collect(self, builder: Builder) -> None:
        for key in sorted(self.meta.collection_def.keys() - _MACHINERY):
            stored = self.meta.collection_def[key]
            kind = stored.WhichOneof("kind")
            items = list(getattr(stored, kind).value) if kind else []
            if key in VARIABLE_LISTS and kind == "bytes_list":
                items = [self._found(each.variable_name) for each in self._variables_in(key)]
            elif kind == "node_list":
                items = list(map(self._found, items))
            if key == "update_ops":
                self.step.statistics_updates += [(each.name, each) for each in items]
            elif key == "global_step" and items and self.model.existing_counter is None:
                self.model.count_steps_in(items[0])
            elif key not in ("variables", "trainable_variables"):
                step.collection(key).extend(items)
        tables = self.meta.collection_def.get("table_initializer")
        for name in tables.node_list.value if tables else ():
            self._fill_table(builder.ops.get(name))

    def _found(self, name: str) -> Any:
        if self.prefix + name in self.model.trace.imported:
            return self.model.trace.imported[self.prefix + name]
        try:
            return self.model.find(self.prefix + name)
        except KeyError:
            return self._failing(f"{name} lies inside a loop or a branch")

    def _failing(self, reason: object) -> tf.Tensor:
        """Stands for what was left out, and fails in any step that needs it."""

        def fail(_: Any) -> None:
            raise ValueError(
                f"This step needs a part of an imported graph that is missing: {reason}. Build the "
                "model with its code, and restore the checkpoint into it."
            )

        with tf.control_dependencies([self.model.trace.action(fail)]):
            return tf.constant("", name="left_out")

    def _fill_table(self, initializer: tf.Operation | None) -> None:
        with tf.control_dependencies([] if initializer is None else [initializer]):
            done = tf.constant(True)
        try:
            self.model.value_of(done)
        except tf.errors.OpError as error:  # A lookup in it then fails, and no other step.
            tf.get_logger().warning("An imported table stays empty: %s", error.message)

    def _saver(self, scope: str, nodes: list[Node]) -> WeightSaver | None:
        earlier = dict(step.collection("savers")).get(self.prefix + scope)
        if earlier is not None:  # The stored saver's ops have the names of that one's.
            return WeightSaver(earlier)
        if not scope:
            return WeightSaver() if self.model.listed_variables else None
        known, saved = {node.name: node for node in nodes}, {}
        for node in nodes:
            if node.op.startswith("Assign") and node.inputs[0][0] in self.variables:
                name, index = node.inputs[1]
                while known[name].op == "Identity":
                    name, index = known[name].inputs[0]
                keys = known[known[name].inputs[1][0]].attr["value"].tensor
                key = tf.make_ndarray(keys).reshape(-1)[index].decode()
                if key in saved:
                    raise ValueError(
                        f"The imported graph has {key} in several parts. Build the model with its "
                        "code, and restore the checkpoint into it."
                    )
                saved[key] = self.variables[node.inputs[0][0]]
        stored = self.meta.saver_def
        saver = WeightSaver(saved, stored.max_to_keep, stored.keep_checkpoint_every_n_hours)
        step.collection("savers")[-1] = self.prefix + scope, saved
        return saver


def _restart(variable: tf.Variable, draws: Draws) -> None:
    variable.assign(draws())

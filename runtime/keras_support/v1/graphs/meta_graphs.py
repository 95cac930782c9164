"""A `FedModel` as a TF1 meta graph, for the programs that import one."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from ..._core import checkpoint_files, effects, step, variables
from ..._core.draws import Draws, StockDraws
from ..._core.weights import REGULARIZATION_LOSSES, regularization_losses, trainable_weights
from ..._distribute import updates
from ..._private.protos import meta_graph_pb2, saver_pb2, variable_pb2
from .fed_model import FedModel, traced_model

# The collections that hold descriptions of variables.
VARIABLE_LISTS = (
    *("variables", "local_variables", "trainable_variables", "global_step", "model_variables"),
    *("moving_average_variables", "metric_variables"),
)
# Converted code has more ops of these kinds, so TF1 may have given such a number to another.
_NUMBERED = re.compile(
    r"((?:.*/)?(?:add|sub|mul|truediv|concat|strided_slice|Add|Sub|Mul|MatMul|BiasAdd|Mean|Sum"
    r"|Reshape|Identity|Cast|Squeeze|Relu|Softmax|Sigmoid|Tanh|ArgMax))_\d+"
)
_LAYER_IN_SCOPE = re.compile(r"^([^>]*)/([^/]*)>([^/>]*)(?=/)")
_LARGEST_FIRST_VALUE = 1 << 14  # In elements. Larger ones could double the size of a checkpoint.
# These change no result, and TF1 refuses an attribute that it does not know.
_HINTS = ("grad_a", "grad_b", "grad_x", "grad_y", "validate_shape", "_class")
_KEYED_DRAW = re.compile(r"(Stateless(RandomUniform|RandomNormal|TruncatedNormal))V2")


class Saver(NamedTuple):
    scope: str  # Of the ops that save and restore.
    variables: Mapping[str, tf.Variable]  # By their keys in a checkpoint.
    max_to_keep: int | None
    keep_every_n_hours: float


def export_meta_graph(filename: Any = None, as_text: bool = False) -> meta_graph_pb2.MetaGraphDef:
    """Write the model that is being traced for `import_meta_graph`, with no saver."""
    return write_meta_graph(traced_model(), None, filename, as_text)


def write_meta_graph(
    model: FedModel, saver: Saver | None, filename: Any = None, as_text: bool = False
) -> meta_graph_pb2.MetaGraphDef:
    """All workers must call this, since it adds to the model's trace."""
    with model.tracing():
        this, counter = step.current(), model.existing_counter
        collected = this.collected | {
            "variables": list(model.listed_variables.values()),
            "trainable_variables": trainable_weights(),
            "global_step": [] if counter is None else [counter],
            "update_ops": updates.update_statistics(),
            REGULARIZATION_LOSSES: regularization_losses(),
        }
    meta = variables.outside_step(lambda: _Export(model, collected).meta(saver))
    if filename is not None:
        folder, name = os.path.split(os.path.abspath(filename))
        effects.write_once(lambda: tf.io.write_graph(meta, folder, name, as_text=as_text), filename)
    return meta


def all_nodes(graph: Any) -> Iterator[Any]:
    """Those of a `GraphDef` and of its functions."""
    return itertools.chain(graph.node, *(each.node_def for each in graph.library.function))


def no_value(shape: tf.TensorShape, dtype: tf.DType) -> tf.Tensor:
    """For a variable whose first value is not known. Unless it is restored, results show that."""
    if not dtype.is_floating:
        return tf.zeros(shape, dtype)
    return tf.fill(shape, tf.constant(np.nan, dtype))


class _Export:
    """The ops for variables and the saver are made in a graph of their own, and then added."""

    def __init__(self, model: FedModel, collected: dict[str, list[Any]]) -> None:
        self.store, self.trace, self.collected = model.store, model.trace, collected
        self.graph, self.added = model.trace.graph.as_graph_def(add_shapes=True), tf.Graph()
        self.first_values = {id(x): value for x, value in collected.get("first_values", ())}
        self.updates = self._named_updates()
        self.renamed = self._new_names()
        self.stand_ins: dict[str, str] = {}  # For each in the added graph, the trace's tensor.
        self.unused: set[str] = set()
        # By the id of the variable.
        self.described: dict[int, Any] = {}
        self.starts: dict[int, tf.Tensor] = {}

    def _named_updates(self) -> dict[str, tf.Operation]:
        """The optimizers' updates, by the names that TF1 gave them."""
        names = {done: name for name, done in self.collected.get("named_updates", ())}
        made = (each for _, each in self.trace.effects if isinstance(each, tf.Operation))
        return {names[x]: op for op in made for x in op.control_inputs if x in names}

    def _new_names(self) -> dict[str, str]:
        """Inputs and updates get TF1's names, and no op keeps one that may have been another's."""
        names = [node.name for node in self.graph.node]
        inputs = self.trace.inputs.items()
        given = {x.op.name: name[:-2] for name, x in inputs if isinstance(x, tf.Tensor)}
        given |= {op.name: name for name, op in self.updates.items()}
        doubtful = {
            x for found in map(_NUMBERED.fullmatch, names) if found for x in found.group(0, 1)
        }
        taken = {*given.values(), *self.store.saved, *doubtful.difference(self.trace.imported)}
        own = (name for name in names if name not in self.trace.imported)
        taken.update(_in_renumbered_layers(list(own)))
        found, used = {}, {*names, *taken}
        for name in names:
            if name in taken or ">" in name:
                former = _LAYER_IN_SCOPE.sub(_as_in_tf1, name)
                is_free = name not in taken and former not in used and ">" not in former
                found[name] = former if is_free else f"keras/{_spelled(name)}"
                used.add(found[name])
        return found | given

    def _name(self, element: str) -> str:
        """That of an op, a tensor or an input of a node, in the result."""
        mark = "^" * element.startswith("^")
        name, colon, index = element.removeprefix("^").partition(":")
        return f"{mark}{self.renamed.get(name, name)}{colon}{index}"

    def _added_name(self, element: str) -> str:
        return self._name(self.stand_ins[element]) if element in self.stand_ins else element

    def meta(self, saver: Saver | None) -> meta_graph_pb2.MetaGraphDef:
        meta = meta_graph_pb2.MetaGraphDef.FromString(checkpoint_files.OWN_GRAPH)
        for name in [*self.store.saved, *(self._name(node.name) for node in self.graph.node)]:
            self.added.unique_name(name)
        with self.added.as_default():
            self._add_variables(saver.variables if saver else {})
            if saver is not None:
                meta.saver_def.CopyFrom(self._add_saver(saver))
            reason = "This step needs code of the program that saved the graph."
            failure = tf.raw_ops.Assert(condition=False, data=[reason], name="keras/python_code")
        self._define_captures()
        actions, whole = {op.name for op in self.trace.actions}, meta.graph_def
        whole.versions.CopyFrom(self.graph.versions)
        whole.library.CopyFrom(self.graph.library)
        for node in (each for each in self.graph.node if each.name not in self.unused):
            waits = [f"^{failure.name}"] * (node.name in actions)
            node.name, node.input[:] = self._name(node.name), [*map(self._name, node.input), *waits]
            whole.node.append(node)
        for node in self.added.as_graph_def(add_shapes=True).node:
            if node.name not in self.stand_ins:
                node.input[:] = list(map(self._added_name, node.input))
                whole.node.append(node)
        self._keep_to_tf1(whole)
        for key, items in (self.collected | {"train_op": self._train_ops()}).items():
            self._collect(meta.collection_def, key, items)
        return meta

    def _train_ops(self) -> list[Any]:
        return list(dict.fromkeys([*self.collected.get("train_op", ()), *self.updates.values()]))

    def _add_variables(self, saved: Mapping[str, tf.Variable]) -> None:
        for name, variable in self.store.saved.items():
            self._add_variable(variable, name, self.store.first_values.get(name))
        initializers = [x.initializer_name for x in self.described.values()]
        tf.group(list(map(self.added.get_operation_by_name, initializers)), name="init")
        local = list(self.collected.get("local_variables", ()))
        for made in self.trace.variables.values():
            if id(made.variable) not in self.described:
                name = self.added.unique_name(made.variable.name.removesuffix(":0"))
                self._add_variable(made.variable, name, made.first_value)
                local.append(made.variable)
        self.collected["local_variables"] = list({id(x): x for x in local}.values())
        for key, variable in saved.items():
            if id(variable) not in self.described:  # Another model's.
                self._add_variable(variable, self.added.unique_name(key), None)

    def _add_variable(self, variable: tf.Variable, name: str, first_value: Any) -> None:
        raw, dtype = tf.raw_ops, variable.dtype
        with self.added.name_scope(f"{name}/"):
            options = {"shape": variable.shape, "shared_name": name, "name": f"{name}/"}
            handle = raw.VarHandleOp(dtype=dtype, **options)
            start = self.starts[id(variable)] = tf.cast(self._start(variable, first_value), dtype)
            write = raw.AssignVariableOp(resource=handle, value=start, name="Assign")
            read = raw.ReadVariableOp(resource=handle, dtype=dtype, name="Read/ReadVariableOp")
        made = start.op.name
        self.described[id(variable)] = variable_pb2.VariableDef(
            variable_name=handle.name,
            initial_value_name=self._name(self.stand_ins[made])
            if made in self.stand_ins
            else start.name,
            initializer_name=write.name,
            snapshot_name=read.name,
            is_resource=True,
            trainable=variable.trainable,
        )

    def _start(self, variable: tf.Variable, first_value: Any) -> Any:
        """Without a draw from any of the model's series."""
        is_small = variable.shape.num_elements() <= _LARGEST_FIRST_VALUE
        value = self.first_values.get(id(variable))
        if value is not None and (is_small or value.op.type != "Const" or value.consumers()):
            return self._stand_in(value)
        if value is not None:
            self.unused.add(value.op.name)
        elif isinstance(first_value, StockDraws):
            if is_small or np.ndim(getattr(first_value.initializer, "value", 0)) == 0:
                return first_value.initializer(tuple(variable.shape), dtype=variable.dtype.name)
        elif first_value is not None and not isinstance(first_value, Draws):
            value = first_value() if callable(first_value) else first_value
            if id(value) in self.starts:
                return self.starts[id(value)]
            if tf.is_symbolic_tensor(value):
                return value if value.graph is self.added else self._stand_in(value)
            array = variables.outside_step(lambda: np.asarray(value))
            if is_small or not array.any():
                return array if is_small else tf.zeros(variable.shape, variable.dtype)
        return no_value(variable.shape, variable.dtype)

    def _stand_in(self, tensor: tf.Tensor) -> tf.Tensor:
        stand_in = tf.raw_ops.Placeholder(dtype=tensor.dtype, shape=tensor.shape)
        self.stand_ins[stand_in.op.name] = tensor.name
        return stand_in

    def _add_saver(self, saver: Saver) -> saver_pb2.SaverDef:
        raw, named, saved = tf.raw_ops, self.added.get_tensor_by_name, saver.variables
        described = [self.described[id(variable)] for variable in saved.values()]
        with self.added.name_scope(f"{saver.scope}/"):
            path = raw.PlaceholderWithDefault(input="model", shape=[], name="Const")
            keys = {"tensor_names": list(saved), "shape_and_slices": [""] * len(saved)}
            values = [named(each.snapshot_name) for each in described]
            with tf.control_dependencies([raw.SaveV2(prefix=path, tensors=values, **keys)]):
                written = tf.identity(path, "control_dependency")
            stored = raw.RestoreV2(prefix=path, dtypes=[x.dtype for x in values], **keys)
            writes = [
                raw.AssignVariableOp(resource=named(each.variable_name), value=value)
                for each, value in zip(described, stored, strict=True)
            ]
            restore = tf.group(writes, name="restore_all")
        return saver_pb2.SaverDef(
            filename_tensor_name=path.name,
            save_tensor_name=written.name,
            restore_op_name=restore.name,
            max_to_keep=saver.max_to_keep,
            keep_checkpoint_every_n_hours=saver.keep_every_n_hours,
            version=saver_pb2.SaverDef.V2,
        )

    def _define_captures(self) -> None:
        """What stands for a table or the like stays an input, which no program can feed."""
        captures = self.trace.captures()
        for node in self.graph.node:
            outer = captures.get(f"{node.name}:0")
            if made := self.trace.variables.get(id(outer)):
                self.renamed[node.name] = self.described[id(made.variable)].variable_name[:-2]
                self.unused.add(node.name)
            elif outer is not None and outer.dtype not in (tf.resource, tf.variant):
                node.ClearField("attr")
                node.op, node.attr["dtype"].type = "Const", outer.dtype.as_datatype_enum
                node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(outer.numpy(), outer.dtype))

    def _keep_to_tf1(self, graph: Any) -> None:
        """Leave out the attributes that later releases added, and the ops that have older twins."""
        for nodes in (graph.node, *(each.node_def for each in graph.library.function)):
            _draw_from_seeds(nodes)
        for function in graph.library.function:
            _respell(function)
        defaults: dict[str, dict[str, Any]] = {x.signature.name: {} for x in graph.library.function}
        for node in all_nodes(graph):
            node.ClearField("device")
            for value in node.attr.values():
                if ">" in value.func.name:
                    value.func.name = _spelled(value.func.name)
            node.ClearField("experimental_type")
            if node.op not in defaults:
                known = self.added.op_def_for_type(node.op).attr
                optional = (x for x in known if x.HasField("default_value"))
                defaults[node.op] = {each.name: each.default_value for each in optional}
            usual = [key for key, x in defaults[node.op].items() if node.attr.get(key) == x]
            for key in (*usual, *_HINTS):
                node.attr.pop(key, None)

    def _collect(self, collections: Any, key: Any, items: list[Any]) -> None:
        """The lists that this package keeps for itself hold none of these kinds."""
        if not items or not isinstance(key, str):
            return
        plain = list(map(updates.tf_variable, items)) if key in VARIABLE_LISTS else items
        if key in VARIABLE_LISTS:
            found = (self.described[id(x)] for x in plain if id(x) in self.described)
            collections[key].bytes_list.value.extend(x.SerializeToString() for x in found)
        elif all(isinstance(each, str | bytes) for each in items):
            collections[key].bytes_list.value.extend(map(tf.compat.as_bytes, items))
        elif all(type(each) is int for each in items):
            collections[key].int64_list.value.extend(items)
        elif all(isinstance(each, float) for each in items):
            collections[key].float_list.value.extend(items)
        elif all(names := list(map(self._element_name, items))):
            collections[key].node_list.value.extend(names)

    def _element_name(self, item: Any) -> str:
        if isinstance(item, tf.Operation) or tf.is_symbolic_tensor(item):
            return self._name(item.name) if item.graph is self.trace.graph else ""
        described = self.described.get(id(updates.tf_variable(item)))
        return described.snapshot_name if described else ""


def _in_renumbered_layers(names: list[str]) -> list[str]:
    """Keras may open a layer's scope twice. The ops in `flatten_1` are then those of `flatten`."""
    scopes = {name.rpartition("/")[0] for name in names}
    around = {x[: slash.start()] for x in scopes for slash in re.finditer("/|$", x)}
    stems = {x[:-2] for x in scopes if x.endswith("_1") and x[:-2] not in around}
    return [x for x in names if re.sub(r"_\d+$", "", x.rpartition("/")[0]) in stems]


def _as_in_tf1(found: re.Match[str]) -> str:
    """The ops of the layer "net>fc" lie in "net/net>fc", and were in "net/fc"."""
    return f"{found[1]}/{found[3]}" if found[1] == found[2].replace(">", "/") else found[0]


def _spelled(name: str) -> str:
    """In the names of Keras layers ">" stands for "/", and TF1 allows none."""
    return name.replace(">", "--")


def _respell(function: Any) -> None:
    function.signature.name = _spelled(function.signature.name)
    for node in function.node_def:
        node.name, node.input[:] = _spelled(node.name), list(map(_spelled, node.input))
    function.ret.update({key: _spelled(x) for key, x in function.ret.items()})
    controls = {_spelled(key): _spelled(x) for key, x in function.control_ret.items()}
    function.control_ret.clear()
    function.control_ret.update(controls)
    function.signature.control_output[:] = list(map(_spelled, function.signature.control_output))


def _draw_from_seeds(nodes: Any) -> None:
    """Keras's random ops take a key and a counter, which TF1's made from the seed themselves."""
    keys = {node.name: node for node in nodes if node.op == "StatelessRandomGetKeyCounter"}
    for node in nodes if keys else ():
        found = _KEYED_DRAW.fullmatch(node.op)
        if found and (key := keys.get(node.input[1].partition(":")[0])):
            node.op, node.input[1:4] = found[1], key.input[:1]
            node.attr["T"].CopyFrom(node.attr.pop("Tshape"))
            node.attr["Tseed"].CopyFrom(key.attr["Tseed"])
    read = {re.sub(r"^\^|:.*", "", name) for node in nodes for name in node.input} if keys else ()
    for index in reversed(range(len(nodes))):
        if nodes[index].name in keys and nodes[index].name not in read:
            del nodes[index]

"""Tells whether the workers of a cluster have input of their own, or all the same."""

import hashlib

import tensorflow as tf

from .._core import cluster
from .._private.protos import graph_pb2

_IGNORE_PYTHON_STATE = 1


def are_own(
    dataset: tf.data.Dataset, strategy: tf.distribute.Strategy, generator_shards: bool
) -> bool:
    """False if all workers built their pipelines from the same values. All must call this."""
    graph = graph_pb2.GraphDef.FromString(
        tf.raw_ops.DatasetToGraphV2(
            input_dataset=tf.data.experimental.to_variant(dataset),
            external_state_policy=_IGNORE_PYTHON_STATE,
        ).numpy()
    )
    in_functions = [node for function in graph.library.function for node in function.node_def]
    # The other constants fill lookup tables, in an order that differs between processes.
    arguments = {name for node in graph.node if "Dataset" in node.op for name in node.input}
    nodes = [*(node for node in graph.node if node.name in arguments), *in_functions]
    values = (node.attr["value"].tensor for node in nodes if node.op == "Const")
    digests = [_digest(x.SerializeToString()) for x in values if x.dtype != tf.resource]
    differ = len(set(cluster.exchange(strategy, _digest("".join(sorted(digests)).encode())))) > 1
    return differ or (generator_shards and any(x.op == "GeneratorDataset" for x in in_functions))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()

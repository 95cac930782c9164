"""The messages in TensorFlow's files, which have no public names outside `compat.v1`."""

from tensorflow.core.framework import graph_pb2, summary_pb2, variable_pb2
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2, saver_pb2, tensor_bundle_pb2
from tensorflow.core.util import event_pb2

__all__ = [
    "event_pb2",
    "graph_pb2",
    "meta_graph_pb2",
    "saved_model_pb2",
    "saver_pb2",
    "summary_pb2",
    "tensor_bundle_pb2",
    "variable_pb2",
]

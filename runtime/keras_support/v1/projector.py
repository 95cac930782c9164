"""The settings of TensorBoard's embedding projector, written without that package."""

import os
from typing import Any

import tensorflow as tf
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from .._core.effects import write_once

# Each field's name and type. Their numbers do not show in a text file.
_MESSAGES = {
    "SpriteMetadata": "image_path:string single_image_dim:uint32*",
    "EmbeddingInfo": "tensor_name:string metadata_path:string bookmarks_path:string "
    "tensor_shape:uint32* sprite:SpriteMetadata tensor_path:string",
    "ProjectorConfig": "model_checkpoint_path:string embeddings:EmbeddingInfo* "
    "model_checkpoint_dir:string",
}


def _config_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="projector.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, entry in enumerate(fields.split(), 1):
            key, kind = entry.rstrip("*").split(":")
            label = "LABEL_REPEATED" if entry.endswith("*") else "LABEL_OPTIONAL"
            typed = {"type_name": kind} if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}
            message.field.add(name=key, number=number, label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("ProjectorConfig"))


#: Says which variables of a checkpoint the projector shows, and with which labels.
ProjectorConfig = _config_class()


def visualize_embeddings(summary_writer: Any, config: Any) -> None:
    """Write `config` into a folder, or into that of an `EventWriter`."""
    is_writer = hasattr(summary_writer, "get_logdir")
    folder = os.fspath(summary_writer.get_logdir() if is_writer else summary_writer)
    path = os.path.join(folder, "projector_config.pbtxt")

    def write() -> None:
        tf.io.gfile.makedirs(folder)
        with tf.io.gfile.GFile(path, "w") as file:
            file.write(text_format.MessageToString(config))

    write_once(write, path)

"""Ops and helpers that current TensorFlow has no equivalent of."""

from tfmigrate.analysis import tensors
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule
from tfmigrate.engine.tables import Rewrite, equivalents, rewrites

_CASTS = {
    "tf.to_bfloat16": "tf.bfloat16",
    "tf.to_complex128": "tf.complex128",
    "tf.to_complex64": "tf.complex64",
    "tf.to_double": "tf.float64",
    "tf.to_float": "tf.float32",
    "tf.to_int32": "tf.int32",
    "tf.to_int64": "tf.int64",
}
# Each of these takes TF1's parameters.
SUPPORTED = {
    "tf.Dimension": "v1.ops.Dimension",
    "tf.Print": "v1.ops.printed",
    "tf.add_check_numerics_ops": "v1.ops.check_all_numerics",
    "tf.contrib.framework.smart_cond": "v1.ops.smart_cond",
    "tf.contrib.legacy_seq2seq.rnn_decoder": "v1.rnn_decoder",
    "tf.contrib.training.HParams": "v1.HParams",
    "tf.convert_to_tensor_or_sparse_tensor": "v1.ops.as_tensor_or_sparse",
    "tf.data.get_output_shapes": "v1.ops.output_shapes",
    "tf.data.get_output_types": "v1.ops.output_types",
    "tf.div": "v1.ops.div",
    "tf.image.resize_area": "v1.resize_area",
    "tf.image.resize_bicubic": "v1.resize_bicubic",
    "tf.image.resize_bilinear": "v1.resize_bilinear",
    "tf.image.resize_images": "v1.resize_images",
    "tf.image.resize_nearest_neighbor": "v1.resize_nearest_neighbor",
    "tf.nn.fused_batch_norm": "v1.ops.fused_batch_norm",
    "tf.nn.relu_layer": "v1.ops.relu_layer",
    "tf.nn.xw_plus_b": "v1.ops.xw_plus_b",
    "tf.python.client.device_lib.list_local_devices": "distribute.list_local_devices",
    "tf.python.layers.utils.smart_cond": "v1.ops.smart_cond",
    "tf.python.ops.control_flow_ops.with_dependencies": "v1.ops.with_dependencies",
    "tf.setdiff1d": "v1.ops.setdiff1d",
    "tf.sparse.merge": "v1.ops.sparse_merge",
    "tf.sparse_merge": "v1.ops.sparse_merge",
    "tf.sparse_to_dense": "v1.ops.sparse_to_dense",
    "tf.string_split": "v1.ops.string_split",
    "tf.io.tf_record_iterator": "data.read_records",
    "tf.python_io.tf_record_iterator": "data.read_records",
    "tf.train.checkpoint_exists": "data.checkpoint_exists",
    "tf.train.summary_iterator": "data.read_events",
}
SUPPORTED |= {
    f"tf.python.{module}.{name}": f"v1.{name}"
    for module, names in {
        "estimator.util": "fn_args",
        "layers.utils": "conv_output_length",
        "ops.confusion_matrix": "remove_squeezable_dimensions",
        "ops.math_ops": "reduced_shape",
        "ops.weights_broadcast_ops": "assert_broadcastable broadcast_weights",
        "util.function_utils": "fn_args",
    }.items()
    for name in names.split()
}
SUPPORTED["tf.contrib.slim.parallel_reader.get_data_files"] = "v1.data_files"
_RESIZE_METHODS = ("AREA", "BICUBIC", "BILINEAR", "NEAREST_NEIGHBOR")
_COMPRESSIONS = {"NONE": "", "GZIP": "GZIP", "ZLIB": "ZLIB"}

equivalents(SUPPORTED, any_version=True)
# `concat_v2` is what TensorFlow 0.12 called it.
equivalents(
    {"tf.concat_v2": "tf.concat", "tf.test.get_temp_dir": "tempfile.gettempdir"}, any_version=True
)
equivalents({"tf.python.framework.ops.NullContextmanager": "contextlib.nullcontext"})
# Today's function of this name keeps the files in a variable, which would be mirrored and saved.
equivalents({f"tf.{x}.match_filenames_once": "tf.io.matching_files" for x in ("train", "io")})

_BATCH_GATHER = Rewrite("tf.gather", "params indices name", 2, add={"batch_dims": "-1"})
rewrites("tf.batch_gather", _BATCH_GATHER, any_version=True)
rewrites(
    "tf.python.ops.math_ops._bucketize", Rewrite("tf.raw_ops.Bucketize", "input boundaries name", 0)
)
rewrites(
    "tf.python.ops.resource_variable_ops.resource_scatter_add",
    Rewrite("tf.raw_ops.ResourceScatterAdd", "resource indices updates name", 0),
)
# Each model has its variables to itself, and the strategy decides where they are placed.
rewrites("tf.container", Rewrite("contextlib.nullcontext", "-container_name"), any_version=True)
rewrites(
    "tf.colocate_with", Rewrite("contextlib.nullcontext", "-op -ignore_existing"), any_version=True
)


@calls("tf.python.framework.tensor_shape.scalar", signature="")
def scalar_shape(call: Call) -> str:
    return f"{call.spell('tf.TensorShape')}([])"


@calls(*_CASTS, signature="x, name=None", any_version=True)
def cast(call: Call) -> str:
    dtype, function = call.spell(_CASTS[call.name]), call.spell("tf.cast")
    if len(call.node.args) == len(call.arguments) == 1:
        return f"{function}({call['x']}, {dtype})"
    return call.rewrite(function, by_position=1, add={"dtype": dtype})


@name_rule(*_CASTS, any_version=True)
def cast_function(site: Site) -> str:
    dtype = site.spell(_CASTS[site.name])
    return f"{site.spell('functools.partial')}({site.spell('tf.cast')}, dtype={dtype})"


@calls("tf.div", signature="x, y, name=None", any_version=True)
def div(call: Call) -> str | None:
    operands = [node for name, node in call.arguments.items() if name != "name"]
    floats = any(tensors.is_float(call.project, node) for node in operands)
    return call.rewrite(call.spell("tf.divide")) if floats else None


@name_rule("tf.contrib.eager.Iterator")
def eager_iterator(site: Site) -> str:
    return "iter"


@calls("tf.python.framework.tensor_shape.unknown_shape", signature="rank=None, ndims=None")
def unknown_shape(call: Call) -> str:
    rank = next(filter(call.given, call.arguments), None)
    if rank is None:
        return f"{call.spell('tf.TensorShape')}(None)"
    return f"{call.support('v1.ops.unknown_shape')}({call[rank]})"


for _kind in ("max", "sum"):
    _parameters = "sp_input axis keepdims reduction_axes>axis keep_dims>keepdims"
    _row = Rewrite(f"tf.sparse.reduce_{_kind}", _parameters, add={"output_is_sparse": "True"})
    rewrites([f"tf.sparse{joint}reduce_{_kind}_sparse" for joint in "._"], _row, any_version=True)


@name_rule("tf.image.ResizeMethod", *(f"tf.image.ResizeMethod.{x}" for x in _RESIZE_METHODS))
def resize_method(site: Site) -> str:
    """These were numbers and are now strings. `resize_images` takes both."""
    return site.spell(site.name)


@name_rule(
    *(
        f"tf.{module}.TFRecordCompressionType.{kind}"
        for module in ("io", "python_io")
        for kind in _COMPRESSIONS
    ),
    any_version=True,
)
def compression(site: Site) -> str:
    return site.literal(_COMPRESSIONS[site.member])


_MESSAGES = {
    kind: module
    for module, kinds in {
        "framework.attr_value_pb2": "AttrValue NameAttrList",
        "framework.graph_pb2": "GraphDef",
        "framework.node_def_pb2": "NodeDef",
        "framework.summary_pb2": "HistogramProto SummaryMetadata",
        "util.event_pb2": "Event LogMessage SessionLog",
    }.items()
    for kind in kinds.split()
}


@name_rule(*(f"tf.{kind}" for kind in _MESSAGES), any_version=True)
def graph_message(site: Site) -> str:
    return site.spell(f"tf.core.{_MESSAGES[site.member]}.{site.member}")

"""What derive.py cannot tell from names and signatures."""

# The current holder of each name computes something else, or belongs to another kind of program.
NOT_THE_SAME = tuple(
    f"tf.{name}."
    for name in """
    Variable constant_initializer data.Iterator gradients hessians image.ResizeMethod
    image.extract_glimpse image.resize initializers lite.TFLiteConverter losses metrics name_scope
    nn.ctc_loss nn.ctc_beam_search_decoder nn.dilation2d nn.dropout nn.erosion2d
    nn.fractional_avg_pool nn.fractional_max_pool nn.softmax_cross_entropy_with_logits
    nn.space_to_batch profiler saved_model.load strings.split summary test.compute_gradient where
    """.split()
)

# These have a successor under a name that they never had.
RENAMED = {
    f"tf.{old}": f"tf.{new}"
    for old, new in {
        "arg_max": "argmax",
        "arg_min": "argmin",
        "batch_to_space_nd": "batch_to_space",
        "check_numerics": "debugging.check_numerics",
        "depth_to_space": "nn.depth_to_space",
        "floor_div": "math.floordiv",
        "gfile.Copy": "io.gfile.copy",
        "gfile.DeleteRecursively": "io.gfile.rmtree",
        "gfile.Exists": "io.gfile.exists",
        "gfile.FastGFile": "io.gfile.GFile",
        "gfile.Glob": "io.gfile.glob",
        "gfile.IsDirectory": "io.gfile.isdir",
        "gfile.ListDirectory": "io.gfile.listdir",
        "gfile.MakeDirs": "io.gfile.makedirs",
        "gfile.MkDir": "io.gfile.mkdir",
        "gfile.Remove": "io.gfile.remove",
        "gfile.Rename": "io.gfile.rename",
        "gfile.Stat": "io.gfile.stat",
        "gfile.Walk": "io.gfile.walk",
        "extract_image_patches": "image.extract_patches",
        "image.extract_image_patches": "image.extract_patches",
        "manip.reshape": "reshape",
        "multinomial": "random.categorical",
        "nn.conv2d_backprop_input": "nn.conv2d_transpose",
        "nn.ctc_loss_v2": "nn.ctc_loss",
        "nn.depthwise_conv2d_native": "nn.depthwise_conv2d",
        "nn.softmax_cross_entropy_with_logits_v2": "nn.softmax_cross_entropy_with_logits",
        "py_func": "numpy_function",
        "random.multinomial": "random.categorical",
        "random.stateless_multinomial": "random.stateless_categorical",
        "space_to_depth": "nn.space_to_depth",
        "substr": "strings.substr",
        "train.NewCheckpointReader": "train.load_checkpoint",
    }.items()
}

# A parameter that is gone, and the names that took its place, likeliest first.
PARAMETERS = {
    "Targmax": "output_dtype",
    "algorithm": "alg",
    "block_size": "block_shape",
    "box_ind": "box_indices",
    "batch_dim": "batch_axis",
    "bytes": "input_bytes",
    "concat_dim": "axis",
    "device_name_or_function": "device_name",
    "dilation_rate": "dilations",
    "dim": "axis",
    "dimension": "axis",
    "dirname": "path",
    "expand_nonconcat_dim": "expand_nonconcat_dims",
    "filename": "path pattern",
    "filepattern": "ckpt_dir_or_file",
    "filter": "filters",
    "fn1": "true_fn",
    "fn2": "false_fn",
    "filters": "filter",
    "in_order": "topdown",
    "input_sizes": "output_shape",
    "input_tensor": "input",
    "keep_dims": "keepdims",
    "ksizes": "sizes",
    "m": "mean",
    "msg": "message",
    "newname": "dst",
    "newpath": "dst",
    "oldname": "src",
    "oldpath": "src",
    "out_backprop": "input",
    "output_dtype": "dtype",
    "preferred_dtype": "dtype_hint",
    "rate": "dilations",
    "reduction_axes": "axis",
    "reduction_indices": "axis",
    "seq_dim": "seq_axis",
    "split_dim": "axis",
    "squeeze_dims": "axis",
    "string_tensor": "input",
    "t": "x input",
    "targets": "labels",
    "tensor": "input",
    "thresh": "threshold",
    "v": "variance",
    "value": "input",
}

# First parameters that only forced callers to use keywords.
SENTINELS = ("_sentinel", "keyword_required")

# These repeat thousands of names that no program took from them.
MIRRORS = ("tf.contrib.quantization.",)

# Keras 3 has these only to raise an error.
PLACEHOLDERS = ("keras.optimizers.legacy",)

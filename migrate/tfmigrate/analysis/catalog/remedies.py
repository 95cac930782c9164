"""What to do about each family of names that has no sound conversion."""

from tfmigrate.analysis.catalog import table, within

# Stateless, and known to work inside tf.function.
STILL_SOUND = {
    f"tf.{name}"
    for name in """
    clip_by_average_norm convert_to_tensor_or_indexed_slices
    image.extract_glimpse image.resize_image_with_pad
    nn.conv2d_backprop_filter nn.conv3d_backprop_filter nn.ctc_beam_search_decoder nn.ctc_loss
    nn.dilation2d nn.erosion2d nn.fractional_avg_pool nn.fractional_max_pool nn.quantized_avg_pool
    nn.quantized_conv2d nn.quantized_max_pool nn.quantized_relu_x nn.space_to_batch quantize_v2
    space_to_batch sparse_matmul train.generate_checkpoint_state_proto train.get_checkpoint_mtimes
    """.split()
}

_SAVED_MODEL = "Load a TF2 SavedModel of it with `tf.saved_model.load`, or use its KerasHub preset."
_COPY = "Copy the modules that are used into the project, and convert them with it."
NEEDS_TF1 = {
    "tensorflow_hub.Module": f"A TF1 Hub module needs a graph and a session. {_SAVED_MODEL}",
    "tensorflow_hub.create_module_spec": "Export the model with `tf.saved_model.save` instead.",
    "tensorflow_hub.add_signature": "Export the model with `tf.saved_model.save` instead.",
    "tensorflow_hub.load_module_spec": _SAVED_MODEL,
    "tensorflow_hub.text_embedding_column": _SAVED_MODEL,
    "tensorflow_hub.image_embedding_column": _SAVED_MODEL,
    "tensorflow_hub.LatestModuleExporter": "Export the model with `tf.saved_model.save` instead.",
    "tensorflow_addons": "Keras 3 has most of its layers, losses and optimizers.",
    "tensorflow_gan": "Write the two training steps in a `keras.Model` subclass.",
    "tensorflow_ranking": "KerasRS has ranking losses and metrics for Keras 3.",
    "adanet": "It builds Estimators. KerasTuner searches architectures for Keras 3.",
    "keras_contrib": "Copy the layers that are used, and port them to `keras.ops`.",
    "gin.tf": "It builds Estimator hooks and registers TF1's names. Import `gin` alone, and "
    "register what the settings name with `gin.external_configurable`.",
    "mesh_tensorflow": "`keras.distribution` and DTensor shard models today.",
    **dict.fromkeys(
        [
            f"tensorboard.{x}"
            for x in ("summary.pr_curve", "summary.v1", "plugins.pr_curve.summary.op")
        ],
        "It makes an op for a Session's summaries. Delete it. For a curve, give the results of "
        "`predict` to scikit-learn's `precision_recall_curve`.",
    ),
    **dict.fromkeys(
        """
        tensor2tensor tf_metrics tflearn tensorpack texar tensornets edward prettytensor
        stable_baselines sugartensor tensorflow_fold zhusuan
        """.split(),
        _COPY,
    ),
}
# The parts that are written for TF1, in packages of which others still work.
TF1_MODULES = dict.fromkeys(
    """
    bert.extract_features bert.modeling bert.optimization bert.run_classifier bert.run_pretraining
    bert.run_squad bert_base.bert bert_base.server bert_base.train bert_serving.server
    """.split(),
    _COPY,
)

# Gone by 1.0. A program that has one may really have run it.
BEFORE_TF1 = [
    f"tf.{name}"
    for name in """
    mul sub neg inv pack unpack select complex_abs list_diff listdiff batch_matmul batch_matrix_diag
    batch_matrix_diag_part batch_matrix_inverse batch_matrix_determinant batch_matrix_transpose
    batch_matrix_band_part batch_matrix_solve batch_matrix_triangular_solve batch_cholesky
    batch_fft batch_ifft batch_fft2d batch_ifft2d batch_svd scalar_summary histogram_summary
    image_summary audio_summary merge_summary merge_all_summaries train.SummaryWriter
    train.SummaryWriterCache nn.rnn nn.bidirectional_rnn nn.state_saving_rnn nn.seq2seq
    nn.rnn_cell.EmbeddingWrapper nn.rnn_cell.InputProjectionWrapper
    nn.rnn_cell.OutputProjectionWrapper nn.rnn_cell.linear image.per_image_whitening
    image.random_crop ops types split_v concat_v2
    """.split()
]

REMEDIES = {
    "BoostedTrees boosted_trees tensor_forest": "Train trees with YDF or XGBoost. Neither reads "
    "TensorFlow's tree checkpoints, so the model must be trained again.",
    "KMeans factorization": "Use scikit-learn's `MiniBatchKMeans` or `GaussianMixture`.",
    "SDCA": "Give the linear model another optimizer, such as Ftrl, and convert again.",
    "RNNClassifier RNNEstimator": "Write a model function with `sequence_input_layer`, an RNN and "
    "a head, and convert that.",
    "learn.DNN learn.Linear": "Move to the Estimator of the same name in tf.estimator, whose "
    "methods and defaults differ, and convert again.",
    "slim.nets": "Copy that network's file from tf_slim/nets into the project, and convert it too.",
    "Bigtable": "TensorFlow no longer reads Bigtable. Delete this input, or export the table to "
    "TFRecord files and read those.",
    "timeseries": "Window the series with `keras.utils.timeseries_dataset_from_array`, and fit a "
    "Keras model to it.",
    "gan": "Write the two training steps in a `keras.Model` subclass.",
    "quantize": "Quantize after training, with `Model.quantize` or the LiteRT converter.",
    "distributions bayesflow": "TensorFlow Probability has the same distributions.",
    "seq2seq": "Use the classes of `keras_support.v1.seq2seq`, or copy this one into the project "
    "and convert it too.",
    "cudnn_rnn": "Use the layers `CudnnLSTM` and `CudnnGRU` of `keras_support.v1.rnn`, which own "
    "their weight and save it in both of TF1's layouts.",
    "projector": "Install `tensorboard`, and import it from `tensorboard.plugins`.",
    "ConfigProto GPUOptions GraphOptions OptimizerOptions": "Delete it. Before the first op, "
    "`tf.config.threading` sets the threads, and `tf.config.set_visible_devices` the GPUs.",
    "hessians": "Take the `jacobian` of the gradient, with one `tf.GradientTape` around another.",
    "ConditionalAccumulator": "Delete it: every update now combines the gradients of all workers.",
    "lite.T lite.toco": "Export the model, and give that folder alone to "
    "`tf.lite.TFLiteConverter.from_saved_model`.",
    "test.compute_gradient": "Give `tf.test.compute_gradient` a function and a list of its inputs.",
    "get_default_session": "Pass the session as an argument, and convert again.",
    "data.Iterator _iterator": "Outside a model or a session, loop over the dataset itself.",
    "update_checkpoint_state remove_checkpoint": "It "
    "needs no graph. Call it through `tf.compat.v1`, under `# tfmigrate: ignore[TFM120]`.",
    "eager.Network": "Extend `keras.Model`, and keep Keras layers in its attributes.",
    "examples datasets": "Load the data with `keras.datasets` or TensorFlow Datasets.",
    "Reader QueueRunner queue_runner _producer shuffle_batch batch_join train.batch": "Queue "
    "runners need a session. Read the same files with `tf.data`.",
    "freeze_graph": "Load the export with `tf.saved_model.loader.load` in a session, freeze that "
    "with `tf.graph_util.convert_variables_to_constants`, and convert again.",
    "graph_util GraphDef NodeDef meta_graph graph_editor get_default_graph": "There is no "
    "default graph. Get a graph from `tf.function(...).get_concrete_function(...)`.",
    "saved_model": "Write with `tf.saved_model.save` and read with `tf.saved_model.load`.",
    "Session placeholder": "Call the computation as a function of its inputs, under `tf.function`.",
    ".tpu": "Remove the TPU code, or port it to `tf.distribute.TPUStrategy`.",
    "keras.backend": "`keras.ops` or `tf` has the same op, perhaps with other defaults.",
}


def remedy_for(name: str) -> str:
    if within(name, *BEFORE_TF1):
        return (
            "This is from before TensorFlow 1.0, which also swapped the arguments of `tf.concat` "
            "and `tf.split`. Make the program run on 1.15 first, and convert that."
        )
    for marks, remedy in REMEDIES.items():
        if any(mark in name for mark in marks.split()):
            return remedy
    if within(name, "tf.python"):
        return "Use TensorFlow's public API, or keep a copy of the helper in the project."
    if name in table("past.json")["tf1"]:
        return "Write out the full name of each member that is used, and convert again."
    if within(name, "tf.contrib"):
        return (
            "If it is written in Python, copy its file from TensorFlow 1.15's `contrib` into "
            "the project, import it from there, and convert again."
        )
    return ""

"""Private helpers and constants that are short when written out, or live on in keras_support."""

import ast

from tfmigrate.analysis.modules import is_called, parent
from tfmigrate.editing.naming import free_name
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule
from tfmigrate.engine.spelling import as_v1
from tfmigrate.engine.tables import Rewrite, rewrites, within

_CANNED = "tf.python.estimator.canned", "tensorflow_estimator.python.estimator.canned"
_METRIC_KEYS = {
    **{key: key.lower() for key in "LOSS ACCURACY PRECISION RECALL ACCURACY_BASELINE AUC".split()},
    "LOSS_MEAN": "average_loss",
    "LOSS_REGULARIZATION": "regularization_loss",
    "AUC_PR": "auc_precision_recall",
    "LABEL_MEAN": "label/mean",
    "PREDICTION_MEAN": "prediction/mean",
    **{
        f"{key}_AT_THRESHOLD": f"{key.lower()}/positive_threshold_%g"
        for key in ("ACCURACY", "PRECISION", "RECALL")
    },
}
_PREDICTION_KEYS = """
    CLASSES CLASS_IDS ALL_CLASSES ALL_CLASS_IDS LOGISTIC LOGITS PREDICTIONS PROBABILITIES TOP_K
"""
_KEYS = within(
    _CANNED,
    {f"metric_keys.MetricKeys.{name}": key for name, key in _METRIC_KEYS.items()}
    | {f"prediction_keys.PredictionKeys.{x}": x.lower() for x in _PREDICTION_KEYS.split()},
)
_SHAPES, _FILES = "tf.python.framework.tensor_shape", "tf.python.lib.io.file_io"

rewrites(f"{_SHAPES}.as_shape", Rewrite("tf.TensorShape", "shape>dims", 1))


@name_rule(*_KEYS)
def key(site: Site) -> str:
    return site.literal(_KEYS[site.name])


@name_rule(*(f"tf.{x}.NanLossDuringTrainingError" for x in ("train", "estimator")))
def nan_error(site: Site) -> str:
    return "FloatingPointError"


@calls(f"{_SHAPES}.vector", signature="length")
@calls(f"{_SHAPES}.matrix", signature="rows, cols")
def shape(call: Call) -> str:
    sizes = ["length"] if call.member == "vector" else ["rows", "cols"]
    return f"{call.spell('tf.TensorShape')}([{', '.join(call[each] for each in sizes)}])"


@calls(f"{_FILES}.read_file_to_string", signature="filename, binary_mode=False")
def read_file(call: Call) -> str | None:
    mode = {False: "r", True: "rb"}.get(call.constant("binary_mode", False))
    file = as_v1(call, "tf.io.gfile.GFile")
    return mode and f"{file}({call['filename']}, {call.literal(mode)}).read()"


@calls(f"{_FILES}.write_string_to_file", signature="filename, file_content")
def write_file(call: Call) -> None:
    if isinstance(statement := parent(call.node), ast.Expr):
        file, opener = free_name(statement, "file"), as_v1(call, "tf.io.gfile.GFile")
        # The content may be read from the same file, which opening it empties.
        content, editor = call["file_content"], call.editor
        first = []
        if not isinstance(call.arguments["file_content"], ast.Name | ast.Constant):
            content = free_name(statement, "content")
            first = [f"{content} = {editor.at_margin(call['file_content'], statement)}"]
        name = editor.at_margin(call["filename"], statement)
        header = f"with {opener}({name}, {call.literal('w')}) as {file}"
        block = editor.nested(header, f"{file}.write({content})")
        editor.defer(
            statement, lambda: editor.replace_statement(statement, "\n".join([*first, block]))
        )


@calls("tf.resource_loader.get_data_files_path", signature="")
@calls("tf.resource_loader.get_path_to_datafile", signature="path")
def data_file(call: Call) -> str:
    folder = f"{call.spell('os.path.dirname')}(__file__)"
    return f"{call.spell('os.path.join')}({folder}, {call['path']})" if call.arguments else folder


@calls(
    "tf.contrib.layers.safe_embedding_lookup_sparse",
    signature="embedding_weights, sparse_ids, sparse_weights, combiner, default_id, name, "
    "partition_strategy, max_norm",
)
def safe_lookup(call: Call) -> str:
    """Here None meant the mean too."""
    values = {}
    if "combiner" in call.arguments and not isinstance(call.constant("combiner"), str):
        mean = call.literal("mean")
        values["combiner"] = (
            f"{call.operand('combiner')} or {mean}" if call.given("combiner") else mean
        )
    return call.rewrite(as_v1(call, "tf.nn.safe_embedding_lookup_sparse"), values=values)


@calls("tf.get_default_graph", signature="")
def name_scope_of_graph(call: Call) -> None:
    method = parent(call.node)
    if getattr(method, "attr", "") == "get_name_scope" and is_called(method):
        call.editor.replace(method, call.spell("tf.contrib.framework.get_name_scope"))

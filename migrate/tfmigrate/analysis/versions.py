"""Which TensorFlow a project was written for."""

import ast
from pathlib import PurePosixPath

from tfmigrate.analysis.modules import Module, parent
from tfmigrate.analysis.project import Project
from tfmigrate.conversion import Request

# Reached through plain `tf`, each of these exists in only one major version.
_ONLY_TF1 = tuple(
    f"tf.{name}"
    for name in """
    contrib. placeholder Session InteractiveSession get_variable variable_scope layers. app. flags
    logging. gfile. global_variables trainable_variables get_collection GraphKeys. ConfigProto
    estimator.inputs. estimator.tpu. feature_column.input_layer feature_column.linear_model
    feature_column.shared_embedding_columns train.get_global_step train.get_or_create_global_step
    train.AdamOptimizer train.AdagradOptimizer train.GradientDescentOptimizer train.FtrlOptimizer
    train.MomentumOptimizer train.RMSPropOptimizer train.Saver train.LoggingTensorHook
    train.ProximalAdagradOptimizer to_float to_int parse_single_example parse_example decode_csv
    FixedLenFeature VarLenFeature random_normal. random_uniform. truncated_normal set_random_seed
    python_io. log. div. rsqrt. string_split decode_raw read_file metrics.accuracy. metrics.auc.
    losses.sparse_softmax_cross_entropy losses.softmax_cross_entropy losses.sigmoid_cross_entropy
    image.resize_images nn.dynamic_rnn nn.rnn_cell. enable_eager_execution py_func.
    """.split()
)
_ONLY_TF2 = tuple(
    f"tf.{name}"
    for name in """
    optimizers. keras.optimizers.legacy. keras.optimizers.experimental. data.AUTOTUNE
    distribute.MultiWorkerMirroredStrategy feature_column.shared_embeddings. random.set_seed.
    estimator.BinaryClassHead estimator.MultiClassHead estimator.RegressionHead
    """.split()
)


def _plain_names(project: Project, module: Module) -> list[tuple[str, ast.AST]]:
    """The TensorFlow names that a file reaches without `compat`, outside its TODOs."""
    if "tf" not in module.text and "tensorflow" not in module.text:
        return []
    return [
        (f"{name}.", node)
        for node in [*module.all(ast.Attribute), *module.all(ast.alias)]
        if not isinstance(parent(node), ast.Attribute)
        and (name := project.name_of(node)).startswith("tf.")
        and not project.flavor_of(node)
        and not str(project.names.resolve(node)).startswith("tf_slim")
    ]


def _evidence(project: Project, module: Module, marks: tuple[str, ...]) -> str:
    for name, node in _plain_names(project, module):
        if name.startswith(marks):
            return f"{module.path}:{module.origin(node)} uses {name[:-1]}"
    return ""


def infer_version(project: Project, request: Request) -> tuple[str | None, str]:
    """The version, "1.15" or "2.15" unless the user named another, and why."""
    if request.source_version:
        return request.source_version, "given by --source-version"
    modules = project.modules.values()
    for module in modules:
        if evidence := _evidence(project, module, _ONLY_TF1):
            return "1.15", evidence
    if request.pinned_version:
        major = "1.15" if request.pinned_version.startswith("1") else "2.15"
        return major, f"the requirements ask for {request.pinned_version}"
    for module in modules:
        if evidence := _evidence(project, module, _ONLY_TF2):
            return "2.15", evidence
    for module in modules:
        for node in [*module.all(ast.alias), *module.all(ast.Attribute)]:
            if project.flavor_of(node) == "v1":
                return "2.15", f"{module.path}:{module.origin(node)} uses compat.v1"
    return None, "nothing in the code or its requirements tells"


def tf1_files(project: Project, request: Request, version: str | None) -> frozenset[PurePosixPath]:
    """The files in which plain `tf` is TensorFlow 1.

    A repository may hold code for both versions, or be partly converted, so each file that shows
    its own version is taken at its word.
    """
    if version is None or not version.startswith("1"):
        return frozenset()
    return frozenset(
        path
        for path, module in project.modules.items()
        if not module.is_converted
        and (
            _evidence(project, module, _ONLY_TF1)
            or not (request.converted_before or _evidence(project, module, _ONLY_TF2))
        )
    )

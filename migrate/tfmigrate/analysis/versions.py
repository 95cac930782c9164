"""Which TensorFlow a project was written for."""

import ast
import functools
from pathlib import PurePosixPath

from tfmigrate.analysis.modules import Module, parent
from tfmigrate.analysis.names import Names, canonical
from tfmigrate.analysis.project import Project
from tfmigrate.base.conversion import Clue, Request, Sign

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


def _clues_in(names: Names, module: Module) -> dict[Sign, Clue]:
    """The first of each kind."""
    found: dict[Sign, Clue] = {}

    def note(sign: Sign, node: ast.AST, name: str) -> None:
        if sign not in found:
            text = f"{module.path}:{module.origin(node)} uses {name}"
            found[sign] = Clue(sign, module.path, text)

    mentions_tensorflow = "tf" in module.text or "tensorflow" in module.text
    for node in [*module.all(ast.alias), *module.all(ast.Attribute)]:
        symbol = names.resolve(node)
        if isinstance(symbol, str) and canonical(symbol)[1] == "v1":
            note(Sign.COMPAT_V1, node, "compat.v1")
            break
    for node in [*module.all(ast.Attribute), *module.all(ast.alias)] if mentions_tensorflow else ():
        symbol = names.resolve(node)
        if not isinstance(symbol, str) or isinstance(parent(node), ast.Attribute):
            continue
        if sign := _sign_of(symbol):
            note(sign, node, canonical(symbol)[0])
    return found


@functools.lru_cache(maxsize=2**14)
def _sign_of(symbol: str) -> Sign | None:
    name, flavor = canonical(symbol)
    if flavor or symbol.startswith("tf_slim"):
        return None
    if f"{name}.".startswith(_ONLY_TF1):
        return Sign.TF1
    return Sign.TF2 if f"{name}.".startswith(_ONLY_TF2) else None


def may_show_tf1(text: str) -> bool:
    """A quick guess, for choosing which files to look at first."""
    return "import tensorflow as tf" in text and any(name.rstrip(".") in text for name in _ONLY_TF1)


def version_clues(project: Project) -> list[Clue]:
    found = (project.names.kept(_clues_in, module) for module in project.modules.values())
    return [clue for clues in found for clue in clues.values()]


def version_from(clues: list[Clue], request: Request) -> tuple[str | None, str]:
    """The version, "1.15" or "2.15" unless the user named another, and why."""
    if request.source_version:
        return request.source_version, "given by --source-version"
    best = min(clues, default=None)
    if best is not None and best.sign is Sign.TF1:
        return "1.15", best.text
    if request.pinned_version:
        major = "1.15" if request.pinned_version.startswith("1") else "2.15"
        return major, f"the requirements ask for {request.pinned_version}"
    if best is not None:
        return "2.15", best.text
    return None, "nothing in the code or its requirements tells"


def tf1_files(project: Project, request: Request, version: str | None) -> frozenset[PurePosixPath]:
    """The files in which plain `tf` is TensorFlow 1.

    A repository may hold code for both versions, or be partly converted, so each file that shows
    its own version is taken at its word.
    """
    if version is None or not version.startswith("1"):
        return frozenset()
    found = set()
    for path, module in project.modules.items():
        signs = project.names.kept(_clues_in, module)
        newer = request.converted_before or Sign.TF2 in signs
        if not module.is_converted and (Sign.TF1 in signs or not newer):
            found.add(path)
    return frozenset(found)

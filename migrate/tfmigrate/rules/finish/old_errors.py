"""Names that TensorFlow 1.15 lacked too, so that the original failed wherever it got to them."""

import ast
import functools

from tfmigrate.analysis import catalog
from tfmigrate.analysis.catalog.remedies import BEFORE_TF1
from tfmigrate.analysis.conditions import is_guarded
from tfmigrate.analysis.modules import function_of
from tfmigrate.analysis.node_forms import is_store
from tfmigrate.analysis.project import Project

# The catalog does not know all that these held, or earlier releases had more in them.
_OPEN_ENDED = ("contrib", "python", "keras", "compat", "raw_ops", "flags", "experimental", "lite")
_SETS = r"setattr\(\s*tf\b"


def never_existed(project: Project, name: str) -> bool:
    """Whether the name is in a public module of TF1, and the program's release lacked it."""
    parts = name.split(".")
    if parts[0] != "tf" or any(x in _OPEN_ENDED or x.startswith("_") for x in parts):
        return False
    if catalog.within(name, "tf.examples", "tf.models", "tf.pywrap_tensorflow"):
        return False
    if catalog.within(name, *BEFORE_TF1) and not _needs_1_0(project):
        return False
    patched = (x for part in parts[1:] for x in project.attributes(part) if is_store(x))
    if any(catalog.within(name, project.name_of(x)) for x in patched) or project.matches(_SETS):
        return False  # The program may have put it there.
    return not (catalog.existed_in_tf1(name) or catalog.exists(name) or catalog.equivalent(name))


@functools.lru_cache(maxsize=1)
def _needs_1_0(project: Project) -> bool:
    """Whether every `tf.concat` takes its values first, as none could before TensorFlow 1.0."""
    firsts = [call.args[0] for call in project.calls_of("tf.concat") if call.args]
    is_later = any(isinstance(each, ast.List | ast.Tuple | ast.ListComp) for each in firsts)
    return is_later and not any(isinstance(each, ast.Constant) for each in firsts)


def may_be_dead(project: Project, node: ast.AST) -> bool:
    """Whether a program that worked can have held `node`, by never getting to it."""
    if isinstance(node, ast.alias):
        return False
    return function_of(node) not in _reached(project) or is_guarded(project, node, lambda *_: True)


@functools.lru_cache(maxsize=1)
def _reached(project: Project) -> set[ast.AST]:
    return project.reach(module.tree for module in project.modules.values())

"""Code that tells workers apart, and so may have them do different things."""

import ast
import re

from tfmigrate.analysis.modules import Module, module_of, parent
from tfmigrate.analysis.node_forms import last_name
from tfmigrate.analysis.project import Project, own_nodes

_ASKS_FOR_ROLE = re.compile(
    r"tf_config|clusterresolver|clusterspec|cluster_resolver|current_task|horovod|gethostname"
    r"|is_?(chief|master)|task_?(type|name|index|id)|job_?(type|name|index|id)|worker_?(index|id)"
    r"|_rank|slurm_|mpi4py"
)
_SURE_ROLE = re.compile(r"chief|is_master")
# Multi-task models and tensors use these words too, so they count only if nothing explains them.
_LIKELY_ROLE = re.compile(r"(?:task|worker|node)_?(?:id|index|rank)|job_name|(?:\w+_)?rank")
_HINTS = ("chief", "master", "task", "worker", "rank", "job_name", "tf_config")
_MOST_FOLLOWED = 12
_EXPLAINS_A_NUMBER = re.compile(r"shape|ndim|len\(|tf\.rank|self\.rank|^\d")


def knows_roles(project: Project) -> bool:
    """Read from the text, since flags and variables of the environment are named in strings."""
    return any(_ASKS_FOR_ROLE.search(module.text.lower()) for module in project.modules.values())


def may_mention_role(module: Module) -> bool:
    """A quick test, before `depends_on_role` is asked about a file's branches."""
    text = module.text.lower()
    return any(hint in text for hint in _HINTS)


def depends_on_role(project: Project, expression: ast.AST) -> bool:
    pending, seen = [expression], {expression}
    while pending and len(seen) < _MOST_FOLLOWED:
        for node in own_nodes(pending.pop()):
            if isinstance(node, ast.Constant) and _names_a_role(node):
                return True
            if not isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript):
                continue
            name, origins = last_name(node).lower().lstrip("_"), project.values_of(node)
            if _SURE_ROLE.search(name):
                return True
            if not _LIKELY_ROLE.fullmatch(name):
                pending += (origin for origin in origins if origin not in seen)
                seen.update(origins)
            elif not any(_is_explained(project, origin) for origin in origins):
                return True
    return False


def _names_a_role(text: ast.Constant) -> bool:
    """Such as `config["task"]` or `kind == "chief"`. All workers see the same cluster."""
    if isinstance(parent(text), ast.Compare):
        is_equality = isinstance(parent(text).ops[0], ast.Eq | ast.NotEq)
        return is_equality and text.value in ("chief", "master", "worker")
    return text.value == "RANK" or (text.value == "task" and "TF_CONFIG" in module_of(text).text)


def _is_explained(project: Project, origin: ast.AST) -> bool:
    is_counted = any(project.iterables_behind(origin))
    return is_counted or bool(_EXPLAINS_A_NUMBER.search(ast.unparse(origin)))

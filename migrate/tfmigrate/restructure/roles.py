"""Whether a program can tell its workers apart, and so may have them do different things."""

import re

from tfmigrate.analysis.project import Project

_ROLE = re.compile(
    r"TF_CONFIG|ClusterResolver|ClusterSpec|cluster_resolver|current_task|horovod|gethostname"
    r"|is_?(chief|master)|(task|job)_?(type|name|index|id)|worker_?(index|id)|_RANK|SLURM_"
    r"|(local|global|node)_rank|mpi4py",
    re.IGNORECASE,
)


def knows_roles(project: Project) -> bool:
    """Read from the text, since flags and variables of the environment are named in strings."""
    return any(_ROLE.search(module.text) for module in project.modules.values())

"""Whether a program can tell its workers apart, and so may have them do different things."""

import re

from tfmigrate.analysis.project import Project

_ROLE = re.compile(
    r"tf_config|clusterresolver|clusterspec|cluster_resolver|current_task|horovod|gethostname"
    r"|is_?(chief|master)|task_?(type|name|index|id)|job_?(type|name|index|id)|worker_?(index|id)"
    r"|_rank|slurm_|mpi4py"
)


def knows_roles(project: Project) -> bool:
    """Read from the text, since flags and variables of the environment are named in strings."""
    return any(_ROLE.search(module.text.lower()) for module in project.modules.values())

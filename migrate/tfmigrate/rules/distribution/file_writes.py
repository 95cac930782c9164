"""Reports the program's own writes, which every worker now makes."""

import ast

from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Context, constant
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.distribution.shuffles import calls_in_training

EVERY_WORKER_WRITES = Code(
    "TFM506",
    Severity.WARNING,
    "Every worker changes these files",
    "Each worker runs the whole program, so on shared storage they write or delete the same path.",
    "If the path is shared, put the statement under `if current_task().is_chief:`, with "
    "current_task from keras_support.",
)

_WRITERS = {
    "numpy.save",
    "numpy.savez",
    "numpy.savetxt",
    "os.remove",
    "shutil.rmtree",
    "shutil.copy",
    "shutil.copyfile",
    "logging.FileHandler",
    "tf.io.TFRecordWriter",
    "tf.io.gfile.rmtree",
    "tf.io.gfile.remove",
    "tf.io.gfile.copy",
}
_WRITING_METHODS = ("to_csv", "to_pickle", "to_json", "savefig", "write_text", "write_bytes")


def _writes(project: Project, call: ast.Call) -> bool:
    name, method = project.called(call), getattr(call.func, "attr", "")
    if name in ("builtins.open", "tf.io.gfile.GFile") or method == "open":
        given = [*call.args[:2], *(each.value for each in call.keywords if each.arg == "mode")]
        return any(constant(each) in ("w", "wb", "w+", "wt", "a", "ab", "a+") for each in given)
    return name in _WRITERS or method in _WRITING_METHODS


@project_rule
def file_writes(context: Context) -> None:
    for node in calls_in_training(context.project):
        if _writes(context.project, node):
            context.report(EVERY_WORKER_WRITES, node, "on a cluster, every worker does this")

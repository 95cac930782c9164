"""Paths on file systems that TensorFlow 1 could read, and current TensorFlow cannot."""

import ast
import re

from tfmigrate.analysis.modules import ancestors, parent
from tfmigrate.analysis.node_forms import method_name, receiver
from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule

_CAUSE = (
    "TensorFlow 1 had file systems for S3 and HDFS built in. Current TensorFlow knows neither, "
    "and fails with \"File system scheme 's3' not implemented\"."
)
_REMEDY = "Mount the bucket or the cluster as a folder, or copy the files, and name that path."
UNKNOWN_FILE_SYSTEM = Code(
    "TFM135",
    Severity.ERROR,
    "TensorFlow is given a path that it can no longer open",
    _CAUSE,
    _REMEDY,
    before='tf.data.TFRecordDataset("s3://bucket/train.tfrecord")',
    after='tf.data.TFRecordDataset("/mnt/bucket/train.tfrecord")',
)
REMOTE_PATH = Code(
    "TFM136",
    Severity.WARNING,
    "A path may reach TensorFlow, which can no longer open it",
    f"{_CAUSE} Other libraries, such as pandas and boto3, open it as before.",
    _REMEDY,
)

_SCHEME = re.compile(r"(s3|hdfs|viewfs|har)://")
_TENSORFLOW = ("tf.", "keras.", "keras_support.")
_MAKES_PATHS = ("os.path.", "posixpath.", "builtins.")


def _scheme(node: ast.AST) -> str:
    text = node.value if isinstance(node, ast.Constant) else None
    found = _SCHEME.match(text) if isinstance(text, str) else None
    return found[0] if found else ""


def _parts(project: Project, node: ast.AST) -> list[ast.AST]:
    """What the path or the paths in `node` may be made of."""
    if isinstance(node, ast.Call):
        called = project.called(node)
        if called.startswith(_MAKES_PATHS):
            return [*node.args]
        if not called and method_name(node) in ("format", "join"):
            return [*node.args, *node.keywords, *filter(None, [receiver(node)])]
        return [*project.results(node.func)]
    if isinstance(node, ast.Name | ast.Attribute | ast.arg):
        return [*project.ingredients(node)]
    return [] if isinstance(node, ast.Compare) else [*ast.iter_child_nodes(node)]


def _given_to_tensorflow(project: Project) -> set[ast.AST]:
    calls = (call for module in project.modules.values() for call in module.all(ast.Call))
    opening = (call for call in calls if project.called(call).startswith(_TENSORFLOW))
    pending: list[ast.AST] = [x for call in opening for x in [*call.args, *call.keywords]]
    found: set[ast.AST] = set()
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += _parts(project, node)
    return found


def _is_option(project: Project, node: ast.AST) -> bool:
    """A flag's default, which a command line may replace, or a sample in its help."""
    calls = (each for each in ancestors(node) if isinstance(each, ast.Call))
    return any(".DEFINE_" in project.called(call) for call in calls)


@project_rule
def remote_paths(context: Context) -> None:
    project = context.project
    modules = [each for each in project.modules.values() if "://" in each.text]
    paths = [x for module in modules for x in module.all(ast.Constant) if _scheme(x)]
    if not paths or not any("tensorflow" in x.text for x in context.run.originals.values()):
        return
    given = _given_to_tensorflow(project)
    for node in paths:
        if node in given and not _is_option(project, node):
            message = f"TensorFlow no longer opens `{_scheme(node)}` paths"
            context.report(UNKNOWN_FILE_SYSTEM, node, message)
        elif not isinstance(parent(node), ast.Expr):
            message = (
                f"TensorFlow can no longer open this `{_scheme(node)}` path, if it is given it"
            )
            context.report(REMOTE_PATH, node, message)

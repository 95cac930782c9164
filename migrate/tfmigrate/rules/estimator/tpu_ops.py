"""What models asked of a TPU's cores, with the answers that they got on other devices."""

import ast
import re

from tfmigrate.analysis.conditions import is_guarded
from tfmigrate.analysis.modules import followed, parent
from tfmigrate.engine.context import Call
from tfmigrate.engine.registry import calls
from tfmigrate.rules.estimator.tpu import TPU_REMOVED

_HOMES = ("tf.contrib.tpu.python", "tf.python")
_SUMS = (
    "tf.tpu",
    "tf.contrib.tpu",
    "tf.contrib.tpu.python.ops.tpu_ops",
    "tf.python.tpu.ops.tpu_ops",
)
_ABOUT_CORES = re.compile(r"(?<![a-z])(tpu|shard|replica|core)", re.IGNORECASE)


@calls(*(f"{home}.tpu.tpu_function.get_tpu_context" for home in _HOMES), signature="")
def number_of_shards(call: Call) -> None:
    if getattr(asked := parent(call.node), "attr", "") == "number_of_shards":
        call.editor.replace(asked, "None")


@calls(*(f"{module}.cross_replica_sum" for module in _SUMS), signature="x, group_assignment, name")
def cross_replica_sum(call: Call) -> str | None:
    """It had no other kernel, so only a branch for TPUs can have held it."""

    def asks_for_tpu(condition: ast.AST, _: ast.AST) -> bool:
        parts = ast.walk(getattr(condition, "test", ast.Pass()))
        asked = (y for x in parts if isinstance(x, ast.expr) for y in (x, followed(x)))
        return any(_ABOUT_CORES.search(ast.unparse(each)) for each in asked)

    if not is_guarded(call.project, call.node, asks_for_tpu):
        return None
    call.report(TPU_REMOVED, "this sum over a TPU's cores now raises an error, as it did elsewhere")
    return f"{call.support('distribute.refuse_tpu')}(True)"

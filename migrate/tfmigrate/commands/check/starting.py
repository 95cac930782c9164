"""Ops that run before a multi-worker strategy is made."""

import ast
import re
from collections.abc import Iterator

from tfmigrate.analysis.conditions import conditions_of
from tfmigrate.analysis.modules import ancestors, block_of, function_of, module_of, position
from tfmigrate.analysis.node_forms import end_position
from tfmigrate.analysis.project import is_main_guard, own_nodes
from tfmigrate.base.findings import Code, Severity, quoted
from tfmigrate.commands.check.fault import Fault, fault
from tfmigrate.commands.check.program import Program

OP_BEFORE_STRATEGY = Code(
    "TFM919",
    Severity.ERROR,
    "An op runs before MultiWorkerMirroredStrategy is made",
    "The first op starts TensorFlow's runtime, which can then no longer join a cluster. The "
    "program works as one process, and fails as soon as TF_CONFIG is set.",
    "Make the strategy first: above this line, or above the import of this file.",
    before="dataset = tf.data.Dataset.range(8)\n"
    "strategy = tf.distribute.MultiWorkerMirroredStrategy()",
    after="strategy = tf.distribute.MultiWorkerMirroredStrategy()\n"
    "dataset = tf.data.Dataset.range(8)",
)

_STARTS_RUNTIME = re.compile(
    r"tf\.(?:constant|Variable|convert_to_tensor|cast|zeros|ones|fill|range|reshape|one_hot|concat)"
    r"|tf\.random\.(?:normal|uniform)|tf\.data\.(?:Dataset\.\w+|\w+Dataset)|tf\.lookup\.\w+"
    r"|tf\.config\.(?:experimental\.)?list_logical_devices|tf\.summary\.create_file_writer"
    r"|tf\.distribute\.MirroredStrategy|tensorflow_datasets\.load"
    r"|keras\.(?:(?:optimizers|metrics)\.[A-Z]\w*|ops\.\w+|layers\.Dropout|Variable)"
)
_WITHOUT_CLUSTER = re.compile(r"""pop\(\s*["']TF_CONFIG|del os\.environ\[["']TF_CONFIG""")
_GRAPH_MODE = ("disable_eager_execution", "disable_v2_behavior")


def op_before_strategy(program: Program) -> Iterator[Fault]:
    made = [x for x in program.strategies if "MultiWorker" in program.called(x)]
    if not made or (program.pinned_version or "").startswith("1") or program.calls_any(_GRAPH_MODE):
        return
    for strategy in made:
        if _WITHOUT_CLUSTER.search(module_of(strategy).text):
            continue
        for statements in _ways_to(program, strategy, ()):
            calls = (x for each in statements for x in _calls(program, each, set()))
            for call, is_sure in calls:
                if call in made:
                    break  # The cluster has been joined.
                if is_sure and _starts_runtime(program, call):
                    where = f"{module_of(strategy).path}:{module_of(strategy).origin(strategy)}"
                    message = f"{quoted(call.func)} runs before the strategy is made at {where}."
                    yield fault(OP_BEFORE_STRATEGY, call, message)
                    break


def _starts_runtime(program: Program, call: ast.Call) -> bool:
    return any(map(_STARTS_RUNTIME.fullmatch, program.kinds(call) if program.called(call) else ()))


def _ways_to(
    program: Program, node: ast.AST, seen: tuple[ast.AST, ...]
) -> Iterator[list[ast.stmt]]:
    """For a few of the ways to get to `node`, the statements that have run by then, in order."""
    function, before = function_of(node), list[ast.stmt]()
    for above in ancestors(node):
        if above is function:
            break
        if isinstance(above, ast.stmt):
            before[:0] = block_of(above)[: block_of(above).index(above)]
    callers = [] if isinstance(function, ast.Module) else program.callers(function)
    if not isinstance(function, ast.Module) and not callers:
        body = module_of(node).tree.body  # As for a `main` that `app.run` calls.
        yield [x for x in body if not is_main_guard(x) and position(x) < position(node)] + before
    elif not callers or function in seen or len(seen) > 3:
        yield before
    else:
        for call in callers[:3]:
            yield from (outer + before for outer in _ways_to(program, call, (*seen, function)))


def _calls(
    program: Program, statement: ast.stmt, seen: set[ast.AST]
) -> Iterator[tuple[ast.Call, bool]]:
    """What the statement calls, at any depth and in order, and whether it is sure to."""
    acting = (ast.Call, ast.Import, ast.ImportFrom)
    for node in sorted(
        (x for x in own_nodes(statement) if isinstance(x, acting)), key=end_position
    ):
        is_sure = not conditions_of(node)
        if isinstance(node, ast.Call):
            yield node, is_sure
            entered = program.callees(node.func)
            is_sure &= len(entered) == 1
        else:
            entered = [module.tree for module in program.modules_of_import(node)]
        for code in entered:
            if code not in seen and isinstance(code, ast.FunctionDef | ast.Module):
                seen.add(code)
                inner = (x for x in code.body if not is_main_guard(x))
                found = (x for each in inner for x in _calls(program, each, seen))
                yield from ((call, sure and is_sure) for call, sure in found)

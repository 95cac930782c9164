"""Variables that only some workers make."""

import ast
import re
from collections.abc import Iterator, Sequence

from tfmigrate.analysis.call_graph import calls_in
from tfmigrate.analysis.modules import ancestors, block_of, parent
from tfmigrate.analysis.project import own_nodes
from tfmigrate.analysis.roles import depends_on_role, may_mention_role
from tfmigrate.base.findings import Code, Severity, quoted
from tfmigrate.commands.check.fault import Fault, fault
from tfmigrate.commands.check.program import Program, Region

ROLE_VARIABLE = Code(
    "TFM902",
    Severity.ERROR,
    "Only some workers make a variable",
    "Making a variable in the scope is a broadcast in which all workers take part. If one stays "
    "out, the later ones pair up wrongly, and the job fails or hangs.",
    "Make it on every worker, or outside the scope.",
    before="with strategy.scope():\n    if is_chief:\n        best = tf.Variable(0.0)",
    after="with strategy.scope():\n    best = tf.Variable(0.0)",
)

_Branch = ast.If | ast.IfExp


def role_variable(program: Program) -> Iterator[Fault]:
    region = program.region(lambda x: program.is_multi_worker(x) or not program.made(x))
    for module in program.modules.values() if region else ():
        branches: list[_Branch] = [*module.all(ast.If), *module.all(ast.IfExp)]
        for branch in branches if may_mention_role(module) else ():
            if not _may_make_variables(program, branch):
                continue
            if not depends_on_role(program, branch.test) or _leaves_other_roles(branch):
                continue
            first, second = (
                [call for part in arm for call in _variables_made(program, region, part)]
                for arm in _arms(branch)
            )
            message = f"Which variables are made here depends on {quoted(branch.test)}."
            if len(first) != len(second):
                yield fault(ROLE_VARIABLE, branch, message)
            elif _is_reordered(first, second):
                yield fault(ROLE_VARIABLE, branch, message, Severity.WARNING)


def _may_make_variables(program: Program, branch: _Branch) -> bool:
    """Few branches do, and this is quicker to learn than what their tests depend on."""
    code = (node for arm in _arms(branch) for part in arm for node in own_nodes(part))
    calls = [node for node in code if isinstance(node, ast.Call)]
    return program.makes_variables([*calls, *_callback_calls(program, calls)])


def _variables_made(program: Program, region: Region, code: ast.AST) -> Iterator[ast.Call]:
    nodes = list(own_nodes(code))
    calls = list(program.calls_under(nodes))
    # A helper may serve a scope elsewhere, and run outside it here.
    if code in region or any(map(region.surrounds, calls)):
        yield from (call for call in calls if call in region and program.makes_variable(call))
    yield from filter(program.makes_variable, _callback_calls(program, nodes))


def _callback_calls(program: Program, nodes: Sequence[ast.AST]) -> Iterator[ast.Call]:
    """`fit` runs a callback's hooks in the model's scope."""
    for definition in (each for node in nodes for each in program.classes(node)):
        if any(base.endswith("callbacks.Callback") for base in program.outside_bases(definition)):
            hooks = (x for x in definition.body if getattr(x, "name", "").startswith("on_"))
            yield from calls_in(hooks)


def _arms(branch: _Branch) -> list[Sequence[ast.AST]]:
    if isinstance(branch, ast.IfExp):
        return [[branch.body], [branch.orelse]]
    if not isinstance(branch.body[-1], ast.Return | ast.Continue):
        return [branch.body, branch.orelse]
    block = block_of(branch)
    return [branch.body, branch.orelse + block[block.index(branch) + 1 :]]


def _is_reordered(first: list[ast.Call], second: list[ast.Call]) -> bool:
    """Other first values are harmless, since the chief's are broadcast. Another order is not."""
    a, b = ([ast.unparse(_statement_part(call)) for call in arm] for arm in (first, second))
    return a != b and sorted(a) == sorted(b)


def _statement_part(call: ast.Call) -> ast.AST:
    above = parent(call)
    return above.targets[0] if isinstance(above, ast.Assign) else call


def _leaves_other_roles(branch: _Branch) -> bool:
    """Evaluators and parameter servers take no part in the workers' collectives."""
    tests = [x.test for x in (branch, *ancestors(branch)) if isinstance(x, ast.If | ast.IfExp)]
    return any(re.search(r"'(?:ps|evaluator)'|in .*'worker'", ast.unparse(test)) for test in tests)

"""Runs the checks of members and arguments, and reports what they find."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.modules import Module, ancestors, module_of
from tfmigrate.analysis.runtime_flow import RuntimeFlow
from tfmigrate.analysis.statements import in_body
from tfmigrate.base.findings import Severity
from tfmigrate.engine.codes import OLD_ERROR, OTHER_MEANING
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.finish.members import arguments, subclasses
from tfmigrate.rules.finish.members.codes import Fault
from tfmigrate.rules.finish.members.old_arguments import never_fitted
from tfmigrate.rules.finish.members.uses import Uses
from tfmigrate.rules.finish.old_errors import may_be_dead


@project_rule
def members_and_arguments(context: Context) -> None:
    project, run = context.project, context.run
    if not project.mentions("keras"):
        return
    flow = RuntimeFlow(project)
    uses = Uses(flow, run.added_to_support)
    reported = {(x.path, x.line) for x in run.findings if x.severity is Severity.ERROR}
    for fault in [*_faults(context.modules, flow, uses), *arguments.faults(flow, uses)]:
        module = module_of(fault.node)
        place = module.path, module.origin(fault.node)
        if module.path not in run.writable or place in reported or _is_caught(fault.node):
            continue
        original = run.originals[module.path].text
        if never_fitted(project, fault.node, original) and may_be_dead(project, fault.node):
            context.report(OLD_ERROR, fault.node, f"{fault.message}, as in TensorFlow 1.15")
            continue
        # In a file that was converted before, a member may be meant in its new sense.
        if fault.code is not OTHER_MEANING or not run.originals[module.path].is_converted:
            finding = fault.code.at(*place, fault.message, fault.remedy)
            run.findings.append(finding)
            run.leftovers.append((finding, fault.node))
            reported.add(place)


def _faults(modules: list[Module], flow: RuntimeFlow, uses: Uses) -> Iterator[Fault]:
    for module in modules:
        yield from uses.faults(module)
        for node in module.all(ast.ClassDef):
            yield from subclasses.faults(flow, node)
    yield from subclasses.changed_relations(flow)


def _is_caught(node: ast.AST) -> bool:
    """A program that tries a member for one version has another way for the others."""
    tries = (x for x in ancestors(node) if isinstance(x, ast.Try) and in_body(x, node))
    caught = (ast.unparse(x.type) for each in tries for x in each.handlers if x.type)
    return any("AttributeError" in each or "TypeError" in each for each in caught)

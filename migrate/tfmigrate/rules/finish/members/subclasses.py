"""What a program's own class, or its test of a class, assumed of the old classes."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.catalog import past_classes, runtime
from tfmigrate.analysis.catalog.results import Object
from tfmigrate.analysis.catalog.runtime import Kind
from tfmigrate.analysis.modules import followed
from tfmigrate.analysis.runtime_flow import RuntimeFlow, meaning_of
from tfmigrate.engine.codes import OTHER_MEANING
from tfmigrate.rules.finish.members.codes import Fault


def faults(flow: RuntimeFlow, node: ast.ClassDef) -> Iterator[Fault]:
    lineage = flow.bases(node)
    if not lineage or not flow.knows_bases(node):
        return
    old, shown = past_classes.methods(lineage), lineage[0].name
    for method in (x for x in node.body if isinstance(x, ast.FunctionDef) and x.name[0] == "_"):
        name, found = method.name, runtime.find(lineage, method.name)
        if name.startswith("__") or not old:
            continue
        if found is None and name in old:
            message = f"the old base called `{name}`, and {shown} does not"
            yield Fault(OTHER_MEANING, method, message)
        elif found and found.owner and found.owner.is_ours and name not in old:
            message = f"this would replace `{name}`, which {shown} needs for itself"
            yield Fault(OTHER_MEANING, method, message, "Rename it.")


def changed_relations(flow: RuntimeFlow) -> Iterator[Fault]:
    """A test of a class that an object now passes and did not, or the other way round."""
    project = flow.project
    for test in (x for x in project.calls_of("builtins.isinstance") if len(x.args) == 2):
        named = followed(test.args[1])
        tested = [meaning_of(project.name_of(x)) for x in getattr(named, "elts", [named])]
        kinds = {x: past_classes.replaced_by(x) for x in tested if isinstance(x, Kind)}
        values, _ = flow.values_at(test.args[0])
        for kind in (x.lineage[0] for x in values if isinstance(x, Object) and x.exact):
            old = past_classes.replaced_by(kind)
            if kind.is_ours and old and all(kinds.values()):
                was = not {old, *past_classes.ancestors(old)}.isdisjoint(kinds.values())
                if was != any(_passes(kind, each) for each in kinds):
                    outcome = "no longer passes this test" if was else "now passes this test"
                    yield Fault(OTHER_MEANING, test, f"{kind.name} {outcome}")


def _passes(kind: Kind, tested: Kind) -> bool:
    if tested.short_name == "CustomOptimizer":  # It answers for all of TF1's optimizers.
        return "Optimizer" in past_classes.ancestors(past_classes.replaced_by(kind))
    return tested in runtime.lineage_of(kind)

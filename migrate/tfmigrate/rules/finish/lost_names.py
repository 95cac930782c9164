"""Reports each name that the original defined and the converted file only reads."""

import ast
import builtins

from tfmigrate.analysis.modules import Module, scope_of
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule

LOST_NAME = Code(
    "TFM124",
    Severity.ERROR,
    "A name is no longer defined",
    "What defined it was removed or moved, as a branch for TPUs is. Reading it would fail.",
    "Define it, or remove its use. If the original ran this line, please report the file.",
    before="if use_tpu:\n    steps = count // batch_size\nestimator.evaluate(input_fn, steps)",
)


@project_rule
def lost_names(context: Context) -> None:
    for module in context.modules:
        original = context.run.originals[module.path]
        if module.path not in context.run.edited and LOST_NAME.id not in original.text:
            continue
        if undefined := _undefined(module):
            before = _undefined(Module(module.path, original.text))
            for name, use in undefined.items():
                message = f"`{name}` is no longer defined here"
                if name not in before or message in original.text:  # From an earlier run.
                    finding = LOST_NAME.at(module.path, module.origin(use), message)
                    context.run.findings.append(finding)
                    context.run.leftovers.append((finding, use))


def _undefined(module: Module) -> dict[str, ast.Name]:
    """The first use of each."""
    top = module.scope.bindings
    if "*" in top:
        return {}
    names = (x for x in module.uses if not (x in top or x.startswith("__") or hasattr(builtins, x)))
    uses = (x for name in names for x in module.uses[name][::-1])
    return {use.id: use for use in uses if scope_of(use).owner_of(use.id) is None}

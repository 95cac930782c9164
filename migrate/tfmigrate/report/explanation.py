"""Every finding code, and its page."""

import importlib
import pkgutil
import textwrap

from tfmigrate.findings import CODES, Code

_DEFINERS = ("project.planning", "engine", "rules", "restructure", "checks")


def all_codes() -> dict[str, Code]:
    """A code exists once the module that defines it is imported."""
    for name in _DEFINERS:
        package = importlib.import_module(f"tfmigrate.{name}")
        for module in pkgutil.walk_packages(getattr(package, "__path__", []), f"tfmigrate.{name}."):
            importlib.import_module(module.name)
    return dict(sorted(CODES.items()))


def page(code: Code) -> str:
    parts = [f"{code.id} ({code.severity.value}): {code.title}"]
    parts += (
        textwrap.fill(text, 100) for text in (f"Cause: {code.cause}", f"Remedy: {code.remedy}")
    )
    for label, example in (("Before", code.before), ("After", code.after)):
        if example:
            parts.append(f"{label}:\n{textwrap.indent(textwrap.dedent(example).strip(), '    ')}")
    parts.append(f"To silence one: # tfmigrate: ignore[{code.id}]")
    return "\n\n".join(parts)

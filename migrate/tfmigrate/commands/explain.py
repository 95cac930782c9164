"""Every finding code, and its page."""

import importlib
import textwrap

from tfmigrate.base.findings import CODES, Code


def all_codes() -> dict[str, Code]:
    """A code exists once its module is imported, and these two commands import them all."""
    for command in ("convert.converter", "check.running"):
        importlib.import_module(f"tfmigrate.commands.{command}")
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

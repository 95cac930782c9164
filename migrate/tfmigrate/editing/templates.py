"""The Jinja templates of generated code."""

import functools
from typing import Any

from tfmigrate.editing import text as texts


@functools.cache
def _environment() -> Any:
    import jinja2  # Only Estimator programs need it.

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tfmigrate.templates", ""),
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["indented"] = texts.indent
    return environment


def render(scaffold: str, /, **values: Any) -> str:
    """Code at the margin. Values go in as text, and are never read as templates."""
    return str(_environment().get_template(f"{scaffold}.py.jinja").render(values)).strip("\n")

"""Every finding code."""

import importlib

from tfmigrate.base.findings import CODES, Code


def all_codes() -> dict[str, Code]:
    """A code exists once its module is imported, and these two commands import them all."""
    for command in ("convert.converter", "check.running"):
        importlib.import_module(f"tfmigrate.commands.{command}")
    return dict(sorted(CODES.items()))

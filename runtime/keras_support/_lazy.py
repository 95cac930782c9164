"""Loads a package's names on first use, so that a copy may lack what its project never uses."""

import ast
import importlib
import inspect
import sys
from collections.abc import Callable
from typing import Any


def lazy_exports(package: str) -> tuple[Callable[[str], Any], list[str]]:
    """`__getattr__` and `__all__` for the names that `package` imports under `TYPE_CHECKING`."""
    module = sys.modules[package]
    (block,) = (x for x in ast.parse(inspect.getsource(module)).body if isinstance(x, ast.If))
    imports = (x for x in block.body if isinstance(x, ast.ImportFrom))
    statements = {alias.name: statement for statement in imports for alias in statement.names}

    def load(name: str) -> Any:
        if name not in statements:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        statement = statements[name]
        try:
            home = importlib.import_module(
                "." * statement.level + (statement.module or name), package
            )
        except ModuleNotFoundError as error:
            if "keras_support." not in (error.name or ""):
                raise
            raise ModuleNotFoundError(
                f"This copy of keras_support lacks {name}, which the project did not use when "
                "the copy was made. Run `tfmigrate convert` again to add it.",
                name=error.name,
            ) from None
        value = getattr(home, name) if statement.module else home
        setattr(module, name, value)
        return value

    return load, sorted(statements)

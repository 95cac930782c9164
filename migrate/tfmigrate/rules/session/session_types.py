"""Tests of an argument's class, in code that none of the program's sessions is seen to reach."""

import ast

from tfmigrate.analysis.modules import parent
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import name_rule


@name_rule(*tf1_names.PLAIN_SESSIONS)
def tested_class(site: Site) -> str | None:
    """Once no session is left, whatever is passed for one is a model."""
    above = parent(site.node)
    above = parent(above) if isinstance(above, ast.Tuple) else above
    is_test = site.project.called(above) == "builtins.isinstance"
    is_left = site.project.calls_of(*tf1_names.OPENERS)
    return site.support("v1.FedModel") if is_test and not is_left else None

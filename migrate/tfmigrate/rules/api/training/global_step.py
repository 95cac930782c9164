"""The global step is the model's own counter."""

import ast

from tfmigrate.analysis.estimators import GLOBAL_STEP, estimators
from tfmigrate.analysis.modules import function_of, parent
from tfmigrate.engine.codes import NOT_CONVERTED
from tfmigrate.engine.context import Call
from tfmigrate.engine.registry import calls
from tfmigrate.engine.tables import Rewrite, equivalents

_GETTER = Rewrite("get_global_step", "-graph")

equivalents(dict.fromkeys(GLOBAL_STEP, _GETTER.target))


@calls(*GLOBAL_STEP, signature=_GETTER.signature)
def global_step(call: Call) -> str:
    function = function_of(call.node)
    if function in estimators(call.project).input_code and not call.in_model:
        owner = parent(function)
        if not (isinstance(owner, ast.ClassDef) and call.project.outside_bases(owner)):  # No hook.
            call.report(
                NOT_CONVERTED,
                "an input function reads the global step, but now runs apart from the model",
                "Move what depends on the step into the model. Then remove the TODO.",
            )
    return _GETTER(call)

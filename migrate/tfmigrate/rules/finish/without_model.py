"""Reports what only works inside a model, in a program of TF1's eager mode that has none."""

import ast
import re

from tfmigrate.engine.codes import NOT_CONVERTED
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule

_IS_EAGER = re.compile(r"^[^#\n]*\benable_eager_execution\(", re.MULTILINE)
_NEEDS_MODEL = re.compile(
    r"keras_support\.(?:get_global_step|\w+_weights|regularization_loss\w*|losses\.(?:get|total)_\w+"
    r"|v1\.(?:(?:get|new)_(?:weight|layer)|\w+_collection|\w+_scope|ExponentialMovingAverage"
    r"|(?:slim|scoped|layers)\..*|rnn\.\w+))"
)
_REMEDY = "Keep the state in a `tf.Variable` or a Keras layer of your own."


@project_rule
def without_model(context: Context) -> None:
    project, originals = context.project, context.run.originals
    if project.calls_any("multi_worker_strategy"):
        return
    texts = ((module, originals[module.path].text) for module in context.modules)
    scripts = [x for x, text in texts if "enable_eager" in text and _IS_EAGER.search(text)]
    for module in dict.fromkeys(x for script in scripts for x in project.imported_by(script)):
        for call in module.all(ast.Call):
            if _NEEDS_MODEL.fullmatch(name := project.called(call)):
                message = f"{name} needs a model, and this eager program has none"
                context.report(NOT_CONVERTED, call, message, _REMEDY)

"""contrib's regularizers. Its L2 halved the sum of squares, and Keras's does not."""

from tfmigrate.analysis.modules import followed
from tfmigrate.editing.text import PRODUCT
from tfmigrate.engine.context import Call
from tfmigrate.engine.registry import calls
from tfmigrate.engine.tables import equivalents, same_names, within
from tfmigrate.rules.api.models.contrib_paths import layers_module

_MODULES = layers_module("regularizers")
_NAMES = "l1_regularizer l2_regularizer l1_l2_regularizer sum_regularizer apply_regularization"

equivalents(within(_MODULES, same_names("regularizers", _NAMES)))


@calls(
    *(f"{module}.l{n}_regularizer" for module in _MODULES for n in "12"), signature="scale, scope"
)
def norm_regularizer(call: Call) -> str | None:
    if "scale" not in call.arguments:
        return None
    if call.project.called(followed(call.arguments["scale"])).startswith(("tf.", "numpy.")):
        return None  # Keras takes only a Python number.
    if call.name.endswith("l1_regularizer"):
        if not call.in_model:
            return None  # Keras's runs an op when it is made, which may be before the strategy.
        return f"{call.spell('keras.regularizers.L1')}({call['scale']})"
    return f"{call.spell('keras.regularizers.L2')}({call.operand('scale', PRODUCT)} / 2)"

"""The optimizers of Keras 2 keep their arithmetic where an Estimator's model drove them."""

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.node_forms import all_arguments
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.estimator.canned.defaults import HEADED_KINDS

_KERAS_2 = {
    f"tf.{module}.{name}": f"v1.keras2_optimizers.{name}"
    for module in ("keras.optimizers", "keras.optimizers.legacy", "optimizers", "optimizers.legacy")
    for name in ("Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "RMSprop", "SGD")
}


@project_rule
def keras_2_optimizers(context: Context) -> None:
    """Those that a model function drives itself. One that `compile` is given stays a stock one."""
    project = context.project
    made = project.calls_of(*_KERAS_2)
    if not made:
        return
    compiled = {
        each.node
        for call, _ in project.method_calls("compile")
        for argument in all_arguments(call)
        for each in project.made(argument)
    }
    driven = {
        each.node
        for call, method in project.method_calls("get_updates", "apply_gradients", "minimize")
        if estimators(project).in_model(call)
        for each in project.made(method.value)
    }
    canned = bool(project.calls_of(*HEADED_KINDS))  # These drive the optimizer that they are given.
    for call in made:
        in_model = canned or estimators(project).in_model(call)
        if call in driven or (call not in compiled and in_model):
            name = context.support(call, _KERAS_2[project.called(call)])
            context.editor(call).replace(call.func, name)

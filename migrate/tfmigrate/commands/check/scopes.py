"""Objects that are made outside `strategy.scope()`, and scopes entered where they must not be."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.call_graph import calls_in
from tfmigrate.analysis.modules import code_of, function_of, module_of
from tfmigrate.analysis.node_forms import argument, last_name, receiver
from tfmigrate.analysis.project import own_nodes
from tfmigrate.analysis.tracer import Route
from tfmigrate.base.findings import Code, Severity, quoted
from tfmigrate.commands.check.fault import Fault, fault
from tfmigrate.commands.check.program import Program, yields_inside

OUTSIDE_SCOPE = Code(
    "TFM905",
    Severity.ERROR,
    "A model, optimizer or metric is made outside strategy.scope()",
    "Only variables made in the scope are mirrored. A step that trains others fails, `fit` trains "
    "such a model on one device, and such a metric counts only its own worker's examples.",
    "Make it inside `with strategy.scope():`.",
    before="model = build_model()\nwith strategy.scope():\n    optimizer = Adam()",
    after="with strategy.scope():\n    model = build_model()\n    optimizer = Adam()",
)
SCOPE_IN_STEP = Code(
    "TFM906",
    Severity.ERROR,
    "strategy.scope() is entered inside a step or `call`",
    "A replica is already under the strategy, and cannot enter its scope again.",
    "Remove the `with` here, and enter the scope where the model is made.",
    before="def call(self, x):\n    with strategy.scope():\n        return self.dense(x)",
    after="def call(self, x):\n    return self.dense(x)",
)

UPDATES = ("apply_gradients", "apply", "minimize")
_STEP_METHODS = ("call", "train_step", "test_step", "predict_step")
_OUTSIDE = "is made outside `strategy.scope()`"


def trained_variables(program: Program, gradient: ast.Call) -> Iterator[ast.expr]:
    """The variables, or the models whose variables, a gradient is taken for."""
    for step in program.trail(argument(gradient, 1, "sources", "var_list")):
        for node in own_nodes(step):
            if isinstance(node, ast.Attribute) and node.attr.endswith(("variables", "weights")):
                yield node.value
            elif isinstance(node, ast.Name | ast.Attribute):
                yield node


def outside_scope(program: Program) -> Iterator[Fault]:
    for node in code_of(program.replica_functions):
        for used, role in _trained_objects(program, node):
            yield from _made_outside(program, used, role)
    for call in program.named_calls("fit") if program.strategies or program.scopes else ():
        if (model := receiver(call)) and not program.is_converted(module_of(call)):
            yield from _fitted_outside(program, model)


def _trained_objects(program: Program, node: ast.AST) -> Iterator[tuple[ast.expr, str]]:
    """What a step changes. A model that it only reads may live anywhere."""
    if isinstance(node, ast.Attribute) and node.attr.startswith("trainable_"):
        yield node.value, "model"
    elif isinstance(node, ast.Call):
        owner, name = receiver(node), last_name(node)
        if owner and name in UPDATES:
            yield owner, "optimizer"
        if owner and name in ("gradient", "minimize"):
            yield from ((each, "model") for each in trained_variables(program, node))
        elif not program.called(node):
            yield owner if owner and name == "update_state" else node.func, "metric"


def _made_outside(program: Program, used: ast.expr, role: str) -> Iterator[Fault]:
    makers = program.makers(used)
    if not any(program.kinds(maker.node) for maker in makers):
        return
    outside = [x for x in makers if program.is_outside_scope(_home_of_weights(program, x))]
    # Several makers are alternatives, unless they are the members of one collection.
    in_one_file = len({module_of(x.node) for x in makers}) == 1
    is_member = in_one_file and any(program.iterables_behind(used))
    for route in outside if is_member or len(outside) == len(makers) else ():
        maker, place = route.node, route.outermost
        subject = f"The {role} {quoted(used)} {_OUTSIDE}"
        if role == "model" and program.holds_weights(maker):
            builds = [x in program.scoped for x in _early_builds(program, maker)]
            if False in builds or _has_weights_at_once(program, maker):
                yield fault(OUTSIDE_SCOPE, place, f"{subject}, so training it on replicas fails.")
            elif not builds:
                message = f"{subject}, and is mirrored only while no other code builds it first."
                yield fault(OUTSIDE_SCOPE, place, message, Severity.WARNING)
        elif role == "optimizer" and program.is_a(maker, "optimizers"):
            if any(".legacy." in kind for kind in program.kinds(maker)):
                continue  # These make all their variables in the first step.
            message = f"{subject}, so its state is not mirrored."
            yield fault(OUTSIDE_SCOPE, place, message, _without_mirror(maker))
        elif role == "metric" and program.is_a(maker, "metrics"):
            message = f"{subject}, so it is not summed over the workers."
            yield fault(OUTSIDE_SCOPE, place, message, Severity.WARNING)


def _home_of_weights(program: Program, maker: Route) -> Route:
    """A functional model's weights are made where its layers are called."""
    if not isinstance(maker.node, ast.Call) or not program.called(maker.node).endswith(".Model"):
        return maker
    outputs = argument(maker.node, 1, "outputs")
    found = program.ends(Route(outputs, maker.calls)) if outputs else []
    return found[0] if len(found) == 1 and isinstance(found[0].node, ast.Call) else maker


def has_slots(optimizer: ast.AST) -> bool:
    text = ast.unparse(optimizer).lower()
    return "sgd" not in text or "momentum" in text


def _without_mirror(optimizer: ast.AST) -> Severity:
    """Plain SGD has no slots to fail on, and only counts its steps wrongly."""
    return Severity.ERROR if has_slots(optimizer) else Severity.WARNING


def _has_weights_at_once(program: Program, maker: ast.AST) -> bool:
    """A layer, a subclass and a `Sequential` with no input make theirs when they are built."""
    if program.classes(maker):
        made = program.called_from(program.constructors(maker))
        return any(last_name(x) in ("add_weight", "Variable", "build") for x in calls_in(made))
    if last_name(maker) == "Sequential":
        nearby = code_of([function_of(maker)])
        words = {getattr(node, "arg", None) or last_name(node) for node in nearby}
        return bool(words & {"Input", "InputLayer", "input_shape", "input_dim"})
    return not any(".layers." in kind for kind in program.kinds(maker))


def _early_builds(program: Program, maker: ast.AST) -> Iterator[ast.Call]:
    """The calls that build a model before any step does."""
    first_run = min((x.lineno for x in program.runs if module_of(x) is module_of(maker)), default=0)
    for call in module_of(maker).all(ast.Call):
        is_build = last_name(call) == "build"
        built = receiver(call) if is_build else call.func
        is_early = is_build or call in program.scoped or call.lineno < first_run
        if not built or not is_early or program.called(call):
            continue
        if program.may_run_on_replicas(function_of(call)):
            continue
        if any(each.node is maker for each in program.makers(built)):
            yield call


def _fitted_outside(program: Program, model: ast.expr) -> Iterator[Fault]:
    makers = program.makers(model)
    if not makers or not all(program.is_model(each.node) for each in makers):
        return
    compiles = program.calls_on({x.node for x in makers}, "compile")
    if all(map(program.surely_scoped.holds, makers)):
        for call in (each for each in compiles if module_of(each) is module_of(model)):
            yield from _compiled_outside(program, call)
    elif all(map(program.is_outside_scope, makers)):
        is_mixed = any(
            x in program.scoped and program.makers(receiver(x) or x) == makers for x in compiles
        )
        # A program may well have a second model on one device, so this needs a sign of intent.
        if is_mixed or _is_only_model(program, model):
            message = f"The model {quoted(model)} {_OUTSIDE}, so `fit` does not distribute it."
            place = makers[0].outermost
            yield fault(OUTSIDE_SCOPE, place, message, None if is_mixed else Severity.WARNING)


def _is_only_model(program: Program, model: ast.expr) -> bool:
    module = module_of(model)
    near = program.imported_by(module)
    calls = (call for each in near for call in each.all(ast.Call))
    fitted = (receiver(x) or x for x in program.named_calls("fit") if module_of(x) is module)
    return (
        len(set(map(ast.unparse, fitted))) == 1
        and any(module_of(each) in near for each in program.strategies)
        and "strategy" in module.text.lower()
        and not (program.runs or "estimator" in module.text)
        and not any(program.is_model(call) and call in program.scoped for call in calls)
    )


def _compiled_outside(program: Program, call: ast.Call) -> Iterator[Fault]:
    if optimizer := argument(call, 0, "optimizer"):
        yield from _made_outside(program, optimizer, "optimizer")
        if isinstance(optimizer, ast.Constant) and program.is_outside_scope(Route(call)):
            message = f"The optimizer {quoted(optimizer)} {_OUTSIDE}, where `compile` is called."
            yield fault(OUTSIDE_SCOPE, call, message, _without_mirror(optimizer))
    for listed in program.values_of(argument(call, None, "metrics")):
        for metric in getattr(listed, "elts", []):
            yield from _made_outside(program, metric, "metric")


def scope_in_step(program: Program) -> Iterator[Fault]:
    if all(isinstance(function_of(block), ast.Module) for block in program.scopes):
        return
    keras_steps = (method for _, method in program.keras_methods(*_STEP_METHODS))
    steps = {*program.replica_functions, *program.called_from(keras_steps)}
    for block in program.scopes:
        function = function_of(block)
        if function not in steps or yields_inside(block):
            continue
        if any(
            program.is_strategy(each) or "get_strategy" in map(last_name, program.values_of(each))
            for each in program.strategies_entered(block)
        ):
            name = getattr(function, "name", "")
            yield fault(SCOPE_IN_STEP, block, f"`{name}` runs on a replica, and enters the scope.")

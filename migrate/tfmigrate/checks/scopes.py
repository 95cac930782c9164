"""Objects that are made outside `strategy.scope()`, and scopes entered where they must not be."""

import ast
import re
from collections.abc import Iterator

from tfmigrate.analysis.modules import function_of, module_of
from tfmigrate.analysis.project import own_nodes
from tfmigrate.checks.origins import argument, last_name, receiver, trail
from tfmigrate.checks.program import Fault, Program, code_of, enters_scope
from tfmigrate.findings import Code, Severity, quoted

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

_MODEL = re.compile(r"keras\.(?:models\.)?(?:Model|Sequential|load_model)|keras\.applications\..*")
_HOLDS_WEIGHTS = re.compile(r"keras\.(?:layers\.[A-Z]\w*|Layer|Variable)|tf\.(?:Module|Variable)")
_STEP_METHODS = ("call", "train_step", "test_step", "predict_step")


def is_model(program: Program, maker: ast.AST) -> bool:
    return any(map(_MODEL.fullmatch, program.kinds(maker)))


def holds_weights(program: Program, maker: ast.AST) -> bool:
    return is_model(program, maker) or any(map(_HOLDS_WEIGHTS.fullmatch, program.kinds(maker)))


def is_a(program: Program, maker: ast.AST, family: str) -> bool:
    return any(
        re.match(rf"keras\.{family}\.(legacy\.)?[A-Z]", kind) for kind in program.kinds(maker)
    )


def trained_variables(program: Program, gradient: ast.Call) -> Iterator[ast.expr]:
    """The variables, or the models whose variables, a gradient is taken for."""
    given = argument(gradient, 1, "sources", "var_list")
    for step in trail(program.project, given) if given else ():
        for node in own_nodes(step):
            if isinstance(node, ast.Attribute) and node.attr.endswith(("variables", "weights")):
                yield node.value
            elif isinstance(node, ast.Name | ast.Attribute):
                yield node


def outside_scope(program: Program) -> Iterator[Fault]:
    for node in code_of(program.replica_functions):
        for used, role in _trained_objects(program, node):
            makers = program.makers(used)
            if not makers or not all(map(program.is_outside_scope, makers)):
                continue
            for maker in makers:
                if fault := _fault(program, maker, used, role):
                    yield fault
    yield from _fitted_outside(program)


def _trained_objects(program: Program, node: ast.AST) -> Iterator[tuple[ast.expr, str]]:
    """What a step changes. A model that it only reads may live anywhere."""
    if isinstance(node, ast.Attribute) and node.attr.startswith("trainable_"):
        yield node.value, "model"
    elif isinstance(node, ast.Call):
        owner, name = receiver(node), last_name(node)
        if owner and name in ("apply_gradients", "apply", "minimize"):
            yield owner, "optimizer"
        if owner and name in ("gradient", "minimize"):
            yield from ((each, "model") for each in trained_variables(program, node))
        else:
            yield owner if owner and name == "update_state" else node.func, "metric"


def _fault(program: Program, maker: ast.AST, used: ast.expr, role: str) -> Fault | None:
    message = f"The {role} {quoted(used)} is made outside `strategy.scope()`"
    if role == "model" and holds_weights(program, maker) and not _built_in_scope(program, maker):
        return Fault(OUTSIDE_SCOPE, maker, f"{message}, so training it on the replicas fails.")
    if role == "optimizer" and is_a(program, maker, "optimizers"):
        has_slots = last_name(maker) != "SGD" or "momentum" in ast.unparse(maker)
        message += ", so its state is not mirrored."
        return Fault(OUTSIDE_SCOPE, maker, message, None if has_slots else Severity.WARNING)
    if role == "metric" and is_a(program, maker, "metrics"):
        message += ", so it is not summed over the workers."
        return Fault(OUTSIDE_SCOPE, maker, message, Severity.WARNING)
    return None


def _built_in_scope(program: Program, maker: ast.AST) -> bool:
    """Keras makes a layer's weights when it is built, which may be later."""
    for call in module_of(maker).all(ast.Call):
        built = receiver(call) if last_name(call) == "build" else call.func
        is_early = function_of(call) not in program.possible_replica_functions
        if built and is_early and program.in_scope(call) and maker in program.makers(built):
            return True
    return False


def _fitted_outside(program: Program) -> Iterator[Fault]:
    """A program may well have a second model on one device, so this needs a sign of intent."""
    for call, method in program.project.method_calls("fit"):
        module, makers = module_of(call), program.makers(method.value)
        if not makers or not all(
            is_model(program, x) and program.is_outside_scope(x) for x in makers
        ):
            continue
        compiles = (x for x in module.all(ast.Call) if last_name(x) == "compile")
        compiled_inside = any(
            program.in_scope(x) and (owner := receiver(x)) and program.makers(owner) == makers
            for x in compiles
        )
        calls = (x for each in program.project.imported_by(module) for x in each.all(ast.Call))
        only_model = not any(is_model(program, x) and program.in_scope(x) for x in calls)
        has_strategy = any(module_of(x) is module for x in program.strategies)
        is_used = program.runs or "estimator" in module.text or program.is_converted(module)
        if compiled_inside or (has_strategy and only_model and not is_used):
            message = (
                f"The model {quoted(method.value)} is made outside `strategy.scope()`, "
                "so `fit` does not distribute it."
            )
            yield Fault(
                OUTSIDE_SCOPE, makers[0], message, None if compiled_inside else Severity.WARNING
            )


def scope_in_step(program: Program) -> Iterator[Fault]:
    project = program.project
    keras_steps = [
        method
        for module in project.modules.values()
        for definition in module.all(ast.ClassDef)
        if any("keras" in base for base in project.outside_bases(definition))
        for method in program.methods(definition, *_STEP_METHODS)
    ]
    steps = {*program.replica_functions, *program.called_from(keras_steps)}
    for block, scope in program.scopes.items():
        if function_of(block) in steps and enters_scope(program, scope):
            name = getattr(function_of(block), "name", "")
            yield Fault(SCOPE_IN_STEP, block, f"`{name}` runs on a replica, and enters the scope.")

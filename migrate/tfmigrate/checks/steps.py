"""Faults in how a step is run: off the replicas, by a removed method, or by Keras's `fit`."""

import ast
from collections.abc import Iterator

from tfmigrate.analysis.modules import ancestors, function_of, module_of
from tfmigrate.checks.origins import argument, last_name, origins, receiver
from tfmigrate.checks.program import (
    DISTRIBUTES_DATASET,
    DISTRIBUTES_FUNCTION,
    Fault,
    Fix,
    Program,
)
from tfmigrate.checks.scopes import holds_weights, is_model, trained_variables
from tfmigrate.findings import Code, Severity, quoted

NOT_UNDER_RUN = Code(
    "TFM903",
    Severity.ERROR,
    "A training step is not under strategy.run",
    "Only `strategy.run` gives each replica its part of the batch and combines their gradients. "
    "Called directly, the step fails on a distributed batch, and trains on one device otherwise.",
    "Call the step through `strategy.run`.",
    before="for batch in distributed:\n    train_step(batch)",
    after="for batch in distributed:\n    strategy.run(train_step, args=(batch,))",
)
REMOVED_RUN = Code(
    "TFM904",
    Severity.ERROR,
    "experimental_run_v2 was removed",
    "Strategies no longer have this method.",
    "Call `run`, which takes the same arguments. `check --fix` does this.",
    before="strategy.experimental_run_v2(step, args=(batch,))",
    after="strategy.run(step, args=(batch,))",
)
NESTED_FUNCTION = Code(
    "TFM917",
    Severity.NOTE,
    "tf.function on or inside a replica function",
    "This works in simple steps, but can fail where the function holds a collective, such as a "
    "gradient update, and control flow.",
    "Put `tf.function` around the call of `strategy.run` instead.",
    before="@tf.function\ndef step(batch): ...\n\nstrategy.run(step, args=(batch,))",
    after="@tf.function\ndef train(batch):\n    strategy.run(step, args=(batch,))",
)
STOCK_FIT = Code(
    "TFM918",
    Severity.ERROR,
    "Stock Keras 3 fit under MultiWorkerMirroredStrategy",
    "Keras 3's `fit` cannot turn a distributed batch of several workers into tensors, and crashes.",
    "Train with `strategy.run`, or with the model base that `tfmigrate convert` writes.",
    before="with strategy.scope():\n    model = build_model()\nmodel.fit(dataset)",
    after="for batch in strategy.experimental_distribute_dataset(dataset):\n"
    "    strategy.run(train_step, args=(batch,))",
)


def not_under_run(program: Program) -> Iterator[Fault]:
    project = program.project
    if not all(map(program.functions_run_by, program.runs)):
        return  # Some function is run that cannot be seen from here.
    modules = project.modules.values()
    keras_steps = (x for m in modules for x in m.all(ast.FunctionDef) if x.name == "train_step")
    under_fit = project.reach(x for x in keras_steps if _is_keras_method(program, x))
    distributing = program.strategy_calls(DISTRIBUTES_DATASET, *DISTRIBUTES_FUNCTION)
    for call, _ in project.method_calls("gradient", "minimize"):
        function, module = function_of(call), module_of(call)
        if function in program.possible_replica_functions or function in under_fit:
            continue
        trained = [x for used in trained_variables(program, call) for x in program.makers(used)]
        trained = [maker for maker in trained if holds_weights(program, maker)]
        if not trained or not all(map(program.in_scope, trained)) or program.is_converted(module):
            continue
        near = {module, *map(module_of, trained)}
        fails = program.in_scope(call) or any(module_of(x) in near for x in distributing)
        result = "so it fails" if fails else "so only one replica trains"
        for place in [caller for caller, _ in project.flow.callers.get(function, [])] or [call]:
            message = f"{quoted(place.func)} is not called under `strategy.run`, {result}."
            yield Fault(NOT_UNDER_RUN, place, message, None if fails else Severity.WARNING)


def _is_keras_method(program: Program, function: ast.FunctionDef) -> bool:
    classes = (x for x in ancestors(function) if isinstance(x, ast.ClassDef))
    return any("keras" in base for x in classes for base in program.project.outside_bases(x))


def removed_run(program: Program) -> Iterator[Fault]:
    for module in program.project.modules.values():
        for node in module.all(ast.Attribute):
            if node.attr == "experimental_run_v2" and not _is_guarded(node):
                fix = Fix(node, lambda text: text.removesuffix("experimental_run_v2") + "run")
                yield Fault(REMOVED_RUN, node, "`experimental_run_v2` no longer exists.", fix=fix)


def _is_guarded(node: ast.AST) -> bool:
    """Code for several versions asks first."""
    tests = (x.test for x in ancestors(node) if isinstance(x, ast.If | ast.IfExp))
    return any(
        word in ast.unparse(test).lower() for test in tests for word in ("hasattr", "version")
    )


def nested_function(program: Program) -> Iterator[Fault]:
    project = program.project
    for function in program.replica_functions:
        for decorator in getattr(function, "decorator_list", []):
            if "tf.function" in (project.name_of(decorator), project.called(decorator)):
                name = getattr(function, "name", "")
                message = f"`{name}` is a `tf.function`, and runs on each replica."
                yield Fault(NESTED_FUNCTION, decorator, message)
    for run in program.runs:
        given = argument(run, 0, "fn")
        if given and "tf.function" in map(project.called, origins(project, given)):
            yield Fault(NESTED_FUNCTION, run, f"{quoted(given)} is a `tf.function`.")


def stock_fit(program: Program) -> Iterator[Fault]:
    project = program.project
    if any("TF_USE_LEGACY_KERAS" in module.text for module in project.modules.values()):
        return
    in_scope = program.inside(
        block
        for block, scope in program.scopes.items()
        for origin in origins(project, scope)
        if (strategy := receiver(origin)) and program.is_multi_worker(strategy)
    )
    for call, method in project.method_calls("fit"):
        made = [x for x in program.makers(method.value) if is_model(program, x) and in_scope(x)]
        if made and not program.callees(method) and not any(_owns_steps(program, x) for x in made):
            message = "Keras 3's `fit` crashes under `MultiWorkerMirroredStrategy`."
            if program.pinned_version:
                message += f" The requirements ask for {program.pinned_version}, which has Keras 2."
            yield Fault(STOCK_FIT, call, message, Severity.NOTE if program.pinned_version else None)


def _owns_steps(program: Program, maker: ast.AST) -> bool:
    """A subclass that makes its own step functions may well have mended them."""
    name = last_name(maker)
    classes = (x for m in program.project.modules.values() for x in m.all(ast.ClassDef))
    return any(x.name == name and program.methods(x, "make_train_function") for x in classes)

"""Faults in how a step is run: off the replicas, by a removed method, or by Keras's `fit`."""

import ast
import re
from collections.abc import Iterator

from tfmigrate.analysis.call_graph import calls_in
from tfmigrate.analysis.modules import ancestors, function_of, module_of
from tfmigrate.analysis.node_forms import argument, last_name, receiver
from tfmigrate.base.findings import Code, Severity, quoted
from tfmigrate.commands.check.fault import Fault, Fix, fault
from tfmigrate.commands.check.pipelines import pipelines
from tfmigrate.commands.check.program import DISTRIBUTES_DATASET, DISTRIBUTES_FUNCTION, Program
from tfmigrate.commands.check.scopes import UPDATES, has_slots, trained_variables

NOT_UNDER_RUN = Code(
    "TFM903",
    Severity.ERROR,
    "A training step is not under strategy.run",
    "Only `strategy.run` gives each replica its part of the batch and combines their gradients. "
    "Called directly, the step fails on a distributed batch, in the scope, and where its optimizer "
    "has slots to make or is not the strategy's. Otherwise it trains on one device.",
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
_REMOVED = "experimental_run_v2"
_LEGACY_KERAS = re.compile(r"^[^#\n]*TF_USE_LEGACY_KERAS\W+(?:1|True|true)\b", re.MULTILINE)


def not_under_run(program: Program) -> Iterator[Fault]:
    if not program.scopes or not program.surely_scoped:
        return
    yield from _given_distributed_batches(program)
    given = filter(None, (argument(run, 0, "fn") for run in program.runs))
    if not all(program.callees(x) or program.callees(getattr(x, "func", x)) for x in given):
        return  # Some function is run that cannot be seen from here.
    steps = [step for _, step in program.keras_methods("train_step")]
    if not program.named_calls("fit", "train_on_batch"):
        steps = [step for step in steps if not program.callers(step)]
    under_fit = program.reach(steps)
    distributing = program.strategy_calls(DISTRIBUTES_DATASET, *DISTRIBUTES_FUNCTION)
    for call in program.named_calls("gradient", "minimize"):
        function, module = function_of(call), module_of(call)
        if program.may_run_on_replicas(function) or function in under_fit:
            continue
        trained = [x for used in trained_variables(program, call) for x in program.makers(used)]
        trained = [maker for maker in trained if program.holds_weights(maker.node)]
        if not trained or not all(map(program.scoped.holds, trained)) or not _trains(program, call):
            continue
        near = {module, *(module_of(maker.node) for maker in trained)}
        fails = call in program.scoped or any(module_of(x) in near for x in distributing)
        fails = fails or _optimizer_needs_strategy(program, function)
        for place in program.callers(function) or [call]:
            yield _not_run(place, fails)


def _optimizer_needs_strategy(program: Program, step: ast.AST) -> bool:
    """Outside the strategy, only an optimizer of its scope works, and it can make no slots."""
    callers = (function_of(call) for call in program.callers(step))
    calls = calls_in(program.called_from([step, *callers]))
    owners = (receiver(x) for x in calls if last_name(x) in UPDATES)
    makers = [x for owner in owners if owner for x in program.makers(owner)]
    return any(
        program.is_outside_scope(maker)
        or (has_slots(maker.node) and not program.calls_on([maker.node], "build"))
        for maker in makers
        if program.is_a(maker.node, "optimizers")
    )


def _not_run(call: ast.Call, fails: bool) -> Fault:
    result = "so it fails" if fails else "so only one replica trains"
    message = f"{quoted(call.func)} is not called under `strategy.run`, {result}."
    return fault(NOT_UNDER_RUN, call, message, None if fails else Severity.WARNING)


def _trains(program: Program, gradient: ast.Call) -> bool:
    """A gradient that is only looked at may be taken anywhere."""
    function = function_of(gradient)
    callers = (function_of(call) for call in program.callers(function))
    calls = calls_in(program.called_from([function, *callers]))
    updates = any(last_name(call).startswith(("apply", "assign", "minimize")) for call in calls)
    return updates and not program.is_converted(module_of(gradient))


def _given_distributed_batches(program: Program) -> Iterator[Fault]:
    """A step that is run properly in one place may be called directly in another."""
    for step in dict.fromkeys(x for run in program.runs for x in program.functions_run_by(run)):
        for call in program.callers(step):
            is_partial = program.called(call)
            if is_partial or program.may_run_on_replicas(function_of(call)):
                continue
            given = (x.value if isinstance(x, ast.Starred) else x for x in call.args)
            iterables = (x for each in given for x in program.iterables_behind(each))
            found = [x for each in iterables for x in pipelines(program, each)]
            is_optional = any(
                isinstance(x, ast.If) and "strateg" in ast.unparse(x.test) for x in ancestors(call)
            )
            if found and all(each.is_distributed for each in found) and not is_optional:
                yield _not_run(call, fails=True)


def removed_run(program: Program) -> Iterator[Fault]:
    for module in program.mentioning(_REMOVED):
        for node in module.attributes.get(_REMOVED, ()):
            is_own = isinstance(node.ctx, ast.Store) or program.functions(node)
            if not is_own and not _is_guarded(node):
                fix = Fix.renaming(node, _REMOVED, "run")
                yield fault(REMOVED_RUN, node, f"`{_REMOVED}` no longer exists.", fix=fix)


def _is_guarded(node: ast.AST) -> bool:
    """Code for several versions asks first, or catches the failure."""
    guards = [x.test for x in ancestors(node) if isinstance(x, ast.If | ast.IfExp)]
    for outer in ancestors(node):
        handlers = getattr(outer, "handlers", [])
        guards += filter(None, (handler.type for handler in handlers))
    words = ("hasattr", "version", "attributeerror")
    return any(word in ast.unparse(guard).lower() for guard in guards for word in words)


def nested_function(program: Program) -> Iterator[Fault]:
    for function in program.replica_functions:
        for decorator in getattr(function, "decorator_list", []):
            if "tf.function" in (program.name_of(decorator), program.called(decorator)):
                name = getattr(function, "name", "")
                message = f"`{name}` is a `tf.function`, and runs on each replica."
                yield fault(NESTED_FUNCTION, decorator, message)
    given = [argument(run, 0, "fn") for run in program.runs]
    given += (x.func for x in calls_in(program.replica_functions) if not program.called(x))
    for each in filter(None, given):
        if "tf.function" in map(program.called, program.values_of(each)):
            yield fault(NESTED_FUNCTION, each, f"{quoted(each)} is a `tf.function`.")


def stock_fit(program: Program) -> Iterator[Fault]:
    fits = program.named_calls("fit") if program.scopes else []
    if not fits or any(_LEGACY_KERAS.search(x.text) for x in program.mentioning("LEGACY_KERAS")):
        return
    region = program.region(program.is_multi_worker)
    for call in fits:
        makers = program.makers(model) if (model := receiver(call)) else []
        made = [maker.node for maker in makers if region.holds(maker)]
        if any(_is_stock_model(program, each) for each in made) and not program.callees(call.func):
            message = "Keras 3's `fit` crashes under `MultiWorkerMirroredStrategy`."
            if program.pinned_version:
                message += f" The requirements ask for {program.pinned_version}, which has Keras 2."
            yield fault(STOCK_FIT, call, message, Severity.NOTE if program.pinned_version else None)


def _is_stock_model(program: Program, maker: ast.AST) -> bool:
    """A subclass that makes its own step functions may well have mended them."""
    if any(program.methods(each, "make_train_function") for each in program.classes(maker)):
        return False
    if any(x.startswith(("tf_keras.", "keras_support.")) for x in program.library_classes(maker)):
        return False
    is_compiled = bool(program.calls_on([maker], "compile"))  # A model from another library.
    return program.is_model(maker) or (is_compiled and "tf_keras" not in module_of(maker).text)

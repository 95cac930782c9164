"""Makes and compiles a model, under the strategy, where the program made an Estimator."""

import ast
import functools
from collections.abc import Callable
from dataclasses import dataclass, field

from tfmigrate.analysis.estimators import ESTIMATOR_KINDS
from tfmigrate.analysis.modules import Comprehension, ancestors, bindings_of, module_of, parent
from tfmigrate.editing.naming import free_name
from tfmigrate.editing.templates import render
from tfmigrate.engine.context import Call, Context, Unsupported
from tfmigrate.rules.estimator import run_config, strategies


@dataclass
class Construction:
    """How to make the model that takes an Estimator's place. Texts are as `Call` gives them."""

    constructor: str  # Such as "Classifier(params)".
    compile_arguments: list[str] = field(default_factory=list)  # Such as "optimizer=...".
    before: list[str] = field(default_factory=list)  # Statements that must come first.
    attributes: dict[str, str] = field(default_factory=dict)  # Set on the model once it is made.


Describer = Callable[[Call], Construction]
_KINDS: dict[str, tuple[str, Describer]] = {}  # Each with its signature.


def estimator_kind(*names: str, signature: str) -> Callable[[Describer], Describer]:
    """Convert these kinds of Estimator.

    The arguments `model_dir`, `config` and `warm_start_from` are dealt with here.
    """

    def register(describe: Describer) -> Describer:
        ESTIMATOR_KINDS.update(names)
        _KINDS.update(dict.fromkeys(names, (signature, describe)))
        return describe

    return register


def construct(context: Context, site: ast.Call) -> None:
    """Edit the statement that holds the call. Edits inside its arguments must have been made."""
    signature, describe = _KINDS[context.project.called(site)]
    call = context.call(site, signature)
    statement, editor = call.statement, call.editor
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    direct = len(targets) == 1 and parent(site) is statement
    if not direct:
        _check_hoistable(site, statement)
    target = editor.text(targets[0]) if direct else free_name(site, "model")
    made = describe(call)
    math = strategies.replica_math(call)
    if math != "global":
        made.compile_arguments.append(f"replica_math={call.literal(math)}")
    after = [f"{target}.{name} = {value}" for name, value in made.attributes.items()]
    after.append(attachment(call, target, made.before))
    moved = functools.partial(editor.at_margin, node=site)
    code = render(
        "model_construction",
        before=map(moved, made.before),
        target=target,
        constructor=moved(made.constructor),
        compile_arguments=moved(", ".join(made.compile_arguments)),
        strategy="" if strategies.stays_local(call) else context.strategy(site),
        after=map(moved, after),
        unit=module_of(site).indent_unit,
    )
    call.context.run.mechanical[call.name] += 1
    if direct:
        editor.replace_statement(statement, code)
    else:
        editor.replace(site, target)
        editor.insert_before(statement, code, above_comments=False)


def _check_hoistable(site: ast.Call, statement: ast.stmt) -> None:
    between = [each for each in ancestors(site) if statement in ancestors(each)]
    lazy = ast.Lambda | Comprehension | ast.IfExp | ast.BoolOp
    simple = isinstance(statement, ast.Return | ast.Expr | ast.Assign | ast.AnnAssign | ast.For)
    if not simple or any(isinstance(each, lazy) for each in between):
        raise Unsupported(
            "an Estimator is made inside an expression that may not run",
            "Assign it to a variable in a statement of its own, and convert again.",
        )


_CHECKPOINT = {
    "keep_checkpoint_max": "max_to_keep",
    "save_checkpoints_secs": "every_secs",
    "save_checkpoints_steps": "every_steps",
    "keep_checkpoint_every_n_hours": "keep_every_n_hours",
}
_SUMMARIES = {"save_summary_steps": "every_n_steps", "log_step_count_steps": "log_every_n_steps"}


def attachment(call: Call, target: str, before: list[str]) -> str:
    """The statement that gives the model its checkpoints and summaries."""
    directory = [call["model_dir"]] if call.given("model_dir") else []
    warm = [f"warm_start_from={call['warm_start_from']}"] if call.given("warm_start_from") else []
    config = run_config.dissolve(call.project, call.arguments.get("config"), call.node)
    if config is None:
        settings = call.operand("config")
        if not call.project.made(call.arguments["config"]) or _may_be_none(call):
            settings = f"({settings} or {call.support('v1.RunSettings')}())"
        return f"{settings}.attach_to({', '.join([target, *directory, *warm])})"

    values = Call(call.context, call.node, call.name, config.values)
    run_config.report_devices(call.context, config.values)
    if values.given("tf_random_seed"):
        before.append(f"{call.spell('tf.random.set_seed')}({values['tf_random_seed']})")
    directory = directory or ([values["model_dir"]] if values.given("model_dir") else [])

    def options(names: dict[str, str]) -> list[str]:
        return [f"{new}={values[old]}" for old, new in names.items() if old in config.values]

    saving = ", ".join([*directory, *options(_CHECKPOINT), *warm])
    logging = ", ".join(options(_SUMMARIES))
    if config.statement is not None:
        call.editor.remove(config.statement)
    checkpoint, summaries = map(call.support, ("callbacks.Checkpoint", "callbacks.Summaries"))
    return f"{target}.attach({checkpoint}({saving}), {summaries}({logging}))"


def _may_be_none(call: Call) -> bool:
    config = call.arguments["config"]
    bindings = bindings_of(config) if isinstance(config, ast.Name) else []
    return any(
        isinstance(each, ast.arg) or isinstance(getattr(parent(each), "value", 0), ast.Constant)
        for each in bindings
    )

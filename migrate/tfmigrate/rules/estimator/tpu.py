"""A TPUEstimator program becomes what it was with `use_tpu=False`."""

import ast

from tfmigrate.analysis.estimators import RUN_CONFIG, SIGNATURES, SPEC, TPU_ESTIMATORS
from tfmigrate.analysis.flow import Function
from tfmigrate.analysis.modules import (
    ancestors,
    block_of,
    contains,
    followed,
    function_of,
    is_elif,
    module_of,
    parent,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import is_store, last_name, positional
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.signatures import is_none
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Call, Context, Site, Unsupported, constant
from tfmigrate.engine.registry import calls, node_rule, project_rule
from tfmigrate.rules.estimator.construction import Construction, estimator_kind
from tfmigrate.rules.estimator.estimator_program import custom_model

TPU_REMOVED = Code(
    "TFM404",
    Severity.WARNING,
    "Code for TPUs was removed",
    "The converted program runs on CPUs and GPUs. Asking it for a TPU raises an error that says "
    "so.",
    "Keep the original for TPUs.",
)

_MODULES = ("tf.contrib.tpu", "tf.estimator.tpu")
_TPU_ONLY = (
    *(f"{module}.{name}" for module in _MODULES for name in ("TPUConfig", "InputPipelineConfig")),
    "tf.contrib.cluster_resolver.TPUClusterResolver",
    "tf.distribute.cluster_resolver.TPUClusterResolver",
    "tf.tpu.experimental.initialize_tpu_system",
    "tf.contrib.cloud.configure_gcs",
)

_CONFIG_ONLY = ("tpu_config", "evaluation_master", "master", "cluster")
_CONFIG = f"{', '.join(_CONFIG_ONLY)}, *, {SIGNATURES[RUN_CONFIG]}"


def _uses_tpu_estimator(project: Project) -> bool:
    return bool(project.calls_of(*TPU_ESTIMATORS, *(f"{x}.TPUEstimatorSpec" for x in _MODULES)))


def _without_tpu(test: ast.expr) -> bool | None:
    """The value of a test once no TPU can be asked for."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        inner = _without_tpu(test.operand)
        return None if inner is None else not inner
    if isinstance(test, ast.BoolOp):
        values, decisive = list(map(_without_tpu, test.values)), isinstance(test.op, ast.Or)
        return decisive if decisive in values else None if None in values else not decisive
    key = constant(test.slice) if isinstance(test, ast.Subscript) else None
    return False if "use_tpu" in (key, getattr(test, "id", ""), getattr(test, "attr", "")) else None


def _is_tpu_only(project: Project, node: ast.AST) -> bool:
    return any(project.name_of(each).startswith(_TPU_ONLY) for each in own_nodes(node))


@node_rule(ast.If)
def tpu_branch(site: Site) -> None:
    node, editor = site.node, site.editor
    if "tpu" not in ast.unparse(node.test).lower() or not _uses_tpu_estimator(site.project):
        return
    taken, refusal = _without_tpu(node.test), []
    if taken is None and any(_is_tpu_only(site.project, each) for each in node.body):
        taken = False
        refusal = [f"{site.support('distribute.refuse_tpu')}({editor.code(node.test)})"]
    if taken is None:
        return
    site.report(TPU_REMOVED, "the branch for TPUs is gone")
    kept = node.body if taken else node.orelse
    code = "\n".join([*refusal, *([editor.block(kept)] if kept else [])])
    if code.startswith("elif"):
        code = code[2:]
    is_last = block_of(node)[-1] is node  # The branch's comments would end up outside the block.
    if code and not taken and is_last:
        span = editor.module.span(node)[0], editor.line_end(node.body[-1])
        source = editor.module.text[slice(*span)]
        code = "\n".join([*(comment for _, comment in texts.comments(source)), code])
    if is_elif(node):
        editor.replace_statement(node, editor.nested("else", code or "pass"))
    elif code:
        editor.replace_statement(node, code)
    else:
        editor.remove(node)


@project_rule
def tpu_configs(context: Context) -> None:
    project = context.project
    dropped: list[ast.AST] = []
    for node in project.calls_of(*(f"{module}.RunConfig" for module in _MODULES)):
        if not (call := context.try_call(node, _CONFIG, unpacking=True)):
            continue
        dropped += [call.arguments[name] for name in _CONFIG_ONLY if name in call.arguments]
        call.editor.replace(node, call.rewrite(call.spell(RUN_CONFIG), drop=_CONFIG_ONLY))
        context.run.mechanical[call.name] += 1
    # What only those arguments read goes too. The list grows while it is walked.
    for gone in dropped:
        for name in (each for each in ast.walk(gone) if isinstance(each, ast.Name)):
            value = followed(name)
            if value is name or not (is_none(value) or _is_tpu_only(project, value)):
                continue
            statement = statement_of(value)
            unread = all(any(contains(x, y) for x in dropped) for y in uses_of(statement, name.id))
            if unread and statement not in dropped:
                dropped.append(statement)
                context.editor(statement).remove(statement)


@calls(
    *(f"{module}.TPUEstimatorSpec" for module in _MODULES),
    signature="mode, predictions=None, loss=None, train_op=None, eval_metrics=None, "
    "export_outputs=None, scaffold_fn=None, host_call=None, training_hooks=None, "
    "evaluation_hooks=None, prediction_hooks=None",
)
def tpu_spec(call: Call) -> str:
    values, drop = {}, ["host_call"]
    if _only_summarizes(call.project, call.arguments.get("host_call")):
        pair, unit = call.operand("host_call"), call.editor.module.indent_unit
        test = f"{call.operand('mode')} == {call.spell('tf.estimator.ModeKeys.TRAIN')}"
        code = f"if {test}:\n{unit}if {pair}:\n{unit * 2}{call.support('apply_to')}(*{pair})"
        call.editor.insert_before(call.statement, code, above_comments=False)
    elif call.constant("host_call") is not None:
        call.report(TPU_REMOVED, "host_call is gone, with any summaries that it wrote")
    if call.constant("scaffold_fn") is None:
        drop.append("scaffold_fn")
        _remove_variable(call, "scaffold_fn")
    else:
        values["scaffold_fn"] = f"{call.operand('scaffold_fn')} and {call.operand('scaffold_fn')}()"
    if call.given("eval_metrics"):
        values["eval_metrics"] = _metrics(call)
    rename = {"eval_metrics": "eval_metric_ops", "scaffold_fn": "scaffold"}
    return call.rewrite(call.spell(SPEC), drop=drop, rename=rename, values=values)


def _only_summarizes(project: Project, host_call: ast.expr | None) -> bool:
    """Whether a host call in a variable makes summaries that have become the model's."""
    values = project.flow.elements(host_call) if isinstance(host_call, ast.Name) else []
    functions = [each.node for each in values if isinstance(each, Function)]
    names = {project.called(node) for node in project.code_reached(functions)}
    foreign = any(name.startswith("tf.contrib") or "writer" in name for name in names)
    return "tf.summary.scalar" in names and not foreign


def _remove_variable(call: Call, parameter: str) -> None:
    """Remove the `x = None` that only specs read."""
    name = call.arguments.get(parameter)
    if isinstance(name, ast.Name) and followed(name) is not name:
        statement = statement_of(followed(name))
        readers = [statement_of(use) for use in uses_of(statement, name.id)]
        if all("TPUEstimatorSpec" in ast.unparse(each) for each in readers):
            call.editor.remove_later(statement)


def _metrics(call: Call) -> str:
    """`(function, tensors)` becomes the call that the TPU's host made."""
    given = call.arguments["eval_metrics"]
    pair = followed(given)
    if not isinstance(pair, ast.Tuple) or len(pair.elts) != 2:
        apply = call.support("apply_to")
        return f"{call.operand('eval_metrics')} and {apply}(*{call.operand('eval_metrics')})"
    function, tensors = pair.elts
    if isinstance(tensors, ast.List | ast.Tuple) and call.text(tensors)[0] in "[(":
        made = f"{texts.parenthesized(call.text(function))}({call.text(tensors)[1:-1]})"
    else:
        made = f"{call.support('apply_to')}({call.text(function)}, {call.text(tensors)})"
    if pair is given:
        return made
    assert isinstance(given, ast.Name)
    if len(uses_of(statement_of(pair), given.id)) > 1:
        raise Unsupported("eval_metrics is read in more than one place")
    call.editor.replace(pair, made)
    return given.id


@estimator_kind(
    *TPU_ESTIMATORS,
    signature="model_fn=None, model_dir=None, config=None, params=None, use_tpu=True, "
    "train_batch_size=None, eval_batch_size=None, predict_batch_size=None, batch_axis=None, "
    "eval_on_tpu=True, export_to_tpu=True, export_to_cpu=True, warm_start_from=None, **more",
)
def tpu_estimator(call: Call) -> Construction:
    made = custom_model(call)
    if call.constant("use_tpu", True) is True:
        call.report(TPU_REMOVED, "this always ran on a TPU, and now runs on CPUs or GPUs")
    elif call.constant("use_tpu") is not False:
        made.before.insert(0, f"{call.support('distribute.refuse_tpu')}({call['use_tpu']})")
    sizes = [
        f"{call.support(f'Mode.{mode.upper()}')}: {call[f'{mode}_batch_size']}"
        for mode in ("train", "eval", "predict")
        if call.given(f"{mode}_batch_size")
    ]
    made.attributes["batch_sizes"] = f"{{{', '.join(sizes)}}}"
    return made


@project_rule
def refused_flag(context: Context) -> None:
    """A function that refuses a TPU gets nothing done unless that flag is off."""
    for call in context.project.calls_of("keras_support.distribute.refuse_tpu"):
        flag, function, module = positional(call), function_of(call), module_of(call)
        is_new = not context.run.originals[module.path].is_converted
        if (
            not is_new
            or not isinstance(flag, ast.Attribute)
            or parent(parent(call)) is not function
        ):
            continue
        same = [x for x in module.attributes[flag.attr] if ast.unparse(x) == ast.unparse(flag)]
        if flag.attr != "use_tpu" or any(map(is_store, same)):
            continue
        for read in (x for x in same if function_of(x) is function):
            if not any(last_name(x) == "refuse_tpu" for x in ancestors(read)):
                context.editor(read).replace(read, "False")

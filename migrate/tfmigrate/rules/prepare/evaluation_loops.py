"""The loops of `contrib.training` and `slim.evaluation` become monitored sessions."""

from tfmigrate.engine.context import Call
from tfmigrate.engine.registry import calls, calls_in
from tfmigrate.engine.spelling import as_v1
from tfmigrate.engine.tables import Rewrite, rewrites
from tfmigrate.rules.prepare.expansions import Expansion

_TRAINING, _SLIM = "tf.contrib.training", "tf.contrib.slim.evaluation"
_RUNS = "master, scaffold, eval_ops, feed_dict, final_ops, final_ops_feed_dict"
_SLIM_START = "logdir, num_evals, initial_op, initial_op_feed_dict"
_SLIM_RUNS = """eval_op, eval_op_feed_dict, final_op, final_op_feed_dict, summary_op,
    summary_op_feed_dict, variables_to_restore"""
_STOP = "callbacks.StopAfterBatches"

rewrites(
    [f"{module}.StopAfterNEvalsHook" for module in (_TRAINING, _SLIM)],
    Rewrite(_STOP, "num_evals>count -log_progress", 1),
)


@calls_in(
    {
        f"{_TRAINING}.evaluate_once": f"checkpoint_path, {_RUNS}, hooks, config",
        f"{_TRAINING}.evaluate_repeatedly": f"checkpoint_dir, {_RUNS}, eval_interval_secs, hooks, "
        "config, max_number_of_evaluations, timeout, timeout_fn",
    }
)
def evaluation(call: Call) -> str:
    made = Expansion(call)
    hooks = [f"*({made.held('hooks')} or [])"] * call.given("hooks")
    runs, final = ("eval_ops", "feed_dict"), ("final_ops", "final_ops_feed_dict")
    return _evaluate(made, hooks, made.held("scaffold"), runs, final)


@calls_in(
    {
        f"{_SLIM}.evaluate_once": f"master, checkpoint_path, {_SLIM_START}, {_SLIM_RUNS}, "
        "session_config, hooks",
        f"{_SLIM}.evaluation_loop": f"master, checkpoint_dir, {_SLIM_START}, init_fn, "
        f"{_SLIM_RUNS}, eval_interval_secs, max_number_of_evaluations, session_config, timeout, "
        "timeout_fn, hooks",
    }
)
def slim_evaluation(call: Call) -> str:
    """Its `initial_op` and `init_fn` never ran, since there always was a checkpoint."""
    made, scaffold = Expansion(call), "None"
    hooks = [f"{call.support(_STOP)}({made.held('num_evals', '1')})"]
    if call.constant("summary_op", True) is not None:
        given = {"summary_op": "summary_op", "summary_op_feed_dict": "feed_dict"}
        options = [made.held("logdir"), *_options(made, given)]
        hooks.append(f"{call.spell(f'{_TRAINING}.SummaryAtEndHook')}({', '.join(options)})")
    hooks += [f"*({made.held('hooks')} or [])"] * call.given("hooks")
    if call.given("variables_to_restore"):
        saver = f"{as_v1(call, 'tf.train.Saver')}({made.held('variables_to_restore')})"
        scaffold = made.assigned("scaffold", f"{as_v1(call, 'tf.train.Scaffold')}(saver={saver})")
    runs, final = ("eval_op", "eval_op_feed_dict"), ("final_op", "final_op_feed_dict")
    return _evaluate(made, hooks, scaffold, runs, final)


def _options(made: Expansion, renamed: dict[str, str]) -> list[str]:
    return [f"{new}={made.held(old)}" for old, new in renamed.items() if made.call.given(old)]


def _evaluate(
    made: Expansion, hooks: list[str], scaffold: str, runs: tuple[str, str], final: tuple[str, str]
) -> str:
    """`runs` and `final` are the parameters for some ops and for their feed."""
    call, result = made.call, "None"
    if call.given(final[0]):
        given = ", ".join(map(made.held, filter(call.given, final)))
        hook = made.assigned("final", f"{as_v1(call, 'tf.train.FinalOpsHook')}({given})")
        hooks, result = [*hooks, hook], f"{hook}.final_ops_values"
    is_once = call.member == "evaluate_once"
    path = made.held("checkpoint_path") if is_once else made.fresh("checkpoint")
    origin = [f"scaffold={scaffold}"] * (scaffold != "None")
    origin.append(f"checkpoint_filename_with_path={path}")
    session, body = made.fresh("sess"), "pass"
    if call.given(runs[0]):
        step = f"{session}.run({', '.join(map(made.held, filter(call.given, runs)))})"
        body = made.nested(f"while not {session}.should_stop()", step)
    listed = made.assigned("hooks", f"[{', '.join(hooks)}]")
    opening = as_v1(call, "tf.train.SingularMonitoredSession")
    once = made.nested(f"with {opening}({listed}, {', '.join(origin)}) as {session}", body)
    made.lines.append(once if is_once else _for_each_checkpoint(made, path, once))
    made.write(sets_target=False)
    return result


def _for_each_checkpoint(made: Expansion, path: str, evaluate: str) -> str:
    call = made.call
    options = [made.held("checkpoint_dir"), made.held("eval_interval_secs", "60")]
    options += _options(made, {"timeout": "timeout", "timeout_fn": "timeout_fn"})
    paths = f"{as_v1(call, 'tf.train.checkpoints_iterator')}({', '.join(options)})"
    if call.given("max_number_of_evaluations"):
        paths = (
            f"{call.spell('itertools.islice')}({paths}, {made.held('max_number_of_evaluations')})"
        )
    return made.nested(f"for {path} in {made.assigned('checkpoints', paths)}", evaluate)


@calls(
    f"{_TRAINING}.train",
    signature="train_op, logdir, master, is_chief, scaffold, hooks, chief_only_hooks, "
    "save_checkpoint_secs, save_summaries_steps, config, max_wait_secs, run_metadata",
)
def training(call: Call) -> str:
    made = Expansion(call)
    kept = "scaffold hooks chief_only_hooks save_checkpoint_secs save_summaries_steps".split()
    options = [f"checkpoint_dir={made.held('logdir')}"]
    options += (f"{name}={made.held(name)}" for name in kept if name in call.arguments)
    train_op, session = made.held("train_op"), made.fresh("sess")
    loss = made.assigned("last_loss", "None")
    loop = made.nested(f"while not {session}.should_stop()", f"{loss} = {session}.run({train_op})")
    opening = as_v1(call, "tf.train.MonitoredTrainingSession")
    made.lines.append(made.nested(f"with {opening}({', '.join(options)}) as {session}", loop))
    made.write(sets_target=False)
    return loss

"""`slim.learning.train` becomes the loop that it stood for, which then converts as any other."""

from tfmigrate.analysis.sessions.tf1_names import SLIM_LEARNING
from tfmigrate.engine.context import Call
from tfmigrate.engine.registry import calls
from tfmigrate.rules.prepare.expansions import Expansion

_SIGNATURE = """
    train_op, logdir, train_step_fn=None, train_step_kwargs=None, log_every_n_steps=1, graph=None,
    master="", is_chief=True, global_step=None, number_of_steps=None, init_op=None,
    init_feed_dict=None, local_init_op=None, init_fn=None, ready_op=None, summary_op=None,
    save_summaries_secs=600, summary_writer=None, startup_delay_steps=0, saver=None,
    save_interval_secs=600, sync_optimizer=None, session_config=None, session_wrapper=None,
    trace_every_n_steps=None, ignore_live_threads=False
"""
_FOR_THE_SUPERVISOR = {
    **{x: x for x in "graph is_chief init_op init_feed_dict local_init_op init_fn saver".split()},
    "summary_op": "summary_op",
    "save_interval_secs": "save_model_secs",
}


@calls(*(f"{module}.train" for module in SLIM_LEARNING), signature=_SIGNATURE)
def training_loop(call: Call) -> str:
    """A `sync_optimizer` is not needed: the rule that unwraps it reports what changes."""
    call.refuse("session_wrapper")
    made = Expansion(call)
    fresh, held, lines = made.fresh, made.held, made.lines
    train_op, logdir = held("train_op"), held("logdir")
    last, every = held("number_of_steps"), held("log_every_n_steps", "1")
    counter = held("global_step") if call.given("global_step") else fresh("global_step")
    if not call.given("global_step"):
        lines.append(f"{counter} = {call.spell('tf.compat.v1.train.get_or_create_global_step')}()")
    options = [f"logdir={logdir}", f"global_step={counter}"]
    options += (f"{new}={held(old)}" for old, new in _FOR_THE_SUPERVISOR.items() if call.given(old))
    options.append(f"save_summaries_secs={held('save_summaries_secs', '600')}")
    loss = made.target.id if made.target else fresh("last_loss")
    supervisor, session, step = fresh("supervisor"), fresh("sess"), fresh("step")
    unit = call.editor.module.indent_unit

    message = call.literal("global step %d: loss = %.4f")
    log = [f"{call.spell('tf.compat.v1.logging.info')}({message}, {step}, {loss})"]
    if call.constant("log_every_n_steps", 1) != 1:
        log = [f"if {every} > 0 and {step} % {every} == 0:", unit + log[0]]
    loop = [f"{loss} = {session}.run({train_op})", f"{step} = {session}.run({counter})", *log]
    if call.given("number_of_steps"):
        may_be_none = not isinstance(call.constant("number_of_steps"), int)
        loop += [f"if {f'{last} and ' * may_be_none}{step} >= {last}:", f"{unit}break"]
    if call.given("train_step_fn") or call.given("train_step_kwargs"):
        loop = _own_step(made, f"{session}, {train_op}, {counter}", loss, counter, last, every)
    body = [
        f"with {call.spell('contextlib.suppress')}({call.spell('tf.errors.OutOfRangeError')}):",
        f"{unit}while True:",
        *(2 * unit + line for line in loop),
    ]
    if call.given("logdir"):
        save = f"{supervisor}.saver.save({session}, {supervisor}.save_path, global_step={counter})"
        body += [f"if {logdir}:", unit + save]
    lines += [
        f"{supervisor} = {call.spell('tf.compat.v1.train.Supervisor')}({', '.join(options)})",
        f"with {supervisor}.managed_session() as {session}:",
        *(unit + line for line in body),
    ]
    made.write(sets_target=True)
    return loss


def _own_step(
    made: Expansion, arguments: str, loss: str, counter: str, last: str, every: str
) -> list[str]:
    """The body of the loop, for a step function that is told when to log and to stop."""
    call, stops = made.call, made.fresh("should_stop")
    step = made.held("train_step_fn", call.spell("tf.contrib.slim.learning.train_step"))
    if call.given("train_step_kwargs"):
        told = made.held("train_step_kwargs")
    else:
        reached = f"{call.spell('tf.compat.v1.greater_equal')}({counter}, {last})"
        never = f"{call.spell('tf.compat.v1.constant')}(False)"
        if not isinstance(call.constant("number_of_steps"), int):
            reached = (
                f"{reached} if {last} else {never}" if call.given("number_of_steps") else never
            )
        told = made.assigned("step_options", f"{{{call.literal('should_stop')}: {reached}}}")
        due = f"{call.spell('tf.compat.v1.equal')}({counter} % {every}, 0)"
        logs = f"{told}[{call.literal('should_log')}] = {due}"
        is_on = every.isdigit() and int(every) > 0
        made.lines.append(logs if is_on else made.nested(f"if {every} > 0", logs))
    return [
        f"{loss}, {stops} = {step}({arguments}, {told})",
        *made.nested(f"if {stops}", "break").split("\n"),
    ]

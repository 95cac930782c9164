"""Monitored sessions and supervisors become a `Monitor`."""

import ast
from dataclasses import replace

from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.signatures import Unbindable, bind, is_none
from tfmigrate.engine.codes import NOT_CONVERTED
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.tables import Rewrite
from tfmigrate.rules.session.codes import SETTINGS_DROPPED

# In the notation of a `Rewrite`.
_PARAMETERS = {
    tf1_names.MONITORED_SESSION: "-master -is_chief checkpoint_dir scaffold hooks>callbacks "
    "chief_only_hooks>chief_callbacks save_checkpoint_secs save_summaries_steps "
    "-save_summaries_secs -config -stop_grace_period_secs -log_step_count_steps -max_wait_secs "
    "save_checkpoint_steps summary_dir -save_graph_def",
    tf1_names.SINGULAR_SESSION: "hooks>callbacks scaffold -master -config checkpoint_dir "
    "-stop_grace_period_secs checkpoint_filename_with_path>checkpoint_path",
    tf1_names.BARE_MONITORED_SESSION: "session_creator>origin hooks>callbacks "
    "-stop_grace_period_secs",
    tf1_names.SUPERVISOR: "-graph -ready_op -ready_for_local_init_op -is_chief init_op "
    "init_feed_dict local_init_op logdir>checkpoint_dir summary_op saver global_step "
    "-save_summaries_secs save_model_secs>save_checkpoint_secs -recovery_wait_secs "
    "-stop_grace_secs checkpoint_basename -session_manager -summary_writer init_fn "
    "-local_init_run_options",
}
_CLUSTER = ("master", "is_chief", "config")
_WITHOUT_EQUIVALENT = ("session_manager", "**")


def monitor_for(site: Site, model: str) -> str:
    """The text of the `Monitor` that stands for this call."""
    name, monitor = site.project.called(site.node), site.support("v1.Monitor")
    row = Rewrite("", f"{_PARAMETERS[name]} -{tf1_names.MODEL_ARGUMENT}", by_position=0)
    try:
        given = bind(site.node, row.signature, unpacking=True)
    except Unbindable as error:
        site.report(NOT_CONVERTED, f"the arguments of {name} were dropped: {error}")
        return f"{monitor}({model})"
    call = Call(site.context, site.node, name, given)
    if any(map(call.given, _CLUSTER)):
        site.report(SETTINGS_DROPPED, "the master, is_chief and config no longer have an effect")
    for parameter in filter(call.given, _WITHOUT_EQUIVALENT):
        written = f"{parameter}={ast.unparse(given[parameter])}"
        remedy = "Give the Monitor a `checkpoint_dir` or an `init_fn(model)` that does the same."
        site.report(NOT_CONVERTED, f"a Monitor takes no {written}, so it was dropped", remedy)
    add = {}
    if name == tf1_names.SUPERVISOR:
        # A supervisor saved and summarized from timers of its own, and not when it stopped.
        add = {"save_summaries_steps": "None", "saves_at_end": "False"}
        secs = call.get("save_summaries_secs", "120")
        if call.given("logdir") and secs not in ("0", "None"):
            add["save_summaries_secs"] = secs
    elif name != tf1_names.MONITORED_SESSION:
        add = {"save_checkpoint_secs": "None", "save_summaries_steps": "None"}
    elif "save_summaries_secs" in given and is_none(given["save_summaries_secs"]):
        add = {} if "save_summaries_steps" in given else {"save_summaries_steps": "None"}
    given.pop("**", None)
    return replace(row, add=add)(call, monitor, first=[model])

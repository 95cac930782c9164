"""A program's own server only names its cluster now, since the strategy starts another."""

from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call
from tfmigrate.engine.registry import calls

OWN_SERVER = Code(
    "TFM512",
    Severity.WARNING,
    "The program no longer starts a server",
    "The strategy starts its own on the same address. Unless TF_CONFIG is set, it takes the "
    "cluster from here. Workers now train in step, and parameter servers exit.",
    "Start each task as before. All workers must take the same steps.",
    before='server = tf.train.Server(cluster, job_name="worker", task_index=index)',
    after='server = ClusterMember(cluster, job_name="worker", task_index=index)',
)


@calls(
    "tf.train.Server",
    signature="server_or_cluster_def, job_name=None, task_index=None, protocol=None, config=None, "
    "start=True",
)
def server(call: Call) -> str:
    call.report(OWN_SERVER, "this now names the cluster for the strategy, and starts no server")
    return call.rewrite(
        call.support("distribute.ClusterMember"),
        drop=("protocol", "config", "start"),
        rename={"server_or_cluster_def": "cluster"} if _is_named(call) else {},
    )


def _is_named(call: Call) -> bool:
    return any(keyword.arg == "server_or_cluster_def" for keyword in call.node.keywords)

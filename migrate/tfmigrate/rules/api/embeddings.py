"""Lookups in sharded tables: TF1 dealt ids to the shards in turn, and TF2 gives each a range."""

from tfmigrate.analysis import catalog
from tfmigrate.analysis.flow import Container
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.signatures import is_none
from tfmigrate.engine.context import Call, Unsupported
from tfmigrate.engine.registry import calls_in
from tfmigrate.engine.tables import equivalents, same_names, within
from tfmigrate.rules.api.renames import adapted, old_signatures

_LOOKUPS = within(
    ("tf.nn",),
    same_names("v1", "embedding_lookup embedding_lookup_sparse safe_embedding_lookup_sparse"),
)
equivalents(_LOOKUPS)


def _partitions(project: Project) -> bool:
    given = (keyword.value for keyword in project.keywords("partitioner"))
    return not all(map(is_none, given)) or project.calls_any("_partitioner")


def _may_be_dealt(call: Call) -> bool:
    if call.constant("partition_strategy", "mod") == "div":
        return False
    changes = catalog.adaptation(call.name)
    table = call.arguments.get(changes.old[0]) if changes else None
    values = call.project.flow.values(table) if table else []
    return _partitions(call.project) or any(isinstance(each, Container) for each in values)


@calls_in(old_signatures(*_LOOKUPS))
def lookup(call: Call) -> str | None:
    # The stock sparse lookups copy the whole table in every step.
    if call.name.endswith("_sparse") or _may_be_dealt(call):
        return None
    return adapted(call, drop=["partition_strategy"])


@calls_in(old_signatures("tf.nn.nce_loss", "tf.nn.sampled_softmax_loss"))
def sampled_loss(call: Call) -> str:
    if _may_be_dealt(call):
        raise Unsupported(
            f"{call.name} dealt the classes to the shards of its weights in turn",
            'If the weights have one shard, or may be trained anew, pass partition_strategy="div" '
            "and convert again.",
        )
    return adapted(call, drop=["partition_strategy"])

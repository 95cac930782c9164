"""slim's datasets and decoders, and what its Session programs read and summarize with."""

from tfmigrate.analysis.graph_building import has_traced_code, is_traced
from tfmigrate.analysis.sessions.tf1_names import SLIM_DATA, SLIM_LEARNING
from tfmigrate.engine.context import Call, Site, Unsupported
from tfmigrate.engine.registry import calls_in, name_rule
from tfmigrate.engine.tables import Rewrite, equivalents, same_names, within
from tfmigrate.rules.api.models.contrib_paths import SLIM

_DECODERS = """
    BackupHandler BoundingBox Image ItemHandler ItemHandlerCallback LookupTensor SparseTensor Tensor
    TFExampleDecoder
"""
_DESCRIBING = {
    **within(("tfexample_decoder",), same_names("v1.slim", _DECODERS)),
    "dataset.Dataset": "v1.slim.Dataset",
}
_READING = within(
    SLIM_DATA,
    {
        "dataset_data_provider.DatasetDataProvider": Rewrite(
            "v1.slim.DatasetDataProvider",
            "dataset num_readers !reader_kwargs shuffle num_epochs -common_queue_capacity "
            "common_queue_min record_key seed -scope",
        ),
        "parallel_reader.parallel_read": Rewrite(
            "v1.slim.parallel_read",
            "data_sources reader_class num_epochs num_readers !reader_kwargs shuffle -dtypes "
            "-capacity min_after_dequeue seed -scope",
        ),
    },
)
_OF_SESSIONS = [
    *(f"{module}.train_step" for module in SLIM_LEARNING),
    *(f"{SLIM}.summaries.add_{kind}_summary" for kind in ("scalar", "histogram")),
]

equivalents(within(SLIM_DATA, _DESCRIBING))


@calls_in({name: row.signature for name, row in _READING.items()})
def reading(call: Call) -> str:
    if not is_traced(call.project, call.node):
        raise Unsupported(
            f"{call.member} reads through queues, and no converted session runs this code",
            "Give the files to `tf.data.TFRecordDataset`, and map the decoder's `decode` over it.",
        )
    return _READING[call.name](call)


@name_rule(*_OF_SESSIONS)
def of_session(site: Site) -> str:
    builds = site.member != "train_step"
    if not (is_traced(site.project, site.node) if builds else has_traced_code(site.project)):
        raise Unsupported(
            f"no converted session runs this {site.member}",
            "Call `tf.summary.scalar(name, value)` or `histogram` there, and convert again."
            if builds
            else "Convert it together with the script that calls `slim.learning.train`.",
        )
    return site.support(f"v1.slim.{site.member}")

"""Helpers that came with TF1, and do not with the TensorFlow of today."""

from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import name_rule
from tfmigrate.engine.tables import Rewrite, equivalents, rewrites, same_names, within

_PROJECTORS = ("tf.contrib.tensorboard.plugins.projector", "tensorboard.plugins.projector")

equivalents(within(_PROJECTORS, same_names("v1", "ProjectorConfig visualize_embeddings")))
equivalents(
    within(
        ("tf.contrib.eager",), same_names("v1", "implicit_gradients implicit_value_and_gradients")
    )
)
equivalents({"tf.python.ops.rnn_cell_impl.assert_like_rnncell": "v1.assert_like_cell"})
rewrites(
    [f"tf.contrib.learn{x}.datasets.base.maybe_download" for x in ("", ".python.learn")],
    Rewrite("data.download_once", "filename work_directory source_url"),
)


@name_rule("tf.test.mock", any_version=True)
def mock(site: Site) -> str:
    return site.spell("unittest.mock")

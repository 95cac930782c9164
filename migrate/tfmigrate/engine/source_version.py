"""Which releases code was written for, where its meaning depends on that."""

from tfmigrate.analysis.modules import module_of
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Site, Unsupported

UNKNOWN_VERSION = Code(
    "TFM702",
    Severity.ERROR,
    "The meaning depends on the TensorFlow version",
    "TensorFlow 1 and 2 gave this call different defaults, such as a summed or an averaged loss "
    "and a learning rate of 0.05 or 0.001, and nothing tells which this code ran on.",
    "Convert again with --source-version 1.15 or --source-version 2.15.",
    before="tf.estimator.DNNClassifier([16], columns)",
)


def meant_tf1(call: Call) -> bool:
    """Whether the called name has its TF1 meaning. Gives up if nothing tells."""
    version, flavor = call.context.run.source_version, call.project.flavor_of(call.node.func)
    if flavor or call.name.startswith(("tf.contrib.", "tf.python.")):
        return flavor != "v2"
    if version is None:
        cause = f"{call.name} differs between TensorFlow 1 and 2, and the version is unknown"
        raise Unsupported(cause, code=UNKNOWN_VERSION)
    # The rest of the file is no longer TF1 if an earlier run left this call for want of a version.
    asked = f"TODO(tfmigrate {UNKNOWN_VERSION.id})" in module_of(call.node).text
    return call.context.is_tf1(call.node.func) or (asked and version.startswith("1"))


def predates_numpy_2(site: Site) -> bool:
    """Whether the file is from before NumPy 2 and pandas 2. Newer code means today's defaults."""
    is_old = site.context.run.is_from_tf1 or site.project.mentions("compat.v1", "tf.estimator")
    return is_old and not site.was_converted

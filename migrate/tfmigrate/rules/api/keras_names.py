"""Names and optimizer arguments that Keras 3 moved or dropped."""

from tfmigrate.analysis import catalog
from tfmigrate.analysis.modules import is_called, parent
from tfmigrate.engine.context import Site, Unsupported
from tfmigrate.engine.registry import name_rule
from tfmigrate.engine.spelling import respelled

_RENAMED = {
    "backend.is_tensor": "ops.is_tensor",
    "engine.Layer": "layers.Layer",
    "engine.InputSpec": "layers.InputSpec",
    "engine.base_layer.Layer": "layers.Layer",
    "engine.topology.Layer": "layers.Layer",
    "engine.training.Model": "Model",
    "experimental.CosineDecay": "optimizers.schedules.CosineDecay",
    "experimental.CosineDecayRestarts": "optimizers.schedules.CosineDecayRestarts",
    "layers.Deconv2D": "layers.Conv2DTranspose",
    "layers.Deconvolution2D": "layers.Conv2DTranspose",
    "layers.convolutional.Deconv2D": "layers.Conv2DTranspose",
    "layers.convolutional.Deconvolution2D": "layers.Conv2DTranspose",
    "mixed_precision.experimental.set_policy": "mixed_precision.set_global_policy",
    **{
        f"optimizers.{name.lower()}": f"optimizers.{name}"
        for name in ("Adadelta", "Adagrad", "Adam", "Adamax", "Nadam", "RMSprop", "SGD")
    },
}


@name_rule("tf.keras.*", "keras.*", any_version=True)
def keras_name(site: Site) -> str | None:
    if site.name.startswith(("tf.keras.optimizers.", "keras.optimizers.")):
        _optimizer_arguments(site)
    name = site.name if catalog.exists(site.name) else current_name(site.name)
    if name is None:
        return None
    return respelled(site, site.node, name)


def current_name(name: str) -> str | None:
    """`tf.keras` keeps some of what `keras` dropped, and both flattened their inner modules."""
    root, _, member = name.partition("keras.")
    family, *inner = _RENAMED.get(member, member).split(".")
    family = "losses" if family == "objectives" else family
    for skipped in range(max(len(inner), 1)):
        for start in dict.fromkeys([f"{root}keras", "tf.keras"]):
            candidate = ".".join([start, family, *inner[skipped:]])
            if catalog.exists(candidate):
                return candidate
    return None


def _optimizer_arguments(site: Site) -> None:
    for keyword in parent(site.node).keywords if is_called(site.node) else ():
        if keyword.arg == "decay" and getattr(keyword.value, "value", None) != 0:
            raise Unsupported(
                "Keras 3 optimizers ignore `decay`",
                "Pass `keras.optimizers.schedules.InverseTimeDecay(rate, 1, decay)` as the rate.",
            )
        if keyword.arg == "lr":
            site.editor.rename(keyword, "learning_rate")

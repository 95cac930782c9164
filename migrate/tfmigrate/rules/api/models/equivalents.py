"""Registers legacy names whose equivalent in keras_support or Keras takes the same arguments."""

from collections.abc import Mapping

from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import name_rule


def spell(site: Site, target: str) -> str:
    """`target` is a full name in Keras or TensorFlow, or else a name in keras_support."""
    return site.spell(target) if target.startswith(("keras.", "tf.")) else site.support(target)


def equivalents(table: Mapping[str, str]) -> None:
    """`table` maps legacy names to targets."""

    @name_rule(*table)
    def equivalent(site: Site) -> str:
        text = spell(site, table[site.name])
        if text == site.text():  # Only the import changes, as for `slim.conv2d`; an edit brings it.
            site.editor.replace(site.node, text)
            site.context.run.mechanical[site.name] += 1
        return text


def within(prefixes: tuple[str, ...], table: Mapping[str, str]) -> dict[str, str]:
    """`table`, for a module that could be reached under each of `prefixes`."""
    return {f"{prefix}.{name}": target for prefix in prefixes for name, target in table.items()}


def same_names(module: str, names: str) -> dict[str, str]:
    return {name: f"{module}.{name}" for name in names.split()}

"""Rules that a row can state: another name for the same thing, or for a call with fewer options."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from tfmigrate.base.findings import Code
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule

T = TypeVar("T")
_FULL_NAMES = ("keras.", "tf.", "contextlib.", "tempfile.")


def spell(site: Site, target: str) -> str:
    """`target` is a full name in Keras, TensorFlow or Python, or else a name in keras_support."""
    return site.spell(target) if target.startswith(_FULL_NAMES) else site.support(target)


def equivalents(table: Mapping[str, str], any_version: bool = False) -> None:
    """`table` maps legacy names to targets that take the same arguments."""

    @name_rule(*table, any_version=any_version)
    def equivalent(site: Site) -> str:
        text = spell(site, table[site.name])
        if text == site.text():  # Only the import changes, as for `slim.conv2d`; an edit brings it.
            site.editor.replace(site.node, text)
            site.context.run.mechanical[site.name] += 1
        return text


@dataclass(frozen=True)
class Rewrite:
    """A call that keeps most of its arguments.

    `parameters` are the legacy ones, in order. "-name" is dropped, "!name" is dropped too but must
    not be given, and "old>new" is renamed. `by_position` and `add` are as in `Call.rewrite`.
    """

    target: str  # As `spell` takes it.
    parameters: str
    by_position: int | None = None
    add: Mapping[str, str] | None = None
    report: tuple[Code, str] | None = None

    @property
    def signature(self) -> str:
        return ", ".join(each.lstrip("-!").partition(">")[0] for each in self.parameters.split())

    def __call__(self, call: Call, function: str = "", first: Iterable[str] = ()) -> str:
        listed = self.parameters.split()
        call.refuse(*(each[1:] for each in listed if each[0] == "!"))
        if self.report:
            call.report(*self.report)
        return call.rewrite(
            function or spell(call, self.target),
            drop=[each[1:] for each in listed if each[0] in "-!"],
            rename=dict(each.split(">") for each in listed if ">" in each),
            by_position=self.by_position,
            first=first,
            add=self.add,
        )


def rewrites(names: str | Iterable[str], row: Rewrite, any_version: bool = False) -> None:
    """Convert the calls of a name, or of several."""
    listed = [names] if isinstance(names, str) else names
    calls(*listed, signature=row.signature, any_version=any_version)(row.__call__)


def within(prefixes: tuple[str, ...], table: Mapping[str, T]) -> dict[str, T]:
    """`table`, for a module that could be reached under each of `prefixes`."""
    return {f"{prefix}.{name}": target for prefix in prefixes for name, target in table.items()}


def same_names(module: str, names: str) -> dict[str, str]:
    return {name: f"{module}.{name}" for name in names.split()}

"""Which members of a package of keras_support a project uses, where it imports the package."""

import re
from collections.abc import Collection, Iterable, Iterator

from tfmigrate.analysis.catalog import support
from tfmigrate.analysis.import_graph import uses
from tfmigrate.project.sources import Source


def narrowed(imports: Iterable[str], sources: Collection[Source]) -> Iterator[str]:
    """`imports`, with `optimizers.Adam` for `optimizers` if that is all that `sources` use of it.

    They are read as text, and all of them, since one module may take the name from another. A
    mention that may be anything but a look-up, even in a comment, keeps the whole package.
    """
    for name in (each for each in imports if uses([each], support.PACKAGE)):
        package, exported = _package_behind(name)
        members = _looked_up(name, sources) if exported else None
        if members is None:
            yield name
        else:
            yield from (f"{package}.{x}" for x in ["__init__", *members.intersection(exported)])


def _package_behind(name: str) -> tuple[str, Collection[str]]:
    """Its full name and what it exports; nothing if `name` is no package."""
    owner, _, member = name.rpartition(".")
    target = _exports(owner).get(member, name)
    return target, _exports(target)


def _exports(package: str) -> dict[str, str]:
    file = support.sources().joinpath(*package.split(".")[1:], "__init__.py")
    is_package = package.islower() and file.is_file()  # A file system may ignore case.
    return dict(support.lazy_exports(package, file.read_bytes())) if is_package else {}


def _looked_up(name: str, sources: Collection[Source]) -> set[str] | None:
    word, found = name.rpartition(".")[2], set()
    importers = [source.text for source in sources if name in source.imports]
    aliases = {x for text in importers for x in re.findall(rf"\b{word}\s+as\s+(\w+)", text)}
    for local in {word, *aliases}:
        # Before a quote it ends a string, as in the list of packages in setup.py.
        mention = re.compile(rf"""\b{local}\b(?!["'])(?:\s*\.\s*([a-zA-Z]\w*))?""")
        for source in (each for each in sources if local in each.text):
            members = mention.findall(source.text)
            if members.count("") > (name in source.imports):  # One is the import's.
                return None
            found.update(members)
    return found

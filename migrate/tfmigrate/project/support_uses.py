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
        owner, _, member = name.rpartition(".")
        package = support.exports(owner).get(member, name)
        exported = support.exports(package)
        members = _looked_up(name, sources) if exported else None
        if members is None:
            yield name
        else:
            yield from (f"{package}.{x}" for x in ["__init__", *members.intersection(exported)])


def _looked_up(name: str, sources: Collection[Source]) -> set[str] | None:
    word, found = name.rpartition(".")[2], set()
    importers = [source.text for source in sources if name in source.imports]
    # A pattern that starts with plain text is found many times as fast as one that starts with \b.
    renaming = re.compile(rf"{word}(?<!\w{word})\s+as\s+(\w+)")
    aliases = {x for text in importers for x in renaming.findall(text)}
    for local in {word, *aliases}:
        # Before a quote it ends a string, as in the list of packages in setup.py.
        mention = re.compile(rf"""{local}(?<!\w{local})\b(?!["'])(?:\s*\.\s*([a-zA-Z]\w*))?""")
        for source in (each for each in sources if local in each.text):
            members = mention.findall(source.text)
            if members.count("") > (name in source.imports):  # One is the import's.
                return None
            found.update(members)
    return found

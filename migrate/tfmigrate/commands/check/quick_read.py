"""Reads a file without parsing it, on the guess that it is sound Python 3. `confirm` tests that."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from tfmigrate.analysis.import_graph import imported_names
from tfmigrate.project import syntax
from tfmigrate.project.python2.porting import python2_signs
from tfmigrate.project.sources import Source, read_bounded
from tfmigrate.project.text import SavedText, Unreadable

_LIKELY_PYTHON2 = re.compile(r"print (?<![^ \t\n]print )(?:['\"]|[\w.]+[\n,(\[])")
_IMPORT = re.compile(
    r"[ \t]*(?:from +(?P<dots>\.*)(?P<module>[\w.]*) +)?import +"
    r"(?:\((?P<enclosed>(?:[^)#]|#.*)*)\)|(?P<plain>[\w.,* ]+)[#;\n])"
)
_COMMENT = re.compile(r"#.*")


def quick_read(root: Path, path: PurePosixPath) -> Source | None:
    """None for a file that only a full reading can make sense of."""
    if path.suffix != ".py":
        return None
    try:
        content = read_bounded(root / path, syntax.MAX_CODE_BYTES)
        saved = SavedText.of_python(content)
    except Unreadable:
        return None
    if _LIKELY_PYTHON2.search(saved.text) or ("xrange(" in saved.text and "six" not in saved.text):
        return None
    return Source(path, content, saved.text, frozenset(_imports(saved.text, path)), saved.encode)


def confirm(path: PurePosixPath, text: str, imports: frozenset[str]) -> ast.Module | None:
    """The file's tree, if a full reading would give what `quick_read` gave."""
    try:
        tree = syntax.parse(text)
    except Unreadable:
        return None
    return tree if imported_names(tree, path) == imports and not python2_signs(path, text) else None


def _imports(text: str, path: PurePosixPath) -> Iterator[str]:
    code = "".join(text.split('"""')[::2])  # Docstrings hold examples.
    code = code.replace("\\\n", " ")
    position = 0
    while (word := code.find("import ", position)) >= 0:
        position = word + 1
        if found := _IMPORT.match(code, code.rfind("\n", 0, word) + 1):
            package = list(path.parts[: -len(found["dots"])]) if found["dots"] else []
            module = [found["module"]] if found["module"] else []
            for alias in _COMMENT.sub("", found["enclosed"] or found["plain"] or "").split(","):
                yield from (".".join([*package, *module, name]) for name in alias.split()[:1])

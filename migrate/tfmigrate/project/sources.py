"""Reads each file of a project into the plain Python 3 text that the engine works on."""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from tfmigrate.analysis.import_graph import imported_names, uses
from tfmigrate.base.findings import Finding
from tfmigrate.project import codes, syntax
from tfmigrate.project.notebooks.cells import Notebook
from tfmigrate.project.python2 import porting
from tfmigrate.project.python2.neighbours import with_relative_imports
from tfmigrate.project.text import SavedText, Unreadable, line_origins, split_lines

MAX_NOTEBOOK_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Source:
    path: PurePosixPath
    content: bytes
    text: str
    imports: frozenset[str]
    encode: Callable[[str], bytes]  # Gives an edited `text` the form that the file was saved in.
    findings: Sequence[Finding] = ()
    places: Sequence[tuple[int | None, int]] = ()  # Of each line; empty if they are the file's.
    embedded: Mapping[int, str] = field(default_factory=dict)  # Under cell magics, by cell.
    ported: bool = False  # The file is Python 2, and `text` is its port.
    needed_python2: bool = False  # Python 3 could not have run it.
    python2_functions: frozenset[str] = frozenset()  # Nor these, if anything calls them.
    ran_on_python2: bool = False  # It is part of a program that needed Python 2.

    def place(self, line: int) -> tuple[int | None, int]:
        """Its cell, if it has one, and its line in the file as it is saved."""
        return self.places[line - 1] if 0 < line <= len(self.places) else (None, line)


def read_bounded(file: Path, limit: int) -> bytes:
    try:
        with file.open("rb") as stream:
            size = file.stat().st_size
            content = stream.read() if size <= limit else None
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from None
    if content is None:
        raise Unreadable(f"it is larger than {limit // 2**20} MiB", code=codes.PAST_LIMIT)
    return content


def read_source(root: Path, path: PurePosixPath) -> Source:
    limit = MAX_NOTEBOOK_BYTES if _is_notebook(path) else syntax.MAX_CODE_BYTES
    return parse_source(path, read_bounded(root / path, limit))


def parse_source(path: PurePosixPath, content: bytes, ran_on_python2: bool = False) -> Source:
    if _is_notebook(path):
        return _parse_notebook(path, content, ran_on_python2)
    saved = SavedText.of_python(content)
    text, tree = porting.parse_either(saved.text)
    source = Source(path, content, text, imported_names(tree, path), saved.encode)
    signs = porting.python2_signs(path, text, tree) if text == saved.text else porting.Signs(True)
    if signs is None:
        return source
    origins = line_origins(split_lines(saved.text), split_lines(text))
    places = [(None, n + 1) for n in origins]
    source = dataclasses.replace(source, places=places, python2_functions=signs.functions)
    return _ported(source, signs.certain or ran_on_python2)


def rewrite(source: Source, text: str, imports: frozenset[str] | None = None) -> Source:
    """The file with a new text, read back from its new bytes to prove that they are sound.

    If its `imports` are known, a file that reads back as `text` need not be parsed again.
    """
    syntax.check_compiles(text)
    content = source.encode(text)
    if imports is not None:
        is_notebook = _is_notebook(source.path)
        saved = Notebook(source.path, content) if is_notebook else SavedText.of_python(content)
        if saved.text == text:
            places = saved.places if isinstance(saved, Notebook) else ()
            return Source(source.path, content, text, imports, saved.encode, places=places)
    return parse_source(source.path, content)


def in_python2_program(source: Source) -> Source:
    """A file that does not prove it by itself, read as the Python 2 that ran it."""
    if source.ported and not source.needed_python2:
        return parse_source(source.path, source.content, ran_on_python2=True)
    if source.ported or _is_notebook(source.path):
        return source
    text, found = porting.port_silent_changes(source.path, source.text)
    if text == source.text:
        return dataclasses.replace(source, findings=found)
    return _with_port(source, text, found)


def in_package(source: Source, neighbours: Collection[str]) -> Source:
    """A Python 2 module that found these by their bare names, when its package was imported."""
    if _is_notebook(source.path) or not uses(source.imports, *neighbours):
        return source
    text = with_relative_imports(source.path, source.text, neighbours)
    return source if text == source.text else _with_port(source, text, [])


def _is_notebook(path: PurePosixPath) -> bool:
    return path.suffix.lower() == ".ipynb"


def _parse_notebook(path: PurePosixPath, content: bytes, ran_on_python2: bool) -> Source:
    notebook = Notebook(path, content)
    text, findings = notebook.text, notebook.findings
    tree = syntax.parse(text)
    imports = imported_names(tree, path)
    source = Source(
        path, content, text, imports, notebook.encode, findings, notebook.places, notebook.embedded
    )
    if notebook.has_python2_kernel:
        message = "The notebook's metadata names a Python 2 kernel."
        findings.append(codes.NOTEBOOK_OLD_RUNTIME.at(path, 1, message))
    if notebook.has_python2_grammar:
        return _ported(source, certain=True)
    if signs := porting.python2_signs(path, text, tree):
        return _ported(source, signs.certain or notebook.has_python2_kernel or ran_on_python2)
    if notebook.has_python2_kernel:  # The metadata stays, so it cannot be a reason to rewrite.
        findings += porting.differences(path, text)
    return source


def _ported(source: Source, certain: bool) -> Source:
    text, found = porting.port_meaning(source.path, source.text, certain)
    return dataclasses.replace(_with_port(source, text, found), needed_python2=certain)


def _with_port(source: Source, text: str, found: list[Finding]) -> Source:
    note = codes.PYTHON2_PORTED.at(source.path, 1, "This was Python 2, and is now Python 3.")
    old, new = split_lines(source.text), split_lines(text)
    moved = line_origins(new, old)
    return dataclasses.replace(
        source,
        text=text,
        imports=source.imports | imported_names(syntax.parse(text), source.path),
        findings=[
            dataclasses.replace(finding, line=moved[finding.line - 1] + 1)
            for finding in (*source.findings, *([] if source.ported else [note]), *found)
        ],
        places=[source.place(origin + 1) for origin in line_origins(old, new)],
        ported=True,
    )

"""Joins a notebook's code cells into one module, and parts them again."""

import re
import textwrap
from pathlib import PurePosixPath

from tfmigrate.base.findings import Finding
from tfmigrate.project import codes, syntax
from tfmigrate.project.notebooks import MARK, magics
from tfmigrate.project.notebooks.document import Cell, Document
from tfmigrate.project.python2.grammar import has_future
from tfmigrate.project.python2.porting import parse_either
from tfmigrate.project.text import Unreadable, line_origins, split_lines

_MARKER = re.compile(rf"^[ \t]*{MARK} cell (\d+)>\n", re.MULTILINE)
_IMPORTS_TENSORFLOW = re.compile(r"^[ \t]*(?:import|from)[ \t]+tensorflow\b", re.MULTILINE)
_OLD_RUNTIME = re.compile(
    r"^[ \t]*(?:%tensorflow_version[ \t]+1|[!%]?pip3? .*\btensorflow(?:-[cg]pu)?"
    r"(?:<|[=~]= ?(?:1\.|2\.(?:1[0-5]|\d)\b)))",
    re.MULTILINE,
)


class Notebook:
    """`text` is the module. The lines of `findings` are its lines."""

    def __init__(self, path: PurePosixPath, content: bytes) -> None:
        self._path = path
        self._document = document = Document(content)
        self._shown: dict[Cell, str] = {}  # As saved, but for the hiding of magics.
        self._parts: list[str] = []
        self.places: list[tuple[int, int]] = []  # Each line's cell, and line in the document.
        self.findings: list[Finding] = []
        self.embedded: dict[int, str] = {}  # TensorFlow code under a cell magic, by cell.
        self.has_python2_grammar = False
        self.has_python2_kernel = document.metadata("language_info", "version").startswith("2.")

        language = document.metadata("kernelspec", "language") or "python"
        cells = document.cells if language.lower().startswith("python") else []
        if sum(len(cell.code) for cell in cells) > syntax.MAX_CODE_BYTES:
            raise Unreadable("its code is larger than 2 MiB", code=codes.PAST_LIMIT)
        self._print_function = any(has_future(cell.code, "print_function") for cell in cells)
        for cell in cells:
            self._add(cell)
        self.text = "".join(self._parts)

    def encode(self, text: str) -> bytes:
        edited = {}
        for cell, code in self._parted(text).items():
            if code != self._shown[cell]:
                code = magics.reveal(code)
                code = code if cell.code.endswith("\n") else code.rstrip("\n")
                edited[cell] = code.replace("\n", "\r\n") if "\r\n" in cell.code else code
        return self._document.encode(edited)

    def _add(self, cell: Cell) -> None:
        code = re.sub(r"\r\n?", "\n", cell.code)
        code += "" if code.endswith("\n") else "\n"
        start = len(self.places) + 1
        module = ""
        if magics.is_foreign(code):
            if _IMPORTS_TENSORFLOW.search(code):
                self.embedded[cell.number] = code.lstrip().partition("\n")[2]
        else:
            # IPython lets a whole cell be indented.
            shown = magics.hide(textwrap.dedent(code) if code[0] in " \t" else code)
            try:
                module, _ = parse_either(shown, self._print_function)
            except Unreadable as error:
                message = f"This cell was left as it was. At its line {error.line}: {error}."
                self.findings.append(error.code.at(self._path, start, message))
            else:
                self._shown[cell] = shown
                self.has_python2_grammar |= module != shown
        if old := _OLD_RUNTIME.search(code):
            message = f"`{old[0].strip()}` selects a TensorFlow that converted code cannot use."
            self.findings.append(codes.NOTEBOOK_OLD_RUNTIME.at(self._path, start, message))
        self._parts.append(f"{MARK} cell {cell.number}>\n{module}")
        origins = [0, *line_origins(split_lines(code), split_lines(module))]
        self.places += ((cell.number, cell.first_line + n * cell.line_step) for n in origins)

    def _parted(self, text: str) -> dict[Cell, str]:
        """A statement that has grown over several cells goes whole into the first of them."""
        by_number = {cell.number: cell for cell in self._shown}
        inside = {
            line
            for node in syntax.parse(text).body
            for first in [min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))]
            for line in range(first, (node.end_lineno or 0) + 1)
        }
        parts: dict[Cell, list[str]] = {cell: [] for cell in self._shown}
        current = next(iter(parts), None)
        for number, line in enumerate(split_lines(text), 1):
            marker = _MARKER.fullmatch(line)
            if marker and current:
                cell = by_number.get(int(marker[1]), current)
                if number not in inside and cell.number > current.number:
                    current = cell
            elif current:
                parts[current].append(line)
        return {cell: "".join(lines) for cell, lines in parts.items()}

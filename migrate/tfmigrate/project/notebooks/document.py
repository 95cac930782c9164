"""A notebook's JSON, in which only the source of a changed cell is ever written again."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tfmigrate.project import codes
from tfmigrate.project.splicing import Splice, splice
from tfmigrate.project.text import SavedText, Unreadable, split_lines

_DECODER = json.JSONDecoder()
_GAP = re.compile(r"[ \t\n,:]*")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')


@dataclass(frozen=True)
class Cell:
    number: int  # Among all cells, from 1.
    code: str
    start: int  # Of its source in the document.
    end: int
    first_line: int  # Of its code in the document.
    line_step: int  # 1 if each line of code has a line of the document, else 0.


class Document:
    def __init__(self, content: bytes) -> None:
        self._saved = SavedText.of(content)
        try:
            notebook = json.loads(self._saved.text)
        except json.JSONDecodeError as error:
            raise Unreadable(f"it is not valid JSON: {error.msg}", error.lineno) from None
        except (RecursionError, ValueError):
            raise Unreadable("it nests too deeply", code=codes.PAST_LIMIT) from None
        if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
            raise Unreadable("it is no version 4 notebook; open and save it in Jupyter")
        self._metadata = notebook.get("metadata")
        self.cells = list(self._code_cells())

    def metadata(self, table: str, key: str) -> str:
        found = self._metadata.get(table) if isinstance(self._metadata, dict) else None
        return str(found.get(key) or "") if isinstance(found, dict) else ""

    def encode(self, codes_by_cell: Mapping[Cell, str]) -> bytes:
        text = self._saved.text
        edits = (
            Splice(cell.start, cell.end, _spelled(code, text[cell.start : cell.end]))
            for cell, code in codes_by_cell.items()
            if code != cell.code
        )
        return self._saved.encode(splice(text, edits))

    def _code_cells(self) -> Iterator[Cell]:
        text = self._saved.text
        _, cells_start, _ = _members(text, text.index("{"))["cells"]
        line, counted = 1, 0
        for number, (cell, cell_start, _) in enumerate(_values(text, cells_start), 1):
            kind = cell.get("cell_type") if isinstance(cell, dict) else None
            if kind in ("markdown", "raw"):
                continue
            if kind != "code":
                cause = f"cell {number} is not of the type code, markdown or raw"
                raise Unreadable(cause, text.count("\n", 0, cell_start) + 1)
            source, start, end = _members(text, cell_start).get("source", (None, 0, 0))
            lines = [source] if isinstance(source, str) else source
            line, counted = line + text.count("\n", counted, max(start, counted)), start
            if not isinstance(lines, list) or not all(isinstance(item, str) for item in lines):
                raise Unreadable(f"the source of cell {number} is not text", line)
            step = int(text.count("\n", start, end) > len(lines))
            yield Cell(number, "".join(lines), start, end, line + step, step)


def _values(text: str, opener: int) -> Iterator[tuple[Any, int, int]]:
    """What a valid array or object holds, keys included, each with its start and end."""
    position = opener + 1
    while True:
        position += len(gap[0]) if (gap := _GAP.match(text, position)) else 0
        if text[position] in "]}":
            return
        value, end = _DECODER.raw_decode(text, position)
        yield value, position, end
        position = end


def _members(text: str, opener: int) -> dict[str, tuple[Any, int, int]]:
    values = _values(text, opener)
    return {key: value for (key, _, _), value in zip(values, values, strict=True)}


def _spelled(code: str, old: str) -> str:
    """`code` as JSON, laid out like `old`. A line that was there keeps its escapes."""
    known = {json.loads(literal): literal for literal in _STRING.findall(old)}

    def literal(text: str) -> str:
        return known.get(text) or json.dumps(text, ensure_ascii=old.isascii())

    if old.startswith('"'):
        return literal(code)
    inside = old[1:-1]
    before, after = inside[: len(inside) - len(inside.lstrip())], inside[len(inside.rstrip()) :]
    lines = f",{before or ' '}".join(map(literal, split_lines(code)))
    return f"[{before}{lines}{after}]" if lines else "[]"

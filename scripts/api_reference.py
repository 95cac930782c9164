"""Writes the reference from the sources of keras_support: python scripts/api_reference.py

A function or class is described by its docstring. A run of assignments is described by the `#:`
comment above it. A docstring with "Args:" and an "Example:" gets a section of its own.
"""

import ast
import itertools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tfmigrate.analysis.catalog import runtime, support

FOLDER = Path(__file__).parents[1] / "runtime"
# In the order in which their examples build on each other.
MAIN = "DistributedModel ScopedModel callbacks.Checkpoint callbacks.Summaries callbacks.Evaluation"
MAIN_OF_V1 = "v1.StepModel v1.FedModel"
_API = """\
# API reference

What `keras_support` makes public, by the package to import it from. A name with a star can also be
imported from `keras_support` itself. TF1's own ways are in [keras_support.v1](V1.md).
The examples follow on from each other. `python scripts/api_reference.py` writes this page.
"""
_V1 = """\
# keras_support.v1

What keeps TF1's ways of writing a model, mostly under TF1's names and with its parameters. A name
with a star can also be imported from `keras_support` itself. The rest is in the [main API](API.md).
`python scripts/api_reference.py` writes this page.
"""


class Definition(NamedTuple):
    module: str
    node: ast.AST


def _definition(name: str) -> Definition:
    module, _, member = name.rpartition(".")
    found = runtime.top_level(module)[member]
    if isinstance(found, ast.Name):
        return _definition(f"{module}.{found.id}")
    return _definition(found) if isinstance(found, str) else Definition(module, found)


def _comment(value: Definition) -> str:
    above = support.source_of(value.module).decode().splitlines()[: value.node.lineno - 1]
    block = itertools.takewhile(bool, reversed(above))
    return next((line.removeprefix("#: ") for line in block if line.startswith("#: ")), "")


def _docstring(found: Definition) -> str:
    if isinstance(found.node, ast.expr):
        return _comment(found)
    return ast.get_docstring(found.node) or ""


def _summary(text: str) -> str:
    return " ".join(text.partition("\n\n")[0].split())


def description(name: str) -> str:
    return _summary(_docstring(_definition(name)))


def _parameters(node: ast.AST | None) -> str:
    if isinstance(node, ast.ClassDef):
        own = next((x for x in node.body if getattr(x, "name", "") == "__init__"), None)
        fields = [x for x in node.body if isinstance(x, ast.AnnAssign)]
        if own is None and node.decorator_list and fields:
            listed = ([x.target, x.value] if x.value else [x.target] for x in fields)
            return f"({', '.join('='.join(map(ast.unparse, each)) for each in listed)})"
        return _parameters(own)
    if not isinstance(node, ast.FunctionDef):
        return ""
    (bare,) = ast.parse(f"def f({ast.unparse(node.args)}): ...").body
    for each in ast.walk(bare):
        if isinstance(each, ast.arg):
            each.annotation = None
    return re.sub(r"^\(self\b(, )?", "(", f"({ast.unparse(bare.args)})")


def _table(heading: str, rows: list[tuple[str, str]]) -> Iterator[str]:
    if rows:
        yield f"\n| {heading} | Does |\n| --- | --- |"
    for row in rows:
        yield "| " + " | ".join(cell.strip().replace("|", r"\|") for cell in row) + " |"


def _title(name: str, node: ast.AST, star: bool = False) -> str:
    return f"**`{name}`**" + r"\*" * star + f" `{_parameters(node)}`".replace(" ``", "")


def _method(owner: Definition, name: str) -> tuple[str, str]:
    for node in owner.node.body:
        match node:
            case ast.Assign([ast.Name(target)], ast.Attribute(ast.Name(module))) if target == name:
                node = _definition(f"{runtime.top_level(owner.module)[module]}.{name}").node
        if getattr(node, "name", "") == name:
            return _title(name, node), " ".join(ast.get_docstring(node).split())
    raise LookupError(f"{owner.node.name} lists the method {name}, but does not define it.")


def example(name: str) -> str:
    return textwrap.dedent(_docstring(_definition(name)).partition("\nExample:\n")[2])


def _in_full(name: str) -> Iterator[str]:
    found, (source, _, member) = _definition(name), support.shortest(name).rpartition(".")
    text, _, rest = _docstring(found).partition("\n\nArgs:\n")
    arguments = re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", rest.partition("\n\n")[0], re.M)
    methods = re.findall(r"\w+", "".join(re.findall(r"^Methods:(.*)", rest, re.M)))
    yield f"\n## {member}\n\n`{source}.{member}{_parameters(found.node)}`\n\n{text}"
    yield from _table("Argument", [(f"`{each}`", _summary(does)) for each, does in arguments])
    yield from _table("Method", [_method(found, each) for each in methods])
    yield f"\n```python\n{example(name)}\n```"


def public_names(namespace: str) -> list[str]:
    """Each has its row under the one namespace that is its home."""
    names = (f"{namespace}.{member}" for member in sorted(support.members(namespace)))
    if namespace == support.PACKAGE:
        names = (name for name in names if support.full_name(name.rpartition(".")[2]) == name)
    return list(filter(support.is_member, names))


def _section(namespace: str) -> Iterator[str]:
    about = ast.get_docstring(ast.parse(support.source_of(namespace)))
    yield f"\n## {namespace}\n\n{_summary(about)}"
    titles: dict[str, list[str]] = {}
    for name in public_names(namespace):
        star = support.shortest(name) != name
        title = _title(name.rpartition(".")[2], _definition(name).node, star)
        titles.setdefault(description(name), []).append(title)
    yield from _table("Name", [(", ".join(each), does) for does, each in titles.items()])


def _page(opening: str, main: str, namespaces: list[str]) -> str:
    classes = [f"{support.PACKAGE}.{name}" for name in main.split()]
    headings = [*(name.rpartition(".")[2] for name in classes), *namespaces]
    contents = ", ".join(f"[{x}](#{x.replace('.', '').lower()})" for x in headings)
    parts = [*map(_in_full, classes), *map(_section, namespaces)]
    return "\n".join([opening, contents, *itertools.chain(*parts)]) + "\n"


def pages() -> dict[Path, str]:
    every = sorted(support.namespaces())
    return {
        FOLDER / "API.md": _page(_API, MAIN, [x for x in every if ".v1" not in x]),
        FOLDER / "V1.md": _page(_V1, MAIN_OF_V1, [x for x in every if ".v1" in x]),
    }


if __name__ == "__main__":
    for path, page in pages().items():
        path.write_text(page, encoding="utf-8")

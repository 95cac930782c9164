"""Writes runtime/API.md from the sources of keras_support: python scripts/api_reference.py"""

import ast
from collections.abc import Iterator
from pathlib import Path

from tfmigrate.analysis.catalog import runtime, support

PAGE = Path(__file__).parents[1] / "runtime/API.md"
_OPENING = """\
# API reference

Everything that `keras_support` makes public, by the package to import it from. A name with a star
can also be imported from `keras_support` itself. Most names without a description are TF1's own.
`python scripts/api_reference.py` writes this page.
"""


def _definition(name: str) -> ast.AST | None:
    module, _, member = name.rpartition(".")
    found = runtime.top_level(module).get(member)
    return _definition(found) if isinstance(found, str) else found


def _parameters(node: ast.AST | None) -> str:
    if isinstance(node, ast.ClassDef):
        own = next((x for x in node.body if getattr(x, "name", "") == "__init__"), None)
        fields = [x for x in node.body if isinstance(x, ast.AnnAssign)]
        if own is None and node.decorator_list and fields:
            listed = ([x.target, x.value] if x.value else [x.target] for x in fields)
            return f"({', '.join('='.join(map(ast.unparse, each)) for each in listed)})"
        return _parameters(own).replace("(self, ", "(").replace("(self)", "()")
    if not isinstance(node, ast.FunctionDef):
        return ""
    (bare,) = ast.parse(f"def f({ast.unparse(node.args)}): ...").body
    for each in ast.walk(bare):
        if isinstance(each, ast.arg):
            each.annotation = None
    assert isinstance(bare, ast.FunctionDef)
    return f"({ast.unparse(bare.args)})"


def _summary(node: ast.AST | None) -> str:
    documented = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
    text = documented and ast.get_docstring(node)  # type: ignore[arg-type]
    return " ".join((text or "").partition("\n\n")[0].split())


def _section(namespace: str) -> Iterator[str]:
    yield f"\n## {namespace}\n\n{_summary(ast.parse(support.source_of(namespace)))}\n"
    names = (f"{namespace}.{member}" for member in sorted(support.members(namespace)))
    if namespace == support.PACKAGE:
        names = (name for name in names if support.full_name(name.rpartition(".")[2]) == name)
    if members := list(filter(support.is_member, names)):
        yield "| Name | Does |\n| --- | --- |"
    for name in members:
        node, star = _definition(name), r"\*" * (support.shortest(name) != name)
        bases = ", ".join(f"`{ast.unparse(base)}`" for base in getattr(node, "bases", ()))
        cells = [
            f"**`{name.rpartition('.')[2]}`**{star} " + f"`{_parameters(node)}`".replace("``", ""),
            f"{_summary(node)} {f'Extends {bases}.' if bases else ''}",
        ]
        yield "| " + " | ".join(cell.strip().replace("|", r"\|") for cell in cells) + " |"


def page() -> str:
    order = sorted(support.namespaces(), key=lambda name: (".v1" in name, name))
    contents = ", ".join(f"[{name}](#{name.replace('.', '')})" for name in order)
    return "\n".join([_OPENING, contents, *(line for x in order for line in _section(x))]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

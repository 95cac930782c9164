"""Removed names of NumPy and pandas that have no plain equivalent, but can be spelled out."""

import ast

from tfmigrate.analysis.modules import followed, scope_of
from tfmigrate.analysis.node_forms import all_arguments, method_name, positional
from tfmigrate.analysis.origins import origins
from tfmigrate.analysis.project import Project
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule, node_rule
from tfmigrate.engine.source_version import predates_numpy_2

# Each was Python's own type. The second name serves where the file has hidden the first.
_BUILTINS = {
    "bool": ("bool", "bool_"),
    "complex": ("complex", "complex128"),
    "float": ("float", "float64"),
    "int": ("int", "int_"),
    "long": ("int", "int_"),
    "object": ("object", "object_"),
    "str": ("str", "str_"),
    "unicode": ("str", "str_"),
}


@name_rule(*(f"numpy.{name}" for name in _BUILTINS))
def builtin_type(site: Site) -> str:
    builtin, own = _BUILTINS[site.name.removeprefix("numpy.")]
    hidden = scope_of(site.node).owner_of(builtin) is not None
    return site.spell(f"numpy.{own}") if hidden else builtin


@name_rule("numpy.NINF")
def negative_infinity(site: Site) -> str:
    return f"-{site.spell('numpy.inf')}"


@calls("numpy.asscalar", signature="a")
def as_scalar(call: Call) -> str:
    return f"{call.operand('a')}.item()"


@calls("numpy.fromstring", signature="string, dtype=None, count=-1, sep=None")
def from_bytes(call: Call) -> str | None:
    if "sep" in call.arguments or not call.node.args:
        return None
    return f"{call.rewrite(call.spell('numpy.frombuffer'))}.copy()"


@calls("numpy.in1d", signature="ar1, ar2, assume_unique=False, invert=False")
def is_in(call: Call) -> str | None:
    if len(call.node.args) < 2:
        return None
    return f"{call.rewrite(call.spell('numpy.isin'))}.ravel()"


@calls("numpy.asfarray", signature="a, dtype=None")
def as_floats(call: Call) -> str:
    return call.rewrite(
        call.spell("numpy.asarray"), add={} if call.given("dtype") else {"dtype": "float"}
    )


@calls("numpy.alen", signature="a")
def length(call: Call) -> str:
    return f"len({call['a']})"


@calls("pandas.value_counts", signature="values, **options")
def value_counts(call: Call) -> str:
    return call.rewrite(
        f"{call.spell('pandas.Series')}({call['values']}).value_counts", drop=["values"]
    )


@node_rule(ast.Call)
def ragged_array(site: Site) -> str | None:
    """Rows that differ in length used to become an array of objects, and are now an error."""
    call = site.node
    if site.project.called(call) not in ("numpy.array", "numpy.asarray") or call.keywords:
        return None
    if len(call.args) != 1:
        return None
    if not _is_zipped(site.project, call.args[0]) and not _has_uneven_rows(site, call.args[0]):
        return None
    return f"{site.support('v1.ragged_array')}({site.text(call.args[0])})"


def _has_uneven_rows(site: Site, rows: ast.expr) -> bool:
    """Whether they are split texts, or lists made from those or under a condition."""
    found = origins(site.project, rows, (None,)) if predates_numpy_2(site) else []
    return any(
        (not steps and _is_uneven(node))
        or (len(steps) == 1 and method_name(node) == "texts_to_sequences")
        for node, _, steps in found
    )


def _is_uneven(row: ast.AST) -> bool:
    if isinstance(row, ast.ListComp):
        loop = row.generators[0]
        is_counted = getattr(getattr(loop.iter, "func", None), "id", "") == "range"
        is_number = getattr(getattr(row.elt, "func", None), "id", "") == "float"
        return bool(loop.ifs) or not (is_counted or is_number)
    return method_name(row) in ("tokenize", "word_tokenize") or (
        method_name(row) == "split" and not all_arguments(row)
    )


def _is_zipped(project: Project, node: ast.AST) -> bool:
    lists = (x for x in project.values_of(node) if project.called(x) == "builtins.list")
    inner = (followed(each) for each in map(positional, lists) if each)
    return any(project.called(x) == "builtins.zip" and positional(x, 1) for x in inner)

"""Code that NumPy 2 and pandas 3 still run, and for which they give something else."""

import ast
import re

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.library_objects import FRAME, SERIES, classes_of
from tfmigrate.analysis.modules import followed, is_called, parent, position, reaching, taker_of
from tfmigrate.analysis.node_forms import (
    all_arguments,
    argument,
    keyword_value,
    last_name,
    method_name,
    receiver,
)
from tfmigrate.analysis.origins import origins
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.tracer import Route, key_of
from tfmigrate.editing import text as texts
from tfmigrate.editing.calls import Argument, as_written, rewrite_call
from tfmigrate.engine.context import Site, Unsupported
from tfmigrate.engine.registry import node_rule
from tfmigrate.engine.source_version import predates_numpy_2
from tfmigrate.rules.prepare.libraries.common import REMOVED, libraries_in_use

_SMALL_INTEGERS = r"int8\b|int16\b|\bimread\b"
_DATES = r"to_datetime|parse_dates|date_range|DatetimeIndex|to_timedelta"
_CATEGORIES = r"""Categorical|['"]category['"]|\.q?cut\("""
_READERS = [f"pandas.read_{kind}" for kind in ("csv", "table", "fwf", "excel", "clipboard")]
_SUMMARIES = ("count", "max", "mean", "median", "min", "nunique", "std", "sum", "var")


def _has_old_pandas(site: Site) -> bool:
    return "pandas" in libraries_in_use(site.project) and predates_numpy_2(site)


def _wrap(site: Site, node: ast.expr, helper: str) -> None:
    site.editor.wrap(node, f"{site.support(f'v1.{helper}')}({{}})")


@node_rule(ast.BinOp, ast.AugAssign)
def small_integer(site: Site) -> None:
    """With a Python integer, one pixel or label became an int64. Now it wraps around."""
    node = site.node
    may_grow = isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.Pow | ast.LShift)
    if not may_grow or not site.project.matches(_SMALL_INTEGERS) or not predates_numpy_2(site):
        return
    if isinstance(node, ast.AugAssign):
        pairs = [(node.value, node.target)]
    else:
        pairs = [(node.left, node.right), (node.right, node.left)]
    for element, other in pairs:
        if isinstance(element, ast.Name | ast.Subscript) and _is_python_integer(site, other):
            made = (x.node for x in origins(site.project, element) if x.steps)
            if any(isinstance(x, ast.Call) and _makes_small_integers(site, x) for x in made):
                _wrap(site, element, "widened")


def _is_python_integer(site: Site, node: ast.expr) -> bool:
    found = [x for x in origins(site.project, node) if not isinstance(x.node, ast.AugAssign)]
    return bool(found) and all(
        not x.steps and type(getattr(x.node, "value", None)) is int for x in found
    )


def _makes_small_integers(site: Site, call: ast.Call) -> bool:
    whole = receiver(call) if method_name(call) in ("reshape", "flatten", "ravel") else None
    if whole and (named := reaching(whole) if isinstance(whole, ast.Name) else []):
        return any(re.search(_SMALL_INTEGERS, ast.unparse(parent(x))) for x in named)
    written = " ".join(map(ast.unparse, [call.func, *all_arguments(call)]))
    is_tensor = site.project.called(call).startswith("tf.")
    return bool(re.search(_SMALL_INTEGERS, written)) and not is_tensor


@node_rule(ast.Subscript)
def position_in_series(site: Site) -> None:
    """An integer was a position among other labels. Now it is a missing or a new label."""
    series, index = site.node.value, site.node.slice
    if not _has_old_pandas(site) or isinstance(index, ast.Slice | ast.Tuple):
        return
    if isinstance(constant(index), str) or getattr(series, "attr", "") in ("iloc", "loc"):
        return
    if any(_has_named_labels(site.project, each) for each in origins(site.project, series)):
        numbers = (x.node for x in origins(site.project, index) if isinstance(x.node, ast.expr))
        if any(type(constant(x)) is int or last_name(x) == "range" for x in numbers):
            _wrap(site, series, "by_position")


def _has_named_labels(project: Project, route: Route) -> bool:
    """A row of a frame, or a summary of its columns or of a column's values."""
    node, _, steps = route
    match node:
        case ast.Call(ast.Attribute(attr="iterrows")):
            return len(steps) == 2 and key_of(steps[1]) == 1
        case ast.Attribute(frame, "iloc" | "loc") if len(steps) == 1 and steps[0]:
            return classes_of(project, frame) == {FRAME} and (
                classes_of(project, parent(node)) == {SERIES}
                and not isinstance(steps[0], ast.Tuple)
            )
        case ast.Call(ast.Attribute(frame, name)) if not steps:
            is_summary = name in _SUMMARIES and classes_of(project, frame) == {FRAME}
            return is_summary or name == "value_counts"
        case ast.Attribute(attr="dtypes"):
            return not steps
        case ast.Name() if not steps:
            functions = (parent(parent(x)) for x in project.bindings(node) if type(x) is ast.arg)
            return any(map(_is_applied_to_rows, functions))
    return False


def _is_applied_to_rows(function: ast.AST) -> bool:
    call = taker_of(function) if isinstance(function, ast.Lambda) else None
    return method_name(call) == "apply" and constant(keyword_value(call, "axis")) in (1, "columns")


@node_rule(ast.Call, members=["astype"])
def other_type(site: Site) -> str | None:
    call, values = site.node, site.node.func.value
    kind = argument(call, 0, "dtype")
    if kind is None or not _has_old_pandas(site):
        return None
    wanted = last_name(kind) or constant(kind)
    classes = classes_of(site.project, values)
    if wanted == "str" and classes and classes <= {FRAME, SERIES}:
        return f"{site.support('v1.as_texts')}({site.argument(values)})"
    if wanted in ("int", "int64") and site.project.matches(_DATES):
        # A column is not followed, so a division by a million or more must show what it holds.
        divisor = getattr(parent(call), "right", None) or call
        is_scaled = re.fullmatch(r"10 \*\* \d+|10{6,}(\.0)?", ast.unparse(divisor))
        source = values.value if getattr(values, "attr", "") == "values" else values
        made = (last_name(x.node) for x in origins(site.project, source))
        if is_scaled or any(re.fullmatch(_DATES, name) for name in made):
            _wrap(site, values, "in_nanoseconds")
    return None


@node_rule(ast.Call, members=["pct_change", "stack"])
def missing_values(site: Site) -> str | None:
    """One filled them in first, and the other left them out."""
    call, owner = site.node, site.node.func.value
    if not _has_old_pandas(site) or not classes_of(site.project, owner) & {FRAME, SERIES}:
        return None
    if call.func.attr == "stack":
        is_done = call.keywords or getattr(parent(call), "attr", "") == "dropna"
        return None if is_done else f"{site.text()}.dropna(how={site.literal('all')})"
    if method_name(owner) != "ffill" and not keyword_value(call, "fill_method"):
        site.editor.wrap(owner, "{}.ffill()", texts.ATOM)
    return None


@node_rule(ast.Call, members=["groupby"])
def groups(site: Site) -> str | None:
    call, frame, above = site.node, site.node.func.value, parent(site.node)
    if not _has_old_pandas(site) or site.project.called(call):
        return None
    keys, written = argument(call, 0, "by"), sorted([*call.args, *call.keywords], key=position)
    given, is_looped = as_written(call), isinstance(above, ast.For | ast.comprehension)
    if is_looped and isinstance(keys, ast.List) and len(keys.elts) == 1:  # Each key is a tuple now.
        place = written.index(keys if keys in written else parent(keys))
        given[place] = Argument(given[place].keyword, site.text(keys.elts[0]), place)
    may_say = any(each.arg in (None, "observed") for each in call.keywords)
    if site.project.matches(_CATEGORIES) and not may_say:
        given.append(Argument("observed", "False"))
    text = site.text() if given == as_written(call) else rewrite_call(site.text(), None, given)
    is_applied = getattr(above, "attr", "") == "apply" and is_called(above)
    by_name = keys and (isinstance(constant(keys), str) or isinstance(keys, ast.List))
    if is_applied and by_name and SERIES not in classes_of(site.project, frame):
        # Unless they are chosen, `apply` no longer gets the columns that are grouped by.
        is_computed = any(isinstance(each, ast.Call) for each in ast.walk(frame))
        chosen = ".pipe(lambda groups: groups[list(groups.obj)])"
        text += chosen if is_computed else f"[list({site.text(frame)})]"
    return None if text == site.text() else text


def _read_none_as_text(site: Site) -> bool:
    """pandas 2, which only TensorFlow 2.12 and later met, takes "None" for a missing value."""
    is_later = re.match(r"2\.1[2-9]", site.context.run.source_version or "")
    return _has_old_pandas(site) and not is_later


@node_rule(ast.Name, ast.Attribute, words=["read_"])
def reader_as_value(site: Site) -> None:
    """As in `map(pd.read_csv, files)`."""
    node, project = site.node, site.project
    if last_name(node)[:5] != "read_" or is_called(node) or project.name_of(node) not in _READERS:
        return
    is_done = project.called(parent(node)).endswith(".with_none_as_text")
    if not is_done and _read_none_as_text(site):
        _wrap(site, node, "with_none_as_text")


@node_rule(ast.Call)
def text_none(site: Site) -> str | None:
    call = site.node
    if site.project.called(call) not in _READERS or not _read_none_as_text(site):
        return None
    is_off = constant(keyword_value(call, "keep_default_na")) is False
    if is_off or constant(keyword_value(call, "na_filter")) is False:
        return None
    if isinstance(followed(keyword_value(call, "na_values") or call), ast.Dict | ast.DictComp):
        raise Unsupported(
            'with `na_values` by column, the text "None" is now a missing value too',
            "List each column's missing values, and pass `keep_default_na=False`.",
            REMOVED,
        )
    moved = [x for x in call.keywords if x.arg in (None, "na_values", "keep_default_na")]
    options = ", ".join(f"{f'{x.arg}=' if x.arg else '**'}{site.text(x.value)}" for x in moved)
    written = enumerate(sorted([*call.args, *call.keywords], key=position))
    kept = [Argument(getattr(x, "arg", None), None, at) for at, x in written if x not in moved]
    added = Argument(None, f"**{site.support('v1.none_as_text')}({options})")
    return rewrite_call(site.text(), None, [*kept, added])

"""In pandas 3 a column is a copy, so a change to it no longer reaches its frame."""

import ast
import re

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.library_objects import FRAME, INDEXERS, PLAIN, SERIES, classes_of, is_mask
from tfmigrate.analysis.modules import (
    assigned_value,
    block_of,
    followed,
    is_called,
    parent,
    position,
    reaching,
    uses_of,
)
from tfmigrate.analysis.node_forms import keyword_value, method_name, receiver
from tfmigrate.analysis.origins import origins
from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity, quoted
from tfmigrate.editing.calls import as_written, rewrite_call
from tfmigrate.engine.context import Site, Unsupported
from tfmigrate.engine.registry import node_rule
from tfmigrate.engine.source_version import predates_numpy_2
from tfmigrate.rules.prepare.libraries.common import libraries_in_use, own_members

LOST_WRITE = Code(
    "TFM131",
    Severity.ERROR,
    "A change no longer reaches its pandas frame",
    "A column or a row of a frame, and its `values`, used to share the frame's memory. In pandas 3 "
    "they are copies or cannot be written, so the change is lost or fails.",
    "Assign to the frame in one step, then remove the TODO.",
    before='ages = frame["age"]\nages.fillna(0, inplace=True)',
    after='frame["age"] = frame["age"].fillna(0)',
)

_CHANGE_VALUES = ("fillna", "replace", "clip", "where", "mask", "interpolate", "ffill", "bfill")
_NO_COLUMNS = (*INDEXERS, "T", "values", "columns", "index", "attrs")
_OF_FRAMES = (*INDEXERS, "columns", "fillna", "dropna", "groupby", "iterrows", "isnull", "isna")


def _is_frame(project: Project, node: ast.expr) -> bool:
    """By where it comes from, or else by what is done with it."""
    if "pandas" not in libraries_in_use(project):
        return False
    if classes := classes_of(project, node):
        return FRAME in classes and PLAIN not in classes
    uses = uses_of(node, node.id) if isinstance(node, ast.Name) else []
    return any(getattr(parent(use), "attr", "") in _OF_FRAMES for use in uses)


def _column(site: Site, node: ast.AST | None) -> tuple[ast.expr, str] | None:
    """If `node` may be one column: what it is taken from, and its name as code."""
    match node:
        case ast.Subscript(
            ast.Attribute(frame, "loc"), ast.Tuple([ast.Slice(None, None, None), key])
        ):
            pass
        case ast.Subscript(frame, key) if getattr(frame, "attr", "") not in INDEXERS:
            pass
        case ast.Attribute(frame, name) if name not in _NO_COLUMNS:
            is_variable = isinstance(frame, ast.Name) and frame.id != "self"
            is_column = classes_of(site.project, frame) == {FRAME} or (
                is_variable and _is_frame(site.project, frame)
            )
            return (frame, site.literal(name)) if is_column else None
        case _:
            return None
    several = (ast.List, ast.ListComp, ast.Slice)  # These always gave a copy.
    if is_mask(key) or any(
        isinstance(x.node, several) and not x.steps for x in origins(site.project, key)
    ):
        return None
    return frame, site.text(key)


def _unknown_member(site: Site, node: ast.expr) -> tuple[ast.expr, str] | None:
    """Something of pandas that the project never stores under this name can only be a column."""
    if not isinstance(node, ast.Attribute) or node.attr in (*own_members(site.project), "T"):
        return None
    is_taken = site.project.names.resolve(node) or site.project.flow.values(node.value)
    if is_taken or classes_of(site.project, node.value):
        return None
    return node.value, site.literal(node.attr)


def _shared_column(site: Site, node: ast.AST | None) -> bool:
    """Whether `node` is a variable that holds a column of a frame which is read afterwards."""
    if not isinstance(node, ast.Name):
        return False
    columns = (_column(site, assigned_value(binding)) for binding in reaching(node))
    frames = (found[0] for found in columns if found)
    return any(_is_frame(site.project, x) and _is_read_after(x, node) for x in frames)


def _is_read_after(frame: ast.expr, change: ast.expr) -> bool:
    """For its values, that is. What is not a plain variable may be read anywhere."""
    while isinstance(frame, ast.Subscript) or getattr(frame, "attr", "") in INDEXERS:
        frame = frame.value  # type: ignore[attr-defined]
    if not isinstance(frame, ast.Name):
        return not isinstance(frame, ast.Call)
    later = (use for use in uses_of(frame, frame.id) if position(use) > position(change))
    is_given = any(isinstance(each, ast.arg) for each in reaching(frame))
    return is_given or any(
        getattr(parent(x), "attr", "") not in ("shape", "columns", "index") for x in later
    )


@node_rule(ast.Call, members=_CHANGE_VALUES)
def change_in_place(site: Site) -> None:
    call, owner = site.node, receiver(site.node)
    if not constant(keyword_value(call, "inplace")) or owner is None:
        return
    column = _column(site, owner) or _unknown_member(site, owner)
    if column is None:
        if _shared_column(site, owner):
            raise Unsupported(
                f"{quoted(owner)} no longer shares its frame's values", code=LOST_WRITE
            )
        return
    frame, key = column
    if PLAIN in classes_of(site.project, frame) or classes_of(site.project, owner) == {FRAME}:
        return  # A dict or a list of frames.
    has_calls = any(isinstance(each, ast.Call) for each in ast.walk(frame))
    is_chained = isinstance(frame, ast.Subscript) and _is_frame(site.project, frame.value)
    if is_chained or has_calls or not isinstance(parent(call), ast.Expr):
        raise Unsupported(f"`inplace` changes only a copy of {quoted(owner)}", code=LOST_WRITE)
    value = rewrite_call(site.text(), None, [x for x in as_written(call) if x.keyword != "inplace"])
    value += ".infer_objects()" * _encodes_text(call)
    site.editor.replace(parent(call), f"{site.text(frame)}[{key}] = {value}")


def _encodes_text(call: ast.Call) -> bool:
    """Whether it replaces texts by numbers, after which the column used to become numeric."""
    written = (x for each in call.args for x in ast.walk(followed(each)))
    kinds = {type(x.value) for x in written if isinstance(x, ast.Constant)}
    return method_name(call) == "replace" and str in kinds and not kinds.isdisjoint((int, float))


@node_rule(ast.Call, members=["replace"])
def encoded_text(site: Site) -> str | None:
    call, is_done = site.node, getattr(parent(site.node), "attr", "") == "infer_objects"
    if is_done or "pandas" not in libraries_in_use(site.project) or not _encodes_text(call):
        return None
    classes = classes_of(site.project, call.func.value)
    if not classes & {FRAME, SERIES} or not predates_numpy_2(site):
        return None
    if not constant(keyword_value(call, "inplace")):
        return f"{site.text()}.infer_objects()"
    if classes == {FRAME} and isinstance(parent(call), ast.Expr):
        frame = site.text(call.func.value)
        site.editor.insert_after(
            parent(call), f"{frame}[{frame}.columns] = {frame}.infer_objects()"
        )
    return None


@node_rule(ast.Assign)
def number_among_texts(site: Site) -> None:
    """`frame.loc[frame.sex == "male", "sex"] = 0`. A column of text now takes only text."""
    match site.node:
        case ast.Assign(
            [
                ast.Subscript(
                    ast.Attribute(frame, "loc"),
                    ast.Tuple([ast.Compare(tested, _, [ast.Constant(str())]), key]),
                )
            ],
            ast.Constant(int() | float()),
        ):
            column = _column(site, tested) or _unknown_member(site, tested)
            if column and column[1][1:-1] == constant(key):
                whole = f"{site.text(frame)}[{site.text(key)}]"
                widening = f"{whole} = {whole}.astype(object)"
                block = block_of(site.node)
                last = "".join(map(site.editor.module.source, block[: block.index(site.node)][-1:]))
                is_next = re.search(rf"== .*, {re.escape(site.text(key))}\] = [\d.]+$", last)
                if last != widening and not is_next:
                    site.editor.insert_before(site.node, widening)


@node_rule(ast.Subscript)
def chained_assignment(site: Site) -> str | None:
    if not isinstance(site.node.ctx, ast.Store) or "pandas" not in libraries_in_use(site.project):
        return None
    owner, rows = site.node.value, site.node.slice
    indexer = getattr(owner, "attr", "") if getattr(owner, "attr", "") in INDEXERS else ""
    owner = owner.value if indexer else owner
    column = _column(site, owner)
    if column is None or not _is_frame(site.project, column[0]):
        if _shared_column(site, owner) or _is_row(site, owner):
            raise Unsupported(f"this assigns to a copy, {quoted(owner)}", code=LOST_WRITE)
        return None
    frame, key = site.text(column[0]), column[1]
    by_position = indexer in ("iloc", "iat") or (not indexer and isinstance(rows, ast.Slice))
    if by_position:
        return f"{frame}.{indexer or 'iloc'}[{site.text(rows)}, {frame}.columns.get_loc({key})]"
    return f"{frame}.{indexer or 'loc'}[{site.text(rows)}, {key}]"


def _is_row(site: Site, node: ast.expr) -> bool:
    """It was a view if all columns had one type."""
    match node:
        case ast.Subscript(ast.Attribute(frame, indexer), row) if indexer in INDEXERS:
            is_one = not isinstance(row, ast.Tuple) and not is_mask(row)
            return is_one and _is_frame(site.project, frame)
    return False


def _is_written(site: Site, node: ast.expr) -> bool:
    match above := parent(node):
        case ast.Subscript(value, ctx=ast.Store()) | ast.AugAssign(value):
            return value is node
        case ast.Subscript(value) if value is node:
            return _is_written(site, above) and not isinstance(parent(above), ast.Call)
        case ast.Attribute(attr="sort" | "fill"):
            return True
    return method_name(above) == "shuffle" and isinstance(parent(above), ast.Expr)


@node_rule(ast.Attribute, members=["values"])
def written_values(site: Site) -> str | None:
    node, above = site.node, parent(site.node)
    if "pandas" not in libraries_in_use(site.project) or is_called(node):
        return None
    changes = [node] if _is_written(site, node) else []
    while isinstance(above, ast.Subscript):
        above = parent(above)
    if isinstance(above, ast.Assign) and isinstance(name := above.targets[0], ast.Name):
        uses = (use for use in uses_of(name, name.id) if _is_written(site, use))
        changes += (use for use in uses if name in reaching(use))
    source = followed(node.value)
    member = getattr(source, "attr", "")
    is_pandas = classes_of(site.project, source) & {FRAME, SERIES} or member in ("index", "columns")
    if not changes or not is_pandas:
        return None
    is_view = member != "index" and not isinstance(getattr(node.value, "slice", None), ast.List)
    if changes[0] is node or (is_view and _is_read_after(node.value, changes[0])):
        raise Unsupported(f"{quoted(node)} is written to, and is now read-only", code=LOST_WRITE)
    return f"{site.text().removesuffix('values')}to_numpy(copy=True)"


@node_rule(ast.Compare)
def test_for_text(site: Site) -> str | None:
    """A column of text no longer has the type `object`."""
    match site.node:
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as op], [right]):
            names = ("builtins.object", "numpy.object", "numpy.object_")
            if site.project.name_of(right) not in names and constant(right) not in ("object", "O"):
                return None
        case _:
            return None
    taken = left.value if isinstance(left, ast.Subscript) else left
    member = getattr(taken, "attr", "")
    if member not in ("dtype", "dtypes") or "pandas" not in libraries_in_use(site.project):
        return None
    owner, negated = taken.value, isinstance(op, ast.NotEq)  # type: ignore[attr-defined]
    classes = classes_of(site.project, owner)
    column = _column(site, owner)
    is_column = SERIES in classes or (column and _is_frame(site.project, column[0]))
    if member == "dtype" and not is_column:
        return None
    test = site.spell("pandas.api.types.is_string_dtype")
    if member == "dtypes" and taken is left and not isinstance(owner, ast.Subscript):
        return f"{'~' * negated}{site.text(left)}.map({test})"
    return f"{'not ' * negated}{test}({site.text(left)})"

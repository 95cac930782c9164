"""Which classes of NumPy, pandas and their neighbours a value may belong to."""

import ast
import functools

from tfmigrate.analysis.modules import followed
from tfmigrate.analysis.node_forms import keyword_value, method_name, positional
from tfmigrate.analysis.origins import origins
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.tracer import Route, Step

FRAME, SERIES, ARRAY = "pandas.DataFrame", "pandas.Series", "numpy.ndarray"
SPARSE, GRAPH, PLAIN = "scipy.sparse.csr_matrix", "networkx.Graph", "builtins"
INDEXERS = ("loc", "iloc", "ix", "at", "iat")
Classes = frozenset[str]

_KEEP_CLASS = {
    *"""
    abs append applymap assign astype bfill clip drop drop_duplicates dropna ffill fillna head
    interpolate isin isna isnull join map mask merge notna notnull query reindex rename replace
    rename_axis
    round sample set_index shift sort_index sort_values tail transpose where
    tocoo tocsc tocsr todok tolil multiply power
    convert crop resize rotate reshape flatten ravel squeeze subgraph to_undirected fit
    """.split()
}
_MADE_BY = {
    **dict.fromkeys(("pandas.merge", "pandas.get_dummies", "pandas.pivot_table"), FRAME),
    **dict.fromkeys(("PIL.Image.open", "PIL.Image.new", "PIL.Image.fromarray"), "PIL.Image.Image"),
    "PIL.ImageDraw.Draw": "PIL.ImageDraw.ImageDraw",
    "PIL.ImageFont.truetype": "PIL.ImageFont.FreeTypeFont",
    "networkx.adjacency_matrix": SPARSE,
    **{f"numpy.{x}": f"numpy.{x}" for x in ("dtype", "finfo", "iinfo", "poly1d", "vectorize")},
    **dict.fromkeys(("numpy.result_type", "numpy.promote_types"), "numpy.dtype"),
    **dict.fromkeys(("builtins.dict", "builtins.list", "builtins.set"), PLAIN),
    **dict.fromkeys(("collections.OrderedDict", "collections.defaultdict"), PLAIN),
}
_MOST_DEPTH = 30


def classes_of(project: Project, node: ast.AST) -> Classes:
    """Empty if nothing is known. `PLAIN` stands for Python's own containers."""
    return _finder(project).of(node)


@functools.lru_cache(maxsize=1)
def _finder(project: Project) -> "_Finder":
    return _Finder(project)


class _Finder:
    def __init__(self, project: Project) -> None:
        self.project, self.depth = project, 0
        self.known: dict[ast.AST, Classes] = {}
        self.unsure: list[ast.AST] = []

    def of(self, node: ast.AST | None) -> Classes:
        if node is None or self.depth > _MOST_DEPTH:
            return frozenset()
        if node not in self.known:
            self.known[node] = frozenset()  # Ends a cycle.
            self.depth += 1
            found = frozenset(x for each in origins(self.project, node) for x in self._taken(each))
            self.depth -= 1
            self.known[node] = found
            if not found and self.depth:  # Perhaps only for the cycle, so it may be asked again.
                self.unsure.append(node)
        if not self.depth:
            for each in self.unsure:
                self.known.pop(each, None)
            self.unsure.clear()
        return self.known.get(node, frozenset())

    def _taken(self, origin: Route) -> set[str]:
        node, _, steps = origin
        if isinstance(node, ast.Attribute) and node.attr in INDEXERS and steps:
            found, steps = {self._located(x, steps[0]) for x in self.of(node.value)}, steps[1:]
        else:
            found = set(self._made(node))
        for step in steps:
            found = {self._element(each, step) for each in found}
        return found - {""}

    def _element(self, owner: str, step: Step) -> str:
        if not isinstance(step, ast.expr) or owner not in (FRAME, SERIES, SPARSE, ARRAY):
            return ""
        if owner in (SPARSE, ARRAY) or self.selects_many(step):
            return owner
        is_name = isinstance(getattr(followed(step), "value", None), str)
        return SERIES if owner == FRAME and is_name else ""

    def _located(self, owner: str, step: Step) -> str:
        parts = step.elts if isinstance(step, ast.Tuple) else [step]
        lost = sum(not (isinstance(x, ast.expr) and self.selects_many(x)) for x in parts)
        return {(FRAME, 0): FRAME, (FRAME, 1): SERIES, (SERIES, 0): SERIES}.get((owner, lost), "")

    def selects_many(self, index: ast.expr) -> bool:
        many = isinstance(followed(index), ast.Slice | ast.List | ast.ListComp) or is_mask(index)
        return many or bool(self.of(index) & {SERIES, PLAIN})

    def _made(self, node: ast.AST) -> Classes:
        match node:
            case ast.List() | ast.Dict() | ast.ListComp() | ast.DictComp() | ast.Set():
                return frozenset({PLAIN})
            case ast.BinOp(a, _, b) | ast.AugAssign(a, _, b):
                found = self.of(a) | self.of(b)
                return found & {FRAME} or found & {SERIES} or found - {SPARSE} or found
            case ast.Attribute(owner, "T"):
                return self.of(owner)
            case ast.Attribute(owner, "values") if self.of(owner) & {FRAME, SERIES}:
                return frozenset({ARRAY})
            case ast.Call():
                return self._called(node)
        return frozenset()

    def _called(self, call: ast.Call) -> Classes:
        name, method = self.project.called(call), method_name(call)
        if name == "pandas.concat":
            first = positional(call)
            parts = origins(self.project, first, (None,)) if first else []
            wide = keyword_value(call, "axis") is not None
            return frozenset({FRAME} if wide else (x for each in parts for x in self._taken(each)))
        if name:
            return frozenset({_class_made_by(name)} - {""})
        owners = self.of(getattr(call.func, "value", None)) if method else frozenset()
        if method == "reset_index" and not call.keywords:
            return frozenset({FRAME} if owners else ())
        if method in ("toarray", "to_numpy", "as_matrix"):
            return frozenset({ARRAY})
        return owners - {PLAIN} if method in (*_KEEP_CLASS, "reset_index") else frozenset()


def _class_made_by(name: str) -> str:
    module, _, last = name.rpartition(".")
    if name.startswith(("pandas.read_", "pandas.DataFrame.from_")) and last != "read_pickle":
        return FRAME
    if module == "scipy.sparse" and last not in ("find", "issparse", "isspmatrix"):
        return SPARSE
    makes_graph = last.endswith(("Graph", "_graph")) or last.startswith(("from_", "read_"))
    if module == "networkx" and makes_graph:
        return GRAPH
    if module in ("numpy", "numpy.random") and last.islower() and last != "load":
        return _MADE_BY.get(name, ARRAY)
    return _MADE_BY.get(name, name if last[:1].isupper() else "")


def is_mask(index: ast.expr) -> bool:
    match followed(index):
        case ast.Compare() | ast.UnaryOp(ast.Invert()) | ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
            return True
        case call:
            tests = ("isin", "isna", "isnull", "isnan", "notna", "notnull", "between", "contains")
            return method_name(call) in (*tests, "startswith", "endswith", "duplicated")

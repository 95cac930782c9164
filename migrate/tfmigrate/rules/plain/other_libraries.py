"""Names that NumPy 2 and Python 3.10 removed. Current TensorFlow needs both."""

import ast

from tfmigrate.analysis.modules import assigned_value, followed, reaching, scope_of
from tfmigrate.analysis.project import Project
from tfmigrate.context import Call, Site
from tfmigrate.registry import calls, name_rule, node_rule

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
RENAMED = dict(
    pair.split("=")
    for pair in """
    Inf=inf Infinity=inf NAN=nan NaN=nan PINF=inf alltrue=all bool8=bool_ cfloat=complex128
    complex_=complex128 cumproduct=cumprod float_=float64 infty=inf int0=intp mat=asmatrix
    product=prod round_=round row_stack=vstack sometrue=any string_=bytes_ trapz=trapezoid
    unicode_=str_
    """.split()
)
_ABSTRACT = """
Callable Container Hashable ItemsView Iterable Iterator KeysView Mapping MutableMapping
MutableSequence MutableSet Sequence Set Sized ValuesView
""".split()


@name_rule(*(f"numpy.{name}" for name in _BUILTINS))
def builtin_type(site: Site) -> str:
    builtin, own = _BUILTINS[site.name.removeprefix("numpy.")]
    hidden = scope_of(site.node).owner_of(builtin) is not None
    return site.spell(f"numpy.{own}") if hidden else builtin


@name_rule(*(f"numpy.{name}" for name in RENAMED))
def renamed(site: Site) -> str:
    return site.spell(f"numpy.{RENAMED[site.name.removeprefix('numpy.')]}")


@name_rule("numpy.NINF")
def negative_infinity(site: Site) -> str:
    return f"-{site.spell('numpy.inf')}"


@name_rule("numpy.math")
def math_module(site: Site) -> str:
    return site.spell("math")


@calls("numpy.asscalar", signature="a")
def as_scalar(call: Call) -> str:
    return f"{call.operand('a')}.item()"


@calls("numpy.fromstring", signature="string, dtype=None, count=-1, sep=None")
def from_bytes(call: Call) -> str | None:
    if "sep" in call.arguments or not call.node.args:
        return None
    return f"{call.rewrite(call.spell('numpy.frombuffer'))}.copy()"


@name_rule(*(f"collections.{name}" for name in _ABSTRACT))
def abstract_collection(site: Site) -> str:
    return site.spell(site.name.replace("collections.", "collections.abc."))


@node_rule(ast.Call)
def ragged_array(site: Site) -> str | None:
    """Pairs of examples and labels used to become an array of objects, and are now an error."""
    call = site.node
    if site.project.called(call) not in ("numpy.array", "numpy.asarray") or call.keywords:
        return None
    if len(call.args) != 1 or not _is_zipped(site.project, call.args[0]):
        return None
    return f"{site.support('arrays.ragged_array')}({site.text(call.args[0])})"


def _is_zipped(project: Project, node: ast.AST | None, depth: int = 5) -> bool:
    if node is None or depth == 0:
        return False
    if isinstance(node, ast.Call) and project.called(node) == "builtins.list" and node.args:
        inner = followed(node.args[0])
        return project.called(inner) == "builtins.zip" and len(getattr(inner, "args", [])) > 1
    sources: list[ast.AST | None] = []
    for binding in reaching(node) if isinstance(node, ast.Name) else []:
        passed = project.flow.passed.get(binding, ()) if isinstance(binding, ast.arg) else ()
        sources += [*passed, assigned_value(binding)]
    return any(_is_zipped(project, each, depth - 1) for each in sources)

"""What the rules for other libraries share."""

import ast
import functools

from tfmigrate.analysis.modules import Module
from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Context

REMOVED = Code(
    "TFM130",
    Severity.ERROR,
    "Python or a library has removed this",
    "Converted code runs on the latest Python, NumPy, SciPy, pandas and scikit-learn. One of them, "
    "or NetworkX, Pillow or Matplotlib, no longer has this name or argument, and nothing is known "
    "to compute the same.",
    "Rewrite it as the library's release notes advise, then remove the TODO.",
    before="first = frame.ix[0]",
    after="first = frame.iloc[0]",
)
# These still exist, but give other signs. No argument brings the old ones back.
SIGNED_ANEW = {
    f"sklearn.decomposition.{name}": f"keras_support.v1.{name}" for name in ("PCA", "TruncatedSVD")
}


@functools.lru_cache(maxsize=1)
def imported_libraries(project: Project) -> dict[Module, set[str]]:
    """The top-level names that each module imports from outside, or may get by `import *`."""
    own = {
        module: {project.name_of(x).partition(".")[0] for x in module.all(ast.alias)}
        for module in project.modules.values()
    }
    starring = (module for module in own if "*" in module.scope.bindings)
    return own | {x: own[x].union(*map(own.__getitem__, project.imported_by(x))) for x in starring}


@functools.lru_cache(maxsize=1)
def libraries_in_use(project: Project) -> set[str]:
    return set().union(*imported_libraries(project).values())


@functools.lru_cache(maxsize=1)
def own_members(project: Project) -> set[str]:
    """The names of the methods and attributes that the project defines itself."""
    found: set[str] = set()
    for module in project.modules.values():
        found.update(x.attr for x in module.all(ast.Attribute) if type(x.ctx) is ast.Store)
        for each in module.all(ast.ClassDef):
            found.update(module.scopes[each].bindings)
    return found


def respelled(context: Context, node: ast.AST, new: str) -> str:
    """`new` in the place of the name `node`. Within one module, that needs no other import."""
    home, _, last = new.rpartition(".")
    if isinstance(node, ast.Attribute) and context.project.name_of(node.value) == home:
        return context.text(node).removesuffix(node.attr) + last
    return context.spell(node, new)

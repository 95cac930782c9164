"""The findings and the passes that the rules for other libraries share."""

import ast
import functools
import re

from tfmigrate.analysis.modules import Module, ancestors, bindings_of, contains, parent
from tfmigrate.analysis.project import Project
from tfmigrate.context import Context, Site
from tfmigrate.findings import Code, Severity
from tfmigrate.registry import Phase

# They come first, while a value can still be followed from the session that fetched it.
IMPORTS, NAMES, MEMBERS, ARGUMENTS, SCALARS, FRAMES = range(Phase.PREPARE - 46, Phase.PREPARE - 40)

REMOVED = Code(
    "TFM130",
    Severity.ERROR,
    "Python or a library has removed this",
    "Converted code runs on the latest Python, NumPy, SciPy, pandas and scikit-learn. One of them, "
    "or NetworkX, Pillow or Matplotlib, no longer has this name or argument, and nothing is known "
    "to compute the same.",
    "Rewrite it as the library's release notes advise, then remove the TODO.",
    before="image = scipy.misc.imresize(image, (64, 64))",
    after="image = np.array(Image.fromarray(image).resize((64, 64), Image.BILINEAR))",
)

_FAILED_LOOKUPS = re.compile(r"ImportError|ModuleNotFoundError|AttributeError")
_ASKS_FOR_VERSION = re.compile(r"\b(?:PY[23]|version_info|__version__|hasattr)\b")


def has_fallback(node: ast.AST) -> bool:
    """Whether the program itself provides for a release that lacks what `node` names."""
    root = node
    while isinstance(root, ast.Attribute):
        root = root.value
    imports = bindings_of(root) if isinstance(root, ast.Name) else []
    return any(map(_is_guarded, [node, *(x for x in imports if isinstance(x, ast.alias))]))


def _is_guarded(node: ast.AST) -> bool:
    for above in ancestors(node):
        if isinstance(above, ast.If | ast.IfExp):
            if _ASKS_FOR_VERSION.search(ast.unparse(above.test)) and above.orelse:
                return True
        elif isinstance(above, ast.ExceptHandler) and isinstance(node, ast.alias):
            if any(isinstance(x, ast.Import | ast.ImportFrom) for x in parent(above).body):
                return True
        elif isinstance(above, ast.Try) and any(contains(x, node) for x in above.body):
            caught = [ast.unparse(x.type) if x.type else "" for x in above.handlers]
            is_import = isinstance(node, ast.alias) and {"", "Exception"} & set(caught)
            if is_import or any(map(_FAILED_LOOKUPS.search, caught)):
                return True
    return False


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


def has_old_habits(site: Site) -> bool:
    """Whether the file is from before NumPy 2 and pandas 2. Newer code means today's defaults."""
    run = site.context.run
    if run.originals[site.editor.module.path].is_converted:
        return False
    return (run.source_version or "").startswith("1") or _uses_legacy_api(site.project)


@functools.lru_cache(maxsize=1)
def _uses_legacy_api(project: Project) -> bool:
    return any("compat.v1" in x.text or "tf.estimator" in x.text for x in project.modules.values())


def respelled(context: Context, node: ast.AST, new: str) -> str:
    """`new` in the place of the name `node`. Within one module, that needs no other import."""
    home, _, last = new.rpartition(".")
    if isinstance(node, ast.Attribute) and context.project.name_of(node.value) == home:
        return context.text(node).removesuffix(node.attr) + last
    return context.spell(node, new)

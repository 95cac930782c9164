"""Gives generated code the names that it needs, and keeps a file's imports in step with them."""

import ast
import functools
import itertools
import re
import sys

from tfmigrate.analysis.catalog import support
from tfmigrate.analysis.modules import Module, parent
from tfmigrate.analysis.names import Package, canonical
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import cached
from tfmigrate.editing.editor import Editor

# These read best through their module, as in `losses.log_loss`.
_QUALIFIED = tuple(
    f"keras_support.{name}"
    for name in """
    initializers losses metrics optimizers v1.canned v1.columns v1.keras2_optimizers v1.ops v1.rnn
    v1.pilutil v1.scoped v1.slim
    """.split()
)
# A program that imported one of these as a module would get a copy of all that is in it.
_NEVER_QUALIFIED = ("keras_support", "keras_support.v1")
_Import = ast.Import | ast.ImportFrom
_USUAL_ALIASES = {"tensorflow": "tf", "numpy": "np", "pandas": "pd"}
# Importing one of these need not load its modules.
_LAZY_PACKAGES = ("PIL", "matplotlib", "scipy", "sklearn", "xml")


class Imports:
    """Chooses how a file spells each full name, and remembers the imports that this takes."""

    def __init__(self, project: Project, module: Module) -> None:
        self.project, self.module = project, module
        self.wanted: dict[str, str] = {}  # Full name by local name.

    def spell(self, name: str) -> str:
        """`name` as this file can write it: "tf.cast", "keras.layers.Dense", "absl.flags.FLAGS"."""
        parts = ("tensorflow" + name[2:] if f"{name}.".startswith("tf.") else name).split(".")
        if parts[0] == "keras_support":
            depth = self._depth_in_support(parts)
        else:
            depth = 2 if parts[0] == "absl" or parts[:2] == ["unittest", "mock"] else 1
            depth = max(len(parts) - 1, 1) if parts[0] in _LAZY_PACKAGES else depth
            depth = 4 if parts[:2] == ["tensorflow", "core"] else depth  # It must be imported.
        return ".".join([self._local(".".join(parts[:depth])), *parts[depth:]])

    def _depth_in_support(self, parts: list[str]) -> int:
        """Whether to import the member or its module. The other form beats an alias."""
        namespace = support.namespace_of(".".join(parts))
        module = namespace.count(".") + 1
        if len(parts) == module or namespace in _NEVER_QUALIFIED:
            return module + 1
        if namespace.startswith("keras_support.v1.nets."):  # It takes its old name over.
            return module
        forms = [module, module + 1] if namespace.startswith(_QUALIFIED) else [module + 1, module]
        return next((depth for depth in forms if self._is_plain(parts[:depth])), forms[0])

    def _is_plain(self, parts: list[str]) -> bool:
        full, local = ".".join(parts), parts[-1]
        if local in self.wanted:
            return self.wanted[local] == full
        return self._means(local, full) or self._is_free(local, full)

    @cached
    def _local(self, full: str) -> str:
        usual = _USUAL_ALIASES.get(full, full.rpartition(".")[2])
        for local in [usual, *self.wanted, *self.module.scope.bindings]:
            if local != "*" and (self.wanted.get(local) == full or self._means(local, full)):
                return local
        prefix = {"absl": "absl_", "keras_support": "keras_"}.get(full.partition(".")[0], "_")
        local = usual
        while local in self.wanted or not self._is_free(local, full):
            local = prefix + local
        self.wanted[local] = full
        return local

    @functools.cached_property
    def _shadowed(self) -> set[str]:
        """The names to which a function gives a meaning of its own, other than by an import."""
        return {
            name
            for scope in list(self.module.scopes.values())[1:]
            for name, bindings in scope.bindings.items()
            if not all(isinstance(binding, ast.alias) for binding in bindings)
        }

    def _means(self, local: str, full: str) -> bool:
        if local not in self.module.scope.bindings:
            return False
        symbol = self.project.names.lookup(self.module.scope, local)
        # Aliases of compat.v1 itself are pointed at plain TensorFlow in the same pass.
        same = symbol in (full, f"tensorflow.{full}") or (
            full == "tensorflow" and isinstance(symbol, str) and canonical(symbol)[0] == "tf"
        )
        return same and (full == "tensorflow" or local not in self._shadowed)

    def _is_free(self, local: str, full: str) -> bool:
        if local not in self.module.identifiers:
            return True
        symbol = self.project.names.lookup(self.module.scope, local)
        if full == "tensorflow" and local not in self.module.scope.bindings:
            return local not in self._shadowed
        # `flags = tf.flags` gives way to absl's module, which has the same members.
        old = canonical(symbol)[0] if isinstance(symbol, str) else ""
        return old in _ABSL_EQUIVALENTS.get(full, ()) and local not in self._shadowed


_ABSL_EQUIVALENTS = {
    "keras_support.v1.slim": ("tf.contrib.slim",),
    "absl.flags": ("tf.flags", "tf.app.flags", "tf.python.platform.flags"),
    "absl.app": ("tf.app", "tf.python.platform.app"),
}


def remove_binding(editor: Editor, bindings: list[ast.AST]) -> None:
    """Remove imports and alias assignments, keeping the other names of their statements."""
    for statement in dict.fromkeys(parent(binding) for binding in bindings):
        aliases = getattr(statement, "names", [])
        kept = [alias for alias in aliases if alias not in bindings]
        if not isinstance(statement, ast.stmt):
            continue
        if not kept:
            editor.remove(statement)
            continue
        span = editor.module.span
        for index, alias in enumerate(aliases):
            if alias in bindings and index < aliases.index(kept[-1]):
                editor.replace_between(span(alias)[0], span(aliases[index + 1])[0], "")
        if kept[-1] is not aliases[-1]:
            editor.replace_between(span(kept[-1])[1], span(aliases[-1])[1], "")


def add_imports(project: Project, editor: Editor, wanted: dict[str, str]) -> None:
    """Import those of `wanted` that the edits use, in the groups that the file already has."""
    module = editor.module
    written = "\n".join(edit.text for edit in editor.finish())
    added: dict[str, list[str]] = {}
    for local, full in sorted(wanted.items(), key=lambda pair: pair[1]):
        replaces = local in module.scope.bindings
        if not replaces and not re.search(rf"{local}\b(?<![\w.]{local})", written):
            continue
        if replaces:
            remove_binding(editor, module.scope.bindings[local])
        source, _, name = support.shortest(full).rpartition(".")
        added.setdefault(source, []).append(name if name == local else f"{name} as {local}")
    header = _header(module)
    kept = (x for x in header if isinstance(x, ast.ImportFrom) and x not in editor.removed)
    ours = [x for x in kept if _root(x) == "keras_support"]
    from_ours = {source: names for source, names in added.items() if "keras_support" in source}
    for source in sorted(added.keys() - from_ours.keys(), key=lambda source: source or "~"):
        for name in [", ".join(added[source])] if source else added[source]:
            line = f"from {source} import {name}" if source else f"import {name}"
            _insert_library(editor, header, (source or name).split()[0], line)
    if not from_ours:
        return
    for statement in ours:
        from_ours.setdefault(statement.module or "", []).extend(map(ast.unparse, statement.names))
    block = "\n".join(
        f"from {source} import {', '.join(sorted(set(names), key=_import_order))}"
        for source, names in sorted(from_ours.items())
    )
    if ours:
        editor.replace_statement(ours[0], block)
        for statement in ours[1:]:
            editor.remove(statement)
    else:
        _insert_support(project, editor, header, block)


def _import_order(name: str) -> tuple[bool, bool, str]:
    return not name.isupper(), not name[0].isupper(), name


def _root(statement: _Import) -> str:
    dotted = statement.module if isinstance(statement, ast.ImportFrom) else statement.names[0].name
    return "" if getattr(statement, "level", 0) else (dotted or "").partition(".")[0]


def is_first_import(statement: ast.stmt) -> bool:
    """Whether this is the import that a script makes for its effect, before all others."""
    return isinstance(statement, ast.Import) and statement.names[0].name in support.FIRST_IMPORTS


def _header(module: Module) -> list[_Import]:
    """The imports that stand before any definition or any use of TensorFlow."""
    found: list[_Import] = []
    later_support = [
        x for x in module.tree.body if isinstance(x, ast.ImportFrom) and _root(x) == "keras_support"
    ]
    for statement in itertools.filterfalse(is_first_import, module.tree.body):
        if isinstance(statement, _Import):
            found.append(statement)
            continue
        ends = (
            isinstance(statement, ast.FunctionDef | ast.ClassDef)
            or any(_root(each) in ("tensorflow", "keras_support") for each in found)
            or any(isinstance(x, ast.Name) and x.id == "tf" for x in ast.walk(statement))
        )
        if ends and (not later_support or later_support[0] in found):
            break
    return found


def _insert_first(editor: Editor, code: str) -> None:
    body = editor.module.tree.body
    if ast.get_docstring(editor.module.tree) is not None:
        editor.insert_after(body[0], code)
    else:
        editor.insert_before(body[0], code, above_comments=False)


def _insert_library(editor: Editor, header: list[_Import], root: str, line: str) -> None:
    standard = root in sys.stdlib_module_names
    usable = [x for x in header if _root(x) not in ("__future__", "keras_support", "")]
    peers = [x for x in usable if (_root(x) in sys.stdlib_module_names) == standard]
    anchor = next((x for x in peers if _root(x) == "tensorflow"), None)
    if anchor is not None:
        # Stay in TensorFlow's own paragraph: settings above it may have to come first.
        rows = {x.lineno for x in peers}
        peers = [x for x in peers if set(range(x.lineno, anchor.lineno)) <= rows]
    later = [x for x in peers if _root(x) > root]
    if later:
        editor.insert_before(later[0], line, above_comments=False)
    elif peers or header:
        editor.insert_after((peers or header)[-1], line)
    else:
        _insert_first(editor, line)


def _insert_support(project: Project, editor: Editor, header: list[_Import], block: str) -> None:
    if not header:
        _insert_first(editor, block)
        return

    def is_own(statement: _Import) -> bool:
        target = project.names.import_target(editor.module, _root(statement) or "-")
        return isinstance(target, Package) or not _root(statement)

    last_library = max((i for i, each in enumerate(header) if not is_own(each)), default=-1)
    own = header[last_library + 1 :]
    later = [each for each in own if not _root(each) or _root(each) > "keras_support"]
    if later:
        editor.insert_before(later[0], block)
    else:
        # An import with a comment of its own is often one that ours replace.
        has_comment = editor.module.lines[header[-1].lineno - 2].startswith("#") and header[1:]
        editor.insert_after(header[-1], block if own or has_comment else f"\n{block}")

"""Removes the imports and aliases that the conversion left unused."""

import ast

from tfmigrate.analysis import catalog
from tfmigrate.analysis.catalog import libraries
from tfmigrate.analysis.catalog.library_equivalents import IMAGES
from tfmigrate.analysis.fallbacks import has_fallback
from tfmigrate.analysis.modules import Module, module_of, parent, uses_of
from tfmigrate.analysis.names import Package, Variable, canonical
from tfmigrate.editing.imports import remove_binding
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule

_MODERN = ("tf.keras", "tf.data", "tf.io", "tf.nn", "tf.math", "tf.image", "tf.summary")


@project_rule
def unused_imports(context: Context) -> None:
    exported = _exported(context)
    for module in context.modules:
        edited = module.path in context.run.edited
        gone = (libraries.removed_part(context.project.name_of(x)) for x in module.all(ast.alias))
        mentioned = any(word in module.text for word in ("tensorflow", "tf", "keras"))
        if not (edited or mentioned or any(gone)):
            continue
        unused: list[ast.AST] = []
        removed: set[ast.AST] = set()
        candidates = [
            (name, bindings)
            for scope in module.scopes.values()
            for name, bindings in scope.bindings.items()
            if name != "*" and _is_removable(context, module, name, bindings[0])
        ]
        # Aliases first: one may be the only use of the import above it.
        for name, bindings in reversed(candidates):
            statements = {parent(binding) for binding in bindings}
            uses = [use for use in uses_of(bindings[0], name) if _root(use) not in removed]
            wanted = (module, name) in exported and not _is_legacy(context, bindings[0])
            if not wanted and all(_root(use) in statements for use in uses):
                unused += bindings
                removed |= statements
        unused += (x for x in module.scope.bindings.get("*", ()) if _is_spent_star(context, x))
        if unused:
            remove_binding(context.editor(module.tree), unused)


def _is_spent_star(context: Context, alias: ast.AST) -> bool:
    """Whether this imports all of a module of contrib, and every use of that has been converted."""
    name_of = context.project.name_of
    source = f"{name_of(alias)}."
    if not source.startswith("tf.contrib."):
        return False
    return not any(name_of(x).startswith(source) for x in context.project.all(ast.Name))


def _root(node: ast.AST) -> ast.AST:
    """What a dotted name stands in."""
    while isinstance(node, ast.Name | ast.Attribute):
        node = parent(node)
    return node


def _is_legacy(context: Context, binding: ast.AST) -> bool:
    name = context.project.name_of(binding)
    if name == "tf" and isinstance(binding, ast.alias) and not binding.asname:
        name = canonical(binding.name)[0]  # `import tensorflow.contrib.x` binds only the root.
    return name.startswith("tf.") and not f"{name}.".startswith(tuple(f"{x}." for x in _MODERN))


def _is_one_of_several(context: Context, binding: ast.AST) -> bool:
    """Whether the module that a name comes from is still loaded without it, for its effects."""
    statement, module = parent(binding), module_of(binding)
    if not isinstance(statement, ast.ImportFrom) or module.path.stem == "__init__":
        return False
    if not isinstance(context.project.names.resolve(binding), Variable) or "__all__" in module.text:
        return False
    source = statement.module, statement.level
    same = (x for x in module.all(ast.ImportFrom) if (x.module, x.level) == source)
    names = (alias for each in same if parent(each) is parent(statement) for alias in each.names)
    return any(x.name == "*" or (x.asname or x.name) in module.uses for x in names)


def _is_removable(context: Context, module: Module, name: str, binding: ast.AST) -> bool:
    """Legacy names may not exist any more. Others go only if they lost their use just now."""
    full = context.project.name_of(binding)
    if not isinstance(binding, ast.alias | ast.Name):
        return False
    if not full and (name in module.uses or not _is_one_of_several(context, binding)):
        return False
    if isinstance(binding, ast.Name) and not isinstance(parent(binding), ast.Assign):
        return False
    original = context.run.originals[module.path]
    if name in original.names_read or name not in original.identifiers:
        return module.path in context.run.edited
    is_gone = bool(libraries.removed_part(full)) or full.startswith(IMAGES)
    is_gone |= full.startswith(("keras.", "tf.keras.")) and not catalog.exists(full)
    return _is_legacy(context, binding) or (is_gone and not has_fallback(binding))


def _exported(context: Context) -> set[tuple[Module, str]]:
    """The names that other modules take from each module, or may."""
    names, found = context.project.names, set()
    for module in context.project.modules.values():
        for statement in module.all(ast.ImportFrom):
            source = names.import_target(module, statement.module or "", statement.level)
            if isinstance(source, Package) and (other := names.module_at(source)):
                taken = {alias.name for alias in statement.names}
                unbound = module.uses.keys() - module.scope.bindings.keys()
                found |= {(other, name) for name in (unbound if "*" in taken else taken)}
        for attribute in module.all(ast.Attribute):
            source = names.resolve(attribute.value)
            if isinstance(source, Package) and (other := names.module_at(source)):
                found.add((other, attribute.attr))
    return found

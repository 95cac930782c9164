"""Names sessions after the model that they become, and frees their arguments of graph code."""

import ast
import functools

from tfmigrate.analysis.modules import Module, module_of, parent, scope_of, statement_of
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import identifier, is_store
from tfmigrate.analysis.recursion import cached
from tfmigrate.analysis.sessions.program import Program, program_of
from tfmigrate.analysis.sessions.values import has_fallback
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule

_USUAL_NAMES = ("sess", "session", "_sess", "_session", "mon_sess")


@cached
def model_name(program: Program, here: Module) -> str:
    """A name that means nothing but a session in any file of the program that `here` is in."""
    imported_by = program.project.imported_by
    users = [module for module in program.modules if here in imported_by(module)]
    modules = {module for user in users for module in imported_by(user)}
    name = "model"
    while any(_is_taken(program, module, name) for module in modules):
        name = "keras_model" if name == "model" else f"{name}_"
    return name


@functools.lru_cache(maxsize=512)
def _is_taken(program: Program, module: Module, name: str) -> bool:
    """Whether a file binds `name` to anything but a session."""
    named = [x for scope in module.scopes.values() for x in scope.bindings.get(name, ())]
    bindings = list(filter(_binds, [*named, *module.attributes.get(name, ())]))
    sessions = {_variable(x) for x in bindings if program.values.is_session(x)}
    return any(_variable(x) not in sessions for x in bindings)


def _variable(binding: ast.AST) -> object:
    plain = isinstance(binding, ast.Name | ast.arg)
    return Variable(scope_of(binding), identifier(binding)) if plain else binding


def _binds(node: ast.AST) -> bool:
    stored = is_store(node) and not isinstance(node, ast.Subscript)
    return stored or isinstance(node, ast.arg | ast.alias | ast.FunctionDef | ast.ClassDef)


@project_rule
def prepare_sessions(context: Context) -> None:
    program = program_of(context.project)
    for module in program.modules:
        for node in module.nodes:
            if identifier(node) in _USUAL_NAMES and _renamed(program, node):
                prefix = "_" if identifier(node)[0] == "_" else ""
                context.editor(node).rename(node, prefix + model_name(program, module))
    for opening in program.openings:
        _hoist_arguments(context, program, opening)


def _renamed(program: Program, node: ast.AST) -> bool:
    """Whether `node` names a session, in a way that all other mentions of it can follow."""
    if isinstance(node, ast.keyword):
        parameters = [
            parameter
            for function in program.callees(parent(node))
            for parameter in ast.walk(function.args)  # type: ignore[attr-defined]
            if isinstance(parameter, ast.arg) and parameter.arg == node.arg
        ]
        return any(_renamed(program, parameter) for parameter in parameters)
    if not program.owns(node):
        return False
    symbol = program.project.names.resolve(node)
    symbol = Variable(scope_of(node), node.arg) if isinstance(node, ast.arg) else symbol
    if not isinstance(symbol, Variable):
        named = (x for each in program.modules for x in each.attributes.get(identifier(node), ()))
        own = filter(_binds, named)
        return isinstance(node, ast.Attribute) and any(map(program.values.is_given_session, own))
    return _can_be_renamed(program, symbol)


@functools.lru_cache(maxsize=64)
def _can_be_renamed(program: Program, symbol: Variable) -> bool:
    module = module_of(symbol.scope.node)
    references = program.project.references(symbol) if symbol.scope is module.scope else []
    elsewhere = any(not isinstance(each, ast.Name) for each in references)
    declared = any(name == symbol.name for _, name in module.outer_variables)
    hidden_call = _has_hidden_caller(program, symbol)
    sessions = any(map(program.values.is_given_session, symbol.bindings))
    optional = any(isinstance(each, ast.arg) and has_fallback(each) for each in symbol.bindings)
    return sessions and not (optional or elsewhere or declared or hidden_call)


def _has_hidden_caller(program: Program, variable: Variable) -> bool:
    """Whether a call that is not seen to reach this parameter's function may name it."""
    function = getattr(variable.scope.node, "name", None)
    return any(
        identifier(parent(keyword).func) == function and not program.callees(parent(keyword))
        for module in program.modules
        for keyword in module.keywords.get(variable.name, ())
        if isinstance(parent(keyword), ast.Call)
    )


def _hoist_arguments(context: Context, program: Program, opening: ast.Call) -> None:
    """Hooks and savers are part of the model, and the block that the session opens is not."""
    editor, taken = context.editor(opening), module_of(opening).identifiers
    for keyword in opening.keywords:
        if keyword.arg and program.builds(keyword.value):
            name = keyword.arg
            while name in taken:
                name = f"own_{name}"
            editor.insert_before(statement_of(opening), f"{name} = {editor.code(keyword.value)}")
            editor.replace(keyword.value, name)

"""Finds the variable scope of a helper that can become the name of its layer."""

import ast

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.modules import bindings_of, contains, uses_of
from tfmigrate.analysis.node_forms import identifier, keyword_value, method_name, receiver
from tfmigrate.analysis.project import Project, own_nodes
from tfmigrate.analysis.signatures import is_none, try_bind
from tfmigrate.rules.lift.helpers.helper import Helper, OwnScope, Parameter
from tfmigrate.rules.lift.helpers.leaves import NAME_SCOPE, SCOPE, V1
from tfmigrate.rules.lift.helpers.settings import Settings

_SIGNATURE = (
    "name_or_scope, default_name=None, *, reuse=None, initializer=None, regularizer=None, "
    "constraint=None, partitioner=None"
)
_OP_NAMES = r"""\w:\d["']|\bfreeze\(|model\.find\("""


def own_scope(settings: Settings, helper: Helper) -> OwnScope | None:
    project, function = settings.project, helper.function
    blocks = [x for x in function.body if isinstance(x, ast.With)]
    if (
        len(blocks) != 1
        or len(blocks[0].items) != 1
        or blocks[0].body[0].lineno == blocks[0].lineno
    ):
        return None
    if function.args.kwarg is not None:  # It may hold a `reuse` that is meant for something else.
        return None
    block, opening = blocks[0], blocks[0].items[0].context_expr
    if not isinstance(opening, ast.Call) or project.called(opening) not in (SCOPE, NAME_SCOPE):
        return None
    given = try_bind(opening, _SIGNATURE) or {}
    default_name, for_ops = given.get("default_name"), project.called(opening) == NAME_SCOPE
    if for_ops and blocks[0].items[0].optional_vars:
        return None
    if "name_or_scope" not in given or not isinstance(default_name, ast.Constant | None):
        return None
    # The layer's scope is open for the rest of the code too, which must not notice.
    rest = (x for each in function.body if each is not block for x in own_nodes(each))
    for call in (node for node in rest if isinstance(node, ast.Call)):
        if settings.calls.is_scoped(call) or may_be_found_by_name(project, call):
            return None
    options = [x for x in opening.keywords if x.arg not in ("name_or_scope", "default_name")]
    scope = OwnScope(block, given["name_or_scope"], default_name, options, for_ops)
    reuse = given.get("reuse")
    scope.reusing = _only_for(helper, reuse, opening) if isinstance(reuse, ast.Name) else None
    if reuse is None and (switch := _switch(project, block)):
        scope.reusing = _only_for(helper, switch.test, switch)
        scope.switch = switch if scope.reusing else None
    if scope.reusing and not _is_plain_default(settings, scope.reusing.default):
        return None
    if scope.reusing:
        scope.options = [each for each in options if each.value is not reuse]
    elif "reuse" in helper.parameters and reuse is not None:
        return None
    first = scope.name.values[0] if isinstance(scope.name, ast.BoolOp) else scope.name
    if isinstance(first, ast.Name) and is_name_free(helper, first.id):
        scope.naming = _only_for(helper, first, first)
    computed = [x for x in (scope.name, *(each.value for each in scope.options)) if x is not None]
    needs = settings.needs([x for x in computed if not (scope.naming and x is first)], function)
    return scope if needs.movable and not (needs.statements or needs.shapes) else None


def _switch(project: Project, block: ast.With) -> ast.If | None:
    target = block.items[0].optional_vars
    match block.body[0]:
        case ast.If(ast.Name(), [ast.Expr(call)], []) if method_name(call) == "reuse_variables":
            scope = receiver(call)
            is_own = isinstance(target, ast.Name) and uses_of(target, target.id) == [scope]
            if is_own or project.called(scope) == f"{V1}current_scope":
                return block.body[0]
    return None


def may_be_found_by_name(project: Project, call: ast.Call) -> bool:
    """Whether the program may ask for this op by a name that holds its scope."""
    looks_up = project.matches(_OP_NAMES)
    is_op = project.called(call).startswith("tf.")
    return is_op and (looks_up or keyword_value(call, "name") is not None)


def _only_for(helper: Helper, use: ast.expr | None, place: ast.AST) -> Parameter | None:
    """The parameter that `use` reads, if nothing outside `place` does."""
    parameter = helper.parameters.get(identifier(use)) if use else None
    if parameter is None or parameter.node is None or not isinstance(use, ast.Name):
        return None
    alone = uses_of(parameter.node, parameter.name) == [use] and contains(place, use)
    return parameter if alone and bindings_of(use) == [parameter.node] else None


def _is_plain_default(settings: Settings, default: ast.expr | None) -> bool:
    automatic = settings.project.name_of(default) == f"{V1}AUTO_REUSE"
    return is_none(default) or automatic or constant(default) is False


def is_name_free(helper: Helper, but: str = "") -> bool:
    """Whether the constructor can have a parameter `name` for the scope."""
    words = (
        x for x in ast.walk(helper.function) if isinstance(x, ast.Name | ast.arg | ast.Attribute)
    )
    own = (x for x in words if not isinstance(x, ast.Attribute) or identifier(x.value) == "self")
    return but == "name" or all(identifier(x) != "name" for x in own)

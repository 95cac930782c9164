"""The generated models, and the place in each constructor where its layers are made."""

import ast
import itertools

from tfmigrate.analysis.modules import is_called, is_decorated, module_of, parent, statement_of
from tfmigrate.analysis.node_forms import identifier, method_name
from tfmigrate.analysis.project import Project
from tfmigrate.engine.context import Context


def generated_models(context: Context) -> set[ast.ClassDef]:
    def is_model(node: ast.ClassDef) -> bool:
        bases = context.project.outside_bases(node)
        return any(x.startswith("keras_support.") and x.endswith("Model") for x in bases)

    generated = context.run.generated_names
    classes = context.all(ast.ClassDef)
    return {x for x in classes if x.name in generated.get(module_of(x).path, ()) and is_model(x)}


def runs_once(project: Project, method: ast.FunctionDef) -> bool:
    """Whether a model's method runs once in each step; or in a traced model, once at all."""
    if len(project.attributes(method.name)) > 1 and _call_in_constructor(method):
        return False  # Another file calls it too.
    base = project.outside_bases(parent(method))[0].rpartition(".")[2]
    if is_constructing(method):
        return base in ("FedModel", "StepModel")
    if is_decorated(method, "compiled_step"):
        return base == "StepModel"
    return method.name in ("call", "compute_loss", "predict_step") and not method.decorator_list


def is_constructing(method: ast.AST) -> bool:
    """Whether it is a constructor, or a method that is called only by a statement of that."""
    return getattr(method, "name", "") == "__init__" or _call_in_constructor(method) is not None


def _call_in_constructor(method: ast.AST) -> ast.stmt | None:
    owner = parent(method)
    if not isinstance(method, ast.FunctionDef) or not isinstance(owner, ast.ClassDef):
        return None
    uses = module_of(method).attributes.get(method.name, [])
    if len(uses) != 1 or method.decorator_list or identifier(uses[0].value) != "self":
        return None
    statement = statement_of(uses[0])
    is_plain = is_called(uses[0]) and getattr(statement, "value", None) is parent(uses[0])
    return statement if is_plain and parent(statement) is _constructor(owner) else None


def _constructor(owner: ast.ClassDef) -> ast.FunctionDef | None:
    methods = (each for each in owner.body if isinstance(each, ast.FunctionDef))
    return next((each for each in methods if each.name == "__init__"), None)


def last_before_layers(method: ast.FunctionDef) -> ast.stmt | None:
    """The statement of the constructor after which the layers of this method are made."""
    constructor = _constructor(parent(method))
    if constructor is None:
        return None
    if (call := _call_in_constructor(method)) is not None:
        return call  # They are made at the start of that method.
    goes_on = _only_stores if method is constructor else _is_not_tracing
    return [constructor.body[0], *itertools.takewhile(goes_on, constructor.body)][-1]


def _only_stores(statement: ast.stmt) -> bool:
    value = getattr(statement, "value", None)
    is_plain = isinstance(value, ast.Name | ast.Constant) or method_name(value) == "__init__"
    return is_plain and all(isinstance(x, ast.Attribute) for x in getattr(statement, "targets", ()))


def _is_not_tracing(statement: ast.stmt) -> bool:
    return method_name(getattr(statement, "value", None)) != "trace_steps"


def fits_constructor(method: ast.FunctionDef, names: set[str]) -> bool:
    """Whether code that reads and sets these variables would mean the same there."""
    constructor, module = _constructor(parent(method)), module_of(method)
    if constructor is None or is_constructing(method):
        return True
    shared = names & module.scopes[constructor].bindings.keys()
    is_last = last_before_layers(method) is constructor.body[-1]
    return not shared or (is_last and shared <= module.scopes[method].bindings.keys())


def _has_last_word(statement: ast.stmt, constructor: ast.FunctionDef) -> bool:
    """Whether it is the one assignment to a variable, and so need not be repeated."""
    if not isinstance(statement, ast.Assign):
        return False
    name = identifier(statement.targets[0])
    bindings = module_of(constructor).scopes[constructor].bindings.get(name, ())
    is_attribute = isinstance(statement.value, ast.Attribute) and statement.value.attr == name
    return sum(not (is_attribute and isinstance(x, ast.arg)) for x in bindings) == 1


def add_to_model(
    context: Context, owner: ast.ClassDef, making: dict[ast.FunctionDef, list[str]]
) -> None:
    editor, constructor = context.editor(owner), _constructor(owner)
    if constructor is None:
        takes_params = identifier(owner.bases[0]) in ("ScopedModel", "OutputsModel")
        declared, passed = ("params=None, ", "params, ") if takes_params else ("", "")
        head = f"def __init__(self, {declared}**kwargs)"
        lines = [f"super().__init__({passed}**kwargs)", *itertools.chain(*making.values())]
        first = next(each for each in owner.body if isinstance(each, ast.FunctionDef))
        editor.insert_before(first, f"{editor.nested(head, *lines)}\n")
        return
    known = {editor.code(x) for x in constructor.body if _has_last_word(x, constructor)}
    places: dict[ast.stmt | None, list[str]] = {}
    for method, lines in making.items():
        if method is not constructor and is_constructing(method):
            start = method.body[ast.get_docstring(method) is not None]
            editor.insert_before(start, "\n".join(lines))
            continue
        new = lines if method is constructor else [x for x in lines if x not in known]
        places.setdefault(last_before_layers(method), []).extend(new)
    for last, lines in places.items():
        if last is not None and lines:
            editor.insert_after(last, "\n".join(lines))

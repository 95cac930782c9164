"""Reads from Python source which members a class has, and which arguments a function takes."""

import ast
from dataclasses import dataclass, field
from typing import NamedTuple

from tfmigrate.analysis.indexing import walk

METHOD, STATIC, CLASS_METHOD = "method", "static", "classmethod"
READ_ONLY, PROPERTY, VALUE = "read-only", "property", "value"
FUNCTIONS = (METHOD, STATIC, CLASS_METHOD)
SUPER = "super"

# Under any other decorator, a function's parameters are not known.
_TRANSPARENT = set(
    """
    abstractmethod add_arg_scope cache classmethod contextmanager default effect filter_traceback
    no_automatic_dependency_tracking register_keras_serializable staticmethod _making_variables
    named_ops
    """.split()
)


class Member(NamedTuple):
    kind: str
    parameters: str = ""  # As `parse_signature` takes them. Empty if they are not known.
    passes_to: str = ""  # Who gets its `**kwargs`, or a value's source: SUPER, or a written name.
    types: tuple[ast.expr, ...] = ()  # Of the value, or of a function's result.
    node: ast.FunctionDef | None = None


@dataclass
class Described:
    members: dict[str, Member] = field(default_factory=dict)
    fields: list[str] = field(default_factory=list)  # As parameters, if it is a record.
    takes_any_name: bool = False


def describe_class(node: ast.ClassDef) -> Described:
    found = Described()
    for function in (x for x in node.body if isinstance(x, ast.FunctionDef)):
        _add_attributes(function, found)
    for statement in node.body:
        if isinstance(statement, ast.FunctionDef):
            found.members[statement.name] = describe_function(statement)
        elif isinstance(statement, ast.ClassDef):
            found.members[statement.name] = Member(VALUE)
        elif isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
            found.members[statement.target.id] = Member(VALUE, types=(statement.annotation,))
            found.fields += _as_parameter(statement.target.id, statement)
        elif isinstance(statement, ast.Assign):
            # Another name for a method, or for a function that serves as one.
            source = ast.unparse(statement.value)
            equivalent = found.members.get(source) or Member(VALUE, passes_to=source)
            found.members |= dict.fromkeys(assigned_names(statement), equivalent)
    # A property needs no setter if `__setattr__` picks out its name.
    setters = (x for x in node.body if getattr(x, "name", "") == "__setattr__")
    named = {x.value for each in setters for x in walk(each) if isinstance(x, ast.Constant)}
    for name, member in found.members.items():
        if name in named and member.kind == READ_ONLY:
            found.members[name] = member._replace(kind=PROPERTY)
    found.takes_any_name |= "__getattr__" in found.members
    return found


def describe_function(node: ast.FunctionDef) -> Member:
    decorators = {_last_name(each) for each in node.decorator_list}
    types = (node.returns,) if node.returns else ()
    if "property" in decorators:
        return Member(READ_ONLY, types=types)
    if decorators & {"setter", "getter", "cached_property"}:
        return Member(PROPERTY)
    if not decorators <= _TRANSPARENT:
        return Member(METHOD)
    kind = STATIC if "staticmethod" in decorators else METHOD
    kind = CLASS_METHOD if "classmethod" in decorators else kind
    given = node.args
    # An `arg_scope` may supply any of them.
    count = len(given.posonlyargs + given.args)
    required = 0 if "add_arg_scope" in decorators else count - len(given.defaults)
    names = [x.arg for x in given.posonlyargs + given.args]
    parts = [name + "=..." * (index >= required) for index, name in enumerate(names)]
    keywords = [
        each.arg + "=..." * (default is not None)
        for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True)
    ]
    passes_to: str | None = None
    if given.kwarg:
        taken, passes_to = _uses_of_keywords(node, given.kwarg.arg)
        own = {*names, *(x.arg for x in given.kwonlyargs)}
        keywords += [f"{name}=..." for name in sorted(taken - own)]
    parts += ["*_"] if given.vararg else ["*"] * bool(keywords)
    parts += keywords + ["**__"] * (passes_to is not None)
    return Member(kind, ", ".join(parts) or " ", passes_to or "", types, node)


def assigned_names(statement: ast.Assign | ast.AnnAssign) -> list[str]:
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    names = (x for target in targets for x in walk(target) if isinstance(x, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _as_parameter(name: str, field: ast.AnnAssign) -> list[str]:
    """A record's field. One that must be given by keyword is marked with a star."""
    value = ast.unparse(field.value) if field.value else ""
    options = value if field.value and _last_name(field.value) == "field" else None
    if "ClassVar" in ast.unparse(field.annotation) or "init=False" in (options or ""):
        return []
    optional = bool(value) if options is None else "default" in options
    return ["*" * ("kw_only=True" in (options or "")) + name + "=..." * optional]


def _last_name(node: ast.expr) -> str:
    return ast.unparse(getattr(node, "func", node)).rpartition(".")[2]


def _uses_of_keywords(function: ast.FunctionDef, name: str) -> tuple[set[str], str | None]:
    """The keys that it looks for, and who gets the rest: "" if that is unknown, None if nobody."""
    taken: set[str] = set()
    receivers: set[str] = set()
    understood = 0
    for node in walk(function):
        match node:
            case (
                ast.Call(ast.Attribute(ast.Name(owner), "pop" | "get" | "setdefault"), [key, *_])
                | ast.Compare(key, [ast.In() | ast.NotIn()], [ast.Name(owner)])
                | ast.Subscript(ast.Name(owner), key)
            ) if owner == name and isinstance(key, ast.Constant):
                taken.add(str(key.value))
                understood += 1
            case ast.If(ast.Name(owner), [ast.Raise()]) if owner == name and node in function.body:
                receivers.add("raise")
            case ast.Call(func, _, keywords):
                if any(x.arg is None and getattr(x.value, "id", "") == name for x in keywords):
                    callee = ast.unparse(func)
                    receivers.add(SUPER if callee == f"super().{function.name}" else callee)
                    understood += 1
    uses = sum(isinstance(x, ast.Name) and x.id == name for x in walk(function))
    if receivers == {"raise"}:
        return taken, None
    return taken, receivers.pop() if len(receivers) == 1 and uses == understood else ""


def _add_attributes(method: ast.FunctionDef, found: Described) -> None:
    parameters = {each.arg: each.annotation for each in method.args.args}
    for node in walk(method):
        match node:
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                found.members.setdefault(name, Member(VALUE))
            case ast.Assign([ast.Attribute(ast.Name("self"), name)], value) | ast.AnnAssign(
                ast.Attribute(ast.Name("self"), name), _, ast.expr() as value
            ):
                declared = [node.annotation] if isinstance(node, ast.AnnAssign) else []
                earlier = found.members.get(name, Member(VALUE)).types
                types = (*earlier, *declared, *_constructions(value))
                found.members[name] = Member(VALUE, types=types)
            case ast.Call(ast.Name("setattr"), [ast.Name("self"), key, _]):
                if getattr(key, "id", "") in parameters:
                    found.takes_any_name = True
                else:  # The names are written somewhere in the method.
                    texts = (x.value for x in walk(method) if isinstance(x, ast.Constant))
                    for text in texts:
                        if isinstance(text, str) and text.isidentifier():
                            found.members.setdefault(text, Member(VALUE))
            case ast.Call(ast.Name("vars"), [ast.Name("self")]):
                found.takes_any_name |= method.name == "__init__"


def _constructions(value: ast.expr) -> list[ast.expr]:
    if isinstance(value, ast.IfExp):
        return _constructions(value.body) + _constructions(value.orelse)
    if isinstance(value, ast.BoolOp):
        return [found for each in value.values for found in _constructions(each)]
    return [value] if isinstance(value, ast.Call) else []

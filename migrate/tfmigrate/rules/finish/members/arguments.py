"""Each call of one of the runtime's functions, classes or methods."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from tfmigrate.analysis.catalog import runtime, support
from tfmigrate.analysis.catalog.describing import (
    CLASS_METHOD,
    FUNCTIONS,
    METHOD,
    STATIC,
    SUPER,
    Member,
)
from tfmigrate.analysis.catalog.runtime import Found, Kind, Lineage
from tfmigrate.analysis.node_forms import positional
from tfmigrate.analysis.runtime_flow import Method, RuntimeFlow, layer_made_by, meaning_of
from tfmigrate.analysis.signatures import Signature, parse_signature
from tfmigrate.analysis.unpacked import unpacked_keys
from tfmigrate.analysis.values import Class, Function, Made
from tfmigrate.rules.finish.members.codes import NO_PARAMETER, Fault
from tfmigrate.rules.finish.members.uses import Uses


@dataclass(frozen=True)
class _Callee:
    shown: str
    name: str  # Under which `super()` finds the next.
    found: Found
    bound: bool


def faults(flow: RuntimeFlow, uses: Uses) -> Iterator[Fault]:
    project = flow.project
    for call, targets in flow.callees.items():
        if not _runs_only(flow, uses, call):
            continue
        unpacked = sorted(filter(None, unpacked_keys(project, call)))
        keywords = [*call.keywords, *(ast.keyword(key, call) for key in unpacked)]
        refusals = [_refusal(_callee(target), call.args, keywords) for target in targets]
        if all(refusals):
            yield Fault(NO_PARAMETER, call, refusals[0])
        elif kinds := layer_made_by(project, call):
            yield from _partly(call, kinds[1], _beyond(call, kinds[0]))
    for call in project.calls_of("functools.partial"):
        if call.args:
            yield from _partly(call, meaning_of(project.name_of(call.args[0])), call.keywords)
    for name in (x for x in project.called_names() if x.endswith(".arg_scope")):
        for call in project.calls_of(name):
            for function in getattr(positional(call), "elts", ()):
                yield from _partly(call, meaning_of(project.name_of(function)), call.keywords)


def _runs_only(flow: RuntimeFlow, uses: Uses, call: ast.Call) -> bool:
    """Whether the call can be taken to run nothing but the callees that were found for it."""
    project, function = flow.project, call.func
    values: list[object] = [*flow.values(function), *flow.held_in(("method", call))]
    if any(isinstance(value, Function | Made) for value in values):
        return False
    if project.called(call) or any(isinstance(value, Class | str) for value in values):
        return True
    if isinstance(function, ast.Attribute) and all(type(x) is Method for x in values):
        objects, certain = flow.values_at(function.value)
        likely = bool(objects) and not uses.could_be_another(function.attr)
        return certain or likely or project.called(function.value) == "builtins.super"
    return flow.values_at(function)[1]


def _beyond(call: ast.Call, mixed_in: Kind) -> list[ast.keyword]:
    """The keywords of `get_layer` that reach the layer's own class."""
    getter, mixin = meaning_of("keras_support.v1.get_layer"), mixed_in.described.members
    assert isinstance(getter, Found)
    own = [parse_signature(each.parameters) for each in (getter.member, mixin["__init__"])]
    return [x for x in call.keywords if not any(x.arg in each.keyword_only for each in own)]


def _partly(call: ast.Call, target: object, keywords: list[ast.keyword]) -> Iterator[Fault]:
    """For a call that supplies only some arguments of `target`."""
    callee = _callee(target) if isinstance(target, Kind | Found) else None
    if callee and (refusal := _unknown_keyword(callee, keywords)):
        yield Fault(NO_PARAMETER, call, refusal)


def _callee(target: Kind | Found | Method) -> _Callee | None:
    if isinstance(target, Found):
        node = target.member.node
        name = node.name if node else ""
        owner = target.owner.name if target.owner else target.module
        bound = target.member.kind == CLASS_METHOD
        return _Callee(support.public_name(f"{owner}.{name}".rstrip(".")), name, target, bound)
    if isinstance(target, Kind):
        target = Method(runtime.lineage_of(target), "__init__")
    is_constructor = target.name == "__init__"
    lineage = target.lineage
    found = _constructor(lineage) if is_constructor else runtime.find(lineage, target.name)
    shown = lineage[0].name + ("" if is_constructor else f".{target.name}")
    return found and _Callee(shown, target.name, found, found.member.kind != STATIC)


def _constructor(lineage: Lineage) -> Found | None:
    first = next((x for x in lineage if x.is_record or "__init__" in x.described.members), None)
    if first is None:
        return None
    if "__init__" in first.described.members:
        return runtime.find(lineage, "__init__")
    records = [kind for kind in (first, *first.ancestors) if kind.is_record]
    listed = (each for kind in reversed(records) for each in kind.described.fields)
    fields = {each.strip("*=."): each for each in listed}.values()
    keywords = [each[1:] for each in fields if each.startswith("*")]
    parts = [*(x for x in fields if not x.startswith("*")), *["*"] * bool(keywords), *keywords]
    return Found(Member(METHOD, ", ".join(["self", *parts])), first.module, first)


def _signature(found: Found | None) -> Signature | None:
    known = found and found.member.kind in FUNCTIONS and found.member.parameters
    return parse_signature(known) if known else None


def _refusal(callee: _Callee | None, given: list[ast.expr], keywords: list[ast.keyword]) -> str:
    signature = _signature(callee.found if callee else None)
    if callee is None or signature is None:
        return ""
    if unknown := _unknown_keyword(callee, keywords):
        return unknown
    places = signature.positional[callee.bound :]
    count = sum(not isinstance(each, ast.Starred) for each in given)
    if count > len(places) and signature.rest is None:
        return f"{callee.shown} takes {len(places)} by position, and is given {count}"
    named = [each.arg for each in keywords]
    if twice := [name for name in places[:count] if name in named]:
        return f"{callee.shown} is given `{twice[0]}` by position and by name"
    wanted = (x for x in (*places[count:], *signature.keyword_only) if x not in signature.defaults)
    missing = [name for name in wanted if name not in named]
    written_out = count == len(given) and None not in named
    return f"{callee.shown} needs `{missing[0]}`" if missing and written_out else ""


def _unknown_keyword(callee: _Callee, keywords: list[ast.keyword]) -> str:
    names = (each.arg for each in keywords if each.arg)
    unknown = next((x for x in names if not _takes(callee.found, callee.name, x)), "")
    return unknown and f"{callee.shown} has no parameter `{unknown}`"


def _takes(found: Found | None, function: str, keyword: str) -> bool:
    """What a function does not name itself may be for the one that it passes its keywords to."""
    signature = _signature(found)
    if found is None or signature is None:
        return True
    if keyword in signature.positional or keyword in signature.keyword_only:
        return True
    passes_to = found.member.passes_to
    if passes_to == SUPER:
        return _takes(runtime.find(found.later, function), function, keyword)
    target = runtime.resolve(found.module, passes_to) if passes_to else None
    callee = _callee(target) if isinstance(target, Kind | Found) else None
    return _takes(callee.found, callee.name, keyword) if callee else signature.takes_more

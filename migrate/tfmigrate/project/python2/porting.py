"""Recognizes Python 2 that happens to parse, and ports the meaning of a module."""

import ast
import dataclasses
import re
from pathlib import PurePosixPath
from typing import NamedTuple

from tfmigrate.analysis.modules import function_of, parent
from tfmigrate.base.findings import Finding
from tfmigrate.project import codes, syntax
from tfmigrate.project.python2.division import port_division
from tfmigrate.project.python2.grammar import port_grammar
from tfmigrate.project.python2.habits import port_habits
from tfmigrate.project.python2.lists import is_misused_iterator, port_lists
from tfmigrate.project.python2.names import MODULES, port_names
from tfmigrate.project.python2.port import Port, builtin
from tfmigrate.project.python2.streams import port_streams
from tfmigrate.project.python2.texts import port_texts
from tfmigrate.project.text import Unreadable

_SHEBANG = re.compile(r"\A(#!.*python)2[.\d]*")
_ONLY_IN_PYTHON2 = {"xrange", "raw_input", "basestring", "unicode", "unichr"}
_OWN_NAMES_TOO = {"commands", "Queue"}
_TELLING_WORDS = (
    *(*_ONLY_IN_PYTHON2, *MODULES.keys() - _OWN_NAMES_TOO),
    *(".has_key(", ".iteritems()", ".iterkeys()", ".itervalues()"),
)
# The arguments of a call that is merely passed on or looped over.
_PASSED_ON = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)(?:[),:\]}]|\s+(?:for|if)\b)"
# Each starts with plain text, which makes its search ten times as fast as that of one pattern.
_MAYBE_USED_AS_LIST = [
    re.compile(pattern)
    for name in ("map", "filter", "zip", "range")
    for pattern in (
        rf"{name}(?<![\w.]{name})(?=\()(?!{_PASSED_ON})",
        rf"{name}\((?:(?<=len\({name}\()|(?<=shuffle\({name}\()|(?<=\+ {name}\())",
    )
] + [re.compile(r"\.(?:keys|items)\(\) ?[\[+]")]
_SERVES_BOTH = re.compile(r"\b(?:PY[23]|version_info|NameError|ImportError)\b")
_KNOWS_BOTH = re.compile(r"\b(?:PY[23]|version_info|(?:import|from) six|from builtins)\b")
_ONLY_IN_PYTHON3 = re.compile(r"super\(\)\.|\) -> .*:\n")


def parse_either(text: str, print_function: bool = False) -> tuple[str, ast.Module]:
    """The text in Python 3's grammar, and its tree."""
    try:
        return text, syntax.parse(text)
    except Unreadable as error:
        if error.code is codes.PAST_LIMIT:
            raise
        try:
            ported = port_grammar(text, print_function)
            return ported, syntax.parse(ported)
        except RecursionError:
            raise error from None
        except Unreadable as python2_error:
            # The grammar that gets further is the one that the file was written in.
            raise max(error, python2_error, key=lambda failure: failure.line) from None


class Signs(NamedTuple):
    """What shows that a module which parses as Python 3 was written for Python 2."""

    certain: bool  # Its own top level gets to code that only Python 2 can run.
    functions: frozenset[str] = frozenset()  # The functions and classes that get to such code.


def needs_python3(text: str) -> bool:
    if _ONLY_IN_PYTHON3.search(text):
        return True
    maybe_formatted = re.search(r"""(?<![\w%.])[fF][rR]?['"]""", text)
    return bool(maybe_formatted) and ast.JoinedStr in map(type, ast.walk(syntax.parse(text)))


def python2_signs(path: PurePosixPath, text: str, tree: ast.Module | None = None) -> Signs | None:
    """None if Python 3 can run the module. It uses up `tree`."""
    if _SHEBANG.match(text):
        return Signs(certain=True)
    worth_a_look = any(word in text for word in _TELLING_WORDS) or any(
        pattern.search(text) for pattern in _MAYBE_USED_AS_LIST
    )
    if not worth_a_look or _ONLY_IN_PYTHON3.search(text) or _SERVES_BOTH.search(text):
        return None
    port = Port(path, text, tree)
    telling = [*port.all(ast.Import), *port.all(ast.ImportFrom), *port.all(ast.Call)]
    telling += (name for name in port.all(ast.Name) if name.id in _ONLY_IN_PYTHON2)
    shown = [] if port.all(ast.JoinedStr) else [x for x in telling if _shows_python2(port, x)]
    signs = _followed_to_the_top(port, shown) if shown else None
    port.discard()
    return signs


def _followed_to_the_top(port: Port, pending: list[ast.AST]) -> Signs:
    names: set[str] = set()
    while pending:
        function = function_of(pending.pop())
        if isinstance(function, ast.Module):
            return Signs(certain=True)
        name = getattr(function, "name", "")
        name = getattr(parent(function), "name", "") if name.startswith("__") else name
        if not name:
            pending.append(function)
        elif name not in names:
            names.add(name)
            pending += [*port.uses.get(name, ()), *port.attributes.get(name, ())]
    return Signs(False, frozenset(names))


def _shows_python2(port: Port, node: ast.AST) -> bool:
    match node:
        case ast.Name() if "*" not in port.scope.bindings:
            return builtin(node) in _ONLY_IN_PYTHON2
        case ast.Import(names=names):
            return any(alias.name in MODULES.keys() - _OWN_NAMES_TOO for alias in names)
        case ast.ImportFrom(module=name, level=0):
            return name in MODULES.keys() - _OWN_NAMES_TOO
        case ast.Call(func=ast.Attribute(attr="iterkeys" | "itervalues" as name), args=[]):
            return name not in port.own_methods
        case ast.Call(func=ast.Attribute(attr="iteritems" as name), args=[]):
            return name not in port.own_methods and "pandas" not in port.text
        case ast.Call(func=ast.Attribute(attr="has_key" as name), args=[_]):
            return name not in port.own_methods
    return is_misused_iterator(port, node)


def port_meaning(path: PurePosixPath, text: str, certain: bool) -> tuple[str, list[Finding]]:
    """The findings carry the line numbers of `text`."""
    port = Port(path, text)
    port_lists(port)
    port_division(port, certain)
    port_streams(port)
    if certain:
        port_habits(port)
        port_texts(port)
    ported = port.edited()
    findings = port.findings
    # A rewritten call hides those inside it, which the next round sees.
    for round_number in range(3):
        port = Port(path, ported)
        port_names(port)
        findings += port.findings if round_number == 0 else []
        if not port.edits:
            break
        ported = port.edited()
    return _SHEBANG.sub(r"\g<1>3", ported), findings


def port_silent_changes(path: PurePosixPath, text: str) -> tuple[str, list[Finding]]:
    """For a module of a Python 2 program that shows no sign of it."""
    if needs_python3(text):
        return text, []
    if not _KNOWS_BOTH.search(text):
        return port_meaning(path, text, certain=True)
    port = Port(path, text)
    port_division(port, certain=True)
    return port.edited(), port.findings


def differences(path: PurePosixPath, text: str) -> list[Finding]:
    """Where Python 2 may have given another result, for code that is not rewritten."""
    port = Port(path, text)
    port_lists(port)
    port_division(port, certain=False)
    message = "On Python 2, this line may have given another result."
    return [dataclasses.replace(finding, message=message) for finding in port.findings]

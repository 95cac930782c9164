"""Seeds that a program takes from the clock, its process's id or the system's entropy.

`verify` also loads this file beside the original, to give both programs one seed in these places.
So it is Python 3.7, imports nothing of ours, and goes by how names are written.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

_SEED = re.compile(
    r"(?i:.*seed(_?(val|value|num|number|\d))?|random[_-]state|seed_(all|everything))"
    r"|RandomState|default_rng|Random|PCG64|MT19937|SeedSequence"
)
_READINGS = frozenset(
    """time time_ns clock monotonic perf_counter now utcnow today getpid urandom uuid1 uuid4
    SystemRandom randbits randbelow fresh_seed""".split()
)
_MODULES = "time datetime dt date os uuid random secrets struct math np numpy"
# A seed that is written with these names alone is nothing but a reading.
_PLAIN = _READINGS.union(_MODULES.split(), "int round abs hash str float long".split())


def varying_seeds(tree: ast.AST) -> list[ast.expr]:
    """The largest expressions of that kind in what is given to, or named as, a seed."""
    nodes = list(ast.walk(tree))
    places = [place for node in nodes for place in _seeds_in(node)]
    if not places:
        return []
    readings = _names_of_readings(nodes)
    found = dict.fromkeys(each for place in places for each in _varying(place, readings))
    inner = {part for each in found for part in ast.walk(each) if part is not each}
    return [each for each in found if each not in inner]


def _name(node: ast.AST) -> str:
    return str(getattr(node, "id", getattr(node, "attr", "")))


def _is_seed(name: object) -> bool:
    return isinstance(name, str) and bool(_SEED.fullmatch(name))


def _seeds_in(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.Call):
        yield from (each.value for each in node.keywords if _is_seed(each.arg))
        label = node.args and getattr(node.args[0], "value", getattr(node.args[0], "s", None))
        if _is_seed(_name(node.func)):
            yield from node.args[:1]
        elif _name(node.func) == "shuffle":
            yield from node.args[1:2]
        elif _is_seed(label) and re.match("add_|DEFINE_|get$", _name(node.func)):  # A default.
            yield from (*node.args[1:2], *(x.value for x in node.keywords if x.arg == "default"))
    elif isinstance(node, ast.Assign) and any(_is_seed(_name(x)) for x in node.targets):
        yield node.value
    elif isinstance(node, ast.FunctionDef) and _is_seed(node.name):
        yield from (x.value for x in ast.walk(node) if isinstance(x, ast.Return) and x.value)


def _names_of_readings(nodes: list[ast.AST]) -> set[str]:
    """Those such as `started` in `started = time.time()`, if nothing else is assigned to them."""
    plain = {
        target
        for node in nodes
        if isinstance(node, ast.Assign) and _is_reading(node.value, set())
        for target in node.targets
    }
    stores = [x for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)]
    others = {x.id for x in stores if x not in plain}
    others.update(x.arg for x in nodes if isinstance(x, ast.arg))
    return {x.id for x in stores if x.id not in others and not _is_seed(x.id)}


def _is_reading(node: ast.expr, readings: set[str]) -> bool:
    names = {x.id for x in ast.walk(node) if isinstance(x, ast.Name)}
    called = {_name(x.func) for x in ast.walk(node) if isinstance(x, ast.Call)}
    is_text = isinstance(node, ast.Call) and _name(node.func) in ("str", "strftime", "isoformat")
    return (
        bool(called & _READINGS or names & readings) and names <= _PLAIN | readings and not is_text
    )


def _varying(node: ast.expr, readings: set[str]) -> Iterator[ast.expr]:
    if _is_reading(node, readings):
        yield node
    elif isinstance(node, (ast.BinOp, ast.BoolOp, ast.IfExp)) or _wraps_number(node):
        for part in ast.iter_child_nodes(node):
            if isinstance(part, ast.expr) and part is not getattr(node, "test", None):
                yield from _varying(part, readings)


def _wraps_number(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and _name(node.func) in ("int", "round", "abs")

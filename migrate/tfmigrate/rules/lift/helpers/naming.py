"""Names layer classes and their attributes after the user's functions, scopes and variables."""

import ast
import builtins
import itertools
import keyword
import re
from collections import Counter
from collections.abc import Callable, Iterable

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.modules import bindings_of, module_of, parent, statement_of
from tfmigrate.analysis.node_forms import argument, assigned_name, identifier, receiver
from tfmigrate.analysis.project import Project
from tfmigrate.editing.naming import snake_case
from tfmigrate.rules.lift.helpers.helper import Helper
from tfmigrate.rules.lift.helpers.leaves import SCOPE, Kind
from tfmigrate.rules.lift.helpers.needs import is_own_attribute, sole_constant
from tfmigrate.rules.lift.helpers.placing import Placed

_VERBS = re.compile(r"^(build|create|get|make|add|apply|construct|define)_|_(fn|func|op)$")
_VAGUE = ("Model", "Layer", "Graph", "Net", "Forward", "Call", "Build", "Inference")


class ClassNames:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._chosen: set[tuple[object, str]] = set()

    def choose(self, helper: Helper) -> str:
        if helper.is_network:
            return helper.name
        name, home = helper.name.strip("_"), module_of(helper.function)
        modules = {home, *map(module_of, [*helper.calls, *helper.imports])}
        modules |= {x for x in self.project.modules.values() if "*" in x.scope.bindings}
        owner = parent(helper.function).name if helper.takes_self else home.path.stem
        plain = [_camel_case(each) for each in (_VERBS.sub("", name), name)]
        vague = f"{_camel_case(owner)}Network" if helper.takes_self else "Network"
        wanted = [vague] if plain[0] in _VAGUE else [*plain, f"{plain[0]}Layer"]
        wanted.append(_camel_case(f"{owner}_{plain[0]}"))
        replaced = helper.is_top_level and not helper.is_needed_as_function

        def is_free(each: str) -> bool:
            taken = any((x, each) in self._chosen or each in x.identifiers for x in modules)
            is_own = replaced and each == helper.name
            return each.isidentifier() and not hasattr(builtins, each) and (is_own or not taken)

        numbered = (f"Layer{_camel_case(name)}{n}" for n in itertools.count(2))
        chosen = next(filter(is_free, itertools.chain(wanted, numbered)))
        self._chosen |= {(each, chosen) for each in modules}
        return chosen


def _camel_case(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in re.split(r"[\W_]+", name))


def stem(name: ast.expr | None) -> str:
    """The words of a TF1 name, without the parts that are filled in."""
    name = (sole_constant(name) or name) if isinstance(name, ast.Name) else name
    if name is None:
        return ""
    text = constant(name)
    if not isinstance(text, str):
        root = receiver(name) if isinstance(name, ast.Call) else name
        parts = [x.value for x in ast.walk(root or name) if isinstance(x, ast.Constant)]
        looked_up = any(isinstance(x, ast.Subscript) for x in ast.walk(root or name))
        text = "" if looked_up else "_".join(x for x in parts if isinstance(x, str))
        text = re.sub(r"%[\d.]*[a-z]|\{[^}]*\}", "_", text)
    return _word(text)


def _word(text: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text).lower()
    return re.sub(r"[\W_]+", "_", words, flags=re.A).strip("_")


def _variable(placed: Placed) -> str:
    """The user's name for the result, if that holds nothing else."""
    statement = statement_of(placed.site.node)
    target = statement.targets[0] if isinstance(statement, ast.Assign) else None
    if target is not None and is_own_attribute(target):
        return identifier(target)
    name = assigned_name(statement)
    return name.id if name and len(bindings_of(name)) == 1 else ""


def _name_passed(placed: Placed) -> ast.expr | None:
    """What a helper is told to call its layers, where that is not the name of its own scope."""
    helper = placed.site.helper
    given = helper.calls[placed.site.node].items() if helper else ()
    return next((x.value for key, x in given if re.match(r"(name|scope)(_|$)", key)), None)


def _candidates(project: Project, placed: Placed, own_block: ast.AST | None) -> list[str]:
    site = placed.site
    opened = [x.context_expr for each in placed.blocks if each is not own_block for x in each.items]
    scopes = [x for x in opened if project.called(x) == SCOPE or "name_scope" in project.called(x)]
    around = [y for x in scopes if (y := stem(argument(x, 0, "name_or_scope", "name")))]
    word = snake_case(site.helper.class_name) if site.helper else site.word
    given, variable = stem(site.name or _name_passed(placed)), _variable(placed).lstrip("_")
    is_weight = site.kind in (Kind.WEIGHT, Kind.VARIABLE)
    is_path = site.helper is not None and "/" in str(constant(site.name))
    if site.helper and placed.loops and word.endswith("_block"):
        return ["block", word]
    own = given if (len(given) > 1 and not is_path) or (given and is_weight) else word
    scoped = ["_".join([*around[start:], own]) for start in reversed(range(len(around)))]
    scoped = [re.sub(r"(^|_)([a-z\d_]+)_\2$", r"\1\2", each) for each in scoped]
    named = [variable] if len(variable) > 2 else []
    if site.kind is Kind.CELL:
        return [*named, own, *scoped]
    if is_weight:
        direct = isinstance(parent(site.node), ast.Assign)
        return [*([variable] if variable and direct else []), own, *scoped, f"{own}_weight"]
    if own != word or site.helper:
        first = [own, *scoped, *named]
    else:
        alone = around[-1:] if site.kind is Kind.LAYER else []
        first = [*alone, *scoped, *(named if site.kind is Kind.LAYER else []), word]
    return [*first, *(f"{each}_{word}" for each in (variable, given) if each and each != word)]


def name_attributes(
    project: Project,
    placed: Iterable[Placed],
    is_taken: Callable[[str], bool],
    own_block: ast.AST | None = None,
) -> None:
    """Each gets its first name that fits no other; else the one that TF1's numbering suggests."""
    wanted = {
        each: [x for x in _candidates(project, each, own_block) if _is_usable(x)] or ["part"]
        for each in placed
        if each.same_as is None and not each.attribute
    }
    counts = Counter(name for names in wanted.values() for name in set(names))
    for each in (x for x in wanted if x.blocks and x.blocks[-1] is not own_block):
        innermost = stem(argument(each.blocks[-1].items[0].context_expr, 0))
        counts[innermost] += innermost not in wanted[each]  # It names a layer only if it has one.
    chosen: set[str] = set()
    for each, names in wanted.items():
        scoped = max(names, key=lambda name: (name.count("_"), -names.index(name)))
        base = scoped if each.blocks else names[0]
        numbered = (f"{base}_{number}" for number in itertools.count(1))
        alone = [x for x in names if counts[x] == 1]
        last = [base] if counts[base] > 1 else [f"{base}_layer"]
        options = itertools.chain(alone, last, numbered)
        each.attribute = next(x for x in options if x not in chosen and not is_taken(x))
        chosen.add(each.attribute)


def _is_usable(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)

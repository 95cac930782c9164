"""Decides which of a function's layers and weights can be made before it runs."""

import ast
from dataclasses import dataclass, field

from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.indexing import walk
from tfmigrate.analysis.modules import (
    ancestors,
    bindings_of,
    contains,
    module_of,
    parent,
    position,
    taker_of,
)
from tfmigrate.analysis.node_forms import end_position, keyword_value
from tfmigrate.analysis.statements import in_body
from tfmigrate.rules.lift.candidates import plain_scope_name
from tfmigrate.rules.lift.helpers.helper import MODE_WORDS, Argument, Level
from tfmigrate.rules.lift.helpers.leaves import NAME_SCOPE, SCOPE, Kind, Site
from tfmigrate.rules.lift.helpers.models import is_constructing
from tfmigrate.rules.lift.helpers.needs import Loop, Needs, has_jumps
from tfmigrate.rules.lift.helpers.settings import Settings


@dataclass(eq=False)
class Placed:
    """A site whose object is an attribute: one, or one for each round of its loops."""

    site: Site
    needs: Needs = field(default_factory=Needs)
    loops: list[Loop] = field(default_factory=list)  # The outermost first.
    branches: list[tuple[ast.If, bool]] = field(default_factory=list)  # That are copied.
    guards: list[ast.AST] = field(default_factory=list)  # What else may keep it from running.
    blocks: list[ast.With] = field(default_factory=list)
    prefix: str | None = None  # For a weight that `build` adds: the scopes that it was in.
    same_as: "Placed | None" = None
    attribute: str = ""

    @property
    def in_build(self) -> bool:
        return self.prefix is not None or bool(self.needs.shapes)


class Placer:
    def __init__(self, settings: Settings, function: ast.FunctionDef) -> None:
        self.settings, self.project, self.function = settings, settings.project, function
        self.helper = settings.found.helpers.get(function)
        code = module_of(function).code_in[function]
        self._returns = [node for node in code if isinstance(node, ast.Return)]
        self._calls = sorted((x for x in code if isinstance(x, ast.Call)), key=end_position)

    def place(self, sites: list[Site], may_fail: set[Site]) -> list[Placed]:
        """`may_fail` are those whose own constructors look keys up."""
        leading = self._leading_weights(sites)
        found = (leading.get(each) or self._place(each, each in may_fail) for each in sites)
        return [each for each in found if each is not None]

    def _place(self, site: Site, may_fail: bool) -> Placed | None:
        placed = self._surroundings(site)
        is_local = keyword_value(site.node, "local") is not None
        # A traced constructor is where a weight belongs already.
        is_at_home = self.helper is None and is_constructing(self.function)
        if placed is None or is_local or (is_at_home and site.kind in (Kind.WEIGHT, Kind.VARIABLE)):
            return None
        if site.kind is Kind.VARIABLE:
            return self._place_variable(placed)
        if site.kind is Kind.CELL and keyword_value(site.node, "trainable"):
            return None
        made, passed, own = [], list(site.passed), Needs()
        for each in site.made:
            needs = self.settings.needs([each.value], self.function)
            optional = site.kind is Kind.LAYER and not site.is_identified_by(each)
            if optional and (not needs.movable or MODE_WORDS.search(each.keyword or "")):
                passed.append(each)
            else:
                made.append(each)
                own |= needs
        is_simple = own.level is Level.FIXED and not placed.loops and self.helper is not None
        if site.kind is Kind.WEIGHTLESS and not is_simple:
            return None
        placed.needs |= own
        placed.needs.may_fail |= may_fail
        if not placed.needs.movable or self._may_fail_early(placed, made):
            return None
        site.made, site.passed = made, passed
        return placed

    def _place_variable(self, placed: Placed) -> Placed | None:
        """Its first value becomes a function, which must read the same when it is called."""
        site = placed.site
        if placed.loops or not site.node.args:
            return None
        first, *others = (each.value for each in site.made)
        value = self.settings.needs([first], self.function, with_ops=True)
        reads = (x for x in walk(first) if isinstance(x, ast.Name))
        copied = (x for each in value.statements for x in walk(each) if isinstance(x, ast.Call))
        if any(len(bindings_of(x)) > 1 for x in reads) or any(
            map(self.settings.calls.makes_tensor, copied)
        ):
            return None
        if value.statements and self.helper is None:
            return None  # Other methods' variables come to the same constructor.
        value.may_fail &= bool(value.statements)
        placed.needs |= value
        placed.needs |= self.settings.needs(others, self.function)
        is_safe = placed.needs.movable and not self._may_fail_early(placed, site.made[1:])
        return placed if is_safe else None

    def _surroundings(self, site: Site) -> Placed | None:
        """None unless it runs at most once, or once in each round of loops that can be copied."""
        placed, inner = Placed(site), site.node
        heads: list[ast.expr] = []
        above: ast.AST
        for above in ancestors(site.node):
            if above is self.function:
                break
            if isinstance(above, ast.If) and inner is not above.test:
                if self.settings.is_copied(above):
                    placed.branches.append((above, in_body(above, inner)))
                    heads.append(above.test)
                else:
                    placed.guards.append(above.test)
            elif loop := _loop_of(above, inner):
                if not self.settings.is_copied(loop):
                    return None
                placed.loops.insert(0, loop)
                heads.append(loop.iter)
                placed.guards += [above] if isinstance(above, ast.For) and has_jumps(above) else []
            elif isinstance(above, ast.With) and isinstance(inner, ast.stmt):
                placed.blocks.insert(0, above)
            elif isinstance(above, ast.IfExp | ast.BoolOp | ast.Try):
                placed.guards.append(getattr(above, "test", above))
            elif not self._runs_once(above, inner):
                return None
            inner = above  # type: ignore[assignment]
        for early in self._returns:
            together = any(contains(loop, early) for loop in placed.loops)
            if (together or end_position(early) < position(site.node)) and not _apart(
                early, placed
            ):
                placed.guards.append(getattr(parent(early), "test", early))
        placed.needs = self.settings.needs(heads, self.function)
        in_brackets = any(isinstance(each, ast.comprehension) for each in placed.loops)
        return None if in_brackets and len(placed.loops) > 1 else placed

    def _runs_once(self, above: ast.AST, inner: ast.AST) -> bool:
        if isinstance(above, ast.Lambda):
            return self.project.called(taker_of(above)) == "tf.cond"
        if isinstance(above, ast.For):
            return inner is above.iter
        repeating = ast.While | ast.comprehension | ast.ListComp | ast.SetComp | ast.DictComp
        return not isinstance(above, repeating | ast.GeneratorExp | ast.Match | ast.ExceptHandler)

    def _may_fail_early(self, placed: Placed, made: list[Argument]) -> bool:
        """A constructor computes the arguments even where the code would not have got to them."""
        if not placed.guards:
            return False
        tests = [x for x in placed.guards if isinstance(x, ast.expr)]
        tested = {x.id for test in tests for x in walk(test) if isinstance(x, ast.Name)}
        as_given = placed.site.kind is not Kind.HELPER and not placed.loops
        computed = [
            each.value for each in made if not (as_given and isinstance(each.value, ast.Name))
        ]
        names = self.settings.needs(computed, self.function).names
        copied = (x for each in placed.needs.statements for x in walk(each))
        names |= {x.id for x in copied if isinstance(x, ast.Name)} & placed.needs.names
        heads = [each.iter for each in placed.loops]
        names |= self.settings.needs(heads, self.function).names
        rounds = {x.id for each in placed.loops for x in walk(each.target) if hasattr(x, "id")}
        return placed.needs.may_fail or not tested.isdisjoint(names - rounds)

    def _leading_weights(self, sites: list[Site]) -> dict[Site, Placed]:
        """Those that `build` can add, since nothing else is made before them."""
        found: dict[Site, Placed] = {}
        if self.helper is None or self.project.mentions("custom_getter", "bfloat16_scope"):
            return found
        weights = {x.node: x for x in sites if x.kind in (Kind.WEIGHT, Kind.VARIABLE)}
        has_opened = False
        for call in self._calls:
            if self.helper.scope and contains(self.helper.scope.switch or self.function.args, call):
                continue
            if isinstance(parent(call), ast.withitem):
                is_own = self.helper.scope and parent(parent(call)) is self.helper.scope.block
                has_opened |= not is_own
            elif call in weights:
                placed = self._as_built(weights[call], has_opened)
                if placed is None:
                    break
                found[placed.site] = placed
            elif self.settings.calls.is_scoped(call):
                break
        return found

    def _as_built(self, site: Site, has_opened: bool) -> Placed | None:
        assert self.helper is not None
        placed = self._surroundings(site)
        if placed is None or placed.guards or placed.loops or keyword_value(site.node, "local"):
            return None
        if site.kind is Kind.VARIABLE and has_opened:
            return None
        placed.prefix = ""
        for block in placed.blocks:
            opened = {self.project.called(each.context_expr) for each in block.items}
            if self.helper.scope and block is self.helper.scope.block:
                continue
            if opened == {SCOPE} and (name := plain_scope_name(block)) and site.name:
                placed.prefix += f"{name}/"
            elif not opened <= {"tf.control_dependencies", "tf.name_scope", NAME_SCOPE}:
                return None
        values = [each.value for each in site.made]
        placed.needs |= self.settings.needs(values, self.function, with_ops=True)
        return placed if placed.needs.movable else None


def _loop_of(above: ast.AST, inner: ast.AST) -> Loop | None:
    if isinstance(above, ast.For) and inner in above.body:
        return above
    if isinstance(above, ast.ListComp) and inner is above.elt and len(above.generators) == 1:
        return None if above.generators[0].ifs else above.generators[0]
    return None


def _apart(early: ast.Return, placed: Placed) -> bool:
    """Whether the `return` is in the other branch of an `if`, or holds the site itself."""
    return contains(early, placed.site.node) or any(
        contains(branch, early) and in_body(branch, early) != taken and not placed.loops
        for branch, taken in placed.branches
    )


def share_objects(
    settings: Settings, placed: list[Placed], unshared: set[Site], first: dict[object, Placed]
) -> None:
    """Two sites with one name in one scope found the same weights, so one object serves both."""
    for each in placed:
        site = each.site
        if each.loops or each.prefix is not None or site in unshared or not _is_named(site):
            continue
        opened = [x.context_expr for block in each.blocks for x in block.items]
        scopes = [_scope_key(x) for x in opened if not _is_unrelated(settings, x)]
        made = [(x.keyword, ast.unparse(x.value)) for x in site.made]
        read = [x for one in site.made for x in walk(one.value) if isinstance(x, ast.Name)]
        if any(len(bindings_of(name)) > 1 for name in read):
            continue
        variables = [tuple(bindings_of(name)) for name in read]
        earlier = first.setdefault((site.maker, site.helper, *scopes, *made, *variables), each)
        if earlier is not each and set(earlier.branches) <= set(each.branches):
            each.same_as = earlier
            if not earlier.guards and earlier in placed:
                site.passed = [x for x in site.passed if not _only_reuses(site, x)]


def _is_named(site: Site) -> bool:
    if site.kind not in (Kind.LAYER, Kind.HELPER) or site.name is None:
        return False
    if site.helper and site.helper.scope and site.helper.scope.is_name_scope:
        return False
    name = site.name.values[-1] if isinstance(site.name, ast.BoolOp) else site.name
    return isinstance(constant(name), str) and constant(name) != ""


def _is_unrelated(settings: Settings, opening: ast.expr) -> bool:
    name = settings.project.called(opening)
    return name.startswith("tf.") or name.endswith((".name_scope", ".arg_scope"))


def _scope_key(opening: ast.expr) -> object:
    name = constant(opening.args[0]) if isinstance(opening, ast.Call) and opening.args else None
    is_scope = isinstance(opening, ast.Call) and ast.unparse(opening.func).endswith(
        "variable_scope"
    )
    return name if is_scope and isinstance(name, str) and name else opening


def _only_reuses(site: Site, passed: Argument) -> bool:
    scope = site.helper.scope if site.helper else None
    by_base = site.kind is Kind.LAYER or (scope is not None and scope.reusing is not None)
    return by_base and passed.keyword == "reuse" and constant(passed.value) is True

"""How the rounds of a loop find their own layers."""

import ast
from dataclasses import dataclass

from tfmigrate.analysis.indexing import walk
from tfmigrate.analysis.modules import bindings_of, contains, function_of, module_of, parent
from tfmigrate.analysis.node_forms import identifier
from tfmigrate.editing import text as texts
from tfmigrate.editing.editor import Editor
from tfmigrate.rules.lift.helpers.needs import Loop
from tfmigrate.rules.lift.helpers.placing import Placed
from tfmigrate.rules.lift.helpers.planning import Plan

_MOST_ZIPPED = 3


@dataclass
class Rounds:
    key: str  # The variable that tells them apart.
    from_zero: bool = True
    is_added: bool = False  # The loop gets an `enumerate` for it.
    items: dict[Placed, str] | None = None  # The loop goes over the layers instead.
    still_counts: bool = False  # Those stand inside its `enumerate`.


class Loops:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._words = {
            identifier(x) for x in walk(plan.function) if isinstance(x, ast.Name | ast.arg)
        }
        loops = dict.fromkeys(loop for each in plan.placed for loop in each.loops)
        self.rounds = {loop: self._rounds(loop) for loop in loops}

    def _rounds(self, loop: Loop) -> Rounds:
        head, target = loop.iter, loop.target
        called = identifier(head.func) if isinstance(head, ast.Call) and not head.keywords else ""
        if called == "enumerate" and isinstance(target, ast.Tuple):
            target = target.elts[0]
        elif called not in ("range", "xrange"):
            called = ""
        if called and isinstance(head, ast.Call) and isinstance(target, ast.Name):
            scope = loop if isinstance(loop, ast.For) else parent(loop)
            if not any(x is not target and contains(scope, x) for x in bindings_of(target)):
                return Rounds(target.id, len(head.args) == 1)
        return Rounds(self._free("i", "j", "k", "index", "position"), is_added=True)

    def _free(self, *wanted: str) -> str:
        options = [*wanted, *(f"{wanted[0]}{'_' * n}" for n in range(1, 9))]
        chosen = next(each for each in options if each not in self._words)
        self._words.add(chosen)
        return chosen

    def is_list(self, placed: Placed) -> bool:
        """Else the layers are in a dict."""
        loop = placed.loops[0]
        skips = any(contains(loop, branch) for branch, _ in placed.branches)
        rounds = self.rounds[loop]
        return len(placed.loops) == 1 and not skips and (rounds.from_zero or bool(rounds.items))

    def go_over_layers(self, is_taken: set[str]) -> None:
        """Where nothing else needs a loop's items, as in `for block in self.blocks`."""
        remains = self.plan.remains
        for loop, rounds in self.rounds.items():
            inside = [each for each in self.plan.placed if loop in each.loops]
            plain = all(
                each.loops == [loop]
                and not any(contains(loop, branch) for branch, _ in each.branches)
                and _plural(each.attribute) not in is_taken
                for each in inside
            )
            if not plain or len(inside) > _MOST_ZIPPED:
                continue
            read = {y for x in remains.reads() if isinstance(x, ast.Name) for y in bindings_of(x)}
            counts = not read.isdisjoint(walk(loop.target)) and not rounds.is_added
            target, items = _without_count(loop) if counts else (loop.target, loop.iter)
            if not read.isdisjoint(walk(target)):
                continue
            rounds.still_counts = counts
            module = module_of(function_of(loop.iter))
            self._words |= module.scope.bindings.keys() & {x.attribute for x in inside} - {
                x.site.word for x in inside
            }
            rounds.items = {x: self._free(x.attribute, f"{x.attribute}_layer") for x in inside}
            for each in inside:
                each.attribute = _plural(each.attribute)
            remains.removed.add(items)
        remains.remove_unused()

    def reference(self, placed: Placed) -> str:
        """How `call` writes the object."""
        placed = placed.same_as or placed
        rounds = [self.rounds[loop] for loop in placed.loops]
        if rounds and rounds[0].items:
            return rounds[0].items[placed]
        index = f"[{', '.join(each.key for each in rounds)}]" if rounds else ""
        return f"self.{placed.attribute}{index}"

    def head(self, loop: Loop, target: str, items: str, with_key: bool) -> str:
        """The text after `for`."""
        rounds = self.rounds.get(loop)
        if rounds is None or not (rounds.is_added and with_key):
            return f"{target} in {items}"
        target, items = (texts.parenthesized(x, texts.ARGUMENT) for x in (target, items))
        return f"{rounds.key}, {target} in enumerate({items})"

    def rewrite(self, editor: Editor, loop: Loop) -> None:
        rounds = self.rounds[loop]
        if rounds.items:
            lists = ", ".join(f"self.{each.attribute}" for each in rounds.items)
            target = ", ".join(rounds.items.values())
            items = f"zip({lists})" if len(rounds.items) > 1 else lists
        elif rounds.is_added:
            head = self.head(loop, editor.text(loop.target), editor.text(loop.iter), True)
            target, _, items = head.partition(" in ")
        else:
            return
        old = _without_count(loop) if rounds.still_counts else (loop.target, loop.iter)
        is_bare = rounds.still_counts and "," in target
        for node, text in zip(old, (f"({target})" if is_bare else target, items), strict=True):
            editor.replace_between(*editor.module.span(node), text)


def _without_count(loop: Loop) -> tuple[ast.expr, ast.expr]:
    """A loop's target and what it goes over, inside the `enumerate` if it has one."""
    match loop.target, loop.iter:
        case ast.Tuple([_, item]), ast.Call(ast.Name("enumerate"), [items, *_]):
            if not isinstance(items, ast.GeneratorExp | ast.Starred):  # It owns the parentheses.
                return item, items
    return loop.target, loop.iter


def _plural(name: str) -> str:
    return (
        f"{name}s"
        if name.endswith(("block", "cell", "layer", "head", "unit"))
        else f"{name}_layers"
    )

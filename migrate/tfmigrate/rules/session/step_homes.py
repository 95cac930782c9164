"""Gives each step a name and a home.

A step becomes a method of the model's class if it computes that model's attributes, a method of
the program's own class if it computes that object's, and else a function near what it reads.
"""

import ast
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.graph_building import is_traced
from tfmigrate.analysis.modules import (
    Definition,
    FunctionNode,
    ancestors,
    assigned_value,
    block_of,
    contains,
    followed,
    function_of,
    is_elif,
    module_of,
    parameters,
    parent,
    reaching,
    statement_of,
)
from tfmigrate.analysis.node_forms import end_position, identifier, positional
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context, constant
from tfmigrate.rules.session.codes import CHOSEN_BY_CALLER
from tfmigrate.rules.session.edits import insert_definition
from tfmigrate.rules.session.model_blocks import Assembly, is_reserved, owner_of, reads_in
from tfmigrate.rules.session.step_calls import Run, is_optional, parameters_for
from tfmigrate.rules.session.step_names import step_names

Spelling = Callable[[ast.Name], str]


@dataclass(eq=False)
class Place:
    """Where the step of a run goes."""

    home: Any  # An `Assembly`, a method that it follows, or a statement that it precedes.
    own: str = ""  # The first parameter of a method.
    passed: list[ast.Name] = field(default_factory=list)  # What it would not see from there.
    is_closure: bool = False

    @property
    def space(self) -> Any:
        """What its name must be unique in."""
        if isinstance(self.home, Assembly):
            return self.home
        return function_of(self.home) if self.is_closure else parent(self.home)


@dataclass(eq=False)
class Step:
    runs: list[Run]
    inputs: dict[str, str] = field(default_factory=dict)
    name: str = ""
    code: str = ""


class Steps:
    def __init__(self, context: Context, found: list[Assembly], runs: list[Run]) -> None:
        self.context, self.project, self.assemblies = context, context.project, found
        self.counts = [run for run in runs if self._only_counts(run)]
        self.runs = sorted(runs, key=lambda run: end_position(run.call))
        self.places = {run: self._place(run) for run in self.runs if run not in self.counts}
        self.definitions: dict[Any, list[str]] = defaultdict(list)
        alike = defaultdict(list)
        for run, place in self.places.items():
            passed = tuple(map(identifier, place.passed))
            alike[place.space, place.own, passed, run.shape].append(run)
        steps = [Step(each) for each in alike.values()]
        self.steps = {run: step for step in steps for run in step.runs}
        self._choose_inputs(steps)
        self._choose_names(steps)

    def _only_counts(self, run: Run) -> bool:
        """Reading a counter takes no step, unless callbacks would hear of it."""
        made = followed(run.fetches)
        name, first = self.project.called(made), constant(positional(made))
        is_counter = name.endswith(".get_global_step") or (
            name == "keras_support.v1.new_weight" and type(first) is int
        )
        is_plain = is_counter and not (run.feed or run.builder or run.updates)
        watched = self.project.calls_of("keras_support.v1.Monitor")
        return is_plain and not watched and not is_traced(self.project, run.call)

    def _place(self, run: Run) -> Place:
        place = self._home(run)
        unseen = [x for x in run.reads if not self._sees(place, x)]
        place.passed = list({read.id: read for read in unseen}.values())
        return place

    def _home(self, run: Run) -> Place:
        names, inner = set(map(identifier, run.reads)), ast.walk(run.fetches)
        is_nest = any(self.project.called(x) == tf1_names.COMPILED_STEP for x in inner)
        for each in self.assemblies:
            is_free = not (is_nest or "self" in names or each.holds(run.call))
            if is_free and each.is_in_sight(run.call) and any(map(each.is_part, run.reads)):
                return Place(each, "self")
        if method := _method_around(run):
            return Place(method, parameters(method)[0].arg)
        if beside := self._place_beside(run):
            return Place(beside, is_closure=True)
        return Place(self._place_above(run))

    def _sees(self, place: Place, read: ast.Name) -> bool:
        home = place.home
        if isinstance(home, Assembly):
            is_own = home.is_part(read) or (read.id == home.name and owner_of(read) is home.scope)
            return is_own or not self._is_local(read)
        return place.is_closure or read.id == place.own or not self._is_local(read)

    def _is_local(self, read: ast.Name) -> bool:
        """Whether `read` is of a function's variable, or will be once the block has moved."""
        owner = owner_of(read)
        held = (each for each in self.assemblies if each.holds(read))
        moves = any(each.is_made(read) or read.id == each.name for each in held)
        return moves or (owner is not None and owner.parent is not None)

    def _place_beside(self, run: Run) -> Any:
        """Where a step that reads its function's variables goes: above it, or above its loop."""
        function, local = function_of(run.call), list(filter(self._is_local, run.reads))
        if not local or isinstance(function, ast.Module | ast.Lambda):
            return None
        if any(each.holds(run.call) for each in self.assemblies):
            return None
        if not all(map(_is_of_function, local)):
            return None
        place = statement_of(run.call)
        for around in takewhile(lambda each: each is not function, ancestors(run.call)):
            if isinstance(around, ast.For | ast.While):
                place = around
        while is_elif(place):
            place = parent(place)
        return place

    def _place_above(self, run: Run) -> Any:
        place = top_level(run.call)
        held = (each for each in self.assemblies if each.holds(run.call))
        return next((top_level(each.construction) for each in held), place)

    def _choose_inputs(self, steps: list[Step]) -> None:
        for step in steps:
            if all(map(self._can_name_inputs, step.runs)):
                run = step.runs[0]
                reads = reads_in([run.fetches, *(x for each in step.runs for x in each.keys)])
                home = self.places[run].home
                seen = {x.id for x in reads if not (isinstance(home, Assembly) and home.is_part(x))}
                names = {each.name for each in self.assemblies}
                step.inputs = parameters_for(step.runs, seen | names)
        # Runs that share a feed spell its keys alike.
        tables = defaultdict(list)
        for run in self.steps:
            tables[run.table or run].append(run)
        while unlike := [x for x in tables.values() if len({*map(self._key_names, x)}) > 1]:
            for run in (run for each in unlike for run in each):
                self.steps[run].inputs = {}

    def _key_names(self, run: Run) -> tuple[str | None, ...]:
        return tuple(self.steps[run].inputs.get(ast.dump(key)) for key in run.keys)

    def _can_name_inputs(self, run: Run) -> bool:
        place, reads = self.places[run], reads_in(run.keys)
        if place.is_closure and not all(map(_is_of_function, filter(self._is_local, reads))):
            return False
        is_settled = run.table is run.feed or all(len(reaching(x)) == 1 for x in reads)
        return run.has_known_feed and is_settled and all(self._sees(place, x) for x in reads)

    def _choose_names(self, steps: list[Step]) -> None:
        """The step with the fewest results has the shortest name."""
        taken: dict[Any, set[str]] = defaultdict(set)
        for step in sorted(steps, key=lambda x: len(_leaves(x.runs[0].fetches))):
            run = step.runs[0]
            space, module = self.places[run].space, module_of(run.call)
            if isinstance(space, Assembly):
                used = taken[space] | {*space.attributes.values()}
            elif isinstance(space, ast.ClassDef):
                family = self._family(space)
                nodes = (node for each in family for node in ast.walk(each))
                used = {getattr(x, "attr", None) or getattr(x, "name", "") for x in nodes}
                used = used.union(*(taken[each] for each in family))
            else:
                used = taken[space] | taken[module.tree] | module.identifiers
                used |= taken[module] if space is module.tree else set()
            names = step_names(run.fetches, run.call, list(step.inputs.values()))
            step.name = next(x for x in names if x not in used and not is_reserved(self.project, x))
            taken[space].add(step.name)
            if self.places[run].is_closure:
                taken[module].add(step.name)

    def _family(self, owner: ast.ClassDef) -> set[ast.ClassDef]:
        heirs = [x for x in self.project.all(ast.ClassDef) if owner in self.project.lineage(x)]
        return {x for each in heirs for x in self.project.lineage(each)}

    def moved_reads(self) -> dict[ast.Name, str]:
        """How the reads that leave their place are spelled in their steps; "" if as elsewhere."""
        found: dict[ast.Name, str] = {}
        for run, place in self.places.items():
            keys = reads_in(run.keys) if self.steps[run].inputs else []
            for read in [*run.reads, *keys]:
                is_passed = read.id in map(identifier, place.passed)
                found.setdefault(read, read.id if is_passed else self._in_step(place, read))
        return found

    def _in_step(self, place: Place, read: ast.Name) -> str:
        home = place.home
        if not isinstance(home, Assembly) or owner_of(read) is not home.scope:
            return ""
        if home.is_part(read):
            return f"self.{home.attributes[read.id]}"
        return "self" if read.id == home.name else ""

    def write(self, spelled: Spelling) -> None:
        """`spelled` gives a name as it is written where it stands, once the blocks have moved."""
        for run in self.runs:
            editor = self.context.editor(run.call)
            if run in self.counts:
                editor.replace(run.call, f"{texts.parenthesized(editor.text(run.fetches))}.numpy()")
                continue
            step, place = self.steps[run], self.places[run]
            step.code = step.code or self._definition(step, run, spelled)
            self._define(step, place)
            owner = place.home.name if isinstance(place.home, Assembly) else place.own
            callee = f"{owner}.{step.name}" if owner else step.name
            run.write(editor, callee, list(map(spelled, place.passed)), step.inputs)
            if _is_chosen(run.fetches) and (place.passed or place.is_closure):
                message = f"this step computes `{identifier(run.fetches)}`"
                self.context.report(CHOSEN_BY_CALLER, run.step, message)

    def _definition(self, step: Step, run: Run, spelled: Spelling) -> str:
        editor, place = self.context.editor(run.call), self.places[run]
        keys = {ast.dump(key): key for each in step.runs for key in each.keys}

        def support(name: str) -> str:
            return self.context.support(place.home.block if is_held else place.home, name)

        def key_text(key: ast.expr) -> str:
            text = module_of(key).source(key)
            for root in reads_in([key]):
                text = (self._in_step(place, root) or spelled(root)) + text[len(root.id) :]
            return text

        is_held, lines = isinstance(place.home, Assembly), []
        if step.inputs:
            pairs = ", ".join(f"{key_text(keys[x])}: {name}" for x, name in step.inputs.items())
            lines.append(f"{support('v1.take_inputs')}({{{pairs}}})")
        if run.updates:
            lines.append(f"{support('v1.run_updates')}({run.updated(editor)})")
        if run.results:
            lines.append(f"return {run.returned(editor)}")
        if run.builder is not None:
            header, fed = f"with {editor.text(run.builder)}.tracing()", bool(step.inputs)
            lines[fed:] = [editor.nested(header, *lines[fed:])]
        inputs = [f"{y}=None" if is_optional(step.runs, x) else y for x, y in step.inputs.items()]
        arguments = [*filter(None, [place.own]), *map(identifier, place.passed), *inputs]
        header = f"def {step.name}({', '.join(arguments)})"
        return f"@{support('v1.compiled_step')}\n{editor.nested(header, *lines)}"

    def _define(self, step: Step, place: Place) -> None:
        """A closure is defined again wherever an earlier definition may not have run."""
        home = place.home
        if place.is_closure:
            around = [x for x in [home, *ancestors(home)] if isinstance(x, ast.stmt)]
            inside = takewhile(lambda each: each is not function_of(home), around)
            earlier = [y for x in inside for y in block_of(x)[: block_of(x).index(x) + 1]]
        else:
            earlier = [self.places[run].home for run in step.runs]
        if any(step.code in self.definitions.get(each, ()) for each in earlier):
            return
        if isinstance(place.space, ast.Module) and not isinstance(home, Definition):
            # Those of a script's own code go together.
            others = (x for x in self.definitions if x in place.space.body)
            home = next((x for x in others if not isinstance(x, Definition)), home)
            place.home = home
        self.definitions[home].append(step.code)

    def insert_definitions(self) -> None:
        """Those that no class has taken."""
        for home, definitions in self.definitions.items():
            if isinstance(parent(home), ast.ClassDef):
                self.context.editor(home).insert_after(home, "\n" + "\n\n".join(definitions))
            else:
                gap = "\n\n\n" if isinstance(parent(home), ast.Module) else "\n\n"
                insert_definition(self.context, home, gap.join(definitions))


def _leaves(fetches: ast.expr) -> list[ast.expr]:
    return getattr(fetches, "elts", [fetches])


def _is_of_function(read: ast.Name) -> bool:
    return isinstance(getattr(owner_of(read), "node", None), ast.FunctionDef)


def _is_chosen(fetches: ast.expr) -> bool:
    """Whether it is a parameter, a container that the program fills, or has several values."""
    if not isinstance(fetches, ast.Name):
        return False
    first, *others = reaching(fetches) or [fetches]
    listed = isinstance(assigned_value(first), ast.List | ast.Dict)
    return bool(others) or listed or isinstance(first, ast.arg)


def _method_around(run: Run) -> Any:
    """The method whose object the step reads."""
    for around in ancestors(run.call):
        if isinstance(around, FunctionNode) and is_method(around) and parameters(around):
            first = parameters(around)[0]
            if any(first in reaching(x) for x in run.reads if contains(around, x)):
                return around if isinstance(parent(parent(around)), ast.Module) else None
    return None


def top_level(node: ast.AST) -> Any:
    return [node, *ancestors(node)][-2]

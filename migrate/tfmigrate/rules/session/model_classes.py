"""Moves the code that builds a model into a class, and gives each step a name and a home.

A step becomes a method of that class if it computes the model's parts, a method of the program's
own class if it computes that object's attributes, and else a function near what it reads.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.graph_building import TRACING
from tfmigrate.analysis.modules import (
    Definition,
    FunctionNode,
    Module,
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
    position,
    reaching,
    scope_of,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import (
    end_position,
    identifier,
    method_name,
    positional,
    receiver,
)
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.session.codes import CHOSEN_BY_CALLER
from tfmigrate.rules.session.model_blocks import Assembly, assemblies, owner_of, reads_in
from tfmigrate.rules.session.step_names import step_name

_WIDTH = 88


@project_rule
def lift_models(context: Context) -> None:
    project = context.project
    made = project.calls_of(tf1_names.COMPILED_STEP)
    steps = [call for call in made if isinstance(positional(call), ast.Lambda)]
    marks = [call for call, _ in project.method_calls(TRACING)]
    if steps or marks:
        Lifting(context, assemblies(project)).convert(steps, marks)


class Lifting:
    def __init__(self, context: Context, found: list[Assembly]) -> None:
        self.context, self.assemblies = context, found
        self.steps: dict[Any, dict[str, str]] = defaultdict(dict)  # Each home's names, by code.
        self.definitions: dict[Any, list[str]] = defaultdict(list)
        self.settled: set[ast.AST] = set()  # Reads that no longer need their variable.
        self.taken: dict[Module, set[str]] = defaultdict(set)

    def convert(self, steps: list[ast.Call], marks: list[ast.Call]) -> None:
        for step in sorted(steps, key=end_position):
            self._lift_step(step)
        moved = [block for each in self.assemblies for block in each.blocks]
        for mark in marks:
            if not mark.args and parent(parent(mark)) not in moved:
                self.context.editor(mark).rename(mark.func, "tracing")
        for assembly in self.assemblies:
            self._lift_class(assembly)
        for home, definitions in self.definitions.items():
            editor, code = self.context.editor(home), "\n\n".join(definitions)
            if isinstance(parent(home), ast.ClassDef):
                editor.insert_after(home, f"\n{code}")
            elif isinstance(parent(home), ast.Module):
                _insert_definition(self.context, home, "\n\n\n".join(definitions))
            else:
                _insert_definition(self.context, home, code, blank_lines=1)

    def _lift_step(self, step: ast.Call) -> None:
        function: Any = step.args[0]
        run, editor = parent(step), self.context.editor(step)
        builder = receiver(function.body) if method_name(function.body) == TRACING else None
        fetches = function.body.args[0] if builder else function.body
        reads = [x for x in reads_in([function]) if _is_outer(x, function)]
        assembly = self._assembly_for(step, reads)
        method = None if assembly else _method_around(step, reads)
        own = parameters(method)[0].arg if method else "self"
        passed: dict[str, None] = {}
        for read in reads:
            if assembly and assembly.is_part(read) and not assembly.holds(read):
                self.settled.add(read)
                editor.replace(read, f"self.parts.{read.id}")
            elif assembly and read.id == assembly.name:
                editor.replace(read, "self")
            elif self._is_local(read) and not (method and read.id == own):
                passed[read.id] = None
        body = f"return {texts.parenthesized(editor.code(fetches), 0)}"
        if builder is not None:
            body = editor.nested(f"with {editor.text(builder)}.tracing()", body)
        if isinstance(fetches, ast.Name) and fetches.id in passed and _is_chosen(fetches):
            self.context.report(CHOSEN_BY_CALLER, step, f"this step computes `{fetches.id}`")
        beside = None if assembly or method else self._place_beside(step, reads)
        passed = {} if beside else passed
        arguments = [own, *passed] if assembly or method else list(passed)
        code = editor.nested(f"({', '.join(arguments)})", body)
        home = assembly or method or beside or self._place_for(step)
        name = self._define(home, step, step_name(fetches, run), code)
        callee = f"{assembly.name}.{name}" if assembly else f"{own}.{name}" if method else name
        self._name_inputs(run)
        opened = module_of(run).text.index("(", module_of(step).span(step)[1]) + 1
        comma = ", " if passed and run.keywords else ""
        comma = comma.rstrip() if module_of(run).text[opened] == "\n" else comma
        start = module_of(step).span(step)[0]
        editor.replace_between(start, opened, f"{callee}({', '.join(passed)}{comma}")

    def _is_local(self, read: ast.Name) -> bool:
        """Whether `read` is of a function's variable, or will be once the blocks have moved."""
        owner = owner_of(read)
        moves = any(each.holds(read) and each.is_made(read) for each in self.assemblies)
        return moves or (owner is not None and owner.parent is not None)

    def _place_beside(self, step: ast.Call, reads: list[ast.Name]) -> Any:
        """Where a step that reads its function's variables goes: above it, or above its loop."""
        function, local = function_of(step), list(filter(self._is_local, reads))
        if not local or isinstance(function, ast.Module | ast.Lambda):
            return None
        if any(each.holds(step) for each in self.assemblies):
            return None
        if not all(isinstance(getattr(owner_of(x), "node", None), ast.FunctionDef) for x in local):
            return None
        place = statement_of(step)
        for around in takewhile(lambda each: each is not function, ancestors(step)):
            if isinstance(around, ast.For | ast.While):
                place = around
        while is_elif(place):
            place = parent(place)
        return place

    def _place_for(self, step: ast.Call) -> Any:
        """The statement above which a function goes: those of a script's own code go together."""
        place = _top_level(step)
        earlier = [
            x for x in self.definitions if isinstance(x, ast.stmt) and parent(x) is parent(place)
        ]
        script = [x for x in earlier if not isinstance(x, Definition)]
        return script[0] if script and not isinstance(place, Definition) else place

    def _assembly_for(self, step: ast.Call, reads: list[ast.Name]) -> Assembly | None:
        for each in self.assemblies:
            owner = scope_of(step).owner_of(each.name)
            in_sight = owner is each.scope and not each.holds(step)
            if in_sight and any(map(each.is_part, reads)) and "self" not in map(identifier, reads):
                later = [
                    x for x in self.assemblies if x.scope is each.scope and x.name == each.name
                ]
                made = [x for x in later if position(x.construction) < position(step)]
                if len(later) == 1 or made[-1:] == [each]:
                    return each
        return None

    def _define(self, home: Any, step: ast.Call, wanted: str, code: str) -> str:
        """The name of the step with this code, which is defined unless its home has it already."""
        module = module_of(step)
        space = home if isinstance(home, Assembly) else parent(home)
        if not isinstance(space, Assembly | ast.ClassDef | ast.Module):
            return self._define_local(home, wanted, code)
        if code not in self.steps[space]:
            members = self._members(space) if isinstance(space, ast.ClassDef) else ()
            used = {*self.steps[space].values(), *members}
            name = _free(wanted, used | (module.identifiers if space is module.tree else set()))
            self.steps[space][code] = name
            self.definitions[home].append(self._definition(step, name, code))
        return self.steps[space][code]

    def _definition(self, near: ast.AST, name: str, code: str) -> str:
        return f"@{self.context.support(near, 'v1.compiled_step')}\ndef {name}{code}"

    def _define_local(self, place: ast.stmt, wanted: str, code: str) -> str:
        """It is defined again wherever an earlier definition may not have run."""
        known = self.steps[function_of(place)]
        if code not in known:
            used = {*known.values(), *self.steps[module_of(place).tree].values()}
            known[code] = _free(wanted, used | module_of(place).identifiers)
        definition = self._definition(place, known[code], code)
        around = [x for x in [place, *ancestors(place)] if isinstance(x, ast.stmt)]
        inside = takewhile(lambda each: each is not function_of(place), around)
        earlier = [x for each in inside for x in block_of(each)[: block_of(each).index(each) + 1]]
        if not any(definition in self.definitions.get(each, ()) for each in earlier):
            self.definitions[place].append(definition)
        return known[code]

    def _members(self, owner: ast.ClassDef) -> set[str]:
        """Every name that the class, its ancestors or its descendants may have."""
        project = self.context.project
        heirs = [each for each in project.all(ast.ClassDef) if owner in project.lineage(each)]
        family = {x for each in heirs for x in project.lineage(each)}
        nodes = [node for each in family for node in ast.walk(each)]
        names = {getattr(node, "attr", None) or getattr(node, "name", "") for node in nodes}
        return names | {name for each in family for name in self.steps.get(each, {}).values()}

    def _name_inputs(self, run: ast.Call) -> None:
        """Feed the parts of a model by their names."""
        for keyword in run.keywords:
            feed = followed(keyword.value)
            if feed is not keyword.value and not _is_only_fed(keyword.value):
                continue
            for key in feed.keys if isinstance(feed, ast.Dict) else []:
                if isinstance(key, ast.Name) and key not in self.settled:
                    owner = next((x for x in self.assemblies if x.is_part(key)), None)
                    if owner and not owner.holds(key):
                        self.settled.add(key)
                        self.context.editor(key).replace(key, self.context.literal(key, key.id))

    def _lift_class(self, assembly: Assembly) -> None:
        made, editor = assembly.construction, self.context.editor(assembly.construction)
        module = module_of(made)
        name = _free(_class_name(assembly), module.identifiers | self.taken[module])
        self.taken[module].add(name)
        methods: dict[str, str] = {}
        for block in assembly.blocks:
            method = _free("extend" if methods else "assemble", methods)
            methods[method] = self._lift_block(assembly, block, method)
        base = self.context.support(made, "v1.FedModel")
        members = "\n\n".join([*methods.values(), *self.definitions.pop(assembly, [])])
        code = editor.nested(f"class {name}({base})", members)
        editor.replace(made.value.func, name)  # type: ignore[attr-defined]
        _insert_definition(self.context, _top_level(made), code)

    def _lift_block(self, assembly: Assembly, block: ast.With, method: str) -> str:
        editor, unit = self.context.editor(block), module_of(block).indent_unit
        for read in reads_in(block.body):
            if read.id == assembly.name and owner_of(read) is assembly.scope:
                editor.replace(read, "self")
        needs = assembly.needs(block)
        passed = list(dict.fromkeys(x.id for x in needs if not assembly.is_part(x)))
        parts = list(dict.fromkeys(x.id for x in needs if x.id not in passed))
        kept = assembly.kept(block)
        lines = [f"{name} = self.parts.{name}" for name in parts]
        lines.append(editor.block(block.body, whole_lines=True))
        if kept:
            lines.append(_returned(kept, unit))
        call = [f"{assembly.name}.{method}({', '.join(passed)})"]
        wanted = [name for name in kept if self._is_wanted(assembly, block, name)]
        call += [f"{name} = {assembly.name}.parts.{name}" for name in wanted]
        editor.replace_lines(block, "\n".join(call))
        header = f"def {method}({', '.join(['self', *passed])})"
        return f"@{self.context.support(block, 'v1.traced')}\n{editor.nested(header, *lines)}"

    def _is_wanted(self, assembly: Assembly, block: ast.With, name: str) -> bool:
        """Whether the program still needs a variable of its own for this part."""
        reads = [x for x in assembly.later_reads(block, name) if x not in self.settled]
        others = [x for x in reads if not (assembly.holds(x) and assembly.is_part(x))]
        return bool(others) or assembly.is_imported(name)


def _is_chosen(fetches: ast.Name) -> bool:
    """Whether it is a parameter, a container that the program fills, or has several values."""
    first, *others = reaching(fetches) or [fetches]
    listed = isinstance(assigned_value(first), ast.List | ast.Dict)
    return bool(others) or listed or isinstance(first, ast.arg)


def _is_outer(read: ast.Name, function: ast.Lambda) -> bool:
    owner = owner_of(read)
    return owner is not None and not contains(function, owner.node)


def _method_around(step: ast.Call, reads: list[ast.Name]) -> Any:
    """The method whose object the step reads."""
    for around in ancestors(step):
        if isinstance(around, FunctionNode) and is_method(around) and parameters(around):
            first = parameters(around)[0].arg
            if any(x.id == first and getattr(owner_of(x), "node", None) is around for x in reads):
                return around if isinstance(parent(parent(around)), ast.Module) else None
    return None


def _top_level(node: ast.AST) -> Any:
    return [node, *ancestors(node)][-2]


def _is_only_fed(name: Any) -> bool:
    uses = uses_of(name, name.id)
    return all(isinstance(parent(use), ast.keyword) and parent(use).arg == "feed" for use in uses)


def _free(wanted: str, taken: Iterable[str]) -> str:
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}{number}" if wanted[0].isupper() else f"{wanted}_{number}"
    return name


def _class_name(assembly: Assembly) -> str:
    owner = getattr(assembly.scope.node, "name", "main")
    stem = module_of(assembly.construction).path.stem if owner in ("main", "run") else owner
    words = [word for word in re.split(r"[^A-Za-z0-9]+", stem) if word and word != "model"]
    if sum(map(str.isdigit, words)):  # What comes before a lesson's number is no part of its name.
        words = words[max(i for i, word in enumerate(words) if word.isdigit()) + 1 :] or words
    name = "".join(word[0].upper() + word[1:] for word in words).lstrip("0123456789")
    return f"{name[:1].upper()}{name[1:]}Model"


def _returned(names: list[str], unit: str) -> str:
    pairs = [f"{name}={name}" for name in names]
    line = f"return dict({', '.join(pairs)})"
    if len(line) + 2 * len(unit) <= _WIDTH:
        return line
    return "return dict(\n" + "".join(f"{unit}{pair},\n" for pair in pairs) + ")"


def _insert_definition(context: Context, before: ast.stmt, code: str, blank_lines: int = 2) -> None:
    """Put a definition above a statement, with blank lines on either side."""
    editor = context.editor(before)
    above = editor.module.text[: editor.comments_start(before)]
    blank = len(above) - len(above.rstrip("\n")) - 1
    first = before is block_of(before)[0] and blank_lines == 1
    missing = 0 if first else max(blank_lines - blank, 0)
    editor.insert_before(before, "\n" * missing + code + "\n" * blank_lines)

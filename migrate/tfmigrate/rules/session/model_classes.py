"""Moves the code that builds a model into the constructor of a class, and its steps beside it."""

import ast
import itertools
import re
from collections.abc import Iterator

from tfmigrate.analysis.graph_building import TRACING
from tfmigrate.analysis.modules import ancestors, function_of, module_of, parent, scope_of
from tfmigrate.analysis.node_forms import positional
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.session.codes import STAYS_TRACED
from tfmigrate.rules.session.edits import insert_definition
from tfmigrate.rules.session.model_blocks import (
    Assembly,
    assemblies,
    is_imported,
    is_in_text,
    owner_of,
)
from tfmigrate.rules.session.step_calls import Run
from tfmigrate.rules.session.step_homes import Steps, top_level


@project_rule
def make_classes(context: Context) -> None:
    project = context.project
    made = project.calls_of(tf1_names.COMPILED_STEP)
    runs = [Run(project, call) for call in made if isinstance(positional(call), ast.Lambda)]
    marks = [call for call, _ in project.method_calls(TRACING) if not call.args]
    if not (runs or marks):
        return
    found = assemblies(project)
    _report_obstacles(context, found)
    found = [each for each in found if not each.obstacle]
    steps = Steps(context, found, runs)
    moved = steps.moved_reads()
    classes = [_ModelClass(context, each, moved, found) for each in found]
    spellings = {read: text for each in classes for read, text in each.spellings.items()}
    for read, text in (spellings | {x: y for x, y in moved.items() if y}).items():
        if text != read.id:
            context.editor(read).replace(read, text)
    for mark in marks:
        if not any(parent(parent(mark)) is each.block for each in found):
            context.editor(mark).rename(mark.func, "tracing")
    steps.write(lambda read: spellings.get(read, read.id))
    # A block inside another is written first.
    for model in sorted(classes, key=lambda x: -len(list(ancestors(x.assembly.block)))):
        model.write(steps.definitions.pop(model.assembly, []))
    steps.insert_definitions()


def _report_obstacles(context: Context, found: list[Assembly]) -> None:
    """`own_classes` speaks for a model that a constructor makes."""
    known = {each.construction: each.obstacle for each in found}
    for call in context.project.calls_of(tf1_names.MODEL):
        cause = known.get(parent(call), "it is not one stretch of the function that makes it")
        is_old = context.run.originals[module_of(call).path].is_converted
        if cause and not is_old and getattr(function_of(call), "name", "") != "__init__":
            message = f"the code that builds this model stays in place, since {cause}"
            context.report(STAYS_TRACED, call, message)


class _ModelClass:
    def __init__(
        self,
        context: Context,
        assembly: Assembly,
        moved: dict[ast.Name, str],
        every: list[Assembly],
    ) -> None:
        self.context, self.assembly = context, assembly
        self.others = [x for x in every if x is not assembly]
        self.editor = context.editor(assembly.block)
        self.passed = list(dict.fromkeys(read.id for read in assembly.needs))
        self.spellings = dict.fromkeys(assembly.test_reads, "test")
        self.stored: list[str] = []  # Variables of the constructor, which it stores as it ends.
        self.copied: list[str] = []  # Attributes for which the program still needs a variable.
        for use in assembly.uses(assembly.name):
            if assembly.holds(use) and not _is_header(assembly, use):
                self.spellings[use] = "self"
        for name, attribute in assembly.attributes.items():
            self._spell_inside(name, attribute)
            self._spell_outside(name, attribute, moved)

    def _spell_inside(self, name: str, attribute: str) -> None:
        assembly = self.assembly
        everywhere = [*assembly.scope.bindings[name], *assembly.uses(name)]
        nodes = list(filter(assembly.holds, everywhere))
        names = [x for x in nodes if isinstance(x, ast.Name) and _can_say_self(assembly, x)]
        if name in self.passed or len(names) < len(nodes):
            self.stored.append(name)
        else:
            self.spellings |= dict.fromkeys(names, f"self.{attribute}")

    def _spell_outside(self, name: str, attribute: str, moved: dict[ast.Name, str]) -> None:
        assembly = self.assembly
        reads = [x for x in assembly.later_reads(name) if not moved.get(x, "").startswith("self")]
        if is_imported(assembly.project, assembly.scope, name) or not all(
            assembly.is_part(x)
            and assembly.is_in_sight(x)
            and isinstance(x.ctx, ast.Load)
            and not is_in_text(x)
            and not any(other.holds(x) for other in self.others)  # It is passed by its name.
            for x in reads
        ):
            self.copied.append(name)
        else:
            self.spellings |= dict.fromkeys(reads, f"{assembly.name}.{attribute}")

    def write(self, steps: list[str]) -> None:
        assembly, editor, attributes = self.assembly, self.editor, self.assembly.attributes
        made, block, name = assembly.construction, assembly.block, self._name()
        assert isinstance(made.value, ast.Call)
        body = [editor.block(block.body, whole_lines=True)]
        body += [f"self.{attributes[each]} = {each}" for each in self.stored]
        copies = [f"{each} = {assembly.name}.{attributes[each]}" for each in self.copied]
        test = {"test": "self"} if assembly.test_reads else {}
        arguments = ", ".join([*test.values(), *self.passed])
        signature = ", ".join(["self", *test, *self.passed])
        if assembly.builds_at_once:
            options = ", ".join(map(editor.text, made.value.keywords))
            body.insert(0, f"super().__init__({options})")
            method = editor.nested(f"def __init__({signature})", *body)
            scope = f"with {editor.text(parent(made).items[0].context_expr)}"
            call = editor.nested(scope, f"{assembly.name} = {name}({arguments})")
            editor.remove(parent(made))
        else:
            method = editor.nested(f"def assemble({signature})", *body)
            method = f"@{self.context.support(block, 'v1.traced')}\n{method}"
            call = f"{assembly.name}.assemble({arguments})"
            editor.replace(made.value.func, name)
        base = self.context.support(made, "v1.FedModel")
        code = editor.nested(f"class {name}({base})", "\n\n".join([method, *steps]))
        editor.replace_lines(block, "\n".join([call, *copies]))
        first = block if assembly.builds_at_once else parent(made)
        insert_definition(self.context, first if assembly.is_local else top_level(first), code)

    def _name(self) -> str:
        module = module_of(self.assembly.block)
        known = self.context.run.generated_names.setdefault(module.path, set())
        taken = module.identifiers | (set() if self.assembly.is_local else known)
        name = next(each for each in _class_names(self.assembly) if each not in taken)
        known.add(name)
        return name


def _is_header(assembly: Assembly, use: ast.Name) -> bool:
    return parent(parent(use)) is assembly.block.items[0].context_expr


def _can_say_self(assembly: Assembly, name: ast.Name) -> bool:
    other = scope_of(name).owner_of("self")
    is_hidden = other is not None and assembly.holds(other.node)
    is_inner = owner_of(name) is not assembly.scope or isinstance(parent(name), ast.NamedExpr)
    return not (is_hidden or is_inner or is_in_text(name))


def _class_names(assembly: Assembly) -> Iterator[str]:
    """After its function or its file, then after what it makes."""
    owner = getattr(assembly.scope.node, "name", "main").strip("_")
    file = module_of(assembly.construction).path.stem
    stem = file if owner in ("main", "run", "init") else re.sub(r"^test(?=[A-Z_])", "", owner)
    yield _class_name(stem)
    for each in [*reversed(assembly.attributes), file]:
        yield _class_name(f"{stem}_{each}")
    yield from (f"{_class_name(stem)}{number}" for number in itertools.count(2))


def _class_name(stem: str) -> str:
    words = [x for x in re.split(r"[^A-Za-z0-9]+", stem) if x and x.lower() != "model"]
    if sum(map(str.isdigit, words)):  # What comes before a lesson's number is no part of its name.
        words = words[max(i for i, word in enumerate(words) if word.isdigit()) + 1 :] or words
    name = "".join(word[0].upper() + word[1:] for word in words).lstrip("0123456789")
    return f"{name[:1].upper()}{name[1:]}".removesuffix("Model") + "Model"

"""Writes the methods of a model class from the staged parts of its function."""

import ast
import itertools
import re
from dataclasses import dataclass

from tfmigrate.analysis.effects import Effect
from tfmigrate.analysis.modes import EVAL, MODE_NAMES, PREDICT, TRAIN, Modes
from tfmigrate.analysis.modules import bindings_of, module_of, scope_of, statement_of
from tfmigrate.analysis.project import own_nodes
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context
from tfmigrate.rules.estimator.model.parts import Indivisible, Part
from tfmigrate.rules.estimator.model.stages import Stage, Staging, is_named_update

_LATER = (Stage.PREDICT_STEP, Stage.COMPUTE_LOSS, Stage.COMPUTE_METRICS, Stage.MINIMIZE)
_MOST_IN_A_LINE = 2  # Of the outputs of `call`.
_STEPS = {TRAIN: "train_step", EVAL: "test_step", PREDICT: "predict_step"}
_RESULTS = ("predictions", "loss", "eval_metric_ops")


@dataclass
class Method:
    name: str
    parameters: list[str]
    body: list[str]


class MethodWriter:
    """Raises `Indivisible`, if at all, before it edits anything."""

    def __init__(self, context: Context, staging: Staging, settings: dict[str, str]) -> None:
        """`settings` gives, for the function's other parameters, how a method gets each."""
        self.context, self.staging, self.settings = context, staging, settings
        self.found = staging.found
        self.function = self.found.function
        self.editor, self.module = context.editor(self.function), module_of(self.function)
        self._names = {x.id for x in ast.walk(self.function) if isinstance(x, ast.Name)}
        self.parts = {stage: staging.parts_of(stage) for stage in Stage}
        self._check_names()
        self._refusals = {x: self._read_by_error(y) for x, y in self.found.refusals.items()}
        self.inputs = {stage: self._inputs(stage) for stage in _LATER}
        self.loss_name = self._loss_name()
        self.inputs[Stage.MINIMIZE].pop(self.loss_name, None)
        self.from_call, self.from_loss = map(self._given_by, (Stage.CALL, Stage.COMPUTE_LOSS))
        single = len(self.from_call) == 1 and not self.from_loss
        self.single = single and self.from_call[0] not in ("features", "labels", self.loss_name)
        later = (x for stage in _LATER for part in self.parts[stage] for x in ast.walk(part.node))
        is_free = all(getattr(node, "id", "") != "outputs" for node in later)
        shared = "outputs" if is_free else self._free_name("outputs")
        self.outputs = self.from_call[0] if self.single else shared
        self._commented: set[Part] = set()

    def _check_names(self) -> None:
        nested = [x for x in ast.walk(self.function) if isinstance(x, ast.arg)]
        aliases = self.found.training_aliases
        taken = "training" in self._names and "training" not in aliases
        shadowed = any(x.arg == "training" for x in nested) and bool(aliases - {"training"})
        if (taken and self._tests_training()) or shadowed:
            raise Indivisible("it has a variable `training` that is not the mode's")
        if "locals" in self._names:
            raise Indivisible("it looks its variables up by name")
        if len(self.found.scope.bindings.get("mode", ())) > 1:
            raise Indivisible("it changes `mode`")
        if "sample_weight" in self.settings:
            raise Indivisible("Keras has another use for its parameter `sample_weight`")
        self.training = "training" if not taken else ""

    def _tests_training(self) -> bool:
        """Whether a variable `training` of the user's would be in the way of the parameter."""
        early = [*self.parts[Stage.CALL], *self.parts[Stage.COMPUTE_LOSS]]
        return any(
            part.reads & {"mode", "training"} or "training" in part.writes or len(part.modes) < 2
            for part in early
        ) or bool(self.found.training_aliases)

    def _free_name(self, name: str) -> str:
        return next(x for x in (name, f"model_{name}", f"_{name}") if x not in self._names)

    def _reads(self, stage: Stage) -> set[str]:
        return {name for part in self.parts[stage] for name in part.reads}

    def _inputs(self, stage: Stage) -> dict[str, Stage]:
        inputs = self.staging.inputs_of(stage)
        lacking = {Stage.PREDICT_STEP: {"labels"}, Stage.MINIMIZE: {"features", "labels"}}
        if stage in lacking:  # These are not passed the batch, or not all of it.
            for name in sorted(self._reads(stage) & lacking[stage]):
                given = stage is Stage.MINIMIZE and name == "labels"
                inputs.setdefault(name, Stage.COMPUTE_LOSS if given else Stage.CALL)
        return inputs

    def _roots(self, role: str) -> list[Part]:
        return [part for part in self.staging.parts if part.role == role]

    def _loss_name(self) -> str:
        root = next((part.node for part in self._roots("loss") if TRAIN in part.modes), None)
        return root.id if isinstance(root, ast.Name) else self._free_name("loss")

    def _given_by(self, source: Stage) -> list[str]:
        names = (n for x in self.inputs.values() for n, origin in x.items() if origin is source)
        return list(dict.fromkeys(names))

    def methods(self) -> list[Method]:
        for stage, parts in self.parts.items():
            for part in parts:
                if part not in self.staging.repeatable:
                    self._replace_tests(part, part.modes & stage.modes)
        found = [self._call(), self._predict(), self._loss(), self._metrics(), self._minimize()]
        found += [self._refusal(mode) for mode in _STEPS if mode in self._refusals]
        return [method for method in found if method is not None]

    def _read_by_error(self, statement: ast.Raise | ast.Assert) -> set[str]:
        error = statement.msg if isinstance(statement, ast.Assert) else statement
        names = (x for x in ast.walk(error or ast.Pass()) if isinstance(x, ast.Name))
        reads = [x for x in names if self.found.is_local(x)]
        for read in reads:
            is_given = all(isinstance(each, ast.arg) for each in bindings_of(read))
            if not is_given or read.id in ("features", "labels"):
                raise Indivisible(f"the error that it raises in some mode reads `{read.id}`")
        return {read.id for read in reads}

    def _refusal(self, mode: str) -> Method:
        statement, known = self.found.refusals[mode], {**self.settings, "mode": ""}
        if isinstance(statement, ast.Raise):
            code = self.editor.code(statement)
        else:
            own = self.context.literal(statement, ast.unparse(statement.test))
            message = self.editor.code(statement.msg) if statement.msg else own
            code = f"raise AssertionError({texts.parenthesized(message, texts.ARGUMENT)})"
        read = (x for x in known if x in self._refusals[mode])
        start = [f"{name} = {known[name] or self._mode(mode)}" for name in read]
        return Method(_STEPS[mode], [self._free_name("data")], [*start, code])

    def _test(self, chosen: Modes, among: Modes) -> str | None:
        """A test that is true in `chosen` and false in the rest of `among`, without `mode`."""
        if chosen in (among, frozenset()):
            return str(bool(chosen))
        return {frozenset([TRAIN]): "training", among - {TRAIN}: "not training"}.get(chosen)

    def _replace_tests(self, part: Part, modes: Modes) -> None:
        pending: list[ast.AST] = [part.node]
        part.reads.discard("mode")
        while pending:
            node = pending.pop()
            alias = isinstance(node, ast.Name) and node.id in self.found.training_aliases
            if alias and self.found.is_local(node):
                self.editor.replace(node, self._test(modes & {TRAIN}, modes) or "training")
                continue
            if isinstance(node, ast.Compare):
                chosen = self.found.tests.true_in(node, modes)
                owner = scope_of(node).owner_of("training")
                test = None if chosen is None else self._test(chosen, modes)
                if test and owner in (None, self.found.scope, self.module.scope):
                    self.editor.replace(node, test)
                    continue
            if self.found.tests.is_mode(node):
                part.reads.add("mode")
            pending += [x for x in ast.iter_child_nodes(node) if hasattr(x, "tfm_parent")]

    def _guard(self, modes: Modes, stage: Stage) -> str | None:
        among = stage.modes & self.found.supported
        if modes >= among:
            return None
        if test := self._test(modes & among, among):
            return test
        single = modes & among if len(modes & among) == 1 else among - modes
        return f"mode {'==' if single <= modes else '!='} {self._mode(min(single))}"

    def _mode(self, mode: str) -> str:
        return self.context.support(self.function, f"Mode.{MODE_NAMES[mode]}")

    def _lead_in(self, statement: ast.stmt) -> list[str]:
        """The comments and blank lines just above a statement."""
        row = self.module.row(self.module.span(statement)[0])
        if not self.editor.starts_line(statement):
            return []
        starts, first = self.module.line_starts, row
        while self.module.lines[first - 1].strip()[:1] in ("", "#"):
            if self.editor.source[starts[first - 1] - 1] != "\n":
                break
            first -= 1
        return [line.strip() for line in self.module.lines[first:row]]

    def _lines(self, part: Part) -> list[str]:
        lead_in = []
        if part not in self._commented and not part.is_copy:
            self._commented.add(part)
            own = [] if part.role else [statement_of(part.node)]
            lead_in = [line for each in [*part.headers, *own] for line in self._lead_in(each)]
        code = self.editor.code(self._kept(part))
        if part.role:
            return [*lead_in, *self._root_lines(part, texts.parenthesized(code, 0))]
        rest = self.editor.source[self.module.span(part.node)[1] : self.editor.line_end(part.node)]
        return [
            *lead_in,
            code + (rest if rest.strip().startswith("#") and not part.is_copy else ""),
        ]

    def _kept(self, part: Part) -> ast.AST:
        """`train_op = ...` loses its target when only the spec read that."""
        node = part.node
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call) and part.effect:
            readers = self.staging.readers[part]
            plain = isinstance(node.targets[0], ast.Name) and node.lineno == node.value.lineno
            if plain and readers and all(is_named_update(reader) for reader in readers):
                return node.value
        return node

    def _is_returned(self, part: Part) -> bool:
        is_beside_loss = self.staging.stage.get(part) is Stage.COMPUTE_LOSS and part.role != "loss"
        return part.role in _RESULTS and not is_beside_loss

    def _root_lines(self, part: Part, code: str) -> list[str]:
        if self._is_returned(part):
            return [f"return {code}"]
        if part.role == "eval_metric_ops":
            return [f"{self.context.support(part.node, 'metrics.report')}({code})"]
        if part.role == "train_op":
            calls = any(isinstance(node, ast.Call) for node in own_nodes(part.node))
            # Updates have run by now, but a py_func or a check runs only if something waits for it.
            waits = any(each.effect < Effect.STATE for each in self.staging.sources[part])
            waits = waits or any(
                self.found.project.called(x).endswith("_function") for x in ast.walk(part.node)
            )
            return [code] if calls and (part.effect is not Effect.NONE or waits) else []
        if part.role == "export_outputs":
            return [f"{self.context.support(part.node, 'export.declare_signatures')}({code})"]
        chief = ", chief_only=True" if part.role == "training_chief_hooks" else ""
        listed = f"[{code}]" if part.role == "scaffold" else code
        return [f"{self.context.support(part.node, 'add_callbacks')}({listed}{chief})"]

    def _block(self, stage: Stage, parts: list[Part]) -> list[str]:
        guards: list[str | None] = [None]
        for part in parts:
            guard = self._guard(part.modes, stage) if part.modes & stage.modes else None
            is_free = part in self.staging.repeatable and guard != guards[-1]
            guards.append(None if is_free else guard)
        guard_of = dict(zip(parts, guards[1:], strict=True)).get
        lines: list[str] = []
        previous = None
        for guard, group in itertools.groupby(parts, guard_of):
            inner = [line for part in group for line in self._lines(part)]
            if guard is None:
                lines += inner
            elif any(line and line[0] != "#" for line in inner):
                opposite = {previous, guard} == {"training", "not training"}
                lines += [""] if inner[0] == "" and not opposite else []
                header = "else" if opposite else f"if {guard}"
                lines.append(self.editor.nested(header, "\n".join(inner).strip("\n")))
                guard = None if opposite else guard
            previous = guard
        return lines

    def _body(self, stage: Stage, ending: list[str], last: Part | None = None) -> list[str]:
        """The method's own parts, after the lines that fetch what they read."""
        parts = [part for part in self.parts[stage] if not self._is_returned(part)]
        block = [*self._block(stage, [*parts, *filter(None, [last])]), *ending]
        reads, inputs = self._reads(stage), self.inputs.get(stage, {})
        start = [f"{n} = {how}" for n, how in self.settings.items() if n in reads - inputs.keys()]
        if stage is not Stage.CALL:
            if "mode" in reads and stage is Stage.COMPUTE_LOSS:
                start.append(f"mode = {self._mode(TRAIN)} if training else {self._mode(EVAL)}")
            elif "mode" in reads:
                start.append(f"mode = {self._mode(min(stage.modes))}")
            if not self.single:
                start += [f"{name} = {self._output(name)}" for name in inputs]
        unsure = self._unsure(stage)
        start += [f"{' = '.join(unsure)} = None"] if unsure else []
        text = re.sub(r"\n{3,}", "\n\n", "\n".join(block).strip("\n"))
        return [*start, *([text] if text else [])]

    def _output(self, name: str) -> str:
        return f"{self.outputs}[{self.context.literal(self.function, name)}]"

    def _unsure(self, stage: Stage) -> list[str]:
        """The variables that `stage` hands on but that it does not set in every case."""
        given = {Stage.CALL: self.from_call, Stage.COMPUTE_LOSS: self.from_loss}.get(stage, [])
        known = {"features", "labels", *self.settings, *self.inputs.get(stage, {})}
        return [
            name
            for name in given
            if name not in known
            and not all(
                any(name in part.assigns and mode in part.modes for part in self.parts[stage])
                for mode in stage.modes & self.found.supported
            )
        ]

    def _call(self) -> Method:
        pairs = [f"{self.context.literal(self.function, x)}: {x}" for x in self.from_call]
        rows = "".join(f"\n{self.module.indent_unit}{pair}," for pair in pairs)
        table = f"{{{rows}\n}}" if len(pairs) > _MOST_IN_A_LINE else f"{{{', '.join(pairs)}}}"
        result = self.outputs if self.single else table
        body = self._body(Stage.CALL, [f"return {result}"])
        reads = self._reads(Stage.CALL) | set(self.from_call)
        guards = [self._guard(part.modes, Stage.CALL) or "" for part in self.parts[Stage.CALL]]
        parameters = ["features", *(["labels=None"] if "labels" in reads else [])]
        parameters += ["training=False"] if self.training else []
        if "mode" in reads or any(guard.startswith("mode") for guard in guards):
            parameters.append(f"mode={self._mode('infer')}")
        return Method("call", parameters, body)

    def _predict(self) -> Method | None:
        roots, parts = self._roots("predictions"), self.parts[Stage.PREDICT_STEP]
        plain = parts == roots and all(getattr(x.node, "id", "") == self.outputs for x in roots)
        if not roots or plain:
            return None
        data = self._free_name("data")
        body = self._body(Stage.PREDICT_STEP, self._lines(roots[0]))
        first = f"{self.outputs} = super().predict_step({data})"
        if "features" in self._reads(Stage.PREDICT_STEP) - self.inputs[Stage.PREDICT_STEP].keys():
            unpack = self.context.spell(self.function, "keras.utils.unpack_x_y_sample_weight")
            first += f"\nfeatures = {unpack}({data})[0]"
        return Method("predict_step", [data], [first, *body])

    def _loss(self) -> Method | None:
        roots = self._roots("loss")
        if not roots:
            return None
        ending = [f"{self._output(name)} = {name}" for name in self.from_loss]
        first, *others = sorted(roots, key=lambda root: TRAIN not in root.modes)
        early = None  # Training's own `return`.
        if all(self.editor.text(x.node) == self.editor.text(first.node) for x in others):
            ending += self._lines(roots[0])
        elif ending:
            inner = "\n".join(self._lines(first)).strip("\n")
            ending += [self.editor.nested("if training", inner), *self._lines(others[0])]
        else:
            early, ending = first, self._lines(others[0])
        parameters = ["features", "labels", self.outputs, "sample_weight=None", "training=True"]
        return Method("compute_loss", parameters, self._body(Stage.COMPUTE_LOSS, ending, early))

    def _metrics(self) -> Method | None:
        if not self.parts[Stage.COMPUTE_METRICS]:
            return None
        ending = [line for root in self._roots("eval_metric_ops") for line in self._lines(root)]
        parameters = ["features", "labels", self.outputs, "sample_weight=None"]
        return Method("compute_metrics", parameters, self._body(Stage.COMPUTE_METRICS, ending))

    def _minimize(self) -> Method | None:
        if not self._roots("train_op"):
            return None
        body = self._body(Stage.MINIMIZE, [])
        if all(line.strip()[:1] in ("", "#") for line in "\n".join(body).split("\n")):
            body = ['"""An earlier method has made the update."""', *body]
        return Method("minimize", [self.loss_name, self.outputs], body)

"""A program's own `SessionRunHook`s and `CheckpointSaverListener`s become Keras callbacks."""

import ast
import re

from tfmigrate.analysis.estimators import hook_names
from tfmigrate.analysis.modules import (
    ancestors,
    contains,
    followed,
    function_of,
    is_called,
    module_of,
    parameters,
    parent,
    statement_of,
    taker_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import all_arguments, identifier, is_store, method_name, receiver
from tfmigrate.analysis.signatures import is_none
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.codes import HOOK_CONVERTED
from tfmigrate.engine.context import Context, Site, Unsupported
from tfmigrate.engine.edit_plan import Plan
from tfmigrate.engine.hook_classes import HOOK_METHODS, TAKEN, HookClass
from tfmigrate.engine.registry import name_rule, project_rule
from tfmigrate.rules.estimator.hooks.fed_values import model_placeholders
from tfmigrate.rules.estimator.hooks.hook_ops import BY_NAME, STEP, HookOps, own_attribute
from tfmigrate.rules.estimator.hooks.savers import convert_restore, convert_save
from tfmigrate.rules.estimator.named_tensors import record_named

HOOK_LEFT = Code(
    "TFM311",
    Severity.ERROR,
    "A hook needs a session or a graph",
    "The hook runs ops of the model, looks into the graph or hands its session to code that does, "
    "and a Keras callback can do none of these.",
    "Extend keras_support.callbacks.StepCallback by hand. Change a variable with `assign`, "
    "and make what a callback must feed with `fed_value`.",
    before="def after_run(self, run_context, run_values):\n    run_context.session.run(self.op)",
    after="def on_train_batch_end(self, batch, logs=None):\n    self.rate.assign(0.1)",
)


BASES = {
    **dict.fromkeys(hook_names("SessionRunHook"), "callbacks.StepCallback"),
    **dict.fromkeys(hook_names("CheckpointSaverListener"), "callbacks.SaveListener"),
}
_LISTENER_METHODS = {x: (x, "{step}", ("session",)) for x in ("before_save", "after_save", "end")}
_WITH_WEIGHTS = "callbacks.with_weights"
_TENSOR_NAME = re.compile(r"[\w./-]+(:0)?")


@name_rule(*BASES)
def base_as_value(site: Site) -> str | None:
    """A class that still has the old base could not be converted, and keeps it."""
    return None if isinstance(parent(site.node), ast.ClassDef) else site.support(BASES[site.name])


@project_rule
def own_hooks(context: Context) -> None:
    for node in context.all(ast.ClassDef):
        kind = next((x for x in context.project.outside_bases(node) if x in BASES), None)
        if kind is None:
            continue
        try:
            _Hook(context, node, kind).plan().carry_out()
        except Unsupported as refusal:
            context.report(
                HOOK_LEFT, _blocked(context, node), f"the hook {node.name} {refusal.cause}"
            )
        else:
            if kind.endswith("Hook"):
                _record_named_tensors(context, node)
                context.report(HOOK_CONVERTED, node, f"{node.name} is now a Keras callback")


def _blocked(context: Context, hook: ast.ClassDef) -> ast.AST:
    """A hook that nothing uses gets its new base, so that its file can still be imported."""
    project = context.project
    methods = [x for x in hook.body if isinstance(x, ast.FunctionDef)]
    is_used = any(
        len(re.findall(rf"^[^#\n]*\b{hook.name}\b(?!, *self)", module.text, re.MULTILINE))
        > (module is module_of(hook))
        for module in project.mentioning(hook.name)
    )
    if is_used or not methods or not all(project.name_of(x) in BASES for x in hook.bases):
        return hook
    for base in hook.bases:
        context.editor(base).replace(base, context.support(base, BASES[project.name_of(base)]))
    return methods[-1].body[-1]


def _record_named_tensors(context: Context, hook: ast.ClassDef) -> None:
    """Any string in the hook, or among its arguments, may be the name of a tensor."""
    made = context.project.flow.constructions.get(hook, [])
    nodes = [each for root in (hook, *made) for each in ast.walk(root)]
    nodes += [x for each in nodes if isinstance(each, ast.Name) for x in ast.walk(followed(each))]
    texts = {each.value for each in nodes if isinstance(each, ast.Constant)}
    for text in sorted(x for x in texts if isinstance(x, str) and _TENSOR_NAME.fullmatch(x)):
        record_named(context, text)


def _called_as(node: ast.AST, *methods: str) -> ast.Call | None:
    """The call `node.method(...)`, if that is how `node` is used."""
    above = parent(node)
    is_method = isinstance(above, ast.Attribute) and above.attr in methods
    return parent(above) if is_method and is_called(above) else None


class _Hook(HookClass):
    def __init__(self, context: Context, node: ast.ClassDef, kind: str) -> None:
        super().__init__(context, node)
        self.methods = HOOK_METHODS if kind.endswith("Hook") else _LISTENER_METHODS
        self.ops = HookOps(context, node, self.edits)
        self._names: dict[ast.AST, tuple[str, str]] = {}  # Each method's `own` and `logs`.
        self._handed: dict[ast.arg, set[ast.expr]] = {}  # The sessions that a parameter is given.
        self._kept: dict[str, str] = {}  # What each attribute holds: the session or the graph.

    def plan(self) -> Plan:
        self.rebase(BASES, {*TAKEN, "read", "feed", "_requested"})
        for method in filter(parameters, self.ops.methods):
            self.own, self.logs = parameters(method)[0].arg, ""
            self._method(method)
        self._follow_attributes()
        for parameter, given in self._handed.items():
            if given != set(self.context.project.flow.passed[parameter]):
                raise Unsupported(f"shares the parameter `{parameter.arg}` with other callers")
        self.ops.finish()
        for method in self.ops.methods:
            if method in self.ops.with_weights:
                self.edits.decorate(method, self.context.support(method, _WITH_WEIGHTS))
        return self.edits

    def _method(self, method: ast.FunctionDef) -> None:
        passed: list[tuple[ast.arg, str]] = []
        if method.name in self.methods:
            name, template, held = self.methods[method.name]
            if name == "on_train_begin" and method in self.ops.with_weights:
                name = "on_built"
            new = self.rename(method, name, template)
            self._inherited_calls(method, name, new.replace("=None", ""))
            passed = list(zip(parameters(method)[1:], held, strict=False))
        self._names.setdefault(method, (self.own, self.logs))
        if method.name != "__init__":
            self._tensorflow_calls(method)
        for parameter, role in passed:
            # The coordinator can be asked to stop, as the run context can.
            self._follow(parameter, parameter.arg, "context" if role == "coordinator" else role)

    def _inherited_calls(self, method: ast.FunctionDef, name: str, arguments: str) -> None:
        for call in ast.walk(method):
            owner = receiver(call) if method_name(call) == method.name else None
            if self.context.project.called(owner) == "builtins.super":
                self.edits.replace(call, f"super().{name}({arguments})")

    def _tensorflow_calls(self, method: ast.FunctionDef) -> None:
        calls = [node for node in ast.walk(method) if isinstance(node, ast.Call)]
        for call in calls:
            name = self.context.project.called(call)
            if name in STEP:
                self.edits.replace(call, f"{self.own}.model.step_counter")
            elif name == "tf.train.global_step":
                self.edits.replace(call, f"{self.own}.model.global_step")
            elif name in hook_names("SessionRunArgs"):
                fetches = self._fetches(call)
                self.ops.runs(fetches)
                self.edits.replace(call, lambda x=fetches: self.context.text(x))  # type: ignore[misc]
            elif name == "tf.get_default_graph":
                self.use(call, "graph")

    def _fetches(self, call: ast.Call) -> ast.expr:
        signature = "fetches, feed_dict=None, options=None, run_metadata=None"
        failure = "asks for values in a call where"
        given = self.context.call(call, signature, failure=failure).arguments
        if "fetches" not in given:
            raise Unsupported("asks for nothing")
        if not is_none(given.get("feed_dict")):
            self._feed(call, given["feed_dict"])
        return given["fetches"]

    def _feed(self, call: ast.Call, feeds: ast.expr) -> None:
        """A step is fed the model's placeholders, and a run of the hook's ops the hook's own."""
        statement, context = statement_of(call), self.context
        if not isinstance(feeds, ast.Dict) or getattr(statement, "value", None) is not call:
            raise Unsupported("feeds the graph from a dict that is not written out in the call")
        pairs = [(key, x) for key, x in zip(feeds.keys, feeds.values, strict=True) if key]
        own = all(own_attribute(key) in self.ops.placeholders for key, _ in pairs)
        of_step = context.project.called(call) in hook_names("SessionRunArgs")
        fits = bool(model_placeholders(context.project)) and not own if of_step else own
        if len(pairs) < len(feeds.keys) or not fits:
            raise Unsupported("feeds tensors that are not placeholders of the model or its own")
        form = f"{self.own}.feed({{}}, {{}})" if of_step else "{} = {}"

        def code() -> str:
            editor = context.editor(call)
            return "\n".join(form.format(editor.code(key), editor.code(x)) for key, x in pairs)

        self.edits.move_before(statement, feeds, code)

    def _follow(self, binding: ast.AST, name: str, role: str) -> None:
        for use in uses_of(binding, name):
            self.use(use, role)

    def use(self, node: ast.expr, role: str) -> None:
        """Convert one use of the run context, its values, the session or the graph."""
        above = parent(node)
        member = above.attr if isinstance(above, ast.Attribute) else ""
        if self._is_dropped(node):
            return
        if isinstance(above, ast.Assign) and isinstance(target := above.targets[0], ast.Name):
            self.edits.remove(above)
            self._follow(target, target.id, role)
        elif role in ("session", "graph") and (kept := own_attribute(_sole_target(above))):
            self.edits.remove(above)
            self._kept[kept] = role
        elif role == "graph" and _called_as(node, "get_collection") in self.ops.collections:
            pass  # The call is written anew.
        elif role == "session" and convert_save(self.edits, node):
            return
        elif role in ("session", "context") and (parameter := self._parameter_for(node)):
            self._hand_on(node, role, parameter)
        elif (role, member) in (("context", "session"), ("session", "graph")):
            self.use(above, member)
        elif role == "graph" and (call := _called_as(node, *BY_NAME)) and call.args:
            self.edits.replace(call, lambda x=call.args[0]: self.context.text(x))  # type: ignore[misc]
        elif role == "session" and (call := _called_as(node, "run")):
            self._run(call)
        elif role == "session" and convert_restore(self.edits, node):
            self.ops.need_weights(node)
        elif role == "session" and (call := _passed_to(node, "load")) and call.args:
            variable, value = receiver(call), call.args[0]
            self.ops.need_weights(call)
            text = self.context.text
            self.edits.replace(call, lambda: f"{text(variable)}.assign({text(value)})")  # type: ignore[arg-type]
        elif role == "values" and (parameter := self._handed_to(node)):
            self.edits.replace(node, f"{self.own}.fetched({self.logs})")
            self._follow(parameter, parameter.arg, "results")
        elif (role, member) == ("results", "results"):
            self.edits.replace(above, self.context.text(node))
        elif role == "results" and isinstance(above, ast.Compare):
            return
        elif role == "session" and (call := _passed_to(node, "eval")):
            if len(all_arguments(call)) > 1:
                raise Unsupported("feeds the graph")
            self.ops.runs(call.func)
            self._read(call, call.func.value)  # type: ignore[attr-defined]
        else:
            super().use(node, role)

    def _run(self, call: ast.Call) -> None:
        fetches = self._fetches(call)
        own_ops = self.ops.runs(fetches)
        if not isinstance(parent(call), ast.Expr):
            self._read(call, fetches)
        elif own_ops:
            self.edits.replace(call, lambda: self.context.text(fetches))
        else:
            raise Unsupported("runs an op that was built elsewhere")

    def _parameter_for(self, node: ast.expr) -> ast.arg | None:
        """The parameter of one of the project's functions for which `node` is the argument."""
        call, project = taker_of(node), self.context.project
        functions = project.functions(call.func) if isinstance(call, ast.Call) else []
        if len(functions) != 1 or getattr(functions[0].node, "name", "") in self.methods:
            return None
        passed = project.flow.passed
        return next((x for x in parameters(functions[0].node) if node in passed.get(x, ())), None)

    def _hand_on(self, node: ast.expr, role: str, parameter: ast.arg) -> None:
        """A method of the hook gets the step's logs instead, and any other function a reader."""
        function, outer = parent(parent(parameter)), (self.own, self.logs)
        is_own, is_new = function in self.ops.methods, parameter not in self._handed
        self._handed.setdefault(parameter, set()).add(node)
        if is_own:
            wanted, value = "logs", self.logs or "None"
        elif role == "session":
            reader = f"lambda values: {self.own}.read(values, {self.logs})"
            wanted, value = "read", reader if self.logs else f"{self.own}.read"
        else:
            raise Unsupported(f"hands its run context to `{getattr(function, 'name', 'lambda')}`")
        is_taken = any(identifier(x) == wanted for x in ast.walk(function))
        name = parameter.arg if is_taken else wanted
        keyword = parent(node) if isinstance(parent(node), ast.keyword) else None
        self.edits.replace(keyword or node, f"{name}={value}" if keyword else value)
        if not is_new:
            return
        self.edits.replace(parameter, name)
        if is_own:
            self._names[function] = self.own, self.logs = parameters(function)[0].arg, name
            self._tensorflow_calls(function)
            self._follow(parameter, parameter.arg, role)
            self.own, self.logs = outer
        else:
            self._read_through(parameter, name)

    def _read_through(self, session: ast.arg, reader: str) -> None:
        """A function outside the hook may fetch values with its session, and do no more."""
        function = parent(parent(session))
        reads = [_called_as(use, "run") for use in uses_of(session, session.arg)]
        code = self.context.project.code_reached([function])
        builds = any(self.ops.is_op(x) for x in code if isinstance(x, ast.Call))
        for call in reads:
            is_read = call and len(call.args) == 1 and not isinstance(parent(call), ast.Expr)
            if builds or not call or not is_read or call.keywords:
                name = getattr(function, "name", "lambda")
                raise Unsupported(f"hands its session to `{name}`, which does more than fetch")
            self.edits.replace(call.func, reader)

    def _follow_attributes(self) -> None:
        done: set[str] = set()
        while waiting := sorted(self._kept.keys() - done):
            done.add(name := waiting[0])
            for use in self.context.project.attributes(name):
                if not contains(self.node, use) and own_attribute(use):
                    continue  # Another class has an attribute of this name.
                if is_store(use) and (self.edits.covers(parent(use)) or _is_blank(use)):
                    continue
                if is_store(use) or not own_attribute(use) or function_of(use) not in self._names:
                    raise Unsupported(f"keeps its {self._kept[name]} in `{name}` for other code")
                self.own, self.logs = self._names[function_of(use)]
                self.use(use, self._kept[name])

    def _handed_to(self, node: ast.expr) -> ast.arg | None:
        """The parameter, of a method of this hook, for which `node` is the only argument."""
        passed = self.context.project.flow.passed
        helpers = [each for each in self.ops.methods if each.name not in self.methods]
        return next((x for m in helpers for x in parameters(m) if passed.get(x) == [node]), None)

    def _is_dropped(self, node: ast.AST) -> bool:
        """Whether it is an argument of a call that is written anew without it."""
        call = next((x for x in ancestors(node) if isinstance(x, ast.Call | ast.stmt)), None)
        if not isinstance(call, ast.Call) or not self.edits.covers(call):
            return False
        counts = self.context.project.called(call) in (*STEP, "tf.train.global_step")
        return counts or method_name(call) in self.methods

    def _read(self, call: ast.Call, values: ast.expr) -> None:
        own, logs = self.own, f", {self.logs}" if self.logs else ""
        is_helper = getattr(function_of(call), "name", "") not in self.methods
        if is_helper and not logs and not self.ops.are_variables(values):
            raise Unsupported(f"reads `{ast.unparse(values)[:60]}` through a session that it kept")
        self.edits.replace(call, lambda: f"{own}.read({self.context.text(values)}{logs})")


def _sole_target(statement: ast.AST) -> ast.expr | None:
    is_sole = isinstance(statement, ast.Assign) and len(statement.targets) == 1
    return statement.targets[0] if is_sole else None  # type: ignore[attr-defined]


def _is_blank(target: ast.AST) -> bool:
    """Whether it is assigned None."""
    above, value = parent(target), getattr(statement_of(target), "value", target)
    if isinstance(above, ast.Tuple) and isinstance(value, ast.Tuple):
        value = dict(zip(above.elts, value.elts, strict=False)).get(target, target)  # type: ignore[call-overload]
    return is_none(value)


def _passed_to(session: ast.expr, method: str) -> ast.Call | None:
    """The call `x.method(..., session)`, if that is how `session` is used."""
    call = taker_of(session)
    return call if method_name(call) == method and session in all_arguments(call) else None

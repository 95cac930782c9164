"""The hooks that a Session program defines become callbacks, whose `model` is their session."""

import ast

from tfmigrate.analysis.estimators import estimators, hook_names
from tfmigrate.analysis.modules import module_of, parameters, parent, uses_of
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import program_of
from tfmigrate.analysis.signatures import is_none
from tfmigrate.engine.codes import HOOK_CONVERTED
from tfmigrate.engine.context import Context, Unsupported
from tfmigrate.engine.edit_plan import Plan
from tfmigrate.engine.registry import project_rule

# For each method: its new name, its new parameters, and what each old parameter held.
_METHODS = {
    "begin": ("on_train_begin", ("logs",), ()),
    "after_create_session": ("on_ready", ("logs",), ("session", "coordinator")),
    "before_run": ("fetches", (), ("context",)),
    "after_run": ("on_train_batch_end", ("batch", "logs"), ("context", "values")),
    "end": ("on_train_end", ("logs",), ("session",)),
}
_TAKEN = {"model", "_model", "params", "fetches", "fetched", "wanted", "fed", "stop", "_request"}


@project_rule
def own_callbacks(context: Context) -> None:
    project = context.project
    modules = program_of(project).modules
    sites = estimators(project).sites if modules else []
    shared = {module for site in sites for module in project.imported_by(module_of(site))}
    for module in (x for x in modules if x not in shared and x.path in context.run.writable):
        for node in module.all(ast.ClassDef):
            if set(project.outside_bases(node)) & set(hook_names("SessionRunHook")):
                try:
                    _Callback(context, node).plan().carry_out()
                except Unsupported:
                    continue  # The rule for all hooks says why.
                context.report(HOOK_CONVERTED, node, f"{node.name} is now a Keras callback")


class _Callback:
    def __init__(self, context: Context, node: ast.ClassDef) -> None:
        self.context, self.node, self.edits = context, node, Plan(context)
        self.own, self.logs = "self", "logs"  # As the method at hand calls them.

    def plan(self) -> Plan:
        context, node = self.context, self.node
        for base in node.bases:
            if context.project.name_of(base) in hook_names("SessionRunHook"):
                self.edits.replace(base, lambda: context.spell(node, tf1_names.LOOP_CALLBACK))
        for each in ast.walk(node):
            if isinstance(each, ast.Attribute) and ast.unparse(each.value) == "self":
                if each.attr in _TAKEN:
                    self.edits.replace(each, f"self.{each.attr}_")
            elif isinstance(each, ast.Call):
                self._call(each)
        for method in node.body:
            if isinstance(method, ast.FunctionDef) and method.name in _TAKEN:
                raise Unsupported("it has a method of a callback")
            if isinstance(method, ast.FunctionDef) and method.name in _METHODS:
                self._method(method)
        return self.edits

    def _call(self, call: ast.Call) -> None:
        if getattr(call.func, "attr", "") in _METHODS and "super(" in ast.unparse(call.func):
            raise Unsupported("it extends a method")
        if self.context.project.called(call) not in hook_names("SessionRunArgs"):
            return
        given = self.context.call(call, "fetches, feed_dict=None").arguments

        def request() -> str:
            fetches = self.context.text(given["fetches"]) if "fetches" in given else "None"
            if is_none(given.get("feed_dict")):
                return fetches
            kind = self.context.support(call, "v1.Request")
            return f"{kind}({fetches}, feed={self.context.text(given['feed_dict'])})"

        self.edits.replace(call, request)

    def _method(self, method: ast.FunctionDef) -> None:
        name, new, roles = _METHODS[method.name]
        local = {each.id for each in ast.walk(method) if isinstance(each, ast.Name)}
        batch, self.logs = (f"step_{x}" if x in local else x for x in ("batch", "logs"))
        self.own = parameters(method)[0].arg
        written = {"batch": batch, "logs": f"{self.logs}=None"}
        self.edits.header(method, name, ", ".join([self.own, *(written[x] for x in new)]))
        for parameter, role in zip(parameters(method)[1:], roles, strict=False):
            for use in uses_of(parameter, parameter.arg):
                self._use(use, role)

    def _use(self, node: ast.expr, role: str) -> None:
        above, model = parent(node), f"{self.own}.model"
        member = role, getattr(above, "attr", "")
        if isinstance(above, ast.Delete):
            self.edits.remove(above)
        elif role == "session":
            self.edits.replace(node, model)
        elif member == ("context", "session"):
            self.edits.replace(above, model)
        elif member == ("context", "stop_requested"):
            self.edits.replace(above, f"{model}.stop_training")
        elif member == ("context", "request_stop") and isinstance(parent(above), ast.Call):
            self.edits.replace(parent(above), f"{self.own}.stop()")
        elif member == ("values", "results"):
            self.edits.replace(above, f"{self.own}.fetched({self.logs})")
        else:
            raise Unsupported(f"it uses the {role}")

"""The hooks that a Session program defines become callbacks, whose `model` is their session."""

import ast

from tfmigrate.analysis.estimators import estimators, hook_names
from tfmigrate.analysis.modules import module_of, parameters, parent, uses_of
from tfmigrate.analysis.sessions.program import program_of
from tfmigrate.analysis.signatures import is_none
from tfmigrate.engine.codes import HOOK_CONVERTED
from tfmigrate.engine.context import Context, Unsupported
from tfmigrate.engine.edit_plan import Plan
from tfmigrate.engine.hook_classes import HOOK_METHODS, TAKEN, HookClass
from tfmigrate.engine.registry import project_rule

_BASES = dict.fromkeys(hook_names("SessionRunHook"), "v1.LoopCallback")


@project_rule
def own_callbacks(context: Context) -> None:
    project = context.project
    modules = program_of(project).modules
    sites = estimators(project).sites if modules else []
    shared = {module for site in sites for module in project.imported_by(module_of(site))}
    for module in (x for x in modules if x not in shared and x.path in context.run.writable):
        for node in module.all(ast.ClassDef):
            if _BASES.keys() & project.outside_bases(node):
                try:
                    _Callback(context, node).plan().carry_out()
                except Unsupported:
                    continue  # The rule for all hooks says why.
                context.report(HOOK_CONVERTED, node, f"{node.name} is now a Keras callback")


class _Callback(HookClass):
    def plan(self) -> Plan:
        self.rebase(_BASES, {*TAKEN, "wanted", "fed", "_request"})
        for each in ast.walk(self.node):
            if isinstance(each, ast.Call):
                self._call(each)
        for method in self.node.body:
            if isinstance(method, ast.FunctionDef) and method.name in HOOK_METHODS:
                name, template, roles = HOOK_METHODS[method.name]
                self.rename(method, name, template)
                for parameter, role in zip(parameters(method)[1:], roles, strict=False):
                    for use in uses_of(parameter, parameter.arg):
                        self.use(use, role)
        return self.edits

    def _call(self, call: ast.Call) -> None:
        if getattr(call.func, "attr", "") in HOOK_METHODS and "super(" in ast.unparse(call.func):
            raise Unsupported("it extends a method")
        if self.context.project.called(call) not in hook_names("SessionRunArgs"):
            return
        given = self.context.call(call, "fetches, feed_dict=None, options=None").arguments

        def request() -> str:
            fetches = self.context.text(given["fetches"]) if "fetches" in given else "None"
            if is_none(given.get("feed_dict")):
                return fetches
            kind = self.context.support(call, "v1.Request")
            return f"{kind}({fetches}, feed={self.context.text(given['feed_dict'])})"

        self.edits.replace(call, request)

    def use(self, node: ast.expr, role: str) -> None:
        if role == "session" and not isinstance(parent(node), ast.Delete):
            self.edits.replace(node, f"{self.own}.model")
        elif role == "context" and getattr(parent(node), "attr", "") == "session":
            self.edits.replace(parent(node), f"{self.own}.model")
        else:
            super().use(node, role)

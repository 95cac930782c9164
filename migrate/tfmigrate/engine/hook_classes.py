"""What the hooks of Estimators and those of sessions have in common as they become callbacks."""

import ast
from collections.abc import Collection, Mapping

from tfmigrate.analysis.modules import is_called, module_of, parameters, parent
from tfmigrate.engine.context import Context, Unsupported
from tfmigrate.engine.edit_plan import Plan

# For each method: its new name, its new parameters, and what each old parameter held.
HOOK_METHODS = {
    "begin": ("on_train_begin", "{logs}=None", ()),
    "after_create_session": ("on_ready", "{logs}=None", ("session", "coordinator")),
    "before_run": ("fetches", "", ("context",)),
    "after_run": ("on_train_batch_end", "{batch}, {logs}=None", ("context", "values")),
    "end": ("on_train_end", "{logs}=None", ("session",)),
}
TAKEN = {"model", "_model", "params", "fetches", "fetched", "stop"}  # By every callback.


class HookClass:
    def __init__(self, context: Context, node: ast.ClassDef) -> None:
        self.context, self.node, self.edits = context, node, Plan(context)
        self.own, self.logs = "self", ""  # As the method at hand calls them.

    def rebase(self, bases: Mapping[str, str], taken: Collection[str]) -> None:
        """Give the class its new base, and rename the attributes that this one has `taken`."""
        for base in self.node.bases:
            if new := bases.get(self.context.project.name_of(base)):
                self.edits.replace(base, lambda x=new: self.context.support(self.node, x))  # type: ignore[misc]
        for each in ast.walk(self.node):
            match each:
                case ast.Attribute(ast.Name("self"), name) if name in taken:
                    self.edits.replace(each, f"self.{name}_")
                case ast.FunctionDef(name) if name in taken and parent(each) is self.node:
                    raise Unsupported(f"has a method `{name}`, as a callback does: rename it")

    def rename(self, method: ast.FunctionDef, name: str, template: str) -> str:
        """Returns the method's new parameters, but for the first."""
        local = {each.id for each in ast.walk(method) if isinstance(each, ast.Name)}
        local.update(module_of(method).scopes[method].bindings)
        names = {x: f"step_{x}" if x in local else x for x in ("batch", "logs")}
        new = template.format(**names, step=parameters(method)[-1].arg)
        self.own, self.logs = parameters(method)[0].arg, names["logs"] if "logs" in template else ""
        self.edits.header(method, name, ", ".join(filter(None, [self.own, new])))
        return new

    def use(self, node: ast.expr, role: str) -> None:
        """Convert one use of what an old parameter held."""
        above = parent(node)
        member = role, getattr(above, "attr", "")
        if isinstance(above, ast.Delete) and all(isinstance(x, ast.Name) for x in above.targets):
            self.edits.remove(above)
        elif member == ("context", "request_stop") and is_called(above):
            self.edits.replace(parent(above), f"{self.own}.stop()")
        elif member == ("context", "stop_requested"):
            self.edits.replace(above, f"{self.own}.model.stop_training")
        elif member == ("values", "results"):
            self.edits.replace(above, f"{self.own}.fetched({self.logs})")
        else:
            what = {"context": "run context", "values": "run's values"}.get(role, role)
            raise Unsupported(f"uses the {what} in `{ast.unparse(above)[:60]}`")

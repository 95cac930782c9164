"""The code that makes, describes or runs Estimators, which no session's model may take in."""

import ast
import functools

from tfmigrate.analysis import estimators as names
from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import Module, function_of, module_of, parent
from tfmigrate.analysis.node_forms import all_arguments
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import cached, reachable

_RUNS = ("train", "evaluate", "predict", "export_savedmodel", "export_saved_model")
_SETTINGS = (
    *(names.RUN_CONFIG, names.TRAIN_SPEC, names.EVAL_SPEC, names.TRAIN_AND_EVALUATE),
    *(f"tf.estimator.{kind}Exporter" for kind in ("Best", "Final", "Latest")),
)
# What an Estimator may be given that would count as graph code in a Session program.
_DESCRIBING = ("tf.estimator.", "tf.feature_column.", "tf.keras.", "keras.", "tf.contrib.")
# A value that was computed from a graph is no part of it.
_COMPUTED = ("run", "eval", "shape", "get_shape", "dtype", "name")


class EstimatorSide:
    def __init__(self, project: Project) -> None:
        self.project = project

    @functools.cached_property
    def calls(self) -> set[ast.Call]:
        """Those that make, configure or run an Estimator."""
        project, found = self.project, estimators(self.project)
        runs = [call for call, x in project.method_calls(*_RUNS) if found.is_estimator(x, call)]
        return {*found.sites, *runs, *project.calls_of(*_SETTINGS)}

    @functools.cached_property
    def given(self) -> set[ast.AST]:
        """Those calls, and the expressions whose values may go into them."""
        return set(reachable(set[ast.AST](self.calls), self._ingredients))

    def _ingredients(self, node: ast.AST) -> list[ast.AST]:
        if getattr(getattr(node, "func", node), "attr", "") in _COMPUTED:
            return []
        if isinstance(node, ast.Call):
            owner = [node.func.value] if isinstance(node.func, ast.Attribute) else []
            return [*all_arguments(node), *(self.project.results(node.func) or owner)]
        if isinstance(node, ast.Name | ast.Attribute | ast.arg):
            return list(self.project.ingredients(node))
        parts = [] if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node)
        return [each for each in parts if isinstance(each, ast.expr | ast.comprehension)]

    def describes(self, node: ast.AST) -> bool:
        """Whether `node` is a call that makes an Estimator, or a column or a function for one."""
        if node not in self.given:
            return False
        name = self.project.called(node)
        known = name.startswith(_DESCRIBING) or name.endswith(("Optimizer", "Hook"))
        is_factory = isinstance(node, ast.Call) and bool(self.project.functions(node))
        return known or is_factory or node in self.calls

    @functools.cached_property
    def _handed_over(self) -> set[ast.AST]:
        """The functions that an Estimator may call, such as those that describe a serving input."""
        direct = (x for call in self.calls for x in all_arguments(call))
        return self.project.reach(f.node for x in direct for f in self.project.functions(x))

    def role_of(self, node: ast.AST) -> str:
        """What the code around `node` is to an Estimator, in words; "" if it is nothing to one."""
        around = parent(node)
        return "" if around is None else self._role_inside(around)

    @cached
    def _role_inside(self, node: ast.AST) -> str:
        return self.role_of(node) or self._role(node)

    def _role(self, node: ast.AST) -> str:
        if isinstance(node, ast.ClassDef):
            # scikit-learn has Estimators too, and they often hold a session.
            bases = [x for x in self.project.outside_bases(node) if x.startswith("tf.")]
            if any(base.endswith(("Hook", "Listener", "Exporter")) for base in bases):
                return "a hook or an exporter that was not converted"
            return "a subclass of Estimator" if any("Estimator" in x for x in bases) else ""
        found = estimators(self.project)
        if node in found.model_code:
            return "an Estimator's model function"
        is_input = node in found.input_code or node in self._handed_over
        return "an Estimator's input function" if is_input else ""

    @functools.cached_property
    def modules(self) -> set[Module]:
        """Those that an Estimator program imports."""
        found = estimators(self.project)
        functions = [*found.model_functions, *found.input_code, *map(function_of, self.calls)]
        users = set(map(module_of, functions))
        return {module for user in users for module in self.project.imported_by(user)}

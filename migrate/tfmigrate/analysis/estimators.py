"""Where a project makes and uses Estimators, and which code runs inside their models."""

import ast
import functools
from dataclasses import dataclass

from tfmigrate.analysis.flow import Instance
from tfmigrate.analysis.modules import FunctionNode, function_of, module_of, parent, scope_of
from tfmigrate.analysis.node_forms import argument
from tfmigrate.analysis.project import Project, place
from tfmigrate.analysis.signatures import try_bind

ESTIMATOR = "tf.estimator.Estimator"
SPEC = "tf.estimator.EstimatorSpec"
RUN_CONFIG = "tf.estimator.RunConfig"
TRAIN_SPEC = "tf.estimator.TrainSpec"
EVAL_SPEC = "tf.estimator.EvalSpec"
TRAIN_AND_EVALUATE = "tf.estimator.train_and_evaluate"

TPU_ESTIMATORS = ("tf.contrib.tpu.TPUEstimator", "tf.estimator.tpu.TPUEstimator")

SIGNATURES = {
    ESTIMATOR: "model_fn, model_dir=None, config=None, params=None, warm_start_from=None",
    SPEC: "mode, predictions=None, loss=None, train_op=None, eval_metric_ops=None, "
    "export_outputs=None, training_chief_hooks=None, training_hooks=None, scaffold=None, "
    "evaluation_hooks=None, prediction_hooks=None",
    RUN_CONFIG: "model_dir=None, tf_random_seed=None, save_summary_steps=100, "
    "save_checkpoints_steps=None, save_checkpoints_secs=None, session_config=None, "
    "keep_checkpoint_max=5, keep_checkpoint_every_n_hours=10000, log_step_count_steps=100, "
    "train_distribute=None, device_fn=None, protocol=None, eval_distribute=None, "
    "experimental_distribute=None, experimental_max_worker_delay_secs=None, "
    "session_creation_timeout_secs=7200, checkpoint_save_graph_def=True",
    TRAIN_SPEC: "input_fn, max_steps=None, hooks=None, saving_listeners=None",
    EVAL_SPEC: "input_fn, steps=100, name=None, hooks=None, exporters=None, "
    "start_delay_secs=120, throttle_secs=600",
    TRAIN_AND_EVALUATE: "estimator, train_spec, eval_spec",
    "train": "input_fn, hooks=None, steps=None, max_steps=None, saving_listeners=None",
    "evaluate": "input_fn, steps=None, hooks=None, checkpoint_path=None, name=None",
    "predict": "input_fn, predict_keys=None, hooks=None, checkpoint_path=None, "
    "yield_single_examples=True",
}

# The full names of the classes and factories whose results are Estimators. Rules add theirs.
ESTIMATOR_KINDS = {ESTIMATOR}
GLOBAL_STEP = [
    f"{module}.{verb}_global_step"
    for module in ("tf.train", "tf.contrib.framework", "tf.contrib.slim")
    for verb in ("get", "get_or_create", "create")
]


def arguments(call: ast.Call, kind: str) -> dict[str, ast.expr] | None:
    """The arguments of a call of one of `SIGNATURES`, or None if they cannot be told apart."""
    return try_bind(call, SIGNATURES[kind])


@dataclass(frozen=True)
class Use:
    """A place that gives an Estimator an input function."""

    kind: str  # "train", "evaluate" or "predict"
    call: ast.Call  # Of the method, or of a TrainSpec or EvalSpec.
    input_fn: ast.expr
    sites: tuple[ast.Call, ...]  # Where the Estimator may have been made.


class Estimators:
    def __init__(self, project: Project) -> None:
        self.project = project

    @functools.cached_property
    def sites(self) -> list[ast.Call]:
        """The calls that make an Estimator."""
        return sorted([*self.project.calls_of(*ESTIMATOR_KINDS), *self.subclasses], key=place)

    @functools.cached_property
    def subclasses(self) -> dict[ast.Call, ast.ClassDef]:
        """The project's subclasses of Estimator, by their calls of its `__init__`."""
        return {
            call: owner
            for call, method in self.project.method_calls("__init__")
            if self.project.called(method.value) == "builtins.super"
            for owner in [parent(function_of(call))]
            if ESTIMATOR in map(self.project.name_of, getattr(owner, "bases", ()))
        }

    def sites_of(self, node: ast.AST) -> tuple[ast.Call, ...]:
        """Where the Estimator that `node` may be was made."""
        found = [x.node for x in self.project.made(node) if x.name in ESTIMATOR_KINDS]
        for value in self.project.flow.values(node) if self.subclasses else ():
            lineage = self.project.lineage(value.node) if isinstance(value, Instance) else []
            found += [call for call, owner in self.subclasses.items() if owner in lineage]
        return tuple(found)

    def is_estimator(self, method: ast.Attribute, call: ast.Call) -> bool:
        """Whether `call` is of an Estimator's method, also on one that came from elsewhere."""
        if self.sites_of(method.value):
            return True
        unknown = not self.project.flow.values(method.value)
        return unknown and any(keyword.arg == "input_fn" for keyword in call.keywords)

    @functools.cached_property
    def uses(self) -> list[Use]:
        found = []
        for call, method in self.project.method_calls("train", "evaluate", "predict"):
            given = arguments(call, method.attr) if self.is_estimator(method, call) else None
            if given and "input_fn" in given:
                found.append(Use(method.attr, call, given["input_fn"], self.sites_of(method.value)))
        owners: dict[ast.Call, tuple[ast.Call, ...]] = {}
        for call in self.project.calls_of(TRAIN_AND_EVALUATE):
            given = arguments(call, TRAIN_AND_EVALUATE) or {}
            sites = self.sites_of(given["estimator"]) if "estimator" in given else ()
            for spec in (x for node in given.values() for x in self.project.made(node)):
                owners[spec.node] = (*owners.get(spec.node, ()), *sites)
        for kind, name in (("train", TRAIN_SPEC), ("evaluate", EVAL_SPEC)):
            for call in self.project.calls_of(name):
                if "input_fn" in (given := arguments(call, name) or {}):
                    found.append(Use(kind, call, given["input_fn"], owners.get(call, ())))
        return sorted(found, key=lambda use: place(use.call))

    def model_function_of(self, site: ast.Call) -> ast.expr | None:
        if self.project.called(site) not in (ESTIMATOR, *TPU_ESTIMATORS, ""):
            return None
        return argument(site, 0, "model_fn")

    @functools.cached_property
    def model_functions(self) -> list[FunctionNode]:
        """Those that reach an Estimator, and any other function that makes a spec."""
        given = filter(None, map(self.model_function_of, self.sites))
        found = {value.node for node in given for value in self.project.functions(node)}
        makers = map(function_of, self.project.calls_of(SPEC))
        found.update(each for each in makers if isinstance(each, FunctionNode))
        return sorted(found, key=place)

    @functools.cached_property
    def model_code(self) -> set[ast.AST]:
        """The functions that may run inside a model."""
        return self.project.reach(self.model_functions) if self.model_functions else set()

    @functools.cached_property
    def input_code(self) -> set[ast.AST]:
        return self.project.reach(use.input_fn for use in self.uses)

    def in_model(self, node: ast.AST) -> bool:
        scope = scope_of(node)
        while scope.parent is not None and scope.node not in self.model_code:
            scope = scope.parent
        return scope.parent is not None

    def are_near(self, node: ast.AST) -> bool:
        """Whether the file of `node`, or one that it imports, makes an Estimator."""
        return any(module_of(site) in self.project.near(module_of(node)) for site in self.sites)


@functools.lru_cache(maxsize=1)
def estimators(project: Project) -> Estimators:
    return Estimators(project)


def hook_names(name: str) -> list[str]:
    return [f"tf.train.{name}", f"tf.estimator.{name}"]

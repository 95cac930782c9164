"""Makes the batch size of training input global, in the place that shows it best."""

import ast
import functools
import itertools
from dataclasses import dataclass

from tfmigrate.analysis.batch_sizes import BatchSite
from tfmigrate.analysis.estimators import Use, estimators
from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.graph_building import lifted_roots
from tfmigrate.analysis.modules import (
    ancestors,
    bindings_of,
    contains,
    function_of,
    module_of,
    parameters,
    parent,
    position,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import (
    all_arguments,
    end_position,
    identifier,
    method_name,
    positional,
)
from tfmigrate.analysis.roles import depends_on_role
from tfmigrate.analysis.statements import in_body
from tfmigrate.analysis.strategies import had_horovod, had_synchronous_strategy
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import UNKNOWN, Context, constant
from tfmigrate.rules.estimator.batch_sites import InputRun
from tfmigrate.rules.estimator.inputs import asked_for, reads_steps
from tfmigrate.rules.estimator.size_divisors import size_divisors

GLOBAL_BATCH = Code(
    "TFM502",
    Severity.WARNING,
    "The training batch grows with the replicas",
    "With N replicas a step trains on N times as many examples, so an epoch takes N times fewer "
    "steps. Settings keep their values, and `whole_batch_size` multiplies one where the "
    "model's code reads it. If a plain number that may be the batch size divides a sum, the "
    "batch stays as it is, in `single_batches`. With one replica nothing changes.",
    "On several replicas, review the learning rate and the number of steps.",
    "dataset.batch(batch_size)",
    "dataset.batch(batch_size * strategy.num_replicas_in_sync)",
)
OWN_SHARDS = Code(
    "TFM503",
    Severity.WARNING,
    "The input shards itself",
    "Each worker keeps reading its own shard, in per-replica batches, until the longest ends. If "
    "the workers turn out to have the same input, as when a setting switches the sharding off, "
    "they share its batches out.",
    "On several replicas, review the learning rate and the number of steps.",
)

_REGROUPING = ("unbatch", "rebatch", "bucket_by_sequence_length", "group_by_window", "window")
_MULTIPLIED = "the training batch is multiplied by the replica count; an epoch has fewer steps"
_NOT_MULTIPLIED = (
    "this may be the batch size, so the batch is not multiplied and the replicas divide it; to "
    "give each its own, pass the size through whole_batch_size, and multiply the batch"
)
_HARMLESS_USES = ("shuffle", "prefetch", "info", "debug", "format", "print")


@dataclass
class Plan:
    """What the expression for a training dataset needs, beyond the edits already made."""

    wrapper: str = ""  # A function of keras_support.distribute.
    options: str = ""  # Its arguments after the dataset and the strategy.
    in_scope: bool = False  # The input function must be called inside the strategy's scope.
    params: str | None = None  # What to pass as `params`, with "{}" for the model's own.


class BatchSizes:
    def __init__(self, context: Context) -> None:
        self.context, self.project = context, context.project
        self.runs = {use: InputRun(self.project, use) for use in estimators(self.project).uses}
        self._others = [run for use, run in self.runs.items() if use.kind != "train"]
        self._multiplied: set[ast.AST] = set()

    def plan(self, use: Use) -> Plan:
        run = self.runs[use]
        if use.kind != "train" or self._is_already_global(use):
            return Plan()
        shards = [x for x in run.code if self._shards(x) and not self._is_switched_off(x, use)]
        if shards:
            self.context.report(OWN_SHARDS, shards[0], "each worker trains on its own batches")
            return Plan("sharded", options=self._shard_options(run, shards))
        sites = [] if reads_steps(self.project, run.code) else run.batch_sites
        if sites and self._are_final(run, sites):
            if (divisor := self._unmarked_divisor(use, sites)) is not None:
                self.context.report(GLOBAL_BATCH, divisor, _NOT_MULTIPLIED)
                return Plan("single_batches")
            # A Session program's batch is global as it stands.
            shared = any(function_of(site.call) in self._fed_code for site in sites)
            attempts = (self._at_source, self._in_params, self._by_scope)
            for attempt in (self._in_params,) if shared else attempts:
                if (plan := attempt(run, sites)) is not None:
                    return plan
        message = "each step now takes one batch for each replica; an epoch has fewer steps"
        self.context.report(GLOBAL_BATCH, use.input_fn, message)
        return Plan("replica_batches")

    @functools.cached_property
    def _fed_code(self) -> set[ast.AST]:
        return self.project.reach(lifted_roots(self.project))

    def _unmarked_divisor(self, use: Use, sites: list[BatchSite]) -> ast.expr | None:
        """A number that may be the batch size, and that would not grow with the batch."""
        project, sizes = self.project, [site.size for site in sites if site.size]
        if any(had_synchronous_strategy(project, x) or had_horovod(project, x) for x in use.sites):
            return None
        found = size_divisors(project, estimators(project).model_functions, sizes)
        return next((node for node, is_read in found if not is_read), None)

    def _is_already_global(self, use: Use) -> bool:
        return any(
            "TPU" in self.project.called(site) or module_of(site).path in self.context.run.towered
            for site in use.sites
        )

    def _shards(self, node: ast.AST) -> bool:
        if method_name(node) == "shard":
            return any(constant(argument) is UNKNOWN for argument in all_arguments(node))
        if isinstance(node, ast.Slice) and node.step is not None and node.lower is not None:
            return constant(node.step) is UNKNOWN and constant(node.lower) is UNKNOWN
        return getattr(node, "attr", "") == "input_pipeline_id" or self._varies_by_worker(node)

    def _varies_by_worker(self, node: ast.AST) -> bool:
        """As a file's name or a seed may. `sharded` finds out whether the batches do."""
        if not self._had_cluster or not isinstance(node, ast.Call):
            return False
        name = self.project.called(node)
        builds = name.startswith(("tf.data.", "glob.", "tf.io.gfile.glob", "numpy.", "random."))
        builds |= name == "builtins.open" or method_name(node) in ("shuffle", "skip", "take")
        return builds and any(depends_on_role(self.project, x) for x in all_arguments(node))

    @functools.cached_property
    def _had_cluster(self) -> bool:
        texts = (original.text for original in self.context.run.originals.values())
        return any(
            word in text for text in texts for word in ("TF_CONFIG", "horovod", "ClusterSpec")
        )

    def _shard_options(self, run: InputRun, shards: list[ast.AST]) -> str:
        """`sharded` sees what tf.data does, but must be told that a generator takes no shard."""
        generates = any(getattr(node, "attr", "") == "from_generator" for node in run.code)
        by_tf_data = all(isinstance(node, ast.Call) for node in shards)
        return ", generator_shards=False" if generates and by_tf_data else ""

    def _is_switched_off(self, node: ast.AST, use: Use) -> bool:
        """Whether `node` stands under `if input_context:` in a function that is never given one."""
        function = function_of(node)
        if any(each.node is function for each in self.project.functions(use.input_fn)):
            return False
        callers = self.project.callers(function)
        names = [each.arg for each in parameters(function)] if callers else []  # type: ignore[arg-type]
        if "input_context" not in names:
            return False
        for call in callers:
            spread = any(isinstance(each, ast.Starred) for each in call.args)
            named = any(keyword.arg in (None, "input_context") for keyword in call.keywords)
            placed = len(call.args) + is_method(function) > names.index("input_context")
            if spread or named or placed:
                return False
        return any(
            isinstance(each, ast.If)
            and ast.unparse(each.test) in ("input_context", "input_context is not None")
            and in_body(each, node)
            for each in ancestors(node)
        )

    def _are_final(self, run: InputRun, sites: list[BatchSite]) -> bool:
        """Whether these calls alone set the batch size, and rows stay rows after them."""
        if not all(_are_alternatives(x.call, y.call) for x, y in itertools.combinations(sites, 2)):
            return False
        for node in run.code:
            method = getattr(node, "attr", "")
            if method in _REGROUPING and not self._precedes(node, sites):
                return False
            mapped = self._mapped_after(node, sites)
            if mapped and (method != "map" or self._moves_rows(mapped)):
                return False
        return True

    def _precedes(self, node: ast.AST, sites: list[BatchSite]) -> bool:
        assert isinstance(node, ast.expr)
        same = all(function_of(site.call) is function_of(node) for site in sites)
        return same and all(end_position(node) < end_position(site.call.func) for site in sites)

    def _mapped_after(self, node: ast.AST, sites: list[BatchSite]) -> list[ast.AST]:
        """The functions that `node`, a method of the batched dataset, applies."""
        if getattr(node, "attr", "") not in ("map", "flat_map", "interleave", "filter"):
            return []
        later = any(function_of(x.call) is function_of(node) for x in sites)
        if not later or self._precedes(node, sites) or not isinstance(parent(node), ast.Call):
            return []
        given = all_arguments(parent(node))
        return [function.node for each in given for function in self.project.functions(each)]

    def _moves_rows(self, functions: list[ast.AST]) -> bool:
        """Whether code that maps whole batches may change their first axis or rely on its size."""
        for node in self.project.code_reached(functions):
            name = self.project.called(node)
            if name == "tf.transpose" or "batch_size" in getattr(node, "attr", "").lower():
                return True
            shape = getattr(positional(node, 1), "elts", None) if name == "tf.reshape" else None
            if shape and isinstance(constant(shape[0]), int) and constant(shape[0]) > 0:
                return True
        return False

    @functools.cached_property
    def _other_sites(self) -> set[BatchSite]:
        return {site for other in self._others for site in other.batch_sites}

    @functools.cached_property
    def _other_sizes(self) -> set[tuple[ast.arg, ast.expr]]:
        """The arguments that become a batch size outside training, each with its parameter."""
        return {
            (parameter, argument)
            for other in self._others
            for site in other.batch_sites
            for parameter in self._chain(other, site.size)
            for argument in other.arguments_for(parameter)
        }

    @functools.cached_property
    def _arguments(self) -> set[ast.expr]:
        return {each for passed in self.project.flow.passed.values() for each in passed}

    def _at_source(self, run: InputRun, sites: list[BatchSite]) -> Plan | None:
        """Multiply the size where it is written for training alone."""
        places: list[ast.expr | BatchSite] = []
        for site in sites:
            traced = self._traced(run, site.size) if site.size is not None else None
            shared = site in self._other_sites
            if traced is None and (shared or self._is_reused(run, site)):
                return None
            places += traced or [site.size or site]
        for place in places:
            self._multiply(place)
        return Plan()

    def _traced(self, run: InputRun, size: ast.expr, depth: int = 0) -> list[ast.expr] | None:
        """The arguments, passed for this use alone, that become `size` and serve only the input."""
        parameter = self._parameter_behind(size)
        if parameter is None or depth > 5:
            return None
        passed = self.project.flow.passed.get(parameter, [])
        arguments = [each for each in run.arguments_for(parameter) if each in passed]
        if not arguments or not self._serves_input_only(run, parameter):
            return None
        found: list[ast.expr] = []
        for argument in arguments:
            shared = (parameter, argument) in self._other_sizes
            if constant(argument, 0) is None:
                return None
            further = self._traced(run, argument, depth + 1) if shared else [argument]
            if further is None:
                return None
            found += further
        return found

    def _chain(self, run: InputRun, size: ast.expr | None, depth: int = 0) -> list[ast.arg]:
        parameter = self._parameter_behind(size) if size is not None and depth < 6 else None
        if parameter is None:
            return []
        further = (self._chain(run, each, depth + 1) for each in run.arguments_for(parameter))
        return [parameter, *(each for chain in further for each in chain)]

    def _parameter_behind(self, size: ast.expr) -> ast.arg | None:
        """The parameter that `size` reads, directly or through `self.size = size`."""
        if isinstance(size, ast.Attribute) and getattr(size.value, "id", "") == "self":
            owner = next((x for x in ancestors(size) if isinstance(x, ast.ClassDef)), size)
            every = [
                x for x in ast.walk(owner) if isinstance(x, ast.Attribute) and x.attr == size.attr
            ]
            stores = [parent(x) for x in every if isinstance(x.ctx, ast.Store)]
            others = (x for x in self.project.attributes(size.attr) if not contains(owner, x))
            outside = any(self.project.flow.values(each.value) for each in others)
            inputs = estimators(self.project).input_code
            reads = [x for x in every if isinstance(x.ctx, ast.Load)]
            if len(stores) != 1 or outside or any(function_of(x) not in inputs for x in reads):
                return None
            size = stores[0].value
        bindings = bindings_of(size) if isinstance(size, ast.Name) else []
        return bindings[0] if len(bindings) == 1 and isinstance(bindings[0], ast.arg) else None

    def _serves_input_only(self, run: InputRun, parameter: ast.arg) -> bool:
        inputs = estimators(self.project).input_code
        uses = uses_of(parameter, parameter.arg)
        for use in uses:
            stored = isinstance(parent(use), ast.Assign) and parent(use).value is use
            inside = function_of(use) in inputs or any(x in run.roots for x in ancestors(use))
            if not (inside or stored or (use in self._arguments and len(uses) == 1)):
                return False
        return True

    def _is_reused(self, run: InputRun, site: BatchSite) -> bool:
        """Whether the input relies on the size elsewhere too, as in a reshape."""
        if site.size is None or isinstance(site.size, ast.Constant):
            return False
        written, sizes = ast.dump(site.size), [each.size for each in run.batch_sites]
        for node in run.code:
            if type(node) is type(site.size) and node not in sizes and ast.dump(node) == written:
                taker = next((x.func for x in ancestors(node) if isinstance(x, ast.Call)), None)
                harmless = taker is not None and identifier(taker) in _HARMLESS_USES
                if not harmless and not isinstance(statement_of(node), ast.Assert | ast.If):
                    return True
        return False

    def _in_params(self, run: InputRun, sites: list[BatchSite]) -> Plan | None:
        """Pass the input function a copy of `params` with the size multiplied."""
        keys = set()
        for site in sites:
            size = site.size
            while isinstance(size, ast.Name) and len(bindings_of(size)) == 1:
                found = run.sources(size)
                size = found[0] if len(found) == 1 else None
            match size:
                case ast.Subscript(ast.Name("params"), ast.Constant(str() as key)):
                    keys.add(key)
                case _:
                    return None
        functions = self.project.functions(run.use.input_fn)
        if len(keys) != 1 or not all("params" in asked_for(each) for each in functions):
            return None
        key = self.context.literal(run.use.call, keys.pop())
        self.context.report(GLOBAL_BATCH, run.use.input_fn, _MULTIPLIED)
        replicas = f"{self.context.strategy(run.use.call)}.num_replicas_in_sync"
        return Plan(params=f"{{**{{}}, {key}: {{}}[{key}] * {replicas}}}")

    def _by_scope(self, run: InputRun, sites: list[BatchSite]) -> Plan | None:
        """A size that training shares with evaluation is multiplied only inside the scope."""
        if any(site.size is None or self._is_reused(run, site) for site in sites):
            return None
        if any(function_of(site.call) not in self.project.reach(run.roots) for site in sites):
            return None  # It is evaluated before the input function is called.
        for site in sites:
            assert site.size is not None
            self._multiply(site.size, in_scope=True)
        return Plan(in_scope=True)

    def _multiply(self, place: ast.expr | BatchSite, in_scope: bool = False) -> None:
        node = place.call if isinstance(place, BatchSite) else place
        if node in self._multiplied:
            return
        self._multiplied.add(node)
        self.context.report(GLOBAL_BATCH, node, _MULTIPLIED)
        editor = self.context.editor(node)
        if in_scope:
            factor = f"{self.context.support(node, 'distribute.replicas_in_scope')}()"
        else:
            factor = f"{self.context.strategy(node)}.num_replicas_in_sync"
        if isinstance(place, BatchSite):
            end = module_of(node).span(max(all_arguments(node), key=position))[1]
            editor.replace_between(end, end, f", batch_size=128 * {factor}")
        else:
            size = texts.parenthesized(editor.text(node), texts.PRODUCT)
            editor.replace(node, f"{size} * {factor}")


def _are_alternatives(first: ast.AST, second: ast.AST) -> bool:
    """Whether at most one of two batch calls applies to any one dataset."""
    if function_of(first) is not function_of(second):
        return False
    fork = next(each for each in ancestors(first) if contains(each, second))
    if isinstance(fork, ast.If | ast.IfExp):
        tested = contains(fork.test, first) or contains(fork.test, second)
        if not tested and in_body(fork, first) != in_body(fork, second):
            return True
    earlier, later = map(statement_of, sorted((first, second), key=position))
    return isinstance(earlier, ast.Return) and earlier is not later

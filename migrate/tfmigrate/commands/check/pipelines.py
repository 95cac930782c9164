"""The chain of calls that makes a dataset."""

import ast
import re
from dataclasses import dataclass

from tfmigrate.analysis.batch_sizes import BATCH_METHODS, batch_site
from tfmigrate.analysis.modules import code_of
from tfmigrate.analysis.node_forms import argument, last_name, receiver
from tfmigrate.analysis.project import own_nodes
from tfmigrate.analysis.recursion import cached
from tfmigrate.analysis.tracer import Route
from tfmigrate.commands.check.program import DISTRIBUTES_DATASET, DISTRIBUTES_FUNCTION, Program

_MOST_PIPELINES = 32
_LONGEST = 24
PASSES_ITEMS = ("iter", "enumerate", "tqdm")
BATCHES = (*BATCH_METHODS, "rebatch")
_READS_BATCHES = re.compile(
    r"\w+_dataset_from_(?:directory|array)|make_(?:csv|batched_\w+)_dataset"
)
_FINITE = re.compile(
    r"tf\.data\.(?:Dataset\.(?:from_tensors?(?:_slices)?|range|list_files|load)"
    r"|(?:TFRecord|TextLine|FixedLengthRecord)Dataset)|tensorflow_datasets\.load"
    r"|.*_dataset_from_(?:directory|array)"
)


@dataclass(frozen=True)
class Pipeline:
    source: Route
    steps: tuple[Route, ...] = ()  # Calls, from the source on.

    def find(self, *names: str) -> list[ast.Call]:
        calls = (step.node for step in self.steps if isinstance(step.node, ast.Call))
        return [call for call in calls if last_name(call) in names]

    def precedes(self, first: tuple[str, ...], second: tuple[str, ...]) -> bool:
        """Whether a step of the first names comes before the last one of the second."""
        names = [last_name(step.node) for step in self.steps]
        last = max((index for index, name in enumerate(names) if name in second), default=0)
        return any(name in first for name in names[:last])

    @property
    def is_distributed(self) -> bool:
        return bool(self.find(DISTRIBUTES_DATASET, *DISTRIBUTES_FUNCTION))

    def batch_size(self, program: Program) -> Route | None:
        for call, within, _ in reversed((self.source, *self.steps)):
            site, place = batch_site(program, call), 0 if last_name(call) in BATCHES else None
            if size := site.size if site else argument(call, place, "batch_size"):
                return Route(size, within)
        return None

    def is_tf_data(self, program: Program) -> bool:
        name = program.called(self.source.node)
        is_known = name.startswith(("tf.data.", "tensorflow_datasets.")) or self.find(*BATCHES)
        return bool(is_known or _READS_BATCHES.fullmatch(last_name(self.source.node)))

    def is_finite(self, program: Program) -> bool:
        endless = self.find("repeat", "apply", "interleave", "flat_map", "concatenate", "cycle")
        return bool(_FINITE.fullmatch(program.called(self.source.node))) and not endless


@cached
def pipelines(program: Program, node: ast.AST) -> list[Pipeline]:
    """Each way in which the dataset or iterator `node` may have been made."""
    return _pipelines(program, Route(node), frozenset(), _MOST_PIPELINES)


def _pipelines(
    program: Program, route: Route, later: frozenset[Route], most: int
) -> list[Pipeline]:
    """Branches share out `most`, so that the last choices of a long chain are all seen."""
    if len(later) > _LONGEST:
        return [Pipeline(route)]
    ends = (
        x for x in program.ends(route) if x not in later and not isinstance(x.node, ast.Constant)
    )
    ways = [(end, _inputs(program, end)[:most]) for end in ends][:most]
    found: list[Pipeline] = []
    for end, inputs in ways:
        share = max(most // len(ways) // max(len(inputs), 1), 1)
        earlier = (x for each in inputs for x in _pipelines(program, each, later | {end}, share))
        found += [Pipeline(x.source, (*x.steps, end)) for x in earlier] or [Pipeline(end)]
    return found


def _inputs(program: Program, route: Route) -> list[Route]:
    node, calls, _ = route
    if not isinstance(node, ast.Call):
        return []
    first, name = argument(node, 0, "dataset", "dataset_fn", "iterable"), last_name(node)
    if first and name in DISTRIBUTES_FUNCTION:
        return [Route(result, calls) for result in program.results(first)]
    if first and name in (DISTRIBUTES_DATASET, *PASSES_ITEMS, "islice", "cycle"):
        return [Route(first, calls)]
    if program.called(node) == "builtins.zip":
        return [Route(each, calls) for each in node.args if last_name(each) != "range"]
    owner = receiver(node)
    return [Route(owner, calls)] if owner and not program.called(node) else []


def given_to_replicas(program: Program, run: ast.Call) -> list[ast.expr]:
    """The arguments of `strategy.run`, and what its function takes from the code around it."""
    found: list[ast.expr] = []
    for given in filter(None, (argument(run, 1, "args"), argument(run, 2, "kwargs"))):
        items = (
            getattr(x, "elts", None) or getattr(x, "values", [x]) for x in program.trail(given)
        )
        found += (x.value if isinstance(x, ast.Starred) else x for each in items for x in each)
    function = argument(run, 0, "fn")
    if isinstance(function, ast.Lambda | ast.Call):
        code = code_of([function]) if isinstance(function, ast.Lambda) else own_nodes(function)
        found += (node for node in code if isinstance(node, ast.Name))
    return found


@cached
def feeds(program: Program, run: ast.Call) -> dict[ast.AST, list[Pipeline]]:
    """Each iterable whose items `run` passes to the replicas, and how it may have been made."""
    given = given_to_replicas(program, run)
    iterables = (each for item in given for each in program.iterables_behind(item))
    return {each: pipelines(program, each) for each in dict.fromkeys(iterables)}

"""What a program does more than once: building in the default graph, and opening a session."""

import ast
import itertools
import re
from collections.abc import Sequence
from typing import Any

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import (
    Comprehension,
    ancestors,
    assigned_value,
    bindings_of,
    block_of,
    contains,
    followed,
    function_of,
    module_of,
    parent,
    position,
    statement_of,
)
from tfmigrate.analysis.node_forms import keyword_value
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import reachable
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import Program
from tfmigrate.analysis.statements import in_body

_LOOPS = ast.For | ast.While | Comprehension
_SAVING = (tf1_names.SAVER, tf1_names.SUPERVISOR, *tf1_names.MONITORED_SESSIONS)
_LISTING = ("tf.trainable_variables", "tf.global_variables", "tf.all_variables")
_PENALTY = re.compile(r"^tf\..*(l2_loss|reduce_sum|norm|apply_regularization)$")
_STARTS_ITSELF = re.compile(r"^tf\..*(_producer|one_shot_iterator|DataProvider|parallel_read)$")
_SEEDING = ("tf.set_random_seed", "tf.random.set_random_seed", "tf.random.set_seed")


def exclude_each_other(first: ast.AST, second: ast.AST) -> bool:
    """Whether they stand in different branches of one `if`."""
    around = next(each for each in ancestors(first) if contains(each, second))
    return isinstance(around, ast.If) and in_body(around, first) != in_body(around, second)


def _loops_around(node: ast.AST) -> list[ast.AST]:
    inside = itertools.takewhile(lambda x: x is not function_of(node), ancestors(node))
    return [each for each in inside if isinstance(each, _LOOPS)]


def _calls_towards(program: Program, functions: Sequence[ast.AST]) -> list[ast.Call]:
    callers = program.project.callers
    first = [call for function in functions for call in callers(function)]
    return reachable(first, lambda call: callers(function_of(call)))


def repeated_builds(program: Program, roots: Sequence[ast.AST]) -> list[ast.Call]:
    """The calls that add to a default graph in which another of `roots` has made variables.

    That matters only to a program that has checkpoints or a seed.
    """
    return _continuing(program, roots) if program.project.calls_of(*_SAVING, *_SEEDING) else []


def uses_of_others(program: Program, roots: Sequence[ast.AST]) -> list[ast.expr]:
    """Where a place among all variables, or a penalty on them, counted an earlier model's too."""
    project = program.project
    lists = [x for x in project.calls_of(*_LISTING) if not (x.args or x.keywords)]
    lists = list(filter(program.owns, lists))
    uses = [
        node
        for module in dict.fromkeys(map(module_of, lists))
        for node in (*lists, *module.all(ast.Name))
        if module_of(node) is module and followed(node) in lists and _counts_all(project, node)
    ]
    return uses if uses and _continuing(program, roots) else []


def _counts_all(project: Project, listed: ast.expr) -> bool:
    match above := parent(listed):
        case ast.Subscript():
            return not ast.unparse(above.slice).startswith("-")
        case ast.For() | ast.comprehension():
            above = above if isinstance(above, ast.For) else parent(above)
        case ast.keyword():
            above = parent(above)
    code = ast.walk(above) if isinstance(above, _LOOPS) else [above]
    return any(_PENALTY.search(project.called(node)) for node in code)


def _continuing(program: Program, roots: Sequence[ast.AST]) -> list[ast.Call]:
    calls = _calls_towards(program, roots)

    def is_reset_between(first: Any, last: ast.Call) -> bool:
        code = module_of(last).code_in[function_of(last)]
        between = (x for x in code if type(x) is ast.Call and position(first) < position(x))
        return any(position(x) < position(last) and program.resets(x) for x in between)

    def continues(call: ast.Call) -> bool:
        earlier = [x for x in calls if function_of(x) is function_of(call)]
        earlier = [x for x in earlier if position(x) < position(call)]
        return any(not program.resets(loop) for loop in _loops_around(call)) or any(
            not (exclude_each_other(x, call) or is_reset_between(x, call)) for x in earlier
        )

    return [call for call in calls if not program.resets(call) and continues(call)]


def loses_seed(program: Program, new_graph: ast.stmt) -> bool:
    """Whether the graph that this statement starts may be without the seed of an earlier one."""
    project = program.project
    seeds = [x for x in project.calls_of(*_SEEDING) if not estimators(project).in_model(x)]
    block = block_of(new_graph)
    following = [*getattr(new_graph, "body", ()), *block[block.index(new_graph) + 1 :]]
    inner = [x for each in following if isinstance(each, ast.With) for x in each.body]
    plain = [each for each in [*following, *inner] if isinstance(each, ast.Expr | ast.Assign)]
    return bool(seeds) and not any(node in seeds for node in project.code_reached(plain))


def restarts_seeds(program: Program, opening: ast.Call) -> bool:
    """Whether this may be a later session of a seeded graph, which it initializes."""
    project, statement = program.project, statement_of(opening)
    seeds = project.keywords("seed")
    if not (project.calls_of(*_SEEDING) or any(map(program.builds, map(statement_of, seeds)))):
        return False
    scope = statement if isinstance(statement, ast.With) else None
    code = project.code_reached([scope]) if scope else (x for y in program.modules for x in y.nodes)
    runs = (each for each in code if isinstance(each, ast.Call) and program.is_run(each))
    fetched = filter(None, map(program.fetches_of, runs))
    if not any("init" in ast.unparse(x) + ast.unparse(followed(x)) for x in fetched):
        return False
    return _may_follow_another(program, opening)


def restarts_inputs(program: Program, opening: ast.Call) -> bool:
    """Whether this may be a later session of a graph with input that each session read anew."""
    project = program.project
    read = [call for call, _ in project.method_calls("make_one_shot_iterator")]
    read += project.calls_of(*filter(_STARTS_ITSELF.search, project.called_names()))
    return any(map(program.owns, read)) and _may_follow_another(program, opening)


def _may_follow_another(program: Program, opening: ast.Call) -> bool:
    model, function = keyword_value(opening, tf1_names.MODEL_ARGUMENT), function_of(opening)
    others = [each for each in program.openings if each is not opening]
    bindings = bindings_of(model) if isinstance(model, ast.Name) else []
    sessions = set(map(statement_of, program.openings))  # They have been given the model's name.
    bindings = [x for x in bindings if statement_of(x) not in sessions]
    bindings = [x for x in bindings if position(x) < position(opening)]
    is_made_here = bindings and all(
        function_of(x) is function and program.project.called(assigned_value(x)) == tf1_names.MODEL
        for x in bindings
    )
    if is_made_here:
        made = max(bindings, key=position)
        before = (x for x in others if function_of(x) is function)
        return any(not contains(loop, made) for loop in _loops_around(opening)) or any(
            position(made) < position(x) < position(opening) and not exclude_each_other(x, opening)
            for x in before
        )
    if isinstance(model, ast.Attribute) and getattr(function, "name", "") == "__init__":
        return False
    calls = _calls_towards(program, [function])
    is_repeated = any(map(_loops_around, [opening, *calls]))
    return is_repeated or len(set(map(function_of, calls))) < len(calls) or bool(others)

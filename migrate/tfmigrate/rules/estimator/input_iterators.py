"""An input function that returned an iterator's next batch now returns the dataset."""

import ast
import functools
import itertools

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import (
    Comprehension,
    ancestors,
    bindings_of,
    block_of,
    contains,
    function_of,
    module_of,
    parent,
    reaching,
    scope_of,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import method_name, receiver
from tfmigrate.analysis.project import Project, place
from tfmigrate.analysis.sessions.program import program_of
from tfmigrate.editing import text as texts
from tfmigrate.editing.naming import free_name
from tfmigrate.engine.codes import NOT_CONVERTED
from tfmigrate.engine.context import Context, Site
from tfmigrate.engine.registry import node_rule, project_rule
from tfmigrate.rules.estimator.input_readers import (
    MAKERS,
    Readers,
    dataset_read,
    iterated,
    reader_groups,
)
from tfmigrate.rules.estimator.inputs import STEP_ITERATOR

_NOT_ONCE = ast.For | ast.While | ast.IfExp | ast.BoolOp | Comprehension
_COMPOUND = ast.If | ast.With
_REMEDY = "Make the input function return a tf.data.Dataset, and convert again."


@node_rule(ast.Try)
def either_spelling(site: Site) -> None:
    """Some code tried the dataset's method first, and then the function that does the same."""
    node = site.node
    blocks = [node.body, *(handler.body for handler in node.handlers)]
    makers = [getattr(block[0], "value", None) for block in blocks if len(block) == 1]
    alike = [method_name(each) in MAKERS for each in makers] == [True] * len(blocks)
    if alike and not node.orelse and not node.finalbody:
        site.editor.replace_statement(node, site.editor.block(node.body))


@node_rule(ast.If)
def return_in_branches(site: Site) -> None:
    """Where each branch reads the batch, each gets the `return` that follows them."""
    node, block = site.node, block_of(site.node)
    branches, rest = [node.body, node.orelse], block[block.index(node) + 1 :]
    if len(rest) != 1 or not isinstance(rest[0], ast.Return):
        return
    for branch in branches:
        reads = [x for x in branch if method_name(getattr(x, "value", None)) == "get_next"]
        if len(reads) != 1 or isinstance(branch[-1], ast.Return):
            return
    function = function_of(node)
    named = "input_fn" in getattr(function, "name", "")
    if named or function in estimators(site.project).input_code:
        for branch in branches:
            site.editor.insert_after(branch[-1], site.editor.code(rest[0]))
        site.editor.remove(rest[0])


@project_rule
def input_iterators(context: Context) -> None:
    """Functions that hand batches to each other all return datasets now, or all keep iterators."""
    project = context.project
    for readers in reader_groups(context):
        if readers.obstacle is not None:
            # One that only has the name of an input function may be a session's own.
            if not program_of(project).owns(readers.obstacle[0]):
                context.report(NOT_CONVERTED, *readers.obstacle, _REMEDY)
            continue
        plain = readers.is_regular and all(
            _can_return_dataset(project, call, reads)
            for reads in readers.reads.values()
            for call in reads
        )
        if plain:
            for call in sorted(itertools.chain(*readers.reads.values()), key=place):
                edit = functools.partial(_return_dataset, context, call)
                context.editor(call).defer(statement_of(call), edit)
        else:
            _keep_iterators(context, readers)
        for call in readers.outside_calls:
            _read_outside(context, call, plain)


def _keep_iterators(context: Context, readers: Readers) -> None:
    """The code stays as it is, and `dataset_from` makes its dataset when the program runs."""
    for statement in readers.initializations:
        context.editor(statement).remove(statement)
    for maker in readers.makers:
        context.editor(maker).defer(maker, functools.partial(_step_iterator, context, maker))
    for call in readers.array_reads:
        context.editor(call).wrap(call, f"{context.support(call, STEP_ITERATOR)}({{}}).get_next()")


def _step_iterator(context: Context, maker: ast.Call) -> None:
    dataset = iterated(context.project, maker)
    assert dataset is not None
    kind = context.support(maker, STEP_ITERATOR)
    context.editor(maker).replace(maker, f"{kind}({context.text(dataset)})")


def _read_outside(context: Context, call: ast.Call, gives_dataset: bool) -> None:
    """Code that is no input function, such as a Session's, still gets a batch from `call`."""
    dataset = "{}"
    if not gives_dataset:
        dataset = f"{context.support(call, 'data.dataset_from')}(lambda: {{}})"
    if _is_only_shown(context.project, call):
        context.editor(call).wrap(call, f"{dataset}.element_spec", texts.ATOM)
    else:
        maker = context.spell(call, "tf.compat.v1.data.make_one_shot_iterator")
        context.editor(call).wrap(call, f"{maker}({dataset}).get_next()")


def _is_only_shown(project: Project, call: ast.Call) -> bool:
    """Whether the program asks for a batch just to print its symbolic tensors."""
    statement = parent(call)
    if not isinstance(statement, ast.Assign):
        return False
    names = [x for x in ast.walk(statement.targets[0]) if isinstance(x, ast.Name)]
    users = [statement_of(use) for name in names for use in uses_of(name, name.id)]
    return all(
        isinstance(each, ast.Expr) and project.called(each.value) == "builtins.print"
        for each in users
    )


def _is_returned(call: ast.Call) -> bool:
    return isinstance(parent(call), ast.Return) or parent(call) is function_of(call)


def _target(call: ast.Call) -> ast.expr | None:
    statement = parent(call)
    return statement.targets[0] if isinstance(statement, ast.Assign) else None


def _is_passed_on(call: ast.Call, rest: list[ast.stmt]) -> bool:
    """Whether all that follows is to return the batch as it came."""
    match _target(call), rest:
        case ast.expr() as target, [ast.Return(ast.expr() as value)]:
            return ast.unparse(value).strip("()[]") == ast.unparse(target).strip("()[]")
    return False


def _can_return_dataset(project: Project, call: ast.Call, reads: list[ast.Call]) -> bool:
    """Whether this is the one batch that its function reads, whichever way it goes from here."""
    statement = statement_of(call)
    if _is_returned(call):
        return True
    if isinstance(function_of(call), ast.Lambda):
        return False
    around = itertools.takewhile(lambda x: x is not function_of(call), ancestors(call))
    if any(isinstance(x, _NOT_ONCE) for x in around) or isinstance(statement, _COMPOUND):
        return False
    rest = _rest(statement)
    others = [each for each in reads if each is not call]
    if any(contains(each, other) for each in [statement, *rest] for other in others):
        return False
    # What is mapped cannot make another iterator, even one that it never reads.
    if any(iterated(project, node) for each in rest for node in ast.walk(each)):
        return False
    return _is_passed_on(call, rest) or _is_only_way_to(statement, rest[-1] if rest else statement)


def _return_dataset(context: Context, call: ast.Call) -> None:
    editor, statement = context.editor(call), statement_of(call)
    if _is_returned(call):
        editor.replace(call, _take_dataset(context, call))
    elif _is_passed_on(call, rest := _rest(statement)):
        editor.replace_statement(statement, f"return {_moved(context, call)}")
        if _is_only_way_to(statement, rest[0]):
            editor.remove(rest[0])
    else:
        _map_rest(context, call, _target(call), rest)


def _moved(context: Context, call: ast.Call) -> str:
    return texts.parenthesized(context.editor(call).at_margin(_take_dataset(context, call), call))


def _take_dataset(context: Context, call: ast.Call) -> str:
    """The dataset's text. Statements that only served the iterator go."""
    dataset, editor = dataset_read(context.project, call), context.editor(call)
    if dataset is None:
        return editor.text(call)
    iterator = receiver(call)
    if not isinstance(iterator, ast.Name):
        return editor.text(dataset)
    making, uses = statement_of(bindings_of(iterator)[0]), uses_of(iterator, iterator.id)
    others = [statement_of(x) for x in uses if getattr(parent(x), "attr", "") != "get_next"]
    text = editor.module.source(dataset) if making in editor.removed else editor.text(dataset)
    for each in [making, *others]:
        editor.remove(each)
    return text


def _rest(statement: ast.stmt) -> list[ast.stmt]:
    """What runs after `statement`, up to the end of the first block that has a `return`."""
    rest: list[ast.stmt] = []
    function = function_of(statement)
    while statement is not function:
        block = block_of(statement)
        rest += block[block.index(statement) + 1 :]
        if any(isinstance(each, ast.Return) for each in [statement, *rest]):
            break
        statement = statement_of(parent(statement))
    return rest


def _is_only_way_to(statement: ast.stmt, later: ast.stmt) -> bool:
    while parent(statement) is not parent(later) and isinstance(parent(statement), ast.With):
        statement = parent(statement)
    return later in block_of(statement)


def _is_shared(call: ast.Call, name: str, moved: list[ast.stmt]) -> bool:
    """Whether a variable that the `moved` statements assign must stay that of their function."""

    def stays(node: ast.AST) -> bool:
        return not any(contains(each, node) for each in moved)

    function = function_of(call)
    if not any(map(stays, scope_of(call).bindings[name])):
        return False
    return any(
        function_of(use) is not function if stays(use) else any(map(stays, reaching(use)))
        for use in uses_of(call, name)
    )


def _map_rest(
    context: Context, call: ast.Call, target: ast.expr | None, rest: list[ast.stmt]
) -> None:
    """What the function did to the batch is now mapped over the dataset."""
    editor, statement, module = context.editor(call), statement_of(call), module_of(call)
    dataset, name = _moved(context, call), free_name(call, "prepare_batch")
    items = getattr(target, "elts", [])
    flat = len(items) > 1 and all(isinstance(each, ast.Name) for each in items)
    flat = flat and len({each.id for each in items}) == len(items)
    if target is not None and (flat or isinstance(target, ast.Name)):
        taken, body = [each.id for each in items] or [editor.text(target)], rest
    else:
        taken, body = [free_name(call, "batch")], [statement, *rest]
        editor.replace(call, taken[0])
    scope = module.scopes[function_of(call)]
    stored = {
        node.id
        for node in itertools.chain.from_iterable(map(ast.walk, body))
        if isinstance(node, ast.Name) and node in scope.bindings.get(node.id, ())
    }
    outer = [x for x in sorted(stored - set(taken)) if _is_shared(call, x, [statement, *body])]
    lines = [f"nonlocal {', '.join(outer)}"] if outer else []
    for each in body:
        start = module.span(each)[0] if each is statement else editor.comments_start(each)
        text = editor.text_between(start, editor.line_end(each)).lstrip(" \t")
        lines.append(editor.at_margin(text, each))
    mapped = f"{dataset}.map({name})"
    if not flat:
        mapped = f"{context.support(call, 'data.map_batches')}({dataset}, {name})"
    function = editor.nested(f"def {name}({', '.join(taken)})", *lines)
    editor.replace_lines(statement, f"{function}\n\nreturn {mapped}", [statement, *rest][-1])

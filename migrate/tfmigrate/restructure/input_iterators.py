"""An input function that returned an iterator's next batch now returns the dataset."""

import ast
import functools
import itertools

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import (
    FunctionNode,
    bindings_of,
    block_of,
    contains,
    followed,
    function_of,
    module_of,
    parent,
    reaching,
    scope_of,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.project import Project, place
from tfmigrate.analysis.shapes import (
    all_arguments,
    method_name,
    receiver,
)
from tfmigrate.context import Context, Site, Unsupported
from tfmigrate.dispatch import NOT_CONVERTED
from tfmigrate.editing import text as texts
from tfmigrate.editing.naming import free_name
from tfmigrate.registry import Phase, node_rule, project_rule
from tfmigrate.restructure.inputs import ARRAY_INPUTS, is_array_input

_MAKERS = ("make_one_shot_iterator", "make_initializable_iterator")
_REMEDY = "Make the input function return a tf.data.Dataset, and convert again."


def _dataset_of(project: Project, node: ast.AST) -> ast.expr | None:
    """The dataset behind an `iterator.get_next()`."""
    iterator = receiver(node)
    if iterator is None or method_name(node) != "get_next":
        return None
    maker = followed(iterator)
    if project.called(maker).endswith(_MAKERS):
        return all_arguments(maker)[0]
    return receiver(maker) if method_name(maker) in _MAKERS else None


@node_rule(ast.Try, phase=Phase.PREPARE + 1)
def either_spelling(site: Site) -> None:
    """Some code tried the dataset's method first, and then the function that does the same."""
    node = site.node
    blocks = [node.body, *(handler.body for handler in node.handlers)]
    makers = [getattr(block[0], "value", None) for block in blocks if len(block) == 1]
    alike = [method_name(each) in _MAKERS for each in makers] == [True] * len(blocks)
    if alike and not node.orelse and not node.finalbody:
        site.editor.replace_statement(node, site.editor.block(node.body))


@node_rule(ast.If, phase=Phase.PREPARE + 1)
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


@project_rule(Phase.PREPARE + 10)
def input_iterators(context: Context) -> None:
    project = context.project
    reads = [call for call, _ in project.method_calls("get_next") if _dataset_of(project, call)]
    if project.calls_of(*ARRAY_INPUTS):  # Calling one of these read a batch too.
        calls = (call for module in context.modules for call in module.all(ast.Call))
        reads += [call for call in calls if is_array_input(project, call.func)]
    if not reads:
        return
    found = estimators(project)
    named = [x for x in map(function_of, reads) if "input_fn" in getattr(x, "name", "")]
    inputs = found.input_code | set(named if found.sites or found.model_functions else [])
    sources: dict[ast.AST, list[ast.Call]] = {}
    pending = [call for call in reads if function_of(call) in inputs]
    while pending:
        call = pending.pop()
        function = function_of(call)
        if function not in inputs and _is_only_shown(project, call):
            context.editor(call).wrap(call, "{}.element_spec", texts.ATOM)
            continue
        if function not in sources:  # Its callers now get a dataset too.
            callers = [each for each, _ in project.flow.callers.get(function, [])]
            pending += [x for x in callers if project.called(x) != "functools.partial"]
        if call not in sources.setdefault(function, []):
            sources[function].append(call)
    for reader in sorted(sources, key=place):
        for call in sources[reader]:
            context.editor(call).defer(
                statement_of(call),
                functools.partial(_convert, context, call, sources[reader]),
            )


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


def _convert(context: Context, call: ast.Call, others: list[ast.Call]) -> None:
    try:
        _return_dataset(context, call, others)
    except Unsupported as refusal:
        context.report(NOT_CONVERTED, call, refusal.cause, _REMEDY)


def _return_dataset(context: Context, call: ast.Call, others: list[ast.Call]) -> None:
    editor, function, statement = context.editor(call), function_of(call), statement_of(call)
    returned = parent(call) is function or (
        isinstance(statement, ast.Return) and statement.value is call
    )
    if returned:
        editor.replace(call, _take_dataset(context, call))
        return
    if isinstance(function, ast.Lambda | ast.Module):
        raise Unsupported("a batch is read from an iterator outside an input function's own body")
    tails = _tails(statement, function)
    rest = [each for tail in tails for each in tail]
    if any(
        contains(each, other)
        for each in [statement, *rest]
        for other in others
        if other is not call
    ):
        raise Unsupported("an input function reads more than one iterator")
    target = statement.targets[0] if isinstance(statement, ast.Assign) else None
    target = target if getattr(statement, "value", None) is call else None
    if target is not None and len(rest) == 1 and _returns(rest[0], target):
        editor.replace_statement(statement, f"return {_moved(context, call)}")
        if _is_only_way_to(statement, rest[0]):
            editor.remove(rest[0])
        return
    if not _is_only_way_to(statement, rest[-1] if rest else statement):
        raise Unsupported("a batch is read in a branch and changed after it")
    _map_rest(context, call, target, rest)


def _moved(context: Context, call: ast.Call) -> str:
    prefix = context.editor(call).indentation(statement_of(call))
    return texts.parenthesized(texts.dedent_rest(_take_dataset(context, call), prefix))


def _take_dataset(context: Context, call: ast.Call) -> str:
    """The dataset's text. Statements that only served the iterator go."""
    dataset, editor = _dataset_of(context.project, call), context.editor(call)
    if dataset is None:
        return editor.text(call)
    iterator = receiver(call)
    if isinstance(iterator, ast.Name):
        binding = bindings_of(iterator)[0]
        uses = uses_of(binding, iterator.id)
        others = [statement_of(x) for x in uses if getattr(parent(x), "attr", "") != "get_next"]
        if not all("TABLE_INITIALIZERS" in editor.text(each) for each in others):
            raise Unsupported("an input function's iterator is also used elsewhere, as by a hook")
        text = (
            editor.module.source(dataset)
            if statement_of(binding) in editor.removed
            else editor.text(dataset)
        )
        for each in [statement_of(binding), *others]:
            editor.remove(each)
        return text
    return editor.text(dataset)


def _tails(statement: ast.stmt, function: FunctionNode) -> list[list[ast.stmt]]:
    """What runs after `statement`, up to the first `return`, block by block."""
    tails = []
    while statement is not function:
        block = block_of(statement)
        tail = block[block.index(statement) + 1 :]
        tails.append(tail)
        if isinstance(statement, ast.Return) or any(isinstance(x, ast.Return) for x in tail):
            break
        statement = statement_of(parent(statement))
        if isinstance(statement, ast.For | ast.While):
            raise Unsupported("an input function reads its iterator in a loop")
    return tails


def _is_only_way_to(statement: ast.stmt, later: ast.stmt) -> bool:
    while parent(statement) is not parent(later) and isinstance(parent(statement), ast.With):
        statement = parent(statement)
    return later in block_of(statement)


def _returns(statement: ast.stmt, target: ast.expr) -> bool:
    value = statement.value if isinstance(statement, ast.Return) else None
    return value is not None and ast.unparse(value).strip("()[]") == ast.unparse(target).strip(
        "()[]"
    )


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
        lines.append(texts.dedent_rest(text, editor.indentation(each)))
    mapped = f"{dataset}.map({name})"
    if not flat:
        mapped = f"{context.support(call, 'inputs.map_batches')}({dataset}, {name})"
    inner = texts.indent("\n".join(lines), module.indent_unit)
    code = f"def {name}({', '.join(taken)}):\n{inner}\n\nreturn {mapped}"
    end = editor.line_end(rest[-1] if rest else statement)
    prefix = editor.indentation(statement)
    editor.replace_between(module.span(statement)[0], end, texts.indent_rest(code, prefix))

"""Conditions that are settled, branches that are empty or equal, and blocks that do nothing."""

import ast
from collections.abc import Iterator
from typing import Any

from tfmigrate.analysis.modules import (
    Module,
    bindings_of,
    block_of,
    contains,
    is_elif,
    parent,
    uses_of,
)
from tfmigrate.analysis.names import Names
from tfmigrate.analysis.node_forms import is_store
from tfmigrate.analysis.signatures import is_none
from tfmigrate.editing import text as texts
from tfmigrate.editing.editor import Editor
from tfmigrate.rules.finish.tidying.blemishes import (
    Blemish,
    Mend,
    has_comment,
    is_empty,
    is_pure,
    keeping,
    next_statement,
    outside_name,
    removing,
)

JOINED = "joined"
_OPPOSITES = {ast.Eq: "!=", ast.NotEq: "==", ast.Is: "is not", ast.IsNot: "is"}


def _truth(test: ast.expr) -> bool | None:
    """That of a test which is written out."""
    match test:
        case ast.Constant(None | True | False as value):
            return bool(value)
        case ast.UnaryOp(ast.Not(), operand) if (inner := _truth(operand)) is not None:
            return not inner
        case ast.Compare(ast.Constant(left), [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
            return (left is None) == isinstance(op, ast.Is)
    return None


def _becomes(node: ast.expr, part: ast.expr) -> Mend:
    def mend(editor: Editor) -> None:
        start, end = editor.module.span(node)
        around = editor.source[start - 2 : start] + editor.source[end : end + 1]
        if around == " ()" and not isinstance(parent(node), ast.Call):
            needed = texts.precedence_needed(node, parent(node))
            editor.replace_between(
                start - 1, end + 1, texts.parenthesized(editor.text(part), needed)
            )
        else:
            editor.replace(node, editor.text(part))

    return mend


def _same(first: list[Any], second: list[Any]) -> bool:
    def size(nodes: list[Any]) -> list[object]:
        return [(type(each), each.end_lineno - each.lineno) for each in nodes]

    return size(first) == size(second) and [*map(ast.dump, first)] == [*map(ast.dump, second)]


def settled_expressions(names: Names, module: Module) -> Iterator[Blemish]:
    for choice in module.all(ast.IfExp):
        taken = _truth(choice.test)
        if taken is None and _same([choice.body], [choice.orelse]) and is_pure(names, choice.test):
            taken = True
        if taken is not None:
            kept = choice.body if taken else choice.orelse
            yield Blemish(choice, "choice", ast.unparse(choice.test), _becomes(choice, kept))
    for chain in module.all(ast.BoolOp):
        if len(operands := _needed_operands(chain)) < len(chain.values):
            yield Blemish(chain, "operand", ast.unparse(chain), _joining(chain, operands))


def negated_comparisons(names: Names, module: Module) -> Iterator[Blemish]:
    for node in module.all(ast.UnaryOp):
        match node:
            case ast.UnaryOp(ast.Not(), ast.Compare(left, [op], [ast.Constant() as right])):
                if word := _OPPOSITES.get(type(op)):
                    yield Blemish(
                        node, "negated", ast.unparse(node), _compared(node, left, word, right)
                    )


def _compared(node: ast.expr, left: ast.expr, word: str, right: ast.expr) -> Mend:
    def mend(editor: Editor) -> None:
        needed = texts.precedence(ast.BitOr())
        sides = (texts.parenthesized(editor.text(each), needed) for each in (left, right))
        editor.replace(node, f" {word} ".join(sides))

    return mend


def _needed_operands(chain: ast.BoolOp) -> list[ast.expr]:
    decisive, found = isinstance(chain.op, ast.Or), list[ast.expr]()
    is_test = getattr(parent(chain), "test", None) is chain
    for operand in chain.values:
        if _truth(operand) is decisive:
            return [*found, operand]
        # The last one is the result, unless only its truth is asked.
        if _truth(operand) is None or (operand is chain.values[-1] and not (is_test and found)):
            found.append(operand)
    return found


def _joining(chain: ast.BoolOp, operands: list[ast.expr]) -> Mend:
    def mend(editor: Editor) -> None:
        needed = texts.precedence(chain) + 1 if operands[1:] else 0
        word = " or " if isinstance(chain.op, ast.Or) else " and "
        editor.replace(
            chain, word.join(texts.parenthesized(editor.text(x), needed) for x in operands)
        )

    return mend


def needless_branches(names: Names, module: Module) -> Iterator[Blemish]:
    for node in module.all(ast.If):
        if found := _needless(names, node):
            yield Blemish(node, found[0], ast.unparse(node.test), found[1])


def _needless(names: Names, node: ast.If) -> tuple[str, Mend] | None:
    body, rest, taken = node.body, node.orelse, _truth(node.test)
    if taken is not None:
        is_safe = not _is_missed(rest if taken else body)
        return ("settled", _choosing(node, body if taken else rest)) if is_safe else None
    is_idle = (is_empty(body) and not rest) or _same(body, rest or _return_after(node))
    if is_idle and is_pure(names, node.test):
        return "idle", _choosing(node, body if rest else [])
    if is_empty(rest):
        return "empty", lambda editor: _write(editor, node, _test(editor, node), body, [])
    if is_empty(body) and rest and not is_elif(rest[0]):
        return "empty", lambda editor: _write(editor, node, _negated(editor, node), rest, [])
    only = body[0] if len(body) == 1 and not rest else None
    if isinstance(only, ast.If) and not only.orelse and not has_comment(node.test, only.test):
        return JOINED, lambda x: _write(x, node, _joined(x, ast.And(), node, only), only.body, [])
    inner = rest[0] if len(rest) == 1 else None
    if not isinstance(inner, ast.If):
        return None
    if is_elif(inner) and _same(body, inner.body) and not has_comment(node, inner.body[-1]):
        return "repeated", lambda x: _write(
            x, node, _joined(x, ast.Or(), node, inner), body, inner.orelse
        )
    if not is_elif(inner) and not has_comment(body[-1], inner.test):
        return "nested", lambda editor: _write(editor, node, _test(editor, node), body, rest)
    return None


def _return_after(statement: ast.stmt) -> list[ast.stmt]:
    """The `return` that comes next if no branch of the `if` is taken."""
    while (following := next_statement(statement)) is None:
        if not isinstance(statement := parent(statement), ast.If):
            return []
    return [following] if isinstance(following, ast.Return) else []


def _is_missed(block: list[ast.stmt]) -> bool:
    """Whether code that never runs makes a generator, or a variable that other code names."""

    def is_outside(node: ast.AST) -> bool:
        return not any(contains(statement, node) for statement in block)

    for node in (x for statement in block for x in ast.walk(statement)):
        if isinstance(node, ast.Yield | ast.YieldFrom | ast.Global | ast.Nonlocal | ast.alias):
            return True
        name = getattr(node, "id" if is_store(node) else "name", None)
        others = bindings_of(node) if isinstance(node, ast.Name) else []
        if name and not any(map(is_outside, others)) and any(map(is_outside, uses_of(node, name))):
            return True
    return False


def _choosing(node: ast.If, kept: list[ast.stmt]) -> Mend:
    def mend(editor: Editor) -> None:
        if kept and is_elif(kept[0]):
            code = editor.block(kept, whole_lines=True)
            code = code if is_elif(node) else code.replace(*_first_elif(editor, kept[0]), 1)
            editor.replace_lines(node, code)
        elif not is_elif(node):
            keeping(node, kept)(editor)
        else:  # The next round takes an empty `else` away.
            code = editor.block(kept, whole_lines=True) if kept else "pass"
            editor.replace_lines(node, editor.nested("else", code))

    return mend


def _first_elif(editor: Editor, clause: ast.stmt) -> tuple[str, str]:
    line = editor.code(clause).partition("\n")[0]
    return line, line.removeprefix("el")


def _test(editor: Editor, node: ast.If, needed: int = 0) -> str:
    return texts.parenthesized(editor.code(node.test), needed)


def _negated(editor: Editor, node: ast.If) -> str:
    if isinstance(node.test, ast.UnaryOp) and isinstance(node.test.op, ast.Not):
        return texts.parenthesized(editor.code(node.test.operand), 0)
    return f"not {_test(editor, node, texts.precedence(ast.Not()))}"


def _joined(editor: Editor, word: ast.boolop, *clauses: ast.If) -> str:
    tests = (_test(editor, each, texts.precedence(word)) for each in clauses)
    return f" {type(word).__name__.lower()} ".join(tests)


def _write(
    editor: Editor, node: ast.If, test: str, body: list[ast.stmt], rest: list[ast.stmt]
) -> None:
    head = f"{'elif' if is_elif(node) else 'if'} {test}"
    parts = [editor.nested(head, editor.block(body, whole_lines=True))]
    if rest:
        code = editor.block(rest, whole_lines=True)
        if is_elif(rest[0]):
            parts.append(code)
        elif len(rest) == 1 and code.startswith("if "):
            parts.append(f"el{code}")
        else:
            parts.append(editor.nested("else", code))
    editor.replace_lines(node, "\n".join(parts))


def needless_fallbacks(names: Names, module: Module) -> Iterator[Blemish]:
    """A `try` for one release's name and an `except` for another's, which are now the same."""
    for node in module.all(ast.Try):
        is_same = len(node.handlers) == 1 and _same(node.body, node.handlers[0].body)
        if is_same and not node.orelse and not node.finalbody:
            yield Blemish(node, "fallback", ast.unparse(node.body[0]), keeping(node, node.body))


def idle_contexts(names: Names, module: Module) -> Iterator[Blemish]:
    for node in module.all(ast.With):
        for item in node.items:
            call = item.context_expr
            if not isinstance(call, ast.Call) or item.optional_vars or call.keywords:
                continue
            name = outside_name(names, call.func)
            if name in _IDLE_CONTEXTS and all(map(is_none, call.args)):
                mend = _dropping(node, item) if node.items[1:] else keeping(node, node.body)
                yield Blemish(node, "context", name, mend)


_IDLE_CONTEXTS = ("contextlib.nullcontext", "tf.device")


def _dropping(node: ast.With, item: ast.withitem) -> Mend:
    def mend(editor: Editor) -> None:
        span, index = editor.module.span, node.items.index(item)
        start, end = span(item.context_expr)
        if index:
            before = node.items[index - 1]
            start = editor.source.index(",", span(before.optional_vars or before.context_expr)[1])
        else:
            end = editor.source.index(",", end) + 1
            end += len(editor.source[end:]) - len(editor.source[end:].lstrip(" \t\\\n"))
        editor.replace_between(start, end, "")

    return mend


def needless_passes(names: Names, module: Module) -> Iterator[Blemish]:
    for node in module.all(ast.Pass):
        alone = module.lines[node.lineno - 1].strip() == "pass"
        if alone and not all(isinstance(each, ast.Pass) for each in block_of(node)):
            yield Blemish(node, "pass", "", removing(node))

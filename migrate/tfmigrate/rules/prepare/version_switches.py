"""Keeps the side of a switch on TensorFlow's version that the program took, and drops the rest."""

import ast
import functools

from tfmigrate.analysis import catalog
from tfmigrate.analysis.catalog.remedies import BEFORE_TF1
from tfmigrate.analysis.guards import passing_value
from tfmigrate.analysis.modules import Module, is_elif, module_of, parent
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.version_tests import existed, verdict
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import node_rule

SWITCH_SETTLED = Code(
    "TFM115",
    Severity.NOTE,
    "A switch on the TensorFlow version was settled",
    "Only the side that the source version took was kept and converted, since the program's "
    "numbers came from that side.",
    "If the program ran on another version, convert the original with `--source-version`.",
    before='if tf.__version__ < "2":\n    y = tf.log(x)\nelse:\n    y = log_of(x)',
    after="y = tf.math.log(x)",
)

_MARKS = ("__version__", "VERSION", "hasattr(tf", "hasattr(tensorflow", "tf2.enabled")
_FAILED_LOOKUPS = ("ImportError", "ModuleNotFoundError", "AttributeError")


@functools.lru_cache(maxsize=1)
def _may_switch(project: Project) -> set[Module]:
    asking = {x for x in project.modules.values() if any(mark in x.text for mark in _MARKS)}
    modules = project.modules.values() if asking else ()
    return {module for module in modules if asking.intersection(project.imported_by(module))}


def _releases(site: Site) -> list[str]:
    """Those that the file may have run on. One that is converted, or newer, has none."""
    run, module, known = site.context.run, site.editor.module, catalog.versions()
    if site.was_converted:
        return []
    if run.source_version is None:
        return [known["tf1"], known["tf2"]]
    if run.is_from_tf1 and module.path not in run.tf1_files:
        return []
    if run.source_version == "1.15":
        return [_latest_allowed(site.project)]
    if run.source_version == "2.15":
        return [known["tf2"]]
    return [".".join([*run.source_version.split("."), "0"][:3])]


@functools.lru_cache(maxsize=1)
def _latest_allowed(project: Project) -> str:
    """The last TensorFlow 1 with which the program gets past the guards at its top level."""
    guards = [
        (node.test, passing_value(node.test))
        for module in _may_switch(project)
        for node in module.code_in[module.tree]
        if isinstance(node, ast.Assert | ast.If) and passing_value(node.test) is not None
    ]
    latest = catalog.versions()["tf1"]
    allowed = (
        release
        for release in (latest, *(f"1.{minor}.0" for minor in range(14, -1, -1)))
        if all(verdict(project, test, release) in (None, passing) for test, passing in guards)
    )
    return next(allowed, latest)


def _verdicts(site: Site, test: ast.expr) -> set[bool | None]:
    if module_of(test) not in _may_switch(site.project):
        return set()
    return {verdict(site.project, test, release) for release in _releases(site)}


def _taken(site: Site, test: ast.expr) -> bool | None:
    """The program got past its guards, whatever they say of the release that we assume."""
    found = _verdicts(site, test)
    if not found or None in found:
        return None
    passing = passing_value(test)
    if len(found) == 1:
        return found.pop() if passing is None else passing
    return None if passing in (None, _current_verdict(site, test)) else passing


def _current_verdict(site: Site, test: ast.expr) -> bool | None:
    return verdict(site.project, test, catalog.versions()["current"])


def _flips(site: Site, test: ast.expr) -> bool:
    """Whether the test, if it stayed, might take the other side."""
    taken = _taken(site, test)
    return taken is not None and {taken} != {_current_verdict(site, test), *_verdicts(site, test)}


def _uses_tensorflow(site: Site, roots: list[ast.AST] | list[ast.stmt]) -> bool:
    nodes = (node for root in roots for node in ast.walk(root))
    names = (site.project.name_of(x) for x in nodes if isinstance(x, ast.Name | ast.alias))
    return any(catalog.within(name, "tf", "keras", "tensorflow_estimator") for name in names)


def _block(site: Site, body: list[ast.stmt]) -> str:
    return site.editor.block(body, whole_lines=True)


def _replace(site: Site, code: str) -> None:
    site.report(SWITCH_SETTLED, "only the side that the source version took is kept")
    if code:
        site.editor.replace_lines(site.node, code)
    else:
        site.editor.remove(site.node)


@node_rule(ast.If)
def branches(site: Site) -> None:
    if is_elif(site.node):
        return
    clauses = [site.node]
    while clauses[-1].orelse and is_elif(clauses[-1].orelse[0]):
        clauses.append(clauses[-1].orelse[0])
    kept, last, changed = [], clauses[-1].orelse, False
    for clause in clauses:
        taken = _taken(site, clause.test)
        dead = clause.orelse if taken else clause.body
        if taken is None or not (_flips(site, clause.test) or _uses_tensorflow(site, dead)):
            kept.append(clause)
            continue
        changed = True
        if taken:
            last = clause.body
            break
    if not changed:
        return
    if not kept:
        _replace(site, _block(site, last) if last else "")
        return
    heads = [f"{'elif' if i else 'if'} {_test(site, x.test)}" for i, x in enumerate(kept)]
    parts = [*zip(heads, (x.body for x in kept), strict=True), *([("else", last)] if last else [])]
    _replace(site, "\n".join(site.editor.nested(x, _block(site, body)) for x, body in parts))


def _test(site: Site, test: ast.expr) -> str:
    return texts.parenthesized(site.editor.code(test), texts.ARGUMENT)


@node_rule(ast.IfExp)
def conditional(site: Site) -> str | None:
    taken = _taken(site, site.node.test)
    if taken is None:
        return None
    site.report(SWITCH_SETTLED, "only the side that the source version took is kept")
    return texts.parenthesized(site.text(site.node.body if taken else site.node.orelse), 0)


@node_rule(ast.Assert)
def assertion(site: Site) -> None:
    if _flips(site, site.node.test):
        _replace(site, "")


@node_rule(ast.Compare, ast.Call)
def bare_test(site: Site) -> str | None:
    """A test whose result is stored, passed on, or only part of a condition."""
    if not _flips(site, site.node):
        return None
    if isinstance(parent(site.node), ast.Assign | ast.Return | ast.Call | ast.keyword):
        site.report(SWITCH_SETTLED, "this test keeps the result that it had on the source version")
    return str(_taken(site, site.node))


@node_rule(ast.Name, ast.Attribute)
def stored_test(site: Site) -> str | None:
    """A term of a guard whose variable is about to hold a result that would stop the program."""
    may_switch = module_of(site.node) in _may_switch(site.project)
    if not may_switch or passing_value(site.node) is None or not _flips(site, site.node):
        return None
    return str(_taken(site, site.node))


@node_rule(ast.BoolOp)
def neutral_operands(site: Site) -> str | None:
    is_condition = isinstance(parent(site.node), ast.If | ast.Assert)
    if not is_condition or _taken(site, site.node) is not None:
        return None
    neutral = isinstance(site.node.op, ast.And)
    kept = [x for x in site.node.values if _taken(site, x) is not neutral or not _flips(site, x)]
    if len(kept) in (0, len(site.node.values)):
        return None
    needed = texts.precedence(site.node) + 1
    operands = (texts.parenthesized(site.text(each), needed) for each in kept)
    return (" and " if neutral else " or ").join(operands)


@node_rule(ast.Try)
def fallback(site: Site) -> None:
    """`try` one TensorFlow name, `except` another."""
    node = site.node
    if len(node.handlers) != 1 or node.finalbody:
        return
    handler = node.handlers[0]
    if any(getattr(each, "id", "") == handler.name for each in ast.walk(handler)):
        return
    caught = ast.unparse(handler.type) if handler.type else ""
    if all(_only_names(site, each) for each in node.body) or _fails_at_once(site, node.body[0]):
        expected = not caught or any(x in caught for x in ("Exception", *_FAILED_LOOKUPS))
    else:
        rival = len(node.body) == 1 and _uses_tensorflow(site, handler.body)
        expected = rival and caught in _FAILED_LOOKUPS and _uses_tensorflow(site, node.body)
    if not expected:
        return
    worked = {_all_existed(site, node.body, release) for release in _releases(site)}
    if worked == {True}:
        _replace(site, "\n".join(_block(site, body) for body in (node.body, node.orelse) if body))
    elif worked == {False} and (_uses_tensorflow(site, handler.body) or _has_own_copy(site)):
        _replace(site, _block(site, handler.body))


def _fails_at_once(site: Site, statement: ast.stmt) -> bool:
    """Whether the first thing that it does is to look up a function from before TensorFlow 1.0."""
    is_simple = isinstance(statement, ast.Return | ast.Assign | ast.Expr)
    return is_simple and site.project.called(getattr(statement, "value", None)) in BEFORE_TF1


def _has_own_copy(site: Site) -> bool:
    """Whether the handler gives the name that was tried to a definition of the project."""
    match site.node.body, site.node.handlers[0].body:
        case [ast.ImportFrom(names=[tried])], [ast.Assign([ast.Name(name)], own)]:
            symbol = site.project.names.resolve(own)
            return name == (tried.asname or tried.name) and bool(
                getattr(symbol, "definition", None)
            )
    return False


def _only_names(site: Site, statement: ast.stmt) -> bool:
    """Whether the statement imports TensorFlow's names, or gives one an alias."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        # A guard around TensorFlow as a whole makes it optional, and is no switch.
        names = [site.project.name_of(alias) for alias in statement.names]
        flavors = [site.project.flavor_of(alias) for alias in statement.names]
        return all(x.startswith("tf.") or y for x, y in zip(names, flavors, strict=True))
    value = getattr(statement, "value", None)
    value = value.func if isinstance(value, ast.Call) and isinstance(statement, ast.Expr) else value
    return value is not None and catalog.within(site.project.name_of(value), "tf")


def _all_existed(site: Site, body: list[ast.stmt], release: str) -> bool:
    nodes = [node for statement in body for node in ast.walk(statement)]
    whole = [x for x in nodes if isinstance(x, ast.alias | ast.Attribute)]
    named = [(site.project.name_of(node), site.project.flavor_of(node)) for node in whole]
    return all(existed(x, flavor, release) for x, flavor in named if catalog.within(x, "tf"))

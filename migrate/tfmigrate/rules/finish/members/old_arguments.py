"""Calls of a class that the old class refused too, so that the original failed if it got there."""

import ast

from tfmigrate.analysis import catalog
from tfmigrate.analysis.catalog import past_classes
from tfmigrate.analysis.catalog.runtime import Kind
from tfmigrate.analysis.modules import module_of
from tfmigrate.analysis.node_forms import has_starred
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.runtime_flow import meaning_of
from tfmigrate.analysis.signatures import parse_signature, try_bind


def never_fitted(project: Project, node: ast.AST, original: str) -> bool:
    """Only for arguments that are written out, and still stand as they do in `original`."""
    kind = meaning_of(project.called(node))
    old = past_classes.replaced_by(kind) if isinstance(kind, Kind) and kind.is_ours else ""
    if not old or not isinstance(node, ast.Call):
        return False
    if has_starred(node.args) or not all(each.arg for each in node.keywords):
        return False
    module = module_of(node)
    arguments = module.text[module.span(node.func)[1] : module.span(node)[1]]
    signatures = catalog.table("past_members.json")["classes"][old]["constructors"].split()
    is_as_written = old + arguments in original or module.source(node) in original
    return is_as_written and not any(_fits(node, each) for each in signatures)


def _fits(call: ast.Call, signature: str) -> bool:
    given, parsed = try_bind(call, signature), parse_signature(signature)
    return given is not None and {*given, *parsed.defaults}.issuperset(parsed.positional)

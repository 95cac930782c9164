"""Chooses the programs of a project in which a fault could be."""

import dataclasses
import re

from tfmigrate.base.conversion import Request
from tfmigrate.engine.grouping import split
from tfmigrate.project.loading import Project
from tfmigrate.project.plan import request_for

# Every fault starts at one of these: a strategy, an aggregation, a set or a listing.
_WORDS = (
    *(".distribute", "_distribute", "distribute_", "trateg", ".scope()", "experimental_run_v2"),
    *("aggregation", "frozenset(", ".union(", ".intersection(", "difference("),
    *("glob(", "glob as", "Glob(", "listdir", "ListDirectory", "iterdir", "scandir", "walk("),
)
_SETS = (
    re.compile(r"set\((?<!\wset\()"),
    re.compile(r"\.keys\(\)\s*[-&|]|\.items\(\)\s*[-&|]"),
    re.compile(r" [-&|] [\w.]+\.keys\(\)"),
    # An opening brace that starts neither a dict nor a single item, as the field of a format is.
    re.compile(
        r"""\{(?!\s*(?:\*\*|(?:"[^"\n]*"|'[^'\n]*'|[\w.]*)\s*:)|(?:(?! for )[^,*{}\n])*\})"""
    ),
)


def may_start_a_fault(text: str) -> bool:
    return any(word in text for word in _WORDS) or any(each.search(text) for each in _SETS)


def programs_to_search(project: Project) -> list[Request]:
    request, graph = request_for(project), project.import_graph()
    starts = (path for path, text in request.sources.items() if may_start_a_fault(text))
    involved = graph.reached_from(graph.reaching(starts))
    sources = {path: text for path, text in request.sources.items() if path in involved}
    return split(dataclasses.replace(request, sources=sources))

"""Converts each independent group of files by itself, and joins their results."""

import dataclasses
from collections.abc import Callable

from tfmigrate.analysis.versions import may_show_tf1, version_from
from tfmigrate.base.conversion import Clue, Conversion, Request, Sign
from tfmigrate.base.findings import Finding
from tfmigrate.base.processes import Progress, Workers
from tfmigrate.engine import pipeline
from tfmigrate.engine.grouping import split

_SAMPLE = 3  # Groups.


def convert(
    request: Request, convert_group: Callable[[Request, Progress], Conversion], workers: Workers
) -> Conversion:
    groups = split(request)
    sizes = [sum(map(len, group.sources.values())) for group in groups]
    if len(groups) == 1:
        return workers.map("Converting", convert_group, groups, sizes)[0]
    version, _ = version_from(_deciding_clues(request, groups, sizes, workers), request)
    groups = [dataclasses.replace(group, source_version=version) for group in groups]
    whole = Conversion()
    for part in workers.map("Converting", convert_group, groups, sizes):
        whole.changed |= part.changed
        whole.imports |= part.imports
        whole.clues += part.clues
        whole.findings += part.findings
        whole.mechanical.update(part.mechanical)
        whole.entry_points += part.entry_points
    whole.source_version, whole.version_evidence = version_from(whole.clues, request)
    whole.changed = dict(sorted(whole.changed.items()))
    whole.findings.sort(key=Finding.sort_key)
    whole.entry_points.sort(key=lambda entry: entry.path)
    return whole


def _deciding_clues(
    request: Request, groups: list[Request], sizes: list[int], workers: Workers
) -> list[Clue]:
    """The project has one version, for which any group may hold the evidence.

    One sign of TensorFlow 1 settles it, so a few small groups usually spare reading the rest.
    """
    if request.source_version:
        return []
    likely = [
        (size, index)
        for index, size in enumerate(sizes)
        if any(map(may_show_tf1, groups[index].sources.values()))
    ]
    for _, index in sorted(likely)[:_SAMPLE]:
        clues = pipeline.clues(groups[index])
        if any(clue.sign is Sign.TF1 for clue in clues):
            return clues
    return [x for found in workers.map("Surveying", pipeline.clues, groups, sizes) for x in found]

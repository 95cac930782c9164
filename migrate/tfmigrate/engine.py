"""Turns texts into texts: each independent group of files goes through the pipeline."""

import dataclasses

from tfmigrate import pipeline
from tfmigrate.analysis.versions import version_from
from tfmigrate.conversion import Conversion, Request
from tfmigrate.findings import Finding
from tfmigrate.pipeline import TOOL_FAULT
from tfmigrate.project.grouping import split
from tfmigrate.registry import passes
from tfmigrate.workers import ALONE, Workers

__all__ = ["TOOL_FAULT", "convert"]


def convert(request: Request, workers: Workers = ALONE) -> Conversion:
    groups = split(request)
    sizes = [sum(map(len, group.sources.values())) for group in groups]
    if len(groups) == 1:
        return workers.map("Converting", pipeline.convert, groups, sizes)[0]
    # The whole project has one version, for which any group may hold the evidence.
    clues = (
        [] if request.source_version else workers.map("Surveying", pipeline.clues, groups, sizes)
    )
    version, evidence = version_from([clue for found in clues for clue in found], request)
    groups = [dataclasses.replace(group, source_version=version) for group in groups]
    passes()  # Imports the rules once, for all workers.
    whole = Conversion(source_version=version, version_evidence=evidence)
    for part in workers.map("Converting", pipeline.convert, groups, sizes):
        whole.changed |= part.changed
        whole.findings += part.findings
        whole.mechanical.update(part.mechanical)
        whole.entry_points += part.entry_points
    whole.changed = dict(sorted(whole.changed.items()))
    whole.findings.sort(key=Finding.sort_key)
    whole.entry_points.sort(key=lambda entry: entry.path)
    return whole

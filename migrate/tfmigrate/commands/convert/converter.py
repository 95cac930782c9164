"""Turns texts into texts: the engine, with the passes."""

from tfmigrate.base.conversion import Conversion, Request
from tfmigrate.base.processes import ALONE, Progress, Workers
from tfmigrate.engine import groups, pipeline
from tfmigrate.passes import PASSES


def convert(request: Request, workers: Workers = ALONE) -> Conversion:
    return groups.convert(request, _convert_group, workers)


def _convert_group(request: Request, progress: Progress) -> Conversion:
    """Another process is sent this function by its name. The rules could not be pickled."""
    return pipeline.convert(request, PASSES, progress)

"""The global step is the model's own counter."""

from tfmigrate.analysis.estimators import GLOBAL_STEP
from tfmigrate.engine.tables import Rewrite, equivalents, rewrites

equivalents(dict.fromkeys(GLOBAL_STEP, "get_global_step"))
rewrites(GLOBAL_STEP, Rewrite("get_global_step", "-graph"))

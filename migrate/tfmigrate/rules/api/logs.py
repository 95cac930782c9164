"""`tf.logging` becomes the logger that it wrote to, so levels and handlers stay as they were."""

from tfmigrate.analysis.modules import parent
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule
from tfmigrate.engine.tables import equivalents

_METHODS = {
    "debug": "debug",
    "info": "info",
    "warn": "warning",
    "warning": "warning",
    "error": "error",
    "fatal": "critical",
    "log": "log",
    "vlog": "log",
    "set_verbosity": "setLevel",
    "get_verbosity": "getEffectiveLevel",
}
_LEVELS = {"DEBUG": "DEBUG", "INFO": "INFO", "WARN": "WARNING", "ERROR": "ERROR", "FATAL": "FATAL"}
_COUNTING = ("log_every_n", "log_first_n", "log_if")


@name_rule(*(f"tf.logging.{name}" for name in _METHODS), any_version=True)
def method(site: Site) -> str:
    return f"{site.spell('tf.get_logger')}().{_METHODS[site.member]}"


@name_rule(*(f"tf.logging.{name}" for name in _LEVELS), any_version=True)
def level(site: Site) -> str | None:
    name = _LEVELS[site.member]
    if site.project.called(parent(site.node)) == "tf.logging.set_verbosity":
        return site.literal(name)
    return site.spell(f"logging.{name}")


@calls("tf.logging.set_verbosity", signature="v", any_version=True)
def set_verbosity(call: Call) -> str:
    return f"{call.spell('tf.get_logger')}().setLevel({call['v']})"


equivalents({f"tf.logging.{name}": f"v1.{name}" for name in _COUNTING}, any_version=True)


@name_rule("tf.logging._logger", any_version=True)
def logger(site: Site) -> str:
    return f"{site.spell('tf.get_logger')}()"


equivalents(
    {f"tf.logging.{name}": "tf.get_logger" for name in ("get_logger", "_get_logger")},
    any_version=True,
)


@name_rule("tf.logging.__dict__", any_version=True)
def levels_by_name(site: Site) -> str:
    return f"vars({site.spell('logging')})"


@name_rule("tf.logging.*", any_version=True)
def module(site: Site) -> str | None:
    """`getattr(tf.logging, name)` finds a level, and Python's module has the same ones."""
    looked_into = site.project.called(parent(site.node)) == "builtins.getattr"
    return site.spell("logging") if site.name == "tf.logging" and looked_into else None

"""TensorFlow's names in texts: those that are evaluated or looked up, and those in settings."""

import ast
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from tfmigrate.analysis import catalog
from tfmigrate.analysis.computed_imports import IMPORTERS
from tfmigrate.analysis.constants import constant
from tfmigrate.analysis.modules import Module, function_of, module_of, parent, scope_of
from tfmigrate.analysis.names import canonical
from tfmigrate.analysis.node_forms import positional
from tfmigrate.analysis.origins import origins
from tfmigrate.analysis.outside_names import is_legacy
from tfmigrate.analysis.project import Project
from tfmigrate.base.findings import Code, Severity, quoted
from tfmigrate.engine.context import Site, Unsupported
from tfmigrate.engine.registry import node_rule

NAMED_IN_TEXT = Code(
    "TFM132",
    Severity.ERROR,
    "A legacy name is looked up from a text",
    "A string, or a file of settings, names something that current TensorFlow lacks, and this code "
    "turns such names into objects.",
    "Change the text to a current name, or look it up in a dict of your own. Then remove the TODO.",
    before='importlib.import_module("tensorflow.contrib.slim")',
)
EVALUATED = Code(
    "TFM133",
    Severity.WARNING,
    "Only the names that were seen keep their meaning in an evaluated text",
    "The TensorFlow names in the project's strings and settings get their equivalents here. Any "
    "other, such as one from the command line, raises an error if its meaning has changed.",
    "Add the names that you pass in other ways to this dict.",
    before='eval(settings["scale"])',
    after='eval(settings["scale"], with_old_names(globals(), {"tf.log": tf.math.log}))',
)

_DOTTED = re.compile(r"(?<![\w.\-])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")
_VARIABLE = re.compile(r"(?<![\w.'\"])[A-Za-z_]\w*\b(?!\s*[=:])")
_LOCATORS = ("pydoc.locate", "pkgutil.resolve_name", "hydra.utils.instantiate")
_YAML_LOADERS = ("yaml.load", "yaml.full_load", "yaml.unsafe_load")
_OPTIMIZERS = [
    f"{name}Optimizer"
    for name in "Adadelta Adagrad Adam Ftrl GradientDescent Momentum RMSProp".split()
]


class _Text(NamedTuple):
    text: str
    place: str  # For a message.


@functools.lru_cache(maxsize=1)
def _strings(project: Project) -> list[_Text]:
    """Those that may be code. Prose is not."""
    return [
        _Text(node.value, f"{module.path}:{module.origin(node)}")
        for module in project.modules.values()
        for node in module.all(ast.Constant)
        if isinstance(node.value, str)
        and not isinstance(parent(node), ast.Expr)
        and not re.search(
            r"\w \w+ \w", re.sub(r"\b(?:import|from|as|if|else|for|in)\b", ",", node.value)
        )
    ]


def _settings(site: Site, *suffixes: str) -> list[_Text]:
    found = (x for x in site.context.run.settings if not suffixes or x.path.suffix in suffixes)
    return [_Text(each.text, f"{each.path}:{each.line}") for each in found]


def _texts_of(site: Site, argument: ast.expr) -> list[_Text]:
    """What `argument` may hold."""
    found = origins(site.project, argument)
    if found and all(isinstance(each.node, ast.Constant) for each in found):
        return [_Text(str(getattr(x.node, "value", "")), quoted(x.node)) for x in found]
    return [*_strings(site.project), *_settings(site)]


def _full_name(project: Project, module: Module, written: str) -> str:
    """What the dotted name would mean at the top of the module, if it is TensorFlow's."""
    root, dot, rest = written.partition(".")
    symbol = project.names.lookup(module.scope, root)
    is_tensorflow = isinstance(symbol, str) and catalog.within(canonical(symbol)[0], "tf")
    return f"{symbol}{dot}{rest}" if is_tensorflow else ""


def _existed(full: str) -> bool:
    name = canonical(full)[0]
    # The catalog does not list all that lay deep in these.
    return catalog.within(name, *catalog.RETIRED_MODULES) or (
        catalog.existed_in_tf1(name) and name != "tf"
    )


def _is_unfinished(text: str, end: int) -> bool:
    """Whether the program supplies the rest of the name that ends here."""
    return bool(re.match(r"\.$|\.?(%[s(]|\{)", text[end:]))


@node_rule(ast.Call)
def looked_up(site: Site) -> str | None:
    name, first = site.project.called(site.node), positional(site.node)
    if not name or site.context.run.source_version is None or site.was_converted:
        return None
    if name in ("builtins.eval", "builtins.exec") and first:
        return _evaluated(site, first)
    if name == "builtins.getattr" and first and site.node.args[1:]:
        return _member(site, first, site.node.args[1])
    if name.startswith("gin.parse_config"):
        _refuse_legacy(_settings(site, ".gin"))
    elif name in (*IMPORTERS, *_LOCATORS) and first:
        _refuse_legacy(_texts_of(site, first), "tensorflow.")
    elif name in _YAML_LOADERS and "Safe" not in ast.unparse(site.node):
        _refuse_legacy([x for x in _settings(site, ".yaml", ".yml") if "!!python/" in x.text])
    return None


def _refuse_legacy(found: list[_Text], *roots: str) -> None:
    for text, place in found:
        for written in _DOTTED.findall(text):
            full = re.sub(r"^tf\.", "tensorflow.", written)
            is_wanted = written.startswith(roots or ("tf.", "tensorflow."))
            if catalog.within(written, "gin.tf") or (
                is_wanted and _existed(full) and is_legacy(full)
            ):
                raise Unsupported(
                    f"{place} names {written}, which no longer loads", code=NAMED_IN_TEXT
                )


def _mentions(site: Site, found: list[_Text]) -> Iterator[tuple[str, _Text]]:
    """The TensorFlow names that `found` has, as the file of `site` would understand them."""
    full_name = functools.cache(functools.partial(_full_name, site.project, module_of(site.node)))
    for each in found:
        for match in _DOTTED.finditer(each.text):
            written = match[0]
            if not (full := full_name(written)):
                continue
            if not _is_unfinished(each.text, match.end()):
                yield from [(written, each)] if _existed(full) else []
            elif canonical(full)[0] == "tf.train":
                yield from ((f"{written}.{name}", each) for name in _OPTIMIZERS)
            elif canonical(full)[0] == "tf.nn":
                yield f"{written}.relu", each  # The activations are as they were.
            else:
                cause = f"{each.place} begins a name in {written} that is only known at run time"
                raise Unsupported(cause, code=NAMED_IN_TEXT)


def _is_typed(site: Site, argument: ast.expr) -> bool:
    """Whether `eval` may get a name of TensorFlow's from the command line."""
    is_plain = site.project.called(site.node) == "builtins.eval" and not site.node.args[1:]
    sources = " ".join(ast.unparse(each.node) for each in origins(site.project, argument))
    is_typed = re.search(r"(?i)\bargv\b|\b(args|flags|opts?|options)\.", sources)
    return is_plain and bool(is_typed and _full_name(site.project, module_of(argument), "tf"))


def _evaluated(site: Site, argument: ast.expr) -> str | None:
    named = dict(_mentions(site, _texts_of(site, argument)))
    call = site.node
    variables = "globals()" if isinstance(function_of(call), ast.Module) else "globals() | locals()"
    if not named:
        if not _is_typed(site, argument):
            return None
        text = site.argument(argument)
        return f"eval({text}, {site.support('v1.with_old_names')}({variables}))"
    name, first = min(named.items())
    if site.project.called(call) == "builtins.exec" or call.args[1:] or call.keywords:
        raise Unsupported(f"{first.place} names {name}, and this may run it", code=NAMED_IN_TEXT)
    is_local = not isinstance(function_of(call), ast.Module)
    for text, place in named.values() if is_local and site.in_model else ():
        # A model's variables are about to move and to be renamed.
        if shared := scope_of(call).bindings.keys() & set(_VARIABLE.findall(text)):
            raise Unsupported(f"{place} uses the variable `{min(shared)}`", code=NAMED_IN_TEXT)
    site.report(EVALUATED, f"the names in this text keep their meaning: {', '.join(sorted(named))}")
    equivalents = ", ".join(f"{site.literal(name)}: {name}" for name in sorted(named))
    names = f"{site.support('v1.with_old_names')}({variables}, {{{equivalents}}})"
    return f"eval({site.argument(argument)}, {names})"


def _member(site: Site, module: ast.expr, member: ast.expr) -> str | None:
    owner, written = site.project.name_of(module), site.text(module)
    if not catalog.within(owner, "tf") or not site.context.is_tf1(module):
        return None
    if isinstance(name := constant(member), str) and name.isidentifier():
        is_known = catalog.is_module(owner) or catalog.within(owner, "tf.contrib", "tf.layers")
        return (
            f"{written}.{name}" if is_known and _existed(f"tensorflow{owner[2:]}.{name}") else None
        )
    if owner == "tf.train" and "optim" in ast.unparse(member).lower() and not site.node.args[2:]:
        known = ", ".join(f"{site.literal(name)}: {written}.{name}" for name in _OPTIMIZERS)
        return f"{{{known}}}[{site.text(member)}]"
    written_out = (
        x.node for x in origins(site.project, member) if isinstance(x.node, ast.Constant)
    )
    for name in (f"{owner}.{each.value!s}" for each in written_out):
        changed = (
            not catalog.exists(name) or catalog.adaptation(name) or not catalog.equivalent(name)
        )
        if catalog.existed_in_tf1(name) and changed:
            raise Unsupported(f"this may look up {name}, which has changed", code=NAMED_IN_TEXT)
    return None

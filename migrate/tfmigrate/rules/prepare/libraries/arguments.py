"""Arguments that other libraries renamed, removed, want by keyword, or gave another default."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from tfmigrate.analysis.catalog import libraries
from tfmigrate.analysis.constants import UNKNOWN, constant
from tfmigrate.analysis.fallbacks import has_fallback
from tfmigrate.analysis.library_objects import FRAME, SERIES, classes_of
from tfmigrate.analysis.modules import followed, parent
from tfmigrate.analysis.node_forms import keyword_value, method_name, positional, receiver
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing import text as texts
from tfmigrate.editing.calls import Argument, as_written, rewrite_call
from tfmigrate.engine.context import Site, Unsupported
from tfmigrate.engine.registry import node_rule
from tfmigrate.engine.source_version import predates_numpy_2
from tfmigrate.rules.prepare.libraries.common import REMOVED, libraries_in_use, respelled
from tfmigrate.rules.prepare.libraries.members import owners_of

UNPICKLES = Code(
    "TFM134",
    Severity.WARNING,
    "A NumPy file is unpickled",
    "The program reads Python objects from a NumPy file, which NumPy did unasked until 1.16.3. The "
    "call now says `allow_pickle=True`. Loading such a file can run any code that is in it.",
    "Load only files that you trust, or store plain arrays and remove the argument.",
    before="weights = np.load(path).item()",
    after="weights = np.load(path, allow_pickle=True).item()",
)

# These hold for each function of the library that lost the keyword.
RENAMED = {
    ("numpy", "interpolation"): "method",
    ("numpy", "newshape"): "shape",
    ("pandas", "line_terminator"): "lineterminator",
    ("pandas", "null_counts"): "show_counts",
    ("pandas", "skip_footer"): "skipfooter",
    ("sklearn", "base_estimator"): "estimator",
    ("sklearn", "probas_pred"): "y_score",
    ("sklearn", "sparse"): "sparse_output",
}
# Those that change a result. For scikit-learn, those on which 0.22 and 1.1 agree.
_OLD_DEFAULTS: dict[str, dict[str, object]] = {
    # Booleans would make the values of a frame of numbers into objects.
    "pandas.get_dummies": {"dtype": "uint8"},
    "scipy.stats.mode": {"keepdims": True},
    "sklearn.cluster.KMeans": {"n_init": 10},
    "sklearn.cluster.k_means": {"n_init": 10},
    "sklearn.cluster.MiniBatchKMeans": {"n_init": 3},
    "sklearn.decomposition.FastICA": {"whiten": "arbitrary-variance"},
    "sklearn.decomposition.MiniBatchDictionaryLearning": {"batch_size": 3},
    "sklearn.linear_model.Ridge": {"tol": 0.001},
    "sklearn.linear_model.RidgeClassifier": {"tol": 0.001},
    "sklearn.manifold.MDS": {"n_init": 4, "eps": 0.001},
    "sklearn.manifold.TSNE": {"learning_rate": 200.0, "init": "random"},
    "sklearn.preprocessing.KBinsDiscretizer": {"subsample": None, "quantile_method": "linear"},
    "sklearn.preprocessing.QuantileTransformer": {"subsample": 100000},
    "sklearn.svm.LinearSVC": {"dual": True},
}
_WITHOUT_EFFECT = ("fix_imports", "infer_datetime_format", "verbose", "warn_bad_lines", "copy")
_STATISTICS = ("corr", "cov", "mean", "median")
_STACKING = {f"numpy.{name}stack" for name in ("", "h", "v", "d", "column_")}


@dataclass
class _Edit:
    """A call's arguments, as they will be."""

    site: Site
    name: str
    arguments: list[Argument]
    function: str | None = None
    around: str = "{}"

    def value(self, keyword: str) -> object:
        return constant(keyword_value(self.site.node, keyword))

    def has(self, *keywords: str | None) -> bool:
        return any(each.arg in (None, *keywords) for each in self.site.node.keywords)

    def drop(self, keyword: str) -> None:
        self.arguments = [each for each in self.arguments if each.keyword != keyword]

    def add(self, keyword: str, text: str) -> None:
        self.arguments.append(Argument(keyword, text))


@node_rule(ast.Call)
def changed_arguments(site: Site) -> str | None:
    call, name = site.node, _function(site)
    may_differ = name in _DEFAULTS or libraries.lost_keywords(name) or libraries.positions(name)
    if not may_differ or has_fallback(call.func):
        return None
    edit = _Edit(site, name, as_written(call))
    _name_positions(edit)
    for keyword in [each.keyword for each in edit.arguments]:
        if keyword in libraries.lost_keywords(name) and not _replace_keyword(edit, keyword):
            raise Unsupported(f"{name} no longer takes `{keyword}`", code=REMOVED)
    if name in _DEFAULTS and predates_numpy_2(site):
        _DEFAULTS[name](edit)
    if edit.arguments == as_written(call) and edit.function is None:
        return None
    return edit.around.replace("{}", rewrite_call(site.text(), edit.function, edit.arguments))


def _function(site: Site) -> str:
    function = site.node.func
    if name := site.project.called(site.node):
        return name
    in_use = libraries_in_use(site.project) & {"pandas", "sklearn", "networkx", "PIL"}
    if not isinstance(function, ast.Attribute) or not in_use:
        return ""
    if function.attr == "replace" and getattr(function.value, "attr", "") == "str":
        return "pandas.Series.str.replace"
    if function.attr not in libraries.changed_methods() and function.attr not in _STATISTICS:
        return ""
    owners = owners_of(site.project, function)
    return f"{min(owners)}.{function.attr}" if len(owners) == 1 or owners == {FRAME, SERIES} else ""


def _name_positions(edit: _Edit) -> None:
    given = edit.site.node.args
    count, names = libraries.positions(edit.name) or (len(given), [])
    if len(given) <= count or ast.Starred in map(type, given):
        return
    if len(given) > count + len(names):
        raise Unsupported(f"{edit.name} now takes {count} arguments by position", code=REMOVED)
    for index, keyword in zip(range(count, len(given)), names, strict=False):
        edit.arguments[index] = Argument(keyword, None, index)


def _replace_keyword(edit: _Edit, keyword: str | None) -> bool:
    site, last = edit.site, edit.name.rpartition(".")[2]
    if keyword is None or keyword_value(site.node, keyword) is None:
        return False
    value, place = edit.value(keyword), [x.keyword for x in edit.arguments].index(keyword)
    if new := RENAMED.get((edit.name.partition(".")[0], keyword)):
        # NumPy 2.0 does not know `shape` yet, and every release takes it by position.
        by_position = keyword == "newshape" and place == len(site.node.args) == 1
        edit.arguments[place] = Argument(
            None if by_position else new, None, edit.arguments[place].source
        )
        return True
    match last, keyword, value:
        case "fillna", "method", "ffill" | "pad" | "bfill" | "backfill":
            method = "ffill" if value in ("ffill", "pad") else "bfill"
            edit.function = site.text(site.node.func).removesuffix(last) + method
        case "mean_squared_error", "squared", False:
            edit.function = respelled(site.context, site.node.func, f"sklearn.metrics.root_{last}")
        case _, "delim_whitespace", True:
            edit.add("sep", f"r{site.literal('')[0]}\\s+{site.literal('')[0]}")
        case _, "error_bad_lines", False:
            edit.add("on_bad_lines", site.literal("warn"))
        case "read_csv" | "read_table", "squeeze", True:
            edit.around = f"{{}}.squeeze({site.literal('columns')})"
        case "TSNE", "n_iter", _:
            edit.add("max_iter", site.text(keyword_value(site.node, keyword)))
        case (_, "squared" | "error_bad_lines", True) | (_, "multi_class", "auto" | "multinomial"):
            pass
        case _, "delim_whitespace" | "normalize" | "normed" | "squeeze", False:
            pass
        case _ if keyword not in _WITHOUT_EFFECT:
            return False
    edit.drop(keyword)
    return True


def _yaml_loader(edit: _Edit) -> None:
    if len(edit.site.node.args) < 2 and not edit.has("Loader"):
        edit.add("Loader", edit.site.spell("yaml.FullLoader"))


def _pattern_as_regex(edit: _Edit) -> None:
    """A single character stood for itself, and any longer pattern was a regular expression."""
    pattern = positional(edit.site.node) or keyword_value(edit.site.node, "pat")
    text = constant(pattern)
    if edit.has("regex") or pattern is None:
        return
    # TensorFlow 2 also ran beside pandas 2, so then only a plain sign of a pattern counts.
    is_tf1 = edit.site.context.run.is_from_tf1
    signs = r"[\\.^$*+?{\[|(]" if is_tf1 else r"\\|\[.+\]"
    if (text is UNKNOWN and is_tf1) or (
        isinstance(text, str) and text[1:] and re.search(signs, text)
    ):
        edit.add("regex", "True")


def _numeric_columns(edit: _Edit) -> None:
    """Columns of text were left out, and are now an error."""
    call = edit.site.node
    matters = method_name(call) in ("corr", "cov") or method_name(parent(call)) == "fillna"
    is_frame = classes_of(edit.site.project, receiver(call) or call) == {FRAME}
    if is_frame and matters and not edit.has("numeric_only"):
        edit.add("numeric_only", "True")


def _copy_if_needed(edit: _Edit) -> None:
    """`copy=False` now forbids a copy."""
    if edit.value("copy") is False:
        edit.drop("copy")
        if edit.has("ndmin", "subok"):
            edit.add("copy", "None")
        else:
            edit.function = edit.site.spell("numpy.asarray")


def _arrays_in_a_list(edit: _Edit) -> None:
    first = positional(edit.site.node)
    if first is None:
        return
    made, text = followed(first), edit.site.text(first)
    lazy = edit.site.project.called(made) in ("builtins.map", "builtins.zip", "builtins.filter")
    if isinstance(first, ast.GeneratorExp):
        edit.arguments[0] = Argument(None, f"[{text[1:-1]}]")
    elif lazy or isinstance(made, ast.GeneratorExp) or method_name(made) in ("values", "keys"):
        edit.arguments[0] = Argument(None, f"list({text})", 0)


def _sum_of_generator(edit: _Edit) -> None:
    """NumPy handed it to Python's own `sum`."""
    first = positional(edit.site.node)
    if first and isinstance(followed(first), ast.GeneratorExp) and len(edit.arguments) == 1:
        edit.function = "sum"
    _by_column(edit)


def _sample_of_sequence(edit: _Edit) -> None:
    first = positional(edit.site.node)
    made = followed(first) if first else None
    is_set = isinstance(made, ast.Set | ast.SetComp) or method_name(made) in ("keys", "items")
    sides = [made.left, made.right] if isinstance(made, ast.BinOp) else [made]
    if is_set or any(x and edit.site.project.called(followed(x)) == "builtins.set" for x in sides):
        edit.arguments[0] = Argument(None, f"list({edit.site.text(first)})", 0)


def _trusted_pickle(edit: _Edit) -> None:
    """Where the program shows that it expects objects, which older releases loaded unasked."""
    expects_objects = getattr(parent(edit.site.node), "attr", "") == "item" or edit.has("encoding")
    if expects_objects and not edit.has("allow_pickle") and len(edit.site.node.args) < 3:
        edit.add("allow_pickle", "True")
        edit.site.context.report(UNPICKLES, edit.site.node, "`np.load` is allowed to unpickle")


def _plain_mode(edit: _Edit) -> None:
    """The mode U asked for what text files now always do."""
    if isinstance(mode := constant(positional(edit.site.node, 1)), str) and "U" in mode:
        edit.arguments[1] = Argument(None, edit.site.literal(mode.replace("U", "") or "r"), 1)


def _no_encoding(edit: _Edit) -> None:
    edit.drop("encoding")


def _density(edit: _Edit) -> None:
    edit.arguments = [
        replace(x, keyword="density") if x.keyword == "normed" else x for x in edit.arguments
    ]


def _old_defaults(edit: _Edit) -> None:
    given = {each.keyword for each in edit.arguments}
    for keyword, value in _OLD_DEFAULTS[edit.name].items():
        if keyword not in given and not edit.has(keyword):
            edit.add(keyword, edit.site.literal(value) if isinstance(value, str) else repr(value))


def _scorer_input(edit: _Edit) -> None:
    """The old keywords now go on to the metric, which fails when it is first used."""
    methods = {
        "needs_proba": ["predict_proba"],
        "needs_threshold": ["decision_function", "predict_proba"],
    }
    for keyword, names in methods.items():
        if (given := keyword_value(edit.site.node, keyword)) is None:
            continue
        text = ", ".join(map(edit.site.literal, names))
        text = f"({text})" if names[1:] else text
        if edit.value(keyword) is UNKNOWN:
            if edit.has(*methods.keys() - {keyword}):
                raise Unsupported("make_scorer now takes one `response_method`", code=REMOVED)
            test = texts.parenthesized(edit.site.text(given), texts.SUM)
            text += f" if {test} else {edit.site.literal('predict')}"
        if edit.value(keyword) not in (False, None):
            edit.add("response_method", text)
        edit.drop(keyword)


def _least_cutoff(edit: _Edit) -> None:
    if len(edit.site.node.args) < 3 and not edit.has("rcond"):
        edit.add("rcond", "-1")


def _by_column(edit: _Edit) -> None:
    """These gave a value for each column of a frame, and now give one for all."""
    first = positional(edit.site.node)
    if len(edit.arguments) == 1 and first and classes_of(edit.site.project, first) == {FRAME}:
        edit.add("axis", "0")


_DEFAULTS: dict[str, Callable[[_Edit], None]] = {
    "builtins.open": _plain_mode,
    **dict.fromkeys(("json.dump", "json.dumps", "json.load", "json.loads"), _no_encoding),
    "matplotlib.pyplot.hist": _density,
    "numpy.load": _trusted_pickle,
    "numpy.array": _copy_if_needed,
    "numpy.sum": _sum_of_generator,
    "pandas.Series.str.replace": _pattern_as_regex,
    "random.sample": _sample_of_sequence,
    "sklearn.metrics.make_scorer": _scorer_input,
    "yaml.load": _yaml_loader,
    "yaml.load_all": _yaml_loader,
    "numpy.linalg.lstsq": _least_cutoff,
    **{f"numpy.{name}": _by_column for name in "amax amin max mean min prod std var".split()},
    **dict.fromkeys(_OLD_DEFAULTS, _old_defaults),
    **dict.fromkeys(_STACKING, _arrays_in_a_list),
    **{f"{FRAME}.{name}": _numeric_columns for name in _STATISTICS},
}

"""Ops that kept their name and changed their meaning."""

import ast
from decimal import Decimal

from tfmigrate.analysis import tensors
from tfmigrate.analysis.modules import followed, is_called, parent
from tfmigrate.analysis.node_forms import keyword_value, positional
from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Call, Site, Unsupported, constant
from tfmigrate.engine.registry import calls, calls_in, name_rule
from tfmigrate.engine.spelling import respelled
from tfmigrate.engine.tables import equivalents
from tfmigrate.rules.api.renames import adapted, old_signatures

VERSION_UNKNOWN = Code(
    "TFM112",
    Severity.ERROR,
    "A call means one thing in TensorFlow 1 and another in 2",
    "Nothing in the code or its requirements tells which version it was written for.",
    "Convert again with `--source-version`.",
    before="tf.nn.dropout(x, 0.9)",
    after="tf.nn.dropout(x, rate=0.1)  # With --source-version 1.15",
)
UNSORTED = Code(
    "TFM119",
    Severity.WARNING,
    "Unsorted results of top_k may come in another order",
    "Their order depends on the device and the release, and a layer that takes them learns it. On "
    "a CPU they keep TF1's order, at some cost in time, for a fixed `k` of up to 32 and rows of up "
    "to 2,048. Beyond that, and on a GPU, the order may differ: run `verify`.",
    "If the order does not matter, or you train anew, call `tf.math.top_k`.",
    before="best = tf.nn.top_k(features, 8, sorted=False).values",
    after="best = top_k(features, 8, sorted=False).values",
)

# What stands for each where its calls cannot be seen, or need more than new arguments.
EXACT = {
    "tf.cond": "v1.ops.cond",
    "tf.nn.dropout": "v1.ops.dropout",
    "tf.nn.softmax_cross_entropy_with_logits": "v1.ops.softmax_cross_entropy_with_logits",
    "tf.strings.split": "v1.ops.split_strings",
    "tf.where": "v1.ops.where",
    "tf.while_loop": "v1.ops.while_loop",
    "tf.image.resize": "v1.resize_images",
}
_WITHOUT_GRADIENT = ("tf.constant", "tf.one_hot", "tf.stop_gradient")


equivalents(EXACT)


def _is_tf1(call: Call, depends_on_version: bool) -> bool:
    if call.context.is_tf1(call.node.func):
        return True
    unknown = call.context.run.source_version is None
    if unknown and depends_on_version and not call.project.flavor_of(call.node.func):
        cause = f"{call.name} computes one thing in TensorFlow 1 and another in 2"
        raise Unsupported(cause, code=VERSION_UNKNOWN)
    return False


@calls(
    "tf.nn.dropout",
    signature="x, keep_prob=None, noise_shape=None, seed=None, name=None, rate=None",
    any_version=True,
)
def dropout(call: Call) -> str | None:
    by_keyword = any(keyword.arg == "keep_prob" for keyword in call.node.keywords)
    if not by_keyword and not _is_tf1(call, len(call.node.args) > 1):
        return None
    function = respelled(call, call.node.func, call.name)
    if not call.given("keep_prob"):
        return call.rewrite(function, drop=["keep_prob"])
    if call.given("rate"):
        return call.rewrite(call.support("v1.ops.dropout"))
    return call.rewrite(
        function,
        drop=["rate"],
        rename={"keep_prob": "rate"},
        values={"keep_prob": complement(call, "keep_prob")},
    )


def complement(call: Call, parameter: str) -> str:
    """The text of one minus the argument."""
    node = call.arguments[parameter]
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        return str(float(1 - Decimal(str(node.value))))
    match node:
        case ast.BinOp(ast.Constant(1), ast.Sub(), rate):
            return call.argument(rate)
    return f"1 - {call.operand(parameter, texts.PRODUCT)}"


@calls("tf.where", signature="condition, x=None, y=None, name=None")
def where(call: Call) -> str | None:
    choices = [call.arguments[name] for name in ("x", "y") if call.given(name)]
    condition = call.arguments.get("condition")
    if condition and (
        not choices or any(tensors.covers(call.project, condition, x) for x in choices)
    ):
        return call.rewrite(respelled(call, call.node.func, "tf.where"))
    return None


@calls(
    "tf.nn.softmax_cross_entropy_with_logits",
    signature="_sentinel=None, labels=None, logits=None, dim=-1, name=None, axis=None",
)
def softmax_cross_entropy(call: Call) -> str | None:
    if call.node.args or ("dim" in call.arguments and "axis" in call.arguments):
        return None
    labels = call["labels"]
    if call.project.called(followed(call.arguments["labels"])) not in _WITHOUT_GRADIENT:
        labels = f"{call.spell('tf.stop_gradient')}({labels})"
    function = respelled(call, call.node.func, call.name)
    return call.rewrite(function, rename={"dim": "axis"}, values={"labels": labels})


@calls(
    "tf.strings.split",
    signature="input=None, sep=None, maxsplit=-1, result_type=None, source=None, name=None",
    any_version=True,
)
def split_strings(call: Call) -> str | None:
    old_keyword = any(each.arg in ("source", "result_type") for each in call.node.keywords)
    exact = old_keyword or _is_tf1(call, depends_on_version=True)
    return call.rewrite(call.support(EXACT[call.name])) if exact else None


@calls("tf.image.resize", signature="*args, **options", any_version=True)
def resize(call: Call) -> str | None:
    exact = "align_corners" in call.arguments or _is_tf1(call, depends_on_version=True)
    if exact:
        call.editor.replace(call.node.func, call.support(EXACT[call.name]))
    return call.text() if exact else None


@name_rule("tf.nn.top_k", "tf.math.top_k")
def top_k(site: Site) -> str | None:
    if not is_called(site.node) or not (site.context.run.source_version or "1").startswith("1"):
        return None
    given = keyword_value(parent(site.node), "sorted") or positional(parent(site.node), 2)
    if given is None or constant(given) is True:
        return None
    site.report(UNSORTED, "these results keep TF1's order only on a CPU, for up to 32 of 2,048")
    return site.support("v1.top_k")


@calls_in(old_signatures("tf.cond"))
def cond(call: Call) -> str:
    branches = [x for name, x in call.arguments.items() if "fn" in name]
    single = any(
        _may_hold_one(followed(x)) for each in branches for x in call.project.results(each)
    )
    if call.constant("strict", False) is True or not single:
        return adapted(call, drop=["strict"])
    return call.rewrite(call.support("v1.ops.cond"), rename={"fn1": "true_fn", "fn2": "false_fn"})


def _may_hold_one(node: ast.expr) -> bool:
    """Whether `node` is a list or a tuple that may have one element."""
    if isinstance(node, ast.List | ast.Tuple):
        return sum(not isinstance(each, ast.Starred) for each in node.elts) < 2
    made = isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("list", "tuple")
    return made or isinstance(node, ast.ListComp)


@calls_in(old_signatures("tf.while_loop"))
def while_loop(call: Call) -> str:
    state = followed(call.arguments.get("loop_vars", call.node))
    several = isinstance(state, ast.List | ast.Tuple) and not _may_hold_one(state)
    if several or call.constant("return_same_structure", False) is True:
        return adapted(call, drop=["return_same_structure"])
    return call.rewrite(call.support("v1.ops.while_loop"), by_position=7)

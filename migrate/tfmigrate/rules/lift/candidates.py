"""Finds the layers and weights that `call` makes once, from values known at construction."""

import ast
import re
from collections import Counter
from dataclasses import dataclass, field

from tfmigrate.analysis.catalog import support
from tfmigrate.analysis.modules import (
    ancestors,
    bindings_of,
    contains,
    function_of,
    is_called,
    parent,
)
from tfmigrate.analysis.node_forms import end_position, keyword_value, positional
from tfmigrate.analysis.signatures import is_none, try_bind
from tfmigrate.editing.naming import snake_case
from tfmigrate.engine.context import UNKNOWN, constant
from tfmigrate.rules.lift.model_class import ModelClass

GET_LAYER = "keras_support.v1.get_layer"
KEEP_LAYER = "keras_support.v1.keep_layer"
GET_WEIGHT = "keras_support.v1.get_weight"
SCOPE = "keras_support.v1.variable_scope"
WEIGHT_SIGNATURE = "name, shape, dtype=None, initializer=None, *, trainable=None"

_WEIGHTLESS = re.compile(r"(keras|keras_support)\.layers\.(Flatten|Dropout|\w+Pooling\dD)")
# Stock layers that hold no others and do the same in every mode.
_PLAIN_KERAS = re.compile(
    r"(tf\.)?keras\.layers\.(Dense|Conv\dD|Embedding|Flatten|\w+Pool(ing)?\dD|Reshape|Activation)"
)
# The parts of the support package that number no layers and share no weights.
_INDEPENDENT = tuple(
    f"keras_support.{name}"
    for name in """
    DistributedModel Mode ScopedModel add_callbacks all_weights apply_to assign callbacks.
    collection distribute. export. get_global_step gradients initializers. layers. losses. metrics.
    optimizers. python2. record regularization_loss regularizers. scatter summarize summed
    trainable_weights update_statistics v1.AdaMax v1.AdamW v1.AveragingOptimizer
    v1.ClippingOptimizer v1.ExponentialMovingAverage v1.LARS v1.LazyAdam v1.LinearCosineDecay
    v1.MomentumW v1.Nadam v1.assign_moving_average v1.canned. v1.clip_each_norm
    v1.columns.DenseFeatures v1.columns.LinearFeatures v1.columns.SequenceFeatures v1.get_table
    v1.index_table_from_file v1.index_table_from_tensor v1.index_to_string_table_from_file
    v1.index_to_string_table_from_tensor v1.keras2_optimizers. v1.keys_and_values v1.log_every_n
    v1.log_first_n v1.log_if v1.multiply_gradients v1.no_regularizer v1.ops. v1.optimize_loss
    v1.as_texts v1.by_position v1.in_nanoseconds v1.widened
    v1.parsed_on_first_read v1.ragged_array v1.scalar v1.sequence_loss v1.stepwise_loss v1.train_on
    weight_name
    """.split()
)
# What evaluates all that is inside it, exactly once.
_TRANSPARENT = (
    *(ast.Assign, ast.AugAssign, ast.Return, ast.Expr, ast.Call, ast.keyword, ast.BinOp),
    *(ast.UnaryOp, ast.Subscript, ast.List, ast.Tuple, ast.Dict),
)


@dataclass(eq=False)
class Candidate:
    made: ast.Call  # What moves.
    maker: str  # GET_LAYER, KEEP_LAYER or GET_WEIGHT; "" for a layer without weights.
    family: str  # What TF1 called it if it had no name, such as "dense".
    options: list[ast.AST]
    name: ast.expr | None = None
    prefix: str = ""
    loop: ast.For | None = None
    settings: list[ast.stmt] = field(default_factory=list)


def plain_scope_name(statement: ast.AST) -> str | None:
    """The name of a `with variable_scope("name"):` that sets nothing else."""
    match statement:
        case ast.With(items=[ast.withitem(ast.Call(args=[given], keywords=[]), None)]):
            name = constant(given)
            if isinstance(name, str) and re.fullmatch(r"[\w/.-]*\w", name, re.A):
                return name
    return None


class Candidates:
    def __init__(self, model: ModelClass) -> None:
        self.model, self.project = model, model.project
        self.method = model.methods["call"]
        self.makers = model.calls(GET_LAYER, KEEP_LAYER, GET_WEIGHT)
        # Other code may number layers in the same scopes, or make variables of its own.
        self.has_unknown_code = any(map(self._is_unknown, model.code))

    def _is_unknown(self, node: ast.AST) -> bool:
        name = self.project.name_of(node)
        if support.is_member(name):
            return not name.startswith((*_INDEPENDENT, GET_LAYER, KEEP_LAYER, GET_WEIGHT, SCOPE))
        if not isinstance(node, ast.Call):
            return False
        is_given = getattr(node.func, "attr", "") in self.model.given
        if not is_given and not isinstance(node.func, ast.Name | ast.Subscript):
            return False
        return not self.project.called(node) and not self.project.flow.values(node.func)

    def liftable(self) -> list[Candidate]:
        """In the order in which they are first applied, which is how TF1 numbered them."""
        calls = [node for node in ast.walk(self.method) if isinstance(node, ast.Call)]
        calls = [call for call in calls if function_of(call) is self.method]
        calls.sort(key=lambda call: end_position(parent(call) if is_called(call) else call))
        found = [each for each in map(self._read, calls) if each and self._is_movable(each)]
        shares = any(
            getattr(node, "arg", "") == "reuse"
            or self.project.called(node).endswith("current_scope")
            for node in self.model.code
        )
        nameable = set() if shares else self._nameable([x for x in found if x.maker])
        return [x for x in found if not x.maker or x in nameable]

    def _read(self, call: ast.Call) -> Candidate | None:
        maker, first = self.project.called(call), positional(call)
        options: list[ast.AST] = [*call.args, *call.keywords]
        if maker == GET_WEIGHT:
            name = self._weight_name(call)
            return Candidate(call, maker, "weight", options, name) if name else None
        if not is_called(call):
            return None
        if _WEIGHTLESS.fullmatch(maker):
            return Candidate(call, "", snake_case(maker), options)
        if maker == GET_LAYER and self._family(call):
            return Candidate(call, maker, self._family(call), options, keyword_value(call, "name"))
        if maker != KEEP_LAYER or len(options) > 1 or not isinstance(first, ast.Call):
            return None
        # TF1 treated the penalties and frozen weights of a Keras layer unlike an attribute's.
        special = re.search("regularizer|trainable", ast.unparse(first))
        if special or not _PLAIN_KERAS.fullmatch(self.project.called(first)):
            return None
        options = [*first.args, *first.keywords]
        return Candidate(call, maker, self._family(call), options, keyword_value(first, "name"))

    def _family(self, call: ast.Call) -> str:
        """The default name of what `get_layer` or `keep_layer` is given; "" if it is not known."""
        first, given = positional(call) or call, constant(keyword_value(call, "default_name"))
        kind = self.project.name_of(first) or self.project.called(first)
        return given if isinstance(given, str) else snake_case(kind)

    def _weight_name(self, call: ast.Call) -> ast.expr | None:
        """The name of a weight that `add_weight` would make alike."""
        given = try_bind(call, WEIGHT_SIGNATURE) or {}
        start, dtype = given.get("initializer"), given.get("dtype")
        stock = start is None or self.project.called(start).startswith("keras.initializers.")
        typed = dtype is None or self.project.name_of(dtype) == "tf.float32"
        shaped = isinstance(given.get("shape"), ast.List | ast.Tuple)
        return given.get("name") if stock and typed and shaped else None

    def _is_movable(self, found: Candidate) -> bool:
        if not self._runs_once(found) or not all(map(_is_plain_option, found.options)):
            return False
        if found.loop and keyword_value(found.made, "default_name"):
            return False  # Keras would number it under another name.
        if found.loop and not found.maker and self.model.settings_for(found.options) is not None:
            found.loop = None  # It has no weights, so one object serves every round.
        loop = found.loop
        bound = {x.id for x in ast.walk(loop.target) if isinstance(x, ast.Name)} if loop else set()
        settings = self.model.settings_for([*found.options, *([loop.iter] if loop else [])], bound)
        found.settings = settings or []
        return settings is not None

    def _runs_once(self, found: Candidate) -> bool:
        """Whether it runs exactly once, or once in each round of one plain loop."""
        for above in ancestors(found.made):
            if above is self.method:
                return True
            if isinstance(above, ast.With):
                scope = plain_scope_name(above)
                opened = {self.project.called(item.context_expr) for item in above.items}
                if opened == {SCOPE} and scope and found.maker != KEEP_LAYER:
                    found.prefix = f"{scope}/{found.prefix}"
                elif found.maker and opened != {"tf.name_scope"}:
                    return False
            elif isinstance(above, ast.For) and not found.loop and found.maker != GET_WEIGHT:
                if not _is_plain_loop(above) or contains(above.iter, found.made):
                    return False
                found.loop = above
            elif not isinstance(above, _TRANSPARENT):
                return False
        return False

    def _nameable(self, found: list[Candidate]) -> set[Candidate]:
        """Those whose TF1 name can be told without running the model."""
        named = [x for x in found if not is_none(x.name)]
        unnamed = [x for x in found if is_none(x.name)]
        families = {x.family for x in unnamed}
        written = Counter((x.prefix, _written(x)) for x in named)
        countable = {x for x in families if self._is_countable(x, named, unnamed)}
        return {x for x in unnamed if x.family in countable} | {
            one
            for one in named
            if written[one.prefix, _written(one)] == 1
            and not any(_is_numbered(one, family) for family in families)
            and (constant(one.name) is UNKNOWN) == bool(one.loop)
        }

    def _is_countable(self, family: str, named: list[Candidate], unnamed: list[Candidate]) -> bool:
        """Whether it is known which number TF1 gave to each unnamed layer of a family."""
        numbered = {
            call
            for call in self.makers
            if self.project.called(call) != GET_WEIGHT
            and self._family(call) in (family, "")
            and is_none(keyword_value(call, "name") or keyword_value(positional(call), "name"))
        }
        members = [x for x in unnamed if x.made in numbered]
        mixed = len({x.maker for x in members}) > 1
        if self.has_unknown_code or len(members) < len(numbered) or mixed:
            return False
        if any(_is_numbered(other, family) for other in named):
            return False
        # With a loop, Keras numbers them itself, in the order of construction, which must be TF1's.
        loops = Counter(x.loop for x in members if x.loop)
        return not loops or (max(loops.values()) == 1 and not any(x.prefix for x in members))


def _written(candidate: Candidate) -> str:
    return ast.unparse(candidate.name) if candidate.name else ""


def _is_numbered(candidate: Candidate, family: str) -> bool:
    """Whether its own name is one that TF1 would have given to an unnamed layer."""
    return re.fullmatch(rf"{family}(_\d+)?", str(constant(candidate.name))) is not None


def _is_plain_option(option: ast.AST) -> bool:
    """False for what `get_layer` would have changed on the way."""
    if not isinstance(option, ast.keyword):
        return not isinstance(option, ast.Starred)
    if option.arg is None or option.arg in ("activity_regularizer", "update_time"):
        return False
    if option.arg.endswith("initializer"):  # One object would draw the same values twice.
        return isinstance(option.value, ast.Call) or isinstance(constant(option.value), str)
    return "no_regularizer" not in ast.unparse(option.value)


def _is_plain_loop(loop: ast.For) -> bool:
    jumps = any(isinstance(node, ast.Break | ast.Continue) for node in ast.walk(loop))
    rebinds = any(
        binding is not name and contains(loop, binding)
        for name in ast.walk(loop.target)
        if isinstance(name, ast.Name)
        for binding in bindings_of(name)
    )
    return not (jumps or rebinds or loop.orelse)

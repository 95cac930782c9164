"""Layers and weights that are made once, from values known at construction, become attributes."""

import ast
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tfmigrate.analysis.modules import (
    ancestors,
    assigned_value,
    bindings_of,
    contains,
    function_of,
    parent,
    position,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.signatures import Unbindable, bind, is_none
from tfmigrate.context import UNKNOWN, Call, constant
from tfmigrate.editing import text as texts
from tfmigrate.restructure.construction import free_name
from tfmigrate.restructure.lifting.model_class import ModelClass

_GET, _KEEP, _WEIGHT = (
    f"keras_support.weights.{x}" for x in ("get_layer", "keep_layer", "get_weight")
)
_SCOPE = "keras_support.scopes.variable_scope"
_WEIGHTLESS = re.compile(r"(keras|keras_support)\.layers\.(Flatten|Dropout|\w+Pooling\dD)")
# These share no names and no weights with layers.
_INDEPENDENT = (
    *("losses", "metrics", "optimizers", "ops", "replicas", "gradients", "updates", "callbacks"),
    *("initializers", "regularizers", "step.", "serving", "logs", "flags", "tables", "layers."),
    *("weights.trainable_weights", "weights.all_weights", "weights.regularization_loss"),
    *(
        "weights.weight_name",
        "weights.get_table",
        "weights.no_regularizer",
        "averages",
        "cluster.",
        "warm_start.",
        "model.",
    ),
    *("columns.DenseFeatures", "columns.LinearFeatures", "columns.SequenceFeatures", "canned."),
)
# Signs that a size may be a string, which TF1 accepted and Keras does not.
_LISTS_OF_TEXT = re.compile(r"""\.split\(['"]|DEFINE_list""")


@dataclass(eq=False)
class _Candidate:
    made: ast.Call  # What moves.
    kind: str  # The family in which TF1 numbered it.
    prefix: str = ""
    name: ast.expr | None = None
    loop: ast.For | None = None
    settings: list[ast.stmt] = field(default_factory=list)


class LayerLifter:
    def __init__(self, model: ModelClass) -> None:
        self.model, self.project, self.editor = model, model.project, model.editor
        self.method = model.methods["call"]
        self.lifted: list[_Candidate] = []
        self.makers = model.calls("weights.get_layer", "weights.keep_layer", "weights.get_weight")
        support = {
            self.project.name_of(x) for x in model.code if isinstance(x, ast.Name | ast.Attribute)
        }
        members = {
            x.removeprefix("keras_support.")
            for x in support
            if x.count(".") > 1 and x.startswith("keras_support.")
        }
        known = (
            *_INDEPENDENT,
            *(x.removeprefix("keras_support.") for x in (_GET, _KEEP, _WEIGHT, _SCOPE)),
        )
        # Other code may number layers in the same scopes, or make variables of its own.
        self.foreign = (
            any(not member.startswith(known) for member in members) or self._calls_unknown()
        )

    def _calls_unknown(self) -> bool:
        return any(
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Name | ast.Subscript)
            and not self.project.called(node)
            and not self.project.flow.values(node.func)
            for node in self.model.code
        )

    def lift(self) -> bool:
        """Returns whether the model no longer makes anything as it runs."""
        shares = any(
            (isinstance(node, ast.keyword) and node.arg == "reuse")
            or self.project.called(node).endswith("current_scope")
            for node in self.model.code
        )
        own = [x for x in self.module_calls() if function_of(x) is self.method]
        found = list(filter(None, (self._candidate(call) for call in own)))
        self.lifted = [
            x for x in found if not x.kind or (not shares and self._is_nameable(x, found))
        ]
        self._write()
        left = [x for x in self.makers if x not in {each.made for each in self.lifted}]
        scopes = self.model.calls("scopes.variable_scope")
        done = [x for x in scopes if self._is_emptied(x, left)]
        for scope in done:
            self.editor.replace(scope.func, self.model.context.spell(scope, "tf.name_scope"))
        settings = {statement for each in self.lifted for statement in each.settings}
        self.model.settings |= settings
        self.model.remove_unused(settings, self._moved)
        return not left and not self.foreign and len(done) == len(scopes)

    def module_calls(self) -> list[ast.Call]:
        return sorted((x for x in ast.walk(self.method) if isinstance(x, ast.Call)), key=_end)

    def _is_emptied(self, scope: ast.Call, left: list[ast.Call]) -> bool:
        block = parent(parent(scope))
        if self.foreign or function_of(scope) is not self.method or _scope_name(block) is None:
            return False
        return not set(left) & set(self.project.code_reached([block])) and not any(
            x is not scope
            and self.project.called(x) == _SCOPE
            and function_of(x) is not self.method
            for x in self.project.code_reached([block])
        )

    def _candidate(self, call: ast.Call) -> _Candidate | None:
        name, applied = self.project.called(call), getattr(parent(call), "func", None) is call
        arguments: list[ast.AST] = [*call.args, *call.keywords]
        if _WEIGHTLESS.fullmatch(name) and applied:
            found = _Candidate(call, "")
        elif name == _GET and applied and call.args and self.project.name_of(call.args[0]):
            found = _Candidate(
                call, _family(self.project.name_of(call.args[0]), call), name=_keyword(call, "name")
            )
        elif (
            name == _KEEP and applied and len(arguments) == 1 and self._is_plain_keras(call.args[0])
        ):
            inner = call.args[0]
            assert isinstance(inner, ast.Call)
            found = _Candidate(
                call, _family(self.project.called(inner), inner), name=_keyword(inner, "name")
            )
            arguments = [*inner.args, *inner.keywords]
        elif name == _WEIGHT and (given := _weight_arguments(self.model, call)):
            found = _Candidate(call, "weight", name=given["name"])
        else:
            return None
        if not self._is_placed(found):
            return None
        of_columns = name == _GET and ".columns." in self.project.name_of(call.args[0])
        if of_columns and not found.loop:
            arguments = [x for x in arguments if getattr(x, "arg", "") != "default_name"]
        if not all(map(self._is_plain_option, arguments)):
            return None
        bound = (
            {x.id for x in ast.walk(found.loop.target) if isinstance(x, ast.Name)}
            if found.loop
            else set()
        )
        roots = [*arguments, *([found.loop.iter] if found.loop else [])]
        settings = self.model.settings_for(roots, bound)
        if settings is None:
            return None
        if found.loop and not found.kind and self.model.settings_for(arguments) is not None:
            found.loop = None  # It has no weights, so one object serves every round.
        found.settings = settings
        return found

    def _is_plain_keras(self, node: ast.expr) -> bool:
        """A stock layer whose weights no collection would have seen, and that has no inner layers."""
        stock = re.fullmatch(
            r"(tf\.)?keras\.layers\.(Dense|Conv\dD|Embedding|Flatten|\w+Pool(ing)?\dD|Reshape|Activation)",
            self.project.called(node),
        )
        return bool(stock) and not re.search("regularizer|trainable", ast.unparse(node))

    def _is_plain_option(self, argument: ast.AST) -> bool:
        """False for what `get_layer` would have changed on the way."""
        if isinstance(argument, ast.Starred):
            return False
        if not isinstance(argument, ast.keyword):
            return True
        if argument.arg in (None, "activity_regularizer", "default_name", "update_time"):
            return False
        if argument.arg.endswith("initializer"):  # One object would draw the same values twice.
            return isinstance(argument.value, ast.Call) or isinstance(constant(argument.value), str)
        return "no_regularizer" not in ast.unparse(argument.value)

    def _is_placed(self, found: _Candidate) -> bool:
        """Whether it runs exactly once, or once in each round of one plain loop."""
        for above in ancestors(found.made):
            if above is self.method:
                return True
            if isinstance(above, ast.With):
                scope = _scope_name(above)
                opened = [self.project.called(item.context_expr) for item in above.items]
                if (
                    opened == [_SCOPE]
                    and scope is not None
                    and self.project.called(found.made) != _KEEP
                ):
                    found.prefix = f"{scope}/{found.prefix}"
                elif found.kind and any(each != "tf.name_scope" for each in opened):
                    return False
            elif isinstance(above, ast.For) and found.loop is None and found.kind != "weight":
                jumps = any(isinstance(x, ast.Break | ast.Continue) for x in ast.walk(above))
                rebound = any(
                    len(bindings_of(x)) > 1 and self._rebinds(above, x)
                    for x in ast.walk(above.target)
                    if isinstance(x, ast.Name)
                )
                if jumps or rebound or above.orelse or contains(above.iter, found.made):
                    return False
                found.loop = above
            elif not isinstance(
                above,
                ast.Call
                | ast.keyword
                | ast.BinOp
                | ast.Assign
                | ast.AugAssign
                | ast.Return
                | ast.Expr
                | ast.Subscript
                | ast.List
                | ast.Tuple
                | ast.Dict
                | ast.UnaryOp,
            ):
                return False
        return False

    @staticmethod
    def _rebinds(loop: ast.For, name: ast.Name) -> bool:
        return any(x is not name and contains(loop, x) for x in bindings_of(name))

    def _is_nameable(self, one: _Candidate, found: list[_Candidate]) -> bool:
        """Whether its TF1 name can be told without running the model."""
        candidates = {each.made for each in found}
        if not is_none(one.name):
            twins = [
                x
                for x in found
                if x.name and (x.prefix, ast.dump(x.name)) == (one.prefix, ast.dump(one.name))
            ]  # type: ignore[arg-type]
            fixed = constant(one.name)
            numbered = isinstance(fixed, str) and any(
                re.fullmatch(rf"{x.kind}(_\d+)?", fixed)
                for x in found
                if x.kind and is_none(x.name)
            )
            varies = fixed is UNKNOWN
            return len(twins) == 1 and not numbered and (varies if one.loop else not varies)
        unnamed = [x for x in self.makers if self.project.called(x) != _WEIGHT and not _is_named(x)]
        family = [x for x in unnamed if self._family_of(x) in (one.kind, "")]
        members = [x for x in found if x.made in family]
        if (
            self.foreign
            or not candidates.issuperset(family)
            or len({self.project.called(x) for x in family}) > 1
        ):
            return False
        if any(re.fullmatch(rf"{one.kind}(_\d+)?", str(constant(x.name))) for x in found if x.name):
            return False
        loops = Counter(x.loop for x in members if x.loop)
        # Keras then numbers them itself, in the order of construction, which must be TF1's.
        return not loops or (max(loops.values()) == 1 and not any(x.prefix for x in members))

    def _family_of(self, call: ast.Call) -> str:
        first = call.args[0] if call.args else call
        kind = self.project.name_of(first) or self.project.called(first)
        return _family(kind, call) if kind else ""

    def _write(self) -> None:
        counts: Counter[str] = Counter()
        looped = {x.kind for x in self.lifted if x.loop and is_none(x.name)}
        lists: dict[ast.For, list[tuple[str, str]]] = defaultdict(list)
        self._moved: list[ast.AST] = [each.made for each in self.lifted]
        for each in self.lifted:
            name = constant(each.name) if isinstance(constant(each.name), str) else ""
            if each.kind and is_none(each.name) and each.kind not in looped:
                number = counts[each.prefix + each.kind]
                counts[each.prefix + each.kind] += 1
                name = each.kind + (f"_{number}" if number else "")
            made = texts.dedent_rest(
                self._constructor(each, name), self.editor.indentation(statement_of(each.made))
            )
            kind = each.kind or _snake_case(self.project.called(each.made))
            if each.loop is None:
                attribute = self.model.attribute(
                    *self._own_name(each), name or kind, f"{name or kind}_layer"
                )
                self.model.attributes.append(f"self.{attribute} = {made}")
                self.editor.replace(
                    each.made, f"self.{attribute}" + (".value" if each.kind == "weight" else "")
                )
                continue
            attribute, item = self.model.attribute(f"{kind}_layers"), free_name(each.loop, kind)
            item += f"_{len(lists[each.loop])}" if item in dict(lists[each.loop]) else ""
            clause = (
                f"for {self.editor.code(each.loop.target)} in {self.editor.code(each.loop.iter)}"
            )
            rows = texts.indent(f"{made}\n{clause}", self.model.module.indent_unit)
            self.model.attributes.append(f"self.{attribute} = [\n{rows}\n]")
            self.editor.replace(each.made, item)
            lists[each.loop].append((item, f"self.{attribute}"))
        for loop, pairs in lists.items():
            self._rewrite_loop(loop, pairs)

    def _own_name(self, each: _Candidate) -> list[str]:
        """The user's variable, if it holds this layer's result and nothing else."""
        result = each.made if each.kind == "weight" else parent(each.made)
        target = getattr(parent(result), "targets", [None])[0]
        if not isinstance(target, ast.Name) or assigned_value(target) is not result:
            return []
        return [target.id] if len(bindings_of(target)) == 1 and len(target.id) > 2 else []

    def _constructor(self, each: _Candidate, name: str) -> str:
        context, made = self.model.context, each.made
        function = self.project.called(made)
        if not each.kind:
            return self.editor.text(made)
        full = context.literal(made, (each.prefix + name).replace("/", ">")) if name else ""
        if not name and not is_none(each.name):
            full = f"{texts.parenthesized(self.editor.text(each.name))}"  # type: ignore[arg-type]
            full = (
                self.editor.text(each.name)
                if not each.prefix
                else f"{context.literal(made, each.prefix.replace('/', '>'))} + {full}"
            )  # type: ignore[arg-type]
            full = (
                f"{texts.parenthesized(full)}.replace({context.literal(made, '/')}, {context.literal(made, '>')})"
                if "/" in ast.unparse(each.name)
                else full
            )  # type: ignore[arg-type]
        if function == _WEIGHT:
            call = Call(context, made, "", _weight_arguments(self.model, made) or {})
            return call.rewrite("self.add_weight", values={"name": full}, by_position=0)
        node = made.args[0] if function == _KEEP else made
        assert isinstance(node, ast.Call)
        call = Call(context, node, "", bind(node, "*rest, **options"))
        naming = {"values" if "name" in call.arguments else "add": {"name": full}} if full else {}
        if function == _KEEP:
            return call.rewrite(**naming)  # type: ignore[arg-type]
        first = [call[f"rest{index}"] for index in range(1, len(node.args))]
        drop = ["default_name", *(f"rest{index}" for index in range(len(node.args)))]
        if re.fullmatch(r"dense|conv\w+", each.kind):
            first[:1] = [self._whole(call, "rest1")] if first else []
            sizes = {x: self._whole(call, x) for x in ("units", "filters") if x in call.arguments}
            naming["values"] = naming.get("values", {}) | sizes
        return call.rewrite(call["rest0"], drop=drop, first=first, **naming)  # type: ignore[arg-type]

    def _whole(self, call: Call, size: str) -> str:
        """The argument `size`, made an integer if it may be none."""
        divided = any(isinstance(x, ast.Div) for x in ast.walk(call.arguments[size]))
        listed = any(_LISTS_OF_TEXT.search(x.text) for x in self.project.modules.values())
        known = type(call.constant(size)) is int or call[size].startswith("int(")
        return f"int({call[size]})" if (divided or listed) and not known else call[size]

    def _rewrite_loop(self, loop: ast.For, pairs: list[tuple[str, str]]) -> None:
        names = [x for x in ast.walk(loop.target) if isinstance(x, ast.Name)]
        reads = [use for name in names for use in uses_of(name, name.id)]
        if all(any(contains(made, use) for made in self._moved) for use in reads):
            self._moved.append(loop.iter)
        else:
            target = texts.parenthesized(self.editor.text(loop.target), texts.ARGUMENT)
            pairs = [(target, self.editor.text(loop.iter)), *pairs]
        items, sources = (", ".join(each) for each in zip(*pairs, strict=True))
        self.editor.replace_between(*self.model.module.span(loop.target), items)
        self.editor.replace(loop.iter, f"zip({sources})" if len(pairs) > 1 else sources)


def _end(node: ast.expr) -> tuple[int, int]:
    """Sorts calls as they run: a layer is named when it is applied."""
    applied = parent(node) if getattr(parent(node), "func", None) is node else node
    return (applied.end_lineno or 0, applied.end_col_offset or 0) if applied else position(node)


def _keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((each.value for each in call.keywords if each.arg == name), None)


def _is_named(call: ast.Call) -> bool:
    inner = call.args[0] if call.args and isinstance(call.args[0], ast.Call) else call
    return not is_none(_keyword(inner, "name"))


def _snake_case(kind: str) -> str:
    name = kind.rpartition(".")[2]
    return re.sub(r"(?<=[a-z])([A-Z])|(?<=.)([A-Z])(?=[a-z])", r"_\1\2", name).lower()


def _family(kind: str, call: ast.Call) -> str:
    given = constant(_keyword(call, "default_name"))
    return given if isinstance(given, str) else _snake_case(kind)


def _scope_name(statement: ast.AST) -> str | None:
    """The name of a `with variable_scope("name"):` that sets nothing else."""
    items = getattr(statement, "items", [])
    call = items[0].context_expr if len(items) == 1 and not items[0].optional_vars else None
    if not isinstance(call, ast.Call) or len(call.args) != 1 or call.keywords:
        return None
    name = constant(call.args[0])
    return name if isinstance(name, str) and re.fullmatch(r"\w[\w/.-]*\w|\w", name, re.A) else None


def _weight_arguments(model: ModelClass, call: ast.Call) -> dict[str, ast.expr] | None:
    try:
        given = bind(call, "name, shape, dtype=None, initializer=None, *, trainable=None")
    except Unbindable:
        return None
    initializer = given.get("initializer")
    stock = initializer is None or model.project.called(initializer).startswith(
        "keras.initializers."
    )
    listed = isinstance(given.get("shape"), ast.List | ast.Tuple)
    typed = "dtype" not in given or model.project.name_of(given["dtype"]) == "tf.float32"
    return given if stock and listed and typed and "name" in given else None

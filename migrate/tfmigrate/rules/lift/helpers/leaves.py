"""The calls that make weights themselves, and the classes that stand for them as attributes."""

import ast
import enum
import re
from dataclasses import dataclass, field

from tfmigrate.analysis.modules import (
    function_of,
    is_called,
    module_of,
    parent,
    reaching,
    statement_of,
    uses_of,
)
from tfmigrate.analysis.node_forms import (
    argument,
    assigned_name,
    has_starred,
    keyword_value,
    positional,
)
from tfmigrate.analysis.project import Project
from tfmigrate.editing.naming import snake_case
from tfmigrate.rules.lift.helpers.helper import Argument, Helper

V1 = "keras_support.v1."
SCOPE, NAME_SCOPE = f"{V1}variable_scope", f"{V1}name_scope"
_STOCK = re.compile(
    r"(tf\.)?keras\.layers\.(Dense|Conv[123]D|Conv[23]DTranspose|SeparableConv[12]D)"
    r"|keras_support\.layers\.BatchNormalization"
    r"|keras_support\.v1\.columns\.(Dense|Linear|Sequence)Features"
)
_WEIGHTLESS = re.compile(r"(tf\.)?keras(_support)?\.layers\.(Flatten|Dropout|\w+Pooling\dD)")
_SLIM = {
    f"{V1}slim.{function}": f"{V1}slim.{kind}"
    for function, kind in re.findall(
        r"(\w+):(\w+)",
        """
        fully_connected:FullyConnected convolution:Convolution conv1d:Conv1D conv2d:Conv2D
        conv3d:Conv3D conv2d_transpose:Conv2DTranspose conv3d_transpose:Conv3DTranspose
        separable_conv2d:SeparableConv2D bias_add:BiasAdd embed_sequence:EmbedSequence
        batch_norm:BatchNorm group_norm:GroupNorm instance_norm:InstanceNorm layer_norm:LayerNorm
        repeat:Repeat stack:Stack
        """,
    )
}
_CELLS = [
    f"{V1}rnn.{name}Cell"
    for name in """
    BasicLSTM BasicRNN GRU GRUBlock LayerNormBasicLSTM LSTM LSTMBlock LSTMBlockFused
    """.split()
]
_IDENTIFYING = "name units filters num_outputs kernel_size vocab_size embed_dim".split()
MAKERS = (f"{V1}get_layer", f"{V1}get_weight", f"{V1}new_weight", *_SLIM, *_CELLS)


class Kind(enum.Enum):
    LAYER = enum.auto()
    WEIGHTLESS = enum.auto()
    WEIGHT = enum.auto()
    VARIABLE = enum.auto()  # One that is never shared.
    HELPER = enum.auto()
    CELL = enum.auto()  # Other code applies it.
    PASSED = enum.auto()  # A nested function applies it.


@dataclass(eq=False)
class Site:
    """A call that makes something and applies it, split into these two parts."""

    node: ast.Call
    kind: Kind
    maker: str  # The full name of the class, unless it is a helper's.
    word: str  # What such a thing is called.
    made: list[Argument]
    passed: list[Argument] = field(default_factory=list)
    name: ast.expr | None = None  # Its TF1 name.
    helper: Helper | None = None

    def is_identified_by(self, given: Argument) -> bool:
        """Whether it would be another layer with another value, which so cannot wait for a call."""
        if self.kind is Kind.WEIGHT:
            return given.keyword in ("name", "shape") or given in self.made[:2]
        return self.kind is Kind.LAYER and (given.keyword or "name") in _IDENTIFYING


def leaf(project: Project, call: ast.Call) -> Site | None:
    """`call` makes it, and is itself called where a layer is applied apart."""
    called = project.called(call)
    if has_starred(call.args):
        return None
    given = _arguments(call)
    if called == f"{V1}get_weight":
        name = argument(call, 0, "name")
        return Site(call, Kind.WEIGHT, f"{V1}scoped.Weight", "weight", given, name=name)
    if called == f"{V1}new_weight":
        return Site(
            call,
            Kind.VARIABLE,
            f"{V1}scoped.Variable",
            "variable",
            given,
            name=argument(call, 1, "name"),
        )
    if called in _SLIM:
        return _slim_leaf(project, call, called)
    if called in _CELLS:
        site = Site(call, Kind.CELL, called, "cell", given, name=keyword_value(call, "name"))
        return site if _applies_cells(project, call) else None
    applied = parent(call)
    if not is_called(call) or len(applied.args) != 1 or has_starred(applied.args):
        return None
    if _WEIGHTLESS.fullmatch(called):
        word = re.sub(r"(\d)_d$", r"\1d", snake_case(called))
        return Site(applied, Kind.WEIGHTLESS, called, word, given, _arguments(applied))
    kind = project.name_of(positional(call)) if called == f"{V1}get_layer" else ""
    if not _STOCK.fullmatch(kind) or any(x.arg != "training" for x in applied.keywords):
        return None
    maker, name = f"{V1}scoped.{kind.rpartition('.')[2]}", keyword_value(call, "name")
    site = Site(applied, Kind.LAYER, maker, snake_case(kind), given[1:], _arguments(applied), name)
    if isinstance(name, ast.Name) and any(
        isinstance(parent(x), ast.withitem) for x in reaching(name)
    ):
        # It is named after a scope that is open, which only its call can know.
        site.made.remove(Argument("name", name))
        site.passed.append(Argument("name", name))
        site.name = None
    return site


def _applies_cells(project: Project, made: ast.Call) -> bool:
    """Else its function only makes a cell, and is no layer."""
    name = assigned_name(statement_of(made))
    if name is not None and any(map(is_called, uses_of(name, name.id))):
        return True
    called = map(project.called, module_of(made).code_in[function_of(made)])
    return any(each.startswith(f"{V1}rnn.") and each.endswith("_rnn") for each in called)


def _slim_leaf(project: Project, call: ast.Call, called: str) -> Site | None:
    inputs, word = argument(call, 0, "inputs", "ids"), called.rpartition(".")[2]
    repeated = any(project.name_of(each) in _SLIM for each in call.args[1:3])
    if inputs is None or keyword_value(call, "name") or (word in ("repeat", "stack")) != repeated:
        return None
    made = [
        Argument("name" if each.keyword == "scope" else each.keyword, each.value)
        for each in _arguments(call)
        if each.value is not inputs
    ]
    name = keyword_value(call, "scope")
    return Site(call, Kind.LAYER, _SLIM[called], word, made, [Argument(None, inputs)], name)


def _arguments(call: ast.Call) -> list[Argument]:
    keywords = [Argument(each.arg or "**", each.value) for each in call.keywords]
    return [*(Argument(None, each) for each in call.args), *keywords]

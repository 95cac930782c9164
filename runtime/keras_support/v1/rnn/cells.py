"""Recurrent cells with TF1's weights: one kernel for input and state, in its order of gates."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from ..._distribute.layouts import Rows
from ..._distribute.replicas import about_fixed_mean
from ..._distribute.row_blocks import by_example
from ..scoped_layer import ScopedLayer
from ..scopes import current_scope, variable_scope
from ..variable_sharing import get_weight


class LSTMStateTuple(NamedTuple):
    """An LSTM's memory `c` and its output `h`."""

    c: Any
    h: Any

    @property
    def dtype(self) -> tf.DType:
        return self.c.dtype


def batch_shape(batch_size: Any, size: Any) -> list[Any]:
    """The shape of a batch of states or outputs of this size."""
    return [batch_size, *(size if isinstance(size, tf.TensorShape) else [size])]


def joined_shape(prefix: Any, suffix: Any, static: bool = False) -> Any:
    """One shape from two, each a size or a shape: as a tensor, or a list of what is known."""

    def sizes(part: Any) -> list[Any]:
        if not tf.is_tensor(part):
            return list(tf.TensorShape(part))
        listed = [part] if part.shape.rank == 0 else tf.unstack(part)
        return [tf.get_static_value(each) for each in listed] if static else listed

    joined = [*sizes(prefix), *sizes(suffix)]
    return tf.TensorShape(joined).as_list() if static else tf.stack(joined)


def is_cell(cell: Any) -> bool:
    """Whether `cell` has all that a loop needs of one."""
    needed = ("output_size", "state_size", "zero_state", "__call__")
    return all(hasattr(cell, name) for name in needed)


def zero_state(state_size: Any, batch_size: Any, dtype: tf.DType) -> Any:
    """Zeros for a batch, nested as `state_size` is."""
    return tf.nest.map_structure(lambda x: tf.zeros(batch_shape(batch_size, x), dtype), state_size)


class RNNCell(ScopedLayer):
    """One step: `call(inputs, state)` returns the output and the next state."""

    state_size: Any
    output_size: Any

    def build(self, input_shape: Any) -> None:
        """Inner cells are built by their first call. Without this method, Keras warns of them."""

    def zero_state(self, batch_size: Any, dtype: tf.DType) -> Any:
        return zero_state(self.state_size, batch_size, dtype)

    def get_initial_state(
        self, inputs: Any = None, batch_size: Any = None, dtype: Any = None
    ) -> Any:
        if inputs is not None:
            batch_size, dtype = tf.shape(inputs)[0], inputs.dtype
        return self.zero_state(batch_size, dtype)

    def __deepcopy__(self, memo: dict[int, Any]) -> "RNNCell":
        """A cell with these settings, and weights of its own. Keras would save and load it."""
        twin = memo[id(self)] = type(self).__new__(type(self))
        keras.Layer.__init__(twin, name=self.name, trainable=self.trainable)
        for key in sorted(vars(self).keys() - vars(twin).keys()):
            value = vars(self)[key]
            if any(isinstance(x, RNNCell) for x in tf.nest.flatten(value)):
                value = tf.nest.map_structure(lambda x: copy.deepcopy(x, memo), value)
            setattr(twin, key, value)
        return twin

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        # Entering the present scope again gives a second cell here the same name, as in TF1.
        with variable_scope(scope or current_scope()) as opened:
            return super().__call__(inputs, state, scope=scope and opened)


class LayerRNNCell(RNNCell):
    """A cell that makes its weights in `build`. A second one in a scope is numbered."""

    def __call__(  # type: ignore[override]
        self, inputs: Any, state: Any, scope: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        return ScopedLayer.__call__(self, inputs, state, *args, scope=scope, **kwargs)


def _activation(given: Any) -> Callable[[tf.Tensor], tf.Tensor]:
    function: Callable[[tf.Tensor], tf.Tensor] = keras.activations.get(given or tf.tanh)
    return function


def _affine(parts: list[tf.Tensor], kernel: Any, bias: Any) -> tf.Tensor:
    product = tf.matmul(tf.concat(parts, 1), kernel)
    return product if bias is None else tf.nn.bias_add(product, bias)


class BasicRNNCell(LayerRNNCell):
    """One dense layer over the input and the state, whose result is the next state too."""

    def __init__(
        self, num_units: int, activation: Any = None, reuse: Any = None, **options: Any
    ) -> None:
        super().__init__(_reuse=reuse, **options)
        self.state_size = self.output_size = self._num_units = int(num_units)
        self._activation = _activation(activation)

    def build(self, input_shape: tf.TensorShape) -> None:
        units = self._num_units
        self._kernel = self.add_weight("kernel", [input_shape[-1] + units, units])
        self._bias = self.add_weight("bias", [units], initializer="zeros")

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Any:
        output = self._activation(_affine([inputs, state], self._kernel, self._bias))
        return output, output


class GRUCell(LayerRNNCell):
    """The reset gate acts before the product with the kernel, and gate biases start at 1."""

    weight_names = ("gates/kernel", "gates/bias", "candidate/kernel", "candidate/bias")

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(_reuse=reuse, **options)
        self.state_size = self.output_size = self._num_units = int(num_units)
        self._activation = _activation(activation)
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def build(self, input_shape: tf.TensorShape) -> None:
        units, names = self._num_units, iter(self.weight_names)

        def pair(width: int, first_bias: str) -> tuple[Any, Any]:
            shape = [input_shape[-1] + units, width]
            return (
                self.add_weight(next(names), shape, None, self._kernel_initializer),
                self.add_weight(next(names), [width], None, self._bias_initializer or first_bias),
            )

        self._gate_kernel, self._gate_bias = pair(2 * units, "ones")
        self._candidate_kernel, self._candidate_bias = pair(units, "zeros")

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> Any:
        gates = tf.sigmoid(_affine([inputs, state], self._gate_kernel, self._gate_bias))
        reset, update = tf.split(gates, 2, 1)
        candidate = _affine([inputs, reset * state], self._candidate_kernel, self._candidate_bias)
        output = update * state + (1 - update) * self._activation(candidate)
        return output, output


class GRUBlockCellV2(GRUCell):
    """A `GRUCell` with the parameters of contrib's block cell."""

    def __init__(
        self,
        num_units: Any = None,
        cell_size: Any = None,
        reuse: Any = None,
        name: str = "gru_cell",
    ) -> None:
        super().__init__(num_units or cell_size, reuse=reuse, name=name)


class GRUBlockCell(GRUBlockCellV2):
    """A `GRUCell` whose weights are called w_ru, b_ru, w_c and b_c."""

    weight_names = ("w_ru", "b_ru", "w_c", "b_c")


def _clipped(x: tf.Tensor, limit: float | None) -> tf.Tensor:
    return x if limit is None else tf.clip_by_value(x, -limit, limit)


class LSTMCell(LayerRNNCell):
    """Gates are in the order input, candidate, forget, output; `forget_bias` is added each step."""

    peephole_order = "fio"

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: float | None = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        num_unit_shards: int | None = None,
        num_proj_shards: int | None = None,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(_reuse=reuse, **options)
        self._num_units, self._num_proj = int(num_units), num_proj
        self._use_peepholes, self._cell_clip, self._proj_clip = use_peepholes, cell_clip, proj_clip
        self._initializer, self._forget_bias = initializer, forget_bias
        self._state_is_tuple, self._activation = state_is_tuple, _activation(activation)

    @property
    def output_size(self) -> int:
        return self._num_proj or self._num_units

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    def build(self, input_shape: tf.TensorShape) -> None:
        units, first = self._num_units, self._initializer
        shape = [input_shape[-1] + self.output_size, 4 * units]
        self._kernel = self.add_weight("kernel", shape, initializer=first)
        self._bias = self.add_weight("bias", [4 * units], initializer="zeros")
        for gate in self.peephole_order if self._use_peepholes else "":
            setattr(
                self, f"_w_{gate}_diag", self.add_weight(f"w_{gate}_diag", [units], None, first)
            )
        if self._num_proj:
            shape = [units, self._num_proj]
            self._proj_kernel = self.add_weight("projection/kernel", shape, initializer=first)

    def call(self, inputs: tf.Tensor, state: Any) -> Any:
        c, h = state if self._state_is_tuple else tf.split(state, [self._num_units, -1], 1)
        entry, candidate, forget, exit_ = tf.split(
            _affine([inputs, h], self._kernel, self._bias), 4, 1
        )
        forget += self._forget_bias
        if self._use_peepholes:
            entry, forget = entry + self._w_i_diag * c, forget + self._w_f_diag * c
        c = tf.sigmoid(forget) * c + tf.sigmoid(entry) * self._activation(candidate)
        c = _clipped(c, self._cell_clip)
        if self._use_peepholes:
            exit_ += self._w_o_diag * c
        h = tf.sigmoid(exit_) * self._activation(c)
        if self._num_proj:
            h = _clipped(tf.matmul(h, self._proj_kernel), self._proj_clip)
        return h, LSTMStateTuple(c, h) if self._state_is_tuple else tf.concat([c, h], 1)

    def has_kernel_for(self, inputs: Any) -> bool:
        """Whether `over_time` computes what `call` would, step by step."""
        own = type(self) in (LSTMCell, BasicLSTMCell, LSTMBlockCell) and self._state_is_tuple
        extras = self._num_proj or self._use_peepholes or self._cell_clip is not None
        plain = self._activation is tf.tanh and not extras
        dense = isinstance(inputs, tf.Tensor) and inputs.shape.rank == 3
        return own and plain and dense and inputs.dtype == tf.float32

    def over_time(self, inputs: tf.Tensor, first: Any, lengths: Any) -> Any:
        """The outputs and the last state for whole sequences, time first, from one kernel."""
        given = inputs, *first, None if lengths is None else tf.convert_to_tensor(lengths)
        outputs, *last = by_example(
            self._through_kernel, *given, axes=[1, 0, 0, 0], results=[Rows(1), Rows(), Rows()]
        )
        return outputs, LSTMStateTuple(*last)

    def _through_kernel(self, inputs: tf.Tensor, memory: Any, output: Any, lengths: Any) -> Any:
        first = memory, output
        steps, batch = tf.shape(inputs)[0], tf.shape(inputs)[1]
        lengths = tf.fill([batch], steps) if lengths is None else tf.cast(lengths, tf.int32)
        lengths, unused = (
            tf.clip_by_value(lengths, 0, steps),
            tf.zeros([self._num_units], inputs.dtype),
        )
        _, memories, *_, outputs = tf.raw_ops.BlockLSTM(
            seq_len_max=tf.cast(tf.maximum(tf.reduce_max(lengths), 1), tf.int64),
            x=inputs,
            cs_prev=first[0],
            h_prev=first[1],
            w=self._kernel,
            b=self._bias,
            forget_bias=self._forget_bias,
            cell_clip=self._cell_clip or -1,
            use_peephole=self._use_peepholes,
            **{f"wc{gate}": getattr(self, f"_w_{gate}_diag", unused) for gate in "ifo"},
        )
        outputs *= tf.transpose(tf.sequence_mask(lengths, steps, inputs.dtype))[:, :, None]
        outputs.set_shape([*inputs.shape[:2], self._num_units])
        ends = tf.stack([lengths, tf.range(batch)], 1)
        last = [
            tf.gather_nd(tf.concat([[start], later], 0), ends)
            for start, later in zip(first, (memories, outputs), strict=True)
        ]
        return [outputs, *last]


class BasicLSTMCell(LSTMCell):
    """An `LSTMCell` with no peepholes, clipping or projection."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        **options: Any,
    ) -> None:
        options |= {"forget_bias": forget_bias, "state_is_tuple": state_is_tuple}
        super().__init__(num_units, activation=activation, reuse=reuse, **options)


class LSTMBlockCell(LSTMCell):
    """An `LSTMCell` with the parameters of contrib's block cell."""

    peephole_order = "ifo"
    default_name = "lstm_cell"

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        **options: Any,
    ) -> None:
        limit = cell_clip if cell_clip is not None and cell_clip > 0 else None
        options.setdefault("name", self.default_name)
        super().__init__(num_units, use_peephole, limit, forget_bias=forget_bias, **options)


class Linear:
    """The product of the joined arguments with a kernel of the present scope, plus a bias."""

    def __init__(
        self,
        args: Any,
        output_size: int,
        build_bias: bool,
        bias_initializer: Any = None,
        kernel_initializer: Any = None,
    ) -> None:
        parts = tf.nest.flatten(args)
        shape, dtype = [sum(part.shape[1] for part in parts), output_size], parts[0].dtype
        self._kernel, self._bias = get_weight("kernel", shape, dtype, kernel_initializer), None
        if build_bias:
            self._bias = get_weight("bias", [output_size], dtype, bias_initializer or "zeros")

    def __call__(self, args: Any) -> tf.Tensor:
        return _affine(tf.nest.flatten(args), self._kernel, self._bias)


def linear(args: Any, output_size: int, bias: bool, *more: Any, **options: Any) -> tf.Tensor:
    """Make a `Linear`, and apply it once."""
    return Linear(args, output_size, bias, *more, **options)(args)


class LayerNormBasicLSTMCell(RNNCell):
    """Normalizes each gate and the state, and may drop units of the candidate."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: Any = None,
        activation: Any = tf.tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self.state_size, self.output_size = LSTMStateTuple(num_units, num_units), num_units
        self._forget_bias, self._activation, self._layer_norm = forget_bias, activation, layer_norm
        self._norm_gain, self._norm_shift = norm_gain, norm_shift
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    def _norm(self, x: tf.Tensor, name: str) -> tf.Tensor:
        if not self._layer_norm:
            return x
        gamma, beta = (
            get_weight(f"{name}/{part}", x.shape[-1:], x.dtype, keras.initializers.Constant(first))
            for part, first in (("gamma", self._norm_gain), ("beta", self._norm_shift))
        )
        mean, variance = tf.nn.moments(x, [1], keepdims=True)
        variance = about_fixed_mean(mean, variance)
        return tf.nn.batch_normalization(x, mean, variance, beta, gamma, 1e-12)

    def call(self, inputs: tf.Tensor, state: Any) -> Any:
        c, h = state
        gates = linear([inputs, h], 4 * self.output_size, False)
        if not self._layer_norm:
            gates += get_weight("bias", gates.shape[-1:], gates.dtype)
        names = ("input", "transform", "forget", "output")
        entry, candidate, forget, exit_ = map(self._norm, tf.split(gates, 4, 1), names)
        candidate = self._activation(candidate)
        if tf.is_tensor(self._keep_prob) or self._keep_prob < 1:
            candidate = tf.nn.dropout(candidate, 1 - self._keep_prob, seed=self._seed)
        c = c * tf.sigmoid(forget + self._forget_bias) + tf.sigmoid(entry) * candidate
        c = self._norm(c, "state")
        h = self._activation(c) * tf.sigmoid(exit_)
        return h, LSTMStateTuple(c, h)

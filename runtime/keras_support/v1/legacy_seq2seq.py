"""The unrolled decoder of TF1's first sequence-to-sequence library."""

from collections.abc import Callable, Sequence
from typing import Any

from .scopes import current_scope, variable_scope


def rnn_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    cell: Any,
    loop_function: Callable[[Any, int], Any] | None = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """With `loop_function`, each input after the first is made from the output before it."""
    outputs: list[Any] = []
    state = initial_state
    with variable_scope(scope or "rnn_decoder"):
        for time, now in enumerate(decoder_inputs):
            if time:
                current_scope().reuse_variables()
            if time and loop_function is not None:
                with variable_scope("loop_function"):
                    now = loop_function(outputs[-1], time)
            output, state = cell(now, state)
            outputs.append(output)
    return outputs, state

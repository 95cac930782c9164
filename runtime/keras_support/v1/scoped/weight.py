"""A weight as a layer of its own."""

from typing import Any

from ..scope_state import for_this_step
from ..variable_sharing import get_weight, new_weight
from .base import FunctionLayer


class Weight(FunctionLayer):
    """One weight, for where it must be made after a layer. A call with no input returns it.

    It takes the arguments of `get_weight`.
    """

    def __init__(self, name: str, *args: Any, **kwargs: Any) -> None:
        super().__init__(name=name)
        self._args, self._options = (name, *args), kwargs

    def call(self) -> Any:  # type: ignore[override]
        return get_weight(*self._args, **self._options)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Weight":
        rest = {key: value for key, value in config.items() if key != "name"}
        return super().from_config(rest | {"args": [config["name"], *rest.get("args", ())]})


class Variable(FunctionLayer):
    """As `Weight`, for what was a `tf.Variable`. The first value may be given as a function."""

    def __init__(self, initial_value: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(name=name)
        self._args, self._options = (initial_value, name), kwargs

    def call(self) -> Any:  # type: ignore[override]
        made = for_this_step("variables")
        if id(self) not in made:
            made[id(self)] = self, new_weight(*self._args, **self._options)
        return made[id(self)][1]

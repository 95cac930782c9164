"""A weight as a layer of its own."""

from typing import Any

from ..variable_sharing import get_weight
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

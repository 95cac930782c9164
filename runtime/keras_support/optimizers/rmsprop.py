"""The optimizers that divide by a moving average of the squared gradient."""

from typing import Any

import tensorflow as tf

from .._core.update_kernels import run_kernel
from .optimizers import Optimizer


class RMSProp(Optimizer):
    """Its mean square starts at one."""

    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(
            learning_rate, name, decay=decay, momentum=momentum, epsilon=epsilon, centered=centered
        )

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        slots = {"ms": self._handle(variable, "rms", 1.0)}
        if self.settings["centered"]:
            slots["mg"] = self._handle(variable, "mg")
        run_kernel(
            "CenteredRMSProp" if self.settings["centered"] else "RMSProp",
            gradient,
            variable,
            mom=self._handle(variable, "momentum"),
            lr=learning_rate,
            rho=self._setting("decay", variable),
            momentum=self._setting("momentum", variable),
            epsilon=self._setting("epsilon", variable),
            **slots,
        )


class Adadelta(Optimizer):
    """Scales each step by the ratio of the recent updates to the recent gradients."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(learning_rate, name, rho=rho, epsilon=epsilon)

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        slots = {key: self._handle(variable, key) for key in ("accum", "accum_update")}
        settings = {name: self._setting(name, variable) for name in ("rho", "epsilon")}
        run_kernel("Adadelta", gradient, variable, lr=learning_rate, **slots, **settings)

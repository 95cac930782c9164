"""Keras optimizers with TF1's arithmetic, parameters and slot names."""

from typing import TYPE_CHECKING

from .._lazy import lazy_exports

if TYPE_CHECKING:
    from .optimizers import SGD, Adagrad, Adam, Momentum, Optimizer
    from .proximal import AdagradDA, Ftrl, ProximalAdagrad, ProximalSGD
    from .rmsprop import Adadelta, RMSProp
    from .schedule import Schedule

__getattr__, __all__ = lazy_exports(__name__)

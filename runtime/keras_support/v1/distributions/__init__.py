"""The probability distributions of policies and variational models, as TF1 computed them."""

from typing import TYPE_CHECKING

from ..._lazy import lazy_exports

if TYPE_CHECKING:
    from .base import kl_divergence
    from .composed import Independent, Mixture, MixtureSameFamily
    from .correlated import MultivariateNormalFullCovariance, MultivariateNormalTriL
    from .counts import DirichletMultinomial, Multinomial, Poisson
    from .discrete import Bernoulli, Categorical, OneHotCategorical
    from .gamma import Beta, Dirichlet, Exponential, Gamma
    from .normal import MultivariateNormalDiag, Normal
    from .relaxed import ExpRelaxedOneHotCategorical, RelaxedBernoulli, RelaxedOneHotCategorical
    from .scalar import Laplace, Logistic, StudentT, Uniform

__getattr__, __all__ = lazy_exports(__name__)

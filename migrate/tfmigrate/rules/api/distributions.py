"""The distributions of `tf.distributions`, and the common ones of contrib."""

from tfmigrate.engine.tables import Rewrite, equivalents, rewrites, same_names, within

_CONTRIB = "tf.contrib.distributions"
_CORE = {
    "Bernoulli": "logits probs dtype",
    "Beta": "concentration1 concentration0",
    "Categorical": "logits probs dtype",
    "Dirichlet": "concentration",
    "DirichletMultinomial": "total_count concentration",
    "Exponential": "rate",
    "Gamma": "concentration rate",
    "Laplace": "loc scale",
    "Multinomial": "total_count logits probs",
    "Normal": "loc scale",
    "StudentT": "df loc scale",
    "Uniform": "low high",
}
_ONLY_CONTRIB = {
    "ExpRelaxedOneHotCategorical": "temperature logits probs dtype",
    "Independent": "distribution reinterpreted_batch_ndims",
    "Logistic": "loc scale",
    "Mixture": "cat components",
    "MixtureSameFamily": "mixture_distribution components_distribution",
    "MultivariateNormalDiag": "loc scale_diag !scale_identity_multiplier",
    "MultivariateNormalFullCovariance": "loc covariance_matrix",
    "MultivariateNormalTriL": "loc scale_tril",
    "OneHotCategorical": "logits probs dtype",
    "Poisson": "rate log_rate",
    "RelaxedBernoulli": "temperature logits probs",
    "RelaxedOneHotCategorical": "temperature logits probs dtype",
}

for _modules, _table in (("tf.distributions", _CONTRIB), _CORE), ((_CONTRIB,), _ONLY_CONTRIB):
    equivalents(within(_modules, same_names("v1.distributions", " ".join(_table))))
    for _name, _own in _table.items():
        _row = Rewrite(f"v1.distributions.{_name}", f"{_own} -validate_args -allow_nan_stats -name")
        rewrites([f"{module}.{_name}" for module in _modules], _row, any_version=True)
equivalents(within(("tf.distributions", _CONTRIB), same_names("v1.distributions", "kl_divergence")))

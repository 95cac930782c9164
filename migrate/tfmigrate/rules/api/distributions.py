"""The common distributions of `tf.distributions` and contrib."""

from tfmigrate.engine.tables import Rewrite, equivalents, rewrites, same_names, within

_MODULES = ("tf.distributions", "tf.contrib.distributions")
_PARAMETERS = {
    "Bernoulli": "logits probs dtype",
    "Categorical": "logits probs dtype",
    "MultivariateNormalDiag": "loc scale_diag !scale_identity_multiplier",
    "Normal": "loc scale",
}

equivalents(
    within(_MODULES, same_names("v1.distributions", " ".join([*_PARAMETERS, "kl_divergence"])))
)
for _name, _own in _PARAMETERS.items():
    _row = Rewrite(f"v1.distributions.{_name}", f"{_own} -validate_args -allow_nan_stats -name")
    rewrites([f"{module}.{_name}" for module in _MODULES], _row, any_version=True)

"""The common distributions of `tf.distributions` and contrib."""

from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, name_rule

_MODULES = ("tf.distributions", "tf.contrib.distributions")
_CHECKS = ("validate_args", "allow_nan_stats", "name")
_PARAMETERS = {
    "Bernoulli": "logits, probs, dtype",
    "Categorical": "logits, probs, dtype",
    "MultivariateNormalDiag": "loc, scale_diag, scale_identity_multiplier",
    "Normal": "loc, scale",
}


def _spellings(name: str) -> list[str]:
    return [f"{module}.{name}" for module in _MODULES]


def construction(call: Call) -> str:
    call.refuse("scale_identity_multiplier")
    kind = call.support(f"v1.distributions.{call.name.rpartition('.')[2]}")
    return call.rewrite(kind, drop=[*_CHECKS, "scale_identity_multiplier"])


for _name, _parameters in _PARAMETERS.items():
    _signature = ", ".join([_parameters, *_CHECKS])
    calls(*_spellings(_name), signature=_signature, any_version=True)(construction)


@name_rule(*(x for name in (*_PARAMETERS, "kl_divergence") for x in _spellings(name)))
def as_value(site: Site) -> str:
    return site.support(f"v1.distributions.{site.name.rpartition('.')[2]}")

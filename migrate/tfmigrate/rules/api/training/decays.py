"""Learning rate decays become Keras schedules, read at the step that they were given."""

from dataclasses import dataclass, field

from tfmigrate.analysis.signatures import parse_signature
from tfmigrate.editing.text import parenthesized
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls_in, name_rule

_RATE = {"learning_rate": "initial_learning_rate"}


@dataclass(frozen=True)
class Decay:
    schedule: str
    parameters: str  # TF1's, but for `name`.
    step: str = "global_step"
    renamed: dict[str, str] = field(default_factory=lambda: _RATE)
    in_order: int = 9  # How many of the others the schedule takes in the same order.
    added: dict[str, str] = field(default_factory=dict)  # TF1's defaults, where they differ.

    @property
    def signature(self) -> str:
        return f"{self.parameters}, name=None"


_START = "learning_rate, global_step, decay_steps"
_STEPPED = f"{_START}, decay_rate, staircase=False"
_WAVE = "num_periods=0.5, alpha=0.0, beta=0.001"
_PIECEWISE = Decay("PiecewiseConstantDecay", "x, boundaries, values", step="x")
DECAYS = {
    "tf.train.exponential_decay": Decay("ExponentialDecay", _STEPPED),
    "tf.train.natural_exp_decay": Decay("ExponentialDecay", _STEPPED),
    "tf.train.inverse_time_decay": Decay("InverseTimeDecay", _STEPPED),
    "tf.train.polynomial_decay": Decay(
        "PolynomialDecay", f"{_START}, end_learning_rate=0.0001, power=1.0, cycle=False"
    ),
    "tf.train.piecewise_constant": _PIECEWISE,
    "tf.train.piecewise_constant_decay": _PIECEWISE,
    "tf.train.cosine_decay": Decay("CosineDecay", f"{_START}, alpha=0.0"),
    "tf.train.cosine_decay_restarts": Decay(
        "CosineDecayRestarts",
        "learning_rate, global_step, first_decay_steps, t_mul=2.0, m_mul=1.0, alpha=0.0",
    ),
    "tf.train.linear_cosine_decay": Decay("LinearCosineDecay", f"{_START}, {_WAVE}"),
    "tf.train.noisy_linear_cosine_decay": Decay(
        "LinearCosineDecay",
        f"{_START}, initial_variance=1.0, variance_decay=0.55, {_WAVE}",
        in_order=2,
        added={"initial_variance": "1.0"},
    ),
}


def _schedule(site: Site) -> str:
    name = DECAYS[site.name].schedule
    if name == "LinearCosineDecay":
        return site.support(f"v1.{name}")
    return site.spell(f"keras.optimizers.schedules.{name}")


def _values(site: Site, rate: str) -> dict[str, str]:
    if site.name != "tf.train.natural_exp_decay":
        return {}
    return {"decay_rate": f"{site.spell('math.exp')}(-{parenthesized(rate)})"}


@calls_in({name: kind.signature for name, kind in DECAYS.items()})
def decay(call: Call) -> str:
    kind = DECAYS[call.name]
    step = call[kind.step]
    positional = [name for name, node in call.arguments.items() if node in call.node.args]
    kept = [name for name in positional if name not in (kind.step, "name")][: kind.in_order]
    # The step leaves the middle of the arguments, so bind the others as the schedule does.
    schedule = call.leading(kept).rewrite(
        _schedule(call),
        drop=[kind.step, "name"],
        rename=kind.renamed,
        values=_values(call, call.get("decay_rate")),
        by_position=len(kept),
        add={name: value for name, value in kind.added.items() if name not in call.arguments},
    )
    return f"{schedule}({step})"


@name_rule(*DECAYS)
def decay_function(site: Site) -> str:
    kind = DECAYS[site.name]
    values = _values(site, "decay_rate")
    arguments = ", ".join(
        f"{kind.renamed.get(name, name)}={values.get(name, name)}"
        for name in parse_signature(kind.parameters).positional
        if name != kind.step
    )
    return f"lambda {kind.signature}: {_schedule(site)}({arguments})({kind.step})"

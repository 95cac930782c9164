"""Judges small made-up recordings."""

import json
import math
from html.parser import HTMLParser

import numpy as np
import pytest

from tfmigrate.commands.verify import judgement
from tfmigrate.commands.verify.comparison.measures import gap, same_distribution
from tfmigrate.commands.verify.probes import rows
from tfmigrate.commands.verify.probes.bounds import Bounds
from tfmigrate.commands.verify.probes.recording import EVAL, TRAIN, Recording, Writer
from tfmigrate.commands.verify.processes import Outcome
from tfmigrate.commands.verify.reports.formats import FORMATS
from tfmigrate.commands.verify.result import Result, Tolerances, Verdict

WEIGHT = np.linspace(-1, 1, 12, dtype="float32").reshape(3, 4)
GRADIENT = np.cos(np.arange(12, dtype="float32")).reshape(3, 4)
BENT = GRADIENT + 0.15 * np.eye(3, 4, dtype="float32")  # More than any kink is granted unmeasured.


def side(
    folder,
    *,
    loss=1.0,
    gradient=GRADIENT,
    rate=0.1,
    fragile=(),
    name="w",
    printed="",
    momentum=None,
    **more,
):
    """One step of gradient descent."""
    writer = Writer(str(folder))
    writer.log("runtime", tensorflow="0", device="CPU")
    traits = {"shape": [3, 4], "dtype": "float32", "trainable": True, "line": "a.py:2"}
    start, changes = {name: WEIGHT}, {name: WEIGHT - np.float32(rate) * gradient}
    if momentum is not None:  # The weight then starts at zero, which hides no rounding.
        start = {name: 0 * WEIGHT, f"{name}/m": momentum}
        changes = {
            name: -np.float32(rate) * (momentum + gradient),
            f"{name}/m": momentum + gradient,
        }
    writer.log(
        "run",
        run=0,
        key=[TRAIN, False, 0, 0],
        replica_math="global",
        lines={"run": "a.py:9", "optimizer": "a.py:5"},
        variables={
            x: traits | {"origin": "fixed", "used": True, "trainable": x == name} for x in start
        },
        start=start if folder.name == "original" else {},
        arranged=[],
        host_random=False,
        renamed={},
        unset=[],
    )
    writer.step(
        0,
        mode=TRAIN,
        inputs={"features": np.array([b"a", b""], object)},
        loss=loss,
        gradients={name: [rows.whole(gradient)]},
        changes={x: rows.whole(value) for x, value in changes.items()},
        outputs={},
        rates=[rate],
        layers={},
        fragile=list(fragile),
        **more,
    )
    writer.log("finished")
    (folder / "stdout.txt").write_text(printed)
    return Outcome(folder)


def judge(tmp_path, original=None, rtol=None, **converted):
    result = Result(Tolerances.of(gpu=False, rtol=rtol), ["a.py"])
    theirs = side(tmp_path / "original", **(original or {}))
    judgement.judge_original(result, theirs)
    judgement.judge_converted(result, theirs, [side(tmp_path / "converted", **converted)])
    return result


def test_rounding_is_no_difference(tmp_path):
    result = judge(tmp_path, loss=1 + 2e-6, gradient=GRADIENT * np.float32(1 + 1e-6))
    assert result.verdict is Verdict.PARITY


@pytest.mark.parametrize(
    ("converted", "kind", "cause"),
    [
        ({"gradient": GRADIENT * 2}, "gradient", "2 times"),
        (
            {"gradient": GRADIENT - 0.01 * WEIGHT, "loss": 0.9},
            "loss",
            "L2 penalty on `w` is missing",
        ),
        ({"rate": 0.102}, "learning rate", "factor of 1.02"),
        ({"name": "v"}, "variable", "now named `v`"),
    ],
)
def test_the_cause_is_named(tmp_path, converted, kind, cause):
    first = judge(tmp_path, **converted).differences[0]
    assert first.kind == kind
    assert cause in first.cause


def test_a_scaled_gradient_in_half_precision_does_not_overflow(tmp_path):
    step = {"gradient": (GRADIENT * 1024).astype("float16"), "rate": 1e-4}
    assert judge(tmp_path, step, **step).verdict is Verdict.PARITY


@pytest.mark.parametrize(("rate", "verdict"), [(0.1, Verdict.PARITY), (0.102, Verdict.DIFFERENT)])
def test_a_momentum_that_cancels_magnifies_rounding_but_no_fault(tmp_path, rate, verdict):
    step = {"momentum": GRADIENT * np.float32(-0.999)}
    rounded = GRADIENT + np.float32(1e-6) * GRADIENT * np.sign(WEIGHT)
    assert judge(tmp_path, step, gradient=rounded, rate=rate, **step).verdict is verdict


def test_the_tolerance_can_be_set(tmp_path):
    assert judge(tmp_path, rtol=0.01, rate=0.102).verdict is Verdict.PARITY


def test_nan_equals_nothing(tmp_path):
    assert judge(tmp_path, {"loss": math.nan}, loss=math.nan).verdict is Verdict.DIFFERENT
    assert not gap(np.array([1, np.nan]), np.array([1, np.nan]), 1.0).ok
    assert gap(np.array([1, -np.inf]), np.array([1, -np.inf]), 0.0).ok
    assert not gap(np.array([1, -np.inf]), np.array([2, -np.inf]), 0.1).ok


@pytest.mark.parametrize(
    ("fragile", "gradient", "verdict"),
    [
        (["kink"], GRADIENT + 0.01 * np.eye(3, 4, dtype="float32"), Verdict.PARITY),
        ([], GRADIENT + 0.01 * np.eye(3, 4, dtype="float32"), Verdict.DIFFERENT),
        (["kink"], GRADIENT * np.float32(1.01), Verdict.DIFFERENT),
    ],
)
def test_only_a_kink_may_bend_a_gradient(tmp_path, fragile, gradient, verdict):
    assert judge(tmp_path, {"fragile": fragile}, gradient=gradient).verdict is verdict


@pytest.mark.parametrize(
    ("spread", "converted", "verdict"),
    [
        ({"gradient:w": 0.05}, {"gradient": BENT}, Verdict.PARITY),
        ({"gradient:w": 0.005}, {"gradient": BENT}, Verdict.DIFFERENT),
        ({"gradient:v": 0.05, "loss": 0.05}, {"gradient": BENT}, Verdict.DIFFERENT),
        ({"gradient:w": 0.05}, {"gradient": GRADIENT * np.float32(1.01)}, Verdict.DIFFERENT),
        ({"gradient:w": 0.05}, {"rate": 0.102}, Verdict.DIFFERENT),
        ({"loss": 1e-4}, {"loss": 1.0002}, Verdict.PARITY),
        ({"loss": 1e-4}, {"loss": 1.002}, Verdict.DIFFERENT),
        ({"loss": 1e-4}, {"loss": math.nan}, Verdict.DIFFERENT),
    ],
)
def test_a_tensor_gets_room_for_its_own_spread_alone(tmp_path, spread, converted, verdict):
    result = judge(tmp_path, {"fragile": ["kink"], "spread": spread}, **converted)
    assert result.verdict is verdict
    assert any("differs from itself" in x for x in result.notes) == (verdict is Verdict.PARITY)


@pytest.mark.parametrize(
    ("printed", "verdict"),
    [
        ('{"score": 0.1235, "seconds": 9}', Verdict.PARITY),
        ('{"score": 0.1299, "seconds": 3}', Verdict.DIFFERENT),
    ],
)
def test_printed_results_are_compared_but_not_timings(tmp_path, printed, verdict):
    original = {"printed": '{"score": 0.1234, "seconds": 3}'}
    assert judge(tmp_path, original, printed=printed).verdict is verdict


def test_a_run_that_compared_nothing_is_no_pass(tmp_path):
    Writer(str(tmp_path)).log("finished")
    result = Result(Tolerances.of(gpu=False))
    judgement.judge_original(result, Outcome(tmp_path))
    assert result.verdict is Verdict.UNKNOWN


def test_distributions_are_told_apart_without_false_alarms():
    rng = np.random.default_rng(0)
    assert all(same_distribution(*rng.normal(size=(2, n))) for n in [3, 50, 300, 16000] * 50)
    assert not same_distribution(rng.normal(size=16000), 1.1 * rng.normal(size=16000))
    assert not same_distribution(rng.normal(size=16000), rng.uniform(-1.73, 1.73, 16000))


def test_a_step_stores_only_the_rows_of_a_table_that_changed(tmp_path):
    before = np.zeros((100_000, 8), "float32")
    after = before.copy()
    after[[7, 99_999], 3] = 1
    Writer(str(tmp_path)).step(0, change=rows.changed(before, after))
    recording = Recording(str(tmp_path))
    change = recording.load(next(recording.steps({"run": 0}))["change"])
    assert (tmp_path / "arrays.bin").stat().st_size < 100
    assert np.array_equal(rows.applied(before, change), after)


def test_bounds_end_a_program_that_would_train_for_ever():
    bounds, trained, allowed = Bounds(10), 0, []
    while steps := bounds.steps_for(TRAIN, trained, 100):
        allowed.append(steps)
        trained += min(steps, 6)
        assert bounds.steps_for(EVAL, trained, 100) == 10
    assert allowed == [10, 4, 1, 1, 1, 1]
    assert Bounds(None).steps_for(TRAIN, 0, 1 << 30) == 3


def test_json_has_a_version_and_no_nan(tmp_path):
    text = FORMATS["json"](judge(tmp_path, loss=math.nan))
    report = json.loads(text, parse_constant=pytest.fail)
    assert (report["version"], report["verdict"]) == (1, "different")
    assert report["losses"] == [{"original": 1.0, "converted": None}]


def test_the_page_stands_alone_and_names_stay_text(tmp_path):
    name, tags = "<script>\x1b[2J@team", []
    result = judge(tmp_path, {"name": name}, name=name, gradient=GRADIENT * 2)
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(FORMATS["html"](result))

    assert not [tag for tag, given in tags if tag == "script" or {"src", "href"} & set(given)]
    curves = {given["class"] for tag, given in tags if tag == "polyline"}
    assert curves == {"original", "converted", "error"}
    assert "\x1b" not in FORMATS["text"](result)
    assert "@team" not in FORMATS["markdown"](result)

"""Each kind of converted model behaves as any Keras model, on one worker and on two."""

import importlib.util
import re
from pathlib import Path

import pytest

from tests.harness.processes import ROOT, assert_close, results

SUITE = Path(__file__).with_name("suite.py")
CHECKS = re.findall(r"^def (\w+)\(kind, folder", SUITE.read_text(), re.MULTILINE)
KINDS = ["lifted", "scoped", "nested", "mirrored", "outputs", "canned", "from_keras"]
CASES = [
    (check, kind)
    for check in CHECKS
    for kind in (["steps", "traced"] if check.startswith("session") else KINDS)
]
FRESH = [check for check in CHECKS if check.endswith("in_a_new_process")]
QUICK = [
    ("saves_and_resumes", "lifted"),
    ("fits_arrays_with_validation", "scoped"),
    ("stops_early_and_lowers_its_rate", "from_keras"),
    ("shows_and_freezes_its_weights", "scoped"),
    ("exports", "canned"),
    ("session_saves_loads_and_exports", "steps"),
]
# Workers and the replicas of each. What two workers have saved, one process loads.
LAYOUTS = {"alone": (1, 1), "two_workers": (2, 1), "two_replicas": (1, 2)}

pytestmark = pytest.mark.tensorflow


def _skip_if_lacking(check):
    if check == "writes_for_tensorboard" and not importlib.util.find_spec("tensorboard"):
        pytest.skip("Keras's callback needs the package tensorboard.")


@pytest.mark.parametrize(("check", "kind"), QUICK)
def test_in_this_process(check, kind, tmp_path):
    from runtime.tests.citizen import suite

    suite.run(check, kind, tmp_path)


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    found = {}

    def launch(folder, checks, workers, replicas):
        wanted = [f"{check}:{kind}" for check, kind in CASES if check in checks]
        path = [{"PYTHONPATH": f"{ROOT}:{ROOT / 'runtime'}"}] * workers
        options = {"workers": workers, "replicas": replicas, "variables": path, "timeout": 1500}
        return results(folder, [SUITE, folder, *wanted], **options)

    def of(layout):
        if layout not in found:
            folder = tmp_path_factory.mktemp(layout)
            first = launch(folder, [x for x in CHECKS if x not in FRESH], *LAYOUTS[layout])
            (fresh,) = launch(folder, FRESH, 1, 1)
            found[layout] = [each | fresh for each in first]
        return found[layout]

    return of


@pytest.mark.sweep
@pytest.mark.timeout(3000)
@pytest.mark.parametrize(("check", "kind"), CASES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_kind(outcomes, layout, check, kind):
    _skip_if_lacking(check)
    key = f"{check}:{kind}"
    for outcome in outcomes(layout):
        assert "fault" not in outcome[key], outcome[key]["fault"]
        assert_close(outcome[key], outcomes("alone")[0][key])

"""A fault is an error where the program really fails, and a warning where its numbers change."""

import json

import pytest

from tests.commands.check.faults import BREAK_THE_CLUSTER, ON_REPLICAS, ON_WORKERS, PROGRAMS
from tests.harness.processes import launch, results

CASES = {f"replicas-{name}": ("replicas.py", case) for name, case in ON_REPLICAS.items()} | {
    f"workers-{name}": ("workers.py", case)
    for name, case in (ON_WORKERS | BREAK_THE_CLUSTER).items()
}


@pytest.mark.parametrize(("program", "case"), CASES.values(), ids=CASES)
def test_check_finds_the_fault_and_nothing_else(workspace, program, case):
    before = workspace.write({"train.py": case.text(program)}).snapshot()
    result = workspace.run("check", workspace.root, "--format", "json", status=None)
    found = [(each["code"], each["severity"]) for each in json.loads(result.stdout)["findings"]]
    assert found == ([(case.code, case.severity)] if case.code else [])
    assert result.exit_code == (case.severity == "error")
    assert workspace.snapshot() == before


@pytest.mark.parametrize("name", ["replicas-run_v2", "replicas-integer_mean", "workers-set_order"])
def test_fix_gives_the_correct_program_back(workspace, name):
    program, case = CASES[name]
    workspace.write({"train.py": case.text(program)})
    report = workspace.run("check", workspace.root, "--fix").stdout
    assert "0 errors, 0 warnings, 0 notes. Fixed 1 file." in report
    assert (workspace / "train.py").read_text() == (PROGRAMS / program).read_text()


def _play(workspace, program, cases, **cluster):
    workspace.write({f"{name}.py": case.text(program) for name, case in cases.items()})
    arguments = [PROGRAMS / "play.py", *(f"{name}.py" for name in cases)]
    outcomes = results(workspace.root, arguments, **cluster)
    return {name: [each[f"{name}.py"] for each in outcomes] for name in cases}


@pytest.mark.tensorflow
@pytest.mark.sweep
@pytest.mark.parametrize(
    ("program", "cases", "cluster"),
    [("replicas.py", ON_REPLICAS, {"replicas": 2}), ("workers.py", ON_WORKERS, {"workers": 2})],
    ids=["replicas", "workers"],
)
def test_each_fault_does_what_its_severity_says(workspace, program, cases, cluster):
    outcomes = _play(workspace, program, cases, **cluster)
    observed = {}
    for name, case in cases.items():
        correct = outcomes[case.remedy][0]
        assert isinstance(correct, list), correct
        failures = [each for each in outcomes[name] if isinstance(each, str)]
        if failures:
            observed[name] = "error" if case.error.lower() in failures[0].lower() else failures[0]
        elif any(each != pytest.approx(correct, rel=1e-5) for each in outcomes[name]):
            observed[name] = "warning"
    harmful = {name: x.severity for name, x in cases.items() if x.severity in ("error", "warning")}
    assert observed == harmful


@pytest.mark.sweep
@pytest.mark.tensorflow
@pytest.mark.parametrize("case", BREAK_THE_CLUSTER.values(), ids=BREAK_THE_CLUSTER)
def test_a_fault_that_breaks_the_cluster_stops_the_other_worker(workspace, case):
    # A worker that is through leaves at once, so one that waits for it fails instead of hanging.
    leave = "\nimport os\nprint('through', flush=True)\nos._exit(1)\nresult ="
    workspace.write({"train.py": case.text("workers.py").replace("\nresult =", leave)})
    outputs = [output for _, output in launch(workspace.root, ["train.py"], workers=2)]
    assert any(case.error in output for output in outputs)
    assert not all("through\n" in output for output in outputs)

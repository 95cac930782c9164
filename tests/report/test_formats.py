import json
import re

import pytest

from tfmigrate.base.findings import Severity
from tfmigrate.commands.explain import all_codes
from tfmigrate.report.history import fingerprint, remember_verdict
from tfmigrate.report.markdown import GITHUB_LIMIT, with_parity

FILES = {"a b,c.py": "# SUPPORT\nOLD, 'MEANING 100%'\nMANUAL\n"}


@pytest.fixture
def report(workspace, small_engine):
    def run(format_name, files=FILES, *options):
        return workspace.write(files).convert("--format", format_name, *options, status=1).stdout

    return run


def test_json_lists_every_finding_with_both_of_its_lines(report):
    data = json.loads(report("json"))
    assert (data["version"], data["changed"], data["mechanical"]) == (1, ["a b,c.py"], {"OLD": 1})
    assert data["findings"][1] == {
        "code": "TFM001",
        "severity": "error",
        "path": "a b,c.py",
        "line": 3,
        "message": "saw MANUAL",
        "remedy": "Mend it.",
        "cell": None,
        "converted_line": 4,
    }


def test_sarif_points_at_the_file_as_it_is_on_disk(report):
    for options, line in ((["--check"], 3), ([], 4)):
        (run,) = json.loads(report("sarif", FILES, *options))["runs"]
        assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["TFM001", "TFM005"]
        assert run["results"][1]["level"] == "error"
        assert run["results"][1]["locations"][0]["physicalLocation"] == {
            "artifactLocation": {"uri": "a%20b%2Cc.py"},
            "region": {"startLine": line},
        }


def test_github_annotations_are_escaped(report):
    expected = "::warning file=a b%2Cc.py,line=2,title=TFM005::saw OLD, 'MEANING 100%25'%0AMend it."
    assert report("github", FILES, "--check").splitlines()[0] == expected


def test_markdown_puts_meaning_first_and_counts_last(report):
    page = with_parity(report("markdown"), "passed.")
    order = ["**Parity:** passed.", "### Changes of meaning", "### Left to do", "- `OLD`: 1"]
    assert sorted(order, key=page.index) == order


def test_a_later_description_tells_the_whole_conversion_and_its_verdict(workspace, small_engine):
    first = workspace.write({"a.py": "OLD, MEANING\n"}).convert("--format", "markdown").stdout
    workspace.write({"a.py": "NEW\n"})
    assert workspace.convert("--format", "markdown").stdout == first

    remember_verdict(workspace.root, ["a.py"], 1, "different")
    remember_verdict(workspace.root, ["a.py"], 1, "parity")
    remember_verdict(workspace.root, ["a.py", "b c"], 2, "different")
    page = workspace.convert("--format", "markdown").stdout
    assert [line for line in page.splitlines() if "Parity" in line] == [
        "**Parity:** passed for `a.py`.",
        "**Parity:** failed for `a.py` on 2 workers.",
    ]
    assert "b c" not in (workspace.root / ".tfmigrate/verdicts.json").read_text()
    assert "Parity" not in workspace.write({"b.py": ""}).convert("--format", "markdown").stdout


def test_verdicts_that_name_no_replicas_are_of_one(workspace, small_engine):
    workspace.write({"a.py": "OLD\n"}).convert()
    runs = [
        {"command": [name], "workers": 2, "code": fingerprint(workspace.root), "verdict": "unknown"}
        for name in ("a.py", "b.py")
    ]
    stored = json.dumps({"version": 1, "runs": runs})
    (workspace.root / ".tfmigrate/verdicts.json").write_text(stored)

    remember_verdict(workspace.root, ["a.py"], 2, "parity")
    remember_verdict(workspace.root, ["a.py"], 2, "different", replicas=4)

    page = workspace.convert("--format", "markdown").stdout
    assert [line for line in page.splitlines() if "Parity" in line] == [
        "**Parity:** undecided for `b.py` on 2 workers.",
        "**Parity:** passed for `a.py` on 2 workers.",
        "**Parity:** failed for `a.py` on 2 workers of 4 replicas.",
    ]


SHUFFLING = """\
import tensorflow as tf

def input_fn():
    return tf.data.Dataset.from_tensor_slices(({"x": [[1.0]]}, [[1.0]])).shuffle(9).batch(2)

def model_fn(features, labels, mode):
    loss = tf.losses.mean_squared_error(labels, tf.layers.dense(features["x"], 1))
    train_op = tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)

tf.estimator.Estimator(model_fn).train(input_fn)
"""


@pytest.mark.parametrize("format_name", ["text", "markdown"])
def test_what_needs_no_action_is_a_count_and_no_change_of_meaning(workspace, format_name):
    workspace.write({"a.py": SHUFFLING, "b.py": SHUFFLING})
    listed, notes = workspace.convert("--format", format_name).stdout.split("Notes")
    assert "a.py:" in listed and "TFM502" in listed and "TFM504" not in listed
    (line,) = (line for line in notes.splitlines() if "TFM" in line)
    assert re.search(r"TFM504 Workers shuffle alike\W+2\b", line)


def test_json_keeps_the_place_of_each_note(workspace):
    data = json.loads(workspace.write({"a.py": SHUFFLING}).convert("--format", "json").stdout)
    notes = [(x["code"], x["line"]) for x in data["findings"] if x["severity"] == "note"]
    assert notes == [("TFM504", 4)]


def test_a_stored_finding_is_ranked_as_it_is_today(workspace):
    workspace.write({"a.py": SHUFFLING}).convert()
    stored = workspace / ".tfmigrate/conversions.json"
    assert '"note"' in stored.read_text()
    stored.write_text(stored.read_text().replace('"note"', '"warning"'))
    again = workspace.convert("--format", "markdown").stdout
    assert again.index("TFM502") < again.index("### Notes") < again.index("TFM504")


def test_no_change_of_meaning_says_that_nothing_is_needed():
    idle = [x for x in all_codes().values() if re.match(r"Nothing( is needed)?\.", x.remedy)]
    assert {code.severity for code in idle} == {Severity.NOTE}


def test_users_text_stays_text(report):
    files = {"`x`\x1b.py": "MANUAL = '<img src=x> @team #12 [a](b) \x1b[2J'\n"}
    page = report("markdown", files)
    assert "- `` `x`\\x1b.py:1 `` saw MANUAL = '\\<img src=x\\> `@team` `#12` \\[a\\](b)" in page
    assert "\x1b" not in page + report("text", files)


def test_markdown_stays_within_githubs_limit(report):
    page = report("markdown", {"a.py": f"MANUAL, MEANING = '{'长' * 300}'\n" * 1000})
    assert "(1000)" in page and "more, which `--format json` lists" in page
    assert len(with_parity(page, "failed", "长" * 99_999).encode()) <= GITHUB_LIMIT

"""Each release has a number of its own, and keeps the public API of those before it."""

import json
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

from packaging.version import Version

from tfmigrate import __version__

ROOT = Path(__file__).parents[2]
release = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts/release.py")))
RECORDED = [json.loads(file.read_text()) for file in release.RECORDS.glob("*/release.json")]


def _reused(current, records):
    return [
        name
        for record in records
        for name, old in record["distributions"].items()
        if old != current[name] and Version(current[name]["version"]) <= Version(old["version"])
    ]


def _lost(api, records):
    listed = (pair for record in records for pair in record["api"].items())
    return [
        x for home, names in listed for x in names.split() if x not in api.get(home, "").split()
    ]


def test_changed_sources_have_a_new_version():
    current = release.distributions()
    assert not _reused(current, RECORDED), "Raise __version__, and start a section in CHANGELOG.md."
    other = {name: each | {"sources": "other"} for name, each in current.items()}
    assert _reused(current, [{"distributions": other}]) == ["tfmigrate", "keras-support"]


def test_the_changelog_opens_with_this_version_and_the_earlier_ones_are_recorded():
    first, *earlier = re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert first == __version__
    assert set(earlier) <= {x["distributions"]["tfmigrate"]["version"] for x in RECORDED}


def test_no_public_name_of_a_release_is_gone():
    api = release.public_api()
    assert not _lost(api, RECORDED)
    assert _lost(api, [{"api": {"keras_support": "Checkpoint Gone"}}]) == ["Gone"]

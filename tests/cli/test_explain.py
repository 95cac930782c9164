import re
from pathlib import Path

import tfmigrate


def test_every_code_in_the_source_has_a_page(workspace):
    sources = (path.read_text() for path in Path(tfmigrate.__file__).parent.rglob("*.py"))
    defined = {code for text in sources for code in re.findall(r'Code\(\s*"(TFM\d+)"', text)}
    listed = {line.split()[0] for line in workspace.run("explain").stdout.splitlines()}
    assert defined and defined <= listed


def test_a_page_gives_cause_remedy_and_example(workspace):
    page = workspace.run("explain", "tfm011").stdout
    for part in ["TFM011 (warning)", "Cause:", "Remedy:", "Before:\n    steps", "After:"]:
        assert part in page


def test_an_unknown_code_is_an_error(workspace):
    assert "lists them" in workspace.run("explain", "TFM000", status=2).stderr

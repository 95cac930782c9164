"""The manual's examples are what the tool writes today."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SCRIPT = runpy.run_path(str(ROOT / "scripts/doc_examples.py"))
PAGES = {page: page.read_text(encoding="utf-8") for page in SCRIPT["PAGES"]}
WITH_EXAMPLES = [page for page, text in PAGES.items() if re.search(r"^Before\b.*:$", text, re.M)]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_each_after_is_the_conversion_of_its_before(page):
    text = PAGES[page]
    assert len(SCRIPT["PAIR"].findall(text)) == len(re.findall(r"^Before\b.*:$", text, re.M))
    assert text == SCRIPT["refreshed"](text), "run python scripts/doc_examples.py"


def test_an_outdated_example_is_rewritten():
    page = "Before:\n\n```python\n{0}tf.log(x)\n```\n\nAfter:\n\n```python\n{0}{1}\n```\n"
    start = "import tensorflow as tf\n"
    assert SCRIPT["refreshed"](page.format(start, "old")) == page.format(start, "tf.math.log(x)")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", PAGES[page]):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in headings]


def test_the_first_migration_quotes_its_sample_and_its_report(workspace):
    page = PAGES[ROOT / "docs/first-migration.md"]
    original = (ROOT / "samples/digits_cnn/train.py").read_text()
    report = workspace.write({"train.py": original}).convert().stdout
    both = original + (workspace / "train.py").read_text()
    blocks = re.findall(r"```python\n(.*?)```", page, re.S)
    assert blocks and [block for block in blocks if block not in both] == []
    # The number of files in keras_support may vary.
    findings = report.partition("Changed 1 file")[0]
    assert f"$ tfmigrate convert .\n{findings}Changed 1 file" in page

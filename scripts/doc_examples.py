"""Rewrites each "After" block of the manual from its "Before": python scripts/doc_examples.py"""

import re
import tempfile
from pathlib import Path

from click.testing import CliRunner

from tfmigrate.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_LEAD, _CODE = r".*:\n\n```python\n", r"(?:(?!```).*\n)*"
PAIR = re.compile(
    rf"^Before\b{_LEAD}(?P<before>{_CODE})```\n\nAfter\b{_LEAD}(?P<after>{_CODE})(?=```)", re.M
)


def converted(program: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "train.py")).write_text(program, encoding="utf-8")
        result = CliRunner().invoke(main, ["convert", folder], catch_exceptions=False)
        if result.exit_code:
            raise ValueError(f"This example does not convert:\n{program}\n{result.output}")
        return path.read_text(encoding="utf-8")


def refreshed(page: str) -> str:
    def pair(found: re.Match[str]) -> str:
        return page[found.start() : found.start("after")] + converted(found["before"])

    return PAIR.sub(pair, page)


if __name__ == "__main__":
    for each in PAGES:
        each.write_text(refreshed(each.read_text(encoding="utf-8")), encoding="utf-8")

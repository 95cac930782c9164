"""Records a release: python scripts/release.py

From then on the tests refuse other sources under its version, and the loss of a public name.
"""

import hashlib
import json
import re
import sys
from pathlib import Path

from tfmigrate.analysis.catalog import support

ROOT = Path(__file__).parents[1]
RECORDS = ROOT / "tests/released"
# The first folder of each holds its version. The tool carries the runtime.
_PARTS = {
    "tfmigrate": ("migrate/tfmigrate", "templates", "runtime/keras_support"),
    "keras-support": ("runtime/keras_support",),
}
_SUFFIXES = (".py", ".jinja", ".json", ".tsv")


def distributions() -> dict[str, dict[str, str]]:
    """The version of each, and a digest of its sources."""
    found = {}
    for name, folders in _PARTS.items():
        files = (
            x for folder in folders for x in (ROOT / folder).rglob("*") if x.suffix in _SUFFIXES
        )
        texts = sorted((x.relative_to(ROOT).as_posix(), x.read_text("utf-8")) for x in files)
        version = re.findall(
            r'__version__ = "(.*)"', (ROOT / folders[0] / "__init__.py").read_text()
        )
        found[name] = {
            "version": version[0],
            "sources": hashlib.sha256(ascii(texts).encode()).hexdigest(),
        }
    return found


def public_api() -> dict[str, str]:
    return {name: " ".join(sorted(support.members(name))) for name in sorted(support.namespaces())}


def main() -> None:
    current = distributions()
    file = RECORDS / current["tfmigrate"]["version"] / "release.json"
    if file.exists():
        sys.exit(f"{file} exists. A release is recorded once: raise __version__.")
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"distributions": current, "api": public_api()}, indent=1) + "\n")


if __name__ == "__main__":
    main()

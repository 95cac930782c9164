"""Writes docs/rules.md from the rules themselves: python scripts/rules_table.py"""

import sys
from collections import defaultdict
from pathlib import Path

from tfmigrate.analysis import catalog
from tfmigrate.analysis.catalog.remedies import NEEDS_TF1, REMEDIES, STILL_SOUND
from tfmigrate.base.findings import Severity
from tfmigrate.commands.explain import all_codes
from tfmigrate.engine.registry import DECLARED

PAGE = Path(__file__).parent.parent / "docs/rules.md"
RULE_CODES = ("TFM1", "TFM2", "TFM3", "TFM4", "TFM5", "TFM6", "TFM7", "TFM8")


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def listed(names):
    """Names by module, as in "`tf.nn`: conv2d, dropout"."""
    by_module = defaultdict(list)
    for name in sorted(names):
        module, _, member = name.rpartition(".")
        by_module[module].append(f"`{member}`")
    return "<br>".join(f"**{module}**: {', '.join(x)}" for module, x in by_module.items())


def converted():
    """One row for each file of rules: what it does, and the names that it answers to."""
    return [
        [
            sys.modules[module].__doc__.split("\n\n")[0],
            listed({name for rule in rules for name in getattr(rule, "names", ()) if "." in name}),
        ]
        for module, rules in sorted(DECLARED.items())
    ]


def findings(severity):
    return [
        [code.id, code.title, code.cause, code.remedy]
        for code in all_codes().values()
        if code.severity is severity and code.id.startswith(RULE_CODES)
    ]


def page():
    known, versions = catalog.equivalents(), catalog.versions()
    moved = sum(name != equivalent for name, equivalent in known.items())
    code_headings = ["code", "finding", "cause", "remedy"]
    families = [[", ".join(f"`{x}`" for x in marks.split()), x] for marks, x in REMEDIES.items()]
    parts = [
        "# Rules",
        "What `convert` carries over, what it carries over with a change of meaning, and what it "
        "leaves to you. `python scripts/rules_table.py` writes this page from the rules, and "
        "`tfmigrate explain CODE` shows a finding with an example.",
        "## Converted",
        f"{len(known):,} names of TensorFlow {versions['tf1']} and {versions['tf2']} have a twin "
        f"in {versions['current']}, {moved} of them under another name. These are renamed from a "
        "catalog, with their arguments; `scripts/catalog/derive.py` derives it from the three "
        "releases. Names in `tensorflow.python` are converted through their public twins. The "
        "rules below do the rest, and one with no names looks at the code's structure.",
        table(["rule", "names"], converted()),
        "## Converted with a change of meaning",
        "The exit status stays 0. Each place is reported with its file and line.",
        table(code_headings, findings(Severity.WARNING)),
        "These notes report a change that leaves the numbers alone.",
        table(code_headings, findings(Severity.NOTE)),
        "## Not converted",
        "The code stays under a `TODO`, and the exit status is 1.",
        table(code_headings, findings(Severity.ERROR)),
        "A legacy name that is left gets the remedy of its family.",
        table(["names that contain", "remedy"], families),
        "These packages need an old TensorFlow.",
        table(["package", "remedy"], [[f"`{x}`", remedy] for x, remedy in NEEDS_TF1.items()]),
        "These stateless ops have no twin, and stay under `tf.compat.v1` with a note.",
        ", ".join(f"`{name}`" for name in sorted(STILL_SOUND)),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())

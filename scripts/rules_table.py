"""Writes docs/rules.md from the rules and rules_topics.toml: python scripts/rules_table.py"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import tomllib

from tfmigrate.analysis import catalog
from tfmigrate.analysis.catalog.remedies import NEEDS_TF1, REMEDIES, STILL_SOUND, TF1_MODULES
from tfmigrate.base.conversion import Request
from tfmigrate.base.findings import Severity
from tfmigrate.commands.convert.converter import convert
from tfmigrate.commands.explain import all_codes
from tfmigrate.engine.registry import DECLARED

Topic = dict[str, Any]

PAGE = Path(__file__).parent.parent / "docs/rules.md"
TOPICS = tomllib.loads(Path(__file__).with_name("rules_topics.toml").read_text())["topic"]
KINDS = {Severity.ERROR: "by hand", Severity.WARNING: "meaning", Severity.NOTE: "note"}
CHECK_CODES = "TFM9"  # docs/check.md has these.
IMPORTS = "import time\nimport numpy as np\nimport tensorflow as tf\n"
OPENING = """\
# Rules

Look up what you had, what `convert` makes of it, and what it may report. Each topic has examples,
its findings by code, and the legacy names that its rules look at. Bare names in what a construct
becomes are those of `keras_support`, and `flags` is absl's.

| Kind of finding | Means | Exit status |
| --- | --- | --- |
| by hand | The code stays as it was, under a `TODO` | 1 |
| meaning | It is converted, but may behave differently. Each place is reported for review | 0 |
| note | It is converted, and computes the same, though perhaps from other random numbers | 0 |

`tfmigrate explain CODE` prints a finding with an example. `python scripts/rules_table.py` writes
this page, and converts its examples to do so."""


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def spans(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def topic_of(key: str, name: str) -> Topic:
    matches = [(x, topic) for topic in TOPICS for x in topic[key] if name.startswith(x)]
    if not matches:
        raise ValueError(f"No topic of rules_topics.toml has {name} under `{key}`")
    return max(matches, key=lambda match: len(match[0]))[1]


def example(expression: str) -> list[str]:
    path, text = PurePosixPath("example.py"), f"{IMPORTS}def example():\n    return {expression}\n"
    conversion = convert(Request({path: text}, source_version="1.15"))
    if path not in conversion.changed or "TODO" in conversion.changed[path]:
        raise ValueError(f"The example {expression} does not convert")
    new = conversion.changed[path]
    (result,) = (x.value for x in ast.walk(ast.parse(new)) if isinstance(x, ast.Return))
    return [f"`{expression}`", f"`{ast.get_source_segment(new, result)}`".replace("(\n", "(")]


def findings(topic: Topic) -> Iterator[list[str]]:
    for code in all_codes().values():
        if not code.id.startswith(CHECK_CODES) and topic_of("codes", code.id) is topic:
            yield [code.id, KINDS[code.severity], f"**{code.title}.** {code.cause}", code.remedy]


def legacy_names(topic: Topic) -> str:
    """A folded list by module, of the names that the topic's rules ask for one by one."""
    members = defaultdict(set)
    for module, rules in DECLARED.items():
        for name in (x for rule in rules for x in getattr(rule, "names", ())):
            owner, _, member = name.rpartition(".")
            is_public = not re.search(r"\.(python|_\w+|\*)(\.|$)|^builtins", name)
            short = module.removeprefix("tfmigrate.rules.")
            if owner and is_public and topic_of("modules", short) is topic:
                members[owner].add(member)
    rows = "".join(f"- **{x}**: {spans(sorted(members[x]))}\n" for x in sorted(members))
    return rows and f"<details><summary>Legacy names</summary>\n\n{rows}\n</details>"


def section(topic: Topic) -> list[str]:
    known = catalog.equivalents()
    moved = sum(name != equivalent for name, equivalent in known.items())
    rewrites = [*map(example, topic.get("examples", [])), *topic.get("constructs", [])]
    return [
        f"## {topic['title']}",
        topic["text"].format(known=len(known), moved=moved, **catalog.versions()),
        table(["You had", "It becomes"], rewrites),
        table(["Code", "Kind", "Finding", "What to do"], findings(topic)),
        legacy_names(topic),
    ]


def not_converted() -> list[str]:
    packages = defaultdict(list)
    for package, remedy in (NEEDS_TF1 | TF1_MODULES).items():
        packages[remedy].append(package)
    families = ([spans(marks.split()), remedy] for marks, remedy in REMEDIES.items())
    return [
        "## What is not converted",
        "A legacy name that is left (TFM120) gets the remedy of its family.",
        table(["Names that contain", "What to do"], families),
        "These packages need an old TensorFlow (TFM122).",
        table(["Package", "What to do"], ([spans(x), remedy] for remedy, x in packages.items())),
        "These stateless ops have no equivalent, and stay under `tf.compat.v1` (TFM121).",
        spans(sorted(STILL_SOUND)),
    ]


def page() -> str:
    titles = [*(topic["title"] for topic in TOPICS), "What is not converted"]
    links = (f"- [{x}](#{x.lower().replace(',', '').replace(' ', '-')})" for x in titles)
    sections = (part for topic in TOPICS for part in section(topic))
    parts = [OPENING, "\n".join(links), *sections, *not_converted()]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())

"""What the files that are excluded, or cannot be parsed, may need of those that are converted."""

import contextlib
import re
from collections import defaultdict

from tfmigrate.project import is_support
from tfmigrate.project.discovery import is_source, list_files
from tfmigrate.project.loading import Project

# An import that may go on in parentheses. In a notebook it stands inside a text.
_IMPORT = re.compile(r"(?:\bfrom +[\w.]+ +)?\bimport(?:_module)?\b *(?:\([^)]*|(?:\\\r?\n|.)*)")


def excluded_words(project: Project) -> dict[str, frozenset[str]]:
    """For each module or package of the project, the words of such files that import its name."""
    listed = list_files(project.target).files if project.settings.exclude else project.unreadable
    unread = [x for x in listed if is_source(x) and x not in project.sources and not is_support(x)]
    if not unread:
        return {}
    own = {project.root.name, *(x for path in project.sources for x in path.with_suffix("").parts)}
    found: dict[str, set[str]] = defaultdict(set)
    for path in unread:
        with contextlib.suppress(OSError):
            text = (project.root / path).read_text("utf-8", "replace")
            imported = own.intersection(re.findall(r"\w+", " ".join(_IMPORT.findall(text))))
            words = set(re.findall(r"\w+", text.replace("\\t", " "))) if imported else ()
            for name in imported:
                found[name].update(words)
    return {name: frozenset(words) for name, words in found.items()}

"""Names keras_support as a requirement of the project, in place of a copy."""

import re
from pathlib import PurePosixPath

from tfmigrate.project.loading import Project
from tfmigrate.project.pins import TENSORFLOW, find_pins
from tfmigrate.project.requirements import added_after
from tfmigrate.project.splicing import splice

_LISTED = re.compile(
    r"^(?![ \t]*support[ \t]*=)"  # That is the setting.
    r"""[^#\n]*?(?<![\w/.-])(?P<requirement>keras[-_]support[ \t]*@[ \t]*[^\s"']+)""",
    re.MULTILINE,
)


def is_listed(project: Project) -> bool:
    return any(_LISTED.search(saved.text) for saved in project.requirements.values())


def with_requirement(path: PurePosixPath, text: str, requirement: str) -> str | None:
    """The file's text once it lists `requirement`; None if it has no place for it."""
    if "--hash=" in text or "constraints" in path.name:
        return None
    if listed := _LISTED.search(text):
        start, end = listed.span("requirement")
        return text[:start] + requirement + text[end:]
    for pin in find_pins(path, text):
        if pin.name in TENSORFLOW and (added := list(added_after(pin, [requirement]))):
            return splice(text, added)
    return f"{text}{requirement}\n" if path.name == "requirements.txt" else None

"""Brings a project's requirements up to what converted code needs."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from tfmigrate.base.findings import Finding
from tfmigrate.project import codes
from tfmigrate.project.pins import AS_A_KEY, IN_QUOTES, TENSORFLOW, Pin, find_pins
from tfmigrate.project.splicing import Splice, splice

NEEDED = {"tensorflow": "2.22", "keras": "3.16", "absl-py": "1.0"}
# What that TensorFlow itself asks for, of the packages that old projects tend to pin.
TENSORFLOW_NEEDS = {
    "flatbuffers": "25.9.23",
    "grpcio": "1.24.3",
    "h5py": "3.11.0",
    "numpy": "1.26.0",
    "protobuf": "6.31.1",
    "six": "1.12.0",
    "wrapt": "1.11.0",
}
_ONLY_FOR_THE_OLD = {"tensorflow-addons", "tensorflow-estimator", "tf-keras", "tf-slim"}
_RENAMED = {"tensorflow-gpu": "tensorflow[and-cuda]", "tensorflow-macos": "tensorflow"}


def scope_of(path: PurePosixPath) -> PurePosixPath:
    """The folder whose code these requirements serve."""
    return path.parent.parent if "requirements" in path.parent.name.lower() else path.parent


def update(path: PurePosixPath, text: str, uses_absl: bool) -> tuple[str, list[Finding]]:
    pins = list(find_pins(path, text))
    tensorflows = [pin for pin in pins if pin.name in TENSORFLOW]
    if "--hash=" in text:
        message = "This file is locked by hashes, so its TensorFlow was not updated."
        return text, [codes.PIN_CONFLICTS.at(path, pin.line, message) for pin in tensorflows]
    edits, findings = [], []
    for pin in pins:
        if edit := _raised(pin):
            edits.append(edit)
            message = f"`{text[edit.start : edit.end]}` is now `{edit.text}`."
            findings.append(codes.PIN_UPDATED.at(path, pin.line, message))
        elif conflict := _conflict(pin):
            findings.append(codes.PIN_CONFLICTS.at(path, pin.line, conflict))
    listed = {pin.name for pin in pins}
    missing = [name for name in ("keras", *["absl-py"] * uses_absl) if name not in listed]
    for pin in tensorflows[:1]:
        edits += added_after(pin, [name + _range(name, NEEDED[name]) for name in missing])
    return splice(text, edits), findings


def _raised(pin: Pin) -> Splice | None:
    match = pin.match
    lowest = NEEDED.get("tensorflow" if pin.name in TENSORFLOW else pin.name)
    if lowest is None:
        return None
    # Any absl that fits will do. The other two must rule out what is too old.
    fits = pin.admits_from(lowest) and (pin.name == "absl-py" or not pin.admits_below(lowest))
    if fits and pin.name not in _RENAMED:
        return None
    exact = pin.name != "absl-py" and re.fullmatch(
        r"[ \t(]*(?:=+[ \t]*)?\d[^,]*", match["specifier"]
    )
    specifier = f"=={lowest}.*" if exact else _range(pin.name, lowest)
    name = _RENAMED.get(pin.name, match["name"] + (match["extras"] or ""))
    if match.re is AS_A_KEY:
        between = match.string[match.end("name") : match.start("specifier")]
        name = name.partition("[")[0] + between
    return Splice(match.start("name"), match.end("specifier"), name + specifier)


def _range(name: str, lowest: str) -> str:
    """keras_support uses private names, which any minor release of the two may move."""
    major, minor = map(int, lowest.split("."))
    return f">={lowest}" if name == "absl-py" else f">={lowest},<{major}.{minor + 1}"


def _conflict(pin: Pin) -> str | None:
    written = pin.match[0].strip()
    if pin.name in _ONLY_FOR_THE_OLD:
        return f"`{written}` serves only the old TensorFlow."
    lowest = TENSORFLOW_NEEDS.get(pin.name)
    if lowest and not pin.admits_from(lowest):
        return f"`{written}` rules out {lowest} and later, which current TensorFlow needs."
    is_companion = (
        pin.name.startswith(("tensorflow-", "tensorboard")) and pin.name not in TENSORFLOW
    )
    if is_companion and not pin.admits_from("999.0"):
        return f"`{written}` was pinned for the old TensorFlow, and may not install beside the new."
    return None


def added_after(pin: Pin, requirements: list[str]) -> Iterator[Splice]:
    """Where they cannot be added, none are: TensorFlow brings Keras and absl along by itself."""
    text, start = pin.match.string, pin.match.start("name")
    line_start, line_end = text.rfind("\n", 0, start) + 1, text.index("\n", start)
    before, after = text[line_start:start], text[pin.match.end() : line_end]
    for requirement in requirements:
        if pin.match.re is AS_A_KEY:
            name, bounded, versions = requirement.partition(">=")
            if bounded:
                yield Splice(line_end, line_end, f'\n{before}{name} = ">={versions}"')
        elif pin.match.re is not IN_QUOTES:
            yield Splice(line_end, line_end, f"\n{before}{requirement}")
        elif after.startswith(quote := before[-1]):
            item, end = f"{quote}{requirement}{quote}", pin.match.end() + 1
            indent = before[:-1]
            if not indent.strip() and re.fullmatch(r",[ \t]*(#.*)?", after[1:]):
                yield Splice(line_end, line_end, f"\n{indent}{item},")
            elif _is_in_a_list(text, start):
                yield Splice(end, end, f",\n{indent}{item}" if not indent.strip() else f", {item}")


def _is_in_a_list(text: str, position: int) -> bool:
    before = re.sub(r"""#.*|"[^"\n]*"|'[^'\n]*'""", "", text[: position - 1])
    depth = 0
    for char in reversed(before):
        depth += (char in ")]}") - (char in "([{")
        if depth < 0:
            return char == "["
    return False

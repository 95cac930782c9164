"""Runs git, and other commands whose failure should be told in their own words."""

import os
import subprocess
from pathlib import Path

from tfmigrate.errors import ToolError

# Inside a git hook these would point every command at the caller's repository.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def run(folder: Path, *command: str, stdin: bytes = b"") -> str:
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, input=stdin, capture_output=True
        )
    except FileNotFoundError:
        raise ToolError(f"`{command[0]}` was not found. Install it and run again.") from None
    if done.returncode:
        cause = " ".join(done.stderr.decode(errors="replace").split())[-500:]
        raise ToolError(f"`{' '.join(command[:2])}` failed: {cause}")
    return os.fsdecode(done.stdout).rstrip("\n")


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> str:
    return run(folder, "git", *arguments, stdin=stdin)


def ask(folder: Path, *arguments: str) -> str:
    """The answer to a question that git answers with a failure when there is none."""
    try:
        return git(folder, *arguments)
    except ToolError:
        return ""


def commit(folder: Path, message: str) -> str:
    """Commit what is staged, as the user if git knows them. No hook reformats it."""
    if not ask(folder, "config", "user.email"):
        git(folder, "config", "user.email", "tfmigrate@localhost")
    if not ask(folder, "config", "user.name"):
        git(folder, "config", "user.name", "tfmigrate")
    git(folder, "commit", "--quiet", "--no-verify", "--allow-empty", "--message", message)
    return git(folder, "rev-parse", "HEAD")

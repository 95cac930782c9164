"""Runs git, and other commands whose failure should be told in their own words."""

import os
import subprocess
from pathlib import Path

from tfmigrate.base.errors import ToolError
from tfmigrate.base.git_urls import Address

# Inside a git hook these would point every command at the caller's repository.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class CommandFailed(ToolError):
    """`cause` is another program's text, so it is for the log and the terminal only."""

    def __init__(self, command: str, cause: str) -> None:
        super().__init__(f"`{command}` failed; see the log.")
        self.cause = cause


def run(folder: Path, *command: str, stdin: bytes = b"", address: Address | None = None) -> str:
    """Given the `address` that it will reach, git stores and reports only its public part."""
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
    if address and address.public != address.full:
        environment |= _alias(folder, address) | {"GIT_REFLOG_ACTION": "tfmigrate"}
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, input=stdin, capture_output=True
        )
    except FileNotFoundError:
        raise ToolError(f"`{command[0]}` was not found. Install it and run again.") from None
    if done.returncode:
        cause = " ".join(done.stderr.decode(errors="replace").split())
        cause = address.without_secrets(cause) if address else cause
        raise CommandFailed(" ".join(command[:2]), cause[-500:])
    return os.fsdecode(done.stdout).rstrip("\n")


def _alias(folder: Path, address: Address) -> dict[str, str]:
    """For one command, and in no file, the public URL stands for the full one."""
    # Git rewrites a URL only once, so the user's own `insteadOf` is applied here.
    target = ask(folder, "ls-remote", "--get-url", "--", address.full) or address.full
    index = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    return {
        "GIT_CONFIG_COUNT": str(index + 1),
        f"GIT_CONFIG_KEY_{index}": f"url.{target}.insteadOf",
        f"GIT_CONFIG_VALUE_{index}": address.public,
    }


def git(folder: Path, *arguments: str, stdin: bytes = b"", address: Address | None = None) -> str:
    return run(folder, "git", *arguments, stdin=stdin, address=address)


def ask(folder: Path, *arguments: str) -> str:
    """The answer to a question that git answers with a failure when there is none."""
    try:
        return git(folder, *arguments)
    except ToolError:
        return ""


def commit(folder: Path, message: str) -> None:
    """Commit what is staged, as the user if git knows them. No hook reformats it."""
    if not ask(folder, "config", "user.email"):
        git(folder, "config", "user.email", "tfmigrate@localhost")
    if not ask(folder, "config", "user.name"):
        git(folder, "config", "user.name", "tfmigrate")
    git(folder, "commit", "--quiet", "--no-verify", "--allow-empty", "--message", message)

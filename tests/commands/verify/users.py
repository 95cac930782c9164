"""Runs a command as a user who is not root, also when the tests run as root."""

import os
import stat
import subprocess
import sys
from pathlib import Path

NOBODY, TEAM = 65534, 65533


def as_plain_user(command, home):
    """The user owns `home`, but for what has been given to its team."""
    if os.geteuid():
        return command
    for path in (home, *home.rglob("*")):
        if path.lstat().st_gid != TEAM:
            os.chown(path, NOBODY, NOBODY, follow_symlinks=False)
    home.parent.chmod(0o755)
    return ["unshare", "--mount", sys.executable, __file__, str(home.parent), *command]


def _open_the_way(needed):
    """Python may lie below a folder that only root can enter. Only these mounts get a way past."""
    handles = {x: os.open(x, os.O_PATH) for x in sorted(needed) if _closed_above(x)}
    for closed in {_closed_above(path) for path in handles}:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", closed], check=True)
    for path, handle in handles.items():
        path.mkdir(parents=True, exist_ok=True)
        source = f"/proc/{os.getpid()}/fd/{handle}"
        subprocess.run(["mount", "--no-canonicalize", "--rbind", source, path], check=True)


def _closed_above(path):
    return next((x for x in path.parents[::-1] if not x.stat().st_mode & stat.S_IXOTH), None)


if __name__ == "__main__":
    folders = sys.base_prefix, sys.prefix, Path(__file__).parents[3], sys.argv[1]
    _open_the_way({Path(folder).resolve() for folder in folders})
    os.setgroups([TEAM])
    os.setgid(NOBODY)
    os.setuid(NOBODY)
    os.execv(sys.argv[2], sys.argv[2:])

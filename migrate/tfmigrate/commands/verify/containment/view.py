"""A private view of the whole file system, in namespaces of Linux.

Every mounted file system gets an overlay, so that a write goes to the scratch folder. The real
root is then dropped from the namespace: what could not be covered is read-only, or is not there.
"""

import contextlib
import fcntl
import glob
import os
import re
import shutil
import socket
import stat
import struct
import subprocess
from collections.abc import Iterable
from pathlib import Path

from tfmigrate.commands.verify.containment.orders import Containment, Orders
from tfmigrate.commands.verify.containment.owners import Adoptions, mirror_rights

PLAIN_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
GPU_DEVICES = ("nvidia*", "dri", "kfd", "dxg")
_KERNELS_OWN = ("/dev", "/proc", "/sys")
_LARGEST_COPY = 4 << 20
# Root keeps its rights over files, and loses those that reach past the namespaces.
_DROPPED = (
    "sys_admin sys_module sys_rawio sys_boot sys_time sys_ptrace net_admin mknod dac_read_search"
)
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def namespaces(containment: Containment) -> list[str]:
    """The words that start the keeper in namespaces of its own."""
    user = [] if containment.as_root else ["--user", "--map-root-user"]
    network = [] if containment.network else ["--net"]
    return ["unshare", *user, *network, "--mount", "--ipc", "--pid", "--fork", "--kill-child"]


def mount_points() -> list[Path]:
    lines = Path("/proc/self/mountinfo").read_bytes().splitlines()
    plain = (re.sub(rb"\\(\d{3})", lambda x: bytes([int(x[1], 8)]), y.split()[4]) for y in lines)
    return sorted({Path(os.fsdecode(point)) for point in plain})


def enter(orders: Orders) -> list[str]:
    """Move this process into the view. Returns the words that take away a command's power."""
    containment, view = orders.containment, _View(orders)
    view.cover(Path("/"))
    view.add_kernel_files()
    if not view.is_writable(orders.project):
        raise OSError(f"the file system of {orders.project} takes no overlay")
    for folder in orders.results:
        view.bind(folder)
    if containment.network:
        view.add_sockets()
    else:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    os.chdir(view.root)
    _run("pivot_root", ".", ".")
    _run("umount", "--lazy", "--no-mtab", "--no-canonicalize", ".")
    os.chdir("/")
    if containment.as_root:
        dropped = ",".join(f"-{name}" for name in _DROPPED.split())
        return ["setpriv", f"--bounding-set={dropped}", f"--inh-caps={dropped}", "--"]
    user, group = (Path(f"/proc/self/{x}id_map").read_text().split()[1] for x in "ug")
    return ["unshare", "--user", f"--map-user={user}", f"--map-group={group}", "--"]


class _View:
    def __init__(self, orders: Orders) -> None:
        self._as_root, self._store = orders.containment.as_root, orders.scratch / "view"
        # One that another mount hides may now be reached through a link, out of the view.
        self._mounts = [x for x in mount_points() if os.path.realpath(x) == str(x)]
        self._known = [*self._mounts, orders.project, *orders.results, *orders.named]
        self._adoptions = Adoptions(orders)
        self._layers = 0
        self._store.mkdir()
        if orders.containment.in_memory:
            _mount("-t", "tmpfs", "tmpfs", self._store)
        self.root = self._store / "root"
        self.root.mkdir()
        _mount("--bind", self.root, self.root)  # Only a mount can become the root.

    def _place(self, path: Path) -> Path:
        return self.root / path.relative_to("/")

    def is_writable(self, path: Path) -> bool:
        def writable(place: Path) -> bool:
            return not os.statvfs(place).f_flag & os.ST_RDONLY

        return writable(self._place(path)) or not writable(path)

    def cover(self, path: Path) -> None:
        """Show `path`, and all below it, at its place in the view."""
        if not os.path.isdir(path):
            self._cover_file(path)
            return
        self._place(path).mkdir(exist_ok=True)
        if str(path) in _KERNELS_OWN:
            return
        below = [x for x in self._mounts if path in x.parents]
        if self._overlay(path):
            for point in below:
                if not any(other in point.parents for other in below):
                    self._cover_if_there(point)
        elif below:
            # A user may not lay an overlay over other mounts, so each entry gets its own.
            for name in self._names_in(path):
                self._cover_if_there(path / name)
            mirror_rights(path, self._place(path))
        else:
            self.bind(path, read_only=True)

    def _cover_if_there(self, path: Path) -> None:
        if os.path.islink(path):
            self._place(path).symlink_to(os.readlink(path))
        elif os.path.exists(path):
            self.cover(path)

    def _names_in(self, folder: Path) -> Iterable[str]:
        try:
            return os.listdir(folder)
        except OSError:  # It may still be passed through.
            return {x.relative_to(folder).parts[0] for x in self._known if folder in x.parents}

    def _cover_file(self, path: Path) -> None:
        """Sockets and pipes are left out, since servers listen on them."""
        if not (path.is_file() and os.access(path, os.R_OK)):
            return
        if path.stat().st_size > _LARGEST_COPY or not os.access(path, os.W_OK):
            self.bind(path, read_only=True)
        else:
            self._place(path).unlink(missing_ok=True)
            shutil.copy2(path, self._place(path))

    def _overlay(self, path: Path) -> bool:
        self._layers += 1
        layer = self._store / str(self._layers)
        (layer / "work").mkdir(parents=True)
        (layer / "lower").symlink_to(path)  # An option cannot spell every path.
        (layer / "upper").mkdir()
        self._adoptions.make(path, layer / "upper", self._mounts)
        options = "lowerdir=lower,upperdir=upper,workdir=work,"
        options += "redirect_dir=on" if self._as_root else "userxattr"
        options += ",ro" if os.statvfs(path).f_flag & os.ST_RDONLY else ""
        try:
            _mount("-t", "overlay", "-o", options, "overlay", self._place(path), folder=layer)
        except OSError:
            return False
        return True

    def bind(self, path: Path, read_only: bool = False) -> None:
        place = self._place(path)
        if os.path.isdir(path):
            place.mkdir(parents=True, exist_ok=True)
        elif not os.path.lexists(place):
            place.touch()
        try:
            _mount("--bind", path, place)
        except OSError:
            if not read_only:
                raise
        else:
            if read_only:
                _make_read_only(place)

    def add_kernel_files(self) -> None:
        dev, proc, system = (self._place(Path(name)) for name in _KERNELS_OWN)
        _mount("-t", "proc", "proc", proc)
        _mount("--rbind", "/sys", system)
        if self._as_root:
            _mount("--bind", proc / "sys", proc / "sys")
            for point in self._mounts:
                if point.is_relative_to("/sys") and os.path.ismount(self._place(point)):
                    _make_read_only(self._place(point))
            _make_read_only(proc / "sys")
        _mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", dev)
        for device in devices(*PLAIN_DEVICES, *GPU_DEVICES):
            self.bind(device)
        for number, name in enumerate(("stdin", "stdout", "stderr")):
            (dev / name).symlink_to(f"/proc/self/fd/{number}")
        (dev / "fd").symlink_to("/proc/self/fd")
        (dev / "ptmx").symlink_to("pts/ptmx")
        (dev / "pts").mkdir()
        _mount("-t", "devpts", "-o", "newinstance,ptmxmode=666", "devpts", dev / "pts")
        self._cover_if_there(Path("/dev/shm"))

    def add_sockets(self) -> None:
        """Local servers count as network. An overlay would not lead to them."""
        for line in Path("/proc/net/unix").read_bytes().splitlines()[1:]:
            name = os.fsdecode(b"".join(line.split(maxsplit=7)[7:]))
            with contextlib.suppress(OSError):
                if name.startswith("/") and stat.S_ISSOCK(os.stat(name).st_mode):
                    self.bind(Path(name).resolve())


def devices(*patterns: str) -> list[Path]:
    return [Path(found) for pattern in patterns for found in glob.glob(f"/dev/{pattern}")]


def _make_read_only(place: Path) -> None:
    flags = os.statvfs(place).f_flag  # A user may not clear those that are set.
    names = {"nosuid": os.ST_NOSUID, "nodev": os.ST_NODEV, "noexec": os.ST_NOEXEC}
    kept = [name for name, flag in names.items() if flags & flag]
    _mount("-o", ",".join(["remount", "bind", "ro", *kept]), "none", place)


def _mount(*words: str | Path, folder: Path | None = None) -> None:
    _run("mount", "--no-mtab", "--internal-only", *words, folder=folder)


def _run(*command: str | Path, folder: Path | None = None) -> None:
    environment = {"PATH": f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin:/usr/bin:/bin"}
    done = subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace").partition("\n")[0])

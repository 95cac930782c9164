"""A folder of files with the command line at hand, and a small engine for tests of the rest."""

import json
import subprocess
from pathlib import Path

from click.testing import CliRunner

from tfmigrate.base.conversion import Conversion, EntryPoint
from tfmigrate.base.findings import Finding, Severity
from tfmigrate.cli import main

SUPPORT_SOURCES = {
    "__init__.py": '"""Support."""\n',
    "layers.py": "from . import names\n\n\ndef dense():\n    from .deep.math import ONE\n\n"
    "    return ONE\n",
    "_core/set_order.py": "in_order_of_values = sorted\n",
    "names.py": "SEEN = []\n",
    "deep/__init__.py": "",
    "deep/math.py": "from ..names import SEEN\n\nONE = len(SEEN) + 1\n",
    "unused.py": "UNUSED = 1\n",
}


class SmallEngine:
    """Renames OLD to NEW, imports support at a SUPPORT comment, and reports MANUAL and MEANING."""

    def __init__(self):
        self.requests = []

    def convert(self, request, workers):
        self.requests.append(request)
        conversion = Conversion(source_version=request.source_version or request.pinned_version)
        for path, text in request.sources.items():
            if "__main__" in text:
                conversion.entry_points.append(EntryPoint(path, "MANUAL" not in text, True))
            if request.selected is not None and path not in request.selected:
                continue
            new = text.replace("OLD", "NEW").replace("BREAK", "(")
            new = new.replace("# SUPPORT\n", "import os\nfrom keras_support.layers import dense\n")
            if new != text:
                conversion.changed[path] = new
                conversion.mechanical["OLD"] += text.count("OLD")
            for number, line in enumerate(text.split("\n"), 1):
                for word, severity in (("MANUAL", Severity.ERROR), ("MEANING", Severity.WARNING)):
                    if word in line:
                        code = "TFM001" if word == "MANUAL" else "TFM005"
                        found = Finding(path, number, code, severity, f"saw {line}", "Mend it.")
                        conversion.findings.append(found)
        return conversion


class Workspace:
    def __init__(self, root: Path):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.root / name

    def write(self, files):
        for name, content in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def snapshot(self, hidden=(".git",)):
        """Every file's bytes and mode, and every folder."""
        return {
            path.relative_to(self.root).as_posix(): (
                path.read_bytes() if path.is_file() else None,
                path.lstat().st_mode,
            )
            for path in self.root.rglob("*")
            if not set(hidden) & set(path.relative_to(self.root).parts)
        }

    def run(self, *args, status=0):
        result = CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)
        assert status is None or result.exit_code == status, result.output
        return result

    def convert(self, *args, status=0):
        return self.run("convert", self.root, *args, status=status)

    def git(self, *args, stdin=None):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, "-c", "init.defaultBranch=main", *map(str, args)]
        done = subprocess.run(command, cwd=self.root, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    def commit(self):
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "Start")
        return self


def notebook(*cells, indent=1, ensure_ascii=False, **metadata):
    """A notebook's JSON, with a Markdown cell first and an output under each code cell."""
    output = {"output_type": "stream", "name": "stdout", "text": ["OLD é\n"]}
    code = {"cell_type": "code", "execution_count": 3, "metadata": {}, "outputs": [output]}
    listed = [{"cell_type": "markdown", "metadata": {}, "source": ["OLD"]}]
    listed += [code | {"source": cell.splitlines(keepends=True)} for cell in cells]
    document = {"cells": listed, "metadata": metadata, "nbformat": 4, "nbformat_minor": 2}
    return json.dumps(document, indent=indent, ensure_ascii=ensure_ascii) + "\n"

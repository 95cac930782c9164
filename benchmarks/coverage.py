"""How much legacy code `tfmigrate convert` leaves in each repository, beside tf_upgrade_v2.

A legacy name is counted once per file. It is one that current TensorFlow lacks, or one in
compat.v1, Estimator, contrib, feature columns, tensorflow.python, tf_keras or tf_slim. Each tool
works on a copy, and notebooks are left out unless asked for. `forms.py` counts how much of the
converted files has the forms of Keras.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
import tokenize
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from forms import Forms, count_forms, print_forms, print_row

from tfmigrate.analysis.modules import Module
from tfmigrate.analysis.names import canonical
from tfmigrate.analysis.outside_names import is_legacy, outside_names
from tfmigrate.analysis.project import Project
from tfmigrate.base.faults import TOOL_FAULT
from tfmigrate.commands.convert.planning import plan_conversion
from tfmigrate.editing.text import tokens
from tfmigrate.project import codes, loading
from tfmigrate.project.roots import Target
from tfmigrate.project.settings import Settings

COPIED = (".py", ".toml", ".cfg", ".in")
HEADINGS = ["repository", "legacy names", "left", "gone", "left by tf_upgrade_v2"]
HEADINGS += ["clear entry points", "seconds"]


@dataclass
class Result:
    name: str
    before: int = 0
    left: Counter[str] = field(default_factory=Counter)
    left_by_upgrade: int | None = None
    clear: int = 0
    entry_points: int = 0
    seconds: float = 0.0
    findings: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    forms: Forms = field(default_factory=lambda: Forms(""))

    def row(self) -> list[object]:
        left = self.left.total()
        gone = f"{1 - left / self.before:.1%}" if self.before else "-"
        upgraded = "-" if self.left_by_upgrade is None else self.left_by_upgrade
        clear = f"{self.clear} of {self.entry_points}"
        return [self.name, self.before, left, gone, upgraded, clear, f"{self.seconds:.1f}"]


@contextmanager
def copy_of(checkout: Path, notebooks: bool = False) -> Iterator[Path]:
    copied = (*COPIED, ".ipynb") if notebooks else COPIED

    def ignored(folder: str, names: list[str]) -> list[str]:
        files = [name for name in names if not Path(folder, name).is_dir()]
        return [".git", *(x for x in files if not x.endswith(copied) and "requirements" not in x)]

    with tempfile.TemporaryDirectory() as scratch:
        yield shutil.copytree(checkout, Path(scratch, checkout.name), True, ignored)


def load(root: Path) -> loading.Project:
    return loading.load_project(Target(root), Settings())


def legacy_names(loaded: loading.Project) -> Counter[str]:
    """In how many files each legacy name stands."""
    modules = {path: Module(path, source.text) for path, source in loaded.sources.items()}
    project, found = Project(modules, loaded.root.name), Counter[str]()
    for module in modules.values():
        written = {name for _, name in outside_names(project, module)}
        found.update({canonical(name)[0] for name in written if is_legacy(name)})
    return found


def comments(loaded: loading.Project) -> set[str]:
    return {
        token.string.strip()
        for source in loaded.sources.values()
        for token in tokens(source.text)
        if token.type == tokenize.COMMENT
    }


def forms_of(before: loading.Project, after: loading.Project) -> Forms:
    """Those of the files that the conversion changed."""
    pairs = {x: (y.text, after.sources.get(x, y).text) for x, y in before.sources.items()}
    old, new = (
        count_forms(after.root.name, {x: y[side] for x, y in pairs.items() if y[0] != y[1]})
        for side in (0, 1)
    )
    new.attributes_before = old.attributes.total()
    return new


def measure(checkout: Path, twice: bool, notebooks: bool) -> Result:
    with copy_of(checkout, notebooks) as root:
        start = time.process_time()
        before = load(root)
        plan = plan_conversion(before)
        result = Result(checkout.name, seconds=time.process_time() - start)
        for change in plan.changes:
            (root / change.path).parent.mkdir(parents=True, exist_ok=True)
            (root / change.path).write_bytes(change.new)
        after = load(root)
        again = plan_conversion(after).changes if twice else []
    result.before, result.left = legacy_names(before).total(), legacy_names(after)
    result.forms = forms_of(before, after)
    result.entry_points = len(plan.entry_points)
    result.clear = sum(entry.clear for entry in plan.entry_points)
    result.findings.update(finding.code for finding in plan.findings)
    crashes = [x for x in plan.findings if x.code in (TOOL_FAULT.id, codes.INVALID_OUTPUT.id)]
    result.faults = [
        *(f"{each.path}: {each.message}" for each in crashes),
        *(f"{path} is lost" for path in before.sources.keys() - after.sources.keys()),
        *(f"a second run changes {change.path}" for change in again),
        *(f"a comment is lost: {text}" for text in sorted(comments(before) - comments(after))),
    ]
    return result


def left_by_upgrade(checkout: Path) -> int:
    with copy_of(checkout) as root:
        upgraded = root.with_name("upgraded") / root.name
        command = [sys.executable, "-m", "tensorflow.tools.compatibility.tf_upgrade_v2_main"]
        command += ["--intree", root, "--outtree", upgraded, "--reportfile", "report.txt"]
        done = subprocess.run(command, cwd=root.parent, capture_output=True, text=True)
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2]
            print(f"tf_upgrade_v2 stopped in {checkout.name}: {reason}", file=sys.stderr)
        # A file that it empties, as when it cannot parse it, or never reaches counts as it was.
        for path in root.rglob("*.py"):
            output = upgraded / path.relative_to(root)
            if not output.exists() or not output.stat().st_size:
                output.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, output)
        return legacy_names(load(upgraded)).total()


def total(results: list[Result]) -> Result:
    whole = Result("all")
    for name in ("before", "left", "clear", "entry_points", "seconds", "findings"):
        setattr(whole, name, sum((getattr(each, name) for each in results), getattr(whole, name)))
    if all(each.left_by_upgrade is not None for each in results):
        whole.left_by_upgrade = sum(each.left_by_upgrade or 0 for each in results)
    return whole


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds one checkout per subfolder")
    parser.add_argument("names", nargs="*", help="measure only these subfolders")
    parser.add_argument("--alone", action="store_true", help="do not run tf_upgrade_v2")
    parser.add_argument("--twice", action="store_true", help="check that a second run is idle")
    parser.add_argument("--notebooks", action="store_true", help="convert notebooks too")
    parser.add_argument("--left", type=int, default=0, metavar="N", help="list N names left")
    parser.add_argument("--list", action="store_true", help="say where the general form is left")
    options = parser.parse_args()
    checkouts = [options.folder / name for name in options.names] or options.folder.glob("*/")
    checkouts = sorted(path.resolve() for path in checkouts if path.is_dir())
    if len(checkouts) < max(len(options.names), 1):
        parser.error(f"{options.folder} lacks the checkouts: give a folder with one per subfolder")

    print_row(HEADINGS)
    print_row(["---"] * len(HEADINGS))
    results = []
    for checkout in checkouts:
        results.append(measure(checkout, options.twice, options.notebooks))
        results[-1].left_by_upgrade = None if options.alone else left_by_upgrade(checkout)
        print_row(results[-1].row())
    print_row(total(results).row())
    print("\nForms\n")
    print_forms([each.forms for each in results], options.list)
    print("\nFindings by code")
    for result in results:
        counts = ", ".join(f"{code} {count}" for code, count in sorted(result.findings.items()))
        print(f"- {result.name}: {counts or 'none'}")
    if options.left:
        common = total(results).left.most_common(options.left)
        print("\nLeft:", ", ".join(f"{name} {count}" for name, count in common))
    faults = [f"- {result.name}: {fault}" for result in results for fault in result.faults]
    print("\nFaults", *faults or ["- none"], sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

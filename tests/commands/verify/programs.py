"""The test programs, and the recordings of their originals that stand in for an old TensorFlow.

To record again: python -m tests.commands.verify.programs PYTHON_WITH_TENSORFLOW_1_15 [NAME...]
"""

import functools
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.commands.verify import warm_starts
from tests.harness.processes import add_support
from tfmigrate.commands.verify.containment.choice import choose
from tfmigrate.commands.verify.containment.orders import Containment, Kind
from tfmigrate.commands.verify.devices import Placement
from tfmigrate.commands.verify.processes import Outcome
from tfmigrate.commands.verify.programs import Program
from tfmigrate.commands.verify.scratch import scratch_folder
from tfmigrate.commands.verify.verification import Verification

HERE = Path(__file__).parent
RECORDINGS = HERE / "recordings"
RECORDED = [(name, 1) for name in ("tagger", "optimizers", "layers", "arithmetic", "loop")]
RECORDED += [("targets", 1), ("restarts", 1), ("tagger", 2), ("mirrored", 2)]
RECORDED += [("served", 2), ("folds", 1), ("averaged", 1)]
RECORDED += [("halves", 1), ("races", 1), ("samplers", 2), ("queued", 2)]
RECORDED += [("switching", 1), ("sources", 2), ("padded", 1), ("for_gpus", 2), ("tied", 1)]
ON_CPU = Placement()


@functools.cache
def strongest():
    with scratch_folder() as scratch:
        return choose(HERE, scratch, network=False)


def containment(workers):
    """A warm start is forked outside any containment, so it gets a copy of its project."""
    return Containment(Kind.NONE) if warm_starts.in_use() and workers == 1 else strongest()


def converted_copy(folder, name, edits=()):
    """The converted program in `folder`, with each (old, new) pair of `edits` replaced."""
    folder.mkdir(parents=True)
    add_support(folder)
    text = (HERE / "converted" / f"{name}.py").read_text()
    for old, new in edits:
        assert text.count(old) == 1, f"{old!r} occurs {text.count(old)} times in {name}.py"
        text = text.replace(old, new)
    (folder / f"{name}.py").write_text(text)
    return Program(folder, folder)


def recording(work, name, workers=1):
    with tarfile.open(RECORDINGS / f"{name}-{workers}.tar.xz") as archive:
        archive.extractall(work / "recordings", filter="data")
    return Outcome(work / "recordings" / f"{name}-{workers}")


def follow(work, name, edits=(), workers=1, args=(), placement=ON_CPU, **settings):
    """Verify the converted program against the recording of its original."""
    program = converted_copy(work / "program", name, edits)
    command = [f"{name}.py", *args]
    verification = Verification(
        program, program, command, containment(workers), "", workers=workers, **settings
    )
    return verification.follow(
        recording(work, name, workers * verification.replicas), work, placement
    )


def record(python, name, workers):
    legacy, title = Program(HERE / "legacy", HERE / "legacy"), f"{name}-{workers}"
    verification = Verification(
        legacy, legacy, [f"{name}.py"], strongest(), python, workers=workers
    )
    with tempfile.TemporaryDirectory() as scratch:
        outcome = verification.record(Path(scratch))
        assert outcome.recording.last("finished"), outcome.last_output()
        (outcome.folder / "job.json").unlink()
        outcome.errors.write_text("")
        with tarfile.open(RECORDINGS / f"{title}.tar.xz", "w:xz") as archive:
            archive.add(outcome.folder, title, filter=_anonymous)


def _anonymous(member):
    return member.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    for name, workers in RECORDED:
        if name in (sys.argv[2:] or [name]):
            record(sys.argv[1], name, workers)

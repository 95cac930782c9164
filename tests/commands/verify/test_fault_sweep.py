"""Plants each fault in a converted program, and repeats the sound ones to look for false alarms."""

import pytest

from tests.commands.verify import programs
from tests.commands.verify.faults import FAULTS
from tfmigrate.commands.verify.reports.formats import as_text
from tfmigrate.commands.verify.reports.wording import sentence
from tfmigrate.commands.verify.result import Verdict

pytestmark = [pytest.mark.sweep, pytest.mark.tensorflow, pytest.mark.usefixtures("warm")]


@pytest.mark.timeout(7200)
def test_every_fault_is_caught_and_most_are_named_first(tmp_path):
    missed, misnamed = [], []
    for index, (title, fault) in enumerate(FAULTS.items()):
        result = programs.follow(tmp_path / str(index), fault.program, fault.edits, fault.workers)
        # A plant that merely crashes would prove nothing, unless that is how the fault shows.
        crashed = result.failure and not fault.crashes
        if result.verdict is not Verdict.DIFFERENT or crashed:
            missed.append(title)
            print(f"MISSED {title}: {as_text(result)}", flush=True)
            continue
        first = result.differences[0]
        told = f"{first.where}: {sentence(first)} {first.cause}"
        misnamed += [] if fault.named in told else [title]
        print(f"{'named' if fault.named in told else 'MISNAMED'} {title}: {told}", flush=True)
    print(f"{len(FAULTS)} faults: {len(missed)} missed, {len(misnamed)} misnamed")
    assert not missed
    assert len(misnamed) <= len(FAULTS) // 10, misnamed


@pytest.mark.parametrize("repeat", range(4))
@pytest.mark.parametrize(("name", "workers"), programs.RECORDED)
def test_a_sound_conversion_raises_no_alarm(tmp_path, name, workers, repeat):
    result = programs.follow(tmp_path, name, workers=workers)
    assert result.verdict is Verdict.PARITY, as_text(result)

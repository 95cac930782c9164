"""Pages that get passed on hold nothing that a program was given, read, printed or raised."""

import dataclasses

import pytest

from tfmigrate.commands.verify.reports.formats import FORMATS
from tfmigrate.commands.verify.result import Difference, Failure, Result, Tolerances

SECRET = "hunter2"
pytestmark = pytest.mark.parametrize("form", ["markdown", "html"])


def result_with(**fields):
    return Result(Tolerances.of(gpu=False), **fields)


def filled(record, **given):
    """Every field of text holds the secret, those that are added later too."""
    texts = {x.name: f"the {SECRET}" for x in dataclasses.fields(record) if x.type is str}
    return record(**texts | given)


@pytest.mark.parametrize("doubt", ["", f"It said {SECRET}."])
@pytest.mark.parametrize(
    "command",
    [["a.py", f"--key={SECRET}"], ["a.py", SECRET], ["-m", "a.py", f"-p{SECRET}", f"--{SECRET}"]],
)
def test_no_text_of_the_programs_is_published(form, doubt, command):
    result = result_with(
        command=command,
        differences=[filled(Difference), filled(Difference, kind="printed")],
        failure=filled(Failure, side="converted"),
        doubt=doubt,
        notes=[SECRET, f"Only the converted program has `{SECRET}`."],
        noise_gradients=[SECRET],
    )
    page = FORMATS[form](result)
    assert SECRET not in page
    assert "a.py" in page
    assert ("Could not tell" if doubt else "No parity") in page
    assert SECRET in FORMATS["text"](result)


@pytest.mark.parametrize("kind", ["input", "printed", "output"])
def test_numbers_from_the_data_are_not_published(form, kind):
    difference = Difference(kind, "training step 3", "pin", "is 987654, not 456789", error=0.5)
    page = FORMATS[form](result_with(differences=[difference]))
    assert "987654" not in page and "456789" not in page
    assert "differs (relative error 0.5)" in page


def test_our_own_words_and_the_places_stay(form):
    cause = "The initializers differ."
    where = "batch 2 of the evaluation after 1,200 training steps"
    difference = Difference("variable", where, "w", "is missing", cause, 3, None, "a.py:7")
    ours = "The loss of those steps was held to 0.005."
    result = result_with(
        differences=[difference],
        failure=Failure("converted", f"KeyError: {SECRET}", "b.py:9", SECRET),
        notes=[f"{ours} a.py:3 OSError: {SECRET}. Retrying."],
    )
    page = FORMATS[form](result)
    for kept in (cause, where, "is missing", "a.py:7", "b.py:9", "KeyError", ours):
        assert kept in page
    assert SECRET not in page and "Retrying" not in page

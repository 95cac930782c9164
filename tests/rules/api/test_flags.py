"""Converted programs read their command lines as they did."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.converting import converted

ROOT = Path(__file__).parents[3]
HEADER = """\
import tensorflow as tf
flags = tf.app.flags
flags.DEFINE_integer(flag_name="size", default_value=1, docstring="How many.")
FLAGS = flags.FLAGS
"""


def output_of(source, *arguments):
    result = converted(source)
    assert not result.errors
    paths = [str(ROOT), str(ROOT / "runtime")]
    done = subprocess.run(
        [sys.executable, "-c", result.text, *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return result.text, done.stdout.strip()


@pytest.mark.tensorflow
def test_unknown_flags_are_passed_on_to_main():
    source = f"{HEADER}def main(argv):\n    print(FLAGS.size, argv[1:])\ntf.app.run()\n"
    text, output = output_of(source, "--size=3", "--other=x")
    assert output == "3 ['--other=x']"
    assert "app.run(main, flags_parser=parse_known_flags)" in text


@pytest.mark.tensorflow
def test_a_flag_may_be_read_before_anything_parsed_it():
    source = f"{HEADER}def double():\n    return 2 * FLAGS.size\nprint(double())\n"
    assert output_of(source, "--size=4")[1] == "8"


def test_flags_are_parsed_and_listed_as_before_they_were_absls():
    text = converted(f"{HEADER}FLAGS._parse_flags()\nprint(FLAGS.__flags)\n").text
    assert "FLAGS(sys.argv, known_only=True)\nprint(FLAGS.flag_values_dict())" in text

"""Changes to files that a library makes on every worker. These need no TensorFlow."""

import os

import pytest

from tests.harness.processes import add_support, launch, results

LIBRARY = """\
import os, shutil, tempfile, time

def fetch(path):
    with open(f"{path}.part", "w") as file:
        file.write("first half,")
        file.flush()
        time.sleep(0.2)
        file.write("second half")
    shutil.copyfile(f"{path}.part", path)
    os.remove(f"{path}.part")

def note(path):
    with open(path, "a") as file:
        file.write("x")

def promote():
    shutil.rmtree("best")
    shutil.move("current", "best")

def think():
    with tempfile.TemporaryDirectory() as folder:
        note(f"{folder}/thoughts")
    for path in ("data.lock", ".cache/index", "run.log", os.devnull):
        note(path)
"""
START = """\
import keras_support.same_data
import json, os, sys, time
sys.path.append("site-packages")
import library
from keras_support.distribute import alone, on_chief, wait_for_workers
index = json.loads(os.environ["TF_CONFIG"])["task"]["index"]
"""


@pytest.fixture
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stray")
    add_support(folder)
    for name in ("site-packages", "best", "current", ".cache", "disk0", "disk1", "disk2"):
        (folder / name).mkdir()
    (folder / "site-packages/library.py").write_text(LIBRARY)
    return folder


def test_workers_take_turns_to_download_and_keep_what_is_their_own(folder):
    (folder / "main.py").write_text(f"""{START}
time.sleep(0.05 * index)
library.fetch("data")
text = open("data").read()
library.think()
library.note(f"disk{{index}}/own")
on_chief(library.note, "once")
alone(library.note)("each")
if index:
    library.note("others")
wait_for_workers()
print("RESULT", json.dumps([text, *(open(x).read() for x in ("once", "each", "others"))]))
""")
    found = results(folder, ["main.py"], workers=3, timeout=60)
    assert found == [["first half,second half", "x", "xxx", "xx"]] * 3


@pytest.mark.parametrize("late", [0, 1])
@pytest.mark.parametrize("call", ["promote()", "note('scores')"])
def test_the_second_worker_stops_before_it_deletes_or_appends(folder, call, late):
    (folder / "current/weights").touch()
    (folder / "scores").touch()
    (folder / "main.py").write_text(f"{START}time.sleep(0.5 * (index == {late}))\nlibrary.{call}")
    status, output = launch(folder, ["main.py"], workers=2, timeout=60)[late]
    assert status == 1 and "at main.py:8, which one process did once" in output
    done = os.listdir(folder / "best"), (folder / "scores").read_text()
    assert done == ((["weights"], "") if call == "promote()" else ([], "x"))

"""The program's own writes and its branches on the clock, as the diff shows them."""

import textwrap

import pytest

from tests.harness.converting import converted

START = """\
import gzip, io, logging, os, pickle, shutil, subprocess, tempfile, time
from datetime import datetime
from multiprocessing import Pool
from pathlib import Path

import networkx
import numpy as np
import pandas as pd
import tensorflow as tf
from PIL import Image


def model_fn(features, labels, mode):
    loss = tf.losses.mean_squared_error(labels, tf.layers.dense(features, 1))
    train_op = tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def input_fn():
    return tf.data.Dataset.from_generator(rows, (tf.float32, tf.float32), ([2], [1])).batch(4)


config = tf.estimator.RunConfig("runs")
estimator = tf.estimator.Estimator(model_fn, config=config)
"""
ROWS = "def rows():\n    yield [1, 2], [3]\n"


def program(code, rows=ROWS):
    code, rows = textwrap.dedent(code).rstrip(), textwrap.dedent(rows)
    return converted(f"{START}{rows}estimator.train(input_fn)\n{code}\n")


def pairs(table):
    """Each line is a statement, with what it becomes after "->" if it changes."""
    split = (line.strip().partition(" -> ") for line in table.strip().splitlines())
    return [(before, after or before) for before, _, after in split]


def assert_becomes(table):
    result = program("\n".join(before for before, _ in pairs(table)))
    assert not result.errors
    assert result.text.splitlines()[-len(pairs(table)) :] == [after for _, after in pairs(table)]
    return result


def test_calls_that_change_files_go_through_the_chief():
    result = assert_becomes("""
        f = open("a", "a+") -> f = on_chief(open, "a", "a+")
        g = gzip.open("a", mode="wt") -> g = on_chief(gzip.open, "a", mode="wt")
        open("a", os.environ["MODE"]) -> on_chief(open, "a", os.environ["MODE"])
        pickle.dump(1, open("a", "wb")) -> pickle.dump(1, on_chief(open, "a", "wb"))
        tf.gfile.MakeDirs("a") -> on_chief(tf.io.gfile.makedirs, "a")
        w = tf.python_io.TFRecordWriter("a") -> w = on_chief(tf.io.TFRecordWriter, "a")
        np.save(file="a", arr=1) -> on_chief(np.save, file="a", arr=1)
        pd.DataFrame().to_csv("a") -> on_chief(pd.DataFrame().to_csv, "a")
        Image.new("L", (1, 1)).save("a", "PNG") -> on_chief(Image.new("L", (1, 1)).save, "a", "PNG")
        (Path("a") / "b").unlink() -> on_chief((Path("a") / "b").unlink)
        Path("a").replace("b") -> on_chief(Path("a").replace, "b")
        Path("a").open("w") -> on_chief(Path("a").open, "w")
        logging.basicConfig(filename="a") -> on_chief(logging.basicConfig, filename="a")
        logging.config.dictConfig({}) -> on_chief(logging.config.dictConfig, {})
        os.system("rm -r " + "a") -> on_chief(os.system, "rm -r " + "a")
        os.system("ls > a") -> on_chief(os.system, "ls > a")
        networkx.write_gml(g, "a.gml") -> on_chief(networkx.write_gml, g, "a.gml")
        pd.Series().plot().export_png("a.png") -> on_chief(pd.Series().plot().export_png, "a.png")
        opener = gzip.open if f else open
        opener("a", "w") -> on_chief(opener, "a", "w")
        map(os.remove, "ab") -> map(functools.partial(on_chief, os.remove), "ab")
        os.rename(tempfile.mktemp(), "a") -> on_chief(os.rename, tempfile.mktemp(), "a")
    """)
    assert "TFM506" in result.codes


def test_reads_buffers_and_temporary_files_stay():
    result = assert_becomes("""
        open("a"), open("a", "rb"), Path("a").open(), "a".replace("a", "b")
        np.save(io.BytesIO(), 1), pd.DataFrame().to_csv(index=False), pd.Series().rename("a")
        scratch = tempfile.mkdtemp()
        open(os.path.join(scratch, "a"), "w"), shutil.rmtree(scratch)
        subprocess.check_output(["nvidia-smi", "-L"]), logging.basicConfig(level=10)
    """)
    assert "TFM506" not in result.codes


def test_a_script_that_does_not_train_is_left_alone():
    tool = "import os\ndef clean():\n    os.remove('a')\nif __name__ == '__main__':\n    clean()\n"
    result = converted(
        {"main.py": f"import tool\n{START}{ROWS}estimator.train(input_fn)\n", "tool.py": tool}
    )
    assert result.files["tool.py"] == tool


def test_the_others_wait_for_what_the_programs_own_chief_does():
    text = program("""
        def note(text):
            open("log", "a").write(text)

        note("all")
        if config.is_chief:
            shutil.rmtree("best")
            note("chief")
    """).text
    assert text.endswith(
        'note("all")\nwait_for_workers()\nif config.is_chief:\n    shutil.rmtree("best")\n'
        '    alone(note)("chief")\nwait_for_workers()\n'
    )
    assert 'on_chief(open, "log", "a").write(text)' in text


def test_a_flag_may_say_chief_on_every_worker():
    text = program("""
        FLAGS = tf.flags.FLAGS
        if FLAGS.task_index == 0:
            np.save("a", 1)
    """).text
    assert text.endswith('    on_chief(np.save, "a", 1)\nwait_for_workers()\n')


def test_workers_that_poll_for_a_file_are_not_waited_for():
    code = """
        if config.is_chief:
            open("ready", "w").close()
        while not os.path.exists("ready"):
            time.sleep(1)
    """
    assert program(code).text.endswith(textwrap.dedent(code))


def test_a_log_is_read_when_the_chief_has_written_it():
    text = program('log = "a"\nlogging.FileHandler(log)\nlines = open(log).readlines()').text
    assert text.endswith("wait_for_workers()\nlines = open(log).readlines()\nwait_for_workers()\n")


def test_the_others_wait_for_the_chiefs_pool():
    text = program("""
        def prepare(name):
            np.save(name, 1)

        with Pool() as pool:
            pool.map(prepare, ["a"])
    """).text
    assert text.endswith('    pool.map(prepare, ["a"])\nwait_for_workers()\n')


@pytest.mark.parametrize(
    ("statement", "left"),
    [
        ('open("seen", "a").write("x")', set()),
        ('subprocess.check_output(["ffmpeg", "-i", "a", "-"])', set()),
        ("path = tempfile.mktemp(); np.save(path, 1); np.load(path); os.remove(path)", set()),
        ('np.save("scratch", 1); np.load("scratch")', {"TFM540"}),
        ('os.remove("used")', {"TFM540"}),
        ("if time.time() > 9: return", {"TFM543"}),
    ],
)
def test_a_generator_cannot_wait_for_the_others(statement, left):
    result = program("", f"def rows():\n    {statement}\n    yield [1, 2], [3]\n")
    assert {each.code for each in result.errors} == left


def test_a_file_that_is_mapped_for_writing_is_work():
    result = program('np.memmap("a", mode="w+", shape=2)\nnp.memmap("a", mode="r")')
    assert [each.code for each in result.errors] == ["TFM540"]


def test_workers_with_lines_of_their_own_each_append_them():
    text = program("""
        task = eval(os.environ["TF_CONFIG"])["task"]
        with open("scores", "a") as file:
            file.write("%d done" % task["index"])
        with open("scores", "a") as file:
            file.write("all done")
    """).text
    assert text.count('alone(open)("scores", "a")') == 1
    assert text.endswith('on_chief(open, "scores", "a") as file:\n    file.write("all done")\n')


NAMES_CLUSTER = """
def join(hosts):
    os.environ["TF_CONFIG"] = {}

def main():
    os.makedirs("runs", exist_ok=True)
    {}
    if len(os.sys.argv) > 1:
        join(os.sys.argv[1])
    shutil.rmtree("later")
    tf.estimator.Estimator(model_fn).train(input_fn)

if __name__ == "__main__":
    main()
"""


@pytest.mark.parametrize(
    ("value", "statement", "outcome"),
    [
        ("hosts", 'shutil.rmtree("runs")', "moved"),
        ("hosts", 'open("starts", "a").write("x")', "moved"),
        ("hosts", 'open("settings", "w").write("x")', "kept"),
        ('os.environ["TF_CONFIG"].lower()', 'shutil.rmtree("runs")', "kept"),
        ("open(hosts).read()", 'os.system("make hosts")', "work"),
        ("hosts", 'shutil.rmtree("runs"); os.sys.argv = []', "work"),
        ("hosts", 'shutil.move("runs", "old"); os.sys.argv = []', "work"),
    ],
)
def test_a_change_before_the_script_names_its_cluster(value, statement, outcome):
    start = START[: START.index("config = ")]
    result = converted(start + ROWS + NAMES_CLUSTER.format(value, statement))
    assert [each.code for each in result.errors] == ["TFM544"] * (outcome == "work")
    naming = "exist_ok=True)\n    if len(os.sys.argv) > 1:\n        join(os.sys.argv[1])\n"
    assert (naming in result.text) == (outcome == "moved") and result.text.count(" join(os") == 1
    assert 'on_chief(shutil.rmtree, "later")' in result.text


BUILDS = """
def join():
    hosts = SETTINGS["hosts"]
    if hosts:
        os.environ["TF_CONFIG"] = hosts

def build(folder):
    hosts = 1
    {}
    return tf.estimator.Estimator(model_fn, folder)
"""
CLEARS = """\
import shutil
{}

def main():
    folder = "runs"
    shutil.rmtree(folder)
    estimator = {}(folder)
    estimator.train(lib.input_fn)

if __name__ == "__main__":
    main()
"""


@pytest.mark.parametrize(
    ("imports", "builder", "statement", "call"),
    [
        ("import lib", "lib.build", "join()", "lib.join()"),
        ("import lib\nfrom lib import build", "build", "join()", "join()"),
        ("import lib", "lib.build", "if folder: join()", None),
        ("import lib", "lib.build", 'SETTINGS["hosts"] = folder; join()', None),
    ],
)
def test_a_helper_that_names_the_cluster_is_called_before_a_deletion(
    imports, builder, statement, call
):
    lib = START[: START.index("config = ")] + ROWS + "SETTINGS = {}\n" + BUILDS.format(statement)
    result = converted({"lib.py": lib, "main.py": CLEARS.format(imports, builder)})
    main = result.files["main.py"]
    assert [each.code for each in result.errors] == ["TFM544"] * (call is None)
    assert (f"    {call}  # So that only the chief" in main) == (call is not None)
    assert ("from lib import build, join" in main) == (call == "join()")


def test_the_chiefs_clock_decides_branches_amounts_and_paths():
    assert_becomes("""
        start = time.time()
        print(time.time() - start, time.strftime("%H"))
        minutes = (time.time() - start) / 60
        late = minutes > 5 -> late = from_chief(minutes > 5)
        if int(minutes) % 2: exit() -> if from_chief(int(minutes) % 2): exit()
        if time.time() - start > 1: print("slow")
        night = datetime.now().hour < 6 -> night = from_chief(datetime.now().hour < 6)
        rounds = range(int(time.monotonic())) -> rounds = range(int(from_chief(time.monotonic())))
        stamp = time.strftime("%H%M") -> stamp = from_chief(time.strftime("%H%M"))
        folder = os.path.join("runs", stamp)
    """)


def test_the_clock_is_followed_through_an_object():
    text = program("""
        class Timer:
            def __init__(self):
                self.start = time.time()

            def elapsed(self):
                return time.time() - self.start

        timer = Timer()
        while timer.elapsed() < 3600:
            estimator.train(input_fn)
    """).text
    assert "while from_chief(timer.elapsed() < 3600):" in text
    assert text.count("from_chief(") == 1

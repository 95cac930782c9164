"""Whatever a program leaves to chance comes out alike on all workers."""

import json
from pathlib import Path, PurePosixPath

import pytest

from tests.harness.converting import converted
from tests.harness.processes import add_support, results
from tests.rules.estimator.programs import MAIN, program, source, squeezed
from tests.workspace import notebook
from tfmigrate.project.sources import parse_source

CHANCE = Path(__file__).parents[2] / "legacy/chance"
FIRST = "import keras_support.same_data  # noqa: F401  # isort: skip\n"
NAMING = "os.environ['TF_CONFIG'] = config()"
# The chief's file system lists a folder backwards.
LAUNCHER = """
import contextlib, json, os, runpy, sys

if json.loads(os.environ["TF_CONFIG"])["task"]["index"] == 0:
    listdir, scandir = os.listdir, os.scandir
    os.listdir = lambda *path: listdir(*path)[::-1]
    os.scandir = lambda *path: contextlib.nullcontext(list(scandir(*path))[::-1])
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""
OF_A_LIBRARY = """
numbers = tf.data.Dataset.range(32)
kept = numbers.filter(lambda _: tf.random.uniform([]) < 0.5)
parts["shuffle"], parts["filter"] = ([int(x) for x in each] for each in (numbers.shuffle(32), kept))
parts["eager"] = [float(tf.random.normal([])) for _ in range(80)]
print("RESULT", json.dumps(parts, default=str))
"""


@pytest.mark.tensorflow
def test_workers_that_hash_list_and_draw_differently_prepare_the_same_data(tmp_path):
    result = converted({path.name: path.read_text() for path in CHANCE.glob("*.py")})
    assert not result.errors
    files = result.files | {
        "launch.py": LAUNCHER,
        "train.py": result.files["train.py"] + OF_A_LIBRARY,
    }
    (tmp_path / "data").mkdir()
    for name, text in (files | {f"data/{name}": "" for name in "abcdefgh"}).items():
        (tmp_path / name).write_text(text)
    add_support(tmp_path)
    chief, worker = results(tmp_path, ["launch.py", "train.py", "model"], workers=2, timeout=120)
    assert json.dumps(chief) == json.dumps(worker)
    of_chief = [path.name for path in (tmp_path / "data").iterdir()][::-1]
    assert [chief[x] for x in ("listdir", "glob", "walk", "pathlib", "gfile")] == [of_chief] * 5
    assert chief["shuffle"] != sorted(chief["shuffle"]) and len(set(chief["eager"])) == 80


def test_the_import_precedes_all_that_python_allows():
    head = '#!/usr/bin/env python\n"""Trains."""\nfrom __future__ import division\n'
    before, after = converted(f"{head}import os\n{source()}").text.split(FIRST)
    assert before.startswith(head) and after.lstrip().startswith("import os")


def test_only_scripts_that_make_the_strategy_get_it():
    files = {"main.py": source(head="import util"), "util.py": "A = 1\n", "clean.py": "print(1)\n"}
    assert [name for name, text in converted(files).files.items() if FIRST in text] == ["main.py"]


@pytest.mark.parametrize(("data", "gets_it"), [("ROWS = load()", True), ("SIZE = 3", False)])
def test_a_package_that_prepares_data_gets_it_before_its_script(data, gets_it):
    files = {"p/__init__.py": "from p import data\n", "p/data.py": data, "p/task.py": source()}
    assert (FIRST in converted(files).files["p/__init__.py"]) == gets_it


def test_a_script_that_names_its_cluster_is_always_made_alike():
    result = program(main=NAMING + MAIN, head="import os")
    assert "import keras_support.same_data_always " in result.text and "TFM530" not in result.codes


@pytest.mark.parametrize(
    ("draw", "reported"),
    [
        ("np.random.shuffle(ROWS)", True),
        ("rng = np.random.default_rng()", True),
        ("rows = FRAME.sample(frac=1)", True),
        ("np.random.seed(3)\nnp.random.shuffle(ROWS)", False),
    ],
)
def test_a_draw_before_the_cluster_is_named_is_no_work(draw, reported):
    result = program(main=f"{draw}\n{NAMING}{MAIN}", head="import os\nimport numpy as np")
    assert not result.errors and ("TFM530" in result.codes) == reported


def test_a_module_that_only_draws_does_not_make_the_strategy():
    main = source(main="os.environ['CUDA_VISIBLE_DEVICES'] = '0'" + MAIN, head="import os, split")
    split = "import random\nROWS = random.sample(range(9), 3)\n"
    result = converted({"main.py": main, "split.py": split})
    assert not result.errors and result.files["split.py"] == split


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("np.random.seed(int(time.time() * 1e6) % 2**32)", "np.random.seed(fresh_seed())"),
        ("rng = random.Random(os.getpid() + OFFSET)", "rng = random.Random(fresh_seed() + OFFSET)"),
        ("seed = FLAGS.seed or datetime.now().microsecond", "seed = FLAGS.seed or fresh_seed()"),
        ("split(random_state=int.from_bytes(os.urandom(4), 'big'))", "random_state=fresh_seed())"),
        ("p.add_argument('--seed', default=int(time.time()))", "default=fresh_seed())"),
        ("t = time.time()\nrandom.seed(int(t))", "main(): random.seed(fresh_seed())"),
        ("seeding_began = time.time()", "seeding_began = time.time()"),
        ("seed = np.random.randint(9)", "seed = np.random.randint(9)"),
    ],
)
def test_a_seed_from_the_clock_becomes_a_shared_one(before, after):
    head = "import os, random, time\nfrom datetime import datetime\nimport numpy as np"
    assert after in squeezed(program(main=before + MAIN, head=head).text)


def test_a_shuffle_seeded_by_the_clock_counts_as_unseeded():
    inputs = (
        "def input_fn():\n    return tf.data.Dataset.range(9).shuffle(9, int(time.time())).batch(2)"
    )
    assert "shuffle(9, shared_seed())" in squeezed(program(inputs=inputs, head="import time").text)


@pytest.mark.parametrize(
    ("code", "after"),
    [
        ("ids = dict(zip(set(WORDS), IDS))", "zip(in_fixed_order(set(WORDS)), IDS)"),
        ("rest = list(set(WORDS) - KNOWN)", "list(in_fixed_order(set(WORDS) - KNOWN))"),
        ("seen = {w for w in WORDS}\nfor w in seen:\n    IDS[w] = 1", "in in_fixed_order(seen):"),
        ("words = sorted(list(set(WORDS)))", None),
        ("rows = list(set(range(9)))", None),
        ("for word in set(WORDS):\n    print(word)", None),
    ],
)
def test_a_set_that_makes_a_sequence_gets_a_fixed_order(code, after):
    text = squeezed(program(main=code + MAIN).text)
    assert after in text if after else "in_fixed_order" not in text


@pytest.mark.parametrize(
    ("rows", "is_own"),
    [
        ("TextLineDataset('part-%d' % TASK['index'])", True),
        ("range(9).shuffle(9, seed=TASK['index'])", True),
        ("TextLineDataset('all')", False),
    ],
)
def test_input_that_depends_on_the_worker_may_be_its_own(rows, is_own):
    head = "import json, os\nTASK = json.loads(os.environ['TF_CONFIG'])['task']"
    inputs = f"def input_fn():\n    return tf.data.Dataset.{rows}.batch(2)"
    text = program(inputs=inputs.replace("Dataset.Text", "Text"), head=head).text
    assert ("sharded(input_fn(), strategy)" in text) == is_own


def test_a_sessions_random_filter_is_reported():
    result = converted(
        """
        import tensorflow as tf
        rows = tf.data.Dataset.range(9).filter(lambda row: tf.random_uniform([]) < 0.5)
        row = tf.cast(rows.make_one_shot_iterator().get_next(), tf.float32)
        train_op = tf.train.AdamOptimizer().minimize(row * tf.get_variable("w", []))
        tf.Session().run(train_op)
        """
    )
    assert "TFM505" in result.codes


def test_a_notebooks_future_import_stays_first():
    cells = notebook("from __future__ import division")
    head = parse_source(PurePosixPath("a.ipynb"), cells.encode()).text
    text = converted(
        f"{head}import tensorflow as tf\ntf.estimator.LinearRegressor([]).train(f)\n"
    ).text
    assert text.index("from __future__") < text.index(FIRST)

"""`same_data` in real processes with different hash seeds. None of them needs TensorFlow."""

import pytest

from keras_support import in_fixed_order
from tests.harness.processes import add_support, results

DRAWS = """
import json, multiprocessing, os, random, sys, tempfile, threading
assert "numpy" not in sys.modules and "tensorflow" not in sys.modules
import numpy as np

def draws(_=None):
    generators = np.random, np.random.RandomState(), np.random.default_rng()
    generators += random, random.Random()
    return [each.random() for each in generators]

if json.loads(os.environ["TF_CONFIG"]).get("task", {}).get("index") == 0:
    np.random.default_rng(), random.Random(), os.listdir("keras_support/_core")
seen = {"set": list({str(x) for x in range(20)}), "draws": draws(), "again": draws()}
seen["seeded"] = [np.random.RandomState(1).rand(), random.Random(1).random()]
thread = threading.Thread(target=lambda: seen.update(thread=os.listdir("keras_support")))
thread.start(), thread.join()
seen["main"] = os.listdir("keras_support")
with multiprocessing.get_context("fork").Pool(1) as pool:
    seen["child"] = pool.apply(draws)
seen["after child"] = draws()
print("RESULT", json.dumps([seen, os.path.basename(tempfile.mktemp())]))
"""


@pytest.fixture
def run(tmp_path):
    add_support(tmp_path)

    def seen_by(workers, module="same_data"):
        (tmp_path / "main.py").write_text(f"import keras_support.{module}{DRAWS}")
        return results(tmp_path, ["-B", "main.py"], workers=workers, timeout=60)

    return seen_by


def test_workers_draw_alike_and_anew_in_each_run(run):
    (first, *others), names = zip(*run(3), strict=True)
    assert others == [first] * 2 and len(set(names)) == 3
    assert first["main"] == first["thread"] and first["seeded"] == pytest.approx(
        [0.417022, 0.134364], 1e-5
    )
    later = run(2)[0][0]
    drawn = [*first["draws"], *first["again"], *first["child"][1:], *first["after child"]]
    assert len({*drawn, *later["draws"]}) == len(drawn) + 5 and later["set"] == first["set"]


def test_one_process_is_left_alone(run, tmp_path):
    (alone, _), (again, _), (in_cluster, _) = *run(1), *run(1), run(2)[0]
    assert alone["set"] != in_cluster["set"] and not set(alone["draws"]) & set(again["draws"])
    assert alone["thread"] == [each.name for each in (tmp_path / "keras_support").iterdir()]


def test_a_script_that_may_name_a_cluster_later_is_alike_before_it_has(run):
    (first, _), (second, _) = *run(1, "same_data_always"), *run(1, "same_data_always")
    assert first == second and first["set"] == run(2)[0][0]["set"]


def test_an_evaluator_draws_what_the_workers_draw(tmp_path):
    add_support(tmp_path)
    (tmp_path / "main.py").write_text(f"import keras_support.same_data{DRAWS}")
    for trainers in (["chief"], ["chief", "worker"]):
        found = results(tmp_path, ["-B", "main.py"], roles=[*trainers, "evaluator"], timeout=60)
        assert found[0][0] == found[-1][0]


LISTS_ON_A_THREAD = """
import json, os, threading, time
index, own, seen = json.loads(os.environ["TF_CONFIG"])["task"]["index"], os.listdir, []
os.listdir = lambda path: own(path)[::-1] if index else own(path)  # Another file system.
import keras_support.same_data
time.sleep(0.3 * (index == 0))
thread = threading.Thread(target=lambda: seen.extend(os.listdir("classes")))
thread.start(), thread.join()
print("RESULT", json.dumps(seen))
"""


def test_a_thread_gets_the_order_that_the_chief_has_by_itself(tmp_path):
    add_support(tmp_path)
    for name in "qwertyuiop":
        (tmp_path / "classes" / name).mkdir(parents=True)
    (tmp_path / "main.py").write_text(LISTS_ON_A_THREAD)
    found = results(tmp_path, ["main.py"], workers=3, timeout=60)
    assert found == [[each.name for each in (tmp_path / "classes").iterdir()]] * 3


class Tag:
    def __init__(self, *words):
        self.words = set(words)


def test_any_set_has_a_fixed_order():
    tags = [Tag("a", "b"), Tag("a", "c"), Tag("b")]
    assert in_fixed_order(set(tags)) == tags
    mixed = {"b", None, 10, ("a", None), 9, b"c", float("nan")}
    assert str(in_fixed_order(mixed)) == "[9, 10, ('a', None), None, 'b', b'c', nan]"


@pytest.mark.parametrize("items", [{8, 1, 2.5}, {(8, 1), (1, 2)}, ["b", "a"]])
def test_what_has_one_order_everywhere_keeps_it(items):
    assert in_fixed_order(items) is items


ASKING_HOOK = """
import importlib.util, json, sys

class Hook:
    busy = False

    def find_spec(self, name, path=None, target=None):
        if name == "numpy.random" and not self.busy:
            self.busy = True
            return importlib.util.find_spec(name)

sys.meta_path.insert(0, Hook())
import keras_support.same_data
import numpy as np
print("RESULT", json.dumps(np.random.default_rng().random()))
"""


def test_another_import_hook_may_ask_all_the_others(tmp_path):
    add_support(tmp_path)
    (tmp_path / "main.py").write_text(ASKING_HOOK)
    first, second = results(tmp_path, ["main.py"], workers=2, timeout=60)
    assert first == second

"""The probes give every process one order of sets and listings, and one seed."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tfmigrate.analysis import varying_seeds
from tfmigrate.analysis.catalog import support
from tfmigrate.commands.verify import probes
from tfmigrate.commands.verify.probes.job import Job

HELPER = """
import collections
by_letter = collections.defaultdict(set)
for word in "ab ac ad ae af".split():
    by_letter[word[0]].add(word)
"""
SCRIPT = """
import json, os, pickle, random, time
import numpy as np
from helper import by_letter
words = set("abcdefgh")
seen = [[*words], [*words - {"a"}], list(by_letter["a"]), [*pickle.loads(pickle.dumps(words))]]
seen += [hash("a"), os.listdir("data"), np.random.default_rng().random(), random.Random().random()]
np.random.seed(int(time.time() * 1e6) % 2**32 + os.getpid())
print(json.dumps([*seen, np.random.rand()]))
"""


def probed(folder, hash_seed):
    (folder / "data").mkdir(exist_ok=True)
    files = {"helper.py": HELPER, "main.py": SCRIPT}
    for name, text in (files | {f"data/{name}": "" for name in "cadb"}).items():
        (folder / name).write_text(text)
    shared = str(support.sources() / "_core/set_order.py"), varying_seeds.__file__
    job = Job(str(folder), str(folder / "recording"), set_order=shared[0], varying_seeds=shared[1])
    job.save(str(folder / "job.json"))
    launcher = Path(probes.__file__).with_name("launch.py")
    command = [sys.executable, launcher, "program", "job.json", "main.py"]
    environment = os.environ | {"PYTHONHASHSEED": str(hash_seed)}
    return json.loads(subprocess.check_output(command, cwd=folder, env=environment, timeout=60))


def test_two_processes_prepare_the_same_data(tmp_path):
    seen = probed(tmp_path, 1)
    assert seen == probed(tmp_path, 2)
    assert seen[0] == list("abcdefgh") and seen[5] == list("abcd")

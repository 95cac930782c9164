"""Changes files as programs do. The last worker is slow, so that a missing wait shows."""

import gzip
import json
import logging
import logging.config
import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from pathlib import Path

from keras_support import from_chief, on_chief, wait_for_workers
from keras_support.distribute import alone

index = json.loads(os.environ["TF_CONFIG"]).get("task", {}).get("index", 0)
found = {}


def case(function):
    folder = Path(sys.argv[1], function.__name__)
    on_chief(folder.mkdir, parents=True)
    dawdle(int(sys.argv[2]))
    found[function.__name__] = function(folder)


def dawdle(worker):
    time.sleep(0.03 * (index == worker))


def append(path, text):
    with on_chief(open, path, "a") as file:
        dawdle(0)
        file.write(text)


@case
def appends(folder):
    for text in "abc":
        append(folder / "log", text)
    return (folder / "log").read_text()


@case
def best_model(folder):
    for number in range(3):
        on_chief(os.makedirs, folder / "current")
        on_chief((folder / "current/weights").write_text, str(number))
        dawdle(1)
        if os.path.exists(folder / "best"):
            assert (folder / "best/weights").read_text() == str(number - 1)
            on_chief(shutil.rmtree, folder / "best")
        moved = on_chief(shutil.move, str(folder / "current"), str(folder / "best"))
    return os.listdir(folder), os.path.basename(moved), (folder / "best/weights").read_text()


@case
def guarded_write(folder):
    branches = []
    for _ in range(2):
        branches.append(os.path.exists(folder / "cache"))
        if not branches[-1]:
            pickle.dump([1, 2], on_chief(open, folder / "cache", "wb"))
    return branches, pickle.loads((folder / "cache").read_bytes())


@case
def lasting_handles(folder):
    on_chief(open, folder / "unclosed", "w").write("text")
    file = on_chief((folder / "open").open, mode="w")
    dawdle(0)
    print("first", file=file)
    file.flush()
    os.fsync(file.fileno())
    early = (folder / "open").read_text()
    file.close()
    return (folder / "unclosed").read_text(), early, os.path.basename(file.name), file.closed


@case
def handles_that_read(folder):
    with on_chief(open, folder / "count", "x") as file:
        file.write("1")
    with on_chief(open, folder / "count", "r+") as file:
        number = int(file.read())
        file.seek(0)
        file.write(str(number + 1))
    for name in "ab":
        with on_chief(zipfile.ZipFile, folder / "all.zip", "a") as archive:
            archive.writestr(name, name)
            names = archive.namelist()
    on_chief(zipfile.ZipFile(folder / "all.zip").extractall, folder / "out")
    with on_chief(gzip.open, folder / "text.gz", "wt") as file:
        file.write("zipped")
    store = on_chief(sqlite3.connect, folder / "runs.db")
    store.execute("create table runs (loss)")
    store.execute("insert into runs values (1)")
    store.commit()
    rows = sqlite3.connect(folder / "runs.db").execute("select * from runs").fetchall()
    unzipped = gzip.decompress((folder / "text.gz").read_bytes()).decode()
    return (folder / "count").read_text(), names, sorted(os.listdir(folder / "out")), unzipped, rows


@case
def temporary_files(folder):
    own = tempfile.mkdtemp(dir=sys.argv[1])
    append(os.path.join(own, "scratch"), "x")
    text = Path(own, "scratch").read_text()
    on_chief(shutil.rmtree, own)
    partial = folder / f"result.{os.getpid()}"
    append(partial, "y")
    on_chief(os.replace, partial, folder / "result")
    return text, os.path.exists(own), os.listdir(folder)


@case
def errors(folder):
    try:
        on_chief(os.remove, folder / "missing")
    except FileNotFoundError as error:
        return os.path.basename(error.filename)


@case
def commands(folder):
    status = on_chief(os.system, f"echo a >> {folder}/log; exit 3")
    on_chief(subprocess.check_call, "echo b >> log", shell=True, cwd=folder)
    child = on_chief(subprocess.Popen, f"echo c >> {folder}/log; echo d", shell=True, stdout=-1)
    lines = [line.decode() for line in child.stdout]
    said = on_chief(os.popen, f"echo e | tee -a {folder}/log").read()
    return status >> 8, lines, child.wait(), child.returncode, said, (folder / "log").read_text()


@case
def logs(folder):
    logger = logging.getLogger("own")
    logger.addHandler(on_chief(logging.FileHandler, folder / "log"))
    logger.warning("once")
    wait_for_workers()
    return (folder / "log").read_text()


@case
def configured_logs(folder):
    handlers = {
        name: {"class": "logging.FileHandler", "filename": str(folder / file), "mode": mode}
        for name, file, mode in [("a", "a", "a"), ("w", "w", "w"), ("own", f"own{index}", "a")]
    }
    loggers = {"configured": {"handlers": list(handlers)}}
    on_chief(logging.config.dictConfig, {"version": 1, "handlers": handlers, "loggers": loggers})
    logging.getLogger("configured").warning("worker %d", index)
    wait_for_workers()
    own = (folder / f"own{index}").read_text() == f"worker {index}\n"
    return (folder / "a").read_text(), (folder / "w").read_text(), own


@case
def roles(folder):
    for number in range(2):
        append(folder / "log", "a")
        if index == 0:
            append(folder / "log", "b")
            alone(append)(folder / "log", "c")
        if index == int(sys.argv[2]):
            on_chief((folder / f"last{number}").touch)
    wait_for_workers()
    return (folder / "log").read_text(), sorted(os.listdir(folder))


@case
def threads(folder):
    thread = threading.Thread(target=append, args=(folder / "log", "a"))
    thread.start()
    thread.join()
    wait_for_workers()
    return (folder / "log").read_text()


@case
def clock(folder):
    started, rounds = time.monotonic(), 0
    while from_chief(time.monotonic() - started < 0.05):
        append(folder / "log", "x")
        rounds += 1
    return rounds == len((folder / "log").read_text())


print("RESULT", json.dumps(found))

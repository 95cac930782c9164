"""Runs a program as one process or as a real cluster on loopback, under a timeout."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]


def add_support(folder):
    """Put the whole support package beside a hand-written program."""
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "runtime/keras_support", folder / "keras_support", ignore=ignored)


def free_addresses(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    addresses = [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]
    for each in sockets:
        each.close()
    return addresses


def launch(
    folder,
    args,
    workers=1,
    replicas=1,
    python=sys.executable,
    timeout=300,
    roles=None,
    variables=None,
):
    """Returns (exit status, output) for each worker.

    `replicas` counts those of one worker, and `variables` adds to the environment of each.
    """
    roles = roles or ["worker"] * workers
    cluster = {}
    for role, address in zip(roles, free_addresses(len(roles)), strict=True):
        cluster.setdefault(role, []).append(address)
    devices = [Path(__file__).with_name("on_logical_cpus.py"), replicas] if replicas > 1 else []
    command = [str(part) for part in (python, *devices, *args)]
    with tempfile.TemporaryDirectory() as scratch:
        logs, processes = [Path(scratch, str(index)) for index in range(len(roles))], []
        try:
            for index, (role, log) in enumerate(zip(roles, logs, strict=True)):
                env = dict(os.environ, PYTHONHASHSEED=str(index + 1), TF_CPP_MIN_LOG_LEVEL="2")
                env.update(CUDA_VISIBLE_DEVICES="", TF_CONFIG="{}")
                env.update(variables[index] if variables else {})
                if len(roles) > 1:
                    task = {"type": role, "index": roles[:index].count(role)}
                    env["TF_CONFIG"] = json.dumps({"cluster": cluster, "task": task})
                with log.open("w") as out:
                    processes.append(
                        subprocess.Popen(command, cwd=folder, env=env, stdout=out, stderr=out)
                    )
            _wait(processes, timeout)
        finally:
            for process in processes:
                process.kill()
                process.wait()
        pairs = zip(processes, logs, strict=True)
        return [(process.returncode, log.read_text(errors="replace")) for process, log in pairs]


def _wait(processes, timeout):
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        codes = [process.poll() for process in processes]
        if None not in codes:
            return
        if any(codes):  # Leave the others time to report the same fault.
            deadline = min(deadline, time.monotonic() + 15)
        time.sleep(0.1)


def results(folder, args, **options):
    """What each worker printed after its last "RESULT ". All must succeed."""
    found = []
    outcomes = launch(folder, args, **options)
    for status, output in sorted(outcomes, key=lambda outcome: outcome[0] <= 0):
        assert status == 0, f"exit status {status}:\n{output[-6000:]}"
    for _, output in outcomes:
        if "RESULT " in output:
            found.append(json.JSONDecoder().raw_decode(output.rsplit("RESULT ", 1)[1])[0])
    assert found, f"no RESULT line:\n{outcomes[0][1][-3000:]}"
    return found


def assert_close(actual, expected, rtol=2e-4, atol=2e-5, where="result"):
    """Compare nested JSON values."""
    if isinstance(expected, dict):
        assert sorted(actual) == sorted(expected), (
            f"{where}: {sorted(actual)} != {sorted(expected)}"
        )
        for key in expected:
            assert_close(actual[key], expected[key], rtol, atol, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), f"{where}: {actual} != {expected}"
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_close(*pair, rtol, atol, f"{where}[{index}]")
    elif isinstance(expected, float):
        assert abs(actual - expected) <= atol + rtol * abs(expected), (
            f"{where}: {actual} != {expected}"
        )
    else:
        assert actual == expected, f"{where}: {actual!r} != {expected!r}"
